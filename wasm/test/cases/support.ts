// Assertions and data for cases that run in every host.

import { Context, type ErrorCode, type NDArray, TreefoldError } from "treefold";

export type Cases = Record<string, (ctx: Context) => Promise<void>>;

function show(value: unknown): string {
  const plain = (_: string, part: unknown) => {
    if (ArrayBuffer.isView(part)) return Array.from(part as Uint8Array);
    return typeof part === "object" ? part : `${typeof part} ${Object.is(part, -0) ? "-0" : String(part)}`;
  };
  return JSON.stringify(value, plain);
}

export function assert(condition: boolean, message: string): void {
  if (!condition) throw new Error(message);
}

export function same(actual: unknown, expected: unknown): void {
  assert(
    show(actual) === show(expected),
    `expected ${show(expected).slice(0, 400)}, got ${show(actual).slice(0, 400)}`,
  );
}

/** Within `tolerance`, relative to the expected value or to 1, whichever is greater. */
export function close(actual: ArrayLike<unknown>, expected: ArrayLike<number>, tolerance = 1e-5, what = ""): void {
  same(actual.length, expected.length);
  Array.from(expected).forEach((wanted, index) => {
    const got = Number(actual[index]);
    const isClose = Object.is(got, wanted) || Math.abs(got - wanted) <= tolerance * Math.max(1, Math.abs(wanted));
    assert(isClose, `${what} at ${index}: expected ${wanted}, got ${got}`);
  });
}

export async function holds(array: NDArray, expected: unknown[]): Promise<void> {
  same(await array.toTypedArray(), expected);
}

export async function fails(code: ErrorCode, call: () => unknown, message = /./): Promise<void> {
  try {
    await call();
  } catch (error) {
    const isRight = error instanceof TreefoldError && error.code === code && message.test(error.message);
    return assert(isRight, `${call} should fail with ${code}, not with ${(error as TreefoldError).code}: ${error}`);
  }
  throw new Error(`${call} should fail with ${code}`);
}

/** Seeded numbers from 0 up to 1. */
export function generator(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) / 2 ** 24;
  };
}

/** Seeded values from -1 up to 1. */
export function randomFloats(length: number, seed: number): Float32Array {
  const next = generator(seed);
  return new Float32Array(length).map(() => 2 * next() - 1);
}

/** Seeded integers from 0 up to `end`. */
export function randomIntegers(length: number, end: number, seed: number): number[] {
  const next = generator(seed);
  return Array.from({ length }, () => Math.floor(next() * end));
}

/** As `holds`, whatever the type of the elements. */
export async function holdsNumbers(array: NDArray, expected: ArrayLike<number>): Promise<void> {
  close(await array.toTypedArray(), expected, 0, String(array));
}

export function rowsOf<T>(values: T[], length: number): T[][] {
  return Array.from({ length: values.length / length }, (_, row) => values.slice(row * length, (row + 1) * length));
}

/** What a caller without type checks may pass. */
export const wrong = (value: unknown) => value as never;

/** The context, and for a GPU another with the kernels that hardware takes. */
export async function withEveryTuning(ctx: Context): Promise<Context[]> {
  return ctx.gpuDevice ? [ctx, await Context.create({ device: "gpu", deviceClass: "nvidia", poison: true })] : [ctx];
}
