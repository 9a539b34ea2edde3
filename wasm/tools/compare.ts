// Usage: compare [ROUNDS]. Times treefold, TensorFlow.js and jax-js in one page of Chromium, in turns.

import { build } from "esbuild";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { launch, open } from "./chromium.js";
import { PACKAGE, serve } from "./server.js";

interface Jobs {
  sum(): Promise<number>;
  gemm(): Promise<Float32Array>;
}

type Libraries = Record<string, (values: Float32Array, factor: Float32Array, size: number) => Promise<Jobs>>;

async function measure([address, rounds]: readonly [string, number]) {
  const { LIBRARIES } = (await import(address)) as { LIBRARIES: Libraries };
  const size = 512;
  const values = new Float32Array(1 << 24).map((_, index) => (Math.imul(index, 2654435761) >>> 8) / (1 << 24));
  const factor = values.slice(0, size * size);
  const total = values.reduce((sum, value) => sum + value, 0);
  const corner = factor.subarray(0, size).reduce((sum, value, k) => sum + value * (factor[k * size] ?? NaN), 0);
  const rows = [];
  for (const [library, prepare] of Object.entries(LIBRARIES)) {
    const { sum, gemm } = await prepare(values, factor, size);
    const sumError = async () => (await sum()) / total - 1;
    const gemmError = async () => ((await gemm())[0] ?? NaN) / corner - 1;
    rows.push({ job: "sum of 2^24", library, run: sumError, error: await sumError(), times: [] as number[] });
    rows.push({ job: "GEMM 512³", library, run: gemmError, error: await gemmError(), times: [] as number[] });
  }
  for (let round = 0; round < rounds; round++) {
    for (const row of rows) {
      const start = performance.now();
      await row.run();
      row.times.push(performance.now() - start);
    }
  }
  return rows.map(({ job, library, error, times }) => ({ job, library, error, times: times.sort((a, b) => a - b) }));
}

const folder = join(PACKAGE, "build/peers");
await build({ entryPoints: [join(PACKAGE, "tools/peers/jobs.js")], bundle: true, format: "esm", outdir: folder });
copyFileSync(join(PACKAGE, "dist/core.wasm"), join(folder, "core.wasm"));

const [server, browser] = await Promise.all([serve(folder), launch()]);
try {
  const [page] = await open(browser, server.url);
  const rows = await page.evaluate(measure, ["/jobs.js", Number(process.argv[2] ?? 7)] as const);
  console.log(`Chromium ${browser.version()}\n\n| Job | Library | Best, ms | Median, ms | Relative error |`);
  console.log("| --- | --- | --- | --- | --- |");
  for (const { job, library, error, times } of rows.sort((a, b) => b.job.localeCompare(a.job))) {
    const [best, median] = [times[0], times[times.length >> 1]].map((time) => time?.toFixed(0));
    console.log(`| ${job} | ${library} | ${best} | ${median} | ${Math.abs(error).toExponential(0)} |`);
  }
} finally {
  await browser.close();
  server.close();
}
