// What each platform needs before WebGPU works well with the core module.

import type { Job } from "./generated/core.js";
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

function define(target: object, name: string, value: unknown): () => void {
  const before = Object.getOwnPropertyDescriptor(target, name);
  Object.defineProperty(target, name, { value, configurable: true, writable: true });
  return () => (before ? Object.defineProperty(target, name, before) : Reflect.deleteProperty(target, name));
}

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

const IS_FIREFOX = globalThis.navigator?.userAgent?.includes("Firefox/") ?? false;

/** What the arrays of one context share. */
export class Session {
  readonly device: GPUDevice | undefined;
  readonly #entryPoint: GPU | undefined;
  #waiting = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(context: object, device: GPUDevice | undefined) {
    this.device = device;
    this.#entryPoint = entryPoints.get(context);
    if (device && this.#entryPoint) entryPoints.set(device, this.#entryPoint);
  }

  /** Firefox notices finished work only at a submit or every 100 ms, so empty submits go out while a call waits. */
  async wait<T>(job: Job, signal?: AbortSignal): Promise<T> {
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
