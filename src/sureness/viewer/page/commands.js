// What the buttons and keys do. Buttons name their command in `data-do`.

import { byId } from "./dom.js";
import { afterEdits, clearMarks, decide, undo } from "./editing.js";
import { fitWindows, goToLesion, openCase, say, showFrame } from "./loading.js";
import { clamp } from "./numbers.js";
import { currentLesion, state, update, watch } from "./state.js";

const CLOSE_UP_MM = 60;
const FIELD_PER_LESION = 2;
const ZOOM_STEP = 1.25;

export function attachCommands(views) {
  const commands = createCommands(views);
  const run = ({ act, enabled }) =>
    (enabled?.() ?? true) && Promise.resolve(act()).catch((error) => say(error.message));

  for (const button of document.querySelectorAll("[data-do]")) {
    const command = commands[button.dataset.do];
    button.onclick = () => run(command);
    watch(() => [command.pressed?.(), command.enabled?.() ?? true], (pressed, enabled) => {
      button.ariaPressed = pressed ?? null;
      button.disabled = !enabled;
    });
  }
  byId("frame").oninput = ({ target }) => run({ act: () => showFrame({ frame: target.valueAsNumber }) });

  // A clicked button takes no focus, or its ring would stay behind when keys move on.
  document.onmousedown = (event) => {
    if (event.target.closest("button")) event.preventDefault();
  };
  document.onkeydown = (event) => {
    if (event.altKey || byId("help").open) return;
    const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
    const command = Object.values(commands).find(({ keys }) => keys.includes(key));
    if (!command) return;
    event.preventDefault();
    if (command.repeats || !event.repeat) run(command);
  };
}

function createCommands(views) {
  const hasImage = () => Boolean(state.volume);
  const isOpen = () => !state.loading && Boolean(currentLesion());
  const hasOutline = () => isOpen() && Boolean(currentLesion().mask);
  const pointedAt = () =>
    views.find((view) => view.element.matches(":hover")) ?? views.find((view) => view.plane.name === state.large);

  const choice = (key, name, value, otherwise = value) => ({
    keys: [key],
    act: () => update({ [name]: state[name] === value ? otherwise : value }),
    pressed: () => state[name] === value,
  });
  const step = (keys, act) => ({ keys, act, enabled: hasImage, repeats: true });
  const stepFrame = (by) => showFrame({ frame: clamp(state.frame + by, 0, state.study.frames - 1) });
  const stepCase = (by) => afterEdits(() => {
    const next = state.cases[state.cases.findIndex(({ id }) => id === state.id) + by];
    if (next) openCase(next.id);
  });
  const decision = (key, name, enabled) => ({
    keys: [key],
    act: () => decide(name),
    pressed: () => currentLesion()?.decision === name,
    enabled,
  });

  return {
    seed: choice("d", "tool", "seed"),
    box: choice("b", "tool", "box", "seed"),
    cursor: choice("c", "tool", "cursor", "seed"),
    window: choice("w", "tool", "window", "seed"),
    pan: choice("h", "tool", "pan", "seed"),
    mip: choice("m", "projection", "mip", null),
    slab: choice("t", "projection", "slab", null),
    overlay: choice("o", "overlay", true, false),
    axial: choice("1", "large", "axial"),
    sagittal: choice("2", "large", "sagittal"),
    coronal: choice("3", "large", "coronal"),
    subtract: { ...choice("s", "subtract", true), act: () => showFrame({ subtract: !state.subtract }) },

    sliceBack: step(["arrowup"], () => pointedAt().scroll(-1)),
    sliceOn: step(["arrowdown"], () => pointedAt().scroll(1)),
    frameBack: step(["arrowleft"], () => stepFrame(-1)),
    frameOn: step(["arrowright"], () => stepFrame(1)),
    zoomIn: step(["+", "="], () => views.forEach((view) => view.zoom(ZOOM_STEP))),
    zoomOut: step(["-"], () => views.forEach((view) => view.zoom(1 / ZOOM_STEP))),
    closeUp: { keys: ["z"], act: () => closeUp(views), enabled: hasImage },
    reset: { keys: ["r"], act: () => (update({ cameras: {} }), fitWindows()), enabled: hasImage },

    next: { keys: ["n", "pagedown"], act: () => stepCase(1) },
    previous: { keys: ["p", "pageup"], act: () => stepCase(-1) },
    accept: decision("a", "accepted", hasOutline),
    reject: decision("x", "rejected", isOpen),
    add: {
      ...choice("l", "adding", true),
      act: () => update({ adding: !state.adding, tool: state.tool === "box" ? "box" : "seed" }),
      enabled: hasOutline,
    },
    clear: { keys: ["delete"], act: clearMarks, enabled: () => isOpen() && Boolean(currentLesion().mark) },
    undo: { keys: ["u", "ctrl+z"], act: undo, enabled: () => state.history.length > 0 },
    cancel: { keys: ["escape"], act: () => update({ adding: false, message: null, tool: "seed" }) },
    help: { keys: ["?"], act: () => byId("help").showModal() },
  };
}

/** To the lesion, or to the cursor if there is none. */
function closeUp(views) {
  goToLesion();
  const mask = currentLesion()?.mask;
  const sizesMm = mask?.shape.map((count, axis) => count * state.study.spacing[axis]) ?? [0];
  const fieldMm = Math.max(CLOSE_UP_MM, FIELD_PER_LESION * Math.max(...sizesMm));
  for (const view of views) view.camera = { centre: view.middleOf(mask?.centre ?? state.cursor), fieldMm };
}
