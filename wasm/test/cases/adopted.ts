// Contexts on the page's device, and its buffers.

import { Context } from "treefold";
import { bufferOf, floatsIn, openPage, sharedPage } from "./page.js";
import { type Cases, fails, holds, same } from "./support.js";

export const cases: Cases = {
  async "a context adopts the page's device, and leaves its handlers and its life alone"(other) {
    using owner = await Context.create({ device: "gpu" });
    const [device, gpu, listeners] = [owner.gpuDevice!, globalThis.navigator?.gpu, [] as unknown[]];
    device.addEventListener = (...given: unknown[]) => void listeners.push(given);
    const ctx = await Context.create({ gpuDevice: device, deviceClass: "mobile", limits: "webgpu" });
    same([ctx.gpuDevice === device, ctx.device, ctx.deviceInfo.class], [true, "gpu", "mobile"]);
    same([listeners, globalThis.navigator?.gpu === gpu], [[], true]);
    const buffer = bufferOf(device, Float32Array.of(1, 2));
    same(await ctx.arrayOnGpuBuffer(buffer, 2).sum(), 3);
    ctx.destroy();
    await fails("device_lost", () => ctx.array([1]).sum());
    same(await floatsIn(device, buffer), [1, 2]);
    await fails("argument", () => Context.create({ gpuDevice: {} as never }), /a GPUDevice/);
    await fails("argument", () => Context.create({ gpuDevice: device, device: "auto" }), /gpuDevice/);
    await fails("unsupported", () => other.record(() => undefined), /gpuDevice/);
    await fails("unsupported", () => other.arrayOnGpuBuffer(buffer, 2), /gpuDevice/);
    await fails("unsupported", () => other.zeros(1).toGpuBuffer({ usage: GPUBufferUsage.UNIFORM }), /gpuDevice/);
  },

  async "the loss of the page's device fails pending and later calls"() {
    const { device, ctx } = await openPage();
    const x = ctx.array(new Float32Array(1 << 16));
    const pending = fails("device_lost", () => x.sum());
    device.destroy();
    await pending;
    await fails("device_lost", () => x.toTypedArray());
  },

  async "an array on the page's buffer reads and writes it in place"() {
    const { device, ctx } = await sharedPage();
    const buffer = bufferOf(device, Float32Array.of(1, 2, 3, 4, 5));
    const x = ctx.arrayOnGpuBuffer(buffer, 3, { offset: 4 });
    await holds(x, [2, 3, 4]);
    device.queue.writeBuffer(buffer, 4, Float32Array.of(7));
    x.viewMut().update((old) => old.mul(10));
    ctx.axpy(1, ctx.array([1, 2, 3]), x);
    same(await floatsIn(device, buffer), [1, 71, 32, 43, 5]);
    const bare = bufferOf(device, Int16Array.of(1, -2, 3, -4), GPUBufferUsage.STORAGE);
    await holds(ctx.arrayOnGpuBuffer(bare, 3, { dtype: "int16", offset: 2 }), [-2, 3, -4]);
    await fails("shape", () => ctx.arrayOnGpuBuffer(buffer, 5, { offset: 4 }));
    await fails("argument", () => ctx.arrayOnGpuBuffer(buffer, 1, { offset: 2 }), /offset/);
    await fails("argument", () => ctx.arrayOnGpuBuffer({} as never, 1), /a GPUBuffer/);
    const uniform = bufferOf(device, Float32Array.of(1), GPUBufferUsage.UNIFORM);
    await fails("argument", () => ctx.arrayOnGpuBuffer(uniform, 1), /STORAGE/);
    const foreign = bufferOf((await openPage()).device, Float32Array.of(1));
    await fails("driver", () => ctx.arrayOnGpuBuffer(foreign, 1).sum());
    await holds(x, [71, 32, 43]);
  },

  async "a promise sees the page's buffer as it was at the call"() {
    const { device, ctx } = await sharedPage();
    const buffer = bufferOf(device, Float32Array.of(1, 0, 3, 8));
    const [x, stream] = [ctx.arrayOnGpuBuffer(buffer, [2, 2]), ctx.statsStream("float32")];
    const promised = Promise.all([
      x.toTypedArray(),
      x.get([1, 1]),
      x.sum(),
      x.median(),
      x.histogram({ bins: 2 }).then(({ counts }) => counts),
      x.toSparse().then((matrix) => matrix.toDense().toTypedArray()),
      stream.push(x).then(async () => (await stream.finish()).mean),
    ]);
    device.queue.writeBuffer(buffer, 0, Float32Array.of(-5, -5, -5, -6));
    same(await promised, [[1, 0, 3, 8], 8, 12, 2, [3, 1], [1, 0, 3, 8], 3]);
  },

  async "a stream sees a buffer that the page was given as it was at the push"(ctx) {
    const [x, stream] = [ctx.array([1, 2, 3, 6]), ctx.statsStream("float32")];
    const buffer = x.toGpuBuffer();
    void stream.push(x);
    ctx.gpuDevice!.queue.writeBuffer(buffer, 0, Float32Array.of(-5, -5, -5, -5));
    same([(await stream.finish()).mean, await x.mean()], [3, -5]);
  },

  async "a result comes with the usage that the page asks for"() {
    const { device, ctx } = await sharedPage();
    const usage = GPUBufferUsage.VERTEX | GPUBufferUsage.COPY_SRC;
    const buffer = ctx.array([1, 2, 3, 4]).mul(2).toGpuBuffer({ usage });
    same([buffer.usage & usage, await floatsIn(device, buffer)], [usage, [2, 4, 6, 8]]);
    const mapped = ctx.array([5, 6, 7, 8]).toGpuBuffer({ usage: GPUBufferUsage.MAP_READ });
    await mapped.mapAsync(GPUMapMode.READ);
    same(new Float32Array(mapped.getMappedRange()), [5, 6, 7, 8]);
    for (const impossible of [GPUBufferUsage.MAP_WRITE, GPUBufferUsage.MAP_READ | GPUBufferUsage.UNIFORM]) {
      await fails("argument", () => ctx.zeros(1).toGpuBuffer({ usage: impossible }), /MAP_/);
    }
  },
};
