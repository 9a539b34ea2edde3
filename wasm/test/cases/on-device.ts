// Statistics that stay on the device.

import { Context } from "treefold";
import { type Cases, fails, holds, randomFloats, same } from "./support.js";

const withInterop = ({ device }: Context) => Context.create({ device, interop: true, poison: true });

export const cases: Cases = {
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
    await fails("argument", () => x.quantiles([2], { onDevice: true }), /probability/);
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
