//! WKT, PROJ strings and EPSG codes, as the system of the zones and as that of the raster.
#![no_main]

use treefold_fuzz::{cover, cover_any, grids, let_dependencies_unwind};
use treefold_zones::{Crs, Layer};

const TRIANGLE: &str = r#"{"type": "Polygon", "coordinates": [[[14, 47], [16, 47], [15, 49]]]}"#;

libfuzzer_sys::fuzz_target!(init: let_dependencies_unwind(), |text: &str| {
    let (crs, layer) = (Crs::as_named(text), Layer::from_geojson(TRIANGLE).unwrap());
    let [_, utm, _] = grids();
    cover(&layer, &utm.with_crs(crs.clone()));
    cover_any(Ok(layer.with_crs(crs)), text.len());
});
