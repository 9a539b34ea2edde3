// Sparse matrices.

import { array, NDArray } from "./array.js";
import * as check from "./check.js";
import { type DType, dtype } from "./dtype.js";
import type { PlanHandle, SparseHandle } from "./generated/core.js";
import { keepNames, Resource } from "./resource.js";
import type { Session } from "./runtime.js";

/** The conjugate transpose of a real matrix is its transpose. */
export type TransposeMode = "none" | "transpose" | "conjugate_transpose";

export interface SpmvOptions {
  /** What is done to the sparse matrix first. */
  modeA?: TransposeMode;
  /** The factor of the product; 1 by default. */
  alpha?: number;
  /** The factor of what the output holds; 0 by default, with which that is not read. */
  beta?: number;
  /** The type of all products and sums. */
  computeType?: "float32" | "float64";
  /** A plan for the same matrix, mode, compute type and number of columns. */
  plan?: SparsePlan;
}

export interface SpmmOptions extends SpmvOptions {
  /** What is done to the dense matrix first. */
  modeB?: TransposeMode;
  /** The columns of op(B) and C, where B's own axes do not give them. */
  columns?: number;
}

/** A matrix of floats that stores only its entries. */
export class SparseMatrix extends Resource {
  readonly dtype: DType;
  readonly shape: readonly [number, number];
  /** The number of stored entries. */
  readonly nnz: number;
  readonly #session: Session;

  /** @internal */
  constructor(handle: SparseHandle, session: Session) {
    super(handle);
    const [rows = 0, columns = 0, nnz = 0] = handle.sizes();
    this.dtype = handle.dtype() as DType;
    this.shape = Object.freeze([rows, columns] as const);
    this.nnz = nnz;
    this.#session = session;
  }

  /** @internal */
  get handle(): SparseHandle {
    return this.held();
  }

  transpose(): SparseMatrix {
    return new SparseMatrix(this.handle.transpose(), this.#session);
  }

  cast(type: DType): SparseMatrix {
    return new SparseMatrix(this.handle.cast(dtype(type, "type")), this.#session);
  }

  toDense(): NDArray {
    return new NDArray(this.handle.toDense(), this.#session);
  }

  toCsr(): { offsets: NDArray<"uint32">; columns: NDArray<"uint32">; values: NDArray } {
    const [offsets, columns, values] = this.handle.toCsr();
    return {
      offsets: new NDArray(offsets, this.#session),
      columns: new NDArray(columns, this.#session),
      values: new NDArray(values, this.#session),
    };
  }

  /** The product with a dense matrix or a vector, as a new array. */
  matmul(dense: NDArray): NDArray {
    return new NDArray(this.handle.matmul(array(dense, "dense").handle), this.#session);
  }
}

/** The analysis and workspace of a sparse product, made once and reused. */
export class SparsePlan extends Resource {
  /** The memory that it holds. */
  readonly bytes: number;
  /** Whether the rows are so uneven that the product runs by merge path. */
  readonly isMergePath: boolean;

  /** @internal */
  constructor(handle: PlanHandle) {
    super(handle);
    this.bytes = handle.bytes();
    this.isMergePath = handle.isMergePath();
  }

  /** @internal */
  get handle(): PlanHandle {
    return this.held();
  }
}

export function sparse(value: unknown, name: string): SparseHandle {
  return value instanceof SparseMatrix ? value.handle : check.refuse(name, "a SparseMatrix", value);
}

function plan(value: unknown, name: string): PlanHandle {
  return value instanceof SparsePlan ? value.handle.share() : check.refuse(name, "a SparsePlan", value);
}

export const SPMV = { modeA: check.text, alpha: check.number, beta: check.number, computeType: dtype, plan };
export const SPMM = { ...SPMV, modeB: check.text, columns: check.count };

keepNames({ SparseMatrix, SparsePlan });
