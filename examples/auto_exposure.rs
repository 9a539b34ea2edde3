//! Automatic exposure, within an application's own frames.
//!
//! One pass renders a scene of high dynamic range. A recording in the same encoder finds two percentiles of its
//! luminance and leaves an exposure in a uniform buffer, with which a second pass draws the screen. treefold submits
//! nothing and reads nothing back.
//!
//! `cargo run --release --features wgpu-31 --example auto_exposure`

use treefold::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};
use treefold::{Context, DType, Recording, Result, Wait};

const SHADERS: &str = "
@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

struct Lighting { daylight: f32, lamp: f32, lamp_at: vec2f }
@group(0) @binding(0) var<uniform> lighting: Lighting;

@fragment fn scene(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let surface = 0.5 + 0.45 * sin(at.xyx * vec3(0.11, 0.07, 0.05));
    let lamp = lighting.lamp / (1.0 + 0.01 * dot(at.xy - lighting.lamp_at, at.xy - lighting.lamp_at));
    return vec4(surface * (lighting.daylight + lamp), 1.0);
}

@group(0) @binding(1) var<uniform> exposure: f32;
@group(0) @binding(2) var radiance: texture_2d<f32>;

@fragment fn screen(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return vec4(exposure * textureLoad(radiance, vec2u(at.xy), 0).rgb, 1.0);
}";

/// The exposure that makes the median a middle grey, or a lower one if more than 2% of the texels would then be white.
fn record_exposure(ctx: &Context, radiance: &wgpu::Texture) -> Result<Recording<wgpu::Buffer>> {
    let frame = ctx.array_from_texture(radiance)?.typed::<f32>()?;
    let targets = ctx.array(&[0.18f32, 1.0])?;
    ctx.record(|| {
        let channel = |index: usize| frame.slice_axis(2, index);
        let luminance = channel(0)? * 0.2126 + channel(1)? * 0.7152 + channel(2)? * 0.0722;
        let percentiles = luminance.quantiles(&[0.5, 0.98]).to_array()?;
        let exposure = (&targets / percentiles.maximum(1e-4)?).min().to_array()?;
        exposure.to_wgpu_with(BufferUsages::UNIFORM)
    })
}

/// A pass that covers a texture with a fragment shader.
struct Pass {
    pipeline: wgpu::RenderPipeline,
    group: wgpu::BindGroup,
    target: wgpu::TextureView,
}

impl Pass {
    fn new(device: &wgpu::Device, fragment: &str, target: &wgpu::Texture, entries: &[wgpu::BindGroupEntry]) -> Pass {
        let source = wgpu::ShaderSource::Wgsl(SHADERS.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment),
                compilation_options: Default::default(),
                targets: &[Some(target.format().into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Pass { pipeline, group, target: target.create_view(&Default::default()) }
    }

    fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let (view, ops) = (&self.target, wgpu::Operations::default());
        let color_attachments =
            &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        let mut pass =
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.draw(0..3, 0..1);
    }
}

/// An application's renderer.
pub struct Renderer {
    /// Four `f32`: the daylight, the lamp, and the lamp's column and row.
    pub lighting: wgpu::Buffer,
    /// The scene, in linear light.
    pub radiance: wgpu::Texture,
    /// It fills a buffer with one `f32`.
    pub exposure: Recording<wgpu::Buffer>,
    /// The exposed scene.
    pub screen: wgpu::Texture,
    passes: [Pass; 2],
}

impl Renderer {
    /// `ctx` is on the application's device.
    pub fn new(ctx: &Context, device: &wgpu::Device, [width, height]: [u32; 2]) -> Result<Renderer> {
        let [radiance, screen] = [TextureFormat::Rgba16Float, TextureFormat::Rgba8UnormSrgb].map(|format| {
            device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
                view_formats: &[],
                texture_binding_view_dimension: None,
            })
        });
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let lighting =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false });
        let exposure = record_exposure(ctx, &radiance)?;

        let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
        let view = radiance.create_view(&Default::default());
        let exposed =
            [entry(1, exposure.output().as_entire_binding()), entry(2, wgpu::BindingResource::TextureView(&view))];
        let passes = [
            Pass::new(device, "scene", &radiance, &[entry(0, lighting.as_entire_binding())]),
            Pass::new(device, "screen", &screen, &exposed),
        ];
        Ok(Renderer { lighting, radiance, exposure, screen, passes })
    }

    /// One frame.
    pub fn encode_frame(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.passes[0].encode(encoder);
        self.exposure.encode(encoder)?;
        self.passes[1].encode(encoder);
        Ok(())
    }
}

/// Lets the day fade for 30 frames, while a lamp crosses the scene.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let (device, queue) =
        instance.request_adapter(&Default::default()).wait()?.request_device(&Default::default()).wait()?;
    let ctx = Context::from_wgpu(device.clone(), queue.clone())?;

    let renderer = Renderer::new(&ctx, &device, [320, 180])?;
    let before = ctx.counters();
    for frame in 0..30 {
        let lighting = [100.0 * 0.7f32.powi(frame), 5.0, 10.0 * frame as f32, 90.0];
        queue.write_buffer(&renderer.lighting, 0, bytemuck::cast_slice(&lighting));
        let mut encoder = device.create_command_encoder(&Default::default());
        renderer.encode_frame(&mut encoder)?;
        queue.submit([encoder.finish()]);
    }
    let after = ctx.counters();
    assert_eq!((after.submits, after.bytes_downloaded), (before.submits, before.bytes_downloaded));

    // Only to print it.
    println!("exposure: {}", ctx.array_from_wgpu(DType::F32, &[], renderer.exposure.output().clone())?);
    Ok(())
}
