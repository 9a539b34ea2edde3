// Usage: cpu-speed [DIST...]. Times the CPU twins in Node, for each build of the package, in milliseconds.

import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Context, DType, NDArray } from "treefold";
import { PACKAGE } from "./server.js";

type Package = typeof import("treefold");

const SIDE = 1024;
const ROUNDS = 9;

function jobs({ scope }: Package, ctx: Context): Map<string, () => Promise<unknown>> {
  const all = new Map<string, () => Promise<unknown>>();
  const add = (name: string, job: () => NDArray | Promise<unknown>) =>
    all.set(name, () =>
      scope(() => {
        const result = job();
        return result instanceof Promise ? result : result.eval().get(result.shape.map(() => 0));
      }),
    );
  const random = (type: DType, seed: number) => ctx.uniform([SIDE, SIDE], { seed }).mul(250).cast(type).eval();
  for (const type of ["float32", "float64", "uint8", "uint16"] as const) {
    const [x, y] = [random(type, 1), random(type, 2)];
    const [u, v] = [x.reshape(SIDE * SIDE), y.reshape(SIDE * SIDE)];
    add(`${type} sum`, () => x.sum());
    add(`${type} max`, () => x.max());
    add(`${type} stats`, () => x.stats({ nodata: 7 }));
    add(`${type} dot`, () => u.dot(v));
    add(`${type} histogram`, () => x.histogram({ bins: 100, range: [0, 250] }));
    add(`${type} median`, () => x.median());
    add(`${type} x * y + x`, () => x.mul(y).add(x));
    add(`${type} to float32, (x - y) / (x + y)`, () => {
      const [a, b] = [x.cast("float32"), y.cast("float32")];
      return a.sub(b).div(a.add(b));
    });
    add(`${type} sum along 0`, () => x.along(0).sum());
    add(`${type} max along 1`, () => x.along(1).max());
    add(`${type} transpose`, () => x.transpose().contiguous());
    add(`${type} every other column`, () => x.slice(":", "::2").contiguous());
    add(`${type} weighted segment`, () => u.segmentedStats([[{ start: 0, end: SIDE * SIDE, weight: 0.5 }]]));
    if (!type.startsWith("float")) continue;
    const square = x.slice(":256", ":256").contiguous().eval();
    const row = x.slice(0).contiguous().eval();
    const entries = Int32Array.from({ length: 64 * SIDE }, (_, at) => at);
    const values = (type === "float32" ? Float32Array : Float64Array).from(entries);
    const sparse = ctx.sparseCoo(
      [SIDE, SIDE],
      entries.map((at) => at >> 6),
      entries.map((at) => (at * 17) % SIDE),
      values,
    );
    const panel = x.slice(":", ":32").contiguous().eval();
    add(`${type} uniform`, () => ctx.uniform(SIDE * SIDE, { dtype: type as DType }));
    add(`${type} exp`, () => x.mul(0.01).exp());
    add(`${type} std along 1`, () => x.along(1).std());
    add(`${type} layerNorm`, () => x.layerNorm());
    add(`${type} matmul 256³`, () => square.matmul(square));
    add(`${type} matrix × vector`, () => x.matmul(row));
    add(`${type} sparse × vector`, () => sparse.matmul(row));
    add(`${type} sparse × 32 columns`, () => sparse.matmul(panel));
  }
  const x = ctx.uniform(SIDE * SIDE, { seed: 3 }).eval();
  const below = (end: number) => x.mul(end - 1).cast("int32");
  const [places, labels, sums, sorted] = [below(SIDE * SIDE).eval(), below(100).eval(), ctx.zeros(100), x.sort()];
  add("sort", () => x.sort());
  add("cumsum", () => x.cumsum());
  add("take", () => x.take(places));
  add("scatterAdd", () => sums.scatterAdd(labels, x));
  add("searchsorted", () => sorted.searchsorted(x));
  for (const [name, job] of Object.entries(plainJobs())) add(`${name}, in plain JavaScript`, async () => job());
  return all;
}

function plainJobs(): Record<string, () => unknown> {
  const x = Float32Array.from({ length: SIDE * SIDE }, Math.random);
  const below = (end: number) => Int32Array.from(x, (value) => value * (end - 1));
  const [places, labels] = [below(x.length), below(100)];
  return {
    sort: () => x.slice().sort(),
    cumsum: () => {
      const sums = new Float32Array(x.length);
      for (let at = 0, sum = 0; at < x.length; at++) sums[at] = sum += x[at]!;
      return sums;
    },
    take: () => {
      const taken = new Float32Array(x.length);
      for (let at = 0; at < x.length; at++) taken[at] = x[places[at]!]!;
      return taken;
    },
    scatterAdd: () => {
      const sums = new Float64Array(100);
      for (let at = 0; at < x.length; at++) sums[labels[at]!]! += x[at]!;
      return sums;
    },
  };
}

async function time(job: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await job();
  return performance.now() - start;
}

const builds = [];
for (const folder of process.argv.length > 2 ? process.argv.slice(2) : [resolve(PACKAGE, "dist")]) {
  const treefold = (await import(pathToFileURL(resolve(folder, "index.js")).href)) as Package;
  builds.push(jobs(treefold, await treefold.Context.create({ device: "cpu" })));
}
// The builds take turns, so that a busy machine slows them alike.
for (const name of builds[0]?.keys() ?? []) {
  const turns = builds.map((build) => ({ job: build.get(name)!, best: Infinity }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const turn of turns) turn.best = Math.min(turn.best, await time(turn.job));
  }
  console.log(name.padEnd(42), ...turns.map(({ best }) => best.toFixed(2).padStart(8)));
}
