// Contexts on the page's device: its buffers, and recordings.

import { Context, type NDArray } from "treefold";
import { bufferOf, floatsIn, openPage, sharedPage } from "./page.js";
import { assert, type Cases, fails, holds, randomFloats, same } from "./support.js";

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

  async "a result comes with the usage that the page asks for"() {
    const { device, ctx } = await sharedPage();
    const usage = GPUBufferUsage.VERTEX | GPUBufferUsage.COPY_SRC;
    const buffer = ctx.array([1, 2, 3, 4]).mul(2).toGpuBuffer({ usage });
    same([buffer.usage & usage, await floatsIn(device, buffer)], [usage, [2, 4, 6, 8]]);
  },

  async "quantiles, the median and a histogram's counts stay on the device"(other) {
    const { ctx } = await sharedPage();
    const values = randomFloats(10_001, 5);
    const [x, sorted] = [ctx.array(values), values.toSorted()];
    await holds(x.quantiles([0, 0.25, 1], { onDevice: true }), [sorted[0], sorted[2500], sorted[10_000]]);
    await holds(x.quantiles([0.33333], { onDevice: true, method: "higher" }), [sorted[3334]]);
    await holds(x.median({ onDevice: true }), [sorted[5000]]);
    const few = ctx.array([1, -9, 2, 4, 8]);
    const out = ctx.full(3, NaN);
    same(few.median({ nodata: -9, out: out.viewMut().slice(1) }), undefined);
    await holds(out, [NaN, 3, NaN]);
    const below = values.filter((value) => value < 0).length;
    await holds(x.histogram({ bins: 2, range: [-1, 1], onDevice: true }), [below, values.length - below]);
    await holds(few.histogram({ bins: 2, nodata: -9, onDevice: true }), [3, 1]);
    await fails("argument", () => x.quantiles([2], { onDevice: true }), /probability/);
    await fails("unsupported", () => other.zeros(1).median({ onDevice: true }), /gpuDevice/);
  },

  async "a recording runs again on inputs that have changed"() {
    const { ctx } = await sharedPage();
    const [x, rate] = [ctx.array([1, 2]), ctx.array([2])];
    using step = ctx.record(() => {
      x.viewMut().update((old) => old.mul(rate));
      return { total: x.add(1).sum({ onDevice: true }) };
    });
    await holds(x, [1, 2]);
    step.run();
    const first = step.output.total.toTypedArray();
    rate.set(0, 10);
    step.run();
    same([await first, await step.output.total.toTypedArray(), await x.toTypedArray()], [[8], [62], [20, 40]]);
    step.free();
    await fails("freed", () => step.run());
  },

  async "a recording joins the page's encoder, with no submit of its own"() {
    const { device, ctx } = await sharedPage();
    const [points, box] = [bufferOf(device, new Float32Array(3000)), bufferOf(device, new Float32Array(6))];
    const [from, to] = [ctx.arrayOnGpuBuffer(points, [1000, 3]), ctx.arrayOnGpuBuffer(box, [2, 3])];
    using bounds = ctx.record(() => {
      from.along(0).min({ out: to.viewMut().slice(0) });
      from.along(0).max({ out: to.viewMut().slice(1) });
    });
    const { submits, buffersCreated } = ctx.counters();
    for (const seed of [1, 2]) {
      const [values, encoder] = [randomFloats(3000, seed), device.createCommandEncoder()];
      encoder.copyBufferToBuffer(bufferOf(device, values), 0, points, 0, points.size);
      bounds.encode(encoder);
      device.queue.submit([encoder.finish()]);
      const axes = [0, 1, 2].map((axis) => values.filter((_, at) => at % 3 === axis));
      same(
        await floatsIn(device, box),
        [Math.min, Math.max].flatMap((end) => axes.map((axis) => end(...axis))),
      );
    }
    same([ctx.counters().submits, ctx.counters().buffersCreated], [submits, buffersCreated]);
    assert(
      !Object.hasOwn(device, "createCommandEncoder") && !Object.hasOwn(device, "createBuffer"),
      "the device changed",
    );
    await fails("argument", () => bounds.encode(device as never), /a GPUCommandEncoder/);
  },

  async "a recording refuses what would wait, and a failed one leaves all as it was"() {
    const { ctx } = await sharedPage();
    const x = ctx.array([1, 2]);
    const waiting: (() => Promise<unknown>)[] = [
      () => x.sum(),
      () => x.toTypedArray(),
      () => ctx.statsStream("float32").push(x),
    ];
    for (const call of waiting)
      await fails("argument", () => ctx.record(() => void call().catch(() => undefined)), /promise/);
    await fails("argument", () => ctx.record(async () => x.add(1)), /Promise/);
    let made: NDArray | undefined;
    const failing = () => {
      x.viewMut().assign(0);
      made = x.add(1);
      x.reshape(3);
    };
    await fails("shape", () => ctx.record(failing));
    await fails("freed", () => made?.sum());
    await holds(x, [1, 2]);
  },
};
