//! What the fuzz targets share.

use std::path::PathBuf;
use std::sync::LazyLock;

use treefold::{Context, Device, Wait};
use treefold_zones::{Crs, Layer, PixelGrid, PixelRule, Rasterizer};

pub static CPU: LazyLock<Context> = LazyLock::new(|| Context::new(Device::Cpu).wait().unwrap());

/// libFuzzer aborts on any panic. Those of a dependency are left to unwind, so that they count only if nothing turns
/// them into an error.
pub fn let_dependencies_unwind() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if place.file().contains("/registry/") => eprintln!("a dependency {panic}"),
        _ => abort(panic),
    }));
}

/// Writes a file that belongs to this process alone.
pub fn scratch_file(extension: &str, content: &[u8]) -> PathBuf {
    let path = std::env::temp_dir().join(format!("treefold-fuzz-{}.{extension}", std::process::id()));
    std::fs::write(&path, content).unwrap();
    path
}

/// A grid of longitudes and latitudes, one in UTM, and one with no system.
pub fn grids() -> [PixelGrid; 3] {
    [
        PixelGrid::new(36, 18, [-180.0, 10.0, 0.0, 90.0, 0.0, -10.0]).with_crs(Crs::from_epsg(4326)),
        PixelGrid::new(32, 32, [3e5, 1e4, 0.0, 5.5e6, 0.0, -1e4]).with_crs(Crs::from_epsg(32633)),
        PixelGrid::new(32, 32, [0.0, 1.0, 0.25, 0.0, 0.25, 1.0]),
    ]
}

/// Puts the zones on a grid, if they can go there, and covers its pixels by each rule.
pub fn cover(layer: &Layer, grid: &PixelGrid) {
    let Ok(placement) = layer.place(grid) else { return };
    assert_eq!(placement.outlines().len(), layer.features().len());
    for rule in [PixelRule::Fraction, PixelRule::Center, PixelRule::Touched] {
        let mut rasterizer = Rasterizer::new(rule);
        for outline in placement.outlines() {
            for span in rasterizer.cover(outline, 1..30, 2..16) {
                assert!(span.fraction > 0.0 && span.fraction <= 1.0, "{span:?}");
                assert!((2..16).contains(&span.row) && span.columns.start >= 1 && span.columns.end <= 30, "{span:?}");
            }
        }
    }
}

/// Covers one of the [`grids`] with zones that could be read. `choice` says which.
pub fn cover_any(layer: treefold_zones::Result<Layer>, choice: usize) {
    static GRIDS: LazyLock<[PixelGrid; 3]> = LazyLock::new(grids);
    if let Ok(layer) = layer {
        cover(&layer, &GRIDS[choice % GRIDS.len()]);
    }
}
