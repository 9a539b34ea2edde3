//! Checksums that tell zones and grids apart. They are stored, so they never change within a format.

use treefold_zones::Layer;

use crate::Grid;

/// Of the features' coordinates, in order.
pub(super) fn of_polygons(layer: &Layer) -> u64 {
    let mut sum = 0;
    for feature in layer.features() {
        sum = mix(sum, feature.polygons().len() as u64);
        for polygon in feature.polygons() {
            sum = mix(sum, polygon.len() as u64);
            for ring in polygon {
                sum = ring.iter().flatten().copied().map(bits).fold(mix(sum, ring.len() as u64), mix);
            }
        }
    }
    sum
}

/// Of the size and the transform.
pub(super) fn of_grid(grid: &Grid) -> u64 {
    [grid.width as u64, grid.height as u64].into_iter().chain(grid.placement().to_gdal().map(bits)).fold(0, mix)
}

/// The two zeros are one value.
fn bits(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

/// A step of `SplitMix64`.
fn mix(sum: u64, word: u64) -> u64 {
    let sum = (sum ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let sum = (sum ^ (sum >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let sum = (sum ^ (sum >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    sum ^ (sum >> 31)
}
