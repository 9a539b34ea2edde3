// What surrounds a matrix product: the softmax, activations, mixed factors and the covariance.

import { type Cases, close, fails, holds, randomFloats, randomIntegers, rowsOf, same, wrong } from "./support.js";

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const sigmoid = (x: number) => 1 / (1 + Math.exp(-x));

/** By the midpoint rule. */
function erf(x: number): number {
  const heights = Array.from({ length: 2000 }, (_, step) => Math.exp(-((((step + 0.5) * x) / 2000) ** 2)));
  return (sum(heights) * x) / 1000 / Math.sqrt(Math.PI);
}

const gelu = (x: number) => (x * (1 + erf(x * Math.SQRT1_2))) / 2;

/** Of rows of `k`, with the second factor transposed. */
function product(a: number[], b: number[], k: number): number[] {
  return rowsOf(a, k).flatMap((row) => rowsOf(b, k).map((column) => sum(row.map((x, at) => x * column[at]!))));
}

export const cases: Cases = {
  async "the softmax is stable along any axis"(ctx) {
    for (const [rows, length] of [
      [50, 7],
      [3, 1000],
      [1, 100_003],
    ] as const) {
      const values = Array.from(randomFloats(rows * length, length).map((value) => 1000 + 4 * value));
      const expected = rowsOf(values, length).flatMap((row) => {
        const total = sum(row.map((value) => Math.exp(value - 1000)));
        return row.map((value) => (length * Math.exp(value - 1000)) / total);
      });
      const x = ctx.array(values, { shape: [rows, length] });
      close(await x.softmax().mul(length).toTypedArray(), expected);
      close(await x.transpose().contiguous().softmax(0).transpose().mul(length).toTypedArray(), expected);
    }
    const x = ctx.array([2, -Infinity, -9, 2]);
    await holds(x.withNodata(-9).softmax().filled(7), [0.5, 0, 7, 0.5]);
    await holds(x.slice("::3").cast("float16").softmax().cast("float32"), [0.5, 0.5]);
    await fails("shape", () => x.softmax(1));
  },

  async "erf, gelu and sigmoid agree with their definitions"(ctx) {
    const values = Array.from(randomFloats(200, 1).map((value) => 6 * value));
    for (const [name, reference] of [
      ["erf", erf],
      ["gelu", gelu],
      ["sigmoid", sigmoid],
    ] as const) {
      close(await ctx.array(values)[name]().toTypedArray(), values.map(reference), 1e-5, name);
    }
  },

  async "a bias and an activation follow a product"(ctx) {
    const [a, b, offsets] = [9 * 33, 5 * 33, 5].map((length) => Array.from(randomFloats(length, length)));
    const [x, w] = [ctx.array(a!, { shape: [9, 33] }), ctx.array(b!, { shape: [5, 33] }).transpose()];
    const [bias, expected] = [ctx.array(offsets!), product(a!, b!, 33).map((value, at) => value + offsets![at % 5]!)];
    close(await x.matmul(w, { bias, activation: "gelu" }).toTypedArray(), expected.map(gelu));
    const c = ctx.full([9, 5], 1);
    ctx.gemm(x, w, c, { beta: 1, bias, activation: "relu" });
    close(
      await c.toTypedArray(),
      expected.map((value) => Math.max(value + 1, 0)),
    );
    await fails("argument", () => x.matmul(w, { activation: wrong("swish") }), /relu.*gelu/);
    await fails("shape", () => x.matmul(w, { bias: ctx.zeros(4) }));
  },

  async "factors of 16 and 8 bits sum in 32"(ctx) {
    const [a, b] = [randomIntegers(4 * 300, 256, 1), randomIntegers(6 * 300, 256, 2).map((value) => value - 128)];
    const [x, w] = [ctx.array(a, { shape: [4, 300] }), ctx.array(b, { shape: [6, 300] }).transpose()];
    const [bytes, signed] = [x.cast("uint8").eval(), w.cast("int8").eval()];
    const results = [
      x.matmul(w.cast("float16").eval()),
      bytes.matmul(signed),
      bytes.matmul(signed, { dtype: "float32" }),
    ];
    same(
      results.map((result) => result.dtype),
      ["float32", "int32", "float32"],
    );
    for (const result of results) await holds(result, product(a, b, 300));
    await fails("type", () => x.matmul(signed));
  },

  async "the covariance skips missing values, under a large offset"(ctx) {
    const values = randomIntegers(3 * 400, 100, 4).map((value) => (value ? 1e6 + value : NaN));
    const [x, variables] = [ctx.array(values, { shape: [3, 400] }), rowsOf(values, 400)];
    const covariance = (p: number[], q: number[], ddof: number) => {
      const both = Array.from(p.keys()).filter((at) => !Number.isNaN(p[at]! + q[at]!));
      const [mp, mq] = [p, q].map((line) => sum(both.map((at) => line[at]!)) / both.length);
      return sum(both.map((at) => (p[at]! - mp!) * (q[at]! - mq!))) / (both.length - ddof);
    };
    const expected = (ddof: number) => variables.flatMap((p) => variables.map((q) => covariance(p, q, ddof)));
    close(await x.covariance(1, 0).toTypedArray(), expected(0), 1e-4);
    close(await x.transpose().covariance().toTypedArray(), expected(1), 1e-4);
    await fails("argument", () => x.covariance(0, -1), /ddof/);
    await fails("shape", () => ctx.zeros([2, 2, 2]).covariance());
  },
};
