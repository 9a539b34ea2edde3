//! Focal statistics, Gaussians and classes.

use treefold::DType;
use treefold_raster::{Input, Raster, Resampling, Source};

use crate::support::surface::{Surface, of_d, slope};
use crate::support::tiff::Tiff;
use crate::support::{assert_says, band, cpu_job, jobs, message, random, summaries_on};

const TEN_METRES: [f64; 6] = [500_000.0, 10.0, 0.0, 5_000_000.0, 0.0, -10.0];

fn sorted(square: &[f64]) -> Vec<f64> {
    let mut values: Vec<_> = square.iter().copied().filter(|value| !value.is_nan()).collect();
    values.sort_by(f64::total_cmp);
    values
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn statistic(name: &str, square: &[f64]) -> f64 {
    let values = sorted(square);
    match name {
        "mean" => mean(&values),
        "sum" => values.iter().sum(),
        "min" => values[0],
        "max" => values[values.len() - 1],
        "std" => mean(&values.iter().map(|value| (value - mean(&values)).powi(2)).collect::<Vec<_>>()).sqrt(),
        "median" => mean(&values[(values.len() - 1) / 2..=values.len() / 2]),
        _ => values.chunk_by(f64::eq).rev().max_by_key(|equal| equal.len()).unwrap()[0],
    }
}

const STATISTICS: [(&str, f64); 7] =
    [("mean", 2e-4), ("sum", 0.0), ("min", 0.0), ("max", 0.0), ("std", 2e-4), ("median", 0.0), ("majority", 0.0)];

/// The same values as floats with NaN, and as integers with nodata if any is missing.
fn in_two_types(surface: &Surface) -> [Raster; 2] {
    let floats: Vec<_> = surface.values.iter().map(|&value| value as f32).collect();
    let integers: Vec<_> = surface.stored().iter().map(|&value| value as i16).collect();
    let nodata = integers.contains(&-9999).then_some((-9999).into());
    [band(surface.width, &floats), band(surface.width, &integers).with_nodata(nodata)]
}

#[test]
fn statistics_skip_what_is_missing_or_off_the_raster() {
    for (holes, side) in [(0.0, 3), (0.2, 5)] {
        let heights = Surface::hills(1, [37, 29], holes);
        for (name, tolerance) in STATISTICS {
            let (text, expected) =
                (format!("focal_{name}(d, {side})"), heights.around(side / 2, |z| statistic(name, z)));
            for (job, raster) in jobs().iter().flat_map(|job| in_two_types(&heights).map(|raster| (job, raster))) {
                Surface::of(job, &of_d(&raster, &text)).assert_near(&expected, tolerance, &text);
            }
        }
    }
}

#[test]
fn a_gaussian_weighs_the_rest_anew() {
    let heights = Surface::hills(2, [37, 29], 0.1);
    let expected = heights.around(5, |square| {
        let weight = |at: usize| (-(((at % 11).abs_diff(5).pow(2) + (at / 11).abs_diff(5).pow(2)) as f64) / 2.88).exp();
        let present = || square.iter().enumerate().filter(|(_, value)| !value.is_nan());
        present().map(|(at, value)| weight(at) * value).sum::<f64>() / present().map(|(at, _)| weight(at)).sum::<f64>()
    });
    for (job, raster) in jobs().iter().flat_map(|job| in_two_types(&heights).map(|raster| (job, raster))) {
        Surface::of(job, &of_d(&raster, "gaussian(d, 1.2)")).assert_near(&expected, 1e-3, "gaussian");
    }
}

#[test]
fn windows_with_and_without_gaps_give_the_same_bits() {
    // The window in the middle touches no edge and no gap, unless a box moves it.
    let mut values: Vec<_> = random::<u16>(3, 1100 * 1100).iter().map(|&value| f32::from(value) / 7.0).collect();
    values[300 * 1100 + 300] = f32::NAN;
    let raster = Tiff { tile: Some([256, 256]), ..Tiff::new([1, 1100, 1100], &values) }.open();
    let texts = STATISTICS.map(|(name, _)| format!("focal_{name}(d, 3)"));
    for (job, text) in jobs()
        .iter()
        .flat_map(|job| texts.iter().map(|it| &it[..]).chain(["gaussian(d, 0.7)"]).map(move |it| (job, it)))
    {
        let part = |[left, top, right, bottom]: [f64; 4]| {
            Surface::of(job, &of_d(&raster, text).within([left, top, right, bottom]).unwrap())
        };
        let (with_gaps, clear) = (part([0.0, 290.0, 600.0, 420.0]), part([451.0, 333.0, 590.0, 400.0]));
        clear.assert_near(&Surface::new([139, 67], |x, y| with_gaps.at(x + 451, y + 43)), 0.0, text);
    }
}

#[test]
fn wide_and_nested_neighbourhoods_leave_no_seams_in_strips() {
    let heights = Surface::hills(4, [2100, 150], 0.001);
    let raster = Tiff { strip_rows: 1, ..Tiff::new([1, 150, 2100], &heights.stored()) }.nodata("-9999").open();
    let raster = raster.with_transform(treefold_raster::Transform::from_gdal(TEN_METRES));
    let smooth = heights.around(1, |z| slope(z, [10.0; 2])).around(1, |z| statistic("mean", z));
    let across = heights.map(|x, y| (x - 40..=x + 40).map(|x| heights.at(x, y)).fold(f64::NAN, f64::max));
    let highest = heights.map(|x, y| (y - 40..=y + 40).map(|y| across.at(x, y)).fold(f64::NAN, f64::max));
    let below = heights.map(|x, y| highest.at(x, y) - heights.at(x, y));
    for job in jobs().map(|job| job.memory(1 << 20)) {
        Surface::of(&job, &of_d(&raster, "focal_mean(slope(d), 3)")).assert_near(&smooth, 1e-4, "nested");
        let source = of_d(&raster, "focal_max(d, 81) - d");
        Surface::of(&job, &source).assert_near(&below, 0.0, "wide");
        assert!(source.tiling().len() > 1);
        assert_eq!(summaries_on(&job, &source).unwrap()[0].sum(), sorted(&below.values).iter().sum::<f64>());
    }
}

#[test]
fn what_has_a_value_everywhere_has_none_off_the_raster() {
    let raster = band(3, &[5u8, 0, 7, 1, 2, 0]).with_nodata(Some(0.into()));
    for job in jobs() {
        let values = |text| Surface::of(&job, &of_d(&raster, text)).values;
        assert_eq!(values("focal_sum(not valid(d), 3)"), [1.0, 2.0, 2.0, 1.0, 2.0, 2.0]);
        assert_eq!(values("focal_mean(first(d, 3), 2049)"), [3.5; 6]);
        assert_eq!(values("~focal_max(first(d, 0) > 6, 3)"), [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn an_argument_that_is_known_in_advance_is_still_on_the_grid_of_its_inputs() {
    let (fine, coarse) = (Surface::hills(7, [12, 8], 0.0), Surface::hills(8, [6, 4], 0.0));
    let sums = |surface: &Surface| surface.around(1, |z| statistic("sum", z));
    let (counts, coarse_counts) = (sums(&fine.map(|_, _| 1.0)), sums(&coarse.map(|_, _| 1.0)));
    let cases = [
        ("focal_sum(valid(f), 3)", counts.clone()),
        ("focal_sum(f * 0 + 1, 3)", counts.clone()),
        ("focal_sum(count(f, c), 3) / 2", counts.clone()),
        ("focal_sum(valid(focal_min(f, 5)), 3)", counts),
        ("focal_mean(f * 0 + 0.5, 3) + gaussian(isnan(f), 1)", fine.map(|_, _| 0.5)),
        ("roughness(valid(f))", fine.around(1, |z| 0.0 * z.iter().sum::<f64>())),
        ("focal_sum(valid(c), 3) + 0 * f", fine.map(|x, y| coarse_counts.at(x / 2, y / 2))),
        ("focal_sum(valid(f) * c, 3)", sums(&fine.map(|x, y| coarse.at(x / 2, y / 2)))),
    ];
    for (job, nodata) in jobs().iter().flat_map(|job| [None, Some((-1).into())].map(|nodata| (job, nodata))) {
        let input = |name, surface: &Surface, size: f64| {
            let [_, integers] = in_two_types(surface);
            let transform = treefold_raster::Transform::from_gdal([0.0, size, 0.0, 0.0, 0.0, -size]);
            Input::new(name, &integers.with_nodata(nodata).with_transform(transform), 1)
        };
        let inputs = [input("f", &fine, 10.0), input("c", &coarse, 20.0)];
        for (text, expected) in &cases {
            let source = Source::expression(&inputs, text, None).unwrap();
            Surface::of(job, &source).assert_near(expected, 1e-6, text);
            let count = expected.values.iter().filter(|value| !value.is_nan()).count();
            assert_eq!(summaries_on(job, &source).unwrap()[0].count(), count as u64, "{text}");
        }
    }
}

#[test]
fn sums_of_integers_never_wrap() {
    let sum = |raster: &Raster| summaries_on(&cpu_job(), &of_d(raster, "focal_sum(d, 3)")).unwrap()[0].max().unwrap();
    assert_eq!(sum(&band(3, &[255u8; 9])).to_integer(), Some(9 * 255));
    assert_eq!(sum(&band(3, &[u32::MAX; 9])).to_integer(), Some(9 * i128::from(u32::MAX)));
    assert_eq!(sum(&band(3, &[u64::MAX; 9])).to_f64(), 9.0 * u64::MAX as f64);
    let dtype = |text| of_d(&band(1, &[1u16]), text).layers()[0].dtype();
    let texts = ["focal_mean(d + d, 3)", "focal_median(d, 3)", "focal_majority(d, 3)", "focal_std(d * d, 3)"];
    assert_eq!(texts.map(dtype), [DType::F32, DType::F32, DType::U16, DType::F64]);
}

#[test]
fn coarse_pixels_are_filtered_before_they_are_repeated_or_divided() {
    let (fine, coarse) = (Surface::hills(5, [21, 14], 0.0), Surface::hills(6, [11, 7], 0.05));
    let inputs = [
        Input::new("f", &fine.raster(TEN_METRES), 1),
        Input::new("c", &coarse.raster([500_000.0, 20.0, 0.0, 5_000_000.0, 0.0, -20.0]), 1),
    ];
    let sums = coarse.around(1, |z| statistic("sum", z));
    let mixed = fine.map(|x, y| fine.at(x, y) + sums.at(x / 2, y / 2) / 4.0).around(2, |z| statistic("max", z));
    let source = Source::expression(&inputs, "focal_max(f + focal_sum(c, 3), 5)", None).unwrap();
    for job in jobs() {
        Surface::of(&job, &source.clone().resampled(Some("c"), Resampling::Sum).unwrap())
            .assert_near(&mixed, 0.0, "mixed");
    }
}

#[test]
fn means_keep_a_scale_and_deviations_tell_that_they_do_not() {
    let raster = band(3, &[1u16, 2, 3]).with_scaling(1, 0.5, 10.0).unwrap();
    for text in ["focal_mean(d, 3)", "focal_median(d, 3)", "gaussian(d, 1)"] {
        assert_eq!(of_d(&raster, text).layers()[0].unapplied_scaling(), Some([0.5, 10.0]));
    }
    assert_says(&of_d(&raster, "focal_std(d, 3)").warnings().concat(), &["the stored ones"]);
    let ramp = band(5, &[0u16, 2, 4, 6, 8].repeat(5)).with_scaling(1, 0.5, 10.0).unwrap();
    assert_eq!(Surface::of(&cpu_job(), &of_d(&ramp, "slope(focal_mean(d, 3))")).at(2, 2), 45.0);
}

#[test]
fn classes_are_those_of_digitize() {
    let raster = band(7, &[-5.0f32, 0.0, 0.25, 0.5, 99.0, f32::INFINITY, f32::NAN]);
    let expected = Surface::new([7, 1], |x, _| [0.0, 1.0, 1.0, 2.0, 2.0, 3.0, f64::NAN][x as usize]);
    for job in jobs() {
        Surface::of(&job, &of_d(&raster, "reclass(d, [0, 0.5, 100])")).assert_near(&expected, 0.0, "reclass");
    }
}

#[test]
fn mistakes_and_excesses_are_refused() {
    let inputs = [Input::new("d", &band(1, &[1u8]), 1)];
    for (text, parts) in [
        ("focal_mean(d, 4)", &["focal_mean", "odd number from 1 to 2049"][..]),
        ("focal_mean(d, -3)", &["odd number"]),
        ("focal_mean(d, d)", &["odd number"]),
        ("focal_median(d, 103)", &["from 1 to 101"]),
        ("focal_sum(d)", &["takes 2 arguments"]),
        ("gaussian(d, nan)", &["sigma", "0 to 256"]),
        ("focal_max(gaussian(focal_min(d, 2049), 256), 3)", &["further than 2048 pixels"]),
        ("reclass(d, [2, 1])", &["ascending"]),
        ("reclass(d, [d])", &["numbers"]),
        ("reclass(d, [0, 1], [2, 3])", &["one list of edges"]),
        ("reclass([d, 0], [2, 3])", &["one list of edges"]),
        ("reclass(d, [[0, 1], [2, 3]])", &["expected a number"]),
        ("isin([d, 0], [2, 3])", &["tests one value"]),
    ] {
        let outcome = Source::expression(&inputs, text, None).and_then(|source| summaries_on(&cpu_job(), &source));
        assert_says(&message(outcome), parts);
    }
}
