// The packed tarball, installed in an empty project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { build, createServer } from "vite";
import { launch, open } from "../tools/chromium.js";
import { PACKAGE, serve } from "../tools/server.js";

const project = mkdtempSync(join(tmpdir(), "treefold-"));
const run = (command: string, ...words: string[]) => execFileSync(command, words, { cwd: project, encoding: "utf8" });
const write = (name: string, text: string) => writeFileSync(join(project, name), text);

const program = (device: string) => `
  import { Context } from "treefold";
  const ctx = await Context.create({ device: "${device}" });
  const { mean } = await ctx.array(new Float32Array([1, -9999, 4])).stats({ nodata: -9999 });
  const [best] = await ctx.array([1, 7, 4]).topK(1)[0].toTypedArray();
  const { passed } = await (await Context.create({ device: "cpu" })).selftest();
  const adopted = ctx.gpuDevice && (await Context.create({ gpuDevice: ctx.gpuDevice }));
  const answer = (adopted ?? ctx).deviceInfo.kind + " " + mean + " " + best + " " + passed;
`;

write("package.json", '{ "type": "module" }');
write("main.js", `${program("gpu")} document.title = answer;`);
write("index.html", '<link rel="icon" href="data:,"><script type="module" src="./main.js"></script>');
write(
  "plain.html",
  `<script type="importmap">{ "imports": { "treefold": "/node_modules/treefold/dist/index.js" } }</script>
  <link rel="icon" href="data:,"><script type="module" src="./main.js"></script>`,
);
run(
  "npm",
  "install",
  "--prefer-offline",
  "--no-audit",
  "--silent",
  `./${run("npm", "pack", "--silent", PACKAGE).trim()}`,
);
const browser = await launch();

after(async () => {
  await browser.close();
  rmSync(project, { recursive: true });
});

async function checkPage(url: string): Promise<void> {
  const [page, problems] = await open(browser, url);
  await page.waitForFunction(() => document.title).catch(() => undefined);
  assert.deepEqual([await page.title(), problems], ["gpu 2.5 7 true", []]);
  await page.close();
}

// The goal is 300 KB, and docs/javascript.md says why it is not met. This only keeps the core from growing unnoticed.
test("the core has not grown", (t) => {
  const gzipped = (name: string) => gzipSync(readFileSync(join(PACKAGE, "dist", name)), { level: 9 }).length;
  const size = ["core.wasm", "index.js", "shared.js"].reduce((sum, name) => sum + gzipped(name), 0);
  const [diagnostics, raster] = [gzipped("diagnostics.wasm"), gzipped("raster.wasm") + gzipped("raster.js")];
  const [interop, algorithms] = [gzipped("interop.wasm"), gzipped("algorithms.wasm")];
  t.diagnostic(
    `bytes: core ${size}, algorithms ${algorithms}, diagnostics ${diagnostics}, interop ${interop}, raster ${raster}`,
  );
  assert.ok(size <= 490_000, `${size} bytes`);
  assert.ok(diagnostics <= 65_000, `${diagnostics} bytes of diagnostics`);
  assert.ok(interop <= 92_000, `${interop} bytes of interop`);
  assert.ok(algorithms <= 290_000, `${algorithms} bytes of algorithms`);
});

test("the CPU twins are vectorised", () => {
  const module = readFileSync(join(PACKAGE, "dist/core.wasm"));
  const opcodes = { "f32x4.mul": "fde601", "f32x4.div": "fde701", "f64x2.add": "fdf001", "i16x8.max_u": "fd9901" };
  for (const [name, opcode] of Object.entries(opcodes)) assert.ok(module.includes(opcode, 0, "hex"), `no ${name}`);
});

test("the core imports Math's functions with nothing around them", () => {
  assert.match(readFileSync(join(PACKAGE, "dist/index.js"), "utf8"), /_\d+:Math\.sin\b/);
});

test("it runs in Node, on the CPU where npm's webgpu is not installed", () => {
  write("node.js", `${program("auto")} console.log(answer);`);
  assert.equal(run(process.execPath, "node.js"), "cpu 2.5 7 true\n");
});

test("its types check in a strict project", () => {
  const typed = `
    const values: Int32Array = await ctx.array(Int32Array.of(1)).transpose().toTypedArray();
    const total: number = await ctx.zeros(3).add(1).sum();
    const [least, greatest]: [number, number] = await ctx.zeros(3).minMax();
    const [some, spread]: [boolean, number] = [await ctx.zeros(3).any(), await ctx.zeros(3).std({ nodata: 1 })];
    const places: BigInt64Array = await ctx.zeros([3, 2]).along(0).argmax().toTypedArray();
    const integers = ctx.array(Int32Array.of(1));
    const sorted: Int32Array = await integers.take([0]).topK(1)[0].sort().toTypedArray();
    const kept: Int32Array = await (await integers.filter(integers)).toTypedArray();
    const count: BigInt64Array = await integers.unique({ atMost: 1 })[1].toTypedArray();
    // @ts-expect-error
    ctx.zeros(3).sum({ out: ctx.zeros(1) }).then;
    // @ts-expect-error
    await ctx.zeros(3).stats({ nodata: "none" });
  `;
  write("typed.ts", `import "treefold/raster"; ${program("cpu")} ${typed}`);
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"];
  assert.equal(run(join(PACKAGE, "node_modules/.bin/tsc"), ...flags, "typed.ts"), "");
});

test("it runs with no bundler", async () => {
  const server = await serve(project);
  await checkPage(`${server.url}plain.html`).finally(server.close);
});

test("it runs in a build of Vite's", async () => {
  await build({ root: project, logLevel: "error" });
  const server = await serve(join(project, "dist"));
  await checkPage(server.url).finally(server.close);
});

test("it runs in Vite's development server", async () => {
  const server = await createServer({ root: project, logLevel: "error", server: { host: "127.0.0.1" } });
  await server.listen();
  await checkPage(server.resolvedUrls?.local[0] ?? "").finally(() => server.close());
});
