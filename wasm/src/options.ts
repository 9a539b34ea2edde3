// The options that several calls share.

import type { NDArray } from "./array.js";
import * as check from "./check.js";
import type { Scalar } from "./check.js";
import { TreefoldError } from "./error.js";

export interface NodataOptions {
  /** Leaves out the elements equal to this, which is first rounded to the array's type if that is a float. */
  nodata?: Scalar | undefined;
  /** Leaves out the elements from the first to the second, both included. */
  nodataRange?: readonly [Scalar, Scalar] | undefined;
}

export interface FilterOptions extends NodataOptions {
  /** Keeps only the elements where this array of `bool` or `uint8` is not zero. */
  mask?: NDArray | undefined;
}

export const NODATA = { nodata: check.scalar, nodataRange: check.listOf(check.scalar, 2) };

export function withNodata<C extends Record<string, check.Check<unknown>>>(given: unknown, checks: C) {
  return oneNodata(check.options(given, { ...NODATA, ...checks }));
}

export function oneNodata<T extends check.Checked<typeof NODATA>>(options: T): T {
  return check.atMostOne(options, "nodata", "nodataRange");
}

/** One of: `bins` with or without `range`, `edges`, or `integers`. */
export interface BinOptions {
  /** This many bins of equal width, with NumPy's edges. */
  bins?: number;
  /** What `bins` cover; by default the least to the greatest value. */
  range?: readonly [number, number];
  /** The ascending edges of the bins. */
  edges?: ArrayLike<number>;
  /** A bin for each integer from the first to the second. */
  integers?: readonly [number | bigint, number | bigint];
}

export const BINS = {
  bins: check.count,
  range: check.listOf(check.number, 2),
  edges: check.listOf(check.number),
  integers: check.listOf(check.wholeScalar(-(2n ** 63n), 2n ** 63n - 1n), 2),
};

export function binned<T extends check.Checked<typeof BINS>>(options: T): T {
  check.atMostOne(options, "bins", "edges", "integers");
  check.atMostOne(options, "range", "edges", "integers");
  return options.edges || options.integers ? options : { bins: 10, ...options };
}

/** NumPy's methods. */
export type QuantileMethod =
  | "linear"
  | "lower"
  | "higher"
  | "midpoint"
  | "nearest"
  | "inverted_cdf"
  | "averaged_inverted_cdf"
  | "closest_observation"
  | "interpolated_inverted_cdf"
  | "hazen"
  | "weibull"
  | "median_unbiased"
  | "normal_unbiased";

export interface ValueOptions {
  /** Gives an integer as a `bigint`. Without it, one that a `number` would round is an `overflow` error. */
  bigint?: boolean;
}

/** What a call with these options gives. */
export type Value<O> = O extends { bigint: true } ? bigint : number;

export function toValue<O>(value: number | bigint, asBigInt = false): Value<O> {
  if (asBigInt && typeof value === "number") {
    throw new TreefoldError("type", "wrong element type: the option bigint needs a result that is an integer");
  }
  if (!asBigInt && typeof value === "bigint" && BigInt(Number(value)) !== value) {
    throw new TreefoldError("overflow", `integer overflow: a number cannot hold ${value}; pass { bigint: true }`);
  }
  return (asBigInt ? value : Number(value)) as Value<O>;
}
