import { type Context, scope, type SparseMatrix } from "treefold";
import { assert, type Cases, fails, generator, holds, randomFloats, same } from "./support.js";

export type Entry = [row: number, column: number, value: number];

/** 2 × op(A) × B - C / 2 in f64, and the sums of magnitudes that bound its rounding in f32. */
function reference(entries: Entry[], transposed: boolean, b: Float32Array, c: Float32Array, width: number) {
  const sums = Float64Array.from(c, (value) => -value / 2);
  const sizes = sums.map(Math.abs);
  for (const [row, column, value] of entries) {
    const [to, from] = transposed ? [column, row] : [row, column];
    for (let j = 0; j < width; j++) {
      const term = 2 * value * b[from * width + j]!;
      sums[to * width + j]! += term;
      sizes[to * width + j]! += Math.abs(term);
    }
  }
  return { sums, sizes };
}

/** Checks SpMV, and SpMM with these numbers of columns, in every mode. */
export async function checkProducts(ctx: Context, a: SparseMatrix, entries: Entry[], widths = [5, 32]): Promise<void> {
  for (const modeA of ["none", "transpose", "conjugate_transpose"] as const) {
    const [m, k] = modeA === "none" ? a.shape : [a.shape[1], a.shape[0]];
    for (const width of [1, ...widths]) {
      const [b, c] = [randomFloats(k * width, 1), randomFloats(m * width, 2)];
      const { sums, sizes } = reference(entries, modeA !== "none", b, c, width);
      for (const modeB of width === 1 ? (["none"] as const) : (["none", "transpose"] as const)) {
        const got = await scope(() => {
          const [dense, out] = [ctx.array(b, { shape: [k, width] }), ctx.array(c, { shape: [m, width] })];
          const options = { modeA, alpha: 2, beta: -0.5 };
          if (width === 1) ctx.spmv(a, dense.reshape(k), out.viewMut().reshape(m), options);
          else ctx.spmm(a, modeB === "none" ? dense : dense.transpose().contiguous(), out, { ...options, modeB });
          return out.toTypedArray();
        });
        const wrong = got.findIndex((value, at) => !(Math.abs(value - sums[at]!) <= 1e-5 * sizes[at]! + 1e-30));
        assert(wrong < 0, `${modeA}, ${modeB}, ${width} columns, at ${wrong}: ${got[wrong]} for ${sums[wrong]}`);
      }
    }
  }
}

async function checkRandom(
  ctx: Context,
  shape: [number, number],
  count: number,
  row: (draw: number) => number,
  widths?: number[],
) {
  const next = generator(count);
  const entry = (): Entry => [Math.floor(row(next()) * shape[0]), Math.floor(next() * shape[1]), next() - 0.5];
  const entries = Array.from({ length: count }, entry);
  const rows = Uint32Array.from(entries, (each) => each[0]);
  const columns = Int32Array.from(entries, (each) => each[1]);
  const values = Float32Array.from(entries, (each) => each[2]);
  using a = ctx.sparseCoo(shape, rows, columns, values);
  await checkProducts(ctx, a, entries, widths);
}

export const cases: Cases = {
  "sparse products of even rows": (ctx) => checkRandom(ctx, [301, 173], 4000, (draw) => draw),
  "sparse products of skewed and empty rows": (ctx) => checkRandom(ctx, [900, 4000], 30_000, (draw) => draw ** 12),
  "sparse products of no entries": (ctx) => checkRandom(ctx, [7, 3], 0, (draw) => draw),
  "sparse products of one row of a million entries": (ctx) => checkRandom(ctx, [3, 2 ** 22], 1_150_000, () => 0.5, []),

  async "every sparse format gives the same matrix"(ctx) {
    const dense = [1, 2, 0, 0, 0, 3, 0, 0];
    const matrices = [
      ctx.sparseCsr([2, 4], [0, 2, 3], [0, 1, 1], [1, 2, 3]),
      ctx.sparseCsc([2, 4], [0, 1, 3, 3, 3], [0, 0, 1], [1, 2, 3]),
      ctx.sparseCoo([4, 2], [1, 0, 1, 1], [1, 0, 0, 1], [1, 1, 2, 2]).transpose(),
      ctx.sparseBsr([2, 4], [2, 2], [0, 1], [0], Float64Array.of(1, 2, 0, 3)).cast("float32"),
      ctx.readMatrixMarket("%%MatrixMarket matrix coordinate real general\n2 4 3\n1 1 1\n1 2 2\n2 2 3\n"),
      await ctx.array(dense, { shape: [2, 4] }).toSparse(),
    ];
    for (const matrix of matrices) {
      await holds(matrix.toDense(), dense);
      await holds(matrix.matmul(ctx.array([1, 10, 0, 0])), [21, 30]);
    }
    const { offsets, columns, values } = matrices[1]!.toCsr();
    same(await Promise.all([offsets, columns, values].map((array) => array.toTypedArray())), [
      [0, 2, 3],
      [0, 1, 1],
      [1, 2, 3],
    ]);
    await fails("shape", () => ctx.sparseCsr([2, 4], [0, 2, 3], [0, 4, 1], [1, 2, 3]));
    await fails("format", () => ctx.readMatrixMarket("%%MatrixMarket matrix coordinate real general\n2 4 3\n1 1 1\n"));
  },

  async "numbers in text are read as the crate reads them natively"(ctx) {
    const read = (word: string) =>
      ctx.readMatrixMarket(`%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 ${word}\n`, { dtype: "float64" });
    const numbers = { "+.5": 0.5, "-2.": -2, "1D-3": 0.001, "5e-324": 5e-324, "0.30000000000000004": 0.1 + 0.2 };
    for (const [word, value] of Object.entries({ ...numbers, "-Inf": -Infinity, nan: NaN })) {
      await holds(read(word).toCsr().values, [value]);
    }
    for (const word of ["0x10", "1e", "1.2.3", "-", "1_0", "--inf"]) await fails("format", () => read(word));
  },

  async "a sparse plan is reused"(ctx) {
    const a = ctx.sparseCsr([2, 2], [0, 2, 3], [0, 1, 1], [1, 2, 3]);
    const [x, y, b, c] = [ctx.array([1, 10]), ctx.zeros(2), ctx.identity(2), ctx.zeros([2, 2])];
    const [byVector, byMatrix] = [ctx.planSpmv(a, x), ctx.planSpmm(a, b, { modeA: "transpose" })];
    for (let turn = 0; turn < 2; turn++) {
      ctx.spmv(a, x, y, { plan: byVector, beta: 1 });
      ctx.spmm(a, b, c, { plan: byMatrix, modeA: "transpose", beta: 1 });
    }
    await holds(y, [42, 60]);
    await holds(c, [2, 0, 4, 6]);
    await fails("argument", () => ctx.spmm(a, b, c, { plan: byMatrix }));
  },
};
