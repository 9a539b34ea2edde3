import type { TypedArray } from "treefold";
import { type Cases, close, holds, randomFloats, same } from "./support.js";

export const cases: Cases = {
  async "a dot product of integers is exact at the ends of their range"(ctx) {
    const dot = (x: TypedArray, y: TypedArray) => ctx.array(x).dot(ctx.array(y), { bigint: true });
    same(await dot(Uint32Array.of(2 ** 32 - 1, 3), Uint32Array.of(2 ** 32 - 1, 5)), (2n ** 32n - 1n) ** 2n + 15n);
    const [least, greatest] = [-(2 ** 31), 2 ** 31 - 1];
    same(await dot(Int32Array.of(least, least, -1), Int32Array.of(least, greatest, 7)), 2n ** 31n - 7n);
    same(await dot(new Int16Array(3001).fill(-32768), new Int16Array(3001).fill(32767)), -3001n * 32768n * 32767n);
  },

  async "a matrix product agrees with an f64 reference"(ctx) {
    const [m, n, k] = [67, 45, 131];
    const [a, b] = [randomFloats(m * k, 1), randomFloats(k * n, 2)];
    const expected = Array.from({ length: m * n }, (_, position) => {
      const row = a.subarray(Math.floor(position / n) * k).subarray(0, k);
      return row.reduce((sum, value, inner) => sum + value * (b[inner * n + (position % n)] ?? NaN), 0);
    });
    const product = ctx.array(a, { shape: [m, k] }).matmul(ctx.array(b, { shape: [k, n] }));
    close(await product.toTypedArray(), expected);
  },

  async "gemm takes BLAS's placements"(ctx) {
    const a = { array: ctx.array([9, 1, 4, 0, 2, 5, 0, 3, 6, 0]), transposed: true, ld: 3, offset: 1 };
    const c = ctx.array([100, -1, 200]);
    ctx.gemm(a, ctx.array([1, 1, 1]), { array: c, ld: 2 }, { shape: [2, 1, 3], alpha: 2, beta: 1 });
    await holds(c, [112, -1, 230]);
    const out = ctx.full([2, 2, 2], NaN);
    const shared = { array: ctx.array([1, 3, 2, 4]), columnMajor: true, stride: 0 };
    ctx.gemm(shared, ctx.array([1, 0, 0, 1, 2, 0, 0, 2]), out.viewMut().flip(0), { shape: [2, 2, 2], batch: 2 });
    await holds(out, [2, 4, 6, 8, 1, 2, 3, 4]);
  },

  async "dot products and norms"(ctx) {
    const x = ctx.array([3, -4]);
    close(await Promise.all([x.dot(x), x.asum(), x.nrm2(), x.norm(Infinity), x.norm(3)]), [25, 7, 5, 4, 91 ** (1 / 3)]);
    close([(await ctx.array([3e20, 4e20]).nrm2()) / 1e20], [5]);
    same(await ctx.array([1e8, 3, -1e8]).dot(ctx.array([1, 0.5, 1]), { exact: true }), 1.5);
    const a = ctx.array([1, -2, 2, 4], { shape: [2, 2] });
    close(
      await Promise.all([a.matrixNorm("frobenius"), a.slice(":1").matrixNorm("one"), a.matrixNorm("infinity")]),
      [5, 2, 6],
    );
  },

  async "vector operations write in place"(ctx) {
    const [x, y] = [ctx.array([1, 2]), ctx.array([10, 20])];
    ctx.axpy(x.dot(x, { onDevice: true }), x, y);
    ctx.scal(2, x.viewMut().slice("1:"));
    ctx.swap(x, y);
    await holds(x, [15, 30]);
    ctx.rot(x, y, 0, 1);
    await holds(y, [-15, -30]);
    const a = ctx.zeros([2, 2]);
    ctx.copy(x, a.viewMut().diagonal());
    ctx.ger(2, x, x, a);
    await holds(a, [3, 8, 8, 36]);
    ctx.axpy(1, x, x);
    await holds(x, [2, 8]);
  },

  async "rows are normalised"(ctx) {
    const x = ctx.array([3, 4, -6, 8], { shape: [2, 2] });
    close(await x.l2Normalize().toTypedArray(), [0.6, 0.8, -0.6, 0.8]);
    close(await x.rmsNorm({ weight: ctx.full(2, Math.SQRT1_2) }).toTypedArray(), [0.6, 0.8, -0.6, 0.8]);
    close(await x.layerNorm({ epsilon: 0, bias: ctx.array([5, 5]) }).toTypedArray(), [4, 6, 4, 6]);
  },
};
