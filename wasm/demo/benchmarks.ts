import { type Context, scope } from "treefold";

/** Times each job, once its pipelines are compiled. A software adapter and the CPU get smaller data. */
export async function* benchmarks(ctx: Context) {
  const isHardware = ctx.deviceInfo.kind === "gpu" && !ctx.deviceInfo.isSoftware;
  const [power, side] = isHardware ? [24, 2048] : [20, 256];
  using x = scope(() => ctx.uniform(2 ** power).eval());
  using a = scope(() => ctx.uniform([side, side]).eval());
  await Promise.all([x.upload(), a.upload()]);
  const pass = { work: 4 * x.length, unit: "GB/s" };
  const jobs = [
    { name: `Sum of 2^${power}`, run: () => x.sum(), ...pass },
    { name: `Exact sum of 2^${power}`, run: () => x.sum({ exact: true }), ...pass },
    { name: `Exact statistics of 2^${power}`, run: () => x.stats(), ...pass },
    { name: `256 bins of 2^${power}`, run: () => x.histogram({ bins: 256, range: [0, 1] }), ...pass },
    { name: `Three quantiles of 2^${power}`, run: () => x.quantiles([0.02, 0.5, 0.98]), ...pass },
    { name: `Matrix product, ${side}³`, run: () => a.matmul(a).get([0, 0]), work: 2 * side ** 3, unit: "GFLOP/s" },
  ];
  for (const { name, run, work, unit } of jobs) {
    const times = [];
    for (let turn = 0; turn < 4; turn++) {
      const start = performance.now();
      await scope<Promise<unknown>>(run);
      times.push(performance.now() - start);
    }
    const milliseconds = Math.min(...times.slice(1));
    yield { name, milliseconds, rate: `${Number((work / milliseconds / 1e6).toPrecision(3))} ${unit}` };
  }
}
