// Recordings, by themselves and in the page's encoder.

import { Context, type NDArray, scope } from "treefold";
import { bufferOf, floatsIn, sharedPage } from "./page.js";
import { assert, type Cases, fails, holds, randomFloats, same } from "./support.js";

export const cases: Cases = {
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

  async "a clone is an input of its own"() {
    const { ctx } = await sharedPage();
    const x = ctx.array([1, 2]);
    const clone = x.clone();
    using step = ctx.record(() => x.add(clone));
    x.viewMut().assign(10);
    clone.set(0, 5);
    step.run();
    await holds(step.output, [15, 12]);
  },

  async "every run fills the expressions and views that the function returned, at any depth"() {
    const ctx = await Context.create({ device: "gpu", interop: true, poison: true });
    const x = ctx.zeros(3);
    using step = scope(() =>
      ctx.record(() => ({
        more: [x.add(1), new Map([["last", x.slice(2)]])] as const,
        histogram: x.histogram({ bins: 2, onDevice: true }),
      })),
    );
    const { more, histogram } = step.output;
    for (const top of [4, 8]) {
      x.viewMut().assign(ctx.array([0, 1, top]));
      step.run();
      x.viewMut().assign(-1);
      await holds(more[0], [1, 2, top + 1]);
      await holds(more[1].get("last")!, [top]);
      await holds(histogram.counts, [2, 1]);
      await holds(histogram.edges, [0, top / 2, top]);
    }
  },

  async "exact results and those by segments are recorded"() {
    const { ctx } = await sharedPage();
    const x = ctx.zeros(4);
    using step = ctx.record(() => [
      x.sum({ exact: true, onDevice: true }),
      x.bySegments({ offsets: [0, 1, 4] }).max(),
      x.stats({ onDevice: true }).slice(5),
    ]);
    for (const small of [1, 6]) {
      x.viewMut().assign(ctx.array([2 ** 40, small, -(2 ** 40), 2]));
      step.run();
      const results = await Promise.all(step.output.map((each) => each.filled(NaN).toTypedArray()));
      same(results, [[small + 2], [2 ** 40, Math.max(small, 2)], [(small + 2) / 4]]);
    }
  },

  async "a view or an expression from outside is an input of its own"() {
    const { ctx } = await sharedPage();
    const derived = [(a: NDArray) => a.mul(1), (a: NDArray) => a.slice(":"), (a: NDArray) => a.clone()];
    for (const derive of derived) {
      const source = ctx.array([1, 2]);
      const [read, written] = [derive(source), derive(source)];
      using step = ctx.record(() => written.viewMut().update((old) => old.add(read)));
      source.viewMut().assign(1000);
      step.run();
      read.set(0, 10);
      step.run();
      await holds(written, [12, 6]);
      await holds(source, [1000, 1000]);
    }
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
    await fails("argument", () => ctx.record(() => ctx.record(() => undefined)), /within another/);
    const cpu = await Context.create({ device: "cpu", interop: true });
    await fails("argument", () => cpu.record(() => undefined), /gpu/);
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
