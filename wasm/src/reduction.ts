// What reductions share, whether of a whole array, along axes or by segments.

import type { NDArray } from "./array.js";
import * as check from "./check.js";
import type { DType } from "./dtype.js";
import type { SignalOptions } from "./job.js";
import type { FilterOptions, Value, ValueOptions } from "./options.js";
import type { Output, ViewMut } from "./view-mut.js";

export interface NaNOptions {
  /** Leaves NaNs out, where otherwise one decides the result. */
  skipNaN?: boolean;
}

export interface ExactOptions {
  /** Gives the correctly rounded result, which has the same bits on every device and in every order. */
  exact?: boolean;
}

export interface OutputOptions {
  /** Writes the result here, as `assign` does. The call then gives nothing, and does not wait. */
  out?: Output;
}

export interface TotalOptions extends ValueOptions, ExactOptions, FilterOptions, OutputOptions, SignalOptions {
  /** Gives an array instead of a promise, so that nothing waits. */
  onDevice?: boolean;
}

export type ReduceOptions = TotalOptions & NaNOptions;

/** What a call that makes an array gives, with these options. */
export type Placed<O, T extends DType = DType> = O extends { out: Output } ? void : NDArray<T>;

/** What a reduction of a whole array gives with these options: a promise of a `V`, an array of `T`, or nothing. */
export type Reduced<O, V = Value<O>, T extends DType = DType> = O extends { onDevice: true } | { out: Output }
  ? Placed<O, T>
  : Promise<V>;

/** @internal A row of the crate's table. */
export interface Row {
  method: string;
  name: string;
  parameter?: string;
  byDefault?: number;
  /** The type of its results, where that does not depend on the array's. */
  dtype?: DType;
}

/** @internal Tells a method's parameter, which may be left out, from its options. Only the first is checked. */
export function argumentsOf(row: Row, first: unknown, second: unknown): [parameter: () => number, options: unknown] {
  const { parameter, byDefault = 0 } = row;
  if (!parameter || (typeof first === "object" && second === undefined)) return [() => byDefault, first];
  return [() => (first === undefined ? byDefault : check.number(first, parameter)), second];
}

/** @internal Gives the result, or writes it to `out` and frees it. */
export function placed(result: NDArray, out: ViewMut | undefined): NDArray | undefined {
  if (!out) return result;
  try {
    out.assign(result);
  } finally {
    result.free();
  }
  return undefined;
}

/** @internal */
export function install(target: object, name: string, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}
