// The statistics, quantiles, histogram and picture of one band, in passes over its windows.

import { type Context, QuantileSearch, type Stream, type Summary } from "treefold";
import { type PixelWindow, type Plane, Raster } from "treefold/raster";
import type { Analysis } from "./messages.js";
import { Preview } from "./preview.js";

/** Decoded windows stay for the next pass up to this size; the rest are decoded again. */
const KEPT_BYTES = 512 << 20;
const BINS = 128;

/** Feeds a band to streams, any number of times. */
class Passes {
  decodeMilliseconds = 0;
  readonly windows: PixelWindow[];
  readonly #kept: Plane[] = [];
  #keptBytes = 0;

  constructor(
    readonly raster: Raster,
    readonly band: number,
    readonly progress: (text: string) => void,
  ) {
    this.windows = [...raster.windows()];
  }

  plane(index: number): Plane {
    const start = performance.now();
    const plane = this.#kept[index] ?? this.raster.read(this.band, this.windows[index]);
    this.decodeMilliseconds += performance.now() - start;
    if (!this.#kept[index] && this.#keptBytes < KEPT_BYTES) {
      this.#kept[index] = plane;
      this.#keptBytes += plane.values.byteLength;
    }
    return plane;
  }

  async run<R>(title: string, stream: Stream<R>, visit?: (window: PixelWindow, plane: Plane) => void): Promise<R> {
    for (const [index, window] of this.windows.entries()) {
      const plane = this.plane(index);
      visit?.(window, plane);
      await stream.push(plane.values, plane.mask);
      this.progress(`${title}: ${Math.round((100 * (index + 1)) / this.windows.length)}%`);
    }
    return stream.finish();
  }
}

/** The extremes, or the stretch where those cannot be cut into bins. */
function histogramRange(summary: Summary, quantiles: number[]): [number, number] | undefined {
  const ranges: [number, number][] = [
    [summary.min ?? NaN, summary.max ?? NaN],
    [quantiles[0] ?? NaN, quantiles[2] ?? NaN],
  ];
  return ranges.find(([low, high]) => low < high && Number.isFinite(high - low));
}

export async function analyse(
  ctx: Context,
  file: File,
  band: number,
  progress: (text: string) => void,
): Promise<Analysis> {
  using raster = await Raster.open(file, file.name);
  const start = performance.now();
  const { dtype, width, height, bands, crs } = raster;
  const passes = new Passes(raster, band, progress);
  const preview = new Preview(raster);
  const nodata = { nodataRange: passes.plane(0).nodataRange };

  const summary = await passes.run("Statistics", ctx.statsStream(dtype, nodata), (...part) => preview.add(...part));
  let search = await QuantileSearch.start(dtype, [0.02, 0.5, 0.98]);
  while (summary.count > 0 && !search.quantiles) {
    search = await QuantileSearch.advance(search, [await passes.run("Quantiles", ctx.quantileStream(search, nodata))]);
  }
  const quantiles = Array.from(search.quantiles ?? []);
  const range = histogramRange(summary, quantiles);
  // Narrow integers get a bin each, since even bins would hold unequal numbers of them.
  const bins =
    range && summary.integers && range[1] - range[0] < 4 * BINS ? { integers: range } : { bins: BINS, range };
  const histogram = range && (await passes.run("Histogram", ctx.histogramStream(dtype, { ...bins, ...nodata })));
  const { decodeMilliseconds } = passes;
  const computeMilliseconds = performance.now() - start - decodeMilliseconds;

  const picture = await preview.stretch(quantiles[0] ?? 0, quantiles[2] ?? 1, nodata.nodataRange);
  const format = [`${width} × ${height}`, dtype, `band ${band} of ${bands}`, crs].filter(Boolean).join(" · ");
  const { name } = file;
  const { warnings } = raster;
  return {
    name,
    format,
    bands,
    warnings,
    summary,
    quantiles,
    histogram,
    picture,
    decodeMilliseconds,
    computeMilliseconds,
  };
}
