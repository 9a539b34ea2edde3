// The demo page, as Vite builds it. With TREEFOLD_SCREENSHOTS set, pictures of it go to that folder.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { build } from "vite";
import { launch, open } from "../tools/chromium.js";
import { PACKAGE, serve } from "../tools/server.js";
import { smallTiff } from "./tiff.js";

await build({ root: join(PACKAGE, "demo"), logLevel: "error" });
const [server, browser] = await Promise.all([serve(join(PACKAGE, "demo/dist")), launch()]);
const [page, problems] = await open(browser, server.url);

after(async () => {
  await browser.close();
  server.close();
});

async function settle(picture: string): Promise<void> {
  await page.waitForSelector("body[aria-busy=false]");
  const folder = process.env.TREEFOLD_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${picture}.png`) });
  assert.deepEqual(problems.splice(0), []);
}

const cells = (table: string) => page.locator(`#${table} td`).allTextContents();

async function drop(name: string, bytes: number[]): Promise<void> {
  const dropFile = ({ name, bytes }: { name: string; bytes: number[] }) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  };
  await page.evaluate(dropFile, { name, bytes });
  await settle(name);
}

test("a dropped file shows its statistics", async () => {
  await drop("small.tif", smallTiff([10, 9, 9, 110]));
  assert.deepEqual(await cells("statistics"), ["2", "2", "10", "110", "60", "50", "12 · 60 · 108"]);
});

test("a band with no values, and a damaged file, say so", async () => {
  await drop("empty.tif", smallTiff([9, 9, 9, 9]));
  assert.deepEqual(await cells("statistics"), ["0", "4", "none", "none", "none", "none", "none"]);
  await drop("damaged.tif", smallTiff([1, 2, 3, 4]).slice(0, 30));
  assert.match((await page.textContent("#raster-status.failed")) ?? "", /damaged\.tif/);
  assert.equal(await page.isVisible("#result"), false);
});

test("the sample has the same statistics on the CPU and the GPU", async () => {
  await page.click("#sample");
  await settle("sample-cpu");
  const onCpu = await cells("statistics");
  assert.match((await cells("timing"))[0] ?? "", /^CPU/);
  await page.selectOption("#device", "gpu");
  await settle("sample-gpu");
  assert.match((await cells("timing"))[0] ?? "", /^WebGPU/);
  assert.deepEqual(await cells("statistics"), onCpu);
});

test("the second tab runs the self-test and the benchmarks", async () => {
  await page.selectOption("#device", "cpu");
  await page.click("[aria-controls=check]");
  await page.click("#selftest");
  await page.click("#benchmark");
  await settle("check");
  assert.equal((await cells("checks"))[0], "passed");
  assert.equal(await page.locator("#benchmarks tr").count(), 6);
});
