// Changes to the marks. The server saves each before it answers, and they are sent one at a time.

import { loadCases, loadMeasures, openCase, say, withMask } from "./loading.js";
import { call } from "./server.js";
import { currentLesion, state, update } from "./state.js";
import { inBox } from "./voxels.js";

let queue = Promise.resolve();

/** In the order of the user's commands, so that a quick "accept, next" accepts the right lesion. */
export function inTurn(task) {
  queue = queue.then(task).catch(async (error) => {
    say(error.message);
    update({ draftBox: null });
    if (error.changedElsewhere) await reload(state.id).catch(() => {});
  });
}

export const afterEdits = (task) => queue.then(task);

/** Nothing is changed in a lesion that has not been shown yet. */
function edit(change) {
  if (state.loading || !currentLesion()) return;
  const { study } = state;
  inTurn(() => {
    update({ message: null });
    return state.study === study && !state.loading && change(currentLesion());
  });
}

export function placeSeed(seed) {
  edit((own) => {
    const hit = state.lesions.find((other) =>
      other !== own && other.decision !== "rejected" && other.image === state.study.key && other.mask?.has(seed));
    if (hit) return openCase(hit.id, { stay: true });
    if (state.adding && own.mask?.has(seed)) return say("This lesion is outlined already. Click another.");
    return place(own, seed, !state.adding && own.box && inBox(own.box, seed) ? own.box : null);
  });
}

export function placeBox(box) {
  edit(async (own) => {
    await place(own, !state.adding && own.seed && inBox(box, own.seed) ? own.seed : null, box);
    const { seed, mask } = currentLesion();
    update({ draftBox: null, ...(mask && state.volume && { cursor: seed ?? mask.centre }) });
  });
}

async function place(own, seed, box) {
  const { study, adding: add } = state;
  if (own.decision === "accepted" && !add) {
    return say("This outline is accepted, so it stays. Press A to take that back, or L to add a lesion.");
  }
  const where = { seed: seed && study.toRas(seed), corners: box && box.map((corner) => study.toRas(corner)) };
  const lesion = await call("place", { id: own.id, seen: own.mark, ...where, add });
  remember(lesion.id, add ? null : own.mark, lesion.mark);
  update({ id: lesion.id, adding: false, measuring: true });
  show(lesion);
  if (add || lesion.image !== study.key) await openCase(lesion.id, { stay: true });
}

export function decide(decision) {
  edit(async (own) => {
    const takenBack = own.decision === decision && !own.accepted_earlier;
    const change = { id: own.id, seen: own.mark, decision: takenBack ? null : decision };
    const lesion = await call("decide", change);
    remember(own.id, own.mark, lesion.mark);
    show(lesion);
  });
}

export function clearMarks() {
  edit(async (own) => {
    if (!own.mark) return;
    await call("restore", { id: own.id, seen: own.mark, mark: null });
    remember(own.id, own.mark, null);
    await reload(own.id, own.mark.added_to);
  });
}

export function undo() {
  inTurn(async () => {
    if (!state.history.length) return;
    const { id, before, after } = state.history.at(-1);
    update({ history: state.history.slice(0, -1), message: null });
    await call("restore", { id, seen: after, mark: before });
    await reload(id, after?.added_to);
  });
}

/** Shows what the file holds now. If the lesion has gone, the row that it was added to opens. */
export async function reload(id, row = currentLesion()?.mark?.added_to) {
  await loadCases();
  const next = [id, row].find((name) => state.cases.some((one) => one.id === name)) ?? state.cases[0].id;
  await openCase(next, { stay: next === state.id });
}

function remember(id, before, after) {
  update({ history: [...state.history, { id, before, after }] });
}

function show(lesion) {
  update({ lesions: [...state.lesions.filter(({ id }) => id !== lesion.id), withMask(lesion)] });
  loadMeasures().catch((error) => say(error.message));
}
