use treefold::wgpu::TextureFormat::*;
use treefold::{DType, Texels, s};

use super::formats::{FORMATS, Format, Kind, RGBA8_UNORM, is_same};
use super::*;
use crate::support::{cpu, discrete_gpu, gpu, tiny_gpu};

#[test]
fn every_format_gives_what_a_shader_sees_and_what_it_stores() -> Result<()> {
    let ctx = all_formats();
    for (seed, &format @ Format(raw, kind, bits)) in (0..).zip(FORMATS) {
        let (image, levels) = Image::random(ctx, &plain(raw, [37, 45], READ), seed);
        let (array, stored) = (ctx.array_from_texture(&image.texture)?, format.stored(&levels[0]));
        let dtype = if matches!(kind, Kind::Uint | Kind::Sint) { format.integer_type() } else { DType::F32 };
        assert_eq!((array.dtype(), array.shape()), (dtype, &[37, 45, bits.len()][..]), "{raw:?}");
        for (element, (value, &stored)) in values(&array)?.into_iter().zip(&stored).enumerate() {
            let expected = format.decoded(element, stored);
            let is_right = match kind {
                // A GPU need only come nearer to this level than to any other.
                Kind::Srgb => (format.encoded(element, value) - stored).abs() < 0.5,
                Kind::Unorm | Kind::Snorm => (value - expected).abs() < 2e-7,
                _ => is_same(value, expected),
            };
            assert!(is_right, "{raw:?}: element {element} is {value}, not {expected}");
        }
        if matches!(kind, Kind::Unorm | Kind::Srgb) {
            let levels = ctx.array_from_texture(Texels::of(&image.texture).stored())?;
            assert_eq!((levels.dtype(), values(&levels)?), (format.integer_type(), stored), "{raw:?}");
        }
    }
    Ok(())
}

#[test]
fn packed_floats_and_compressed_blocks_are_decoded() -> Result<()> {
    let ctx = all_formats();
    let field = |word: u32, start: u32, bits: u32| f64::from(word >> start & ((1 << bits) - 1));
    let shared_exponent = |word| [0, 9, 18].map(|start| field(word, start, 9) * (field(word, 27, 5) - 24.0).exp2());
    // Such a float is an `f16` without its sign and its last digits.
    let small =
        |word, start, bits| f64::from(treefold::f16::from_bits((field(word, start, bits) as u16) << (15 - bits)));
    let separate = |word| [small(word, 0, 11), small(word, 11, 11), small(word, 22, 10)];
    for (format, decode) in [(Rgb9e5Ufloat, &shared_exponent as &dyn Fn(u32) -> [f64; 3]), (Rg11b10Ufloat, &separate)] {
        let (image, levels) = Image::random(ctx, &plain(format, [9, 15], READ), 1);
        let expected: Vec<_> =
            levels[0].as_chunks().0.iter().flat_map(|&word| decode(u32::from_le_bytes(word))).collect();
        let array = ctx.array_from_texture(&image.texture)?;
        assert_eq!(array.shape(), [9, 15, 3]);
        assert!(values(&array)?.into_iter().zip(&expected).all(|(a, &b)| is_same(a, b)), "{format:?}");
        let green = values(&array.slice_axis(2, 1)?)?;
        assert!(green.into_iter().zip(expected.chunks(3)).all(|(a, b)| is_same(a, b[1])), "{format:?}");
    }

    // Every texel of a block takes its first end point.
    let (image, ends) = (Image::new(ctx, &plain(Bc4RUnorm, [8, 12], READ)), [0u8, 51, 102, 153, 204, 255]);
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(24), rows_per_image: None };
    let blocks = ends.map(|end| [end, 0, 0, 0, 0, 0, 0, 0]);
    image.queue.write_texture(image.texture.as_image_copy(), blocks.as_flattened(), layout, image.texture.size());
    for (texel, value) in values(&ctx.array_from_texture(&image.texture)?)?.into_iter().enumerate() {
        assert!((255.0 * value - f64::from(ends[texel / 48 * 3 + texel % 12 / 4])).abs() < 0.01, "{texel}: {value}");
    }
    Ok(())
}

#[test]
fn a_rendered_depth_needs_no_usage_but_binding() -> Result<()> {
    let ctx = gpu();
    for (format, error) in [(Depth16Unorm, 1e-5), (Depth24Plus, 1e-7), (Depth24PlusStencil8, 1e-7), (Depth32Float, 0.0)]
    {
        let image = Image::new(ctx, &plain(format, [5, 7], Usage::RENDER_ATTACHMENT | Usage::TEXTURE_BINDING));
        let array = ctx.array_from_texture(&image.texture)?;
        assert_eq!((array.dtype(), array.shape()), (DType::F32, &[5, 7, 1][..]));
        for depth in [0.3, 0.875] {
            let mut encoder = image.device.create_command_encoder(&Default::default());
            let attachment = wgpu::RenderPassDepthStencilAttachment {
                view: &image.texture.create_view(&Default::default()),
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(depth), store: wgpu::StoreOp::Store }),
                stencil_ops: None,
            };
            let pass = wgpu::RenderPassDescriptor { depth_stencil_attachment: Some(attachment), ..Default::default() };
            drop(encoder.begin_render_pass(&pass));
            image.queue.submit([encoder.finish()]);
            assert!(values(&array)?.iter().all(|value| (value - f64::from(depth)).abs() <= error), "{format:?}");
        }
    }
    Ok(())
}

#[test]
fn any_mip_level_and_layer_is_read() -> Result<()> {
    let ctx = gpu();
    for descriptor in layered(Rg8Uint, READ) {
        let (image, levels) = Image::random(ctx, &descriptor, 1);
        if descriptor.dimension == TextureDimension::D1 && ctx.device_info().backend() == "gl" {
            assert!(matches!(ctx.array_from_texture(&image.texture), Err(treefold::Error::Unsupported(_))));
            continue;
        }
        for (level, bytes) in (0..).zip(&levels) {
            let (size, row) = image.level(level);
            for (layer, expected) in (0..).zip(bytes.chunks((row * size.height) as usize)) {
                let array = ctx.array_from_texture(Texels::of(&image.texture).mip_level(level).layer(layer))?;
                assert_eq!(array.shape(), [size.height as usize, size.width as usize, 2]);
                assert_eq!(array.to_bytes().wait()?, expected, "{:?} {level} {layer}", descriptor.dimension);
            }
        }
    }
    // Two levels in one kernel.
    let (image, levels) = Image::random(ctx, &layered(R8Uint, READ)[0], 2);
    let corner = |level| ctx.array_from_texture(Texels::of(&image.texture).mip_level(level))?.slice(s![0, ..7]);
    let expected: Vec<_> = (0..7).map(|x| levels[0][x] ^ levels[2][x]).collect();
    assert_eq!((corner(0)? ^ corner(2)?).to_bytes().wait()?, expected);
    Ok(())
}

/// A texture of bytes as an array, and the same on the CPU.
fn twins(ctx: &Context, format: TextureFormat, size: [u32; 2]) -> Result<[DynArray; 2]> {
    let (image, levels) = Image::random(ctx, &plain(format, size, READ), 3);
    let array = ctx.array_from_texture(&image.texture)?;
    let twin = cpu().array_from_bytes(array.dtype(), array.shape(), &levels[0])?;
    Ok([array, twin])
}

type Call = fn(&DynArray) -> Result<DynArray>;

#[test]
fn any_view_is_read() -> Result<()> {
    let views: [Call; 12] = [
        |x| x.transpose(),
        |x| x.flip(0)?.flip(2),
        |x| x.slice(s![3..;2, 4..-8]),
        |x| x.slice(s![.., 1..]),
        |x| x.slice_axis(2, -1),
        |x| x.reshape([-1])?.slice(s![1..;3]),
        |x| x.reshape([-1])?.slice(s![16..-1]),
        |x| x.slice(s![5, 6, -1])?.broadcast_to([3, 5]),
        |x| x.slice(s![.., 7, -1])?.unsqueeze(1)?.broadcast_to([x.shape()[0], 8]),
        |x| Ok(x.slice_axis(2, -1)? - x.slice_axis(2, 0)?),
        |x| Ok(x.slice(s![.., 1.., 0])? - x.slice(s![.., ..-1, -1])? + x.slice(s![.., 1.., -1])?),
        |x| Ok(x.slice(s![..9, ..9, 0])? - x.slice(s![..9, ..9, -1])?.transpose()?),
    ];
    for (ctx, format, size) in
        [(gpu(), Rgba8Sint, [21, 35]), (tiny_gpu(), Rg16Uint, [211, 148]), (discrete_gpu(), R8Uint, [33, 44])]
    {
        let [array, twin] = twins(ctx, format, size)?;
        for (index, view) in views.iter().enumerate() {
            assert_eq!(view(&array)?.to_bytes().wait()?, view(&twin)?.to_bytes().wait()?, "{format:?}, view {index}");
        }
    }
    Ok(())
}

#[test]
fn every_row_of_a_large_texture_is_found() -> Result<()> {
    // More texels than an `f32` counts, and more bytes than a buffer of this context holds.
    let [array, twin] = twins(tiny_gpu(), R8Uint, [8191, 4099])?;
    for column in [0, 1, -2, -1] {
        assert_eq!(array.slice_axis(1, column)?.to_bytes().wait()?, twin.slice_axis(1, column)?.to_bytes().wait()?);
    }
    assert_eq!(values(&array.along([1]).max()?)?, values(&twin.along([1]).max()?)?);
    Ok(())
}

#[test]
fn every_family_reads_a_texture() -> Result<()> {
    fn plane(x: &DynArray) -> Result<DynArray> {
        x.slice_axis(2, 1)?.cast_to(DType::F32)
    }
    let calls: [Call; 11] = [
        |x| x.along([0, 1]).sum(),
        |x| x.along([2]).max(),
        |x| x.argmin_axis(1),
        |x| x.with_nodata(0)?.along([1]).min()?.filled(0),
        |x| plane(x)?.matmul(plane(x)?.transpose()?),
        |x| {
            let texels = x.cast_to(DType::U32)?.reshape([-1, 4])?;
            texels.transpose()?.matmul(&texels)
        },
        |x| plane(x)?.layer_norm().run(),
        |x| x.context().sparse_coo([2, 39], &[0, 1, 1], &[5, 0, 38], &[1f32, 2.0, 3.0])?.matmul(plane(x)?),
        |x| DynArray::concat(&[x, &x.flip(1)?], 0),
        |x| x.bitcast_to(DType::I8),
        |x| x.contiguous(),
    ];
    for ctx in [gpu(), tiny_gpu()] {
        let [array, twin] = twins(ctx, Rgba8Uint, [39, 131])?;
        assert_eq!(array.stats().wait()?, twin.stats().wait()?);
        assert_eq!(array.bincount().wait()?, twin.bincount().wait()?);
        assert_eq!(plane(&array)?.quantiles(&[0.1, 0.7]).wait()?, plane(&twin)?.quantiles(&[0.1, 0.7]).wait()?);
        assert_eq!(array.get(&[-1, -1, -1]).wait()?, twin.get(&[-1, -1, -1]).wait()?);
        for (index, call) in calls.iter().enumerate() {
            let (result, expected) = (values(&call(&array)?)?, values(&call(&twin)?)?);
            assert_eq!(result.len(), expected.len());
            assert!(result.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4), "call {index}");
        }
    }
    Ok(())
}

#[test]
fn calls_that_need_a_buffer_copy_the_texels() -> Result<()> {
    let (ctx, numbers) = (gpu(), [2.0f32, -1.0, 0.5, 4.0]);
    let image = Image::new(ctx, &plain(R32Float, [1, 4], READ));
    image.upload(0, bytemuck::cast_slice(&numbers));
    let vector = ctx.array_from_texture(&image.texture)?.reshape([4])?;
    vector.upload().wait()?;
    assert!(vector.is_on_gpu());
    assert_eq!(values(&ctx.array_from_wgpu(DType::F32, &[4], vector.to_wgpu()?)?)?, numbers.map(f64::from));

    let weighted = ctx.array(&[1f32; 4])?.rms_norm().epsilon(0.0).weight(&vector).run()?;
    assert_eq!(weighted.to_vec().wait()?, numbers);
    let (matrix, mut product) = (ctx.sparse_coo([1, 4], &[0, 0], &[0, 3], &[1f32, 10.0])?, ctx.full([1], f32::NAN)?);
    ctx.spmv(&matrix, &vector).run(&mut product)?;
    assert_eq!(product.to_vec().wait()?, [42.0]);
    Ok(())
}

#[test]
fn an_expression_is_fused_and_follows_the_texture() -> Result<()> {
    // Its counters are its own.
    let ctx = request(Device::Gpu).wait()?;
    let (image, levels) = Image::random(&ctx, &plain(Rgba8Unorm, [300, 200], READ), 4);
    let frame = ctx.array_from_texture(&image.texture)?.typed::<f32>()?;
    let grey = frame.slice_axis(2, 0)? * 0.25 + frame.slice_axis(2, 1)? * 0.5 + frame.slice_axis(2, 2)? * 0.25;
    let expected = |bytes: &[u8]| {
        let stored = RGBA8_UNORM.stored(bytes);
        stored.chunks(4).map(|texel| (texel[0] + 2.0 * texel[1] + texel[2]) / 1020.0).sum::<f64>()
    };
    let before = grey.along([0, 1]).sum()?;
    let requested = ctx.counters().bytes_requested;
    assert!(requested < 300 * 200, "{requested} bytes would hold a channel");
    let (snapshot, future) = (grey.eval()?, grey.sum());

    let dimmed: Vec<u8> = levels[0].iter().map(|byte| byte / 3).collect();
    image.upload(0, &dimmed);
    for (sum, bytes) in [
        (values(&before)?[0], &levels[0]),
        (snapshot.sum().wait()?, &levels[0]),
        (future.wait()?, &levels[0]),
        (grey.sum().wait()?, &dimmed),
    ] {
        assert!((sum / expected(bytes) - 1.0).abs() < 1e-5, "{sum} is not {}", expected(bytes));
    }
    Ok(())
}

#[test]
fn a_write_to_the_array_leaves_the_texture_alone() -> Result<()> {
    let (image, levels) = Image::random(gpu(), &plain(R8Uint, [3, 5], COPIED), 5);
    let [mut filled, mut updated] = [(); 2].map(|()| gpu().array_from_texture(&image.texture).unwrap());
    filled.view_mut().slice(s![0])?.fill(7)?;
    updated.view_mut().update(|old| Ok(!old))?;
    assert_eq!(filled.to_bytes().wait()?, [&[7; 5], &levels[0][5..]].concat());
    assert_eq!(updated.to_bytes().wait()?, Vec::from_iter(levels[0].iter().map(|byte| !byte)));
    assert_eq!(image.download(0), levels[0]);
    Ok(())
}
