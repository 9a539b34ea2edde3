// Filters, padding and resampling.

import type { Edge } from "treefold";
import { type Cases, close, fails, holds, holdsNumbers, randomFloats, randomIntegers, same, wrong } from "./support.js";

const [HEIGHT, WIDTH] = [9, 14];
const SHAPE = { shape: [HEIGHT, WIDTH] };
const EDGES: Edge[] = ["constant", "clamp", "reflect", "mirror", "wrap"];

const range = (length: number) => Array.from({ length }, (_, index) => index);
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const dot = (a: ArrayLike<number>) => (b: number[]) => sum(b.map((value, at) => value * a[at]!));

/** -1 stands for the constant. */
function folded(index: number, length: number, edge: Edge): number {
  if (index >= 0 && index < length) return index;
  if (edge === "constant") return -1;
  if (edge === "clamp") return index < 0 ? 0 : length - 1;
  if (edge === "wrap") return folded(index - Math.sign(index) * length, length, edge);
  const repeated = edge === "reflect" ? 1 : 0;
  return folded(index < 0 ? -index - repeated : 2 * length - 2 + repeated - index, length, edge);
}

function at(values: ArrayLike<number>, row: number, column: number, edge: Edge): number {
  const [y, x] = [folded(row, HEIGHT, edge), folded(column, WIDTH, edge)];
  return y < 0 || x < 0 ? 0 : values[y * WIDTH + x]!;
}

const grid = <T>(height: number, width: number, each: (row: number, column: number) => T) =>
  range(height).flatMap((row) => range(width).map((column) => each(row, column)));

function windows(values: ArrayLike<number>, height: number, width: number, edge: Edge): number[][] {
  return grid(HEIGHT, WIDTH, (row, column) =>
    grid(height, width, (y, x) => at(values, row + y - (height >> 1), column + x - (width >> 1), edge)),
  );
}

export const cases: Cases = {
  async "correlations, padding and samples see each edge"(ctx) {
    const [values, weights] = [randomFloats(HEIGHT * WIDTH, 1), randomFloats(12, 2)];
    const [x, kernel] = [ctx.array(values, SHAPE), ctx.array(weights, { shape: [3, 4] })];
    const [rows, columns] = [
      randomIntegers(50, 40, 3).map((y) => y - 15),
      randomIntegers(50, 40, 4).map((y) => y - 15),
    ];
    for (const edge of EDGES) {
      close(await x.correlate(kernel, { edge }).toTypedArray(), windows(values, 3, 4, edge).map(dot(weights)));
      const padded = grid(HEIGHT + 3, WIDTH + 30, (row, column) => at(values, row - 1, column - 30, edge));
      await holdsNumbers(
        x.pad(
          [
            [1, 2],
            [30, 0],
          ],
          { edge },
        ),
        padded,
      );
      const between = rows.map(
        (y, point) => 0.75 * at(values, y, columns[point]!, edge) + 0.25 * at(values, y + 1, columns[point]!, edge),
      );
      close(
        await x.sample(ctx.array(rows).add(0.25), ctx.array(columns), "bilinear", { edge }).toTypedArray(),
        between,
      );
    }
  },

  async "convolutions, Gaussians and Sobel's filter have their weights"(ctx) {
    const values = randomFloats(HEIGHT * WIDTH, 5);
    const [x, threes] = [ctx.array(values, SHAPE), windows(values, 3, 3, "reflect")];
    const [smooth, slope] = [ctx.array([1, 2, 1]), ctx.array([-1, 0, 1])];
    const sobel = threes.map(dot([-1, 0, 1, -2, 0, 2, -1, 0, 1]));
    close(await x.sobel().toTypedArray(), sobel);
    close(await x.correlateSeparable(smooth, slope).toTypedArray(), sobel);
    close(await x.convolveSeparable(smooth, slope).neg().toTypedArray(), sobel);
    close(
      await x.convolve(slope, { axes: 0 }).toTypedArray(),
      threes.map((window) => window[1]! - window[7]!),
    );
    for (const sigma of [0.5, [0.5, 0.5]]) {
      const bell = grid(5, 5, (row, column) => Math.exp(-2 * ((row - 2) ** 2 + (column - 2) ** 2)));
      const expected = windows(values, 5, 5, "reflect").map((window) => dot(bell)(window) / sum(bell));
      close(await x.gaussian(sigma).toTypedArray(), expected);
    }
  },

  async "focal statistics take a box or a footprint"(ctx) {
    const values = randomIntegers(HEIGHT * WIDTH, 200, 6);
    const [x, fives] = [ctx.array(Uint8Array.from(values), SHAPE), windows(values, 5, 5, "clamp")];
    await holds(
      x.focal("median", 5, { edge: "clamp" }),
      fives.map((window) => Uint8Array.from(window).toSorted()[12]),
    );
    close(
      await x.focal("mean", [5, 5], { edge: "clamp" }).toTypedArray(),
      fives.map((window) => sum(window) / 25),
    );
    const cross = [0, 1, 0, 1, 1, 1, 0, 1, 0];
    const greatest = windows(values, 3, 3, "reflect").map((window) =>
      Math.max(...window.filter((_, tap) => cross[tap])),
    );
    await holds(x.focal("max", 3, { footprint: cross }), greatest);

    const line = ctx.array([1, 3, NaN, 3, 8]);
    await holds(line.focal("sum", 3, { skipNaN: true, constant: 10 }), [14, 4, 6, 11, 21]);
    await holds(line.focal("majority", 5, { inside: true }), [3]);
    await holds(line.focal("minMax", 5, { inside: true, skipNaN: true }), [1, 8]);
    const holed = line.withNodata(NaN);
    await holds(holed.focal("mean", 3, { skipOutside: true }).filled(0), [2, 2, 0, 5.5, 5.5]);
    const variance = holed.focal("variance", 5, { fillGaps: true, inside: true, parameter: 2 });
    close(await variance.filled(0).toTypedArray(), [13.375]);
  },

  async "resizes, cells, constants and rolls"(ctx) {
    const x = ctx.array(Uint8Array.of(1, 1, 7, 3, 1, 5, 3, 3), { shape: [2, 4] });
    await holds(x.resize([1, 2], "sum"), [8, 16]);
    await holds(x.resize([1, 2], "mode"), [1, 3]);
    same(x.resize(2, "nearest").dtype, "uint8");
    await holds(x.withNodata(1).resize([1, 2], "average").filled(0), [5, 4]);
    await holds(ctx.array([4, 8]).resize(4), [4, 5, 7, 8]);
    await holds(ctx.array([4, 8]).resize(4, "bilinear", { constant: 0 }), [3, 5, 7, 6]);
    const [rows, columns] = [ctx.array([0.5]), ctx.array([2.5, 9])];
    await holds(x.sample(rows, columns, "sum", { cell: [2, 2] }).filled(-1), [16, -1]);
    await holds(x.pad([[0, 1]], { constant: 9 }), [1, 1, 7, 3, 9, 1, 5, 3, 3, 9]);
    await holds(x.roll(1), [3, 1, 1, 7, 3, 1, 5, 3]);
    await holds(x.roll(-3, 0), [1, 5, 3, 3, 1, 1, 7, 3]);
  },

  async "a wrong window or method is refused"(ctx) {
    const x = ctx.zeros([4, 4]);
    await fails("argument", () => x.correlate(wrong([1, 2, 1])), /kernel/);
    await fails("argument", () => x.focal(wrong("middle"), 3), /median/);
    await fails("argument", () => x.focal("min", 2.5), /size/);
    await fails("shape", () => x.focal("min", 3, { footprint: [1] }), /footprint/);
    await fails("argument", () => x.gaussian(wrong("1")), /sigma/);
    await fails("argument", () => x.gaussian(1, wrong({ mode: "wrap" })), /mode/);
    await fails("argument", () => x.sobel(0, { edge: "wrap", constant: 1 }), /not both/);
    await fails("argument", () => x.sobel(0, { edge: "wrap", skipOutside: true }), /not both/);
    await fails("argument", () => x.pad([[1, -1]]), /widths/);
    await fails("argument", () => x.resize(2, wrong("linear")), /bilinear/);
    await fails("shape", () => x.resize([2, 2, 2]));
    await fails("shape", () => x.sample(ctx.zeros(2), ctx.zeros(3)), /broadcast/);
  },
};
