// What the page and its Worker tell each other.

import type { Device, Histogram, SelfTestReport, Summary } from "treefold";

export type Job = { kind: "raster"; file: File | undefined; band: number } | { kind: "selftest" | "benchmark" };

export type Request = Job & { device: Device };

/** A reduced picture of a band: a level from 0 to 255 for each pixel, or -1 where it has no value. */
export interface Picture {
  width: number;
  height: number;
  levels: Int16Array;
}

export interface Analysis {
  name: string;
  format: string;
  bands: number;
  warnings: readonly string[];
  summary: Summary;
  /** The quantiles at 2%, 50% and 98%; none if the band has no values. */
  quantiles: number[];
  histogram: Histogram | undefined;
  picture: Picture;
  decodeMilliseconds: number;
  computeMilliseconds: number;
}

export type Reply =
  | { kind: "progress"; text: string }
  | { kind: "analysis"; analysis: Analysis; device: string }
  | { kind: "selftest"; report: SelfTestReport; device: string }
  | { kind: "benchmark"; name: string; milliseconds: number; rate: string }
  | { kind: "done"; text: string }
  | { kind: "failed"; text: string };
