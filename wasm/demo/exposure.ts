// A plain WebGPU page, whose exposure treefold meters within each frame's own command buffer.

import { apply, Context } from "treefold";

const SHADER = /* wgsl */ `
  @vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4 - 1, 0, 1);
  }

  @group(0) @binding(0) var<uniform> light: f32;

  @fragment fn landscape(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let sky = mix(vec3f(0.2, 0.4, 1), vec3f(1, 0.8, 0.6), at.y / 270) + 900 / (9 + pow(distance(at.xy, vec2f(340, 70)), 2));
    let ground = vec3f(0.05, 0.09, 0.02) * (1.5 + sin(at.x / 9) * sin(at.y / 4));
    return vec4f(light * select(sky, ground, at.y > 150 + 25 * sin(at.x / 60)), 1);
  }

  @group(0) @binding(1) var scene: texture_2d<f32>;
  @group(0) @binding(2) var<uniform> exposure: f32;

  @fragment fn develop(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let colour = exposure * textureLoad(scene, vec2u(at.xy), 0).rgb;
    return vec4f(pow(colour / (1 + colour), vec3f(1 / 2.2)), 1);
  }
`;

const [canvas, slider] = [document.querySelector("canvas")!, document.querySelector("input")!];
const adapter = await navigator.gpu?.requestAdapter();
if (!adapter) {
  canvas.replaceWith("This browser has no WebGPU.");
  throw new Error("no WebGPU");
}
const device = await adapter.requestDevice();
const [screen, format] = [canvas.getContext("webgpu")!, navigator.gpu.getPreferredCanvasFormat()];
screen.configure({ device, format });

const { UNIFORM, STORAGE, COPY_DST } = GPUBufferUsage;
const light = device.createBuffer({ size: 4, usage: UNIFORM | COPY_DST });
const exposure = device.createBuffer({ label: "exposure", size: 4, usage: UNIFORM | STORAGE });
const scene = device.createTexture({
  label: "scene",
  size: [canvas.width, canvas.height],
  format: "rgba16float",
  usage: GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING,
});

/** A pass that runs a fragment shader over all of a texture. */
function painter(entryPoint: string, target: GPUTextureFormat, entries: GPUBindGroupEntry[]) {
  const module = device.createShaderModule({ code: SHADER });
  const fragment = { module, entryPoint, targets: [{ format: target }] };
  const pipeline = device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment });
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  return (encoder: GPUCommandEncoder, texture: GPUTexture): void => {
    const attachment = { view: texture.createView(), loadOp: "clear", storeOp: "store" } as const;
    const pass = encoder.beginRenderPass({ colorAttachments: [attachment] });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.draw(3);
    pass.end();
  };
}

const draw = painter("landscape", scene.format, [{ binding: 0, resource: { buffer: light } }]);
const develop = painter("develop", format, [
  { binding: 1, resource: scene.createView() },
  { binding: 2, resource: { buffer: exposure } },
]);

const ctx = await Context.create({ gpuDevice: device });
const [pixels, gain] = [ctx.arrayFromTexture(scene), ctx.arrayOnGpuBuffer(exposure, 1)];
gain.set(0, 1);
const meter = ctx.record(() => {
  const weighted = (channel: number, weight: number) => pixels.slice("...", channel).mul(weight);
  const luminance = weighted(0, 0.2126).add(weighted(1, 0.7152)).add(weighted(2, 0.0722));
  const levels = luminance.quantiles([0.5, 0.98], { onDevice: true }).maximum(1e-4);
  // The median becomes middle grey, unless the highlights would burn out.
  const wanted = apply("div", 0.18, levels.slice(0)).minimum(apply("div", 4, levels.slice(1)));
  // Each frame goes a fifth of the way there, in stops.
  gain.viewMut().update((old) => old.mul(wanted.div(old).pow(0.2)));
});

function frame(): void {
  device.queue.writeBuffer(light, 0, Float32Array.of(2 ** slider.valueAsNumber));
  const encoder = device.createCommandEncoder();
  draw(encoder, scene);
  meter.encode(encoder);
  develop(encoder, screen.getCurrentTexture());
  device.queue.submit([encoder.finish()]);
  requestAnimationFrame(frame);
}

requestAnimationFrame(frame);
