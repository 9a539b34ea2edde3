// A page with a device of its own, for the cases that share it.

import { Context, type ContextOptions } from "treefold";

export interface Page {
  device: GPUDevice;
  ctx: Context;
}

/** Node has no `navigator.gpu`, so another context opens the device, and stands for the page. */
export async function openPage(options?: ContextOptions): Promise<Page> {
  using owner = await Context.create({ device: "gpu" });
  const device = owner.gpuDevice!;
  return { device, ctx: await Context.create({ gpuDevice: device, poison: true, ...options }) };
}

let page: Promise<Page> | undefined;

export function sharedPage(): Promise<Page> {
  return (page ??= openPage());
}

export function bufferOf(device: GPUDevice, values: Float32Array | Int16Array, usage?: number): GPUBuffer {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const size = values.byteLength;
  const buffer = device.createBuffer({ size, usage: usage ?? STORAGE | COPY_SRC | COPY_DST, mappedAtCreation: true });
  new Uint8Array(buffer.getMappedRange()).set(new Uint8Array(values.buffer));
  buffer.unmap();
  return buffer;
}

/** The bytes that `copy` puts into a buffer. */
export async function readBack(
  device: GPUDevice,
  size: number,
  copy: (encoder: GPUCommandEncoder, target: GPUBuffer) => void,
): Promise<ArrayBuffer> {
  const target = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  copy(encoder, target);
  device.queue.submit([encoder.finish()]);
  await target.mapAsync(GPUMapMode.READ);
  return target.getMappedRange().slice(0);
}

export async function floatsIn(device: GPUDevice, buffer: GPUBuffer): Promise<Float32Array> {
  const { size } = buffer;
  return new Float32Array(
    await readBack(device, size, (encoder, to) => encoder.copyBufferToBuffer(buffer, 0, to, 0, size)),
  );
}
