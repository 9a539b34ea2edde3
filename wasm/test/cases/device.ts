// Cases that need a GPU.

import { Context, scope } from "treefold";
import { assert, type Cases, fails, holds, same } from "./support.js";

export const cases: Cases = {
  async "a large array goes up and comes back without filling wasm memory"() {
    // The shared context poisons new buffers from wasm memory.
    using ctx = await Context.create({ device: "gpu" });
    const values = new Uint8Array(2 ** 27 + 3).fill(1).fill(7, -2);
    const before = ctx.counters().wasmBytes;
    using x = ctx.array(values);
    same(ctx.counters().wasmBytes - before < 2 ** 20, true);
    same(await x.slice("-5:").sum(), 17);
    const back = await x.toTypedArray();
    same([back.length, back.indexOf(0), back.indexOf(7)], [values.length, -1, values.length - 2]);
    assert(ctx.counters().wasmBytes - before < 2 ** 26, "reading held the whole array");
  },

  async "a result stays on the context's GPUDevice"(ctx) {
    const device = ctx.gpuDevice!;
    const copy = device.createBuffer({ size: 8, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(ctx.array([1, 2]).mul(3).toGpuBuffer(), 0, copy, 0, 8);
    device.queue.submit([encoder.finish()]);
    await copy.mapAsync(GPUMapMode.READ);
    same(new Float32Array(copy.getMappedRange()), [3, 6]);
  },

  async "a GPUBuffer is copied into an array"(ctx) {
    const device = ctx.gpuDevice!;
    const buffer = device.createBuffer({ size: 16, usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
    device.queue.writeBuffer(buffer, 0, Int16Array.of(1, -2, 3, 4, 5, 6, 7, 8));
    const x = ctx.arrayFromGpuBuffer(buffer, [1, 3], { dtype: "int16" });
    device.queue.writeBuffer(buffer, 0, new Int16Array(8));
    await holds(x.mul(2), [2, -4, 6]);
    await fails("shape", () => ctx.arrayFromGpuBuffer(buffer, 5), /20 bytes.*16/);
    await fails("argument", () => ctx.arrayFromGpuBuffer({} as never, 1));
    buffer.destroy();
    await fails("driver", () => ctx.arrayFromGpuBuffer(buffer, 4).sum());
  },

  async "tune() reports its search, and its tunings serve a later context"() {
    using ctx = await Context.create({ device: "gpu" });
    const fractions: number[] = [];
    const { kernels, tunings } = await ctx.tune({ budgetSeconds: 0, onProgress: (_, done) => fractions.push(done) });
    assert(kernels.length > 0 && kernels.every((kernel) => kernel.tried >= 1), "a kernel was not timed");
    assert(
      kernels.every(({ rejected, bestMilliseconds }) => rejected === 0 && bestMilliseconds > 0),
      JSON.stringify(kernels),
    );
    const ascends = fractions.every((done, at) => done >= (fractions[at - 1] ?? 0) && done <= 1);
    assert(fractions.length >= kernels.length && ascends, `the progress was ${fractions}`);
    using later = await Context.create({ device: "gpu", tunings });
    for (const each of [ctx, later]) await holds(each.full([2, 3], 2).matmul(each.full([3, 1], 5)), [30, 30]);
    same((await Context.create({ device: "gpu", tunings: "damaged" })).deviceInfo.kind, "gpu");
    await fails("argument", () => ctx.tune({ budgetSeconds: -1 }));
    await fails("no_adapter", async () => (await Context.create({ device: "cpu" })).tune());
  },

  async "a lost device fails pending and later calls, and a new context works"() {
    for (const lose of [(ctx: Context) => ctx.gpuDevice?.destroy(), (ctx: Context) => ctx.destroy()]) {
      for (const isUnderWay of [false, true]) {
        const ctx = await Context.create({ device: "gpu" });
        const x = ctx.array(new Float32Array(1 << 16).fill(1));
        const calls = [x.sum(), x.toTypedArray()].map((call) => fails("device_lost", () => call));
        if (isUnderWay) await Promise.resolve();
        lose(ctx);
        await Promise.all(calls);
        await fails("device_lost", () => x.stats());
        await fails("device_lost", () => ctx.synchronize());
      }
    }
    await holds((await Context.create({ device: "gpu" })).array([1]).add(1), [2]);
  },

  async "the device gpu never falls back, and auto does"(ctx) {
    const values = Float64Array.of(1, 4);
    await fails("unsupported", () => ctx.array(values).sqrt().toTypedArray());
    const auto = await Context.create({ costModel: { roundTrip: 0, cpuBandwidth: 1, cpuThroughput: 1 } });
    await holds(auto.array(values).sqrt(), [1, 2]);
    same(await auto.array([1, 2]).sum(), 3);
    const { gpuCalls, cpuCalls } = auto.counters();
    same([auto.deviceInfo.kind, gpuCalls > 0, cpuCalls > 0], ["gpu", true, true]);
    same(auto.array(new Float32Array(1 << 20)).isOnGpu, true);
  },

  async "10,000 calls leave memory as it was"(ctx) {
    const [values, x] = [new Float32Array(100).fill(1), ctx.array([1, 2, 3])];
    const round = () => {
      const sums = Array.from({ length: 50 }, () => scope(() => ctx.array(values).mul(2).sum()));
      return Promise.all([...sums, ...Array.from({ length: 50 }, () => x.max())]);
    };
    const sizes = () => {
      const { wasmBytes, buffersCreated, pipelinesCached, bytesInUse } = ctx.counters();
      return { wasmBytes, buffersCreated, pipelinesCached, bytesInUse };
    };
    const first = await round();
    await round();
    const before = sizes();
    for (let turn = 0; turn < 100; turn++) same(await round(), first);
    const after = sizes();
    // Garbage collection may meanwhile free the arrays of other cases.
    assert(after.bytesInUse <= before.bytesInUse, `${before.bytesInUse} bytes in use became ${after.bytesInUse}`);
    same({ ...after, bytesInUse: 0 }, { ...before, bytesInUse: 0 });
  },
};
