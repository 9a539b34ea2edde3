// The methods of an array that reduce all of it.

import { type NDArray, shared } from "./array.js";
import * as check from "./check.js";
import type { ArrayHandle, Job } from "./generated/core.js";
import { TABLE } from "./generated/reductions.js";
import { SIGNAL } from "./job.js";
import { NODATA, oneNodata, toValue, type Value } from "./options.js";
import { argumentsOf, install, placed, type Reduced, type ReduceOptions, type Row } from "./reduction.js";
import { output } from "./view-mut.js";

type Named = Pick<Row, "name" | "dtype">;

const FLAGS = { skipNaN: check.boolean, exact: check.boolean, onDevice: check.boolean, bigint: check.boolean };
const CHECKS = { ...NODATA, mask: shared, ...FLAGS, out: output, ...SIGNAL };

const checked = (given: unknown) => oneNodata(check.options(given, CHECKS));

async function value(source: NDArray, { name, dtype }: Named, given: unknown, extra?: () => object) {
  const options = checked(given);
  const job = source.handle.reduce(name, { ...options, ...extra?.() }) as Job;
  const result = await source.session.wait<number | bigint | (number | bigint)[]>(job, options.signal);
  const convert = (each: number | bigint) => (dtype === "bool" ? Boolean(each) : toValue(each, options.bigint));
  return Array.isArray(result) ? result.map(convert) : convert(result);
}

/** `extra` checks the other arguments, late enough for a failure to become a rejection. */
function reduced<R>(source: NDArray, reduction: Named, given: unknown, extra?: () => object): R {
  const { onDevice, out } = (given ?? {}) as ReduceOptions;
  if (onDevice !== true && out === undefined) return value(source, reduction, given, extra) as R;
  const options = checked(given);
  if (options.signal) check.refuse("signal", "left out of a call that does not wait", options.signal);
  const handle = source.handle.reduce(reduction.name, { ...options, ...extra?.(), onDevice: true }) as ArrayHandle;
  return placed(source.wrap(handle), options.out) as R;
}

/** BLAS's reductions. Those of the crate's table are installed below. */
export abstract class Reductions {
  /** The row-major index of the first element of least magnitude. */
  iamin<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O, Value<O>, "int64"> {
    return reduced(this, { name: "iamin" }, options);
  }

  /** The row-major index of the first element of greatest magnitude. */
  iamax<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O, Value<O>, "int64"> {
    return reduced(this, { name: "iamax" }, options);
  }

  /** `Σ x[i] × y[i]` over all elements of two arrays of one shape. */
  dot<const O extends ReduceOptions = object>(this: NDArray, other: NDArray, options?: O): Reduced<O> {
    return reduced(this, { name: "dot" }, options, () => ({ other: shared(other, "other") }));
  }

  /** `Σ |x[i]|` */
  asum<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return reduced(this, { name: "asum" }, options);
  }

  /** `√(Σ x[i]²)`, free of overflow and underflow. */
  nrm2<const O extends ReduceOptions = object>(this: NDArray, options?: O): Reduced<O> {
    return this.norm(2, options);
  }

  matrixNorm<const O extends ReduceOptions = object>(this: NDArray, norm: MatrixNorm, options?: O): Reduced<O> {
    return reduced(this, { name: "matrixNorm" }, options, () => ({ norm: check.oneOf(MATRIX_NORMS)(norm, "norm") }));
  }
}

for (const row of TABLE) {
  install(Reductions.prototype, row.method, function (this: NDArray, first?: unknown, second?: unknown) {
    const [parameter, options] = argumentsOf(row, first, second);
    return reduced(this, row, options, () => ({ parameter: parameter() }));
  });
}

const MATRIX_NORMS = ["frobenius", "one", "infinity"] as const;

/** The root of all squares, or the greatest sum of magnitudes in a column (`one`) or a row (`infinity`). */
export type MatrixNorm = (typeof MATRIX_NORMS)[number];
