// Usage: compile-shaders FOLDER. Compiles every *.web.wgsl of the folder in Chromium.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { launch, open } from "./chromium.js";
import { serve } from "./server.js";

/** Natively only: WebGPU has no 64-bit types and no cooperative matrices. */
const NATIVE_ONLY = /^enable wgpu_|^(?!\s*\/\/)[^/\n]*\b[iu]64\b/m;

/** Shaders sent to the page at once. One message of many megabytes stalls it. */
const BATCH = 40;

async function compile(shaders: { name: string; code: string }[]) {
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw new Error("Chromium has no WebGPU adapter");
  const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] as GPUFeatureName[] });
  const able = shaders.filter(({ code }) => device.features.has("shader-f16") || !code.includes("enable f16;"));
  // All at once: each answer waits for the browser's next look at the device.
  const reports = able.map(async ({ name, code }) => {
    const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
    return messages.map(({ lineNum, type, message }) => `${name}:${lineNum}: ${type}: ${message}`);
  });
  const failures = (await Promise.all(reports)).flat();
  device.destroy();
  return { compiled: able.length, failures };
}

const folder = process.argv[2] ?? ".";
const names = readdirSync(folder).filter((name) => name.endsWith(".web.wgsl"));
const all = names.map((name) => ({ name, code: readFileSync(join(folder, name), "utf8") }));
const portable = all.filter(({ code }) => !NATIVE_ONLY.test(code));

const [server, browser] = await Promise.all([serve(), launch()]);
try {
  const [page] = await open(browser, server.url);
  let compiled = 0;
  const failures = [];
  for (let start = 0; start < portable.length; start += BATCH) {
    const batch = await page.evaluate(compile, portable.slice(start, start + BATCH));
    compiled += batch.compiled;
    failures.push(...batch.failures);
  }
  for (const failure of failures) console.error(failure);
  const left = `${all.length - portable.length} are native only, ${portable.length - compiled} need f16`;
  console.log(`Chromium: ${compiled} shaders compiled with ${failures.length} messages; ${left}`);
  process.exitCode = failures.length > 0 || compiled === 0 ? 1 : 0;
} finally {
  await browser.close();
  server.close();
}
