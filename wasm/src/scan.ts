// Scans along an axis and by segments, with any reduction.

import { computed } from "./algorithms.js";
import { array, type NDArray } from "./array.js";
import * as check from "./check.js";
import { algorithmsScanWith } from "./generated/core.js";
import type { AlongReductions } from "./generated/reductions.js";
import { algorithms } from "./init.js";
import { type FilterOptions, withNodata } from "./options.js";
import { installReductions, type NaNOptions, type OutputOptions, type Placed, placedBy } from "./reduction.js";
import { keepNames } from "./resource.js";
import { WgslReduction } from "./wgsl.js";

export interface ScanOptions extends NaNOptions, FilterOptions {
  /** Leaves each element out of its own result. A minimum, or another that needs an element, is then masked. */
  exclusive?: boolean;
  /** Gives a sum or a product the array's own type, at whose width integers wrap. */
  keepType?: boolean;
  /** Starts anew at each element where this array of `bool` or `uint8`, which broadcasts, is not zero. */
  restarts?: NDArray;
}

/* oxlint-disable no-unsafe-declaration-merging -- the class installs these methods */
export interface Scan extends AlongReductions {}

/**
 * An array and its axis or segments to scan. Each method gives an array of that shape, which has in each place the
 * reduction of the elements up to it. An element that has no value is left out, and has no result.
 */
export class Scan {
  readonly #array: NDArray;
  readonly #options: ScanOptions;

  /** @internal */
  constructor(source: NDArray, domain: { axis: number } | { segments: number[][] }, options: unknown) {
    const { boolean } = check;
    const checks = { skipNaN: boolean, exclusive: boolean, keepType: boolean, mask: array, restarts: array };
    this.#array = source;
    this.#options = { ...withNodata(options, checks), ...domain } as ScanOptions;
  }

  /** The module takes the handles for good. */
  #forModule(): object {
    const { mask, restarts } = this.#options;
    return { ...this.#options, mask: mask?.handle.share(), restarts: restarts?.handle.share() };
  }

  /** A reduction in WGSL. Its `merge` gets the earlier state first, so here it need not commute. */
  reduceWith<const O extends OutputOptions = object>(reduction: WgslReduction, options?: O): Placed<O> {
    const own = WgslReduction.handleOf(reduction);
    algorithms.loadNow();
    return placedBy(options, {}, () =>
      this.#array.wrap(algorithmsScanWith(this.#array.handle, own, this.#forModule())),
    );
  }

  static {
    installReductions(this.prototype, (scan, operator, parameter) =>
      computed(scan.#array, "scan", { ...scan.#forModule(), operator, parameter }),
    );
  }
}

keepNames({ Scan });
