// The methods of an array that reduce all of it.

import { type NDArray, shared } from "./array.js";
import * as check from "./check.js";
import { interopReduceWith } from "./generated/core.js";
import { TABLE } from "./generated/reductions.js";
import { SIGNAL } from "./job.js";
import { NODATA, oneNodata, toValue, type Value, type ValueOptions } from "./options.js";
import { argumentsOf, delivered, install, type Reduced, type ReduceOptions, type Row } from "./reduction.js";
import { output } from "./view-mut.js";
import { WgslReduction } from "./wgsl.js";

type Named = Pick<Row, "name" | "dtype">;

const FLAGS = { skipNaN: check.boolean, exact: check.boolean, onDevice: check.boolean, bigint: check.boolean };
const CHECKS = { ...NODATA, mask: shared, ...FLAGS, out: output, ...SIGNAL };

/** `extra` checks the other arguments. */
function reduced<R>(source: NDArray, { name, dtype }: Named, given: unknown, extra?: () => object): R {
  const convert = (each: number | bigint, options: ValueOptions) =>
    dtype === "bool" ? Boolean(each) : toValue(each, options.bigint);
  return delivered(
    source,
    given,
    () => ({ ...oneNodata(check.options(given, CHECKS)), ...extra?.() }),
    (options) => source.handle.reduce(name, options),
    (result: number | bigint | (number | bigint)[], options) =>
      Array.isArray(result) ? result.map((each) => convert(each, options)) : convert(result, options),
  );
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

  /** A reduction in WGSL. If its `finish` gives a vector, it needs the option `onDevice` or `out`. */
  reduceWith<const O extends Omit<ReduceOptions, "exact" | "bigint"> = object>(
    this: NDArray,
    reduction: WgslReduction,
    options?: O,
  ): Reduced<O, number> {
    const { bigint: _, ...checks } = CHECKS;
    return delivered(
      this,
      options,
      () => oneNodata(check.options(options, checks)),
      (checked) => interopReduceWith(this.handle, WgslReduction.handleOf(reduction), checked),
    );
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
