// What a context is opened with, and what it tells about itself.

import * as check from "./check.js";
import type { SignalOptions } from "./job.js";

/**
 * `auto` takes a hardware GPU if there is one, and the CPU for whatever is faster or only possible there. `gpu` takes
 * any adapter, software ones included, and never falls back. `cpu` never asks for an adapter.
 */
export type Device = "auto" | "gpu" | "cpu";

/** The family of a device, which selects its tunings. */
export type DeviceClass = "nvidia" | "amd" | "intel" | "apple" | "mobile" | "other" | "software";

/** The speeds from which `auto` estimates a call's time on each side: seconds, bytes a second, operations a second. */
export interface CostModel {
  compiling?: number;
  stagingRate?: number;
  roundTrip?: number;
  transferRate?: number;
  gpuBandwidth?: number;
  cpuBandwidth?: number;
  gpuThroughput?: number;
  cpuThroughput?: number;
}

export interface ContextOptions {
  /** `auto` by default, and `gpu` with `gpuDevice`. */
  device?: Device;
  /** Runs on this device, within its limits and features. Its handlers and its life stay the page's. */
  gpuDevice?: GPUDevice;
  /**
   * Fetches `interop.wasm`, as `gpuDevice` does. It has recordings, arrays on buffers and textures, and the statistics
   * that stay on the device.
   */
  interop?: boolean;
  /**
   * Fetches `algorithms.wasm` now. It has gathers, scans, sorts, the softmax and their kin. Otherwise the first of those
   * calls fetches it, and holds the thread meanwhile if it cannot wait for a promise.
   */
  algorithms?: boolean;
  /** All that the adapter offers, or what every browser grants. */
  limits?: "adapter" | "webgpu";
  /** Whether kernels may use subgroups and `f16` where the adapter has them. On by default. */
  optionalFeatures?: boolean;
  /** Uses the tunings of this class instead of the adapter's own. */
  deviceClass?: DeviceClass;
  /** Makes `auto` decide by this model. It then accepts a software adapter too. */
  costModel?: CostModel;
  /** What `tune()` has found before. Tunings for another adapter are ignored. */
  tunings?: string | undefined;
  /** Times every dispatch on the GPU's clock, for `Counters.kernelMilliseconds`. */
  timestamps?: boolean;
  /** Fills new memory with set bits, so that a test notices what a kernel fails to write. */
  poison?: boolean;
}

const { number } = check;
const COST_MODEL = {
  compiling: number,
  stagingRate: number,
  roundTrip: number,
  transferRate: number,
  gpuBandwidth: number,
  cpuBandwidth: number,
  gpuThroughput: number,
  cpuThroughput: number,
};

export const CONTEXT_OPTIONS = {
  device: check.oneOf(["auto", "gpu", "cpu"]),
  gpuDevice: check.webGpu<GPUDevice>("GPUDevice", "createBuffer"),
  interop: check.boolean,
  algorithms: check.boolean,
  limits: check.oneOf(["adapter", "webgpu"]),
  optionalFeatures: check.boolean,
  deviceClass: check.oneOf(["nvidia", "amd", "intel", "apple", "mobile", "other", "software"]),
  costModel: (value: unknown, name: string) => check.options(value, COST_MODEL, name),
  tunings: check.text,
  timestamps: check.boolean,
  poison: check.boolean,
};

export interface DeviceInfo {
  /** `gpu` for any adapter, and `cpu` where there is none and the work runs in WebAssembly. */
  readonly kind: "gpu" | "cpu";
  readonly name: string;
  readonly backend: "webgpu" | "cpu";
  readonly class: DeviceClass | "cpu";
  /** Whether this is an adapter that runs shaders on the CPU. */
  readonly isSoftware: boolean;
}

/** Running totals of a context, and the present size of its caches. */
export interface Counters {
  readonly gpuCalls: number;
  readonly cpuCalls: number;
  readonly pipelineHits: number;
  readonly pipelineMisses: number;
  readonly pipelinesCached: number;
  readonly buffersCreated: number;
  readonly bytesRequested: number;
  readonly bytesInUse: number;
  readonly bytesPooled: number;
  readonly bytesUploaded: number;
  readonly bytesDownloaded: number;
  readonly dispatches: number;
  readonly submits: number;
  readonly kernelMilliseconds: number;
  /** The size of the module's memory, which all contexts of a thread share and which never shrinks. */
  readonly wasmBytes: number;
}

export interface SelfTestReport {
  readonly passed: boolean;
  /** A digest of the exact results, which is the same on every correct device. */
  readonly digest: string;
  readonly checks: readonly { readonly family: string; readonly name: string; readonly failure: string | undefined }[];
}

export interface TuneOptions extends SignalOptions {
  /** No candidate starts after this many seconds; 60 by default. */
  budgetSeconds?: number;
  /** Is called before each candidate, with the share of the search that is done. */
  onProgress?: (kernel: string, fraction: number) => void;
}

export interface TuneReport {
  readonly kernels: readonly {
    readonly kernel: string;
    readonly choice: string;
    readonly builtInMilliseconds: number | undefined;
    readonly bestMilliseconds: number;
    readonly tried: number;
    /** Candidates that failed or gave a wrong answer. */
    readonly rejected: number;
  }[];
  /** Keep this, and pass it to `Context.create` next time. */
  readonly tunings: string;
}
