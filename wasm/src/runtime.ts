// What each platform needs before WebGPU works well with the core module.

import { TreefoldError } from "./error.js";
import { type ContextHandle, interopOpen, type Job } from "./generated/core.js";
import { define } from "./host.js";
import { init } from "./init.js";
import { finish } from "./job.js";
import { importInNode, IS_NODE } from "./load.js";

interface Dawn {
  create(flags: string[]): GPU;
  globals: { GPUSupportedFeatures: { prototype: object } };
}

/** Dawn ends when its entry point is collected, and keeps the process alive until then. */
const entryPoints = new WeakMap<object, GPU>();
let opening: Promise<unknown> = Promise.resolve();

/** wgpu looks for a window's `navigator.gpu`, so Node has one for as long as `open` runs. */
async function openInNode<T extends object>(open: () => Promise<T>): Promise<T> {
  const dawn = await importInNode<Dawn>("webgpu").catch(() => undefined);
  const gpu = globalThis.navigator?.gpu ?? dawn?.create([]);
  if (dawn) {
    Object.assign(globalThis, dawn.globals);
    const features = dawn.globals.GPUSupportedFeatures.prototype as Partial<Set<string>>;
    features.values ??= function (this: Set<string>) {
      return new Set(this).values();
    };
  }
  const undo = [define(globalThis, "Window", Object), define(globalThis, "navigator", { gpu })];
  try {
    const opened = await open();
    if (gpu) entryPoints.set(opened, gpu);
    return opened;
  } finally {
    for (const step of undo) step();
  }
}

/** Runs a call of the module that asks for an adapter. */
export async function withWebGpu<T extends object>(open: () => Promise<T>): Promise<T> {
  await init();
  if (!IS_NODE) return open();
  const opened = opening.then(() => openInNode(open));
  opening = opened.then(
    () => undefined,
    () => undefined,
  );
  return opened;
}

/** Opens a context on the page's device, which wgpu finds behind an adapter that has no other. */
export function adopt(device: GPUDevice, options: object): Promise<ContextHandle> {
  const adapter = { requestDevice: async () => device };
  return withWebGpu(() => {
    const undo = define(navigator, "gpu", { requestAdapter: async () => adapter });
    try {
      return finish<ContextHandle>(interopOpen(options));
    } finally {
      undo();
    }
  });
}

const IS_FIREFOX = globalThis.navigator?.userAgent?.includes("Firefox/") ?? false;

/** What the arrays of one context share. */
export class Session {
  readonly device: GPUDevice | undefined;
  /** Whether the page or a recording may change memory that arrays read. */
  sharesMemory: boolean;
  /** The failures of the recording that is being made, if one is. */
  refusals: unknown[] | undefined;
  readonly #hasInterop: boolean;
  readonly #entryPoint: GPU | undefined;
  #waiting = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(context: object, device: GPUDevice | undefined, hasInterop: boolean) {
    this.device = device;
    this.sharesMemory = this.#hasInterop = hasInterop;
    this.#entryPoint = entryPoints.get(context);
    if (device && this.#entryPoint) entryPoints.set(device, this.#entryPoint);
  }

  /** The code of `call` is in `interop.wasm`, which a call that does not wait cannot fetch. */
  checkInterop(call: string): void {
    if (this.#hasInterop) return;
    throw new TreefoldError(
      "unsupported",
      `unsupported: ${call} needs a context made with { interop: true } or a gpuDevice`,
    );
  }

  /** Fails the recording too, since a rejection would come too late for it. */
  checkNotRecording(call: string): void {
    if (!this.refusals) return;
    const error = new TreefoldError("argument", `invalid argument: a recording cannot hold ${call}`);
    this.refusals.push(error);
    throw error;
  }

  /** Firefox notices finished work only at a submit or every 100 ms, so empty submits go out while a call waits. */
  async wait<T>(job: Job, signal?: AbortSignal): Promise<T> {
    if (this.refusals) job.free();
    this.checkNotRecording("a call that gives a promise; ask for an array with { onDevice: true }");
    const queue = IS_FIREFOX ? this.device?.queue : undefined;
    if (queue && this.#waiting === 0) this.#timer = setInterval(() => queue.submit([]), 1);
    this.#waiting++;
    try {
      return await finish<T>(job, signal);
    } finally {
      if (--this.#waiting === 0) clearInterval(this.#timer);
    }
  }
}
