// Gathers, scatters and compaction.

import { Context, type NDArray, ravelIndices, scope } from "treefold";
import { type Cases, fails, holds, holdsNumbers, randomIntegers, rowsOf, same, wrong } from "./support.js";

const LENGTH = 1000;
const values = randomIntegers(3 * LENGTH, 50, 1);
const rows = rowsOf(values, LENGTH);
const indices = randomIntegers(5001, 2 * LENGTH, 2).map((index) => index - LENGTH);
const terms = randomIntegers(indices.length, 99, 3);

export const cases: Cases = {
  async "take gathers by arrays and lists of any integers"(ctx) {
    const x = ctx.array(values, { shape: [3, LENGTH] });
    const expected = rows.flatMap((row) => indices.map((index) => row.at(index)!));
    for (const given of [indices, Int16Array.from(indices), ctx.array(indices, { dtype: "int64" })]) {
      await holds(x.take(given, 1), expected);
    }
    same(
      await x.cast("uint8").take(indices, -1).cast("float32").add(1).sum(),
      expected.reduce((a, b) => a + b + 1, 0),
    );
    await holds(x.take([2, 0]), [...rows[2]!, ...rows[0]!]);
    await holds(
      x.takeAlongAxis(x.argsort()),
      rows.flatMap((row) => row.toSorted((a, b) => a - b)),
    );
    const points = [ctx.array(Int32Array.of(2, -2)), ctx.array(Uint16Array.of(7, 999))];
    await holds(x.reshape(-1).take(ravelIndices(points, x.shape)), [rows[2]![7], rows[1]![999]]);
  },

  async "put keeps the last value, and scatterAdd adds them all"(ctx) {
    const [written, added] = [[...rows[0]!], [...rows[0]!]];
    for (const [at, index] of indices.entries()) {
      written[(index + LENGTH) % LENGTH] = terms[at]!;
      added[(index + LENGTH) % LENGTH]! += terms[at]!;
    }
    for (const dtype of ["float32", "uint16", "int64"] as const) {
      const [x, given] = [ctx.array(rows[0]!, { dtype }), ctx.array(terms, { dtype })];
      const sums = x.scatterAdd(indices, given);
      await x.put(ctx.array(indices, { dtype: dtype === "int64" ? dtype : "int32" }), given);
      await holdsNumbers(x, written);
      await holdsNumbers(sums, added);
    }
    const [y, places] = [ctx.zeros([2, 3]), ctx.array(Int32Array.of(2, 0), { shape: [2, 1] })];
    const pending = [y.putAlongAxis(places, 5), y.viewMut().slice(":", 1).put(Uint8Array.of(1), 7)];
    await holds(y.scatterAddAlongAxis(places, 1), [0, 0, 6, 6, 7, 0]);
    await Promise.all([...pending, y.put([], 1)]);
    await holds(y, [0, 0, 5, 5, 7, 0]);
  },

  async "an index out of range is an error, and put then loses nothing"(ctx) {
    const x = ctx.array([1, 2, 3]);
    for (const bad of [[0, 3], [-4, 1], Uint32Array.of(0, 2 ** 32 - 1), BigInt64Array.of(1n, 2n ** 32n)]) {
      const message = new RegExp(`index ${bad[0] === -4 ? -4 : bad[1]} is outside an axis of length 3`);
      await fails("shape", () => x.take(bad).add(1).sum(), message);
      await fails("shape", () => x.scatterAdd(bad, 1).toTypedArray(), message);
      await fails("shape", () => x.put(bad, 9), message);
      await holds(x, [1, 2, 3]);
    }
    const given = ctx.array(Int32Array.of(-3, 2));
    await fails("shape", () => x.viewMut().slice("1:").putAlongAxis(given, 9));
    await fails("shape", () => given.checkIndices(2));
    same(await given.checkIndices(3), undefined);
    await x.put(ctx.array(Int32Array.of(77, 1)).withNodata(77), 8);
    await fails("type", () => x.take(x), /integers/);
    await fails("argument", () => x.put([false, true] as never, 0), /condition/);
    await fails("type", () => x.put(x, 1), /integers/);
    await fails("type", () => x.put(x.greater(1), 1), /compress/);
    await fails("shape", () => x.put([0], 1, 1));
    await fails("shape", () => x.put([0, 1], x));
    await fails("argument", () => x.put([0], wrong(undefined)), /values/);
    await fails("argument", () => x.take([0.5]), /indices\[0\]/);
    await fails("argument", () => x.take(wrong(1)), /indices/);
    await fails("argument", () => ravelIndices([], []), /one or more/);
    await holds(x, [1, 8, 3]);
  },

  async "one wrong index among many gathers is still found"(ctx) {
    const table = ctx.array(Int32Array.of(1, 2, 0));
    const walk = (wrongStep: number) => {
      let at: NDArray = ctx.array(Int32Array.of(0));
      for (let step = 0; step < 20; step++) at = table.take(step === wrongStep ? at.add(7) : at).eval();
      return at.get(0);
    };
    same(await walk(-1), 2);
    await fails("shape", () => walk(3), /index 7 /);
  },

  async "a condition compacts an array"(ctx) {
    const x = ctx.array(values, { shape: [3, LENGTH] });
    const places = Array.from(values.keys()).filter((at) => values[at]! > 40);
    await holds(
      await scope(() => x.filter(x.greater(40))),
      places.map((at) => values[at]),
    );
    await holdsNumbers(await x.greater(40).flatNonzero(), places);
    const [down, across] = await x.nonzero({ nodataRange: [0, 40] });
    await holdsNumbers(
      down!,
      places.map((at) => Math.floor(at / LENGTH)),
    );
    await holdsNumbers(
      across!,
      places.map((at) => at % LENGTH),
    );
    await holds(
      await x.compress(x.slice(0).less(9), 1),
      rows.flatMap((row) => row.filter((_, at) => rows[0]![at]! < 9)),
    );
    same((await x.filter(x.less(0))).shape, [0]);
    const [distinct, counts] = await x.unique({ nodata: 7 });
    const expected = [...new Set(values)].filter((value) => value !== 7).toSorted((a, b) => a - b);
    await holds(distinct, expected);
    await holdsNumbers(
      counts,
      expected.map((value) => values.filter((each) => each === value).length),
    );
    await fails("shape", () => x.filter(ctx.zeros(2)));
    await fails("argument", () => x.filter(wrong(() => true)), /condition/);
    await fails("argument", () => x.unique({ atMost: -1 }), /atMost/);
    await fails("argument", () => x.unique({ atMost: 1, signal: AbortSignal.abort() }), /signal/);
    same(await x.unique({ signal: AbortSignal.abort() }).catch((error) => error.name), "AbortError");
  },

  async "with atMost the count stays on the device"(ctx) {
    const [x, before] = [ctx.array([5, -1, 7, -2, 5]), ctx.counters().bytesDownloaded];
    const [positive, count] = x.filter(x.greater(0), { atMost: 4 });
    const [[distinct, counts], kinds] = x.unique({ atMost: 3 });
    same(ctx.counters().bytesDownloaded, before);
    await holds(positive.filled(0), [5, 7, 5, 0]);
    await holds(distinct.filled(0), [-2, -1, 5]);
    await holds(counts.filled(0), [1n, 1n, 2n]);
    same([await count.get([]), await kinds.get([])], [3, 4]);
  },
};

export const onGpu: Cases = {
  async "gathers, scatters, sorts, scans and compaction are recorded"() {
    using ctx = await Context.create({ device: "gpu", interop: true, poison: true });
    const [x, marks] = [ctx.zeros(4), ctx.zeros(4)];
    using step = ctx.record(() => {
      const [, best] = x.topK(2);
      same(marks.put(best, 1), undefined);
      const [kept, count] = x.filter(x.greater(2), { atMost: 3 });
      return { totals: x.take([3, 0]).cumsum(), kept: kept.filled(0), count, median: x.along(0).median() };
    });
    x.viewMut().assign(ctx.array([4, 1, 9, 2]));
    step.run();
    const { totals, kept, count, median } = step.output;
    same(await Promise.all([marks, totals, kept, count, median].map((array) => array.toTypedArray())), [
      [1, 0, 1, 0],
      [2, 6],
      [4, 9, 0],
      [2n],
      [3],
    ]);
    await fails("argument", () => ctx.record(() => void x.unique().catch(() => undefined)), /recording/);
    await fails("type", () => ctx.record(() => x.put(x, 1)), /integers/);
  },
};
