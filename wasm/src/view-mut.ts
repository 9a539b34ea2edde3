// Writing: mutable views, and the outputs and factors of products.

import { NDArray, operand, shared } from "./array.js";
import * as check from "./check.js";
import type { Operand } from "./elementwise.js";
import { algorithmsPut, type ArrayHandle } from "./generated/core.js";
import { indexed, type Indices } from "./indexing.js";
import { algorithms } from "./init.js";
import { keepNames, scope } from "./resource.js";
import { type Step, Views } from "./views.js";

/**
 * Part of an array, to be written. It holds no memory, and its shape is checked when it is used.
 * A write never shows in the array's clones, views or expressions: storage that they share is copied first.
 */
export class ViewMut extends Views<ViewMut> {
  /** @internal */
  readonly array: NDArray;
  /** @internal */
  readonly steps: Step[];

  /** @internal */
  constructor(array: NDArray, steps: Step[]) {
    super();
    this.array = array;
    this.steps = steps;
  }

  /** @internal */
  viewed(name: string, numbers: number[]): ViewMut {
    return new ViewMut(this.array, [...this.steps, { name, numbers }]);
  }

  /** Element `(i, j, …)` is at `offset + i × strides[0] + j × strides[1] + …`. No two may coincide. */
  strided(offset: number, shape: readonly number[], strides: readonly number[]): ViewMut {
    const extents = check.shape(shape, "shape");
    const steps = check.listOf(check.index, extents.length)(strides, "strides");
    return this.viewed("strided", [check.count(offset, "offset"), ...extents, ...steps]);
  }

  /** Writes a number to every element, or an array that is broadcast to the view. */
  assign(value: Operand): void {
    this.array.handle.assign(this.steps, operand(value, "value"));
  }

  /**
   * Writes values to the elements that `take` would read. They broadcast to its shape, and of several for one element
   * the last stays. Later calls see the write at once. If an index is out of range, nothing is written and the promise
   * rejects. In a recording there is no promise, and the array then carries that error.
   */
  put(indices: Indices, values: Operand, axis = 0): Promise<void> {
    return this.#put(false, () => indexed(indices, axis, values));
  }

  /** As `put`, for the elements that `takeAlongAxis` would read. */
  putAlongAxis(indices: Indices, values: Operand, axis = -1): Promise<void> {
    return this.#put(true, () => indexed(indices, axis, values));
  }

  #put(alongAxis: boolean, checked: () => object): Promise<void> {
    const { session } = this.array;
    const isRecorded = session.refusals !== undefined;
    const write = () => {
      algorithms.loadNow();
      const job = algorithmsPut(this.array.handle, this.steps, alongAxis, { ...checked(), isRecorded });
      return job && session.wait<void>(job);
    };
    return isRecorded ? write()! : (async () => write())();
  }

  /** Replaces the elements by an expression of them, in place. What `expression` makes is freed. */
  update(expression: (old: NDArray) => NDArray): void {
    let thrown: { error: unknown } | undefined;
    // An exception must not unwind through the module.
    const guarded = (old: ArrayHandle) => {
      try {
        return scope(() => shared(expression(this.array.wrap(old)), "the function's result"));
      } catch (error) {
        thrown = { error };
        return undefined;
      }
    };
    check.callback(expression, "expression");
    try {
      const { handle } = this.array;
      this.array.lend(() => handle.update(this.steps, guarded));
    } catch (error) {
      throw thrown ? thrown.error : error;
    }
  }
}

/** What a call writes: an array, or a mutable view of one. */
export type Output = NDArray | ViewMut;

export function output(value: unknown, name: string): ViewMut {
  if (value instanceof NDArray) return value.viewMut();
  return value instanceof ViewMut ? value : check.refuse(name, "an NDArray or a ViewMut", value);
}

/**
 * Where the matrices of a product lie in an array. With `offset`, `ld` or `stride` the array is plain memory, as in
 * BLAS: element `(i, j)` of matrix `b` is at `offset + b × stride + i × ld + j`.
 */
export interface MatMulOperand<A> {
  array: A;
  transposed?: boolean;
  columnMajor?: boolean;
  offset?: number;
  ld?: number;
  /** From one matrix of a batch to the next; 0 uses one matrix for all. */
  stride?: number;
}

export type Factor = NDArray | MatMulOperand<NDArray>;
export type ProductOutput = Output | MatMulOperand<Output>;

function placed<A>(value: unknown, name: string, take: check.Check<A>) {
  const given = value instanceof NDArray || value instanceof ViewMut ? { array: value } : value;
  const { boolean, count } = check;
  const checks = { array: take, transposed: boolean, columnMajor: boolean, offset: count, ld: count, stride: count };
  const { array, ...placement } = check.options(given, checks, name);
  return { array: array ?? check.refuse(name, "an array, or an object with one", value), ...placement };
}

export function factor(value: unknown, name: string): object {
  return placed(value, name, shared);
}

/** The handle to write, and the steps and placement within it. */
export function productOutput(value: unknown, name: string): [ArrayHandle, object] {
  const { array: view, ...placement } = placed(value, name, output);
  return [view.array.handle, { ...placement, steps: view.steps }];
}

keepNames({ ViewMut });
