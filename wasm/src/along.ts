// Reductions along axes and by segments.

import { awaited, computed } from "./algorithms.js";
import { array, type NDArray, shared } from "./array.js";
import * as check from "./check.js";
import { interopReduceAlongWith } from "./generated/core.js";
import type { AlongReductions } from "./generated/reductions.js";
import { SIGNAL } from "./job.js";
import { type BinOptions, BINS, binned, type FilterOptions, type QuantileMethod, withNodata } from "./options.js";
import type { Summary } from "./records.js";
import { delivered, type ExactOptions, installReductions, type NaNOptions, placedBy } from "./reduction.js";
import type { OutputOptions, Placed, Reduced } from "./reduction.js";
import { statistics, statsChecks, type StatsOptions } from "./stats.js";
import { keepNames } from "./resource.js";
import { WgslReduction } from "./wgsl.js";

export type SegmentOptions = NaNOptions & ExactOptions & FilterOptions;

export interface AlongOptions extends SegmentOptions {
  /** Keeps the reduced axes, with length 1, so that the result broadcasts against the array. */
  keepdims?: boolean;
}

export interface WeightOptions {
  /**
   * A weight for each element. They broadcast to the array, or along one axis are a line of its length. One that is
   * negative or not finite is the error `argument`, which may come when the result is read.
   */
  weights?: NDArray;
}

/* oxlint-disable no-unsafe-declaration-merging -- the class installs these methods */
export interface Along extends AlongReductions {}

/**
 * An array and its axes or segments to reduce. Each reduction gives an array of NumPy's type, with several outputs
 * along a new first axis. Where elements may be left out, minima, means and their kin give a masked array.
 */
export class Along {
  readonly #array: NDArray;
  readonly #options: FilterOptions;

  /** @internal */
  constructor(source: NDArray, domain: { axes: number[] } | { segments: number[][] }, options: unknown) {
    const { boolean } = check;
    const checks = { skipNaN: boolean, exact: boolean, mask: array, ...("axes" in domain && { keepdims: boolean }) };
    this.#array = source;
    this.#options = { ...withNodata(options, checks), ...domain } as FilterOptions;
  }

  /** The module takes the mask's handle for good. */
  #forModule(): object {
    return { ...this.#options, mask: this.#options.mask?.handle.share() };
  }

  /**
   * The exact statistics for each result, in row-major order. As an array, the figures of `NDArray.stats` lie along a
   * new first axis. Segments with weights have `segmentedStats` instead.
   */
  stats<const O extends StatsOptions = object>(options?: O): Reduced<O, Summary[]> {
    const source = this.#array;
    const checked = () => ({ ...check.options(options, { ...statsChecks(), ...SIGNAL }), ...this.#forModule() });
    return delivered(source, options, checked, (all) => statistics(source, all, () => awaited(source, "stats", all)));
  }

  /** A reduction in WGSL. The parts of a vector lie along a new first axis. */
  reduceWith<const O extends OutputOptions = object>(reduction: WgslReduction, options?: O): Placed<O> {
    const own = WgslReduction.handleOf(reduction);
    return placedBy(options, {}, () =>
      this.#array.wrap(interopReduceAlongWith(this.#array.handle, own, this.#forModule())),
    );
  }

  #ordered<R>(name: string, options: object): R {
    return computed(this.#array, name, { ...options, ...this.#forModule() });
  }

  /** The exact median of each group, without its NaNs: NaN if it has no values. Integers give `float64`. */
  median<const O extends WeightOptions & OutputOptions = object>(options?: O): Placed<O> {
    return placedBy(options, { weights: shared }, (checked) => this.#ordered("median", checked));
  }

  /**
   * As `median`, for probabilities from 0 to 1, along a new first axis. With weights the method is `inverted_cdf`, or
   * else `averaged_inverted_cdf`.
   */
  quantiles<const O extends WeightOptions & OutputOptions & { method?: QuantileMethod } = object>(
    probabilities: ArrayLike<number>,
    options?: O,
  ): Placed<O> {
    const wanted = { probabilities: check.listOf(check.number)(probabilities, "probabilities") };
    const checks = { weights: shared, method: check.text };
    return placedBy(options, checks, (checked) => this.#ordered("quantiles", { ...checked, ...wanted }));
  }

  /** The least of the most frequent values of each group, and its count as `int64`, or its weight as `float64`. */
  mode(options?: WeightOptions): { readonly value: NDArray; readonly count: NDArray } {
    const [value, count] = this.#ordered<[NDArray, NDArray]>("mode", check.options(options, { weights: shared }));
    return { value, count };
  }

  /** Each group's counts as `int64`, or weights as `float64`, along a new last axis. All groups share the edges. */
  histogram(options?: BinOptions & WeightOptions): { readonly counts: NDArray; readonly edges: NDArray<"float64"> } {
    const checked = binned(check.options(options, { ...BINS, weights: shared }));
    const [counts, edges] = this.#ordered<[NDArray, NDArray<"float64">]>("histogram", checked);
    return { counts, edges };
  }

  static {
    installReductions(this.prototype, (along, name, parameter) =>
      along.#array.wrap(along.#array.handle.reduceAlong(name, parameter, along.#forModule())),
    );
  }
}

keepNames({ Along });
