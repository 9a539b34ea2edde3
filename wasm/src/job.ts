// Running the module's jobs so that the page stays alive, and ending them early.

import * as check from "./check.js";
import { Job } from "./generated/core.js";

export interface SignalOptions {
  /** Ends the call when it is aborted. The promise then rejects with the signal's `reason`. */
  signal?: AbortSignal | undefined;
}

/** By its tag and not by `instanceof`, so that a signal from another frame counts. */
const abortSignal: check.Check<AbortSignal> = (value, name) =>
  Object.prototype.toString.call(value) === "[object AbortSignal]"
    ? (value as AbortSignal)
    : check.refuse(name, "an AbortSignal", value);

export const SIGNAL = { signal: abortSignal };

/** Jobs may together keep the thread for this long before input, timers and painting get their turn. */
const SLICE_MILLISECONDS = 8;

let busyMilliseconds = 0;
let pause: Promise<void> | undefined;

/** A message, because browsers delay nested timers by 4 ms, and by a second in a hidden tab. */
function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.addEventListener("message", () => {
      port1.close();
      resolve();
    });
    port1.start();
    port2.postMessage(undefined);
  });
}

async function breathe(): Promise<void> {
  await nextTask();
  [busyMilliseconds, pause] = [0, undefined];
}

/** Runs a job to its value. CPU work wakes itself at once, and promises alone would never leave the current task. */
export async function finish<T>(job: Job, signal?: AbortSignal): Promise<T> {
  let [state, woken]: [unknown, Promise<void>] = [job, Promise.resolve()];
  let resume: (() => void) | undefined;
  const wake = () => resume?.();
  signal?.addEventListener("abort", wake);
  try {
    while (state instanceof Job) {
      const rest = state;
      await woken;
      // oxlint-disable-next-line no-unmodified-loop-condition -- the pause resets it
      while (busyMilliseconds > SLICE_MILLISECONDS) await (pause ??= breathe());
      if (signal?.aborted) {
        rest.free();
        throw signal.reason;
      }
      woken = new Promise((resolve) => (resume = resolve));
      const start = performance.now();
      state = rest.step(wake);
      busyMilliseconds += performance.now() - start;
    }
    return state as T;
  } finally {
    signal?.removeEventListener("abort", wake);
  }
}
