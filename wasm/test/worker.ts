import { Context } from "treefold";

addEventListener("message", async ({ data }: MessageEvent<Float32Array>) => {
  const ctx = await Context.create({ device: "gpu" });
  postMessage({ summary: await ctx.array(data).stats(), kind: ctx.deviceInfo.kind });
});
