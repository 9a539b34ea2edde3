// Arrays in which some elements have no value.

import { concat } from "treefold";
import { type Cases, fails, holds, same } from "./support.js";

export const cases: Cases = {
  async "views, operations and writes carry what has no value"(ctx) {
    const raw = ctx.array(Int16Array.of(1, -9, 3, 4, 5, 6), { shape: [2, 3] });
    const x = raw.withNodata(-9).withMask(raw.notEqual(5));
    same([raw.isMasked, x.isMasked, x.mul(2).isMasked, x.filled(0).isMasked], [false, true, true, false]);
    await holds(x.hasValue(), [1, 0, 1, 1, 0, 1]);
    await holds(x.transpose().mul(2).filled(-1), [2, 8, -1, -1, 6, 12]);
    await holds(x.add(raw.withNodataRange(3, 4)).eval().filled(NaN), [2, NaN, NaN, NaN, NaN, 12]);
    await holds(concat([x.slice(0), raw.slice(1)]).filled(0), [1, 0, 3, 4, 5, 6]);
    await holds(x.filled(raw.neg()), [1, 9, 3, 4, -5, 6]);
    await holds(x.unmasked(), [1, -9, 3, 4, 5, 6]);
    const { count, sum, nodataCount } = await x.stats();
    same([count, sum, nodataCount, await x.median()], [4, 14, 2, 3.5]);
    x.set([0, 1], 2);
    await holds(x.filled(0), [1, 2, 3, 4, 0, 6]);
  },

  async "a masked array is not read or multiplied until it is filled"(ctx) {
    const x = ctx.array([1, NaN, 3, 4], { shape: [2, 2] }).withNodata(NaN);
    for (const use of [() => x.toTypedArray(), () => x.get([0, 1]), () => x.matmul(x), () => x.toSparse()]) {
      await fails("argument", use, /filled/);
    }
    await fails("type", () => x.withMask(x.filled(0)));
    await fails("shape", () => x.withMask(ctx.zeros(3, { dtype: "bool" })));
    await fails("argument", () => x.withNodata("1" as never));
  },
};
