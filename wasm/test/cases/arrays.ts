import { apply, concat, Context, type NDArray, scope, stack } from "treefold";
import { assert, type Cases, close, fails, holds, randomFloats, same } from "./support.js";

export const cases: Cases = {
  async "every typed array comes back as it went in"(ctx) {
    const narrow = [
      Uint8Array,
      Int8Array,
      Uint16Array,
      Int16Array,
      Uint32Array,
      Int32Array,
      Float32Array,
      Float64Array,
    ];
    const wide = [BigInt64Array.of(1n, -(2n ** 63n), 3n, 4n), BigUint64Array.of(1n, 2n ** 64n - 1n, 3n, 4n)];
    for (const whole of [...narrow.map((type) => type.of(9, -1, 2.5, 100)), ...wide]) {
      const values = whole.subarray(1);
      const back = await ctx.array(values).toTypedArray();
      same([back.constructor.name, back], [values.constructor.name, values]);
    }
    await holds(ctx.array(Uint8Array.of(0, 7, 1), { dtype: "bool" }), [0, 1, 1]);
    await holds(ctx.array(Uint16Array.of(0x3c00, 0xc000), { dtype: "float16" }).cast("float32"), [1, -2]);
    await holds(ctx.array([1, 2n ** 60n], { dtype: "int64" }), [1n, 2n ** 60n]);
    await holds(ctx.array([]), []);
  },

  async "an array is a copy of its values"(ctx) {
    const values = Float32Array.of(1, 2, 3);
    const x = ctx.array(values);
    values.fill(0);
    await holds(x, [1, 2, 3]);
  },

  async "arrays are made from a few numbers"(ctx) {
    await holds(ctx.zeros([2, 1]), [0, 0]);
    await holds(ctx.full(2, -3, { dtype: "int8" }), [-3, -3]);
    await holds(ctx.range(5, 0, -2, { dtype: "int32" }), [5, 3, 1]);
    await holds(ctx.linspace(0, 1, 5), [0, 0.25, 0.5, 0.75, 1]);
    await holds(ctx.identity(2), [1, 0, 0, 1]);
    const [uniform, normal] = await Promise.all([ctx.uniform(1e5, { seed: 7 }).stats(), ctx.normal(1e5).stats()]);
    close([uniform.mean, uniform.variance, normal.mean, normal.variance], [1 / 2, 1 / 12, 0, 1], 0.02);
    assert((await ctx.uniform(1e5, { seed: 8n }).stats()).sum !== uniform.sum, "the seed changes the values");
    const [a, b] = [ctx.array([1, 2]), ctx.array([3, 4])];
    await holds(concat([a, b, a]), [1, 2, 3, 4, 1, 2]);
    await holds(stack([a, b], -1), [1, 3, 2, 4]);
  },

  async "views follow NumPy"(ctx) {
    const a = ctx.array([0, 1, 2, 3, 4, 5], { shape: [2, 3] });
    await holds(a.slice(":", "::-2"), [2, 0, 5, 3]);
    await holds(a.slice(-1, { start: 1 }), [4, 5]);
    same(a.slice("...", null, ":99999999999").shape, [2, 1, 3]);
    for (const swapped of [a.transpose(), a.permute([1, 0]), a.swapAxes(0, -1)])
      await holds(swapped, [0, 3, 1, 4, 2, 5]);
    await holds(a.flip(0).reshape(6), [3, 4, 5, 0, 1, 2]);
    await holds(a.diagonal(1).unsqueeze(0).broadcastTo([2, 2]), [1, 5, 1, 5]);
    await holds(a.slice("0:1").squeeze(0).contiguous(), [0, 1, 2]);
    await holds(a.vector(3, 1, -2), [5, 3, 1]);
    same(await a.get([1, -1]), 5);
  },

  async "arrays are copied, reinterpreted and reshaped with -1"(ctx) {
    const x = ctx.array([1, -2, 0.5, 0, 3, 4]);
    const bits = new Uint32Array(Float32Array.of(1, -2, 0.5, 0, 3, 4).buffer);
    same(await x.bitcast("uint32").toTypedArray(), bits);
    await holds(ctx.array(bits).bitAnd(0x7fffffff).bitcast("float32"), [1, 2, 0.5, 0, 3, 4]);
    await fails("type", () => x.bitcast("uint16"));
    same([x.reshape([-1, 2]).shape, x.reshape([3, -1]).reshape(-1).shape], [[3, 2], [6]]);
    await fails("shape", () => x.reshape([4, -1]));
    await fails("argument", () => x.reshape(-2));
    const copy = x.slice("::2").copy();
    x.viewMut().reshape([2, -1]).slice(1).assign(9);
    await holds(copy, [1, 0.5, 3]);
    await holds(x, [1, -2, 0.5, 9, 9, 9]);
  },

  async "functions of one array agree with Math"(ctx) {
    const values = randomFloats(67, 1).map((value) => 0.5 + 0.4 * value);
    const x = ctx.array(values);
    const rounding = ["abs", "sign", "floor", "ceil", "trunc", "round"] as const;
    const powers = ["sqrt", "exp", "expm1", "log", "log2", "log10", "log1p"] as const;
    const angles = ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "atanh"] as const;
    for (const name of [...rounding, ...powers, ...angles]) {
      close(await x[name]().toTypedArray(), Array.from(values, Math[name]), 1e-5, name);
    }
    const others = Array.from(values, (value) => -Math.log(2 ** Math.acosh(value + 2)) / Math.log(3));
    close(await x.add(2).acosh().exp2().log(3).neg().toTypedArray(), others);
    const odd = ctx.array([NaN, -Infinity, 0]);
    await holds(stack([odd.isNaN(), odd.isInf(), odd.isFinite(), odd.not()]), [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1]);
  },

  async "angles of float64 keep their digits, however large"() {
    using ctx = await Context.create({ device: "cpu" });
    const [x, half] = [ctx.array(Float64Array.of(1e22)), ctx.array(Float64Array.of(0.5))];
    const results = concat([x.sin(), x.cos(), x.tan(), half.asin(), half.acos(), half.mul(2).atan()]);
    const [sine, cosine] = [-0.8522008497671888, 0.5232147853951389];
    close(await results.toTypedArray(), [sine, cosine, sine / cosine, Math.PI / 6, Math.PI / 3, Math.PI / 4], 1e-15);
  },

  async "operations of two operands broadcast and keep the type"(ctx) {
    const [x, y] = [ctx.array(Int32Array.of(-7, 0, 2)), ctx.array(Int32Array.of(2))];
    const expected = [
      [x.add(y).mul(3).sub(1), [-16, 5, 11]],
      [apply("sub", 1, x).pow(y), [64, 1, 1]],
      [concat([x.floorDiv(y), x.remainder(y), x.minimum(1), x.maximum(1)]), [-4, 0, 1, 1, 0, 0, -7, 0, 1, 1, 1, 2]],
      [concat([x.equal(y), x.notEqual(y), x.less(0), x.lessEqual(0)]), [0, 0, 1, 1, 1, 0, 1, 0, 0, 1, 1, 0]],
      [
        concat([x.greater(0), x.greaterEqual(0), x.and(y), x.or(y), x.xor(y)]),
        [0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 0, 1, 0],
      ],
      [concat([x.bitAnd(3), x.bitOr(1), x.bitXor(y), x.invert()]), [1, 0, 2, -7, 1, 3, -5, 2, 0, 6, -1, -3]],
      [concat([x.shiftLeft(y), x.shiftRight(1)]), [-28, 0, 8, -4, 0, 1]],
      [x.less(0).select(y, x.clamp(1, 5)), [2, 1, 2]],
    ] as const;
    for (const [array, values] of expected) await holds(array, [...values]);
    same(x.mul(2).dtype, "int32");
    const z = ctx.array([3]);
    close(await concat([z.div(2), z.hypot(4), z.atan2(-3)]).toTypedArray(), [1.5, 5, 0.75 * Math.PI]);
  },

  async "writes reach the array and none of its clones"(ctx) {
    const a = ctx.zeros([2, 3]);
    const [clone, pending] = [a.clone(), a.toTypedArray()];
    a.viewMut()
      .slice(":", "::2")
      .assign(ctx.array([1, 2]));
    a.viewMut().transpose().slice(1).assign(7);
    a.set([1, 0], -1);
    a.viewMut().strided(2, [2], [3]).assign(a.slice(":", 0));
    await holds(a, [1, 7, 1, -1, 7, -1]);
    await holds(clone, [0, 0, 0, 0, 0, 0]);
    same(await pending, [0, 0, 0, 0, 0, 0]);
  },

  async "an update runs in place, and survives its function's exception"(ctx) {
    const a = ctx.array([1, 2, 3]);
    const before = ctx.counters().bytesRequested;
    a.viewMut().update((old) => old.mul(old).add(1));
    same(ctx.counters().bytesRequested, before);
    await fails("shape", () => a.viewMut().update((old) => old.reshape(5)));
    await fails("argument", () => a.viewMut().update((old) => old.add(a)), /being written/);
    await holds(a, [2, 5, 10]);
  },

  async "a scope frees all but what it returns"(ctx) {
    const x = ctx.array([1, 2]);
    let inner: NDArray = x;
    const { kept } = scope(() => {
      inner = x.add(1);
      return { kept: scope(() => inner.mul(2).eval()) };
    });
    await fails("freed", () => inner.sum());
    await holds(kept, [4, 6]);
    same(await scope(() => x.mul(3).sum()), 9);
  },
};
