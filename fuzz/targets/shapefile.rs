//! A Shapefile: the .shp, .shx, .dbf and .cpg, with a separator between them. An empty one is left out.
#![no_main]

use treefold_fuzz::{cover_any, let_dependencies_unwind, scratch_file};
use treefold_zones::Layer;

const SEPARATOR: &[u8] = b"~next~";

libfuzzer_sys::fuzz_target!(init: let_dependencies_unwind(), |bytes: &[u8]| {
    let mut rest = bytes;
    let [shp, ..] = ["shp", "shx", "dbf", "cpg"].map(|extension| {
        let end = rest.windows(SEPARATOR.len()).position(|window| window == SEPARATOR).unwrap_or(rest.len());
        let path = scratch_file(extension, &rest[..end]);
        if end == 0 {
            std::fs::remove_file(&path).unwrap();
        }
        rest = rest.get(end + SEPARATOR.len()..).unwrap_or_default();
        path
    });
    cover_any(Layer::open(shp), bytes.len());
});
