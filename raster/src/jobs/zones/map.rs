//! Grids and zones on one map.

use treefold_zones::PixelGrid;

use crate::{Grid, Layer, Result, Zones};

pub(super) fn pixel_grid(grid: &Grid) -> PixelGrid {
    let pixels = PixelGrid::new(grid.width(), grid.height(), grid.placement().to_gdal());
    grid.crs().into_iter().fold(pixels, |pixels, crs| pixels.with_crs(crs.interpreted()))
}

impl Zones {
    /// The polygons of each zone as RFC 7946 wants them: in longitude and latitude on WGS 84, cut at the antimeridian,
    /// and wound by the right-hand rule. Zones that name no system are read as they are on the raster of `layer`.
    /// Labels give an empty list.
    ///
    /// # Errors
    /// [`Error::Zones`](crate::Error::Zones) if their system is not known, or cannot be converted.
    #[expect(clippy::type_complexity, reason = "it nests as GeoJSON does")]
    pub fn to_lon_lat(&self, layer: &Layer) -> Result<Vec<Vec<Vec<Vec<[f64; 2]>>>>> {
        let tap = layer.used_taps().next().map_or(&layer.taps[0], |(_, tap)| tap);
        let polygons = self.layer().map(|zones| zones.to_lon_lat(&pixel_grid(tap.raster.grid())));
        Ok(polygons.transpose()?.unwrap_or_default())
    }
}
