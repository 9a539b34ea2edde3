// The page that does auto-exposure on its own device, as Vite builds it, stepped a frame at a time.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { build } from "vite";
import { ALL_IN_SOFTWARE, launch, open } from "../tools/chromium.js";
import { PACKAGE, serve } from "../tools/server.js";

interface Watch {
  device: GPUDevice;
  scene: GPUTexture;
  exposure: GPUBuffer;
  frame?: () => void;
  calls: string[];
}

declare const watch: Watch;

/** Keeps the page's objects, lets them be copied, and lists its calls of WebGPU. */
function prelude(): void {
  const seen = { calls: [] as string[] } as Watch;
  Object.assign(globalThis, { watch: seen, requestAnimationFrame: (frame: () => void) => (seen.frame = frame) });
  const copySource = { createBuffer: GPUBufferUsage.COPY_SRC, createTexture: GPUTextureUsage.COPY_SRC };
  const watched = [
    [GPUDevice, "createBuffer createTexture createBindGroup createComputePipeline"],
    [GPUQueue, "submit writeBuffer"],
    [GPUBuffer, "mapAsync"],
  ] as const;
  for (const [{ prototype }, names] of watched) {
    for (const name of names.split(" ")) {
      const method = Reflect.get(prototype, name) as (...given: unknown[]) => unknown;
      Reflect.set(prototype, name, function (this: GPUDevice, first: GPUBufferDescriptor, ...others: unknown[]) {
        seen.calls.push(name);
        if (first?.label !== "scene" && first?.label !== "exposure") return method.call(this, first, ...others);
        const made = method.call(this, { ...first, usage: first.usage | Reflect.get(copySource, name) });
        Object.assign(seen, { device: this, [first.label]: made });
        return made;
      });
    }
  }
}

/** The exposure, and the bits of the scene's halves. */
async function readBack(): Promise<[number, number[]]> {
  const { device, scene, exposure } = watch;
  const bytesPerRow = 8 * scene.width;
  const size = bytesPerRow * scene.height;
  const buffer = device.createBuffer({ size: size + 4, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyTextureToBuffer({ texture: scene }, { buffer, bytesPerRow }, [scene.width, scene.height]);
  encoder.copyBufferToBuffer(exposure, 0, buffer, size, 4);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  const bytes = buffer.getMappedRange();
  return [new Float32Array(bytes, size)[0]!, Array.from(new Uint16Array(bytes, 0, size / 2))];
}

function wantedExposure(halves: number[]): number {
  const value = (bits = 0) => (bits < 1024 ? bits * 2 ** -24 : (1024 + (bits % 1024)) * 2 ** ((bits >> 10) - 25));
  const luminance = new Float64Array(halves.length / 4)
    .map(
      (_, at) =>
        0.2126 * value(halves[4 * at]) + 0.7152 * value(halves[4 * at + 1]) + 0.0722 * value(halves[4 * at + 2]),
    )
    .toSorted();
  const quantile = (probability: number) => {
    const rank = probability * (luminance.length - 1);
    const [low = NaN, high = NaN] = luminance.subarray(Math.floor(rank));
    return low + (rank % 1) * (high - low);
  };
  return Math.min(0.18 / quantile(0.5), 4 / quantile(0.98));
}

await build({ root: join(PACKAGE, "demo"), logLevel: "error" });
const [server, browser] = await Promise.all([serve(join(PACKAGE, "demo/dist")), launch(ALL_IN_SOFTWARE)]);

after(async () => {
  await browser.close();
  server.close();
});

test("the exposure follows the light, with no submit, allocation or read-back of treefold's", async () => {
  const [page, problems] = await open(browser, `${server.url}exposure.html`, prelude);
  await page.waitForFunction(() => watch.frame, undefined, { polling: 100, timeout: 120_000 }).catch(() => undefined);
  assert.deepEqual(problems, []);
  let expected = 1;
  for (const stops of ["4", "4", "-6", "8"]) {
    await page.locator("input").evaluate((slider: HTMLInputElement, value) => (slider.value = value), stops);
    const calls = await page.evaluate(() => {
      watch.calls.length = 0;
      watch.frame?.();
      return watch.calls;
    });
    assert.deepEqual(calls, ["writeBuffer", "submit"]);
    const [exposure, halves] = await page.evaluate(readBack);
    expected *= (wantedExposure(halves) / expected) ** 0.2;
    assert.ok(Math.abs(exposure / expected - 1) < 1e-4, `at ${stops} stops it is ${exposure}, not ${expected}`);
  }
  assert.deepEqual(problems, []);
});
