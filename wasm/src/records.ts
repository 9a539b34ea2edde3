// Results as plain data: they need no `free()`, and survive `postMessage`.

import * as check from "./check.js";
import type { DType } from "./dtype.js";
import { algorithmsMergeWeighted, mergeHistograms, mergeSummaries } from "./generated/core.js";
import { algorithms, init } from "./init.js";

/** A result's exact content, in the versioned JSON form that the Rust crate and the Python package read too. */
export type State = Readonly<Record<string, unknown>>;

/** Statistics that are computed exactly and rounded once. Those that need more values than there are, are undefined. */
export interface Statistics {
  readonly dtype: DType;
  /** The values that count: those that are not masked, nodata or NaN. */
  readonly count: number;
  readonly min: number | undefined;
  readonly max: number | undefined;
  readonly sum: number;
  readonly mean: number | undefined;
  /** Of a population: squared deviations over the count. */
  readonly variance: number | undefined;
  readonly std: number | undefined;
  /** Of a sample: squared deviations over the count less one. */
  readonly sampleVariance: number | undefined;
  readonly sampleStd: number | undefined;
}

/** The statistics of an array or a stream. They have the same bits on every device. */
export interface Summary extends Statistics {
  readonly nodataCount: number;
  readonly nanCount: number;
  /** For a type of integers, the figures that a `number` may have rounded. */
  readonly integers:
    { readonly min: bigint | undefined; readonly max: bigint | undefined; readonly sum: bigint } | undefined;
  readonly state: State;
}

/** The statistics of a segment, in which each value counts as many times as its weight says. */
export interface WeightedSummary extends Statistics {
  readonly weight: number;
  readonly state: State;
}

/** Counts by bin. A bin holds its lower edge, and the last bin its upper edge too. */
export interface Histogram {
  readonly edges: Float64Array;
  readonly counts: Float64Array;
  /** The values in the bins, below them and above. */
  readonly count: number;
  /** Values under the first edge. */
  readonly below: number;
  /** Values over the last edge. */
  readonly above: number;
  readonly nodataCount: number;
  readonly nanCount: number;
  readonly state: State;
}

/** A result, or any copy of it that has kept its `state`. */
export interface Stated {
  readonly state: State;
}

export const stateOf: check.Check<State> = (value, name) => {
  const state = (value as Partial<Stated> | null | undefined)?.state;
  return typeof state === "object" && state !== null ? state : check.refuse(name, "a result with its state", value);
};

export function statesOf(parts: unknown, name: string): [State, State[]] {
  const [first, ...others] = check.listOf(stateOf)(parts, name);
  return first ? [first, others] : check.refuse(name, "a list of one or more", parts);
}

export const Summary = {
  /** The summary of all the parts' values together, to the bit, in any order. */
  async merge(parts: readonly Stated[]): Promise<Summary> {
    await init();
    return mergeSummaries(...statesOf(parts, "parts")) as Summary;
  },
};

export const WeightedSummary = {
  /** As `Summary.merge`. */
  async merge(parts: readonly Stated[]): Promise<WeightedSummary> {
    await init().then(() => algorithms.load());
    return algorithmsMergeWeighted(...statesOf(parts, "parts")) as WeightedSummary;
  },
};

export const Histogram = {
  /** Adds up histograms that have the same edges. */
  async merge(parts: readonly Stated[]): Promise<Histogram> {
    await init();
    return mergeHistograms(...statesOf(parts, "parts")) as Histogram;
  },
};
