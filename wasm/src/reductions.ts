// The methods of an array that reduce all of it to one value.

import { type NDArray, shared } from "./array.js";
import * as check from "./check.js";
import type { ArrayHandle, Job } from "./generated/core.js";
import { toValue, type Value, type ValueOptions } from "./options.js";

export interface TotalOptions extends ValueOptions {
  /** Gives the correctly rounded result, which has the same bits on every device and in every order. */
  exact?: boolean;
  /** Gives an array with no axes instead of a promise, so that nothing waits. It is never exact. */
  onDevice?: boolean;
}

export interface NaNOptions {
  /** Leaves NaNs out, where otherwise one decides the result. */
  skipNaN?: boolean;
}

export type ReduceOptions = TotalOptions & NaNOptions;

/** What a reduction with these options gives. */
export type Reduced<O> = O extends { onDevice: true } ? NDArray : Promise<Value<O>>;

const TOTAL = { exact: check.boolean, onDevice: check.boolean, bigint: check.boolean };
const REDUCE = { ...TOTAL, skipNaN: check.boolean };

type Checks = Record<string, check.Check<unknown>>;

async function value(source: NDArray, name: string, given: unknown, checks: Checks, extra?: () => object) {
  const options = check.options(given, checks);
  const call = source.handle.reduce(name, { ...options, ...extra?.() }) as Job;
  return toValue<object>(await source.session.wait(call), options.bigint === true);
}

/** `extra` checks the other arguments, late enough for a failure to become a rejection. */
function reduced<O>(source: NDArray, name: string, given: O | undefined, checks: Checks, extra?: () => object) {
  if ((given as TotalOptions | undefined)?.onDevice !== true) {
    return value(source, name, given, checks, extra) as Reduced<O>;
  }
  const options = { ...check.options(given, checks), ...extra?.() };
  return source.wrap(source.handle.reduce(name, options) as ArrayHandle) as Reduced<O>;
}

export abstract class Reductions {
  /** By a fixed tree, so the same from run to run. A sum of integers or of `float64` is exact. */
  sum<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, "sum", options, REDUCE);
  }

  /** Integers wrap at 64 bits, and floats never overflow or underflow on the way. */
  product<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, "product", options, REDUCE);
  }

  /** Of no elements it is the error `empty`. */
  min<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, "min", options, REDUCE);
  }

  /** Of no elements it is the error `empty`. */
  max<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, "max", options, REDUCE);
  }

  /** The row-major index of the first least element. */
  argmin(this: NDArray, options?: NaNOptions): Promise<number> {
    return value(this, "argmin", options, { skipNaN: check.boolean });
  }

  /** The row-major index of the first greatest element. */
  argmax(this: NDArray, options?: NaNOptions): Promise<number> {
    return value(this, "argmax", options, { skipNaN: check.boolean });
  }

  /** The row-major index of the first element of least magnitude. */
  iamin(this: NDArray, options?: NaNOptions): Promise<number> {
    return value(this, "iamin", options, { skipNaN: check.boolean });
  }

  /** The row-major index of the first element of greatest magnitude. */
  iamax(this: NDArray, options?: NaNOptions): Promise<number> {
    return value(this, "iamax", options, { skipNaN: check.boolean });
  }

  countNonzero(this: NDArray): Promise<number> {
    return value(this, "countNonzero", {}, {});
  }

  /** Whether no element is zero. */
  async all(this: NDArray): Promise<boolean> {
    return (await this.countNonzero()) === this.length;
  }

  /** Whether some element is not zero. */
  async any(this: NDArray): Promise<boolean> {
    return (await this.countNonzero()) > 0;
  }

  /** `Σ x[i] × y[i]` over all elements of two arrays of one shape. */
  dot<const O extends TotalOptions = object>(this: NDArray, other: NDArray, options?: O): Reduced<O> {
    return reduced(this, "dot", options, TOTAL, () => ({ other: shared(other, "other") }));
  }

  /** `Σ |x[i]|` */
  asum<const O extends TotalOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, "asum", options, TOTAL);
  }

  /** `√(Σ x[i]²)`, free of overflow and underflow. */
  nrm2<const O extends TotalOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, "nrm2", options, TOTAL);
  }

  /** The vector norm of all elements. `p` is at least 1, and may be `Infinity`. */
  norm<const O extends TotalOptions = object>(this: NDArray, p: number, options?: O): Reduced<O> {
    return reduced(this, "norm", options, TOTAL, () => ({ p: check.number(p, "p") }));
  }

  matrixNorm<const O extends TotalOptions = object>(this: NDArray, norm: MatrixNorm, options?: O): Reduced<O> {
    return reduced(this, "matrixNorm", options, TOTAL, () => ({ norm: check.oneOf(MATRIX_NORMS)(norm, "norm") }));
  }
}

const MATRIX_NORMS = ["frobenius", "one", "infinity"] as const;

/** The root of all squares, or the greatest sum of magnitudes in a column (`one`) or a row (`infinity`). */
export type MatrixNorm = (typeof MATRIX_NORMS)[number];
