//! Loads from textures and stores to them. On the CPU a plain array stands for the texture.

use super::*;
use crate::wgpu::{self, TextureFormat as Format, TextureUsages as Usage};
use crate::{Device, DynArray, Result, Texels, s};

/// The second layer of a new texture.
fn texels(ctx: &Context, format: Format, shape: &[usize], usage: Usage) -> Result<Texels> {
    let texture = ctx.gpu()?.raw().0.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: shape[1] as u32, height: shape[0] as u32, depth_or_array_layers: 2 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: usage | Usage::TEXTURE_BINDING | Usage::COPY_SRC | Usage::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    Ok(Texels::of(&texture).layer(1))
}

/// The same elements, on a texture that they were written to.
fn through_texture(array: DynArray, format: Format, usage: Usage) -> Result<DynArray> {
    let ctx = array.context();
    if ctx.device() == Device::Cpu {
        return Ok(array);
    }
    let texels = texels(ctx, format, array.shape(), usage)?;
    array.write_to_texture(texels.clone())?;
    ctx.array_from_texture(texels)
}

pub(in crate::replay) fn textures(jobs: &mut Jobs) {
    for (format, channels) in [(Format::R32Uint, 1), (Format::Rg32Uint, 2), (Format::Rgba32Uint, 4)] {
        for usage in [Usage::STORAGE_BINDING, Usage::COPY_DST] {
            let image =
                move |ctx: &Context| through_texture(Data::new(ctx).bits(U32, &[37, 61, channels])?, format, usage);
            jobs.exact(format!("{format:?} with {usage:?}"), move |ctx| elements(image(ctx))).on(&[Discrete, Plain]);
        }
    }
    let image = |ctx: &Context| {
        through_texture(Data::new(ctx).small(F32, &[19, 23, 4])?, Format::Rgba32Float, Usage::STORAGE_BINDING)
    };
    jobs.exact("channels of the same texels", move |ctx| {
        let image = image(ctx)?;
        single((image.slice_axis(2, 2)? - image.slice_axis(2, 1)?).max())
    });
    jobs.exact("a product of views of a texture", move |ctx| {
        let rows = image(ctx)?.reshape([19, 92])?;
        elements(rows.slice(s![.., ..91])?.matmul(rows.slice(s![.., 1..])?.transpose()?))
    })
    .on(&[Discrete, Software]);
    // The checker cannot read such a texture, so this job only looks for findings.
    jobs.exact("sRGB", |ctx| {
        let colours = Data::new(ctx).bits(F32, &[19, 23, 4])?;
        colours.write_to_texture(texels(ctx, Format::Bgra8UnormSrgb, colours.shape(), Usage::empty())?)?;
        Ok(Vec::new())
    })
    .on(&[Discrete]);
}
