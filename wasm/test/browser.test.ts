// The package in Chromium, straight from its files.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { ALL_IN_SOFTWARE, launch, open } from "../tools/chromium.js";
import { PACKAGE, serve } from "../tools/server.js";
import { CASES, type Side } from "./cases/index.js";
import type { Entry } from "./cases/sparse.js";

type Cases = typeof import("./cases/index.js");
type Package = typeof import("treefold");

const [server, browser] = await Promise.all([serve(), launch()]);
const [page, problems] = await open(browser, server.url);
const cases = await page.evaluateHandle((path) => import(path) as Promise<Cases>, "/build/test/cases/index.js");

after(async () => {
  await browser.close();
  server.close();
});

for (const side of ["gpu", "cpu"] as Side[]) {
  for (const name of Object.keys(CASES[side])) {
    test(`${side}: ${name}`, async () => {
      await cases.evaluate((module, [side, name]) => module.runCase(side, name), [side, name] as const);
      assert.deepEqual(problems.splice(0), []);
    });
  }
}

test("the self-test passes, with one digest on the GPU, on the CPU and natively", async (t) => {
  const onCpu = await cases.evaluate((module) => module.digestOf("cpu"));
  t.diagnostic(`digest ${onCpu}`);
  assert.equal(onCpu, process.env.TREEFOLD_DIGEST || onCpu);
  assert.equal(await cases.evaluate((module) => module.digestOf("gpu")), onCpu);
});

test("a Worker's summary crosses postMessage and merges", async () => {
  const { merged, whole, kind } = await page.evaluate(async (path) => {
    const { Context, Summary } = (await import(path)) as Package;
    const values = new Float32Array(100_000).map((_, index) => Math.sin(index) * 10 ** (index % 9));
    const worker = new Worker("/build/test/worker.js", { type: "module" });
    worker.postMessage(values.slice(333));
    const { data } = await new Promise<MessageEvent>((resolve) => worker.addEventListener("message", resolve));
    const x = (await Context.create({ device: "cpu" })).array(values);
    return {
      merged: await Summary.merge([data.summary, await x.slice(":333").stats()]),
      whole: await x.stats(),
      kind: data.kind,
    };
  }, "/dist/index.js");
  assert.deepEqual([merged, kind], [whole, "gpu"]);
});

test("with no WebGPU, auto runs on the CPU and says so, and gpu fails", async () => {
  const [bare] = await open(browser, server.url, () => Reflect.deleteProperty(Navigator.prototype, "gpu"));
  const outcome = await bare.evaluate(async (path) => {
    const { Context } = (await import(path)) as Package;
    const ctx = await Context.create();
    const refusal = await Context.create({ device: "gpu" }).catch((error) => error.code);
    return [ctx.deviceInfo.kind, ctx.gpuDevice, await ctx.array([1, 2]).sum(), await Context.adapters(), refusal];
  }, "/dist/index.js");
  assert.deepEqual(outcome, ["cpu", undefined, 3, [], "no_adapter"]);
});

test("a module that is missing is an error, and loading can be tried again", async () => {
  const [fresh] = await open(browser, server.url);
  const outcome = await fresh.evaluate(async (path) => {
    const { Context, init } = (await import(path)) as Package;
    const code = await init("/absent.wasm").catch((error) => error.code);
    return [code, (await Context.create({ device: "cpu" })).deviceInfo.kind];
  }, "/dist/index.js");
  assert.deepEqual(outcome, ["io", "cpu"]);
});

test("the tuner and the self-test are fetched at their first call, from where the core came", async () => {
  const [fresh] = await open(browser, server.url);
  const fetched: string[] = [];
  let isThere = false;
  await fresh.route("**/*.wasm*", (route) => {
    const { pathname } = new URL(route.request().url());
    fetched.push(pathname);
    const isServed = pathname === "/cdn/core.wasm" || (isThere && pathname.startsWith("/cdn/"));
    return route.fulfill(isServed ? { path: join(PACKAGE, "dist", basename(pathname)) } : { status: 404 });
  });
  const ctx = await fresh.evaluateHandle(async (path) => {
    const { Context, init } = (await import(path)) as Package;
    await init("/cdn/core.wasm?v=1");
    return Context.create({ device: "cpu" });
  }, "/dist/index.js");
  assert.equal(await ctx.evaluate((it) => it.array([1, 2]).sum()), 3);
  assert.deepEqual(fetched.splice(0), ["/cdn/core.wasm"]);
  const failure = await ctx.evaluate((it) => it.selftest().catch((error) => `${error.code}: ${error.message}`));
  assert.match(String(failure), /^io: .*cdn\/diagnostics.wasm gave the status 404/);
  [isThere, fetched.length] = [true, 0];
  const passed = await ctx.evaluate(async (it) => {
    const report = it.selftest();
    it.free();
    return (await report).passed;
  });
  assert.deepEqual([passed, fetched], [true, ["/cdn/diagnostics.wasm", "/cdn/algorithms.wasm"]]);
});

test("only a context on the page's device fetches interop.wasm, from where init says", async () => {
  const [fresh] = await open(browser, server.url);
  const fetched: string[] = [];
  fresh.on("request", (request) => void (request.url().includes(".wasm") && fetched.push(request.url())));
  const total = await fresh.evaluate(async (path) => {
    const { Context, init } = (await import(path)) as Package;
    await init(undefined, undefined, "/dist/interop.wasm?given");
    const { gpuDevice } = await Context.create({ device: "gpu" });
    await fetch("/dist/raster.wasm?then");
    return (await Context.create({ gpuDevice: gpuDevice! })).array([1, 2]).sum();
  }, "/dist/index.js");
  assert.deepEqual(
    [total, fetched.map((url) => basename(url))],
    [3, ["core.wasm", "raster.wasm?then", "interop.wasm?given"]],
  );
});

/** A fresh page, and the modules that it has asked for, each with the way in which it did. */
async function watchedPage(): Promise<[typeof page, string[]]> {
  const [fresh] = await open(browser, server.url);
  const fetched: string[] = [];
  fresh.on("request", (request) => {
    if (request.url().includes(".wasm")) fetched.push(`${request.resourceType()} ${basename(request.url())}`);
  });
  return [fresh, fetched];
}

test("algorithms.wasm is fetched once, and holds the thread only for a call that cannot wait", async () => {
  for (const [way, request] of Object.entries({ sort: "xhr", promise: "fetch", option: "fetch", given: "fetch" })) {
    const [fresh, fetched] = await watchedPage();
    const results = await fresh.evaluate(
      async ([path, first]) => {
        const { Context, init, scope } = (await import(path)) as Package;
        await init();
        if (first === "given") await init(undefined, undefined, undefined, await fetch("/dist/algorithms.wasm"));
        const ctx = await Context.create({ device: "cpu", algorithms: first === "option" });
        const x = ctx.array([3, 1, 3]);
        if (first !== "promise") x.sort();
        // Neither the write nor the end of the scope shows in the call, which has yet to get its code.
        const pending = [x.unique(), scope(() => x.neg().unique())];
        x.set(0, 2);
        const arrays = [...(await Promise.all(pending)).map(([values]) => values), x.sort()];
        return Promise.all(arrays.map(async (array) => (await array.toTypedArray()).join()));
      },
      ["/dist/index.js", way] as const,
    );
    assert.deepEqual(
      [results, fetched],
      [
        ["1,3", "-3,-1", "1,2,3"],
        ["fetch core.wasm", `${request} algorithms.wasm`],
      ],
    );
  }
});

test("without algorithms.wasm its calls are errors that can be tried again, and the mode still works", async () => {
  const [fresh] = await open(browser, server.url);
  await fresh.route("**/algorithms.wasm", (route) => route.fulfill({ status: 404 }));
  const x = await fresh.evaluateHandle(async (path) => {
    const { Context } = (await import(path)) as Package;
    const values = Float32Array.from({ length: 9000 }, (_, at) => Math.sqrt(at)).fill(7, 0, 3);
    return (await Context.create({ device: "gpu" })).array(values);
  }, "/dist/index.js");
  const attempt = () =>
    x.evaluate((it) => {
      const calls = [async () => it.topK(1)[1].get(0), async () => (await it.unique())[0].length, () => it.mode()];
      return Promise.all(calls.map((call) => call().catch((error) => `${error.code}: ${error.message}`)));
    });
  const [atOnce, later, mode] = await attempt();
  assert.match(String(atOnce), /^io: .*algorithms.wasm gave the status 404.*option algorithms/);
  assert.match(String(later), /^io: .*algorithms.wasm gave the status 404/);
  assert.deepEqual(mode, { value: 7, count: 4 });
  await fresh.unrouteAll();
  assert.deepEqual(await attempt(), [8999, 8997, mode]);
});

test("a stream of segments waits for algorithms.wasm, and fails without it", async () => {
  const [fresh] = await open(browser, server.url);
  const attempt = () =>
    fresh.evaluate(async (path) => {
      const { Context } = (await import(path)) as Package;
      const stream = (await Context.create({ device: "cpu" })).segmentedStream("uint8", { offsets: [0, 2] });
      stream.push([3, 4]).catch(() => undefined);
      return stream.finish().then(
        ([first]) => first?.sum,
        (error) => error.code,
      );
    }, "/dist/index.js");
  await fresh.route("**/algorithms.wasm", (route) => route.fulfill({ status: 404 }));
  assert.equal(await attempt(), "io");
  await fresh.unrouteAll();
  assert.equal(await attempt(), 7);
});

test("a canvas, an ImageBitmap and a VideoFrame give the pixels that they had at the call", async (t) => {
  const drawing = await launch(ALL_IN_SOFTWARE);
  t.after(() => drawing.close());
  const [fresh, complaints] = await open(drawing, server.url);
  const bytes = Array.from({ length: 4 * 37 * 6 }, (_, at) => (at % 4 === 3 ? 255 : (at * 89) % 256));
  const outcome = await fresh.evaluate(
    async ([path, values]) => {
      const { ctx } = await ((await import(path)) as typeof import("./cases/page.js")).sharedPage();
      const canvas = Object.assign(document.createElement("canvas"), { width: 37, height: 6 });
      canvas.getContext("2d")?.putImageData(new ImageData(Uint8ClampedArray.from(values), 37), 0, 0);
      const [bitmap, frame] = [await createImageBitmap(canvas), new VideoFrame(canvas, { timestamp: 0 })];
      const arrays = [canvas, bitmap, frame].map((image) => ctx.arrayFromImage(image));
      canvas.getContext("2d")?.reset();
      for (const image of [bitmap, frame]) image.close();
      const refused = [bitmap, frame, { width: 1, height: 1 }, null, new OffscreenCanvas(2 ** 16, 1)];
      return {
        arrays: await Promise.all(arrays.map(async (array) => [array.shape, Array.from(await array.toTypedArray())])),
        codes: await Promise.all(
          refused.map((image) => (async () => ctx.arrayFromImage(image as never))().catch((error) => error.code)),
        ),
      };
    },
    ["/build/test/cases/page.js", bytes] as const,
  );
  assert.deepEqual(
    outcome.arrays,
    Array.from({ length: 3 }, () => [[6, 37, 4], bytes]),
  );
  assert.deepEqual([outcome.codes, complaints], [[...Array(4).fill("argument"), "too_large"], []]);
});

test("a panic is the error internal", async () => {
  const [fresh] = await open(browser, server.url);
  const failure = await fresh.evaluate(async (path) => {
    const { Context } = (await import(path)) as Package;
    const x = (await Context.create({ device: "cpu" })).zeros(1) as unknown as Record<"viewed", Function>;
    // Past the script's checks, a flip without its axis.
    return (async () => x.viewed("flip", []))().catch((error) => `${error.code}: ${error.message}`);
  }, "/dist/index.js");
  assert.equal(failure, "internal: a bug in treefold: index out of bounds: the len is 0 but the index is 0");
});

function readEntries(text: string): Entry[] {
  const [banner = "", ...lines] = text.toLowerCase().split("\n");
  const rows = lines.filter((line) => /^\s*\d/.test(line)).slice(1);
  return rows.flatMap((line): Entry[] => {
    const [row = 0, column = 0, value = 1] = line.trim().split(/\s+/).map(Number);
    const mirror: Entry = [column - 1, row - 1, banner.includes("skew") ? -value : value];
    return [[row - 1, column - 1, value], ...(banner.includes("general") || row === column ? [] : [mirror])];
  });
}

const corpus = process.env.TREEFOLD_CORPUS;
for (const name of corpus ? readdirSync(join(corpus, "mtx")) : []) {
  test(`sparse products of ${name}`, async () => {
    const text = readFileSync(join(corpus ?? "", "mtx", name), "utf8");
    const input = { path: "/build/test/cases/sparse.js", text, entries: JSON.stringify(readEntries(text)) };
    await cases.evaluate(async (module, { path, text, entries }) => {
      const { checkProducts } = (await import(path)) as typeof import("./cases/sparse.js");
      const ctx = await module.contextOf("gpu");
      await checkProducts(ctx, ctx.readMatrixMarket(text), JSON.parse(entries));
    }, input);
  });
}
