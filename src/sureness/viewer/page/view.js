// One of the three views. The image has a pixel a voxel, and CSS places and stretches it.
// Places in the plane are (u, v), in voxels from the image's top left corner.

import { byId, setText } from "./dom.js";
import { clamp, rounded } from "./numbers.js";
import { drawOverlay } from "./overlay.js";
import { state, update, watch, windowName } from "./state.js";

const SLAB_MM = 20;
const FIELD_MM = [8, 2000];

export class View {
  #size = [1, 1];
  #values = null;

  constructor(plane) {
    this.plane = plane;
    this.element = byId("view").content.firstElementChild.cloneNode(true);
    this.element.id = plane.name;
    this.image = this.#part("image");
    this.overlay = this.#part("overlay");
    this.#part("enlarge").onclick = () => update({ large: plane.name });
    byId("views").append(this.element);
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      update();
    }).observe(this.element);

    const whenShown = (inputs, paint) =>
      watch(() => (state.volume ? inputs() : []), (...values) => values.length && paint(...values));
    watch(() => [state.large], (large) => this.element.classList.toggle("large", large === plane.name));
    whenShown(() => [state.volume, ...this.slices], (volume, ...slices) => {
      this.#values = volume.project(plane, ...slices);
    });
    whenShown(() => [this.#values, state.windows[windowName()]], (...inputs) => this.#paint(...inputs));
    whenShown(() => [state.study, state.cameras, this.#size], () => this.#place());
    whenShown(
      () => [state.study, state.cameras, this.#size, state.cursor, state.projection, state.overlay,
        state.lesions, state.id, state.draftBox],
      () => drawOverlay(this, this.#size),
    );
  }

  /** The first and last slices that are shown. */
  get slices() {
    const { normal } = this.plane;
    const [slice, last] = [state.cursor[normal], state.study.shape[normal] - 1];
    const slab = Math.floor(SLAB_MM / 2 / state.study.spacing[normal]);
    const reach = { mip: last, slab }[state.projection] ?? 0;
    return [Math.max(slice - reach, 0), Math.min(slice + reach, last)];
  }

  /** The place at the middle of the view, and the length that the view's shorter side spans. */
  get camera() {
    const [shape, spacing] = [state.study.shape, state.study.spacing].map((all) => this.inPlane(all));
    const mmPerPx = Math.max(...shape.map((count, n) => (count * spacing[n]) / this.#size[n]));
    const fitting = { centre: shape.map((count) => count / 2), fieldMm: mmPerPx * Math.min(...this.#size) };
    return state.cameras[this.plane.name] ?? fitting;
  }

  set camera(changes) {
    update({ cameras: { ...state.cameras, [this.plane.name]: { ...this.camera, ...changes } } });
  }

  /** A place is at origin + scale × (u, v) in the view. */
  get layout() {
    const { centre, fieldMm } = this.camera;
    const pxPerMm = Math.min(...this.#size) / fieldMm;
    const scale = this.inPlane(state.study.spacing).map((mm) => mm * pxPerMm);
    return { pxPerMm, scale, origin: centre.map((at, n) => this.#size[n] / 2 - at * scale[n]) };
  }

  inPlane(triple) {
    return [triple[this.plane.across], triple[this.plane.down]];
  }

  middleOf(voxel) {
    return this.inPlane(voxel).map((index) => index + 0.5);
  }

  placeUnder({ clientX, clientY }) {
    const [{ left, top }, { scale, origin }] = [this.element.getBoundingClientRect(), this.layout];
    return [clientX - left, clientY - top].map((px, n) => (px - origin[n]) / scale[n]);
  }

  isOnImage(place) {
    return this.inPlane(state.study.shape).every((count, n) => place[n] >= 0 && place[n] < count);
  }

  /** The nearest voxel to a place. In a projection, it is the one that is seen there. */
  voxelAt(place) {
    const { across, down, normal } = this.plane;
    const [u, v] = this.inPlane(state.study.shape).map((count, n) => clamp(Math.floor(place[n]), 0, count - 1));
    return state.volume.brightest(state.cursor.with(across, u).with(down, v), normal, ...this.slices);
  }

  scroll(steps) {
    const { normal } = this.plane;
    const slice = clamp(state.cursor[normal] + steps, 0, state.study.shape[normal] - 1);
    update({ cursor: state.cursor.with(normal, slice) });
  }

  zoom(factor, about = this.middleOf(state.cursor)) {
    const { centre, fieldMm: before } = this.camera;
    const fieldMm = clamp(before / factor, ...FIELD_MM);
    this.camera = { fieldMm, centre: centre.map((at, n) => about[n] + ((at - about[n]) * fieldMm) / before) };
  }

  pan(shiftPx) {
    const { scale } = this.layout;
    this.camera = { centre: this.camera.centre.map((at, n) => at - shiftPx[n] / scale[n]) };
  }

  /** Brings the cursor back if it has left a zoomed view. */
  follow() {
    const [{ scale, origin }, centre] = [this.layout, this.middleOf(state.cursor)];
    const shares = centre.map((at, n) => (origin[n] + at * scale[n]) / this.#size[n]);
    if (shares.some((share) => share < 0 || share > 1)) this.camera = { centre };
  }

  #paint(values, { level, width }) {
    const [columns, rows] = this.inPlane(state.study.shape);
    if (this.picture?.width !== columns || this.picture.height !== rows) {
      Object.assign(this.image, { width: columns, height: rows });
      this.picture = new ImageData(columns, rows);
    }
    const pixels = new Uint32Array(this.picture.data.buffer);
    const [black, gain] = [level - width / 2, 255 / width];
    for (let n = 0; n < values.length; n++) {
      const grey = (values[n] - black) * gain;
      pixels[n] = 0xff000000 | (0x010101 * (grey > 0 ? (grey < 255 ? grey | 0 : 255) : 0));
    }
    this.image.getContext("2d").putImageData(this.picture, 0, 0);
    setText(this.#part("caption"), `${this.#title()}\nW ${rounded(width)}  L ${rounded(level)}`);
  }

  #title() {
    const { name, normal } = this.plane;
    const [first, last] = this.slices.map((slice) => slice + 1);
    const slices = first === last ? first : `MIP ${first}–${last}`;
    return `${name[0].toUpperCase()}${name.slice(1)}  ${slices} / ${state.study.shape[normal]}`;
  }

  #place() {
    const { scale, origin } = this.layout;
    this.image.style.transform = `matrix(${[scale[0], 0, 0, scale[1], ...origin]})`;
    const sides = this.inPlane(state.study.sides).flat();
    ["left", "right", "top", "bottom"].forEach((edge, n) => setText(this.#part(edge), sides[n]));
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }
}
