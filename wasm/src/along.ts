import type { NDArray } from "./array.js";
import * as check from "./check.js";
import type { DType } from "./dtype.js";
import type { NaNOptions } from "./reductions.js";

export interface AlongOptions extends NaNOptions {
  /** Keeps the reduced axes, with length 1, so that the result broadcasts against the array. */
  keepdims?: boolean;
}

/** An array and the axes to reduce. Each reduction gives an array of NumPy's type. */
export class Along {
  readonly #array: NDArray;
  readonly #axes: Int32Array;
  readonly #options: object;

  /** @internal */
  constructor(array: NDArray, axes: unknown, options: unknown) {
    this.#array = array;
    this.#axes = Int32Array.from(check.oneOrMore(check.index)(axes, "axes"));
    this.#options = check.options(options, { keepdims: check.boolean, skipNaN: check.boolean });
  }

  #reduce<T extends DType>(name: string, parameter = 0): NDArray<T> {
    return this.#array.wrap(this.#array.handle.along(name, this.#axes, parameter, this.#options));
  }

  sum(): NDArray {
    return this.#reduce("sum");
  }

  product(): NDArray {
    return this.#reduce("product");
  }

  min(): NDArray {
    return this.#reduce("min");
  }

  max(): NDArray {
    return this.#reduce("max");
  }

  argmin(): NDArray<"int64"> {
    return this.#reduce("argmin");
  }

  argmax(): NDArray<"int64"> {
    return this.#reduce("argmax");
  }

  all(): NDArray<"bool"> {
    return this.#reduce("all");
  }

  any(): NDArray<"bool"> {
    return this.#reduce("any");
  }

  mean(): NDArray {
    return this.#reduce("mean");
  }

  /** Squared deviations over the count less `ddof`. */
  variance(ddof = 0): NDArray {
    return this.#reduce("variance", check.count(ddof, "ddof"));
  }

  std(ddof = 0): NDArray {
    return this.#reduce("std", check.count(ddof, "ddof"));
  }

  /** `p` is at least 1, and may be `Infinity`. */
  norm(p = 2): NDArray {
    return this.#reduce("norm", check.number(p, "p"));
  }
}
