//! Grids and zones on one map.

use treefold_zones::{GeoKey, PixelGrid};

use crate::{Crs, Grid};

pub(super) fn pixel_grid(grid: &Grid) -> PixelGrid {
    let pixels = PixelGrid::new(grid.width(), grid.height(), grid.placement().to_gdal());
    match grid.crs() {
        None => pixels,
        Some(Crs::Text(text)) => pixels.with_crs(treefold_zones::Crs::as_named(text)),
        Some(Crs::GeoKeys(keys)) => pixels.with_crs(treefold_zones::Crs::from_geo_keys(|key| {
            let code = keys.short(key).map(GeoKey::Short);
            code.or_else(|| keys.numbers(key).map(GeoKey::Doubles)).or_else(|| keys.text(key).map(GeoKey::Text))
        })),
    }
}
