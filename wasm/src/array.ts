// The array: making views and expressions, reading, reducing and multiplying.

import { ACTIVATION, type ActivationOptions } from "./activation.js";
import { afterLoading } from "./algorithms.js";
import { Along, type AlongOptions, type SegmentOptions } from "./along.js";
import * as check from "./check.js";
import { allocate, bytesOf, type DType, dtype, holds, sizeOf, type TypedArrayOf } from "./dtype.js";
import { BINARY, type BinaryMethods, type BinaryName, type Operand, UNARY, type UnaryMethods } from "./elementwise.js";
import { TreefoldError } from "./error.js";
import { ArrayHandle, type Job, type SparseHandle } from "./generated/core.js";
import {
  interopHistogram,
  interopMedian,
  interopQuantiles,
  interopToBuffer,
  interopToTexture,
} from "./generated/core.js";
import type { WholeReductions } from "./generated/reductions.js";
import { Indexing } from "./indexing.js";
import { bufferUsage, texture, TEXTURE, type TextureOptions } from "./interop.js";
import { SIGNAL, type SignalOptions } from "./job.js";
import { Lines } from "./lines.js";
import { type BinOptions, BINS, binned, type FilterOptions, type QuantileMethod } from "./options.js";
import { toValue, type Value, type ValueOptions, withNodata } from "./options.js";
import type { Histogram, Summary, WeightedSummary } from "./records.js";
import { delivered, type DeliveryOptions, install, type Reduced } from "./reduction.js";
import { keepNames, Resource } from "./resource.js";
import type { Session } from "./runtime.js";
import { Scan, type ScanOptions } from "./scan.js";
import { type Segments, segments } from "./segments.js";
import { SparseMatrix } from "./sparse.js";
import { statistics, statsChecks, type StatsOptions } from "./stats.js";
import { output, type Output, ViewMut } from "./view-mut.js";
import { Views } from "./views.js";
import { Reductions } from "./whole.js";
import { Windows } from "./windows.js";

export interface NormalizeOptions {
  epsilon?: number;
  /** A vector that multiplies each normalised row. */
  weight?: NDArray;
  /** A vector that is then added to it. */
  bias?: NDArray;
}

export interface MatMulOptions extends ActivationOptions {
  /** The type of the result. A product of bytes, or of floats of up to 32 bits, can give any such float. */
  dtype?: DType;
}

/** A histogram that stays on the device. */
export interface HistogramArrays {
  readonly counts: NDArray<"uint32">;
  /** One more than there are counts. They are NaN if an infinite value leaves the bins no range. */
  readonly edges: NDArray<"float64">;
}

/** What `histogram` gives with these options. */
export type Counted<O> = O extends { out: Output }
  ? void
  : O extends { onDevice: true }
    ? HistogramArrays
    : Promise<Histogram>;

/* oxlint-disable no-unsafe-declaration-merging -- the methods are installed at the end of this file */
export interface NDArray<T extends DType = DType>
  extends
    Views<NDArray<T>>,
    WholeReductions,
    Reductions,
    Indexing<T>,
    Lines<T>,
    Windows<T>,
    UnaryMethods,
    BinaryMethods {}

/**
 * An n-dimensional array. Views and element-wise operations are cheap, and run when something needs their result.
 * Calls that give an array never wait; calls that give a value return a promise.
 */
export class NDArray<T extends DType = DType> extends Resource {
  readonly dtype: T;
  readonly shape: readonly number[];
  /** @internal */
  readonly session: Session;

  /** @internal */
  constructor(handle: ArrayHandle, session: Session) {
    super(handle);
    this.dtype = handle.dtype() as T;
    this.shape = Object.freeze(Array.from(handle.shape()));
    this.session = session;
  }

  /** @internal */
  get handle(): ArrayHandle {
    return this.held();
  }

  /** @internal */
  wrap<R extends DType>(handle: ArrayHandle): NDArray<R> {
    return new NDArray(handle, this.session);
  }

  /** @internal */
  viewed(name: string, numbers: number[]): NDArray<T> {
    return this.wrap(this.handle.view({ name, numbers }));
  }

  #wait<R>(job: Job, { signal }: SignalOptions): Promise<R> {
    return this.session.wait(job, signal);
  }

  /** The number of elements. */
  get length(): number {
    return this.shape.reduce((product, extent) => product * extent, 1);
  }

  /** Whether all the data that the array reads is in GPU memory. */
  get isOnGpu(): boolean {
    return this.handle.isOnGpu();
  }

  /** Whether the array has nodata or a mask, so that some elements may have no value. */
  get isMasked(): boolean {
    return this.handle.isMasked();
  }

  /**
   * The same array, in which the elements equal to `value` have no value. Views and element-wise operations carry that
   * along, and every reduction leaves them out. Reading the array is an error until it has been `filled`.
   */
  withNodata(value: check.Scalar): NDArray<T> {
    return this.#derived("withNodata", check.scalar(value, "value"));
  }

  /** As `withNodata`, for the elements from `low` to `high`, both included. */
  withNodataRange(low: check.Scalar, high: check.Scalar): NDArray<T> {
    return this.#derived("withNodataRange", check.scalar(low, "low"), check.scalar(high, "high"));
  }

  /** As `withNodata`, for the elements where `mask`, an array of `bool` or `uint8` of the same shape, is zero. */
  withMask(mask: NDArray): NDArray<T> {
    return this.#derived("withMask", shared(mask, "mask"));
  }

  hasValue(): NDArray<"bool"> {
    return this.#derived("hasValue");
  }

  /** An array that is not masked, with `value` where this one has none. Integers filled with NaN are `float64`. */
  filled(value: Operand): NDArray {
    return this.#derived("filled", operand(value, "value"));
  }

  /** The same array without nodata or a mask. Elements that had no value show what is stored or computed there. */
  unmasked(): NDArray<T> {
    return this.#derived("unmasked");
  }

  #derived<R extends DType>(name: string, first?: unknown, second?: unknown): NDArray<R> {
    return this.wrap(this.handle.derive(name, first, second));
  }

  /** Another array of the same elements, which shares their memory until one of the two is written. */
  clone(): NDArray<T> {
    return this.#derived("clone");
  }

  /** Computes an expression into memory, so that later uses do not repeat it. */
  eval(): NDArray<T> {
    return this.#derived("eval");
  }

  /** The same elements, stored in row-major order. */
  contiguous(): NDArray<T> {
    return this.#derived("contiguous");
  }

  /** The same elements in new memory, which keeps nothing that this array reads alive. */
  copy(): NDArray<T> {
    return this.#derived("copy");
  }

  broadcastTo(shape: number | readonly number[]): NDArray<T> {
    return this.viewed("broadcastTo", check.shape(shape, "shape"));
  }

  /** Integers wrap, floats round, and a float saturates to an integer. */
  cast<R extends DType>(type: R): NDArray<R> {
    return this.#derived("cast", dtype(type, "type"));
  }

  /** The same bits, as elements of another type of their size. It copies nothing. */
  bitcast<R extends DType>(type: R): NDArray<R> {
    return this.#derived("bitcast", dtype(type, "type"));
  }

  /** The logarithm, which is the natural one unless a base is given. */
  log(base?: Operand): NDArray {
    return base === undefined ? this.#derived("log") : this.#derived("logToBase", operand(base, "base"));
  }

  clamp(low: Operand, high: Operand): NDArray {
    return this.#derived("clamp", operand(low, "low"), operand(high, "high"));
  }

  /** `chosen` where this array is not zero, and `otherwise` elsewhere. */
  select(chosen: Operand, otherwise: Operand): NDArray {
    return this.#derived("select", operand(chosen, "chosen"), operand(otherwise, "otherwise"));
  }

  /** The elements in row-major order. */
  async toTypedArray(options?: SignalOptions): Promise<TypedArrayOf<T>> {
    this.held();
    const values = allocate(this.dtype, this.length);
    await this.readInto(values, options);
    return values;
  }

  /** As `toTypedArray`, into one of the same type and length. */
  async readInto(out: TypedArrayOf<T>, options?: SignalOptions): Promise<void> {
    if (!holds(out, this.dtype)) check.refuse("out", `a typed array that holds ${this.dtype}`, out);
    if (out.length !== this.length) {
      throw new TreefoldError("shape", `wrong shape: out has ${out.length} elements, and the array ${this.length}`);
    }
    const checked = check.options(options, SIGNAL);
    await this.#wait(this.handle.read(bytesOf(out)), checked);
  }

  /** One element. */
  async get<const O extends ValueOptions & SignalOptions = object>(
    index: number | readonly number[],
    options?: O,
  ): Promise<Value<O>> {
    const checked = check.options(options, { bigint: check.boolean, ...SIGNAL });
    const position = Int32Array.from(check.oneOrMore(check.index)(index, "index"));
    return toValue<O>(await this.#wait(this.handle.get(position), checked), checked.bigint);
  }

  /** Writes one element. */
  set(index: number | readonly number[], value: check.Scalar): void {
    const position = check.oneOrMore(check.index)(index, "index");
    if (position.length !== this.shape.length) check.refuse("index", `a list of ${this.shape.length}`, position);
    const element = this.viewMut().slice(...position);
    element.assign(check.scalar(value, "value"));
  }

  /** The way to write this array: `a.viewMut().slice("::2").assign(0)`. */
  viewMut(): ViewMut {
    return new ViewMut(this, []);
  }

  /** Under the device `auto`, puts the data on the GPU, so that the calls to come find it there. */
  async upload(options?: SignalOptions): Promise<void> {
    const checked = check.options(options, SIGNAL);
    await this.#wait(this.handle.upload(), checked);
  }

  /** Does the large work on the CPU that was put off for this array until its values are needed. */
  async ready(options?: SignalOptions): Promise<void> {
    const checked = check.options(options, SIGNAL);
    await this.#wait(this.handle.ready(), checked);
  }

  /**
   * The buffer on `Context.gpuDevice` that holds the elements in row-major order, with the work that writes it
   * submitted. It needs the device `gpu`, and stays valid after `free()`. With `usage`, for which the context needs the
   * option `interop`, it is always a new buffer, and has at least that usage.
   */
  toGpuBuffer(options?: { usage?: GPUBufferUsageFlags }): GPUBuffer {
    const { usage } = check.options(options, { usage: bufferUsage });
    this.session.sharesMemory = true;
    if (usage === undefined) return this.handle.gpuBuffer();
    this.session.checkInterop("the option usage");
    return interopToBuffer(this.handle, usage);
  }

  /**
   * Writes the elements, which broadcast to `[height, width, channels]`, to a texture with the usage `STORAGE_BINDING`
   * or `COPY_DST`. Values are clamped and rounded to its format. The context needs the option `interop`.
   */
  writeToTexture(target: GPUTexture, options?: TextureOptions): void {
    this.session.checkInterop("writeToTexture");
    interopToTexture(this.handle, texture(target, "texture"), check.options(options, TEXTURE));
  }

  /** Prepares a reduction over some axes: `a.along(0).mean()`. */
  along(axes: number | readonly number[], options?: AlongOptions): Along {
    return new Along(this, { axes: check.oneOrMore(check.index)(axes, "axes") }, options);
  }

  /** Prepares a reduction of each segment of an array of one axis. Weights count in sums, means and their kin. */
  bySegments(parts: Segments, options?: SegmentOptions): Along {
    return new Along(this, { segments: segments(parts, "segments") }, options);
  }

  /** Prepares a scan along an axis: `a.scan(0, { exclusive: true }).sum()`. */
  scan(axis = -1, options?: ScanOptions): Scan {
    return new Scan(this, { axis: check.index(axis, "axis") }, options);
  }

  /** Prepares a scan of each segment of an array of one axis. A segment is consecutive elements that no other has. */
  scanSegments(parts: Segments, options?: ScanOptions): Scan {
    return new Scan(this, { segments: segments(parts, "segments") }, options);
  }

  /**
   * Counts, extremes, sum, mean and variance in one pass, exactly. NaNs are skipped and counted. As an array, for which
   * the context needs the option `interop`, they are `[count, nanCount, min, max, sum, mean, variance, std]`.
   */
  stats<const O extends FilterOptions & StatsOptions = object>(options?: O): Reduced<O, Summary> {
    const checked = () => filter(options, statsChecks());
    return delivered(this, options, checked, (all) => statistics(this, all, () => this.handle.stats(all)));
  }

  /** Exact weighted statistics for each segment of a one-dimensional array. */
  async segmentedStats(parts: Segments, options?: FilterOptions & SignalOptions): Promise<WeightedSummary[]> {
    const checked = { segments: segments(parts, "segments"), ...filter(options, {}) };
    return this.#wait(this.handle.segmentedStats(checked), checked);
  }

  #onDevice(): ArrayHandle {
    this.session.checkInterop("an array of quantiles or counts");
    return this.handle;
  }

  /**
   * By default it has 10 bins over the range of the values. `onDevice` gives its counts and edges as arrays, and `out`
   * takes the counts; for both the context needs the option `interop`.
   */
  histogram<const O extends BinOptions & DeliveryOptions = object>(options?: O): Counted<O> {
    const checked = () => binned(filter(options, { ...BINS, ...delivery() }));
    return delivered(this, options, checked, (all) => {
      if (!all.onDevice) return this.handle.histogram(all);
      const [counts, edges] = interopHistogram(this.#onDevice(), all, !all.out);
      return edges ? { counts: this.wrap(counts!), edges: this.wrap(edges) } : counts;
    });
  }

  /** A bin for each integer, as NumPy's `bincount`. */
  async bincount(options?: FilterOptions & SignalOptions): Promise<Histogram> {
    const checked = filter(options, {});
    return this.#wait(this.handle.histogram(checked), checked);
  }

  /**
   * Exact quantiles, for probabilities from 0 to 1. As an array they are `float32` for floats of up to 32 bits and
   * otherwise `float64`, and the context needs the option `interop`.
   */
  quantiles<const O extends DeliveryOptions & { method?: QuantileMethod } = object>(
    probabilities: ArrayLike<number>,
    options?: O,
  ): Reduced<O, Float64Array> {
    const wanted = () => Float64Array.from(check.listOf(check.number)(probabilities, "probabilities"));
    const checked = () => filter(options, { method: check.text, ...delivery() });
    return delivered(this, options, checked, (all) =>
      all.onDevice ? interopQuantiles(this.#onDevice(), wanted(), all) : this.handle.quantiles(wanted(), all),
    );
  }

  median<const O extends DeliveryOptions = object>(options?: O): Reduced<O, number> {
    return delivered(
      this,
      options,
      () => filter(options, delivery()),
      (all) => (all.onDevice ? interopMedian(this.#onDevice(), all) : this.handle.median(all)),
    );
  }

  /** The most frequent value, or the least of them. */
  async mode<const O extends FilterOptions & SignalOptions & ValueOptions = object>(
    options?: O,
  ): Promise<{ value: Value<O>; count: number }> {
    const checked = filter(options, { bigint: check.boolean });
    const start = (handle: ArrayHandle) => handle.mode(checked);
    // A GPU sorts wide values if it can have the code for that, and otherwise leaves it to the host.
    const { value, count } = await (this.session.device && sizeOf(this.dtype) > 2
      ? afterLoading<{ value: number; count: number }>(this, checked, start, true)
      : this.#wait<{ value: number; count: number }>(start(this.handle), checked));
    return { value: toValue(value, checked.bigint), count };
  }

  /** The matrix product, by NumPy's rules for vectors and batches. Two types of floats give `float32`, and bytes `int32`. */
  matmul(other: NDArray, options?: MatMulOptions): NDArray {
    const { handle } = array(other, "other");
    return this.wrap(this.handle.matmul(handle, check.options(options, { dtype, ...ACTIVATION })));
  }

  /** `x / max(‖x‖₂, epsilon)` along the last axis. */
  l2Normalize(options?: NormalizeOptions): NDArray<T> {
    return this.#normalize("l2", options);
  }

  /** `x / √(mean(x²) + epsilon)` along the last axis. */
  rmsNorm(options?: NormalizeOptions): NDArray<T> {
    return this.#normalize("rms", options);
  }

  /** `(x - mean(x)) / √(variance(x) + epsilon)` along the last axis. */
  layerNorm(options?: NormalizeOptions): NDArray<T> {
    return this.#normalize("layer", options);
  }

  #normalize(name: string, options: unknown): NDArray<T> {
    const checked = check.options(options, { epsilon: check.number, weight: shared, bias: shared });
    return this.wrap(this.handle.normalize(name, checked));
  }

  /** The elements of a matrix that are not zero. */
  async toSparse(options?: SignalOptions): Promise<SparseMatrix> {
    const checked = check.options(options, SIGNAL);
    return new SparseMatrix(await this.#wait<SparseHandle>(this.handle.toSparse(), checked), this.session);
  }

  override toString(): string {
    return `NDArray<${this.dtype}>[${this.shape.join(", ")}]`;
  }
}

export function array(value: unknown, name: string): NDArray {
  return value instanceof NDArray ? value : check.refuse(name, "an NDArray", value);
}

/** A handle for the module to keep. */
export function shared(value: unknown, name: string): ArrayHandle {
  return array(value, name).handle.share();
}

export function operand(value: unknown, name: string): ArrayHandle | check.Scalar {
  if (value instanceof NDArray) return value.handle.share();
  return typeof value === "object" ? check.refuse(name, "an NDArray or a number", value) : check.scalar(value, name);
}

const delivery = () => ({ onDevice: check.boolean, out: output });

function filter<C extends Record<string, check.Check<unknown>>>(options: unknown, checks: C) {
  return withNodata(options, { mask: shared, ...SIGNAL, ...checks });
}

/** An element-wise operation whose left operand may be a number: `apply("sub", 1, x)` is `1 - x`. */
export function apply(name: BinaryName, left: Operand, right: Operand): NDArray {
  const known = Object.hasOwn(BINARY, name) ? BINARY[name] : check.refuse("name", "a method of two operands", name);
  const some = left instanceof NDArray ? left : array(right, "one operand");
  return some.wrap(ArrayHandle.binary(known, operand(left, "the left operand"), operand(right, "the operand")));
}

function join(arrays: readonly NDArray[], axis: number, onNewAxis: boolean): NDArray {
  const first = check.listOf(array)(arrays, "arrays")[0] ?? check.refuse("arrays", "a list of one or more", arrays);
  const position = check.index(axis, "axis");
  return first.wrap(ArrayHandle.join(check.listOf(shared)(arrays, "arrays"), position, onNewAxis));
}

/** Joins arrays along an axis that they have. */
export function concat(arrays: readonly NDArray[], axis = 0): NDArray {
  return join(arrays, axis, false);
}

/** Joins arrays of one shape along a new axis. */
export function stack(arrays: readonly NDArray[], axis = 0): NDArray {
  return join(arrays, axis, true);
}

for (const { prototype } of [Views, Reductions, Indexing, Lines, Windows]) {
  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (name !== "constructor") install(NDArray.prototype, name, Reflect.get(prototype, name));
  }
}
for (const [name, known] of Object.entries(UNARY)) {
  install(NDArray.prototype, name, function (this: NDArray) {
    return this.wrap(this.handle.derive(known, undefined, undefined));
  });
}
for (const name of Object.keys(BINARY) as BinaryName[]) {
  install(NDArray.prototype, name, function (this: NDArray, other: Operand) {
    return apply(name, this, other);
  });
}

keepNames({ NDArray });
