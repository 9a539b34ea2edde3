// Functions and reductions that the page writes in WGSL.

import { Context } from "treefold";
import { type Cases, fails, generator, holds, same } from "./support.js";

const TEXT = `
  fn helper(x: f32, slope: f32) -> f32 { return slope * x; }
  fn leaky(x: f32, slope: f32) -> f32 { return max(x, helper(x, slope)); }
  struct State { sum: f32, count: u32 }
  fn identity() -> State { return State(0.0, 0u); }
  fn lift(x: f32) -> State { return State(x, 1u); }
  fn merge(a: State, b: State) -> State { return State(a.sum + b.sum, a.count + b.count); }
  fn finish(state: State) -> f32 { return state.sum + f32(state.count); }`;

const open = () => Context.create({ device: "gpu", interop: true, poison: true });
const leaky = (x: number) => Math.max(x, x / 4);
const total = (values: number[]) => values.reduce((sum, x) => sum + x + 1, 0);

export const cases: Cases = {
  async "a function and a reduction in WGSL run on every domain"() {
    using ctx = await open();
    const [f, r, next] = [await ctx.wgslFunction(TEXT, "leaky"), await ctx.wgslReduction(TEXT), generator(1)];
    const values = Array.from({ length: 3 * 1001 }, () => Math.floor(next() * 20) - 10);
    const [y, expected] = [f.apply(ctx.array(Int16Array.from(values)), 0.25), values.map(leaky)];
    await holds(y, expected);
    same(await y.reduceWith(r), total(expected));
    same(await y.reduceWith(r, { nodata: 3 }), total(expected.filter((x) => x !== 3)));
    await holds(y.reduceWith(r, { onDevice: true }), [total(expected)]);
    const rows = [0, 1, 2].map((row) => total(expected.slice(row * 1001, (row + 1) * 1001)));
    await holds(y.reshape([3, 1001]).along(1).reduceWith(r), rows);
    await holds(y.bySegments({ offsets: [0, 1001, 1001, 2002] }).reduceWith(r), [rows[0], 0, rows[1]]);
    const row = ctx.array([-4, 2], { shape: [1, 2] });
    await holds(f.apply(row, 0.25).matmul(row.transpose()), [8]);
  },

  async "operators in WGSL are recorded"() {
    using ctx = await open();
    const [f, r] = [await ctx.wgslFunction(TEXT, "leaky"), await ctx.wgslReduction(TEXT)];
    const [x, out] = [ctx.array([-4, 2]), ctx.full(1, NaN)];
    const recording = ctx.record(() => f.apply(x, 0.25).reduceWith(r, { out }));
    x.set([0], -8);
    recording.run();
    await holds(out, [total([-2, 2])]);
  },

  async "a mistake in WGSL has its line and column"(plain) {
    using ctx = await open();
    const wrong = "// größer\nfn f(x: f32) -> f32 {\n  return x * gain;\n}";
    await fails("wgsl", () => ctx.wgslFunction(wrong, "f"), /line 3, column 14: .*gain/);
    await fails("wgsl", () => ctx.wgslFunction("var<private> n: u32;", "f"), /line 1, column 1: .*variable/);
    await fails("wgsl", () => ctx.wgslFunction(TEXT, "merge"), /`merge` must take 1 to 6/);
    await fails("wgsl", () => ctx.wgslReduction(TEXT.replace("finish", "end")), /no function `finish`/);
    await fails("unsupported", () => plain.wgslReduction(TEXT), /interop/);
    await fails("argument", () => ctx.array([1]).reduceWith(TEXT as never), /WgslReduction/);
    const f = await ctx.wgslFunction(TEXT, "leaky");
    await fails("argument", () => f.apply(1, 2), /one operand/);
    using cpu = await Context.create({ device: "cpu" });
    await fails("unsupported", () => f.apply(cpu.array([1]), 2).sum(), /no CPU closure/);
  },
};
