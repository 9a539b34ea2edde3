//! Georeferencing, boxes, and inputs of several resolutions.

use treefold::Scalar;
use treefold_raster::{Crs, Input, Raster, Source, Transform};

use crate::support::tiff::{Tag, Tiff};
use crate::support::{assert_says, band, corpus, cpu_job, jobs, message, random, summaries_on};

fn placed(raster: Raster, [x, y]: [f64; 2], size: f64) -> Raster {
    raster
        .with_transform(Transform::from_gdal([x, size, 0.0, y, 0.0, -size]))
        .with_crs(Crs::Text("EPSG:32633".to_owned()))
}

#[test]
fn pixel_is_point_moves_the_corner_by_half_a_pixel() {
    for (raster_type, corner) in [(1, [4302000.0, 2811000.0]), (2, [4301500.0, 2811500.0])] {
        let raster = Tiff::row(&[1u8])
            .tag(33550, Tag::Doubles(vec![1000.0, 1000.0, 0.0]))
            .tag(33922, Tag::Doubles(vec![0.0, 0.0, 0.0, 4302000.0, 2811000.0, 0.0]))
            .tag(34735, Tag::Shorts(vec![1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, raster_type, 3072, 0, 1, 3035]))
            .open();
        assert_eq!(raster.grid().transform().unwrap().apply(0.0, 0.0), corner);
        assert_eq!(raster.grid().crs().unwrap().epsg(), Some(3035));
    }
}

#[test]
fn a_box_keeps_the_pixels_whose_centres_it_holds() {
    let values: Vec<f32> = (1..=16u8).map(f32::from).collect();
    let north_up = placed(band(4, &values), [0.0, 4.0], 1.0);
    let flipped: Vec<f32> = values.chunks(4).rev().flatten().copied().collect();
    let south_up = band(4, &flipped).with_transform(Transform::from_gdal([0.0, 1.0, 0.0, 0.0, 0.0, 1.0]));
    for raster in [north_up, south_up] {
        let cut = |bounds| Source::bands(&raster, &[]).unwrap().within(bounds);
        let summary = |bounds| summaries_on(&cpu_job(), &cut(bounds).unwrap()).unwrap().remove(0);
        assert_eq!(summary([0.0, 3.0, 4.0, 4.0]).mean(), Some(2.5));
        assert_eq!(summary([3.0, 3.0, 6.0, 6.0]).mean(), Some(4.0));
        assert_eq!(summary([-9.0, -9.0, 1.5, 9.0]).count() + summary([1.5, -9.0, 9.0, 9.0]).count(), 16);
        assert_says(&message(cut([10.0, 10.0, 11.0, 11.0])), &["holds no pixel", "4 x 4"]);
    }
    let rotated = band(4, &values).with_transform(Transform::from_gdal([0.0, 1.0, 0.5, 0.0, 0.5, -1.0]));
    assert_says(&message(Source::bands(&rotated, &[]).unwrap().within([0.0, 0.0, 1.0, 1.0])), &["rotated"]);
}

#[test]
fn grids_of_10_20_and_60_metres_mix() {
    let (width, height) = (1098, 606);
    let layers = [(1, [128, 128]), (2, [48, 32]), (6, [16, 16])].map(|(factor, tile)| {
        let values = random::<u8>(factor as u64, width * height / (factor * factor));
        let tiff = Tiff { tile: Some(tile), ..Tiff::new([1, height / factor, width / factor], &values) };
        (placed(tiff.open(), [0.0, 0.0], 10.0 * factor as f64).with_nodata(Scalar::Int(0)), values, factor)
    });
    let inputs = [Input::new("c", &layers[2].0, 1), Input::new("a", &layers[0].0, 1), Input::new("b", &layers[1].0, 1)];
    let source = Source::expression(&inputs, "a * b - a * c", None).unwrap();
    for [left, top, right, bottom] in [[0, 0, width, height], [7, 11, 1000, 599]] {
        let pixel = |x: usize, y: usize| {
            let [a, b, c] = layers
                .each_ref()
                .map(|(_, values, factor)| f64::from(values[y / factor * (width / factor) + x / factor]));
            (a * b * c > 0.0).then_some(a * b - a * c)
        };
        let expected: Vec<_> = (top..bottom).flat_map(|y| (left..right).filter_map(move |x| pixel(x, y))).collect();
        let bounds = [left as f64 * 10.0, bottom as f64 * -10.0, right as f64 * 10.0, top as f64 * -10.0];
        for job in jobs() {
            let summary = &summaries_on(&job, &source.clone().within(bounds).unwrap()).unwrap()[0];
            assert_eq!(summary.count(), expected.len() as u64);
            assert_eq!(summary.mean(), Some(expected.iter().sum::<f64>() / expected.len() as f64));
        }
    }
}

#[test]
fn other_mismatches_show_both_grids() {
    let fine = placed(band(6, &[1u8; 36]), [0.0, 0.0], 10.0);
    let cases = [
        (placed(band(3, &[1u8; 9]), [5.0, 0.0], 20.0), "origins differ", "from (5, 0)"),
        (placed(band(4, &[1u8; 16]), [0.0, 0.0], 15.0), "whole multiple", "15 x -15"),
        (placed(band(2, &[1u8; 4]), [0.0, 0.0], 20.0), "extents differ", "2 x 2 pixels"),
        (fine.clone().with_crs(Crs::Text("EPSG:32632".to_owned())), "reference systems differ", "EPSG:32632"),
        (band(6, &[1u8; 36]), "reference systems differ", "no CRS"),
    ];
    for (other, cause, shown) in cases {
        let refusal =
            message(Source::expression(&[Input::new("a", &fine, 1), Input::new("b", &other, 1)], "a + b", None));
        assert_says(&refusal, &[cause, shown, "6 x 6 pixels of 10 x -10 from (0, 0), EPSG:32633"]);
    }
}

#[test]
fn sources_join_on_the_finer_grid() {
    let coarse = Source::bands(&placed(band(2, &[1u8, 3]), [0.0, 0.0], 2.0), &[]).unwrap();
    let fine = Source::bands(&placed(band(4, &[1u8, 2, 3, 4, 5, 6, 7, 8]), [0.0, 0.0], 1.0), &[]).unwrap();
    let joined = coarse.within([2.0, -2.0, 4.0, 0.0]).unwrap().join(&fine).unwrap();
    let summaries = summaries_on(&cpu_job(), &joined).unwrap();
    assert_eq!(
        summaries.iter().map(|layer| (layer.count(), layer.mean())).collect::<Vec<_>>(),
        [(4, Some(3.0)), (4, Some(5.5))]
    );
}

#[test]
#[ignore = "it reads the public files in the folder that TREEFOLD_CORPUS names"]
fn the_corpus_twins_differ_by_half_a_pixel() {
    let corpus = corpus();
    for (kind, corner) in [("area", [4302000.0, 2811000.0]), ("point", [4301500.0, 2811500.0])] {
        let name = format!("raster/georust_austrian_capitals_model_tie_point_and_pixel_scale_pixel_is_{kind}.tif");
        assert_eq!(Raster::open(corpus.join(name)).unwrap().grid().transform().unwrap().apply(0.0, 0.0), corner);
    }
}
