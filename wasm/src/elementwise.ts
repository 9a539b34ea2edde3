// The element-wise methods of an array, each with NumPy's name for it.

import type { NDArray } from "./array.js";
import type { Scalar } from "./check.js";

/** An array, which is broadcast, or a number, which takes the other operand's type unless it is of a higher kind. */
export type Operand = NDArray | Scalar;

export const UNARY = {
  neg: "negative",
  abs: "absolute",
  sign: "sign",
  floor: "floor",
  ceil: "ceil",
  trunc: "trunc",
  /** Ties go to the even neighbour, unlike in `Math.round`. */
  round: "round",
  sqrt: "sqrt",
  exp: "exp",
  exp2: "exp2",
  expm1: "expm1",
  log2: "log2",
  log10: "log10",
  log1p: "log1p",
  sin: "sin",
  cos: "cos",
  tan: "tan",
  asin: "arcsin",
  acos: "arccos",
  atan: "arctan",
  sinh: "sinh",
  cosh: "cosh",
  tanh: "tanh",
  asinh: "arcsinh",
  acosh: "arccosh",
  atanh: "arctanh",
  erf: "erf",
  /** `x × Φ(x)`, by `erf` and not by the approximation with `tanh`. */
  gelu: "gelu",
  sigmoid: "sigmoid",
  isNaN: "isnan",
  isInf: "isinf",
  isFinite: "isfinite",
  /** Whether an element is zero. */
  not: "logical_not",
  /** Inverts the bits. */
  invert: "invert",
} as const;

export const BINARY = {
  add: "add",
  sub: "subtract",
  mul: "multiply",
  /** Integers give `float64`, which WebGPU lacks: cast them to `float32` first to stay on the GPU. */
  div: "divide",
  floorDiv: "floor_divide",
  /** It has the sign of the divisor, unlike `%`. */
  remainder: "remainder",
  pow: "power",
  minimum: "minimum",
  maximum: "maximum",
  atan2: "arctan2",
  hypot: "hypot",
  equal: "equal",
  notEqual: "not_equal",
  less: "less",
  lessEqual: "less_equal",
  greater: "greater",
  greaterEqual: "greater_equal",
  and: "logical_and",
  or: "logical_or",
  xor: "logical_xor",
  bitAnd: "bitwise_and",
  bitOr: "bitwise_or",
  bitXor: "bitwise_xor",
  shiftLeft: "left_shift",
  shiftRight: "right_shift",
} as const;

export type BinaryName = keyof typeof BINARY;
export type UnaryMethods = { [Name in keyof typeof UNARY]: () => NDArray };
export type BinaryMethods = { [Name in keyof typeof BINARY]: (other: Operand) => NDArray };
