use treefold::wgpu::TextureFormat::*;
use treefold::{Error, Texels};

use super::*;
use crate::support::{cpu, gpu};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn textures_that_cannot_be_read_or_written_are_named() -> Result<()> {
    let ctx = all_formats();
    let make = |format, usage| Image::new(ctx, &plain(format, [4, 8], usage)).texture;
    let (read, one) = (|texels: Texels| ctx.array_from_texture(texels), ctx.array(&[1f32])?);
    let rendered = Usage::RENDER_ATTACHMENT | Usage::TEXTURE_BINDING;
    let sampled = Image::new(ctx, &wgpu::TextureDescriptor { sample_count: 4, ..plain(Rgba8Unorm, [4, 8], rendered) });
    let (colour, volume) = (make(Rgba8Unorm, COPIED), Image::new(ctx, &layered(R8Unorm, COPIED)[1]).texture);
    for (texels, cause) in [
        (Texels::of(&sampled.texture), "4 samples"),
        (Texels::of(&colour).mip_level(1), "no mip level 1"),
        (Texels::of(&colour).mip_level(u32::MAX), "no mip level"),
        (Texels::of(&colour).layer(1), "no layer 1"),
        (Texels::of(&volume).mip_level(1).layer(3), "no layer 3"),
        (Texels::of(&make(Rg11b10Ufloat, COPIED)).stored(), "packed"),
    ] {
        assert_refused(read(texels.clone()), cause);
        assert_refused(one.write_to_texture(texels), cause);
    }
    assert_refused(ctx.array_from_texture(&make(Rgba8Unorm, Usage::COPY_DST)), "TEXTURE_BINDING");
    assert_refused(read(Texels::of(&make(R8Snorm, READ)).stored()), "snorm");
    assert_refused(cpu().array_from_texture(&colour), "device gpu");

    assert_refused(one.write_to_texture(&make(Rgba8Unorm, rendered)), "STORAGE_BINDING or COPY_DST");
    assert_refused(one.write_to_texture(&make(Rgba8UnormSrgb, rendered)), "needs COPY_DST");
    for format in [Bc1RgbaUnorm, Rgb9e5Ufloat, Depth16Unorm, Stencil8] {
        assert_refused(one.write_to_texture(&make(format, COPIED)), &format!("{format:?} cannot be written"));
    }
    assert_refused(cpu().array(&[1f32])?.write_to_texture(&colour), "device gpu");
    Ok(())
}

#[test]
fn arrays_that_do_not_suit_a_texture_leave_it_as_it_is() -> Result<()> {
    let ctx = gpu();
    let (image, levels) = Image::random(ctx, &plain(Rgba8Unorm, [4, 8], STORED), 1);
    let write = |array: DynArray| array.write_to_texture(&image.texture);
    for shape in [&[4, 8][..], &[8, 4, 4], &[4, 8, 3], &[2, 4, 8, 4], &[0]] {
        assert!(matches!(write(ctx.full(shape, 0.5f32)?.into_dyn()), Err(Error::Shape(_))), "{shape:?}");
    }
    assert_refused(write(ctx.array(&[200u8])?.into_dyn()), "Texels::stored");
    assert_refused(ctx.array(&[0.5f32])?.write_to_texture(Texels::of(&image.texture).stored()), "without a cast");
    assert_refused(write(ctx.array(&[0.5f32])?.with_nodata(0)?.into_dyn()), "mask");
    assert_refused(write(ctx.array(&[0.5f64])?.sin()?.into_dyn()), "only on the CPU");
    assert_eq!(image.download(0), levels[0]);
    Ok(())
}

#[test]
fn a_destroyed_or_foreign_texture_spoils_nothing_else() -> Result<()> {
    let ctx = request(Device::Gpu).wait()?;
    for usage in [COPIED, STORED] {
        let [early, late] = [(); 2].map(|()| Image::new(&ctx, &plain(R32Float, [4, 8], usage)).texture);
        let on_late = ctx.array_from_texture(&late)?;
        let foreign = Image::new(gpu(), &plain(R32Float, [4, 8], usage)).texture;
        early.destroy();
        late.destroy();
        let calls: [&dyn Fn() -> Result<()>; 5] = [
            &|| on_late.sum().wait().map(drop),
            &|| ctx.array_from_texture(&early)?.sum().wait().map(drop),
            &|| ctx.array_from_texture(&foreign)?.sum().wait().map(drop),
            &|| ctx.array(&[1f32])?.write_to_texture(&early),
            &|| ctx.array(&[1f32])?.write_to_texture(&foreign),
        ];
        for (index, call) in calls.into_iter().enumerate() {
            let other = (ctx.array(&[1u32, 2])? * 3).eval()?;
            assert!(call().is_err(), "call {index} with {usage:?}");
            assert_eq!(other.to_vec().wait(), Ok(vec![3, 6]), "call {index} with {usage:?}");
        }
    }
    Ok(())
}
