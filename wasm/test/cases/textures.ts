// The page's textures and images.

import { readBack, sharedPage } from "./page.js";
import { type Cases, close, fails, generator, holds, same } from "./support.js";

const [WIDTH, HEIGHT] = [64, 5];

function randomBytes(seed: number): Uint8Array<ArrayBuffer> {
  const next = generator(seed);
  return new Uint8Array(4 * WIDTH * HEIGHT).map(() => 256 * next());
}

const linear = (level: number) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4);

export const cases: Cases = {
  async "a texture is an array of what a shader sees, or of what it stores"() {
    const { device, ctx } = await sharedPage();
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
    const size = [2 * WIDTH, 2 * HEIGHT, 2];
    const texture = device.createTexture({ size, mipLevelCount: 2, format: "rgba8unorm-srgb", usage });
    const part = { mipLevel: 1, layer: 1 };
    const [seen, stored] = [
      ctx.arrayFromTexture(texture, part),
      ctx.arrayFromTexture(texture, { ...part, stored: true }),
    ];
    same([seen.dtype, stored.dtype, seen.shape], ["float32", "uint8", [HEIGHT, WIDTH, 4]]);
    for (const bytes of [randomBytes(1), randomBytes(2)]) {
      device.queue.writeTexture({ texture, mipLevel: 1, origin: [0, 0, 1] }, bytes, { bytesPerRow: 4 * WIDTH }, [
        WIDTH,
        HEIGHT,
      ]);
      same(await stored.toTypedArray(), bytes);
      close(
        await seen.toTypedArray(),
        Array.from(bytes, (byte, at) => (at % 4 === 3 ? byte / 255 : linear(byte / 255))),
        2e-3,
      );
    }
    await fails("argument", () => ctx.arrayFromTexture(texture, { mipLevel: 2 }), /mip level 2/);
    await fails("argument", () => ctx.arrayFromTexture(texture.createView() as never), /a GPUTexture/);
    const unbound = device.createTexture({ size, format: "r32float", usage: GPUTextureUsage.COPY_DST });
    await fails("argument", () => ctx.arrayFromTexture(unbound), /TEXTURE_BINDING/);
    texture.destroy();
    await fails("driver", () => seen.sum());
  },

  async "a depth texture is an array"() {
    const { device, ctx } = await sharedPage();
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.RENDER_ATTACHMENT;
    const [texture, encoder] = [
      device.createTexture({ size: [3, 1], format: "depth32float", usage }),
      device.createCommandEncoder(),
    ];
    const depth = {
      view: texture.createView(),
      depthClearValue: 0.25,
      depthLoadOp: "clear",
      depthStoreOp: "store",
    } as const;
    encoder.beginRenderPass({ colorAttachments: [], depthStencilAttachment: depth }).end();
    device.queue.submit([encoder.finish()]);
    await holds(ctx.arrayFromTexture(texture), [0.25, 0.25, 0.25]);
  },

  async "an array is written to a texture, by a shader or by a copy"() {
    const { device, ctx } = await sharedPage();
    for (const route of [GPUTextureUsage.STORAGE_BINDING, GPUTextureUsage.COPY_DST]) {
      const [size, bytes] = [[WIDTH, HEIGHT], randomBytes(route)];
      const texture = device.createTexture({ size, format: "rgba8unorm", usage: route | GPUTextureUsage.COPY_SRC });
      ctx
        .array(bytes, { shape: [HEIGHT, WIDTH, 4] })
        .cast("float32")
        .div(255)
        .writeToTexture(texture);
      const back = await readBack(device, bytes.length, (encoder, buffer) =>
        encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * WIDTH }, size),
      );
      same(new Uint8Array(back), bytes);
      await fails("shape", () => ctx.zeros(3).writeToTexture(texture));
    }
  },
};
