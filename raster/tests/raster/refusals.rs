//! Files that cannot be read get a message, never a panic or figures.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rand::prelude::*;
use treefold_raster::{Raster, Result, Source};

use crate::support::tiff::{DEFLATE, LZW, NONE, PACKBITS, Tag, Tiff, ZSTD};
use crate::support::{assert_says, cpu_job, message, random, summaries_on};

fn summarise(bytes: Vec<u8>) -> Result<Vec<treefold::Summary>> {
    summaries_on(&cpu_job().threads(1), &Source::bands(&Raster::from_bytes("bad.tif", bytes)?, &[])?)
}

fn small(compression: u16) -> Tiff {
    Tiff { compression, tile: Some([16, 16]), ..Tiff::new([2, 20, 20], &random::<u16>(1, 800)) }
}

#[test]
fn missing_files_and_folders() {
    let folder = tempfile::tempdir().unwrap();
    assert_says(&message(Raster::open(folder.path().join("absent.tif"))), &["absent.tif"]);
    assert_says(&message(Raster::open(folder.path())), &["directory"]);
    assert_says(&message(Raster::open("s3://bucket/a.tif")), &["only http and https"]);
}

#[test]
fn a_file_cut_anywhere() {
    let bytes = small(DEFLATE).bytes();
    for len in (4..bytes.len()).step_by(13) {
        assert_says(&message(summarise(bytes[..len].to_vec())), &["bad.tif", "truncated"]);
    }
    let past_the_end = small(NONE).tag(324, Tag::Longs(vec![8, 8, 8, 1 << 20]));
    assert_says(&message(Raster::from_bytes("bad.tif", past_the_end.bytes())), &["truncated"]);
}

#[test]
fn blocks_that_are_short_or_damaged() {
    for compression in [NONE, LZW, DEFLATE, ZSTD, PACKBITS] {
        let short = small(compression).tag(325, Tag::Longs(vec![40; 4]));
        assert_says(&message(summarise(short.bytes())), &["bad.tif", "damaged", "block 0"]);
    }
    let mut flipped = small(DEFLATE).bytes();
    flipped[200] ^= 1;
    assert_says(&message(summarise(flipped)), &["damaged", "block 0"]);
    for picture in [7, 50001, 34887, 34925] {
        let tiff = Tiff { compression: picture, ..Tiff::new([3, 16, 16], &random::<u8>(2, 768)) };
        assert_says(&message(summarise(tiff.bytes())), &["damaged", "block 0"]);
    }
}

#[test]
fn other_formats_get_the_command_that_converts_them() {
    let refusal = message(Raster::from_bytes("my scene.jp2", b"\0\0\0\x0CjP  \r\n\x87\n"));
    assert_says(&refusal, &["JPEG 2000", "gdal_translate -of COG 'my scene.jp2'"]);
    assert_says(&message(summarise(small(50002).bytes())), &["JPEG XL", "gdal_translate"]);
    assert_says(&message(summarise(small(NONE).tag(339, Tag::Shorts(vec![5, 5])).bytes())), &["complex", "AMPLITUDE"]);
}

#[test]
fn absurd_sizes_are_refused_from_the_header() {
    let claim = |tiff: Tiff, tags: &[(u16, u64)]| {
        let tiff = tags.iter().fold(tiff, |tiff, &(tag, value)| tiff.tag(tag, Tag::Longs(vec![value])));
        message(Raster::from_bytes("bad.tif", Tiff { bigtiff: true, ..tiff }.bytes()))
    };
    let (most, strip) = ((1 << 31) - 1, Tiff { compression: DEFLATE, ..Tiff::row(&[1u8]) });
    assert_says(&claim(small(DEFLATE), &[(256, most), (257, most)]), &["claims 2147483647 x 2147483647"]);
    assert_says(&claim(small(DEFLATE), &[(256, u64::MAX)]), &["width"]);
    assert_says(&claim(small(DEFLATE), &[(256, 1 << 20), (257, 1 << 20)]), &["lists 4 of its"]);
    assert_says(&claim(small(DEFLATE), &[(322, most), (323, most)]), &["256 MiB"]);
    assert_says(&claim(small(DEFLATE), &[(322, 0)]), &["tile width is 0"]);
    assert_says(&claim(small(DEFLATE), &[(277, 1 << 20)]), &["1048576 bands"]);
    assert_says(&claim(strip.clone(), &[(256, most)]), &["256 MiB"]);
    assert_says(&claim(strip, &[(256, 1 << 20), (257, 1 << 20), (278, 1 << 20), (279, 0)]), &["256 MiB"]);
}

#[test]
fn random_damage_never_panics() {
    let mut rng = StdRng::seed_from_u64(5);
    let keys = Tag::Shorts(vec![1, 1, 0, 2, 1026, 34737, 4, 0, 3078, 34736, 1, 0]);
    let placed = |tiff: Tiff| tiff.nodata("7").tag(34735, keys.clone()).tag(34737, Tag::Text("né|".to_owned()));
    let files = [NONE, LZW, DEFLATE, ZSTD, PACKBITS].map(|codec| placed(Tiff { predictor: 2, ..small(codec) }).bytes());
    let mut refused = 0;
    for mut bytes in files.into_iter().cycle().take(3000) {
        for _ in 0..rng.random_range(1..4) {
            // The tags are at the end.
            let index = bytes.len() - 1 - rng.random_range(0..300);
            bytes[index] = if rng.random() { rng.random() } else { rng.random_range(0..4) };
        }
        let read = Raster::from_bytes("bad.tif", bytes).and_then(|raster| {
            let corner = treefold_raster::Window { x: 0, y: 0, width: 1, height: 1 };
            raster.reader(&[1])?.read(corner).map(|_| format!("{raster:?}"))
        });
        refused += usize::from(read.is_err());
    }
    assert!((500..2900).contains(&refused), "{refused} were refused");
}

#[test]
fn a_band_that_is_not_there() {
    for band in [0, 3] {
        assert_says(&message(Source::bands(&small(NONE).open(), &[band])), &["test.tif", "from 1 to 2"]);
    }
}

/// No input is known on which a decoding library panics, so the bytes of the file do it in their place.
#[test]
fn a_panic_while_a_block_is_decoded_becomes_an_error() {
    struct Trap(Vec<u8>, Arc<AtomicBool>);

    impl AsRef<[u8]> for Trap {
        fn as_ref(&self) -> &[u8] {
            assert!(!self.1.load(Relaxed), "index {} is out of range", self.0.len());
            &self.0
        }
    }

    let (is_set, job) = (Arc::new(AtomicBool::new(false)), cpu_job());
    let raster = Raster::from_bytes("bad.tif", Trap(small(DEFLATE).bytes(), is_set.clone())).unwrap();
    let source = Source::bands(&raster, &[]).unwrap();
    is_set.store(true, Relaxed);
    assert_says(&message(summaries_on(&job, &source)), &["bad.tif", "block 0", "gave up", "is out of range"]);
    is_set.store(false, Relaxed);
    assert_eq!(summaries_on(&job, &source).unwrap()[0].count(), 400);
}

#[test]
fn a_directory_of_thousands_of_tags() {
    let tiff = (1000..6000).fold(small(NONE), |tiff, tag| tiff.tag(tag, Tag::Shorts(vec![0])));
    assert_says(&message(summarise(tiff.bytes())), &["claims 5013 tags"]);
}
