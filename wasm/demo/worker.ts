// All decoding and computing happens here, so that the page stays responsive.

import { Context, type Counters, type Device } from "treefold";
import { analyse } from "./analyse.js";
import { benchmarks } from "./benchmarks.js";
import type { Reply, Request } from "./messages.js";
import { sampleFile } from "./sample.js";

const contexts = new Map<Device, Context>();
let sample: File | undefined;

function reply(message: Reply): void {
  postMessage(message);
}

/** Names the device, and says so if `auto` has given work to the CPU since `before`. */
function describe(ctx: Context, before?: Counters): string {
  const { kind, name, isSoftware } = ctx.deviceInfo;
  if (kind === "cpu") return ctx.device === "cpu" ? "CPU, WebAssembly" : "CPU, WebAssembly (no hardware WebGPU)";
  const { gpuCalls, cpuCalls } = ctx.counters();
  if (before?.gpuCalls === gpuCalls) return "CPU, WebAssembly (faster at this size)";
  return `WebGPU, ${name}${isSoftware ? " (software)" : ""}${before && cpuCalls > before.cpuCalls ? ", and CPU" : ""}`;
}

async function run(request: Request): Promise<string> {
  const ctx = contexts.get(request.device) ?? (await Context.create({ device: request.device }));
  contexts.set(request.device, ctx);
  const progress = (text: string) => reply({ kind: "progress", text });
  if (request.kind === "raster") {
    const before = ctx.counters();
    const analysis = await analyse(ctx, request.file ?? (sample ??= sampleFile()), request.band, progress);
    reply({ kind: "analysis", analysis, device: describe(ctx, before) });
    return analysis.warnings.join(" ") || "Computed here. The statistics have the same bits on every device.";
  }
  progress(`Running on ${describe(ctx)}…`);
  if (request.kind === "selftest") reply({ kind: "selftest", report: await ctx.selftest(), device: describe(ctx) });
  else for await (const row of benchmarks(ctx)) reply({ kind: "benchmark", ...row });
  return `Finished on ${describe(ctx)}.`;
}

addEventListener("message", async ({ data }: MessageEvent<Request>) => {
  try {
    reply({ kind: "done", text: await run(data) });
  } catch (error) {
    // The device may be lost, so the next job opens a new one.
    contexts.get(data.device)?.destroy();
    contexts.delete(data.device);
    reply({ kind: "failed", text: error instanceof Error ? error.message : String(error) });
  }
});
