// Statistics that stay on the device.

import { Context } from "treefold";
import { type Cases, close, fails, generator, holds, randomFloats, same } from "./support.js";

const withInterop = ({ device }: Context) => Context.create({ device, interop: true, poison: true });

export const cases: Cases = {
  async "statistics stay on the device, on every domain"(plain) {
    using ctx = await withInterop(plain);
    const next = generator(7);
    const rows = [0, 1].map(() => Array.from({ length: 1024 }, () => 1 + Math.floor(next() * 99)));
    const figures = (values: number[], nans: number, ddof = 0) => {
      const [count, sum] = [values.length, values.reduce((total, value) => total + value)];
      const squares = values.reduce((total, value) => total + value * value, 0);
      const variance = (count * squares - sum * sum) / (count * (count - ddof));
      return [count, nans, Math.min(...values), Math.max(...values), sum, sum / count, variance, Math.sqrt(variance)];
    };
    const x = ctx.array([...rows[0]!, NaN, ...rows[1]!, -9], { shape: [2, 1025] });
    const [whole, out] = [x.stats({ nodata: -9, onDevice: true }), ctx.full([8, 2], NaN)];
    same(x.along(1, { nodata: -9 }).stats({ out, ddof: 1 }), undefined);
    const parts = x.reshape(-1).bySegments({ offsets: [0, 1025, 1025] });
    const bySegments = parts.stats({ onDevice: true, dtype: "float32" });
    same([ctx.counters().bytesDownloaded, whole.dtype, bySegments.shape], [0, "float64", [8, 2]]);
    close(await whole.toTypedArray(), figures(rows.flat(), 1), 1e-15);
    await holds(out.transpose(), [...figures(rows[0]!, 1, 1), ...figures(rows[1]!, 0, 1)].map(Math.fround));
    await holds(bySegments.transpose(), [...figures(rows[0]!, 1).map(Math.fround), 0, 0, NaN, NaN, 0, NaN, NaN, NaN]);
    await fails("argument", () => x.stats({ ddof: 1 }), /onDevice/);
    await fails("type", () => x.stats({ onDevice: true, dtype: "int32" }), /float/);
    await fails("unsupported", () => plain.zeros(1).stats({ onDevice: true }), /interop/);
  },

  async "quantiles and the median stay on the device"(plain) {
    using ctx = await withInterop(plain);
    const values = randomFloats(10_001, 5);
    const [x, sorted, out] = [ctx.array(values), values.toSorted(), ctx.full(3, NaN)];
    const ends = x.quantiles([0, 0.25, 1], { onDevice: true });
    const [third, median] = [
      x.quantiles([0.33333], { onDevice: true, method: "higher" }),
      x.median({ onDevice: true }),
    ];
    same(ctx.array([1, -9, 2, 4, 8]).median({ nodata: -9, out: out.viewMut().slice(1) }), undefined);
    same(ctx.counters().bytesDownloaded, 0);
    await holds(ends, [sorted[0], sorted[2500], sorted[10_000]]);
    await holds(third, [sorted[3334]]);
    await holds(median, [sorted[5000]]);
    await holds(out, [NaN, 3, NaN]);
    const half = ctx.array(Int16Array.of(1, 2)).median({ onDevice: true });
    same([median.dtype, median.shape, half.dtype, await half.toTypedArray()], ["float32", [], "float64", [1.5]]);
    await fails("argument", () => x.quantiles([1.25], { onDevice: true }), /probability.* 1\.25\b/);
    await fails("unsupported", () => plain.zeros(1).median({ onDevice: true }), /interop/);
  },

  async "a histogram's counts and edges stay on the device"(plain) {
    using ctx = await withInterop(plain);
    const values = randomFloats(10_001, 6);
    const [x, out] = [ctx.array(values), ctx.full(3, NaN)];
    const fitted = x.histogram({ bins: 4, onDevice: true });
    const given = x.histogram({ edges: [-0.5, 0, 2], onDevice: true });
    same(ctx.array([1, -9, 2, 4, 8]).histogram({ bins: 2, nodata: -9, out: out.viewMut().slice("1:") }), undefined);
    same(ctx.counters().bytesDownloaded, 0);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const even = [0, 1, 2, 3].map((at) => low + at * ((high - low) / 4));
    const between = (from: number, to = Infinity) => values.filter((value) => value >= from && value < to).length;
    await holds(fitted.edges, [...even, high]);
    await holds(
      fitted.counts,
      even.map((edge, at) => between(edge, even[at + 1])),
    );
    await holds(given.edges, [-0.5, 0, 2]);
    await holds(given.counts, [between(-0.5, 0), between(0)]);
    await holds(out, [NaN, 3, 1]);
    await fails("argument", () => x.histogram({ bins: 0, onDevice: true }), /bin/);
    await fails("unsupported", () => plain.zeros(1).histogram({ onDevice: true }), /interop/);
  },
};
