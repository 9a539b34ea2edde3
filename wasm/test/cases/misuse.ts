import { concat, Context, type ErrorCode, Summary } from "treefold";
import { type Cases, fails, holds, same, wrong } from "./support.js";

export const cases: Cases = {
  async "wrong arguments are errors with a code, and harm nothing"(ctx) {
    const x = ctx.array([1, 2, 3, 4]);
    const foreign = (await Context.create({ device: "cpu" })).array([1, 2, 3, 4]);
    const calls: [ErrorCode, () => unknown, RegExp?][] = [
      ["argument", () => Context.create({ device: wrong("cuda") }), /auto, gpu, cpu/],
      ["argument", () => ctx.array(wrong("123"))],
      ["argument", () => ctx.array(wrong(null))],
      ["argument", () => ctx.array(wrong(new DataView(new ArrayBuffer(4))))],
      ["argument", () => ctx.array(wrong([1, "2"])), /values\[1\]/],
      ["argument", () => ctx.array([256], { dtype: "uint8" })],
      ["argument", () => ctx.array([0.5], { dtype: "int64" })],
      ["argument", () => ctx.zeros(-1)],
      ["argument", () => ctx.zeros([1.5])],
      ["argument", () => ctx.zeros(2 ** 32 + 1)],
      ["argument", () => x.stats(wrong({ noData: 1 })), /nodata.*noData/],
      ["argument", () => x.stats({ nodata: wrong("1") })],
      ["argument", () => x.stats({ nodata: 1, nodataRange: [1, 2] })],
      ["argument", () => x.stats({ mask: wrong(new Uint8Array(4)) })],
      ["argument", () => x.histogram({ bins: 2, edges: [1, 2] })],
      ["argument", () => x.quantiles([0.5], { method: wrong("best") })],
      ["argument", () => x.add(wrong(undefined))],
      ["argument", () => x.add(wrong([1]))],
      ["argument", () => x.add(2n ** 64n)],
      ["argument", () => x.dot(wrong(1))],
      ["argument", () => x.cast(wrong("complex"))],
      ["argument", () => x.slice("1-2")],
      ["argument", () => x.slice("::0")],
      ["argument", () => concat([])],
      ["argument", () => ctx.swap(x, x)],
      ["argument", () => ctx.gemm(x, x, wrong({}))],
      ["argument", () => Summary.merge([wrong(3)])],
      ["type", () => ctx.array(new Float32Array(2), { dtype: "int32" })],
      ["type", () => x.bitAnd(1)],
      ["type", () => x.sum({ bigint: true })],
      ["shape", () => ctx.array([1, 2, 3], { shape: [2, 2] })],
      ["argument", () => x.readInto(wrong(new Int32Array(4))), /float32/],
      ["shape", () => x.readInto(new Float32Array(5))],
      ["shape", () => x.reshape([3])],
      ["shape", () => x.add(ctx.zeros(3))],
      ["shape", () => x.get(4)],
      ["shape", () => x.along(1).sum()],
      ["shape", () => x.matmul(ctx.zeros([3, 3]))],
      ["too_large", () => ctx.zeros([2 ** 20, 2 ** 20])],
      ["context_mismatch", () => x.add(foreign)],
    ];
    for (const [code, call, message] of calls) await fails(code, call, message);
    await holds(x, [1, 2, 3, 4]);
  },

  async "use after free() is an error, and calls that have begun finish"(ctx) {
    const [x, y] = [ctx.array([1, 2]), ctx.array([3, 4])];
    const [view, target, pending] = [x.flip(0), x.viewMut(), x.sum()];
    x.free();
    x.free();
    const uses = [() => x.sum(), () => x.neg(), () => y.add(x), () => y.stats({ mask: x }), () => target.assign(0)];
    for (const use of uses) await fails("freed", use, /NDArray/);
    same(await pending, 3);
    await holds(view, [2, 1]);
    {
      using disposed = y;
      same(disposed.length, 2);
    }
    await fails("freed", () => y.toTypedArray());
    const other = await Context.create({ device: "cpu" });
    const survivor = other.array([5]);
    other.free();
    await fails("freed", () => other.zeros(1), /Context/);
    same(await survivor.sum(), 5);
  },

  async "concurrent promises each get their own answer"(ctx) {
    const lengths = Array.from({ length: 64 }, (_, index) => 1 + 997 * index);
    const calls = lengths.map((length) => ctx.full(length, 2).sum());
    const failing = fails("empty", () => ctx.array([]).max());
    const answers = lengths.map((length) => 2 * length);
    same(await Promise.all(calls), answers);
    await failing;
  },
};
