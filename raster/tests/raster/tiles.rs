//! The shape of written tiles, where an expression looks at neighbours.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use treefold::DType;
use treefold_raster::{Job, Raster, WriteOptions};

use crate::support::surface::of_d;
use crate::support::tiff::Tiff;
use crate::support::{band, cpu_job, jobs, random, samples};

/// The bytes of a file, and how often they were read.
struct Counted(Vec<u8>, Arc<AtomicUsize>);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        self.1.fetch_add(1, Relaxed);
        &self.0
    }
}

/// The samples of `focal_max`, and the width and height of their tiles.
fn greatest(job: &Job, raster: &Raster, side: usize) -> (Vec<u16>, [usize; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let (path, source) = (folder.path().join("out.tif"), of_d(raster, &format!("focal_max(d, {side})")));
    job.write(&source, &path, &WriteOptions::new().dtype(DType::U16)).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    // The tags of the tile's width and height, each with one LONG.
    let is_tags = |it: &&[u8]| it[..8] == [66, 1, 4, 0, 1, 0, 0, 0] && it[12..20] == [67, 1, 4, 0, 1, 0, 0, 0];
    let tags = bytes.windows(24).find(is_tags).unwrap();
    (samples(&Raster::open(path).unwrap()), [8, 20].map(|at| u16::from_le_bytes([tags[at], tags[at + 1]]).into()))
}

#[test]
fn wide_strips_are_decoded_once_with_their_halo_and_within_the_budget() {
    let ([width, height], radius, memory) = ([20_003, 300], 80, 16 << 20);
    // The greatest of a square is then the sum of those of its columns and of its rows.
    let [across, down] = [(1, width), (2, height)].map(|(seed, len)| random::<u8>(seed, len));
    let sums = |across: &[u8], down: &[u8]| -> Vec<u16> {
        down.iter().flat_map(|&y| across.iter().map(move |&x| u16::from(x) + u16::from(y))).collect()
    };
    let spread = |line: &[u8]| -> Vec<u8> {
        let near = |at: usize| &line[at.saturating_sub(radius)..line.len().min(at + radius + 1)];
        (0..line.len()).map(|at| *near(at).iter().max().unwrap()).collect()
    };
    let (tiff, reads) =
        (Tiff { strip_rows: 1, ..Tiff::new([1, height, width], &sums(&across, &down)) }, Arc::default());
    let raster = Raster::from_bytes("strips", Counted(tiff.bytes(), Arc::clone(&reads))).unwrap();
    reads.store(0, Relaxed);
    samples::<u16>(&raster);
    let of_one_pass = reads.load(Relaxed);
    for job in jobs() {
        reads.store(0, Relaxed);
        let (values, [columns, rows]) = greatest(&job.threads(1).memory(memory), &raster, 2 * radius + 1);
        assert!(values == sums(&spread(&across), &spread(&down)));
        assert_eq!(reads.load(Relaxed), of_one_pass, "{columns} x {rows}");
        // A pixel takes at least its input, a copy with a mask, and its result.
        assert!((columns + 2 * radius) * (rows + 2 * radius) * 8 <= memory / 2, "{columns} x {rows}");
    }
}

#[test]
fn squares_grow_with_a_wide_halo_as_far_as_the_budget_allows() {
    let raster = band(1100, &vec![7u16; 1100 * 20]);
    for (side, mebibytes, tile) in [(513, 512, 512), (601, 512, 1024), (601, 32, 512)] {
        let (values, found) = greatest(&cpu_job().memory(mebibytes << 20), &raster, side);
        assert_eq!(found, [tile; 2], "{side} in {mebibytes} MiB");
        assert!(values.iter().all(|&value| value == 7));
    }
}
