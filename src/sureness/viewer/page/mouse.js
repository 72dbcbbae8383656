// The mouse in a view.

import { placeBox, placeSeed } from "./editing.js";
import { clamp } from "./numbers.js";
import { currentLesion, state, update, windowName } from "./state.js";

const CLICK_SLACK_PX = 4;
const WHEEL_STEP_PX = 30;
const NOTCH = 120; // of wheelDeltaY

export function attachMouse(view, views) {
  const canvas = view.overlay;
  canvas.oncontextmenu = (event) => event.preventDefault();

  let turned = 0;
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (!state.volume) return;
    if (event.ctrlKey || event.metaKey) {
      return view.zoom(Math.exp(-clamp(event.deltaY, -20, 20) / 100), view.placeUnder(event));
    }
    // A wheel's notch is one slice, however many pixels it claims. A touchpad's small steps add up.
    const notches = Math.abs(event.wheelDeltaY) / NOTCH;
    turned += Math.sign(event.deltaY) * Math.max(notches, Math.min(Math.abs(event.deltaY) / WHEEL_STEP_PX, 1));
    if (Math.abs(turned) < 1) return;
    view.scroll(Math.trunc(turned));
    turned = 0;
  }, { passive: false });

  canvas.onpointerdown = (down) => {
    if (!state.volume) return;
    down.preventDefault();
    const isRight = down.button === 2 || down.ctrlKey; // as on a Mac
    const tool = isRight ? "window" : down.button === 1 || down.shiftKey ? "pan" : state.tool;
    const { move, release } = GESTURES[tool](view, down, views);
    const { study } = state; // a key may open another one in mid-drag
    const isLive = () => state.volume && state.study === study;
    let last = down;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      if (isLive()) move(event, shift(last, event));
      last = event;
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (isLive() && event.type === "pointerup") release?.();
      else update({ draftBox: null });
    };
  };
}

const shift = (from, to) => [to.clientX - from.clientX, to.clientY - from.clientY];

/** Each starts as the button goes down, and returns what moving and releasing do. */
const GESTURES = {
  cursor(view, down, views) {
    const move = (event) => {
      update({ cursor: view.voxelAt(view.placeUnder(event)) });
      for (const other of views) if (other !== view) other.follow();
    };
    move(down);
    return { move };
  },

  seed(view, down, views) {
    let isClick = view.isOnImage(view.placeUnder(down));
    const cursor = GESTURES.cursor(view, down, views);
    return {
      move(event) {
        isClick &&= Math.hypot(...shift(down, event)) <= CLICK_SLACK_PX;
        if (!isClick) cursor.move(event);
      },
      release: () => isClick && placeSeed(state.cursor),
    };
  },

  box(view, down) {
    const start = view.placeUnder(down);
    return {
      move: (event) => update({ draftBox: boxBetween(view, start, view.placeUnder(event)) }),
      release() {
        const sides = state.draftBox?.map((corner) => view.inPlane(corner));
        if (sides?.[0].every((first, n) => first < sides[1][n])) placeBox(state.draftBox);
        else update({ draftBox: null });
      },
    };
  },

  pan: (view) => ({ move: (event, shiftPx) => view.pan(shiftPx) }),

  window: () => ({
    move(event, [right, down]) {
      const { level, width } = state.windows[windowName()];
      const changed = { level: level + (down * width) / 300, width: width * Math.exp(right / 200) };
      update({ windows: { ...state.windows, [windowName()]: changed } });
    },
  }),
};

/** A drag gives two sides. The third stays if the lesion's box is there, and is else the longer. */
function boxBetween(view, from, to) {
  const { across, down, normal } = view.plane;
  const { shape, spacing } = state.study;
  const ends = [from, to].map((place) => view.voxelAt(place));
  const [first, last] = [Math.min, Math.max].map((pick) => ends[0].map((at, axis) => pick(at, ends[1][axis])));
  const slice = view.voxelAt(from.map((at, n) => (at + to[n]) / 2))[normal];
  const longerMm = Math.max(...[across, down].map((axis) => (last[axis] - first[axis]) * spacing[axis]));
  const reach = Math.ceil(longerMm / 2 / spacing[normal]);
  const earlier = state.adding ? null : currentLesion()?.box?.map((corner) => corner[normal]);
  const depth = earlier && earlier[0] <= slice && slice <= earlier[1] ? earlier : [slice - reach, slice + reach];
  return [first, last].map((corner, n) => corner.with(normal, clamp(depth[n], 0, shape[normal] - 1)));
}
