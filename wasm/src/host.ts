// What the WebAssembly modules import.

import { type ErrorCode, TreefoldError } from "./error.js";

/** Bytes in one queue write, which bounds the browser's staging memory. */
const WRITE_BYTES = 16 << 20;
/** CPU work may keep the thread for this many milliseconds before input and painting get their turn. */
const SLICE_MILLISECONDS = 8;

export function makeError(code: ErrorCode, message: string): TreefoldError {
  return new TreefoldError(code, message);
}

export function reportPanic(message: string): never {
  throw new TreefoldError("internal", `a bug in treefold: ${message}`);
}

export function writeBuffer(queue: GPUQueue, buffer: GPUBuffer, bytes: Uint8Array<ArrayBuffer>): void {
  const words = bytes.length - (bytes.length % 4);
  for (let start = 0; start < words; start += WRITE_BYTES) {
    queue.writeBuffer(buffer, start, bytes.subarray(start, Math.min(words, start + WRITE_BYTES)));
  }
  if (words < bytes.length) {
    const lastWord = new Uint8Array(4);
    lastWord.set(bytes.subarray(words));
    queue.writeBuffer(buffer, words, lastWord);
  }
}

/** A message, because browsers delay nested timers by 4 ms, and by a second in a hidden tab. */
export function nextTask(): Promise<void> {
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

let sliceStart = 0;

export async function breathe(): Promise<void> {
  if (performance.now() - sliceStart > SLICE_MILLISECONDS) {
    await nextTask();
    sliceStart = performance.now();
  }
}
