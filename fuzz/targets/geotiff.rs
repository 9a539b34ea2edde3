//! A GeoTIFF: its directories, keys, nodata and metadata, then the first and the last of its blocks.
#![no_main]

use std::sync::LazyLock;

use treefold_fuzz::{CPU, let_dependencies_unwind};
use treefold_raster::{Job, Raster, Result, Source, ZonalOptions, Zones};

/// Valid files may have far larger windows, but decoding them would take up the fuzzer's time.
const MOST_SAMPLES: usize = 1 << 16;
const TRIANGLE: &str = r#"{"type": "Polygon", "coordinates": [[[15, 47], [15.001, 47], [15, 47.001]]]}"#;

static JOB: LazyLock<Job> = LazyLock::new(|| Job::new(&CPU).threads(1).memory(64 << 20));

fn read(bytes: &[u8]) -> Result<()> {
    let raster = Raster::from_bytes("fuzz.tif", bytes.to_vec())?;
    std::hint::black_box((format!("{raster:?}"), raster.warnings()));
    let (tiling, source) = (raster.tiling(), Source::bands(&raster, &[])?.unscaled()?);
    if tiling.window(0).len().saturating_mul(raster.band_count()) > MOST_SAMPLES {
        return Ok(());
    }
    let mut reader = raster.reader(&[])?;
    for window in [0, tiling.len() - 1].map(|index| tiling.window(index)) {
        assert!(reader.read(window)?.iter().all(|plane| plane.len() == window.len()));
    }
    // Only zones make use of the keys.
    if tiling.len() == 1 && raster.grid().crs().is_some() {
        JOB.zonal(&source, &Zones::from_geojson(TRIANGLE)?, &ZonalOptions::new())?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(init: let_dependencies_unwind(), |bytes: &[u8]| {
    if let Err(error) = read(bytes) {
        assert!(!error.to_string().is_empty());
    }
});
