// What follows a matrix product in its own kernel.

import { operand } from "./array.js";
import * as check from "./check.js";
import { type Operand, UNARY } from "./elementwise.js";

/** `relu`, or an element-wise method without arguments, such as `gelu`, `sigmoid` or `tanh`. */
export type Activation = "relu" | keyof typeof UNARY;

export interface ActivationOptions {
  /** Is added to the product, to which it broadcasts: a vector has a value for each column. */
  bias?: Operand;
  /** Is applied after the bias, before the result is rounded and stored. */
  activation?: Activation;
}

const activation: check.Check<string> = (value, name) => {
  const known = check.oneOf(["relu", ...Object.keys(UNARY)] as Activation[])(value, name);
  return known === "relu" ? known : UNARY[known];
};

/** @internal */
export const ACTIVATION = { bias: operand, activation };
