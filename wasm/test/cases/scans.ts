// Running totals, and scans with any reduction.

import { Context } from "treefold";
import { type Cases, close, fails, holds, holdsNumbers, randomIntegers, rowsOf, same } from "./support.js";
import { withEveryTuning, wrong } from "./support.js";

function running(line: number[], merge: (earlier: number, value: number) => number): number[] {
  let total: number | undefined;
  return line.map((value) => (total = total === undefined ? value : merge(total, value)));
}

const add = (a: number, b: number) => a + b;

export const cases: Cases = {
  async "running totals agree with a loop, along rows and columns"(plain) {
    for (const ctx of await withEveryTuning(plain)) {
      for (const [rows, length] of [
        [1, 70_001],
        [12, 700],
        [500, 3],
      ] as const) {
        const values = randomIntegers(rows * length, 201, length).map((value) => value - 100);
        const [x, lines] = [ctx.array(values, { shape: [rows, length] }), rowsOf(values, length)];
        const expected = (merge: typeof add) => lines.flatMap((line) => running(line, merge));
        await holdsNumbers(x.cumsum(), expected(add));
        await holdsNumbers(x.transpose().contiguous().cumsum(0).transpose(), expected(add));
        await holdsNumbers(x.cast("int8").cumsum(), expected(add));
        await holdsNumbers(x.cummax(1), expected(Math.max));
      }
    }
    await holds(plain.array([2, 3, -1, 0.5]).cumprod(), [2, 6, -6, -3]);
    await holds(plain.array([2, 3, -1, NaN, -5]).cummin(), [2, 2, -1, NaN, NaN]);
  },

  async "a scan takes any reduction, segments and options"(plain) {
    for (const ctx of await withEveryTuning(plain)) {
      const values = randomIntegers(9000, 9, 1);
      const [x, parts] = [ctx.array(values), rowsOf(values, 3000)];
      const sums = parts.flatMap((part) => running(part, add));
      await holdsNumbers(x.scanSegments({ offsets: [0, 3000, 6000, 9000] }).sum(), sums);
      const restarts = ctx.range(0, 9000, 1, { dtype: "int32" }).remainder(3000).equal(0);
      await holdsNumbers(
        x.scan(0, { restarts, exclusive: true }).sum(),
        sums.map((sum, at) => sum - values[at]!),
      );
      close(
        await x.scan().mean().toTypedArray(),
        running(values, add).map((sum, at) => sum / (at + 1)),
      );
    }
    const [y, out] = [plain.array([1, NaN, 3, -9, 8]), plain.zeros(5)];
    const scan = y.scan(0, { skipNaN: true, nodata: -9 });
    await holds(scan.argmax().filled(-1), [0n, 0n, 2n, -1n, 4n]);
    close(await scan.variance(0).filled(-1).toTypedArray(), [0, 0, 1, -1, 26 / 3]);
    same(y.scan(0, { skipNaN: true }).sum({ out }), undefined);
    await holds(out, [1, 1, 4, -5, 3]);
    await holds(plain.array(Uint8Array.of(200, 100)).scan(0, { keepType: true }).sum(), [200, 44]);
    await fails("shape", () => y.cumsum(2));
    await fails("argument", () => y.scan(0, wrong({ reverse: true })), /exclusive/);
    await fails("type", () => y.scan(0, { restarts: y }).sum());
    await fails("argument", () => y.scanSegments([[{ start: 0, end: 2, weight: 2 }]]).sum(), /weights/);
  },
};

export const onGpu: Cases = {
  async "a scan in WGSL need not commute"() {
    const text = `
      fn identity() -> f32 { return 0.0; }
      fn lift(x: f32) -> f32 { return x; }
      fn merge(earlier: f32, later: f32) -> f32 { return select(later, earlier, later == 0.0); }
      fn finish(last: f32) -> f32 { return last; }`;
    const values = randomIntegers(20_001, 500, 2).map((value) => (value < 9 ? value : 0));
    for (const deviceClass of ["software", "nvidia"] as const) {
      using ctx = await Context.create({ device: "gpu", deviceClass, interop: true, poison: true });
      const filled = ctx
        .array(values)
        .scan()
        .reduceWith(await ctx.wgslReduction(text));
      await holds(
        filled,
        running(values, (earlier, later) => later || earlier),
      );
    }
  },
};
