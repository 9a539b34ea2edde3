// The way into `algorithms.wasm`, which the first call that needs it fetches.

import type { NDArray } from "./array.js";
import { algorithmsCall, ArrayHandle, type Job } from "./generated/core.js";
import { algorithms } from "./init.js";
import type { SignalOptions } from "./job.js";

/** Arrays in place of the handles, alone or in lists. */
function wrapped(source: NDArray, result: unknown): unknown {
  if (Array.isArray(result)) return result.map((each) => wrapped(source, each));
  return result instanceof ArrayHandle ? source.wrap(result) : result;
}

/** @internal Makes a call that gives arrays at once. */
export function computed<R>(source: NDArray, name: string, options: object): R {
  algorithms.loadNow();
  return wrapped(source, algorithmsCall(source.handle.share(), name, options)) as R;
}

/** @internal Runs the job that `start` makes of the array as it is now, once the part is there or has failed `anyway`. */
export async function afterLoading<R>(
  source: NDArray,
  { signal }: SignalOptions,
  start: (handle: ArrayHandle) => Job,
  anyway = false,
): Promise<R> {
  source.session.checkNotRecording("a call that gives a promise");
  const handle = source.handle.share();
  try {
    // The page could change its memory during a pause.
    if (source.session.sharesMemory) algorithms.loadNow();
    else if (!algorithms.isLoaded) await algorithms.load();
  } catch (error) {
    if (!anyway) {
      handle.free();
      throw error;
    }
  }
  try {
    return wrapped(source, await source.session.wait(start(handle), signal)) as R;
  } finally {
    handle.free();
  }
}

/** @internal Makes a call that gives a promise. */
export function awaited<R>(
  source: NDArray,
  name: string,
  options: SignalOptions & Record<string, unknown>,
): Promise<R> {
  return afterLoading(source, options, (handle) => algorithmsCall(handle.share(), name, options) as Job);
}
