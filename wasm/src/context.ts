import { ACTIVATION, type ActivationOptions } from "./activation.js";
import { NDArray, operand, shared } from "./array.js";
import * as check from "./check.js";
import type { Scalar } from "./check.js";
import { CONTEXT_OPTIONS, type ContextOptions, type Counters, type Device, type DeviceInfo } from "./device.js";
import type { SelfTestReport, TuneOptions, TuneReport } from "./device.js";
import { type DType, dtype, type DTypeOf, elements, fileBytes, sizeOf, type TypedArray } from "./dtype.js";
import type { Operand } from "./elementwise.js";
import { TreefoldError } from "./error.js";
import {
  ContextHandle,
  diagnosticsSelftest,
  diagnosticsTune,
  interopFromTexture,
  interopLink,
  interopOnBuffer,
  type Job,
} from "./generated/core.js";
import { algorithms, diagnostics, init, interop } from "./init.js";
import { gpuBuffer, record, type Recording, texture, TEXTURE, textureOf, type TextureOptions } from "./interop.js";
import { finish, SIGNAL, type SignalOptions } from "./job.js";
import { type BinOptions, BINS, binned, withNodata } from "./options.js";
import { type Histogram, stateOf, type Summary, type WeightedSummary } from "./records.js";
import { keepNames, Resource, scope } from "./resource.js";
import { adopt, Session, withWebGpu } from "./runtime.js";
import { type Segments, segments } from "./segments.js";
import { sparse, SparseMatrix, SparsePlan, SPMM, type SpmmOptions, SPMV, type SpmvOptions } from "./sparse.js";
import { type QuantileSearch, type QuantileTally, Stream, type StreamOptions } from "./stream.js";
import { factor, type Factor, output, type Output, productOutput, type ProductOutput } from "./view-mut.js";
import { WgslFunction, WgslReduction } from "./wgsl.js";

type Shape = number | readonly number[];
type Values = TypedArray | readonly Scalar[];
type Pair = readonly [number, number];

export interface TypeOptions<T extends DType> {
  /** `float32` by default. */
  dtype?: T;
}

export interface RandomOptions<T extends DType> extends TypeOptions<T> {
  /** 0 by default. */
  seed?: number | bigint;
}

export interface GemmOptions extends ActivationOptions {
  /** op(A) is m × k and op(B) is k × n. By default the factors' last two axes tell. */
  shape?: readonly [m: number, n: number, k: number];
  /** The number of products. By default the factors' other axes tell. */
  batch?: number;
  /** 1 by default. */
  alpha?: Scalar;
  /** 0 by default, with which C is not read. */
  beta?: Scalar;
}

/** A device with its buffers and pipelines. Its arrays keep it alive after `free()`; `destroy()` does not wait. */
export class Context extends Resource {
  /** The device that was asked for. */
  readonly device: Device;
  /** The context's GPU, or the CPU if it has none. `counters()` tells where calls ran. */
  readonly deviceInfo: DeviceInfo;
  readonly #session: Session;

  /** @internal */
  constructor(handle: ContextHandle, device: Device, hasInterop: boolean) {
    super(handle);
    this.device = device;
    this.deviceInfo = Object.freeze(handle.info() as DeviceInfo);
    this.#session = new Session(handle, handle.gpuDevice(), hasInterop);
  }

  static async create(options?: ContextOptions): Promise<Context> {
    const checked = check.options(options, CONTEXT_OPTIONS);
    const hasInterop = checked.gpuDevice !== undefined || checked.interop === true;
    await init();
    await Promise.all([hasInterop && interop.load().then(interopLink), checked.algorithms && algorithms.load()]);
    if (checked.gpuDevice) {
      const device = check.oneOf(["gpu"])(checked.device ?? "gpu", "device, with a gpuDevice,");
      return new Context(await adopt(checked.gpuDevice, { ...checked, device }), device, hasInterop);
    }
    const open = () => finish<ContextHandle>(ContextHandle.open(checked));
    const handle = await (checked.device === "cpu" ? open() : withWebGpu(open));
    return new Context(handle, checked.device ?? "auto", hasInterop);
  }

  /** The adapter that WebGPU offers, if any. */
  static adapters(): Promise<DeviceInfo[]> {
    return withWebGpu(() => finish<DeviceInfo[]>(ContextHandle.adapters()));
  }

  get #handle(): ContextHandle {
    return this.held();
  }

  /** The context's WebGPU device, if it has a GPU. */
  get gpuDevice(): GPUDevice | undefined {
    return this.#session.device;
  }

  get #device(): GPUDevice {
    if (!this.gpuDevice) throw new TreefoldError("no_adapter", "no GPU adapter: this context runs on the CPU");
    return this.gpuDevice;
  }

  counters(): Counters {
    return this.#handle.counters() as Counters;
  }

  /** Submits the work recorded so far. Reading a result does this by itself. */
  flush(): void {
    this.#handle.flush();
  }

  /** Waits until the GPU has done the work recorded so far. */
  async synchronize(): Promise<void> {
    await this.#session.wait(this.#handle.synchronize());
  }

  /** Releases the GPU buffers that the context keeps for reuse. */
  trim(): void {
    this.#handle.trim();
    this.#handle.flush();
  }

  /** Gives up the GPU now. Pending and later work on it fails with `device_lost`. A device of the page's lives on. */
  destroy(): void {
    this.#handle.destroy();
  }

  /** Checks every kernel family against known answers, to vet a browser and its driver. */
  async selftest(options?: SignalOptions): Promise<SelfTestReport> {
    return this.#diagnose(diagnosticsSelftest, check.options(options, SIGNAL));
  }

  /** Finds the fastest shapes of the kernels on this GPU, and uses them from now on. */
  async tune(options?: TuneOptions): Promise<TuneReport> {
    const checked = check.options(options, { budgetSeconds: check.seconds, onProgress: check.callback, ...SIGNAL });
    return this.#diagnose((handle) => diagnosticsTune(handle, checked), checked);
  }

  async #diagnose<T>(call: (handle: ContextHandle) => Job, { signal }: SignalOptions): Promise<T> {
    this.#session.checkNotRecording("a call that gives a promise");
    // The context may be freed while the module loads.
    const handle = this.#handle.share();
    try {
      await diagnostics.load();
      return await this.#session.wait(call(handle), signal);
    } finally {
      handle.free();
    }
  }

  /**
   * An array of a copy of the values, with one axis unless `shape` is given. A typed array gives the type; `dtype` says
   * that a `Uint8Array` holds `bool`, or a `Uint16Array` the bits of `float16` or `bfloat16`. A list is `float32`.
   */
  array<V extends Values, T extends DType = DTypeOf<V>>(values: V, options?: { dtype?: T; shape?: Shape }): NDArray<T> {
    const checked = check.options(options, { dtype, shape: check.shape });
    const { dtype: type, bytes, length } = elements(values, "values", checked.dtype);
    const shape = checked.shape ?? [length];
    if (shape.reduce((product, extent) => product * extent, 1) !== length) {
      throw new TreefoldError("shape", `wrong shape: ${length} values cannot take the shape [${shape.join(", ")}]`);
    }
    return new NDArray(this.#handle.array(type, Uint32Array.from(shape), bytes), this.#session);
  }

  /**
   * An array of a copy of the elements at the start of a buffer, as the work submitted so far leaves them. The buffer
   * belongs to `gpuDevice` and has the usage `COPY_SRC`.
   */
  arrayFromGpuBuffer<T extends Exclude<DType, "bool"> = "float32">(
    buffer: GPUBuffer,
    shape: Shape,
    options?: TypeOptions<T>,
  ): NDArray<T> {
    const { dtype: type = "float32" } = check.options(options, { dtype });
    if (type === "bool") check.refuse("dtype", "a type of numbers", type);
    this.#session.checkNotRecording("arrayFromGpuBuffer, which copies at once; use arrayOnGpuBuffer");
    const [extents, device] = [check.shape(shape, "shape"), this.#device];
    if (!(gpuBuffer(buffer, "buffer").usage & GPUBufferUsage.COPY_SRC)) {
      check.refuse("buffer", "a GPUBuffer with the usage COPY_SRC", buffer);
    }
    const bytes = 4 * Math.ceil(extents.reduce((product, extent) => product * extent, sizeOf(type)) / 4);
    if (bytes > buffer.size) {
      throw new TreefoldError("shape", `wrong shape: the copy takes ${bytes} bytes, and the buffer has ${buffer.size}`);
    }
    const copy = (target: GPUBuffer) => {
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, 0, target, 0, bytes);
      device.queue.submit([encoder.finish()]);
    };
    return new NDArray(this.#handle.arrayFromQueue(type, Uint32Array.from(extents), copy), this.#session);
  }

  /**
   * An array on a buffer with the usage `STORAGE`, from the byte `offset`, with no copy. A call sees the buffer as the
   * work submitted so far leaves it, and a write to the array goes to it. The context needs the option `interop`.
   */
  arrayOnGpuBuffer<T extends Exclude<DType, "bool"> = "float32">(
    buffer: GPUBuffer,
    shape: Shape,
    options?: TypeOptions<T> & { offset?: number },
  ): NDArray<T> {
    this.#session.checkInterop("arrayOnGpuBuffer");
    const { dtype: type = "float32", offset = 0 } = check.options(options, {
      dtype,
      offset: check.integerIn(0, Number.MAX_SAFE_INTEGER),
    });
    if (type === "bool") check.refuse("dtype", "a type of numbers", type);
    const extents = Uint32Array.from(check.shape(shape, "shape"));
    const handle = interopOnBuffer(this.#handle, type, extents, gpuBuffer(buffer, "buffer"), offset);
    return new NDArray(handle, this.#session);
  }

  /**
   * An array `[height, width, channels]` on a texture with the usage `TEXTURE_BINDING`, with no copy. It holds what a
   * shader sees: integers at their own width, and anything else as `float32`. The context needs the option `interop`.
   */
  arrayFromTexture(source: GPUTexture, options?: TextureOptions): NDArray {
    this.#session.checkInterop("arrayFromTexture");
    const handle = interopFromTexture(this.#handle, texture(source, "texture"), check.options(options, TEXTURE));
    return new NDArray(handle, this.#session);
  }

  /**
   * A copy `[height, width, 4]` of the pixels that a canvas, an image or a video has now, made on the GPU. They are
   * sRGB and not premultiplied, as those of `getImageData`. The context needs the option `interop`.
   */
  arrayFromImage(image: GPUCopyExternalImageSource): NDArray<"uint8"> {
    this.#session.checkInterop("arrayFromImage");
    this.#session.checkNotRecording("arrayFromImage, which copies at once; use arrayFromTexture");
    const [handle, pixels] = [this.#handle, textureOf(this.#device, image)];
    try {
      return scope(() => this.arrayFromTexture(pixels, { stored: true }).copy() as NDArray<"uint8">);
    } finally {
      handle.flush();
      pixels.destroy();
    }
  }

  /**
   * Takes down the calls that `calls` makes, which give or write arrays, and runs none yet. Every run reads the arrays
   * as they are then. `calls` runs in a {@link scope}. The context needs the option `interop`.
   */
  record<T = void>(calls: () => T): Recording<T> {
    this.#session.checkInterop("record");
    check.callback(calls, "calls");
    return record(this.#handle.share(), this.#session, calls);
  }

  /**
   * The function `name` of a WGSL text, which takes one to six of `f32`, `i32`, `u32` and `bool`, and returns one. A
   * mistake rejects with the code `wgsl`, and its line and column. The context needs the option `interop`.
   */
  async wgslFunction(text: string, name: string): Promise<WgslFunction> {
    return WgslFunction.create(this.#handle, this.#session, text, name);
  }

  /** As `wgslFunction`, for a text of `identity`, `lift`, `finish`, and a `merge` that is associative and commutative. */
  async wgslReduction(text: string): Promise<WgslReduction> {
    return WgslReduction.create(this.#handle, this.#session, text);
  }

  #make<T extends DType>(name: string, shape: unknown, values: Scalar[], options: unknown): NDArray<T> {
    const { dtype: type = "float32" } = check.options(options, { dtype });
    const extents = Uint32Array.from(check.shape(shape, "shape"));
    return new NDArray(this.#handle.make(name, type, extents, values), this.#session);
  }

  zeros<T extends DType = "float32">(shape: Shape, options?: TypeOptions<T>): NDArray<T> {
    return this.#make("full", shape, [false], options);
  }

  full<T extends DType = "float32">(shape: Shape, value: Scalar, options?: TypeOptions<T>): NDArray<T> {
    return this.#make("full", shape, [check.scalar(value, "value")], options);
  }

  /** From `start` up to `end`, which is left out. */
  range<T extends DType = "float32">(
    start: Scalar,
    end: Scalar,
    step: Scalar = 1,
    options?: TypeOptions<T>,
  ): NDArray<T> {
    const values = [check.scalar(start, "start"), check.scalar(end, "end"), check.scalar(step, "step")];
    return this.#make("range", [], values, options);
  }

  /** `count` evenly spaced values, both ends included. */
  linspace<T extends DType = "float32">(
    first: number,
    last: number,
    count: number,
    options?: TypeOptions<T>,
  ): NDArray<T> {
    const ends = [check.number(first, "first"), check.number(last, "last")];
    return this.#make("linspace", check.count(count, "count"), ends, options);
  }

  identity<T extends DType = "float32">(size: number, options?: TypeOptions<T>): NDArray<T> {
    return this.#make("identity", check.count(size, "size"), [], options);
  }

  /** Random values from 0 up to 1, with the same bits on every device. */
  uniform<T extends DType = "float32">(shape: Shape, options?: RandomOptions<T>): NDArray<T> {
    return this.#random("uniform", shape, options);
  }

  /** Random values of mean 0 and variance 1. */
  normal<T extends DType = "float32">(shape: Shape, options?: RandomOptions<T>): NDArray<T> {
    return this.#random("normal", shape, options);
  }

  #random<T extends DType>(name: string, shape: unknown, options: unknown): NDArray<T> {
    const { seed = 0n, ...others } = check.options(options, { dtype, seed: check.wholeScalar(0n, 2n ** 64n - 1n) });
    return this.#make(name, shape, [seed], others);
  }

  #stream<R>(kind: string, type: unknown, options: SignalOptions): Stream<R> {
    const known = dtype(type, "type");
    const handle = this.#handle.stream(kind, known, options);
    return new Stream(
      handle,
      known,
      this.#session,
      options.signal,
      kind === "segments" ? algorithms.load() : undefined,
    );
  }

  statsStream(type: DType, options?: StreamOptions): Stream<Summary> {
    return this.#stream("stats", type, withNodata(options, SIGNAL));
  }

  /** The `segmentedStats` of the pushes one after another, which the segments index. */
  segmentedStream(type: DType, parts: Segments, options?: StreamOptions): Stream<WeightedSummary[]> {
    const checked = { ...withNodata(options, SIGNAL), segments: segments(parts, "segments") };
    return this.#stream("segments", type, checked);
  }

  /** `bins` need a `range` here. */
  histogramStream(type: DType, options: BinOptions & StreamOptions): Stream<Histogram> {
    return this.#stream("histogram", type, binned(withNodata(options, { ...BINS, ...SIGNAL })));
  }

  /** One pass of a search. */
  quantileStream(search: QuantileSearch, options?: StreamOptions): Stream<QuantileTally> {
    const state = stateOf(search, "search");
    const checked = { ...withNodata(options, SIGNAL), search: state };
    return this.#stream("quantiles", search.dtype, checked);
  }

  /** `C ← alpha × op(A) × op(B) + beta × C`, strided and batched, as in BLAS. A bias and an activation follow. */
  gemm(a: Factor, b: Factor, c: ProductOutput, options?: GemmOptions): void {
    const checks = { shape: check.listOf(check.count, 3), batch: check.count, alpha: check.scalar, beta: check.scalar };
    const [checked, target] = [check.options(options, { ...checks, ...ACTIVATION }), productOutput(c, "c")];
    this.#handle.gemm(factor(a, "a"), factor(b, "b"), ...target, checked);
  }

  #update(name: string, target: unknown, inputs: object): void {
    const { array, steps } = output(target, "the output");
    this.#handle.update(name, inputs, array.handle, steps);
  }

  /** `y ← alpha × x + y`. A coefficient is a number, or an array of one element. */
  axpy(alpha: Operand, x: NDArray, y: Output): void {
    this.#update("axpy", y, { alpha: operand(alpha, "alpha"), x: shared(x, "x") });
  }

  /** `x ← alpha × x` */
  scal(alpha: Operand, x: Output): void {
    this.#update("scal", x, { alpha: operand(alpha, "alpha") });
  }

  /** `y ← x` */
  copy(x: NDArray, y: Output): void {
    this.#update("copy", y, { x: shared(x, "x") });
  }

  /** `a ← alpha × x yᵀ + a` */
  ger(alpha: Operand, x: NDArray, y: NDArray, a: Output): void {
    this.#update("ger", a, { alpha: operand(alpha, "alpha"), x: shared(x, "x"), y: shared(y, "y") });
  }

  #exchange(x: unknown, y: unknown, rotation: unknown[]): void {
    const [first, second] = [output(x, "x"), output(y, "y")];
    if (first.array === second.array) check.refuse("y", "another array than x", y);
    this.#handle.exchange(first.array.handle, first.steps, second.array.handle, second.steps, rotation);
  }

  /** Exchanges the elements of two arrays. */
  swap(x: Output, y: Output): void {
    this.#exchange(x, y, []);
  }

  /** `x, y ← c × x + s × y, c × y - s × x` */
  rot(x: Output, y: Output, c: Operand, s: Operand): void {
    this.#exchange(x, y, [operand(c, "c"), operand(s, "s")]);
  }

  #sparse(format: string, sizes: unknown[], indices: Record<string, unknown>, values: unknown): SparseMatrix {
    const extents = Uint32Array.from(sizes.flatMap((pair) => check.listOf(check.count, 2)(pair, "a shape")));
    const [major = {}, minor = {}] = Object.entries(indices).map(([name, list]) =>
      elements(list, name, undefined, "int32"),
    );
    return new SparseMatrix(
      this.#handle.sparse(format, extents, major, minor, elements(values, "values")),
      this.#session,
    );
  }

  sparseCsr(shape: Pair, offsets: Values, columns: Values, values: Values): SparseMatrix {
    return this.#sparse("csr", [shape], { offsets, columns }, values);
  }

  sparseCsc(shape: Pair, offsets: Values, rows: Values, values: Values): SparseMatrix {
    return this.#sparse("csc", [shape], { offsets, rows }, values);
  }

  /** The entries may come in any order, and duplicates add. */
  sparseCoo(shape: Pair, rows: Values, columns: Values, values: Values): SparseMatrix {
    return this.#sparse("coo", [shape], { rows, columns }, values);
  }

  /** Rows of dense blocks, each of which is row-major. */
  sparseBsr(shape: Pair, block: Pair, offsets: Values, columns: Values, values: Values): SparseMatrix {
    return this.#sparse("bsr", [shape, block], { offsets, columns }, values);
  }

  /** Reads the content of a Matrix Market file. */
  readMatrixMarket(content: string | ArrayBuffer | Uint8Array, options?: TypeOptions<DType>): SparseMatrix {
    const { dtype: type = "float32" } = check.options(options, { dtype });
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : fileBytes(content, "content");
    return new SparseMatrix(this.#handle.readMatrixMarket(bytes, type), this.#session);
  }

  /** `C ← alpha × op(A) × op(B) + beta × C` for a sparse A. */
  spmm(a: SparseMatrix, b: Factor, c: ProductOutput, options?: SpmmOptions): void {
    const [checked, target] = [check.options(options, SPMM), productOutput(c, "c")];
    sparse(a, "a").spmm(this.#handle, factor(b, "b"), ...target, checked);
  }

  /** `y ← alpha × op(A) × x + beta × y` for a sparse A. */
  spmv(a: SparseMatrix, x: NDArray, y: Output, options?: SpmvOptions): void {
    const [checked, { array, steps }] = [check.options(options, SPMV), output(y, "y")];
    sparse(a, "a").spmv(this.#handle, { array: shared(x, "x") }, array.handle, steps, checked);
  }

  planSpmm(a: SparseMatrix, b: Factor, options?: SpmmOptions): SparsePlan {
    return new SparsePlan(sparse(a, "a").plan(this.#handle, factor(b, "b"), false, check.options(options, SPMM)));
  }

  planSpmv(a: SparseMatrix, x: NDArray, options?: SpmvOptions): SparsePlan {
    const vector = { array: shared(x, "x") };
    return new SparsePlan(sparse(a, "a").plan(this.#handle, vector, true, check.options(options, SPMV)));
  }
}

keepNames({ Context });
