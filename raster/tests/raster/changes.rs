//! Bytes that are not the ones that were written: files that change while they are read, and wrong checksums.

use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::SystemTime;

use treefold::Summary;
use treefold_raster::{Raster, Result, Source, Window};

use crate::support::mock::Mock;
use crate::support::tiff::{DEFLATE, Tag, Tiff, ZSTD};
use crate::support::{assert_says, cpu_job, message, random, samples, summaries_on};

const CORNER: Window = Window { x: 0, y: 0, width: 1, height: 1 };

fn summarise(raster: &Raster) -> Result<Vec<Summary>> {
    summaries_on(&cpu_job(), &Source::bands(raster, &[])?)
}

fn constant(value: u8) -> Vec<u8> {
    Tiff::new([1, 400, 400], &vec![value; 400 * 400]).bytes()
}

/// Writes over a file in place, and gives it the same time of modification as always.
fn overwrite(path: &Path, bytes: &[u8]) {
    let mut file = File::options().write(true).create(true).truncate(false).open(path).unwrap();
    file.write_all(bytes).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

/// Changes the pixels but not the size, and lets the time of modification show it.
fn change(path: &Path) {
    File::options().write(true).open(path).unwrap().write_all(&constant(3)).unwrap();
}

#[test]
fn a_file_that_changes_before_or_between_reads() {
    let file = tempfile::NamedTempFile::new().unwrap();
    overwrite(file.path(), &constant(1));
    let [resting, busy] = [(); 2].map(|()| Raster::open(&file).unwrap());
    let mut reader = busy.reader(&[]).unwrap();
    reader.read(CORNER).unwrap();
    change(file.path());
    assert_says(&message(summarise(&resting)), &["has changed"]);
    assert_says(&message(reader.read(CORNER)), &["has changed"]);
}

#[test]
fn a_file_that_changes_during_a_job() {
    let file = tempfile::NamedTempFile::new().unwrap();
    overwrite(file.path(), &constant(1));
    let (raster, path) = (Raster::open(&file).unwrap(), file.path().to_owned());
    // After this the file is open, as it is in the middle of a job.
    raster.reader(&[]).unwrap().read(CORNER).unwrap();
    let job = cpu_job().on_progress(move |_| {
        change(&path);
        ControlFlow::Continue(())
    });
    assert_says(&message(summaries_on(&job, &Source::bands(&raster, &[]).unwrap())), &["has changed"]);
}

#[cfg(unix)]
#[test]
fn a_change_that_puts_the_time_back() {
    use std::os::unix::fs::MetadataExt;

    let file = tempfile::NamedTempFile::new().unwrap();
    let status = || file.path().metadata().map(|status| (status.ctime(), status.ctime_nsec())).unwrap();
    overwrite(file.path(), &constant(1));
    let (raster, before) = (Raster::open(&file).unwrap(), status());
    // The clock of a file system is coarse.
    while status() == before {
        overwrite(file.path(), &constant(3));
    }
    assert_says(&message(summarise(&raster)), &["has changed"]);
}

#[cfg(unix)]
#[test]
fn new_permissions_and_links_are_no_change() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["a.tif", "link.tif"].map(|name| folder.path().join(name));
    overwrite(&path, &constant(1));
    let status = || path.metadata().map(|status| (status.ctime(), status.ctime_nsec())).unwrap();
    let (raster, before) = (Raster::open(&path).unwrap(), status());
    while status() == before {
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o400)).unwrap();
    }
    assert_eq!(summarise(&raster).unwrap()[0].mean(), Some(1.0));
    let raster = Raster::open(&path).unwrap();
    std::fs::hard_link(&path, &link).unwrap();
    assert_eq!(summarise(&raster).unwrap()[0].mean(), Some(1.0));

    let other = folder.path().join("other.tif");
    overwrite(&other, &constant(3));
    let raster = Raster::open(&path).unwrap();
    std::fs::rename(other, &path).unwrap();
    assert_says(&message(summarise(&raster)), &["has changed"]);
}

#[test]
fn a_url_whose_date_changes() {
    let mean_with = |tag: Option<&'static str>| {
        let file = constant(1);
        let server = Mock::start(move |request| {
            let second = u8::from(request.range(file.len()).start > 0);
            let reply = request.only(&file).with("Last-Modified", format!("Sun, 06 Nov 1994 08:49:0{second} GMT"));
            tag.into_iter().fold(reply, |reply, tag| reply.with("ETag", tag))
        });
        summarise(&Raster::open(server.url("a.tif"))?).map(|summaries| summaries[0].mean())
    };
    for weak in [None, Some("W/\"1\"")] {
        assert_says(&message(mean_with(weak)), &["changed on the server"]);
    }
    assert_eq!(mean_with(Some("\"1\"")).unwrap(), Some(1.0));
}

/// Both leave the pixels as they are, so that only the checksum shows them.
const FAULTS: [fn(&mut Vec<u8>); 2] =
    [|block| *block.last_mut().unwrap() ^= 1, |block| block.truncate(block.len() - 4)];

#[test]
fn checksums_are_checked_past_any_surplus() {
    let values = random::<u16>(1, 20 * 20);
    for (compression, surplus) in [DEFLATE, ZSTD].into_iter().flat_map(|codec| [0, 1, 200_000].map(|n| (codec, n))) {
        let tiff = Tiff { compression, surplus, tile: Some([16, 16]), ..Tiff::new([1, 20, 20], &values) };
        assert_eq!(samples::<u16>(&tiff.open()), values);
        assert_eq!(samples::<u16>(&Tiff { tamper: |block| block.extend([7; 9]), ..tiff.clone() }.open()), values);
        for tamper in FAULTS {
            assert_says(&message(summarise(&Tiff { tamper, ..tiff.clone() }.open())), &["damaged", "block 0"]);
        }
    }
    let endless = Tiff { compression: ZSTD, surplus: 17 << 20, ..Tiff::row(&[1u8]) };
    assert_says(&message(summarise(&endless.open())), &["far more than its 1 bytes"]);
}

#[test]
fn any_flipped_bit_is_noticed_or_harmless() {
    let values: Vec<u16> = random::<u8>(2, 64 * 64).iter().map(|&noise| 1000 + u16::from(noise % 9)).collect();
    let whole = Tiff { compression: DEFLATE, ..Tiff::new([1, 64, 64], &values) }.bytes();
    let expected = summarise(&Raster::from_bytes("whole.tif", whole.clone()).unwrap()).unwrap();
    let mut refused = 0;
    for position in 8..1500 {
        let mut bytes = whole.clone();
        bytes[position] ^= 1 << (position % 8);
        match summarise(&Raster::from_bytes("bad.tif", bytes).unwrap()) {
            Ok(summaries) => assert_eq!(summaries, expected, "byte {position}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1400, "{refused}");
}

/// Its size is a whole number of the chunks in which it is decompressed.
#[test]
fn the_checksum_of_a_long_strip_is_checked_whatever_part_is_read() {
    let values: Vec<u64> = (0..17 << 17).map(|index| index / 7 % 1000).collect();
    for (compression, tamper) in [(DEFLATE, FAULTS[0]), (DEFLATE, FAULTS[1]), (ZSTD, FAULTS[0])] {
        let raster = Tiff { compression, tamper, ..Tiff::new([1, 17 << 7, 1 << 10], &values) }.open();
        let corner = Source::bands(&raster, &[]).unwrap().within([0.0, 0.0, 2.0, 2.0]).unwrap();
        assert_says(&message(summaries_on(&cpu_job(), &corner)), &["damaged"]);
        assert_says(&message(raster.reader(&[]).unwrap().read(CORNER)), &["damaged"]);
        assert_says(&message(summarise(&raster)), &["damaged"]);
    }
}

#[test]
fn the_checksum_of_deflate_around_lerc_is_checked() {
    // GDAL's first tile of one band, without the Zstandard around it.
    let file = include_bytes!("../data/lerc_zstd_float.tif");
    let start = file.windows(4).position(|bytes| bytes == [0x28, 0xB5, 0x2F, 0xFD]).unwrap();
    let mut lerc = Vec::new();
    std::io::copy(&mut zstd::Decoder::new(&file[start..]).unwrap().single_frame(), &mut lerc).unwrap();
    let tags = [(256, 16), (257, 16), (258, 32), (259, 34887), (277, 3), (278, 16), (339, 3)];
    let tiff = Tiff { compression: DEFLATE, ..Tiff::row(&lerc) }.tag(50674, Tag::Longs(vec![4, 1]));
    let tiff = tags.into_iter().fold(tiff, |tiff, (tag, value)| tiff.tag(tag, Tag::Shorts(vec![value])));
    assert_eq!(samples::<f32>(&tiff.open())[..3], [0.0, 0.25, 0.5]);
    for tamper in FAULTS {
        assert_says(&message(summarise(&Tiff { tamper, ..tiff.clone() }.open())), &["damaged", "block 0"]);
    }
}
