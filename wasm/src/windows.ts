// The methods of an array that look at the elements around each: filters, padding and resampling.

import { computed } from "./algorithms.js";
import { array, type NDArray } from "./array.js";
import * as check from "./check.js";
import type { DType } from "./dtype.js";
import type { AlongReductions } from "./generated/reductions.js";

/** How an axis goes on beyond its ends. These are SciPy's modes, of which `clamp` is `nearest`. */
export type Edge = "constant" | "clamp" | "reflect" | "mirror" | "wrap";

export type Resampling = "nearest" | "bilinear" | "cubic" | "lanczos" | "average" | "mode" | "sum";

export interface EdgeOptions {
  edge?: Edge;
  /** The value of the edge `constant`, which it implies, in place of 0. */
  constant?: check.Scalar;
}

/** The edge of a filter is `reflect` by default. */
export interface WindowOptions extends EdgeOptions {
  /** The one or two axes along which the window lies, in place of the last. */
  axes?: number | readonly number[];
  /** In place of an edge: windows shrink at the ends. */
  skipOutside?: boolean;
  /** Keeps only the results whose window lies within the array. */
  inside?: boolean;
  skipNaN?: boolean;
  /** Gives a result to an element that has no value itself. */
  fillGaps?: boolean;
}

export interface FocalOptions extends WindowOptions {
  /** Not zero for each element of the box that belongs to the window, in row-major order. */
  footprint?: ArrayLike<number>;
  /** The `ddof` of a variance or a deviation, or the order of a norm. */
  parameter?: number;
}

export interface SampleOptions extends EdgeOptions {
  /** The height and width, in elements, that each point stands for: the box of `average`, `sum` and `mode`. */
  cell?: readonly [number, number];
}

type Lengths = number | readonly number[];

const { boolean, index, listOf, number, oneOrMore, shape, text } = check;
const EDGE = { edge: text, constant: check.scalar };
const WINDOW = {
  ...EDGE,
  axes: oneOrMore(index),
  skipOutside: boolean,
  inside: boolean,
  skipNaN: boolean,
  fillGaps: boolean,
};

/** A refusal must come before any handle is shared, so `arrays` are shared last. */
function around<R>(
  source: NDArray,
  name: string,
  options: unknown,
  own: object,
  arrays: NDArray[] = [],
  checks: Record<string, check.Check<unknown>> = WINDOW,
): R {
  return computed(source, name, {
    ...check.options(options, checks),
    ...own,
    arrays: arrays.map((each) => each.handle.share()),
  });
}

const kernels = (...given: unknown[]) => given.map((each) => array(each, "kernel"));

/** A filter's window lies along the last two axes, or the last one. Missing elements are left out, and stay missing. */
export abstract class Windows<T extends DType> {
  /** The sum of each window's elements times a kernel of one axis or two, in floats: `scipy.ndimage.correlate`. */
  correlate(this: NDArray, kernel: NDArray, options?: WindowOptions): NDArray {
    return around(this, "correlate", options, {}, kernels(kernel));
  }

  /** As `correlate` with the kernel reversed. */
  convolve(this: NDArray, kernel: NDArray, options?: WindowOptions): NDArray {
    return around(this, "convolve", options, {}, kernels(kernel));
  }

  /** As `correlate` with the outer product of two kernels, in time that grows with the sum of their lengths. */
  correlateSeparable(this: NDArray, first: NDArray, second: NDArray, options?: WindowOptions): NDArray {
    return around(this, "correlate", options, {}, kernels(first, second));
  }

  /** As `correlateSeparable` with both kernels reversed. */
  convolveSeparable(this: NDArray, first: NDArray, second: NDArray, options?: WindowOptions): NDArray {
    return around(this, "convolve", options, {}, kernels(first, second));
  }

  /** The correlation with a Gaussian of this standard deviation, or of one for each axis of the window. */
  gaussian(this: NDArray, sigma: number | readonly number[], options?: WindowOptions): NDArray {
    oneOrMore(number)(sigma, "sigma");
    return around(this, "gaussian", options, { sigma });
  }

  /** The correlation with `[-1, 0, 1]` along `axis`, and `[1, 2, 1]` along the window's other axis. */
  sobel(this: NDArray, axis = -1, options?: WindowOptions): NDArray {
    return around(this, "sobel", options, { axis: index(axis, "axis") });
  }

  /** A statistic of the box around each element. `min` is an erosion, and `max` a dilation. */
  focal(
    this: NDArray,
    op: keyof AlongReductions | "median" | "majority",
    size: Lengths,
    options?: FocalOptions,
  ): NDArray {
    shape(size, "size");
    const checks = { ...WINDOW, footprint: listOf(number), parameter: number };
    return around(this, "focal", options, { op: text(op, "op"), size }, [], checks);
  }

  /** With so many more elements before and after each of the last axes. The edge is `constant` by default. */
  pad(this: NDArray, widths: readonly (readonly [number, number])[], options?: EdgeOptions): NDArray<T> {
    return around(this, "pad", options, { size: listOf(listOf(check.count, 2))(widths, "widths").flat() }, [], EDGE);
  }

  /** The elements moved `shift` places on along an axis. Those that pass its end come in at its start. */
  roll(this: NDArray, shift: number, axis = -1): NDArray<T> {
    return computed(this, "roll", { shift: index(shift, "shift"), axis: index(axis, "axis") });
  }

  /**
   * With these lengths for the last axis or two, by the conventions of GDAL and Pillow. `nearest` and `mode` keep the
   * type, and the others give floats. Missing elements are skipped, and without an edge so is what lies outside.
   */
  resize(this: NDArray, lengths: Lengths, method: Resampling = "bilinear", options?: EdgeOptions): NDArray {
    return around(this, "resize", options, { size: shape(lengths, "lengths"), op: text(method, "method") }, [], EDGE);
  }

  /**
   * The values at some points of the last two axes, where the element `[i, j]` is at the row `i` and the column `j`.
   * Without an edge the result is masked, and a point outside has no value. All else is as for `resize`.
   */
  sample(
    this: NDArray,
    rows: NDArray,
    columns: NDArray,
    method: Resampling = "bilinear",
    options?: SampleOptions,
  ): NDArray {
    const [points, checks] = [[array(rows, "rows"), array(columns, "columns")], { ...EDGE, cell: listOf(number, 2) }];
    return around(this, "sample", options, { op: text(method, "method") }, points, checks);
  }
}
