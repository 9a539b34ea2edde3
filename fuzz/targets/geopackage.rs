//! A whole GeoPackage, or the geometry of its one feature: a header, then well-known binary.
#![no_main]

use treefold_fuzz::{cover_any, let_dependencies_unwind, scratch_file};
use treefold_zones::Layer;

/// Its geometry is padded with zeros, which leaves room for another.
const PACKAGE: &[u8] = include_bytes!("../seeds/geopackage/padded.gpkg");
const GEOMETRY_START: &[u8] = b"GP\0\x01";
const GEOMETRY_BYTES: usize = 400;

libfuzzer_sys::fuzz_target!(init: let_dependencies_unwind(), |bytes: &[u8]| {
    let mut file = bytes.to_vec();
    if bytes.len() <= GEOMETRY_BYTES {
        let start = PACKAGE.windows(GEOMETRY_START.len()).position(|window| window == GEOMETRY_START).unwrap();
        file = PACKAGE.to_vec();
        file[start..][..bytes.len()].copy_from_slice(bytes);
    }
    cover_any(Layer::open(scratch_file("gpkg", &file)), bytes.len());
});
