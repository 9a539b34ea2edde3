// The methods of an array that work on each line along an axis: sorts, running totals and the softmax.

import { computed } from "./algorithms.js";
import { type NDArray, shared } from "./array.js";
import * as check from "./check.js";
import type { DType } from "./dtype.js";

function along<R>(source: NDArray, name: string, axis: number, others?: object): R {
  return computed(source, name, { axis: check.index(axis, "axis"), ...others });
}

export abstract class Lines<T extends DType> {
  /** Each line in ascending order. The sort is stable; NaNs come after all numbers, and missing elements last. */
  sort(this: NDArray, axis = -1): NDArray<T> {
    return along(this, "sort", axis);
  }

  /** As `sort`, with the greatest first. Equal elements keep their order, and NaNs still come last. */
  sortDescending(this: NDArray, axis = -1): NDArray<T> {
    return along(this, "sortDescending", axis);
  }

  /** The indices of the elements that `sort` gives. */
  argsort(this: NDArray, axis = -1): NDArray<"int64"> {
    return along(this, "argsort", axis);
  }

  /** The indices of the elements that `sortDescending` gives. */
  argsortDescending(this: NDArray, axis = -1): NDArray<"int64"> {
    return along(this, "argsortDescending", axis);
  }

  /** These keys as `sort` gives them, and `values`, of the same shape, moved as they are. */
  sortPairs<U extends DType>(this: NDArray, values: NDArray<U>, axis = -1): [keys: NDArray<T>, values: NDArray<U>] {
    return along(this, "sortPairs", check.index(axis, "axis"), { other: shared(values, "values") });
  }

  /** The first `k` of `sortDescending`, and their indices. Of equal elements the one with the lowest index is first. */
  topK(this: NDArray, k: number, axis = -1): [values: NDArray<T>, indices: NDArray<"int64">] {
    return along(this, "topK", axis, { count: check.count(k, "k") });
  }

  /** As `topK`, for the least elements, the least first. */
  bottomK(this: NDArray, k: number, axis = -1): [values: NDArray<T>, indices: NDArray<"int64">] {
    return along(this, "bottomK", axis, { count: check.count(k, "k") });
  }

  /** For each of `values`, the index at which it would keep this vector sorted: before its equals, or after them. */
  searchsorted(this: NDArray, values: NDArray, side: "left" | "right" = "left"): NDArray<"int64"> {
    return computed(this, "searchsorted", { side: check.text(side, "side"), other: shared(values, "values") });
  }

  /** The running sum. That of integers is 64 bits wide and wraps; `scan` has options. */
  cumsum(this: NDArray, axis = -1): NDArray {
    return along(this, "cumsum", axis);
  }

  /** The running product. That of integers is 64 bits wide and wraps. */
  cumprod(this: NDArray, axis = -1): NDArray {
    return along(this, "cumprod", axis);
  }

  /** The least element so far. From a NaN on it is NaN. */
  cummin(this: NDArray, axis = -1): NDArray<T> {
    return along(this, "cummin", axis);
  }

  /** The greatest element so far. From a NaN on it is NaN. */
  cummax(this: NDArray, axis = -1): NDArray<T> {
    return along(this, "cummax", axis);
  }

  /** `exp(x) / Σ exp(x)`, free of overflow. Floats keep their type, and integers give `float64`. */
  softmax(this: NDArray, axis = -1): NDArray {
    return along(this, "softmax", axis);
  }

  /**
   * The covariance of each pair of variables of a matrix, whose observations lie along `axis`: with 0 each column is a
   * variable. A pair uses the observations in which neither is NaN or missing, and `ddof` comes off their count.
   */
  covariance(this: NDArray, axis = 0, ddof = 1): NDArray {
    return along(this, "covariance", axis, { count: check.count(ddof, "ddof") });
  }
}
