// Work on the page's own device: its textures and images, and recordings for its frame loop.

import { NDArray } from "./array.js";
import * as check from "./check.js";
import { TreefoldError } from "./error.js";
import { type ContextHandle, interopEncode, interopMakeOutput, interopRecord, interopRun } from "./generated/core.js";
import type { RecordingHandle } from "./generated/core.js";
import { contentsOf, keepNames, Resource, scope } from "./resource.js";
import type { Session } from "./runtime.js";

export interface TextureOptions {
  /** 0 by default. */
  mipLevel?: number;
  /** A layer of an array, a face of a cube or a slice of a 3-D texture; 0 by default. */
  layer?: number;
  /** Makes the elements the integers that a normalised format stores, and not the linear values that a shader sees. */
  stored?: boolean;
}

export const TEXTURE = { mipLevel: check.count, layer: check.count, stored: check.boolean };

export const texture = check.webGpu<GPUTexture>("GPUTexture", "createView");
export const gpuBuffer = check.webGpu<GPUBuffer>("GPUBuffer", "mapAsync");

/** WebGPU would give an invalid buffer for any other, and tell only when it is used. */
export const bufferUsage: check.Check<number> = (value, name) => {
  const [MAP_READ, MAP_WRITE, COPY_DST] = [1, 2, 8];
  const usage = check.integerIn(1, 0x3ff)(value, name);
  const isPossible = usage & MAP_READ ? !(usage & ~(MAP_READ | COPY_DST)) : !(usage & MAP_WRITE);
  return isPossible ? usage : check.refuse(name, "without MAP_WRITE, and with only COPY_DST beside MAP_READ", value);
};

/** Calls with all that they need on the GPU, to be run any number of times. `Context.record` makes one. */
export class Recording<T = void> extends Resource {
  /** What the calls returned. Its arrays hold the results of the last run, and are freed like any others. */
  readonly output: T;

  /** @internal */
  constructor(handle: RecordingHandle, output: T) {
    super(handle);
    this.output = output;
  }

  /** Makes the calls again, in their place among the context's others. Like those, it does not wait. */
  run(): void {
    interopRun(this.held());
  }

  /**
   * Adds the calls to an encoder of the context's device, which has no pass open. Call treefold on what they read or
   * write only after submitting it.
   */
  encode(encoder: GPUCommandEncoder): void {
    interopEncode(
      this.held(),
      check.webGpu<GPUCommandEncoder>("GPUCommandEncoder", "beginComputePass")(encoder, "encoder"),
    );
  }
}

/** It takes `context` for good. */
export function record<T>(context: ContextHandle, session: Session, calls: () => T): Recording<T> {
  let output: T;
  let handle: RecordingHandle | undefined;
  const failures: unknown[] = [];
  // An exception must not unwind through the module.
  const guarded = () => {
    const outer = session.refusals;
    session.refusals = failures;
    try {
      output = scope(calls);
      if (output instanceof Promise) {
        // Its failure would only repeat this one.
        output.catch(() => undefined);
        check.refuse("the result of the calls", "at hand when they return", output);
      }
      for (const each of contentsOf(output)) if (each instanceof NDArray) interopMakeOutput(each.handle);
    } catch (error) {
      failures.push(error);
    }
    session.refusals = outer;
    return failures.length === 0;
  };
  // This frees the output if the recording fails after all.
  scope(() => {
    try {
      handle = interopRecord(context, guarded);
    } catch (error) {
      throw failures.length > 0 ? failures[0] : error;
    }
    return output;
  });
  return new Recording(handle!, output!);
}

type Sizes = Partial<Record<`${"display" | "video" | "natural"}${"Width" | "Height"}` | "width" | "height", number>>;

/** A new texture with the pixels that an image has now. */
export function textureOf(device: GPUDevice, source: GPUCopyExternalImageSource): GPUTexture {
  const sizes = (source ?? {}) as Sizes;
  const width = sizes.displayWidth ?? sizes.videoWidth ?? sizes.naturalWidth ?? sizes.width;
  const height = sizes.displayHeight ?? sizes.videoHeight ?? sizes.naturalHeight ?? sizes.height;
  if (!width || !height) check.refuse("image", "an image, a canvas or a video that has pixels", source);
  const limit = device.limits.maxTextureDimension2D;
  if (Math.max(width, height) > limit) {
    throw new TreefoldError(
      "too_large",
      `the image is ${width} by ${height}, and this device's textures end at ${limit}`,
    );
  }
  const usage = GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
  const target = device.createTexture({ size: [width, height], format: "rgba8unorm", usage });
  try {
    device.queue.copyExternalImageToTexture({ source }, { texture: target }, [width, height]);
  } catch (cause) {
    target.destroy();
    throw new TreefoldError("argument", `invalid argument: WebGPU refused the image: ${String(cause)}`, { cause });
  }
  return target;
}

keepNames({ Recording });
