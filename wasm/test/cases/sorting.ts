// Sorts, the greatest elements and searches.

import { type Cases, fails, holds, holdsNumbers, randomFloats, randomIntegers, rowsOf, same } from "./support.js";
import { withEveryTuning, wrong } from "./support.js";

/** JavaScript's sort is stable. NaNs go last. */
function order(line: number[], direction = 1): number[] {
  const compare = (a: number, b: number) => Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || direction * (a - b);
  return Array.from(line.keys()).toSorted((i, j) => compare(line[i]!, line[j]!) || 0);
}

const picked = (line: number[], indices: number[]) => indices.map((at) => line[at]!);

export const cases: Cases = {
  async "long and short lines sort stably, with NaNs last"(plain) {
    for (const ctx of await withEveryTuning(plain)) {
      for (const [rows, length] of [
        [1, 20_011],
        [3, 2500],
        [300, 37],
      ] as const) {
        const values = randomIntegers(rows * length, 999, length).map((value) => (value ? (value - 500) / 4 : NaN));
        const [x, lines] = [ctx.array(values, { shape: [rows, length] }), rowsOf(values, length)];
        const sorted = (direction: number) => lines.flatMap((line) => picked(line, order(line, direction)));
        const indices = (direction: number) => lines.flatMap((line) => order(line, direction));
        await holdsNumbers(x.sort(), sorted(1));
        await holdsNumbers(x.argsort(), indices(1));
        await holdsNumbers(x.transpose().sortDescending(0).transpose(), sorted(-1));
        await holdsNumbers(x.argsortDescending(1), indices(-1));
      }
    }
  },

  async "keys of every width sort, and take their values along"(plain) {
    const [values, riders] = [randomIntegers(5003, 120, 1), Array.from(randomFloats(5003, 2))];
    for (const ctx of await withEveryTuning(plain)) {
      for (const dtype of ["uint8", "int16", "float16", "int32", "int64", "float64"] as const) {
        const own = dtype === "uint8" ? values : values.map((value) => value - 60);
        const keys = dtype === "float16" ? ctx.array(own).cast(dtype) : ctx.array(own, { dtype });
        const [sorted, moved] = keys.sortPairs(ctx.array(riders));
        same([sorted.dtype, moved.dtype], [dtype, "float32"]);
        await holdsNumbers(dtype === "float16" ? sorted.cast("float32") : sorted, picked(own, order(own)));
        await holdsNumbers(moved, picked(riders, order(own)));
      }
    }
    await holds(plain.array([3, -9, 1, NaN]).withNodata(-9).sort().filled(7), [1, 3, NaN, 7]);
    await holds(plain.array([]).sort(), []);
  },

  async "topK and bottomK take the lowest index on a tie"(ctx) {
    for (const length of [11, 30_001]) {
      const values = randomIntegers(2 * length, 5000, length).map((value) => value % length);
      const [x, lines] = [ctx.array(values, { shape: [2, length] }), rowsOf(values, length)];
      for (const [[best, indices], direction] of [
        [x.topK(10), -1],
        [x.bottomK(10, 1), 1],
      ] as const) {
        const expected = lines.map((line) => order(line, direction).slice(0, 10));
        same([best.shape, indices.dtype], [[2, 10], "int64"]);
        await holdsNumbers(indices, expected.flat());
        await holdsNumbers(
          best,
          lines.flatMap((line, row) => picked(line, expected[row]!)),
        );
      }
    }
  },

  async "searchsorted finds either side of equal elements"(ctx) {
    const sorted = randomIntegers(1000, 300, 3).toSorted((a, b) => a - b);
    const wanted = randomIntegers(500, 640, 4).map((value) => value / 2 - 10);
    const [x, values] = [ctx.array(sorted), ctx.array(wanted, { shape: [5, 100] })];
    const counts = (isBefore: (a: number, b: number) => boolean) =>
      wanted.map((value) => sorted.filter((each) => isBefore(each, value)).length);
    same(x.searchsorted(values).shape, [5, 100]);
    await holdsNumbers(
      x.searchsorted(values),
      counts((a, b) => a < b),
    );
    await holdsNumbers(
      x.searchsorted(values, "right"),
      counts((a, b) => a <= b),
    );
  },

  async "sorts refuse wrong arguments"(ctx) {
    const x = ctx.array([2, 1, 3]);
    await fails("shape", () => x.sort(1));
    await fails("argument", () => x.sort(wrong((a: number, b: number) => a - b)), /axis/);
    await fails("argument", () => x.topK(4), /4/);
    await fails("argument", () => x.topK(-1), /k must/);
    await fails("shape", () => x.sortPairs(ctx.zeros(2)));
    await fails("argument", () => x.searchsorted(x, wrong("middle")), /left/);
    await fails("argument", () => x.searchsorted(wrong(1)), /values/);
    await holds(x.sort(), [1, 2, 3]);
  },
};
