//! The compression schemes of TIFF whose blocks are pictures with a size of their own: JPEG, WebP and LERC.

use std::io::Cursor;

use bytemuck::cast_slice;
use lerc_core::PixelData;
use treefold::DType;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::Problem;
use crate::formats::image::Layout;
use crate::pixels::buffer::Buffer;

/// The block that a picture must fill.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub layout: &'a Layout,
    /// The rows that lie within the image. The picture may go on to the height of a whole block.
    pub rows: usize,
}

impl Frame<'_> {
    fn check(&self, width: usize, height: usize) -> Result<(), Problem> {
        let [block_width, block_height] = self.layout.block;
        if width == block_width && (self.rows..=block_height).contains(&height) {
            return Ok(());
        }
        Err(Problem::damaged(format!("it holds {width} x {height} pixels, not {block_width} x {}", self.rows)))
    }

    fn wrong_bands(&self, found: usize) -> Problem {
        Problem::damaged(format!("it holds {found} bands, not {}", self.layout.samples()))
    }
}

/// `tables` is an abbreviated stream that all blocks share. As in GDAL, only YCbCr is converted, to RGB.
pub(super) fn jpeg(input: &[u8], tables: &[u8], ycbcr: bool, frame: Frame, out: &mut Buffer) -> Result<(), Problem> {
    // The tables lose their end marker and the block its start marker.
    let stream = match (tables, input) {
        ([tables @ .., 0xFF, 0xD9], [0xFF, 0xD8, scan @ ..]) => [tables, scan].concat(),
        _ => input.to_vec(),
    };
    let most = usize::from(u16::MAX);
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(most).set_max_height(most);
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(stream), options);
    decoder.decode_headers().map_err(Problem::damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    frame.check(width, height)?;
    let colors = decoder.input_colorspace().filter(|_| !ycbcr).unwrap_or(ColorSpace::RGB);
    if colors.num_components() != frame.layout.samples() {
        return Err(frame.wrong_bands(colors.num_components()));
    }
    decoder.set_options(options.jpeg_set_out_colorspace(colors));
    decoder.decode_into(out.resized(height * frame.layout.row_bytes())).map_err(Problem::damaged)
}

pub(super) fn webp(input: &[u8], frame: Frame, spare: &mut Buffer, out: &mut Buffer) -> Result<(), Problem> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(input)).map_err(Problem::damaged)?;
    let (width, height) = (decoder.dimensions().0 as usize, decoder.dimensions().1 as usize);
    frame.check(width, height)?;
    let out = out.resized(height * frame.layout.row_bytes());
    match (if decoder.has_alpha() { 4 } else { 3 }, frame.layout.samples()) {
        (found, wanted) if found == wanted => decoder.read_image(out).map_err(Problem::damaged),
        // The encoder drops alpha from a block that is opaque.
        (3, 4) => {
            decoder.read_image(spare.resized(width * height * 3)).map_err(Problem::damaged)?;
            for (rgba, &[r, g, b]) in out.as_chunks_mut().0.iter_mut().zip(spare.as_chunks().0) {
                *rgba = [r, g, b, u8::MAX];
            }
            Ok(())
        }
        (found, _) => Err(frame.wrong_bands(found)),
    }
}

/// LERC's own mask stands for NaN in floats, and for the alpha band of bytes where the picture lacks one band.
pub(super) fn lerc(mut input: &[u8], frame: Frame, out: &mut Buffer) -> Result<(), Problem> {
    let info = lerc_reader::inspect_first(input).map_err(Problem::damaged)?;
    let (layout, depth, height) = (frame.layout, info.depth as usize, info.height as usize);
    frame.check(info.width as usize, height)?;
    let (samples, size) = (layout.samples(), layout.dtype.size());
    let mask_is_alpha = layout.dtype == DType::U8 && depth + 1 == samples;
    if depth != samples && depth != 1 && !mask_is_alpha {
        return Err(frame.wrong_bands(depth));
    }
    let missing = match layout.dtype {
        DType::F32 => f32::NAN.to_ne_bytes().repeat(depth),
        DType::F64 => f64::NAN.to_ne_bytes().repeat(depth),
        _ => vec![0; depth * size],
    };

    out.resize(height * layout.row_bytes());
    let mut mask: Option<Vec<u8>> = None;
    // Bands whose NaNs differ are stored as one picture each, which may inherit the mask of the one before.
    for first in (0..samples - usize::from(mask_is_alpha)).step_by(depth) {
        let next = lerc_reader::inspect_first(input).ok();
        if next.is_some_and(|next| (next.width, next.height, next.depth) != (info.width, info.height, info.depth)) {
            return Err(Problem::damaged("its bands differ in size"));
        }
        let picture = match &mask {
            Some(mask) => lerc_reader::decode_first_with_mask(input, mask),
            None => lerc_reader::decode_first(input),
        };
        let picture = picture.map_err(Problem::damaged)?;
        let values = lerc_samples(&picture.pixels, layout.dtype)
            .filter(|values| values.len() * samples == out.len() * depth)
            .ok_or_else(|| Problem::damaged("its samples have another type than the image's"))?;
        let pixels = out.chunks_exact_mut(samples * size).zip(values.chunks_exact(depth * size));
        for (index, (pixel, value)) in pixels.enumerate() {
            let shown = picture.mask.as_ref().is_none_or(|mask| mask.get(index) != Some(&0));
            pixel[first * size..][..value.len()].copy_from_slice(if shown { value } else { &missing });
            if mask_is_alpha {
                pixel[depth] = if shown { u8::MAX } else { 0 };
            }
        }
        input = input.get(picture.info.blob_size..).unwrap_or_default();
        mask = picture.mask;
    }
    Ok(())
}

fn lerc_samples(pixels: &PixelData, dtype: DType) -> Option<&[u8]> {
    Some(match (pixels, dtype) {
        (PixelData::U8(values), DType::U8) => values,
        (PixelData::I8(values), DType::I8) => cast_slice(values),
        (PixelData::U16(values), DType::U16) => cast_slice(values),
        (PixelData::I16(values), DType::I16) => cast_slice(values),
        (PixelData::U32(values), DType::U32) => cast_slice(values),
        (PixelData::I32(values), DType::I32) => cast_slice(values),
        (PixelData::F32(values), DType::F32) => cast_slice(values),
        (PixelData::F64(values), DType::F64) => cast_slice(values),
        _ => return None,
    })
}
