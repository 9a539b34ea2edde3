// Element types, and the typed arrays that hold them.

import * as check from "./check.js";
import { TreefoldError } from "./error.js";

const HOLDERS = {
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
} as const;

/** An element type, by NumPy's name. */
export type DType = keyof typeof HOLDERS;

/** The typed array that holds a type: 0 and 1 for `bool`, and the bits of `float16` and `bfloat16`. */
export type TypedArrayOf<T extends DType> = ReturnType<(typeof HOLDERS)[T]["of"]>;

/** Any typed array. */
export type TypedArray = ArrayBufferView & ArrayLike<number | bigint>;

interface TypeByTag {
  Uint8Array: "uint8";
  Uint8ClampedArray: "uint8";
  Int8Array: "int8";
  Uint16Array: "uint16";
  Int16Array: "int16";
  Uint32Array: "uint32";
  Int32Array: "int32";
  BigUint64Array: "uint64";
  BigInt64Array: "int64";
  Float16Array: "float16";
  Float32Array: "float32";
  Float64Array: "float64";
}

/** The element type that a typed array or a list gives. */
export type DTypeOf<V> = V extends { [Symbol.toStringTag]: infer Tag extends keyof TypeByTag }
  ? TypeByTag[Tag]
  : V extends readonly unknown[]
    ? "float32"
    : DType;

export const dtype = check.oneOf(Object.keys(HOLDERS) as DType[]);

export function sizeOf(type: DType): number {
  return HOLDERS[type].BYTES_PER_ELEMENT;
}

export function allocate<T extends DType>(type: T, length: number): TypedArrayOf<T> {
  try {
    return new HOLDERS[type](length) as TypedArrayOf<T>;
  } catch (cause) {
    throw new TreefoldError("out_of_memory", `out of memory: no room for ${length} elements of ${type}`, { cause });
  }
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** Elements in memory, as the module takes them. */
export interface Elements {
  dtype: DType;
  bytes: Uint8Array;
  length: number;
}

/** By name and not by `instanceof`, so that arrays from another frame count. */
function ownType(values: unknown): DType | undefined {
  const name = ArrayBuffer.isView(values) ? (values as Uint8Array)[Symbol.toStringTag] : "";
  const type = /^(?:Big)?(\w+?)(?:Clamped)?Array$/.exec(name ?? "")?.[1]?.toLowerCase();
  return type !== undefined && type in HOLDERS ? (type as DType) : undefined;
}

/** Whether this is a typed array of the type, or of its bits. */
export function holds(values: unknown, type: DType): boolean {
  const own = ownType(values);
  return own === type || (own !== undefined && HOLDERS[type].name === (values as Uint8Array)[Symbol.toStringTag]);
}

function typedElements(values: TypedArray, own: DType, type: DType): Elements {
  if (!holds(values, type)) {
    throw new TreefoldError("type", `wrong element type: the values are ${own}, not ${type}; use cast()`);
  }
  const bytes = values.byteLength === 0 ? new Uint8Array() : bytesOf(values);
  const isLoose = type === "bool" && bytes.some((byte) => byte > 1);
  return { dtype: type, bytes: isLoose ? bytes.map((byte) => Math.min(byte, 1)) : bytes, length: values.length };
}

function listedElements(values: unknown[], type: DType, name: string): Elements {
  if (type === "float16" || type === "bfloat16") {
    throw new TreefoldError("type", `wrong element type: a list cannot be ${type}; make it float32 and use cast()`);
  }
  const holder = allocate(type, values.length) as { [position: number]: check.Scalar } & TypedArray;
  const isWide = type === "int64" || type === "uint64";
  for (let position = 0; position < values.length; position++) {
    const given = values[position];
    const value = typeof given === "number" ? given : check.scalar(given, `${name}[${position}]`);
    const whole = isWide && Number.isInteger(Number(value)) ? BigInt(value) : 0n;
    holder[position] = isWide ? whole : type === "bool" ? Number(Boolean(value)) : Number(value);
    // oxlint-disable-next-line eqeqeq -- it compares a number with a bigint exactly
    if (type.includes("int") && holder[position] != value) check.refuse(`${name}[${position}]`, `a ${type}`, value);
  }
  return { dtype: type, bytes: bytesOf(holder), length: values.length };
}

/** A typed array has its own type, unless `type` says what its bits are. A list takes `type`, or else `ofList`. */
export function elements(values: unknown, name: string, type?: DType, ofList: DType = "float32"): Elements {
  const own = ownType(values);
  if (own) return typedElements(values as TypedArray, own, type ?? own);
  if (Array.isArray(values)) return listedElements(values, type ?? ofList, name);
  return check.refuse(name, "a typed array or a list of numbers", values);
}

export function fileBytes(content: unknown, name: string): Uint8Array {
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  return ArrayBuffer.isView(content) ? bytesOf(content) : check.refuse(name, "the bytes of a file", content);
}

export function viewOf<T extends DType>(type: T, buffer: ArrayBuffer): TypedArrayOf<T> {
  return new HOLDERS[type](buffer) as TypedArrayOf<T>;
}
