// Long calls: the page stays alive meanwhile, and a signal ends them.

import { type Context, scope, type SignalOptions } from "treefold";
import { assert, type Cases, fails, randomFloats, same } from "./support.js";

type Call = (options: SignalOptions) => Promise<unknown>;

const REASON = new Error("enough");

async function isAborted(call: Promise<unknown>, name: string): Promise<void> {
  const outcome = await call.catch((error: unknown) => error);
  assert(outcome === REASON, `${name} was not aborted, but gave ${outcome instanceof Error ? outcome : "its value"}`);
}

/** Calls that would each take seconds, on an array that takes little memory. */
function longCalls(ctx: Context): Record<string, Call> {
  const row = ctx.array(randomFloats(1 << 13, 1));
  const slow = row
    .broadcastTo([1 << 13, 1 << 13])
    .sin()
    .exp()
    .tanh()
    .log1p()
    .cos()
    .atan();
  const square = row.slice(":2048").broadcastTo([2048, 2048]);
  return {
    stats: (options) => slow.stats(options),
    sum: (options) => slow.sum(options),
    along: (options) => scope(() => slow.along(0).max().toTypedArray(options)),
    statsAlong: (options) => slow.along(1).stats(options),
    histogram: (options) => slow.histogram(options),
    median: (options) => slow.median(options),
    toTypedArray: (options) => slow.slice(":2048").toTypedArray(options),
    eval: (options) => scope(() => slow.slice(":2048").eval().ready(options)),
    matmul: (options) => scope(() => square.matmul(square).get([0, 0], options)),
    async stream(options) {
      const stream = ctx.statsStream("float32", options);
      await stream.push(slow).catch(() => undefined);
      return stream.finish();
    },
  };
}

export const onCpu: Cases = {
  async "a timer runs during long work, and can end it"(ctx) {
    for (const [name, call] of Object.entries(longCalls(ctx))) {
      const controller = new AbortController();
      // Several turns, since the first may come before the work starts.
      let turns = 0;
      const timer = setInterval(() => ++turns === 3 && controller.abort(REASON), 1);
      await isAborted(call({ signal: controller.signal }), name).finally(() => clearInterval(timer));
      same(await ctx.array([1, 2]).sum(), 3);
    }
  },

  async "many short calls let a timer run too"(ctx) {
    using x = ctx.array(randomFloats(1 << 16, 2));
    let hasRun = false;
    setTimeout(() => (hasRun = true), 1);
    for (let calls = 0; !hasRun; calls++) {
      assert(calls < 20_000, "the timer never ran");
      await x.stats();
    }
  },
};

export const cases: Cases = {
  async "an aborted signal ends a call, and no other"(ctx) {
    const x = ctx.array(Uint8Array.of(1, 2, 3, 4), { shape: [2, 2] });
    const calls: Call[] = [
      (options) => x.stats(options),
      (options) => x.mode(options),
      (options) => x.bincount(options),
      (options) => x.quantiles([0.5], options),
      (options) => x.get([0, 0], options),
      (options) => x.toTypedArray(options),
      (options) => x.upload(options),
      (options) => x.ready(options),
      (options) => x.cast("float32").toSparse(options),
      (options) => ctx.statsStream("uint8", options).push(Uint8Array.of(1)),
      (options) => ctx.selftest(options),
    ];
    for (const call of calls) await isAborted(call({ signal: AbortSignal.abort(REASON) }), String(call));
    const controller = new AbortController();
    const [ended, spared] = [x.stats({ signal: controller.signal }), x.stats()];
    // On a GPU both now wait for it.
    if (ctx.gpuDevice) await Promise.resolve();
    controller.abort(REASON);
    await isAborted(ended, "stats");
    same((await spared).sum, 10);
    await fails("argument", () => x.stats({ signal: controller as never }), /AbortSignal/);
  },
};
