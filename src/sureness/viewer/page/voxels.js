// Images and masks. Axes 0, 1 and 2 run to the patient's left, back and feet; 0 is stored fastest.

/** Radiological orientation: the axes that run rightwards and down, and the one that is cut. */
export const PLANES = [
  { name: "axial", across: 0, down: 1, normal: 2 },
  { name: "sagittal", across: 1, down: 2, normal: 0 },
  { name: "coronal", across: 0, down: 2, normal: 1 },
];

const WINDOW_SAMPLES = 200_000;

/** One frame, less the baseline if one is given. */
export class Volume {
  constructor(shape, frame, image, baseline = null) {
    Object.assign(this, { shape, frame, image, baseline });
  }

  at([i, j, k]) {
    return this.#value(i + this.shape[0] * (j + this.shape[1] * k));
  }

  /** The greatest values over slices `first` to `last`, row by row. */
  project(plane, first, last) {
    const [width, height] = this.shape;
    const pixels = new Float32Array(this.shape[plane.across] * this.shape[plane.down]).fill(-Infinity);
    const [i0, j0, k0] = [0, 0, 0].with(plane.normal, first);
    const [i1, j1, k1] = this.shape.with(plane.normal, last + 1);
    const [di, dj, dk] = [0, 0, 0].with(plane.across, 1).with(plane.down, this.shape[plane.across]);
    const { values, scale } = this.image;
    const { values: before, scale: weight } = this.baseline ?? { values, scale: 0 };
    // In the order of storage for every plane, which is many times faster than along each ray.
    for (let k = k0; k < k1; k++) {
      for (let j = j0; j < j1; j++) {
        let voxel = i0 + width * (j + height * k);
        let pixel = j * dj + k * dk;
        for (let i = i0; i < i1; i++, voxel++, pixel += di) {
          const value = scale * values[voxel] - weight * before[voxel];
          if (value > pixels[pixel]) pixels[pixel] = value;
        }
      }
    }
    return pixels;
  }

  /** The voxel that a projection shows at this place. */
  brightest(voxel, normal, first, last) {
    let best = voxel.with(normal, first);
    for (let slice = first + 1; slice <= last; slice++) {
      const other = voxel.with(normal, slice);
      if (this.at(other) > this.at(best)) best = other;
    }
    return best;
  }

  /** From zero to a little above all but the very brightest voxels. */
  fittingWindow() {
    const count = this.image.values.length;
    const golden = (Math.sqrt(5) - 1) / 2; // a step that falls in with no row length
    const sample = Float32Array.from({ length: Math.min(count, WINDOW_SAMPLES) }, (_, n) =>
      this.#value(Math.floor(((n * golden) % 1) * count))).sort();
    const top = 1.1 * Math.max(sample[Math.floor(0.9998 * sample.length)], 0) || 1;
    return { level: top / 2, width: top };
  }

  #value(index) {
    const { image, baseline } = this;
    return image.scale * image.values[index] - (baseline ? baseline.scale * baseline.values[index] : 0);
  }
}

/** A lesion's voxels, as display.py packs them. */
export class Mask {
  constructor({ start, shape, bits }) {
    Object.assign(this, { start, shape });
    this.bits = Uint8Array.from(atob(bits), (letter) => letter.charCodeAt(0));
  }

  get centre() {
    return this.start.map((first, axis) => first + (this.shape[axis] >> 1));
  }

  has(voxel) {
    const place = voxel.map((index, axis) => index - this.start[axis]);
    return place.every((index, axis) => index >= 0 && index < this.shape[axis]) && this.#bit(place);
  }

  /** The voxel faces around the mask's shadow over slices `first` to `last`, as [u0, v0, u1, v1]. */
  edges({ across, down, normal }, first, last) {
    const [width, height] = [this.shape[across], this.shape[down]];
    const row = width + 2; // with an empty margin
    const shadow = new Uint8Array(row * (height + 2));
    const stop = Math.min(last + 1 - this.start[normal], this.shape[normal]);
    const at = [0, 0, 0];
    for (at[normal] = Math.max(first - this.start[normal], 0); at[normal] < stop; at[normal]++) {
      for (at[down] = 0; at[down] < height; at[down]++) {
        for (at[across] = 0; at[across] < width; at[across]++) {
          shadow[(at[down] + 1) * row + at[across] + 1] |= this.#bit(at);
        }
      }
    }
    const edges = [];
    for (let y = 0; y <= height; y++) {
      for (let x = 0; x <= width; x++) {
        const [here, u, v] = [(y + 1) * row + x + 1, this.start[across] + x, this.start[down] + y];
        if (shadow[here] !== shadow[here - 1]) edges.push([u, v, u, v + 1]);
        if (shadow[here] !== shadow[here - row]) edges.push([u, v, u + 1, v]);
      }
    }
    return edges;
  }

  #bit(place) {
    const index = place[0] + this.shape[0] * (place[1] + this.shape[1] * place[2]);
    return (this.bits[index >> 3] >> (index & 7)) & 1;
  }
}

/** A box is its first and last voxels. */
export const inBox = ([first, last], voxel) =>
  voxel.every((index, axis) => index >= first[axis] && index <= last[axis]);
