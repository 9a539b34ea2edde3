// Exact statistics, as summaries on the host or as an array on the device.

import type { NDArray } from "./array.js";
import * as check from "./check.js";
import { type DType, dtype } from "./dtype.js";
import { TreefoldError } from "./error.js";
import { interopStats, type Job } from "./generated/core.js";
import type { DeliveryOptions } from "./reduction.js";
import { output } from "./view-mut.js";

export interface StatsOptions extends Pick<DeliveryOptions, "onDevice" | "out" | "signal"> {
  /** The float type that each figure of an array is rounded to, once: that of `out`, or else `float64`. */
  dtype?: DType;
  /** What an array's variance and standard deviation take off the count; 0 by default. */
  ddof?: number;
}

/** @internal A function, since `output` may not exist yet when this module loads. */
export const statsChecks = () => ({ onDevice: check.boolean, out: output, dtype, ddof: check.count });

/** @internal The handle of the array, if the options ask for one, and otherwise the job or the promise of `onHost`. */
export function statistics(
  source: NDArray,
  options: check.Checked<ReturnType<typeof statsChecks>>,
  onHost: () => Job | Promise<unknown>,
): unknown {
  if (options.onDevice) {
    source.session.checkInterop("an array of statistics");
    const type = options.dtype ?? options.out?.array.dtype ?? "float64";
    return interopStats(source.handle, options, type, options.ddof ?? 0);
  }
  if (options.dtype === undefined && options.ddof === undefined) return onHost();
  throw new TreefoldError("argument", "invalid argument: dtype and ddof need the option onDevice or out");
}
