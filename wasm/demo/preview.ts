// A picture of a band, from every nth pixel of every nth row.

import { Context, type DType, scope } from "treefold";
import type { PixelWindow, Plane, Raster } from "treefold/raster";
import type { Picture } from "./messages.js";

const LONGEST_SIDE = 1024;

export class Preview {
  readonly #dtype: DType;
  readonly #step: number;
  readonly #width: number;
  readonly #height: number;
  readonly #visible: Uint8Array;
  #values: Plane["values"] | undefined;

  constructor({ width, height, dtype }: Raster) {
    this.#dtype = dtype;
    this.#step = Math.ceil(Math.max(width, height) / LONGEST_SIDE);
    this.#width = Math.ceil(width / this.#step);
    this.#height = Math.ceil(height / this.#step);
    this.#visible = new Uint8Array(this.#width * this.#height);
  }

  add({ x, y, width, height }: PixelWindow, plane: Plane): void {
    const step = this.#step;
    const Holder = plane.values.constructor as new (length: number) => Plane["values"];
    const values = (this.#values ??= new Holder(this.#visible.length));
    for (let row = Math.ceil(y / step); row * step < y + height; row++) {
      for (let column = Math.ceil(x / step); column * step < x + width; column++) {
        const from = (row * step - y) * width + column * step - x;
        values[row * this.#width + column] = plane.values[from]!;
        this.#visible[row * this.#width + column] = plane.mask?.[from] ?? 1;
      }
    }
  }

  /** Maps `low` to level 0 and `high` to 255. It runs on the CPU, which has f64 and does this much at once. */
  async stretch(low: number, high: number, nodata: Plane["nodataRange"]): Promise<Picture> {
    using ctx = await Context.create({ device: "cpu" });
    const levels = await scope(() => {
      const stored = ctx.array(this.#values ?? [], { dtype: this.#dtype });
      const values = stored.cast("float64");
      const present = ctx.array(this.#visible).and(values.isNaN().not());
      const valid = nodata ? present.and(stored.less(nodata[0]).or(stored.greater(nodata[1]))) : present;
      const scaled = values.sub(low).mul(255 / (high - low || 1));
      return valid.select(scaled.clamp(0, 255), -1).cast("int16").toTypedArray();
    });
    return { width: this.#width, height: this.#height, levels };
  }
}
