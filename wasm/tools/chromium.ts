// Headless Chromium with WebGPU: the one that CHROMIUM names, or else the one on the PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";

const FLAGS = [
  "--enable-unsafe-webgpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Without a GPU, WebGPU can share canvases and video frames only if the whole browser draws with SwiftShader. */
export const ALL_IN_SOFTWARE = [
  "--enable-features=Vulkan",
  "--enable-unsafe-swiftshader",
  "--use-angle=swiftshader",
  "--use-vulkan=swiftshader",
  "--use-webgpu-adapter=swiftshader",
];

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "google-chrome"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!found) throw new Error("there is no chromium on the PATH; install it, or set CHROMIUM");
  return found;
}

export function launch(flags: string[] = []): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(), args: [...FLAGS, ...flags] });
}

/** A page, and its uncaught errors and WebGPU's complaints so far. */
export async function open(browser: Browser, url: string, prelude?: () => void): Promise<[Page, string[]]> {
  const page = await browser.newPage({ viewport: { width: 1240, height: 800 } });
  const problems: string[] = [];
  page.setDefaultTimeout(300_000);
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) problems.push(message.text());
  });
  if (prelude) await page.addInitScript(prelude);
  await page.goto(url);
  return [page, problems];
}
