// What the WebAssembly modules import.

import { type ErrorCode, TreefoldError } from "./error.js";

/** Bytes in one queue write, which bounds the browser's staging memory. */
const WRITE_BYTES = 16 << 20;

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

/** Sets a property, and gives the function that undoes that. */
export function define(target: object, name: string, value: unknown): () => void {
  const before = Object.getOwnPropertyDescriptor(target, name);
  Object.defineProperty(target, name, { value, configurable: true, writable: true });
  return () => (before ? Object.defineProperty(target, name, before) : Reflect.deleteProperty(target, name));
}

export function answerOnce(target: object, method: string, value: unknown): void {
  const undo = define(target, method, () => {
    undo();
    return value;
  });
}

/** C's `fmod`, to the bit. */
export const remainder = (x: number, y: number): number => x % y;
