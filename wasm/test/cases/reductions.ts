// Every reduction on every domain, against plain loops.

import { type Along, type NDArray, WeightedSummary } from "treefold";
import { type Cases, close, fails, generator, holds, randomFloats, same } from "./support.js";

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]) => sum(values) / values.length;
const variance = (values: number[]) => mean(values.map((value) => (value - mean(values)) ** 2));

/** A line has NaN for what is left out. Each reference gets the values that count, and then the line. */
const REFERENCES = {
  sum,
  product: (values) => values.reduce((total, value) => total * value, 1),
  min: (values) => Math.min(...values),
  max: (values) => Math.max(...values),
  argmin: (values, line) => line.indexOf(Math.min(...values)),
  argmax: (values, line) => line.indexOf(Math.max(...values)),
  all: (values) => Number(values.every(Boolean)),
  any: (values) => Number(values.some(Boolean)),
  countNonzero: (values) => values.filter(Boolean).length,
  mean,
  variance,
  std: (values) => Math.sqrt(variance(values)),
  norm: (values) => Math.hypot(...values),
} satisfies Record<string, (values: number[], line: number[]) => number>;

type Name = keyof typeof REFERENCES;

const [ROWS, COLUMNS, NODATA] = [3, 23, -9999];

function reference(name: Name, line: number[]): number {
  return REFERENCES[name](
    line.filter((value) => !Number.isNaN(value)),
    line,
  );
}

/** Each reduction by its name. */
const methods = <R>(source: NDArray | Along) => source as unknown as Record<Name, (options?: object) => R>;

export const cases: Cases = {
  async "every reduction leaves out nodata, masked values and NaNs: whole, along axes and by segments"(ctx) {
    const next = generator(7);
    const values = randomFloats(ROWS * COLUMNS, 6).map((value) => [NODATA, NaN][Math.floor(8 * next())] ?? 2 * value);
    values[COLUMNS + 1] = 0;
    const mask = Uint8Array.from(values, (value) => Number(value === 0 || next() > 0.2));
    const line = Array.from(values, (value, at) => (mask[at] && value !== NODATA ? value : NaN));
    const offsets = Array.from({ length: ROWS + 1 }, (_, row) => row * COLUMNS);
    const starts = offsets.slice(0, -1);
    const [x, options] = [ctx.array(values), { nodata: NODATA, mask: ctx.array(mask), skipNaN: true }];
    const rows = x.reshape([ROWS, -1]).along(1, { ...options, mask: options.mask.reshape([ROWS, -1]) });
    const masked = x.withNodata(NODATA).withMask(options.mask);
    const read = (result: NDArray) => result.filled(false).toTypedArray();
    for (const name of Object.keys(REFERENCES) as Name[]) {
      const whole = [methods(x)[name](options), methods(masked)[name]({ skipNaN: true })];
      close(await Promise.all(whole), Array(2).fill(reference(name, line)), 1e-5, name);
      const byRow = starts.map((start) => reference(name, line.slice(start, start + COLUMNS)));
      close(await read(methods<NDArray>(rows)[name]()), byRow, 1e-5, `${name} of rows`);
      // The index of a segment's element is one into the array.
      const bySegment = name.startsWith("arg") ? byRow.map((index, row) => index + starts[row]!) : byRow;
      close(await read(methods<NDArray>(x.bySegments({ offsets }, options))[name]()), bySegment, 1e-5, name);
    }
    same(await x.minMax(options), [reference("min", line), reference("max", line)]);
    same([await masked.all({ skipNaN: true }), await masked.any()], [false, true]);
    close(
      [await x.dot(x, options), await x.nrm2(options)],
      [2, 1].map((power) => reference("norm", line) ** power),
    );
    const summaries = starts.map((start) => masked.slice({ start, end: start + COLUMNS }).stats());
    same(await rows.stats(), await Promise.all(summaries));
    same(await x.bySegments({ offsets }, options).stats(), await Promise.all(summaries));
  },

  async "a line with no values gives none"(ctx) {
    const a = ctx.array([1, 4, 0, 0], { shape: [2, 2] });
    const rows = a.along(1, { nodata: 0 });
    await holds(rows.sum(), [5, 0]);
    await holds(rows.mean().hasValue(), [1, 0]);
    await holds(rows.minMax().filled(-1), [1, -1, 4, -1]);
    same([rows.minMax().shape, await a.mean({ nodataRange: [0, 4] })], [[2, 2], NaN]);
    await fails("empty", () => a.minMax({ nodataRange: [0, 4] }));
  },

  async "a parameter may be left out, and exact results are so on every domain"(ctx) {
    const x = ctx.array([10_000_001, 10_000_002, 10_000_003, -1]);
    const nodata = { nodata: -1 };
    same(await Promise.all([x.mean(nodata), x.variance(nodata), x.std(1, nodata)]), [10_000_002, 2 / 3, 1]);
    const y = ctx.array([3, -4]);
    same(await Promise.all([y.norm(), y.norm(1), y.norm(undefined, { exact: true })]), [5, 7, 5]);
    const cancelling = ctx.array([1e8, 1.5, -1e8, 1e30, 1, -1e30]);
    await holds(cancelling.reshape([2, 3]).along(1, { exact: true }).sum(), [1.5, 1]);
    await holds(cancelling.bySegments({ offsets: [0, 3, 6] }, { exact: true }).sum(), [1.5, 1]);
    await holds(cancelling.sum({ exact: true, onDevice: true }), [2.5]);
    for (const ddof of [-1, 0.5, "1" as never]) {
      await fails("argument", () => x.std(ddof), /ddof/);
      await fails("argument", () => x.along(0).variance(ddof), /ddof/);
    }
    await fails("argument", () => x.along(0).sum({ skipNaN: true } as never), /skipNaN/);
    await fails("argument", () => x.sum({ onDevice: true, signal: AbortSignal.abort() }), /signal/);
  },

  async "a reduction writes to a destination, which may be part of its own array"(ctx) {
    const [a, totals] = [ctx.array([1, 2, 3, 4], { shape: [2, 2] }), ctx.zeros(4)];
    a.sum({ out: totals.viewMut().slice(0) });
    a.minMax({ out: totals.viewMut().slice("2:") });
    a.along(0).variance(1, { out: a.viewMut().slice(1) });
    await holds(totals, [10, 0, 1, 4]);
    await holds(a, [1, 2, 2, 2]);
    await fails("shape", () => a.along(0).sum({ out: totals }));
    await holds(totals, [10, 0, 1, 4]);
  },

  async "segments stream, and their summaries merge to the bit, also as clones and as JSON"(ctx) {
    const values = randomFloats(5000, 8);
    const [x, options] = [ctx.array(values), { nodata: values[20] }];
    const runs = [
      { start: 10, end: 3000, weight: 0.25 },
      { start: 2500, end: 5000, weight: 3 },
    ];
    const parts = [runs, runs.slice(0, 1), runs.slice(1)];
    const stream = ctx.segmentedStream("float32", parts, options);
    void stream.push(values.subarray(0, 77));
    void stream.push(x.slice("77:2600"));
    void stream.push(values.subarray(2600));
    const summaries = await stream.finish();
    same(summaries, await x.segmentedStats(parts, options));
    const [both, first, second] = summaries;
    const kept = ({ start, end }: (typeof runs)[0]) => [...values.subarray(start, end)].filter((v) => v !== values[20]);
    close([both?.sum], [sum(runs.map((run) => run.weight * sum(kept(run))))], 1e-12);
    same(await WeightedSummary.merge([structuredClone(second!), JSON.parse(JSON.stringify(first))]), both);
    await fails("format", () => WeightedSummary.merge([{ state: { ...both?.state, version: 99 } }]), /99/);
    await fails("format", async () => WeightedSummary.merge([await x.stats()]));
    await fails("shape", () => ctx.segmentedStream("float32", parts).finish());
  },
};
