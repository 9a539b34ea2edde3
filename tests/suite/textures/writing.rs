use treefold::wgpu::TextureFormat::*;
use treefold::{DType, Texels, s};

use super::formats::{FORMATS, Format, Kind, is_same};
use super::*;
use crate::support::{discrete_gpu, gpu, random_bits, tiny_gpu};

/// Numbers all over a format's range, and beyond it.
fn numbers_for(ctx: &Context, format: Format, len: usize) -> Result<DynArray> {
    let mut rng = rng(1);
    if matches!(format.1, Kind::Uint | Kind::Sint) {
        let reach: i64 = 2 << format.2[0];
        return Ok(ctx.array(Vec::from_iter((0..len).map(|_| rng.random_range(-reach..reach))))?.into_dyn());
    }
    let mut floats: Vec<f32> = random_bits(&mut rng, len / 4);
    floats.extend([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0, -1.0, 0.0, 0.002, 65519.0]);
    floats.resize_with(len, || rng.random_range(-1.2..1.2));
    Ok(ctx.array(floats)?.into_dyn())
}

#[test]
fn every_format_is_rounded_and_clamped_alike_by_both_routes() -> Result<()> {
    let ctx = all_formats();
    for &format @ Format(raw, _, bits) in FORMATS {
        let array = numbers_for(ctx, format, 13 * 27 * bits.len())?.reshape([13, 27, bits.len()])?;
        let can_store = raw.guaranteed_format_features(Features::empty()).allowed_usages.contains(STORED);
        let mut outcomes = Vec::new();
        for usage in [COPIED, STORED].into_iter().take(1 + usize::from(can_store)) {
            let (image, _) = Image::random(ctx, &plain(raw, [13, 27], usage), 2);
            array.write_to_texture(&image.texture)?;
            outcomes.push(format.stored(&image.download(0)));
        }
        for (element, value) in values(&array)?.into_iter().enumerate() {
            let (stored, expected) = (outcomes[0][element], format.encoded(element, value));
            // The product of a value and the greatest level is itself rounded.
            let is_nearest = format.is_normalised() && (stored - expected).abs() <= 0.5 + 1e-6 * expected.abs();
            assert!(is_nearest || is_same(stored, expected), "{raw:?} stores {stored} for {value}, not {expected}");
            let last = outcomes[outcomes.len() - 1][element];
            assert!(is_same(last, stored), "{raw:?} stores {last} and {stored} for {value}");
        }
    }
    Ok(())
}

#[test]
fn levels_are_written_as_they_are() -> Result<()> {
    let ctx = gpu();
    let formats = [(Bgra8UnormSrgb, COPIED), (Rgba8Unorm, STORED), (Rgba8Snorm, STORED), (Rgb10a2Unorm, COPIED)];
    for (raw, usage) in formats {
        let format = *FORMATS.iter().find(|format| format.0 == raw).unwrap();
        let (image, _) = Image::random(ctx, &plain(raw, [20, 20], usage), 1);
        let levels: Vec<i32> = (0..1600).map(|element| element - 300).collect();
        ctx.array(&levels)?.reshape([20, 20, 4])?.write_to_texture(Texels::of(&image.texture).stored())?;
        // By a shader, since OpenGL copies no negative level out of a texture.
        for (element, value) in values(&ctx.array_from_texture(&image.texture)?)?.into_iter().enumerate() {
            let (least, greatest) = format.range(element);
            let expected = f64::from(levels[element]).clamp(least.max(-greatest), greatest);
            assert_eq!(format.encoded(element, value).round(), expected, "{raw:?}, {element}");
        }
    }
    Ok(())
}

#[test]
fn only_the_chosen_mip_level_and_layer_change() -> Result<()> {
    let ctx = discrete_gpu();
    for descriptor in [COPIED, STORED].into_iter().flat_map(|usage| layered(Rgba8Uint, usage)) {
        let (image, mut levels) = Image::random(ctx, &descriptor, 1);
        let level = descriptor.mip_level_count / 2;
        let (size, row) = image.level(level);
        let layer = size.depth_or_array_layers / 2;
        let bytes: Vec<u8> = random_bits(&mut rng(2), (row * size.height) as usize);
        let array = ctx.array(&bytes)?.reshape([size.height as usize, size.width as usize, 4])?;
        array.write_to_texture(Texels::of(&image.texture).mip_level(level).layer(layer))?;
        levels[level as usize][layer as usize * bytes.len()..][..bytes.len()].copy_from_slice(&bytes);
        for (level, expected) in (0..).zip(levels) {
            assert!(image.download(level) == expected, "level {level} of {descriptor:?}");
        }
    }
    Ok(())
}

#[test]
fn views_expressions_and_broadcasts_are_written_within_any_limits() -> Result<()> {
    let (ctx, [height, width]) = (tiny_gpu(), [150, 171]);
    let words: Vec<u32> = random_bits(&mut rng(1), 4 * height * width);
    let flat = ctx.array(&words)?.into_dyn();
    for usage in [COPIED, STORED] {
        for (format, channels) in [(R32Uint, 1), (Rg32Uint, 2), (Rgba32Uint, 4)] {
            let (image, _) = Image::random(ctx, &plain(format, [height as u32, width as u32], usage), 2);
            let check = |array: DynArray, expected: &dyn Fn(usize, usize, usize) -> u32| {
                array.write_to_texture(&image.texture)?;
                for (at, &word) in image.download(0).as_chunks().0.iter().enumerate() {
                    let expected = expected(at / channels / width, at / channels % width, at % channels);
                    assert_eq!(u32::from_le_bytes(word), expected, "element {at} of {format:?} with {usage:?}");
                }
                Result::<()>::Ok(())
            };
            let all = flat.slice(s![..channels * height * width])?;
            check(!all.reshape([height, width, channels])?, &|y, x, c| !words[(y * width + x) * channels + c])?;
            check(all.reshape([channels, width, height])?.transpose()?, &|y, x, c| {
                words[(c * width + x) * height + y]
            })?;
            check(flat.slice(s![..channels])?, &|_, _, c| words[c])?;
            if channels == 1 {
                check(all.reshape([height, width])?.flip(0)?, &|y, x, _| words[(height - 1 - y) * width + x])?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_texture_beyond_a_buffer_is_written_in_bands() -> Result<()> {
    let (ctx, [height, width]) = (tiny_gpu(), [2100, 2050]);
    let mut rng = rng(1);
    let (rows, columns): (Vec<u32>, Vec<u32>) = (random_bits(&mut rng, height), random_bits(&mut rng, width));
    let array = ctx.array(&rows)?.reshape([height, 1])? ^ ctx.array(&columns)?;
    let expected: Vec<u32> = rows.iter().flat_map(|row| columns.iter().map(move |column| row ^ column)).collect();
    for usage in [Usage::COPY_DST, Usage::STORAGE_BINDING] {
        let image = Image::new(ctx, &plain(R32Uint, [height as u32, width as u32], usage | Usage::TEXTURE_BINDING));
        array.write_to_texture(&image.texture)?;
        let written = ctx.array_from_texture(&image.texture)?.typed::<u32>()?;
        let [top, bottom] = [s![..1000], s![1000..]].map(|rows| written.slice(rows)?.to_vec().wait());
        assert!([top?, bottom?].concat() == expected, "{usage:?}");
    }
    Ok(())
}

#[test]
fn an_array_may_read_the_texture_that_it_is_written_to() -> Result<()> {
    let ctx = gpu();
    for usage in [COPIED, STORED] {
        let descriptor = wgpu::TextureDescriptor { mip_level_count: 2, ..plain(Rgba8Uint, [16, 24], usage) };
        let (image, levels) = Image::random(ctx, &descriptor, 1);
        let array = ctx.array_from_texture(&image.texture)?;
        array.slice(s![..;2, ..;2])?.write_to_texture(Texels::of(&image.texture).mip_level(1))?;
        array.flip(0)?.write_to_texture(&image.texture)?;
        let halved = levels[0].chunks(96).step_by(2).flat_map(|row| row.chunks(4).step_by(2).flatten());
        assert_eq!(image.download(1), Vec::from_iter(halved.copied()));
        assert_eq!(image.download(0), Vec::from_iter(levels[0].chunks(96).rev().flatten().copied()));
    }
    Ok(())
}

#[test]
fn an_array_that_is_put_off_is_written_at_the_call() -> Result<()> {
    let (ctx, side) = (gpu(), 1024);
    let image = Image::new(ctx, &plain(R32Float, [side as u32; 2], STORED));
    let ramp = ctx.linspace_dyn(DType::F32, 0.0, (side * side - 1) as f64, side * side)?;
    ramp.reshape([side, side])?.write_to_texture(&image.texture)?;
    assert!(image.download(0) == Vec::from_iter((0..side * side).flat_map(|index| (index as f32).to_le_bytes())));
    Ok(())
}

#[test]
fn a_recording_reads_and_writes_textures_at_each_run() -> Result<()> {
    let ctx = gpu();
    for usage in [COPIED, STORED] {
        let mut white = ctx.array(&[0f32])?;
        let [from, to] = [READ, usage].map(|usage| Image::new(ctx, &plain(Rgba8Unorm, [9, 14], usage)));
        let frame = ctx.array_from_texture(&from.texture)?.typed::<f32>()?;
        let recording = ctx.record(|| (&white - &frame).write_to_texture(&to.texture))?;
        assert_eq!(to.download(0), [0; 9 * 14 * 4]);
        for seed in 0..4 {
            let bytes: Vec<u8> = random_bits(&mut rng(seed), 9 * 14 * 4);
            from.upload(0, &bytes);
            white.set(&[0], (255 - seed) as f32 / 255.0)?;
            if seed % 2 == 0 {
                recording.run()?;
            } else {
                let mut encoder = to.device.create_command_encoder(&Default::default());
                recording.encode(&mut encoder)?;
                to.queue.submit([encoder.finish()]);
            }
            assert_eq!(
                to.download(0),
                Vec::from_iter(bytes.iter().map(|&byte| (255 - seed as u8).saturating_sub(byte)))
            );
        }
    }
    Ok(())
}
