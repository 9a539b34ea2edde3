//! Reading and writing textures. The CPU has none.

use treefold::wgpu::{self, TextureFormat as Format, TextureUsages as Usage};
use treefold::{Device, Result, Texels, Wait};

use crate::harness::{Bench, Load, uniform};

pub fn run(bench: &Bench) -> Result<()> {
    let ctx = &bench.ctx;
    let (Device::Gpu, Some((device, _))) = (ctx.device(), ctx.wgpu_device()) else { return Ok(()) };
    let side = (bench.len / 4).isqrt();
    let texture = |format, usage| {
        device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: side as u32, height: side as u32, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | Usage::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    };
    let (half, bytes) =
        (texture(Format::Rgba16Float, Usage::STORAGE_BINDING), texture(Format::Bgra8UnormSrgb, Usage::COPY_DST));
    let colours = ctx.array(uniform(4 * side * side, 1))?.reshape([side, side, 4])?.abs()?.eval()?;
    let len = colours.len();
    for (name, texture, size) in [("to Rgba16Float storage", &half, 2), ("to Bgra8UnormSrgb by a copy", &bytes, 1)] {
        colours.write_to_texture(texture)?;
        bench.time(name, Load::Moves((4 + size) * len), || {
            colours.write_to_texture(texture)?;
            ctx.synchronize().wait()
        })?;
    }
    let frame = ctx.array_from_texture(&half)?.typed::<f32>()?;
    let luminance =
        frame.slice_axis(2, 0)? * 0.2126 + frame.slice_axis(2, 1)? * 0.7152 + frame.slice_axis(2, 2)? * 0.0722;
    let levels = ctx.array_from_texture(Texels::of(&bytes).stored())?;
    bench.time("sum of Rgba16Float", Load::Reads(2 * len), || frame.sum().wait())?;
    bench.time("luminance of Rgba16Float into sum", Load::Reads(2 * len), || luminance.sum().wait())?;
    // A recording takes no copy of what it reads, as a future does.
    let recording = ctx.record(|| luminance.sum().to_array())?;
    bench.time("luminance into sum, recorded", Load::Reads(2 * len), || {
        recording.run().and_then(|()| ctx.synchronize().wait())
    })?;
    bench.time("stats of the bytes of sRGB", Load::Reads(len), || levels.stats().wait())
}
