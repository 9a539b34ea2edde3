// The methods of an array that take indices or a condition.

import { awaited, computed } from "./algorithms.js";
import { array, NDArray, operand, shared } from "./array.js";
import * as check from "./check.js";
import { type DType, elements, type TypedArray } from "./dtype.js";
import type { Operand } from "./elementwise.js";
import { SIGNAL, type SignalOptions } from "./job.js";
import { type FilterOptions, withNodata } from "./options.js";

/** Integers, of which negative ones count from the end. A list or a typed array has one axis. */
export type Indices = NDArray | TypedArray | readonly number[];

export interface CompactOptions extends FilterOptions, SignalOptions {
  /**
   * Gives at once a result with room for so many elements, and their true number as an array, so that a recording can
   * hold the call. The result is masked beyond that number, and has the first ones if there are more.
   */
  atMost?: number;
}

/** What a call gives with these options, if the data decides the length of its result `R`. */
export type Compacted<O, R> = O extends { atMost: number }
  ? Bounded<R>
  : O extends { atMost: undefined }
    ? Promise<R>
    : "atMost" extends keyof O
      ? Bounded<R> | Promise<R>
      : Promise<R>;

type Bounded<R> = [result: R, count: NDArray<"int64">];

/** @internal The checked arguments of a gather, or with `values` of a scatter. */
export function indexed(indices: unknown, axis: unknown, ...values: unknown[]): object {
  if (Array.isArray(indices) && indices.some((each) => typeof each === "boolean")) {
    check.refuse("indices", "integers (`filter` takes a condition)", indices);
  }
  // A refusal must come before any handle is shared.
  for (const each of values) if (!(each instanceof NDArray)) operand(each, "values");
  return {
    axis: check.index(axis, "axis"),
    indices: indices instanceof NDArray ? indices.handle.share() : elements(indices, "indices", undefined, "int32"),
    values: values.map((each) => operand(each, "values"))[0],
  };
}

/** `extra` checks the other arguments. */
function compacted<R>(source: NDArray, name: string, given: CompactOptions | undefined, extra?: () => object): R {
  const checked = () => ({ ...withNodata(given, { mask: shared, atMost: check.count, ...SIGNAL }), ...extra?.() });
  if (given?.atMost === undefined) return (async () => awaited(source, name, checked()))() as R;
  if (given.signal) check.refuse("signal", "left out of a call that does not wait", given.signal);
  return computed(source, name, checked());
}

/** An index out of range is the error `shape`. Unless the CPU finds it at once, it comes when the result is read. */
export abstract class Indexing<T extends DType> {
  /** The elements at some indices along an axis, which the axes of `indices` replace. It fuses into expressions. */
  take(this: NDArray, indices: Indices, axis = 0): NDArray<T> {
    return computed(this, "take", indexed(indices, axis));
  }

  /** For each line along an axis, its elements at the indices in that line of `indices`. The other axes broadcast. */
  takeAlongAxis(this: NDArray, indices: Indices, axis = -1): NDArray<T> {
    return computed(this, "takeAlongAxis", indexed(indices, axis));
  }

  /** Writes to the elements that `take` would read: see {@link ViewMut.put}. */
  put(this: NDArray, indices: Indices, values: Operand, axis = 0): Promise<void> {
    return this.viewMut().put(indices, values, axis);
  }

  /** As `put`, for the elements that `takeAlongAxis` would read. */
  putAlongAxis(this: NDArray, indices: Indices, values: Operand, axis = -1): Promise<void> {
    return this.viewMut().putAlongAxis(indices, values, axis);
  }

  /** A copy, with values added to the elements that `take` would read, in an order that is the same in every run. */
  scatterAdd(this: NDArray, indices: Indices, values: Operand, axis = 0): NDArray<T> {
    return computed(this, "scatterAdd", indexed(indices, axis, values));
  }

  /** As `scatterAdd`, for the elements that `takeAlongAxis` would read. */
  scatterAddAlongAxis(this: NDArray, indices: Indices, values: Operand, axis = -1): NDArray<T> {
    return computed(this, "scatterAddAlongAxis", indexed(indices, axis, values));
  }

  /** Rejects unless each of these indices is within an axis of this length. No call needs it to be safe. */
  async checkIndices(this: NDArray, length: number, options?: SignalOptions): Promise<void> {
    await awaited(this, "checkIndices", { count: check.count(length, "length"), ...check.options(options, SIGNAL) });
  }

  /** The slices along an axis for which `condition`, of that axis's length, is not zero. The options filter that. */
  compress<const O extends CompactOptions = object>(
    this: NDArray,
    condition: NDArray,
    axis = 0,
    options?: O,
  ): Compacted<O, NDArray<T>> {
    const extra = () => ({ axis: check.index(axis, "axis"), other: shared(condition, "condition") });
    return compacted(this, "compress", options, extra);
  }

  /** NumPy's `x[condition]`: as `compress`, for a condition with the shape of the first axes, which become one. */
  filter<const O extends CompactOptions = object>(
    this: NDArray,
    condition: NDArray,
    options?: O,
  ): Compacted<O, NDArray<T>> {
    return compacted(this, "filter", options, () => ({ other: shared(condition, "condition") }));
  }

  /** The indices of the elements that are not zero, as an array for each axis. */
  nonzero<const O extends CompactOptions = object>(this: NDArray, options?: O): Compacted<O, NDArray<"int64">[]> {
    return compacted(this, "nonzero", options);
  }

  /** The row-major indices of the elements that are not zero. */
  flatNonzero<const O extends CompactOptions = object>(this: NDArray, options?: O): Compacted<O, NDArray<"int64">> {
    return compacted(this, "flatNonzero", options);
  }

  /** The distinct values in ascending order, and how often each occurs. All NaNs are one value, which comes last. */
  unique<const O extends CompactOptions = object>(
    this: NDArray,
    options?: O,
  ): Compacted<O, [values: NDArray<T>, counts: NDArray<"int64">]> {
    return compacted(this, "unique", options);
  }
}

/** The row-major index into `shape` of each point, given an array of indices for each axis. They broadcast together. */
export function ravelIndices(indices: readonly NDArray[], shape: readonly number[]): NDArray<"int64"> {
  const first = check.listOf(array)(indices, "indices")[0] ?? check.refuse("indices", "a list of one or more", indices);
  const checked = { shape: check.shape(shape, "shape"), arrays: check.listOf(shared)(indices, "indices") };
  return computed(first, "ravelIndices", checked);
}
