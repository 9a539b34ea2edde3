// The views that arrays and mutable views share.

import * as check from "./check.js";

/**
 * What a slicing keeps of one axis, with NumPy's meaning: an index, a range written as in Python (`"1:-1"`, `"::2"`) or
 * as an object, `"..."` for as many whole axes as are left, or `null` for a new axis.
 */
export type Slice = number | string | null | { start?: number; end?: number; step?: number };

/** @internal */
export interface Step {
  name: string;
  numbers: number[];
}

const RANGE = /^\s*(-?\d+)?\s*:\s*(-?\d+)?\s*(?::\s*(-?\d+)?\s*)?$/;
const bound = check.integerIn(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);

/** Its kind, start, end and step. */
const slice: check.Check<number[]> = (value, name) => {
  if (value === null) return [2, 0, 0, 0];
  if (value === "...") return [3, 0, 0, 0];
  if (typeof value === "number") return [1, check.index(value, name), 0, 0];
  if (typeof value === "string") {
    const [, start, end, step = 1] = RANGE.exec(value) ?? check.refuse(name, 'a range such as "1:-1:2"', value);
    return [0, Number(start), Number(end), Number(step)];
  }
  if (typeof value !== "object") check.refuse(name, "an index or a range", value);
  const { start = NaN, end = NaN, step = 1 } = check.options(value, { start: bound, end: bound, step: bound }, name);
  return [0, start, end, step];
};

/** None of these copies anything. Axes count from 0, or from -1 for the last. */
export abstract class Views<V> {
  /** @internal */
  abstract viewed(name: string, numbers: number[]): V;

  /** `a.slice("1:-1", "::-2", 0)` is NumPy's `a[1:-1, ::-2, 0]`. */
  slice(...slices: Slice[]): V {
    return this.viewed("slice", check.listOf(slice)(slices, "slices").flat());
  }

  /**
   * The same elements, in row-major order, in another shape, one length of which may be -1 for whatever the others leave.
   * An array is copied only if no view can do that.
   */
  reshape(shape: number | readonly number[]): V {
    return this.viewed("reshape", check.oneOrMore(check.integerIn(-1, 2 ** 31 - 1))(shape, "shape"));
  }

  /** Reverses the order of the axes. */
  transpose(): V {
    return this.viewed("transpose", []);
  }

  permute(axes: readonly number[]): V {
    return this.viewed("permute", check.listOf(check.index)(axes, "axes"));
  }

  swapAxes(first: number, second: number): V {
    return this.viewed("swapAxes", [check.index(first, "first"), check.index(second, "second")]);
  }

  flip(axis: number): V {
    return this.viewed("flip", [check.index(axis, "axis")]);
  }

  /** Removes an axis of length 1. */
  squeeze(axis: number): V {
    return this.viewed("squeeze", [check.index(axis, "axis")]);
  }

  /** Inserts an axis of length 1. */
  unsqueeze(axis: number): V {
    return this.viewed("unsqueeze", [check.index(axis, "axis")]);
  }

  /** The diagonal that lies `offset` above the main one. */
  diagonal(offset = 0): V {
    return this.viewed("diagonal", [check.index(offset, "offset")]);
  }

  /** BLAS's vector: `count` elements that lie `increment` apart from `offset`, in reverse if that is negative. */
  vector(count: number, offset = 0, increment = 1): V {
    const numbers = [check.count(count, "count"), check.count(offset, "offset"), check.index(increment, "increment")];
    return this.viewed("vector", numbers);
  }
}
