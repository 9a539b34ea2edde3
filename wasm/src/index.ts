/// <reference types="@webgpu/types" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />

// The array comes first: the modules that it imports use it only inside their functions.
export { apply, concat, type Counted, type HistogramArrays, NDArray, type NormalizeOptions, stack } from "./array.js";

export type { Activation, ActivationOptions } from "./activation.js";
export type { Along, AlongOptions, SegmentOptions, WeightOptions } from "./along.js";
export type { MatMulOptions } from "./array.js";
export type { Scalar } from "./check.js";
export { Context, type GemmOptions, type RandomOptions, type TypeOptions } from "./context.js";
export type { ContextOptions, CostModel, Counters, Device, DeviceClass, DeviceInfo } from "./device.js";
export type { SelfTestReport, TuneOptions, TuneReport } from "./device.js";
export type { DType, DTypeOf, TypedArray, TypedArrayOf } from "./dtype.js";
export type { BinaryName, Operand } from "./elementwise.js";
export { type ErrorCode, TreefoldError } from "./error.js";
export { type Compacted, type CompactOptions, type Indices, ravelIndices } from "./indexing.js";
export { init } from "./init.js";
export { Recording, type TextureOptions } from "./interop.js";
export type { SignalOptions } from "./job.js";
export type { WasmSource } from "./load.js";
export type { BinOptions, FilterOptions, NodataOptions, QuantileMethod, Value, ValueOptions } from "./options.js";
export { Histogram, type State, type Stated, type Statistics, Summary, WeightedSummary } from "./records.js";
export type { DeliveryOptions, ExactOptions, NaNOptions, OutputOptions, Placed } from "./reduction.js";
export type { Reduced, ReduceOptions, TotalOptions } from "./reduction.js";
export { scope } from "./resource.js";
export type { Scan, ScanOptions } from "./scan.js";
export type { Run, Segments } from "./segments.js";
export { SparseMatrix, SparsePlan, type SpmmOptions, type SpmvOptions, type TransposeMode } from "./sparse.js";
export type { StatsOptions } from "./stats.js";
export { QuantileSearch, type QuantileTally, Stream, type StreamOptions } from "./stream.js";
export { type Factor, type MatMulOperand, type Output, type ProductOutput, ViewMut } from "./view-mut.js";
export type { Slice } from "./views.js";
export { WgslFunction, WgslReduction } from "./wgsl.js";
export type { MatrixNorm } from "./whole.js";
export type { Edge, EdgeOptions, FocalOptions, Resampling, SampleOptions, WindowOptions } from "./windows.js";
