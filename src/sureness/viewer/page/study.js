// A study's frames, held in the browser so that scrolling never waits for the server.

import { call } from "./server.js";
import { Volume } from "./voxels.js";

const MEMORY_BYTES = 768 * 2 ** 20;

export class Study {
  #frames = new Map(); // promises by frame number, the most recently used last
  #closing = new AbortController();

  /** `geometry` is the server's description, and `id` any lesion on these images. */
  constructor(geometry, id) {
    Object.assign(this, geometry, { id });
    this.capacity = Math.max(2, Math.floor(MEMORY_BYTES / (2 * this.shape.reduce((a, b) => a * b))));
  }

  async volume(n, subtract) {
    const wanted = subtract && n > 0 ? [n, 0] : [n];
    return new Volume(this.shape, n, ...(await Promise.all(wanted.map((k) => this.#frame(k)))));
  }

  /** A frame that fails here is asked for again when it is wanted, and says why then. */
  async readAhead() {
    for (let n = 0; n < Math.min(this.frames, this.capacity); n++) await this.#frame(n).catch(() => {});
  }

  close() {
    this.#closing.abort();
  }

  toRas(voxel) {
    return this.affine.map(([a, b, c, d]) => a * voxel[0] + b * voxel[1] + c * voxel[2] + d);
  }

  #frame(n) {
    const frame = this.#frames.get(n) ?? this.#fetch(n);
    this.#frames.delete(n);
    this.#frames.set(n, frame);
    if (this.#frames.size > this.capacity) this.#frames.delete(this.#frames.keys().next().value);
    return frame;
  }

  async #fetch(n) {
    try {
      const bytes = await call("frame", { id: this.id, n }, this.#closing.signal);
      return { scale: new Float32Array(bytes, 0, 1)[0], values: new Int16Array(bytes, 4) };
    } catch (error) {
      this.#frames.delete(n);
      throw error;
    }
  }
}
