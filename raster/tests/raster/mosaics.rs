//! Tiles as one raster.

use rand::prelude::*;
use treefold::Scalar;
use treefold_raster::{Crs, Raster, Source, Statistic, Transform, ZonalOptions, Zones};

use crate::support::surface::{Surface, of_d};
use crate::support::tiff::{Tag, Tiff};
use crate::support::*;

fn at([column, row]: [i64; 2]) -> [f64; 6] {
    [500.0 + 10.0 * column as f64, 10.0, 0.0, 900.0 - 10.0 * row as f64, 0.0, -10.0]
}

fn placed(raster: Raster, corner: [i64; 2]) -> Raster {
    raster.with_transform(Transform::from_gdal(at(corner)))
}

/// Each kind of tile says in another way where it has no value.
fn tile(surface: &Surface, kind: usize, corner: [i64; 2]) -> Raster {
    let filled =
        |fill: f32| Vec::from_iter(surface.values.iter().map(|&it| if it.is_nan() { fill } else { it as f32 }));
    let tiff = |fill| Tiff::new([1, surface.height, surface.width], &filled(fill));
    let raster = match kind {
        0 => Tiff { tile: Some([64, 48]), ..tiff(-9999.0) }.nodata("-9999").open(),
        1 => Tiff { strip_rows: 7, ..tiff(0.0) }.nodata("0").open(),
        2 => tiff(f32::NAN).open(),
        _ => {
            tiff(5.0).open().with_mask(Vec::from_iter(surface.values.iter().map(|it| u8::from(!it.is_nan())))).unwrap()
        }
    };
    placed(raster, corner)
}

/// Overlapping tiles of so many kinds, with gaps between them, and what they should make.
fn scattered(seed: u64, kinds: usize) -> (Raster, Surface) {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut parts = Vec::from_iter((0..24).map(|index| {
        let size = [rng.random_range(1..300), rng.random_range(1..250)];
        (Surface::hills(seed + index, size, 0.2), [rng.random_range(-400..600), rng.random_range(-300..200)])
    }));
    parts.insert(0, (Surface::hills(seed, [200, 150], 0.2), [0, 0]));
    let [left, top] = [0, 1].map(|axis| parts.iter().map(|(_, corner)| corner[axis]).min().unwrap());
    let ends = parts.iter().map(|(part, [x, y])| [x - left + part.width as i64, y - top + part.height as i64]);
    let size = [0, 1].map(|axis| ends.clone().map(|end| end[axis] as usize).max().unwrap());
    let whole = Surface::new(size, |x, y| {
        let values = parts.iter().map(|(part, corner)| part.at(x + left - corner[0], y + top - corner[1]));
        values.rev().find(|value| !value.is_nan()).unwrap_or(f64::NAN)
    });
    let tiles = parts.iter().enumerate().map(|(index, (part, corner))| tile(part, index % kinds, *corner));
    let mosaic = Raster::mosaic(&Vec::from_iter(tiles)).unwrap();
    assert_eq!(mosaic.grid().transform().unwrap().to_gdal(), at([left, top]));
    (mosaic, whole)
}

#[test]
fn the_last_tile_that_has_a_value_wins() {
    for (seed, kinds) in [(1, 1), (2, 4)] {
        let (mosaic, whole) = scattered(seed, kinds);
        let values = || whole.values.iter().filter(|value| !value.is_nan());
        let found = &summaries(&mosaic)[0];
        assert_eq!((found.count(), found.sum()), (values().count() as u64, values().sum()));
        for job in [cpu_job(), cpu_job().threads(1).memory(1 << 20)] {
            Surface::of(&job, &Source::bands(&mosaic, &[]).unwrap()).assert_near(&whole, 0.0, "the mosaic");
        }
    }
}

#[test]
fn neighbourhoods_and_zones_see_no_seam() {
    let (mosaic, whole) = scattered(3, 4);
    let greatest = whole.around(2, |square| square.iter().copied().fold(f64::NAN, f64::max));
    let zones =
        Zones::from_geojson(r#"{"type": "Polygon", "coordinates": [[[0, 0], [5003, 7], [900, 2900]]]}"#).unwrap();
    let options = ZonalOptions::new().statistics([Statistic::Count, Statistic::Sum, Statistic::Median]);
    let one_file = whole.raster(mosaic.grid().transform().unwrap().to_gdal());
    for job in jobs() {
        Surface::of(&job, &of_d(&mosaic, "focal_max(d, 5)")).assert_near(&greatest, 0.0, "the greatest");
        let [ours, theirs] = [&mosaic, &one_file].map(|raster| {
            let report = job.zonal(&Source::bands(raster, &[]).unwrap(), &zones, &options).unwrap();
            Vec::from_iter(report.records().flat_map(|record| record.values()).map(|(_, value)| value.clone()))
        });
        assert_eq!((ours.len(), ours), (3, theirs));
    }
}

#[test]
fn gaps_are_no_zeros_and_a_given_nodata_holds_for_each_tile() {
    let tiles =
        [placed(band(2, &[1u8, 2]), [0, 0]), placed(band(2, &[7u8, 0]), [1, 0]), placed(band(1, &[4u8]), [5, 0])];
    let totals = |raster: &Raster| summaries(raster).iter().map(|it| (it.count(), it.sum())).next().unwrap();
    let mosaic = Raster::mosaic(&tiles).unwrap();
    assert_eq!((mosaic.name(), totals(&mosaic)), ("band and 2 more", (4, 12.0)));
    assert_eq!(totals(&mosaic.clone().with_nodata(Scalar::Int(7))), (4, 7.0));
    let written = Surface::of(&cpu_job(), &of_d(&mosaic, "d + 1"));
    assert!(written.values.iter().map(|value| value.is_nan()).eq([false, false, false, true, true, false]));

    let with_zero = Raster::mosaic(&tiles.map(|tile| tile.with_nodata(Scalar::Int(0)))).unwrap();
    assert_eq!([totals(&with_zero), totals(&with_zero.clone().with_nodata(None))], [(3, 12.0), (4, 12.0)]);
}

#[test]
fn a_transparent_pixel_shows_the_tile_beneath() {
    let tile = |samples: [u8; 4]| placed(Tiff::new([2, 1, 2], &samples).tag(338, Tag::Shorts(vec![2])).open(), [0, 0]);
    let mosaic = Raster::mosaic(&[tile([1, 2, 255, 255]), tile([3, 4, 0, 9])]).unwrap();
    assert_eq!(samples::<u8>(&mosaic), [1, 4, 255, 9]);
}

#[test]
fn rasters_that_are_not_tiles_of_one_are_refused() {
    let (first, second) = (placed(band(1, &[1u8]), [0, 0]), placed(band(1, &[2u8]), [1, 0]));
    let moved = |transform| second.clone().with_transform(Transform::from_gdal(transform));
    let in_unit = |unit| {
        let item = format!(r#"<Item name="UNITTYPE" sample="0" role="unittype">{unit}</Item>"#);
        placed(Tiff::row(&[1u8]).items(&item).open(), [2, 0])
    };
    for (other, cause) in [
        (placed(band(1, &[1u16]), [1, 0]), "types differ"),
        (placed(Tiff::new([2, 1, 1], &[1u8, 2]).open(), [1, 0]), "numbers of bands differ"),
        (second.clone().with_scaling(1, 1.0, -0.1).unwrap(), "scales or offsets differ"),
        (second.clone().with_crs(Crs::Text("EPSG:32633".into())), "coordinate reference systems differ"),
        (band(1, &[1u8]), "needs a transform"),
        (moved([515.0, 10.0, 0.0, 900.0, 0.0, -10.0]), "whole number of pixels"),
        (moved([510.0, 20.0, 0.0, 900.0, 0.0, -20.0]), "pixel sizes differ"),
        (moved([510.0, 5.0, 0.0, 900.0, 0.0, -5.0]), "pixel sizes differ"),
        (moved([510.0, 10.0, 0.0, 900.0, 0.0, 10.0]), "orientations differ"),
        (placed(band(1, &[1u8]), [1 << 40, 0]), "too large"),
        (in_unit("ft"), "unit \"ft\" is not \"m\""),
    ] {
        assert_says(&message(Raster::mosaic(&[first.clone(), in_unit("m"), in_unit("metres"), other])), &[cause]);
    }
    assert_says(&message(Raster::mosaic(&[])), &["at least one"]);
}

#[test]
fn a_pattern_gives_its_files_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    ["b.tif", "a.tif", "._a.tif", "a.tif.ovr", "[c].txt"]
        .iter()
        .for_each(|name| std::fs::write(path(name), "").unwrap());
    assert_eq!(Raster::matching(path("*.tif")).unwrap(), [path("a.tif"), path("b.tif")]);
    std::fs::create_dir(path(".trash")).unwrap();
    [".trash/c.tif", ".trash/.tmp.tif"].iter().for_each(|name| std::fs::write(path(name), "").unwrap());
    assert_eq!(Raster::matching(path("**/*.tif")).unwrap(), [path("a.tif"), path("b.tif")]);
    assert_eq!(Raster::matching(path(".t*/*.tif")).unwrap(), [path(".trash/c.tif")]);
    assert_eq!(Raster::matching(path("[c].txt")).unwrap(), [path("[c].txt")]);
    assert_says(&message(Raster::matching(path("*.tiff"))), &["*.tiff", "no file matches"]);
    assert_says(&message(Raster::matching(path("[.tif"))), &["[.tif", "syntax"]);
}

#[test]
fn nan_shows_where_nothing_lies_beneath_it() {
    let tiles = [placed(band(2, &[1f32, 2.0]), [0, 0]), placed(band(3, &[f32::NAN, f32::NAN, 3.0]), [1, 0])];
    let found = &cpu_job().stats(&Source::bands(&Raster::mosaic(&tiles).unwrap(), &[]).unwrap(), &Default::default());
    let found = &found.as_ref().unwrap()[0];
    assert_eq!((found.sum(), found.nan_count().to_f64(), found.nodata_count().to_f64()), (Some(6.0), 1.0, 0.0));
}

#[test]
fn the_vertical_units_and_the_warnings_of_tiles_count() {
    let in_crs = |crs: &str| placed(band(1, &[1u8]), [0, 0]).with_crs(Crs::Text(crs.into()));
    assert_says(&message(Raster::mosaic(&["EPSG:26910+8228", "EPSG:26910+6360"].map(in_crs))), &["different units"]);
    let odd = placed(Tiff::row(&[1u8]).nodata("none").open(), [1, 0]);
    assert_says(&Raster::mosaic(&[placed(band(1, &[1u8]), [0, 0]), odd]).unwrap().warnings()[0], &["test.tif", "none"]);
}
