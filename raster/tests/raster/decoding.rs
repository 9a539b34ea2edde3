//! Every way to store the same samples gives them back.

use bytemuck::{Pod, cast_slice};
use treefold::Element;
use treefold_raster::{Raster, Source, Window};

use crate::support::tiff::{DEFLATE, LZW, NONE, PACKBITS, Tag, Tiff, ZSTD};
use crate::support::{assert_says, cpu_job, message, random, samples, summaries_on};

fn assert_decodes<T: Element + Pod>(tiff: &Tiff, values: &[T]) {
    let raster = tiff.open();
    assert_eq!(raster.dtype(), T::DTYPE);
    let described = || Tiff { samples: Vec::new(), ..tiff.clone() };
    assert!(cast_slice::<T, u8>(&samples(&raster)) == cast_slice::<T, u8>(values), "{:?}", described());
}

fn check_layouts<T: Element + Pod>() {
    let predictors: &[u16] = if T::DTYPE.is_float() { &[1, 2, 3] } else { &[1, 2] };
    let predicted =
        [LZW, DEFLATE, ZSTD].into_iter().flat_map(|codec| predictors.iter().map(move |&predictor| (codec, predictor)));
    for (compression, predictor) in predicted.chain([(NONE, 1), (PACKBITS, 1)]) {
        for variant in 0..16 {
            let [tiled, planar, big_endian, bigtiff] = [1, 2, 4, 8].map(|bit| variant & bit != 0);
            let bands = 1 + variant % 5;
            let mut values = random::<T>(variant as u64, bands * 21 * 37);
            values[100..300].fill(T::zeroed());
            let tile = tiled.then_some([16, 16]);
            let plain = Tiff::new([bands, 21, 37], &values);
            assert_decodes(
                &Tiff { compression, predictor, tile, strip_rows: 4, planar, big_endian, bigtiff, ..plain },
                &values,
            );
        }
    }
}

#[test]
fn all_types_codecs_predictors_and_layouts() {
    check_layouts::<u8>();
    check_layouts::<i16>();
    check_layouts::<u32>();
    check_layouts::<i64>();
    check_layouts::<half::f16>();
    check_layouts::<f32>();
    check_layouts::<f64>();
}

#[test]
fn long_rows_with_predictors() {
    for bands in 1..=5 {
        let (bytes, words, floats) =
            (random::<u8>(1, bands * 1003), random::<u16>(2, bands * 1003), random::<f32>(3, bands * 1003));
        assert_decodes(&Tiff { compression: ZSTD, predictor: 2, ..Tiff::new([bands, 1, 1003], &bytes) }, &bytes);
        assert_decodes(&Tiff { compression: ZSTD, predictor: 2, ..Tiff::new([bands, 1, 1003], &words) }, &words);
        assert_decodes(&Tiff { compression: ZSTD, predictor: 3, ..Tiff::new([bands, 1, 1003], &floats) }, &floats);
    }
}

#[test]
fn packed_bits_are_widened() {
    for bits in 1..8 {
        let values: Vec<_> = random::<u8>(1, 2 * 5 * 19).iter().map(|value| value >> (8 - bits)).collect();
        assert_decodes(&Tiff { bits, ..Tiff::new([2, 5, 19], &values) }, &values);
    }
    for bits in 9..16 {
        let values: Vec<_> = random::<u16>(2, 5 * 19).iter().map(|value| value >> (16 - bits)).collect();
        assert_decodes(
            &Tiff { bits, compression: LZW, tile: Some([16, 16]), ..Tiff::new([1, 5, 19], &values) },
            &values,
        );
    }
}

#[test]
fn wide_packed_samples_start_with_their_highest_bit() {
    for bits in [17, 24, 31] {
        let values: Vec<_> = random::<u32>(3, 5 * 19).iter().map(|value| value >> (32 - bits)).collect();
        assert_decodes(&Tiff { bits, ..Tiff::new([1, 5, 19], &values) }, &values);
    }
}

#[test]
fn any_window_of_any_bands() {
    let values = random::<u16>(3, 3 * 50 * 60);
    for planar in [false, true] {
        let raster =
            Tiff { tile: Some([16, 32]), planar, compression: DEFLATE, ..Tiff::new([3, 50, 60], &values) }.open();
        let mut reader = raster.reader(&[3, 1]).unwrap();
        for [x, y, width, height] in [[0, 0, 1, 1], [15, 31, 2, 2], [16, 0, 16, 32], [59, 49, 1, 1], [7, 3, 53, 47]] {
            let planes = reader.read(Window { x, y, width, height }).unwrap();
            for (plane, band) in planes.iter().zip([2, 0]) {
                let rows = (y..y + height).flat_map(|y| &values[(band * 50 + y) * 60 + x..][..width]);
                assert!(cast_slice::<u8, u16>(plane.bytes()).iter().eq(rows));
            }
        }
        assert_says(&message(reader.read(Window { x: 59, y: 0, width: 2, height: 1 })), &["not within 60 x 50"]);
    }
}

/// Such a strip is decoded in pieces, by threads that overtake each other.
#[test]
fn one_strip_of_more_than_16_mib() {
    let (height, width) = (1500, 1501);
    let values: Vec<u64> = (0..height * width).map(|index| (index / 7 % 1000) as u64).collect();
    for compression in [NONE, DEFLATE, LZW, ZSTD] {
        let raster = Tiff { compression, ..Tiff::new([1, height, width], &values) }.open();
        assert!(raster.tiling().len() > 4);
        let summary = &summaries_on(&cpu_job().threads(4), &Source::bands(&raster, &[]).unwrap()).unwrap()[0];
        assert_eq!(summary.mean(), Some(values.iter().sum::<u64>() as f64 / values.len() as f64));
        let mut reader = raster.reader(&[1]).unwrap();
        for y in [1499, 2] {
            let planes = reader.read(Window { x: 0, y, width, height: 1 }).unwrap();
            assert_eq!(cast_slice::<u8, u64>(planes[0].bytes()), &values[y * width..][..width]);
        }
    }
}

#[test]
fn overviews_are_passed_over_and_further_pages_are_mentioned() {
    let later = |kind| Some(Box::new(Tiff::row(&[9u8]).tag(254, Tag::Longs(vec![kind]))));
    let [with_overview, with_page] = [1, 0].map(|kind| Tiff { next: later(kind), ..Tiff::row(&[1u8, 2]) }.open());
    assert_eq!((samples::<u8>(&with_overview), with_overview.warnings()), (vec![1, 2], vec![]));
    assert_says(&with_page.warnings()[0], &["test.tif", "only the first"]);
}

#[test]
fn an_array_must_fit_its_shape() {
    for shape in [[1, 2, 2], [0, 0, 0], [usize::MAX, 2, 3]] {
        assert_says(&message(Raster::from_array("a", treefold::DType::U8, shape, [0; 6])), &["6 bytes", "shape"]);
    }
}

/// The files are GDAL's, from `data/make.py`: 20 x 20 pixels in tiles of 16, with `step * (x + 2 * y + 9 * band)`.
#[test]
fn codecs_that_only_gdal_writes() {
    for (name, step, tolerance) in [
        ("lerc_big_endian", 300.0, 0.0),
        ("lerc_zstd_float", 0.25, 0.0),
        ("lzma", -300.0, 0.0),
        ("webp", 3.0, 0.0),
        ("jpeg_ycbcr", 3.0, 6.0),
    ] {
        let raster = Raster::open(format!("{}/tests/data/{name}.tif", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut reader = raster.reader(&[1, 2, 3]).unwrap();
        let values = reader.read(raster.grid().extent()).unwrap().iter().flat_map(|plane| plane.to_f64());
        for (index, value) in values.enumerate() {
            let expected = step * (index % 20 + 2 * (index / 20 % 20) + 9 * (index / 400)) as f64;
            // The floats lack one pixel of one band.
            let is_missing = raster.dtype().is_float() && index == 421;
            assert!(if is_missing { value.is_nan() } else { (value - expected).abs() <= tolerance }, "{name}, {index}");
        }
    }
}
