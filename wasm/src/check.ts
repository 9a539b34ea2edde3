// Argument checks. WebAssembly would turn a string into NaN and wrap a negative length, so nothing reaches it unchecked.

import { TreefoldError } from "./error.js";

/** Returns the value in the form that the module takes, or throws. `name` is for the message. */
export type Check<T> = (value: unknown, name: string) => T;

/** A number of any element type. 64-bit integers beyond 2^53 are `bigint`s. */
export type Scalar = number | bigint | boolean;

function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? `a list of ${value.length}` : `an instance of ${value.constructor?.name ?? "Object"}`;
}

export function refuse(name: string, expected: string, value: unknown): never {
  throw new TreefoldError("argument", `invalid argument: ${name} must be ${expected}, not ${describe(value)}`);
}

export const boolean: Check<boolean> = (value, name) =>
  typeof value === "boolean" ? value : refuse(name, "true or false", value);

export const number: Check<number> = (value, name) =>
  typeof value === "number" ? value : refuse(name, "a number", value);

export const text: Check<string> = (value, name) =>
  typeof value === "string" ? value : refuse(name, "a string", value);

export const callback: Check<unknown> = (value, name) =>
  typeof value === "function" ? value : refuse(name, "a function", value);

/** By a method and not by `instanceof`, so that an object from another frame counts. */
export function webGpu<T>(kind: string, method: keyof T): Check<T> {
  return (value, name) =>
    typeof (value as T)?.[method] === "function" ? (value as T) : refuse(name, `a ${kind}`, value);
}

export function integerIn(low: number, high: number): Check<number> {
  return (value, name) =>
    typeof value === "number" && Number.isInteger(value) && value >= low && value <= high
      ? value
      : refuse(name, `an integer from ${low} to ${high}`, value);
}

export const seconds: Check<number> = (value, name) =>
  typeof value === "number" && value >= 0 ? value : refuse(name, "a number from 0", value);

export const count = integerIn(0, 2 ** 31 - 1);
export const index = integerIn(-(2 ** 31), 2 ** 31 - 1);

export const scalar: Check<Scalar> = (value, name) => {
  if (typeof value === "number" || typeof value === "boolean") return value;
  if (typeof value === "bigint" && value >= -(2n ** 63n) && value < 2n ** 64n) return value;
  return refuse(name, "a number, a boolean or a bigint of 64 bits", value);
};

export function wholeScalar(low: bigint, high: bigint): Check<bigint> {
  return (value, name) => {
    const whole = typeof value === "number" && Number.isInteger(value) ? BigInt(value) : value;
    return typeof whole === "bigint" && whole >= low && whole <= high
      ? whole
      : refuse(name, `an integer from ${low} to ${high}`, value);
  };
}

export function oneOf<const T extends string>(names: readonly T[]): Check<T> {
  return (value, name) => names.find((known) => known === value) ?? refuse(name, `one of ${names.join(", ")}`, value);
}

/** An array or a typed array, of exactly `length` items if that is given. */
export function listOf<T>(item: Check<T>, length?: number): Check<T[]> {
  return (value, name) => {
    const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
    const items = isList ? (value as ArrayLike<unknown>) : refuse(name, "a list", value);
    if (length !== undefined && items.length !== length) refuse(name, `a list of ${length}`, Array.from(items));
    return Array.from(items, (each, position) => item(each, `${name}[${position}]`));
  };
}

/** A list, or one item that stands for a list of it. */
export function oneOrMore<T>(item: Check<T>): Check<T[]> {
  return (value, name) => (typeof value === "number" ? [item(value, name)] : listOf(item)(value, name));
}

export const shape = oneOrMore(count);

type Checks = Record<string, Check<unknown>>;
export type Checked<C extends Checks> = { [K in keyof C]?: ReturnType<C[K]> };

/** Options, each optional. An unknown one is an error: a misspelt `nodata` must not change a result in silence. */
export function options<C extends Checks>(given: unknown, checks: C, name = "the options"): Checked<C> {
  if (given === undefined) return {};
  if (Object.prototype.toString.call(given) !== "[object Object]") refuse(name, "an object", given);
  const checked: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(given as object)) {
    const check = Object.hasOwn(checks, key) ? checks[key] : undefined;
    if (!check) refuse(`a key of ${name}`, `one of ${Object.keys(checks).join(", ")}`, key);
    if (value !== undefined) checked[key] = check(value, key);
  }
  return checked as Checked<C>;
}

/** Refuses options that exclude each other. */
export function atMostOne<T extends object>(checked: T, ...names: (keyof T & string)[]): T {
  const given = names.filter((name) => checked[name] !== undefined);
  if (given.length > 1) throw new TreefoldError("argument", `invalid argument: give ${given.join(" or ")}, not both`);
  return checked;
}
