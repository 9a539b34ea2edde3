// What reductions share, whether of a whole array, along axes or by segments.

import type { NDArray } from "./array.js";
import * as check from "./check.js";
import type { DType } from "./dtype.js";
import { ArrayHandle, type Job } from "./generated/core.js";
import { TABLE } from "./generated/reductions.js";
import type { SignalOptions } from "./job.js";
import type { FilterOptions, Value, ValueOptions } from "./options.js";
import { type Output, output, type ViewMut } from "./view-mut.js";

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

export interface DeliveryOptions extends FilterOptions, OutputOptions, SignalOptions {
  /** Gives an array instead of a promise, so that nothing waits. */
  onDevice?: boolean;
}

export interface TotalOptions extends ValueOptions, ExactOptions, DeliveryOptions {}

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

/** Gives the result, or writes it to `out` and frees it. */
function placed(result: NDArray, out: ViewMut | undefined): NDArray | undefined {
  if (!out) return result;
  try {
    out.assign(result);
  } finally {
    result.free();
  }
  return undefined;
}

/** @internal Checks the options, which may have `out`, and places what `make` gives for them. */
export function placedBy<R, C extends Record<string, check.Check<unknown>>>(
  given: unknown,
  checks: C,
  make: (options: check.Checked<C>) => NDArray,
): R {
  const options = check.options(given, { ...checks, out: output });
  return placed(make(options), options.out as ViewMut | undefined) as R;
}

/** @internal Installs a method for each row of the table, which gives or places the array that `make` gives. */
export function installReductions<S extends object>(
  prototype: S,
  make: (self: S, name: string, parameter: number) => NDArray,
): void {
  for (const row of TABLE) {
    install(prototype, row.method, function (this: S, first?: unknown, second?: unknown) {
      const [parameter, options] = argumentsOf(row, first, second);
      return placedBy(options, {}, () => make(this, row.name, parameter()));
    });
  }
}

/**
 * @internal Gives the promise of a value, or else the array that the options `onDevice` and `out` ask for. `checked`
 * runs late enough for its failure to become a rejection. `call` gives a job, a promise, a handle, or several finished arrays.
 */
export function delivered<R, O extends SignalOptions & { out?: ViewMut }, V>(
  source: NDArray,
  given: unknown,
  checked: () => O,
  call: (options: O) => unknown,
  convert: (result: V, options: O) => unknown = (result) => result,
): R {
  const value = async () => {
    const options = checked();
    const work = call(options) as Job | Promise<V>;
    return convert(await (work instanceof Promise ? work : source.session.wait<V>(work, options.signal)), options);
  };
  const { onDevice, out } = (given ?? {}) as DeliveryOptions;
  if (onDevice !== true && out === undefined) return value() as R;
  const options = checked();
  if (options.signal) check.refuse("signal", "left out of a call that does not wait", options.signal);
  const result = call({ ...options, onDevice: true });
  return (result instanceof ArrayHandle ? placed(source.wrap(result), options.out) : result) as R;
}

/** @internal */
export function install(target: object, name: string, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}
