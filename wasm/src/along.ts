// Reductions along axes and by segments.

import { array, type NDArray } from "./array.js";
import * as check from "./check.js";
import { interopReduceAlongWith } from "./generated/core.js";
import { type AlongReductions, TABLE } from "./generated/reductions.js";
import { SIGNAL } from "./job.js";
import { type FilterOptions, withNodata } from "./options.js";
import type { Summary } from "./records.js";
import { argumentsOf, delivered, type ExactOptions, install, type NaNOptions, placed } from "./reduction.js";
import type { OutputOptions, Placed, Reduced } from "./reduction.js";
import { statistics, statsChecks, type StatsOptions } from "./stats.js";
import { output } from "./view-mut.js";
import { WgslReduction } from "./wgsl.js";

export type SegmentOptions = NaNOptions & ExactOptions & FilterOptions;

export interface AlongOptions extends SegmentOptions {
  /** Keeps the reduced axes, with length 1, so that the result broadcasts against the array. */
  keepdims?: boolean;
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
    return delivered(source, options, checked, (all) => statistics(source, all, () => source.handle.statsAlong(all)));
  }

  /** A reduction in WGSL. The parts of a vector lie along a new first axis. */
  reduceWith<const O extends OutputOptions = object>(reduction: WgslReduction, options?: O): Placed<O> {
    const [own, { out }] = [WgslReduction.handleOf(reduction), check.options(options, { out: output })];
    return placed(
      this.#array.wrap(interopReduceAlongWith(this.#array.handle, own, this.#forModule())),
      out,
    ) as Placed<O>;
  }

  static {
    for (const row of TABLE) {
      install(this.prototype, row.method, function (this: Along, first?: unknown, second?: unknown) {
        const [parameter, options] = argumentsOf(row, first, second);
        const { out } = check.options(options, { out: output });
        return placed(this.#array.wrap(this.#array.handle.reduceAlong(row.name, parameter(), this.#forModule())), out);
      });
    }
  }
}
