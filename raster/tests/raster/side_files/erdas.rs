//! Erdas's `.aux` files, with entries laid out as GDAL writes them.

use treefold_raster::Crs;

use super::places::{WORLD_FILE, placed, unplaced};
use super::{among, means};
use crate::support::{assert_says, message};

type Entry = (&'static str, Vec<u8>);

/// Each entry is the child of the one before.
fn file(entries: &[Entry]) -> Vec<u8> {
    let mut file = [&b"EHFA_HEADER_TAG\0"[..], [20, 1, 0, 32].map(u32::to_le_bytes).as_flattened()].concat();
    for (index, (kind, data)) in entries.iter().enumerate() {
        let (start, len) = (file.len() as u32 + 120, data.len() as u32);
        let child = if index + 1 < entries.len() { start + len } else { 0 };
        file.extend([0, 0, 0, child, start, len].map(u32::to_le_bytes).as_flattened());
        file.extend(format!("{:\0<64}{kind:\0<32}", "name").bytes().chain(data.iter().copied()));
    }
    file
}

fn nodata(value: f64) -> Entry {
    ("Eimg_NonInitializedValue", [[1, 0, 1, 1, 10].map(u32::to_le_bytes).as_flattened(), &value.to_le_bytes()].concat())
}

/// Of 4 x 4 pixels.
fn map_info(x: f64, y: f64, size: f64) -> Entry {
    let [first, last] = [0.5, 3.5].map(|steps| [0.0, x + steps * size, y - steps * size]);
    let pairs = [first, last, [0.0, size, size]].concat().into_iter().flat_map(f64::to_le_bytes);
    ("Eprj_MapInfo", b"\x04\0\0\0\0\0\0\0UTM\0".iter().copied().chain(pairs).collect())
}

#[test]
fn one_that_repeats_the_raster_is_harmless() {
    let aux = file(&[map_info(500.0, 900.0, 10.0), ("Eprj_ProParameters", vec![]), nodata(7.0)]);
    among(&placed().nodata("7"), &[("a.aux", &aux)], |raster| assert_eq!(means(raster), [1.0]));
    let aux = file(&[map_info(100.0, 200.0, 2.0), ("Eprj_MapProjection842", b"PE_COORDSYS\0GEOGCS[]\0".into())]);
    among(&unplaced(), &[("a.aux", &aux), ("a.tfw", WORLD_FILE)], |raster| {
        assert_eq!(raster.unwrap().grid().crs(), Some(&Crs::Text("GEOGCS[]".to_owned())));
    });
}

#[test]
fn one_that_adds_or_contradicts_is_refused() {
    for (tiff, entry, what) in [
        (placed(), nodata(7.0), "nodata"),
        (placed().nodata("1"), nodata(7.0), "nodata"),
        (unplaced(), map_info(500.0, 900.0, 10.0), "georeferencing"),
        (placed(), map_info(505.0, 900.0, 10.0), "georeferencing"),
        (unplaced(), ("Eprj_ProParameters", vec![]), "a CRS"),
    ] {
        among(&tiff, &[("a.tif.aux", &file(&[("root", vec![]), entry]))], |raster| {
            assert_says(&message(raster), &[&format!("{what} in an Erdas .aux file"), "gdal_translate", "a.tif "]);
        });
    }
    among(&placed(), &[("a.aux", &file(&[nodata(7.0)])[..40])], |raster| assert_says(&message(raster), &["a.aux"]));
}
