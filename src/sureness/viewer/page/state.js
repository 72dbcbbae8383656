// All that is on the screen. Input changes it through `update`, and drawing only reads it.

export const state = {
  about: null, // the manifest's name and notes, and the model
  cases: [],
  id: null, // of the current lesion
  loading: true,
  problem: null, // why there are no images
  study: null,
  lesions: [], // of the current study
  measures: null,
  measuring: false,
  history: [],
  message: null,

  volume: null, // of the frame that is shown, which lags `frame` while that loads
  frame: 1,
  subtract: true,
  projection: null, // or "mip", or "slab"
  windows: null, // {plain, subtracted}, each a {level, width}
  cursor: [0, 0, 0],
  cameras: {}, // by plane: {centre, fieldMm}; without one, the image fits the view
  large: "axial",
  overlay: true,
  tool: "seed",
  adding: false,
  draftBox: null,
};

export const currentLesion = () => state.lesions.find((lesion) => lesion.id === state.id);
export const windowName = () => (state.volume.baseline ? "subtracted" : "plain");

const painters = [];
let due = false;

/** Paints in the next screen frame, once, however many changes come before it. */
export function update(changes = {}) {
  Object.assign(state, changes);
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    for (const paint of painters) paint();
  });
}

/** Calls `paint` with the values of `inputs()` whenever one of them has been replaced. */
export function watch(inputs, paint) {
  let last = null;
  painters.push(() => {
    const now = inputs();
    if (last?.length === now.length && now.every((value, n) => value === last[n])) return;
    last = now;
    paint(...now);
  });
}
