// Fetching cases, images and findings. An answer that comes after a newer question is dropped.

import { clamp } from "./numbers.js";
import { call } from "./server.js";
import { currentLesion, state, update } from "./state.js";
import { Study } from "./study.js";
import { Mask, PLANES } from "./voxels.js";

const POLL_MS = 1500;
const MESSAGE_MS = 9000;

/** Each call of the result starts a turn, and returns a test of whether that is still the last. */
function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}

const [caseTurn, frameTurn, measuresTurn, listTurn] = [turns(), turns(), turns(), turns()];
let messageTimer, pollTimer, measuring;

export function say(message) {
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => update({ message: null }), MESSAGE_MS);
  update({ message });
}

export const withMask = (lesion) => ({ ...lesion, mask: lesion.outline && new Mask(lesion.outline) });

/** Asks again for as long as the server is measuring the cohort. */
export async function loadCases() {
  const isLatest = listTurn();
  const { cases, surveying } = await call("cases");
  if (!isLatest()) return;
  update({ cases });
  clearTimeout(pollTimer);
  if (surveying) pollTimer = setTimeout(() => loadMeasures().catch((error) => say(error.message)), POLL_MS);
}

/** The features, and then the list, since a case's state follows from them. */
export async function loadMeasures() {
  const isLatest = measuresTurn();
  clearTimeout(pollTimer);
  measuring?.abort(); // or slow answers could take all the browser's connections from a click
  measuring = new AbortController();
  if (!state.loading) {
    const { id, mask, version } = currentLesion() ?? {};
    const measures = mask
      ? await call("measures", { id, version }, measuring.signal).catch((error) => ({ problem: error.message }))
      : null;
    if (!isLatest()) return;
    const isSame = JSON.stringify(measures) === JSON.stringify(state.measures);
    update({ measures: isSame ? state.measures : measures, measuring: false });
  }
  await loadCases();
}

/** With `stay`, the cursor keeps its place, unless the images change. */
export async function openCase(id, { stay = false } = {}) {
  const isLatest = caseTurn();
  measuresTurn();
  if (id !== state.id) update({ id, measures: null, adding: false });
  update({ loading: true, measuring: true });
  history.replaceState(null, "", `#${new URLSearchParams({ id })}`);
  try {
    const geometry = await call("study", { id });
    if (!isLatest()) return;
    const isNew = geometry.key !== state.study?.key;
    if (isNew) replaceStudy(new Study(geometry, id));
    state.study.id = id;
    const [lesions] = await Promise.all([call("lesions", { id }), state.windows ?? fitWindows()]);
    if (!isLatest()) return;
    update({ lesions: lesions.map(withMask) });
    if (isNew || !stay) goToLesion();
    await showFrame();
    if (isNew) state.study?.readAhead();
  } catch (error) {
    // A lesion whose study cannot be read can still be rejected.
    const lesions = await call("lesions", { id }).catch(() => []);
    if (!isLatest()) return;
    replaceStudy(null);
    update({ problem: error.message, lesions });
  }
  if (!isLatest()) return;
  update({ loading: false });
  loadMeasures().catch((error) => say(error.message));
}

function replaceStudy(study) {
  frameTurn();
  state.study?.close();
  update({ study, problem: null, volume: null, windows: null, lesions: [], cameras: {}, draftBox: null });
  if (!study) return;
  update({
    cursor: study.shape.map((count) => count >> 1),
    frame: Math.min(state.frame, study.frames - 1),
    large: PLANES.find((plane) => plane.normal === study.sliceAxis).name,
  });
}

export function goToLesion() {
  const { seed, mask } = currentLesion() ?? {};
  if (!mask) return;
  update({ cursor: (seed ?? mask.centre).map((index, axis) => clamp(index, 0, state.study.shape[axis] - 1)) });
}

/** From the first post-contrast frame. All frames share the window, so that they can be compared. */
export async function fitWindows() {
  const { study } = state;
  const volumes = await Promise.all([study.volume(1, false), study.volume(1, true)]);
  const [plain, subtracted] = volumes.map((volume) => volume.fittingWindow());
  if (study === state.study) update({ windows: { plain, subtracted } });
}

export async function showFrame(changes = {}) {
  update(changes);
  const { study, frame, subtract, volume: shown } = state;
  if (!state.windows) return;
  const isLatest = frameTurn();
  if (shown?.frame === frame && Boolean(shown.baseline) === (subtract && frame > 0)) return;
  try {
    const volume = await study.volume(frame, subtract);
    if (isLatest()) update({ volume });
  } catch (error) {
    if (isLatest()) throw error;
  }
}
