//! GeoJSON, from its text to the coverage of pixels.
#![no_main]

use treefold_fuzz::{cover_any, let_dependencies_unwind};
use treefold_zones::Layer;

libfuzzer_sys::fuzz_target!(init: let_dependencies_unwind(), |text: &str| {
    cover_any(Layer::from_geojson(text), text.len());
});
