import { Histogram, QuantileSearch, Summary } from "treefold";
import { assert, type Cases, close, fails, holds, randomFloats, same } from "./support.js";

export const cases: Cases = {
  async "reductions take their options"(ctx) {
    const x = ctx.array([3, NaN, -1, 5]);
    const skipNaN = { skipNaN: true };
    same(await Promise.all([x.sum(), x.argmax(), x.countNonzero(), x.all(), x.any()]), [NaN, 1, 4, true, true]);
    const skipping = [x.sum(skipNaN), x.product(skipNaN), x.min(skipNaN), x.max(skipNaN), x.argmin(skipNaN)];
    same(await Promise.all([...skipping, x.iamin(skipNaN), x.iamax(skipNaN)]), [7, -15, -1, 5, 2, 2, 3]);
    await holds(x.sum({ skipNaN: true, onDevice: true }), [7]);
    const cancelling = ctx.array([1e8, 1.5, -1e8]).broadcastTo([100_000, 3]);
    same(await cancelling.sum({ exact: true }), 150_000);
    await fails("empty", () => ctx.array([]).min());
  },

  async "no integer is rounded in silence"(ctx) {
    const x = ctx.array(BigInt64Array.of(2n ** 53n + 1n, 2n ** 53n + 3n));
    await fails("overflow", () => x.max(), /bigint/);
    same(await x.max({ bigint: true }), 2n ** 53n + 3n);
    same(await x.get(0, { bigint: true }), 2n ** 53n + 1n);
    const { std, integers } = await x.stats();
    same([std, integers], [1, { min: 2n ** 53n + 1n, max: 2n ** 53n + 3n, sum: 2n ** 54n + 4n }]);
    same(await ctx.full(70_000, 65_535, { dtype: "uint16" }).sum(), 4_587_450_000);
  },

  async "statistics are exact, and leave out nodata and masked values"(ctx) {
    const x = ctx.array([10_000_001, -9999, 10_000_003, NaN, 10_000_002, 5]);
    const mask = ctx.array([1, 1, 1, 1, 1, 0], { dtype: "bool" });
    const { count, nodataCount, nanCount, min, max, mean, sampleStd } = await x.stats({ nodata: -9999, mask });
    same([count, nodataCount, nanCount, min, max, mean, sampleStd], [3, 2, 1, 10_000_001, 10_000_003, 10_000_002, 1]);
    same((await x.stats({ nodataRange: [-Infinity, 5] })).mean, 10_000_002);
    same((await ctx.array(Float64Array.of(1e300, 0.5, -1e300)).stats()).sum, 0.5);
    const none = await ctx.array([]).stats();
    same([none.count, none.sum, none.mean], [0, 0, undefined]);
  },

  async "a summary keeps the sign of a zero"(ctx) {
    const summary = await ctx.array(Float32Array.of(-0, 1)).stats();
    const merged = await Summary.merge([structuredClone(summary)]);
    same([Object.is(summary.min, -0), Object.is(merged.min, -0)], [true, true]);
  },

  async "summaries merge to the bit, also as clones and as JSON"(ctx) {
    const x = ctx.array(randomFloats(10_001, 2));
    const [left, right] = await Promise.all([x.slice(":777").stats(), x.slice("777:").stats()]);
    same(await Summary.merge([structuredClone(right), JSON.parse(JSON.stringify(left))]), await x.stats());
    await fails("format", () => Summary.merge([{ state: { ...left.state, version: 99 } }]), /99/);
    await fails("format", () => Summary.merge([{ state: {} }]));
    await fails("type", async () => Summary.merge([left, await ctx.array(Uint8Array.of(1)).stats()]));
  },

  async "segments have weighted statistics"(ctx) {
    const x = ctx.array(Uint16Array.of(1, 2, 6, 0));
    const runs = [
      { start: 1, end: 2, weight: 0.25 },
      { start: 2, end: 4, weight: 0.75 },
    ];
    const [weighted] = await x.segmentedStats([runs], { nodata: 0 });
    const [first, second] = await x.segmentedStats({ offsets: [0, 2, 4] });
    same([weighted?.mean, weighted?.weight, first?.mean, second?.mean], [5, 1, 1.5, 3]);
  },

  async "axes are reduced"(ctx) {
    const a = ctx.array([1, 2, 6, 0, -4, 4], { shape: [2, 3] });
    const rows = a.along(-1);
    const expected = [
      [rows.sum(), [9, 0]],
      [rows.product(), [12, 0]],
      [rows.min(), [1, -4]],
      [rows.max(), [6, 4]],
      [rows.argmin(), [0, 1]],
      [rows.argmax(), [2, 2]],
      [rows.all(), [1, 0]],
      [rows.any(), [1, 1]],
      [rows.variance(1), [7, 16]],
      [rows.std(1), [Math.sqrt(7), 4]],
      [rows.norm(1), [9, 8]],
      [a.along(0).mean(), [0.5, -1, 5]],
    ] as const;
    for (const [array, values] of expected) close(await array.toTypedArray(), values);
    const total = a.sqrt().along([0, 1], { skipNaN: true, keepdims: true }).max();
    same(total.shape, [1, 1]);
    close(await total.toTypedArray(), [Math.sqrt(6)]);
  },

  async "histograms have NumPy's bins, and merge"(ctx) {
    const x = ctx.array(Int16Array.of(0, 1, 2, 3, 4, 4));
    const even = await x.histogram({ bins: 4 });
    same(even.edges, [0, 1, 2, 3, 4]);
    same((await Histogram.merge([even, structuredClone(even)])).counts, [2, 2, 2, 6]);
    const { counts, below, above, nodataCount } = await x.histogram({ bins: 2, range: [1, 3], nodata: 2 });
    same([counts, below, above, nodataCount], [[1, 1], 1, 2, 1]);
    same((await x.histogram({ edges: [0, 0.5, 9] })).counts, [1, 5]);
    same((await x.histogram({ integers: [3, 5] })).counts, [1, 2, 0]);
    same((await x.bincount()).counts, [1, 1, 1, 1, 2]);
    same(await x.mode(), { value: 4, count: 2 });
  },

  async "quantiles are exact ranks"(ctx) {
    const values = randomFloats(20_001, 3);
    const [x, sorted] = [ctx.array(values), values.toSorted()];
    same(await x.quantiles([0, 0.25, 1], { method: "lower" }), [sorted[0], sorted[5000], sorted[20_000]]);
    same(await x.median(), sorted[10_000]);
    await fails("argument", () => x.quantiles([1.5]));
  },

  async "streams give what one array gives"(ctx) {
    const values = randomFloats(1_200_000, 4);
    const mask = Uint8Array.from(values, (value) => Number(value > -0.5));
    const [x, options] = [ctx.array(values), { mask: ctx.array(mask), nodata: values[9] }];
    const bins = { bins: 7, range: [-1, 1] } as const;
    const stats = ctx.statsStream("float32", { nodata: values[9] });
    const histogram = ctx.histogramStream("float32", { ...bins, nodata: values[9] });
    for (const stream of [stats, histogram]) {
      void stream.push(values.subarray(100), mask.subarray(100));
      void stream.push(x.slice(":100"), options.mask.slice(":100"));
    }
    same(await stats.finish(), await x.stats(options));
    same(await histogram.finish(), await x.histogram({ ...bins, ...options }));
    await fails("freed", () => stats.push(values));
  },

  async "a stream that lost a push does not finish"(ctx) {
    const stream = ctx.statsStream("uint8");
    await fails("type", () => stream.push(Float32Array.of(1)));
    await fails("type", () => stream.finish());
  },

  async "a search finds quantiles in passes over pieces"(ctx) {
    const values = randomFloats(5001, 5);
    let search = await QuantileSearch.start("float32", [0.5]);
    for (let pass = 0; !search.quantiles; pass++) {
      assert(pass < search.maxPasses, "the search ends in time");
      const tallies = [values.subarray(0, 99), values.subarray(99)].map(async (piece) => {
        const stream = ctx.quantileStream(structuredClone(search));
        await stream.push(piece);
        return structuredClone(await stream.finish());
      });
      search = await QuantileSearch.advance(search, await Promise.all(tallies));
    }
    same(search.quantiles, [values.toSorted()[2500]]);
  },
};
