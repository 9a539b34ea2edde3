// Order statistics along axes and by segments.

import { type Cases, close, fails, holds, holdsNumbers, randomFloats, randomIntegers, rowsOf } from "./support.js";
import { same, wrong } from "./support.js";

const LENGTH = 200;
const values = randomIntegers(7 * LENGTH, 40, 1);
const rows = rowsOf(values, LENGTH);
const weights = randomIntegers(LENGTH, 4, 2);

function quantile(line: number[], probability: number): number {
  const [sorted, place] = [line.toSorted((a, b) => a - b), probability * (line.length - 1)];
  const [below, above] = [sorted[Math.floor(place)]!, sorted[Math.ceil(place)]!];
  return below + (above - below) * (place % 1);
}

const countIn = (line: number[], low: number, end: number) => line.filter((x) => x >= low && x < end).length;

function mode(line: number[]): [value: number, count: number] {
  const counts = Array.from({ length: 40 }, (_, value) => countIn(line, value, value + 1));
  return [counts.indexOf(Math.max(...counts)), Math.max(...counts)];
}

export const cases: Cases = {
  async "medians, quantiles, modes and histograms along axes and by segments"(ctx) {
    for (const dtype of ["float32", "uint8", "float64"] as const) {
      const x = ctx.array(values, { shape: [7, LENGTH], dtype });
      const offsets = Array.from({ length: 8 }, (_, row) => row * LENGTH);
      for (const groups of [x.along(1), x.transpose().along(0), x.reshape(-1).bySegments({ offsets })]) {
        await holds(
          groups.median(),
          rows.map((row) => quantile(row, 0.5)),
        );
        const expected = [0.13, 1].flatMap((probability) => rows.map((row) => quantile(row, probability)));
        close(await groups.quantiles([0.13, 1]).toTypedArray(), expected, 1e-6);
        const { value, count } = groups.mode();
        await holds(
          value,
          rows.map((row) => mode(row)[0]),
        );
        await holdsNumbers(
          count,
          rows.map((row) => mode(row)[1]),
        );
        const { counts, edges } = groups.histogram({ bins: 2, range: [0, 40] });
        await holds(edges, [0, 20, 40]);
        await holdsNumbers(
          counts,
          rows.flatMap((row) => [countIn(row, 0, 20), countIn(row, 20, 40)]),
        );
      }
    }
  },

  async "a whole weight counts as so many elements"(ctx) {
    const [groups, options] = [ctx.array(values, { shape: [7, LENGTH] }).along(1), { weights: ctx.array(weights) }];
    const repeated = rows.map((row) => row.flatMap((value, at) => Array<number>(weights[at]!).fill(value)));
    await holds(
      groups.median(options),
      repeated.map((row) => quantile(row, 0.5)),
    );
    const lowest = repeated.map((row) => row.toSorted((a, b) => a - b)[Math.ceil(0.25 * row.length) - 1]);
    await holds(groups.quantiles([0.25], options), lowest);
    const { value, count } = groups.mode(options);
    await holds(
      value,
      repeated.map((row) => mode(row)[0]),
    );
    await holds(
      count,
      repeated.map((row) => mode(row)[1]),
    );
    const { counts } = groups.histogram({ edges: [0, 5, 50], ...options });
    await holds(
      counts,
      repeated.flatMap((row) => [countIn(row, 0, 5), countIn(row, 5, 50)]),
    );
    const runs = [
      [
        { start: 0, end: 2, weight: 0.5 },
        { start: 2, end: 3, weight: 3 },
      ],
    ];
    const heaviest = ctx
      .array([7, 7, 9])
      .bySegments(runs)
      .mode({ weights: ctx.array([4, 1, 1]) });
    same([await heaviest.value.get(0), await heaviest.count.get(0)], [9, 3]);
    await fails("argument", () => groups.median({ weights: options.weights.sub(1) }).toTypedArray(), /negative/);
    await fails("argument", () => groups.quantiles([0.5], { ...options, method: "linear" }), /weight/);
    await fails("shape", () => groups.mode({ weights: ctx.zeros(3) }), /weights/);
  },

  async "groups leave out what is missing, and refuse wrong arguments"(ctx) {
    const [x, out] = [ctx.array([1, NaN, 4, 2, -9, -9, -9, -9], { shape: [2, 4] }), ctx.zeros([1, 2])];
    const medians = x.along(1, { nodata: -9, keepdims: true }).median();
    same(
      [medians.shape, await medians.filled(0).toTypedArray()],
      [
        [2, 1],
        [2, 0],
      ],
    );
    same(x.along(1).quantiles([0.6], { method: "higher", out }), undefined);
    await holds(out, [4, -9]);
    const { counts, edges } = x.along(1, { nodata: -9 }).histogram({ bins: 3 });
    await holds(edges, [1, 2, 3, 4]);
    await holdsNumbers(counts, [1, 1, 1, 0, 0, 0]);
    await fails("argument", () => x.along(1).quantiles([2]), /probability/);
    await fails("argument", () => x.along(1).quantiles(wrong(0.5)), /list/);
    await fails("argument", () => x.along(1).histogram({ bins: 0 }), /bin/);
    await fails("shape", () => x.along(2).median());
  },

  async "the mode of values that seldom repeat"(ctx) {
    const data = randomFloats(30_000, 3).fill(0.125, 100, 107);
    same(await ctx.array(data).mode(), { value: 0.125, count: 7 });
  },
};
