mod parts;

use std::collections::BTreeMap;

use rand::prelude::*;
use serde_json::{Value, json};
use treefold::{Element, Scalar};
use treefold_raster::Statistic::*;
use treefold_raster::{
    Crs, Error, Input, Job, PixelRule, Raster, Source, Statistic, Transform, WriteOptions, ZonalOptions, ZonalReport,
    ZoneValue, Zones,
};

use crate::support::tiff::{Tag, Tiff};
use crate::support::{contexts, corpus, jobs};

/// North-up, with unit pixels and its lower left corner at (0, 0).
fn raster<T: Element>(shape: [usize; 3], values: &[T]) -> Raster {
    let raster = Raster::from_array("test", T::DTYPE, shape, bytemuck::cast_slice::<_, u8>(values).to_vec()).unwrap();
    raster.with_transform(Transform::from_gdal([0.0, 1.0, 0.0, shape[1] as f64, 0.0, -1.0]))
}

fn bands(raster: &Raster) -> Source {
    Source::bands(raster, &[]).unwrap()
}

/// 1 to 16, row by row, over (0, 0) to (4, 4).
fn sixteen() -> Raster {
    raster([1, 4, 4], &(1..=16).map(|value| value as f32).collect::<Vec<_>>())
}

fn ring([left, bottom, right, top]: [f64; 4]) -> Vec<[f64; 2]> {
    vec![[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
}

fn polygon(rings: &[Vec<[f64; 2]>]) -> Value {
    json!({"type": "Polygon", "coordinates": rings})
}

fn zones(geometries: impl IntoIterator<Item = Value>) -> Zones {
    let features: Value =
        geometries.into_iter().map(|geometry| json!({"type": "Feature", "geometry": geometry})).collect();
    Zones::from_geojson(&features.to_string()).unwrap()
}

fn boxes(boxes: &[[f64; 4]]) -> Zones {
    zones(boxes.iter().map(|&corners| polygon(&[ring(corners)])))
}

fn of(statistics: &[Statistic]) -> ZonalOptions {
    ZonalOptions::new().statistics(statistics.to_vec())
}

fn number(value: impl Into<Scalar>) -> ZoneValue {
    ZoneValue::Number(value.into())
}

fn all_values(report: &ZonalReport) -> Vec<ZoneValue> {
    report.records().flat_map(|record| record.values()).map(|(_, value)| value.clone()).collect()
}

/// The report, which is the same on the GPU and the CPU.
fn zonal(source: &Source, zones: &Zones, options: &ZonalOptions) -> ZonalReport {
    let [gpu, cpu] = contexts().map(|context| Job::new(&context).zonal(source, zones, options).unwrap());
    assert_eq!(all_values(&gpu), all_values(&cpu));
    cpu
}

fn column(report: &ZonalReport, statistic: Statistic) -> Vec<Option<f64>> {
    report.records().map(|record| record.number(statistic)).collect()
}

#[track_caller]
fn assert_close(got: Option<f64>, want: f64, relative: f64) {
    assert!(got.is_some_and(|got| (got - want).abs() <= relative * want.abs()), "{got:?}, expected {want}");
}

#[test]
fn a_box_within_a_pixel_counts_by_its_area_and_not_by_centres() {
    let (source, zones) = (bands(&sixteen()), boxes(&[[0.1, 3.1, 0.35, 3.35]]));
    let report = zonal(&source, &zones, &ZonalOptions::new());
    assert_close(column(&report, Count)[0], 0.0625, 1e-14);
    assert_eq!([Mean, Std].map(|statistic| column(&report, statistic)[0]), [Some(1.0), Some(0.0)]);
    let count = |rule| column(&zonal(&source, &zones, &ZonalOptions::new().pixels(rule)), Count)[0];
    assert_eq!([PixelRule::Center, PixelRule::Touched].map(count), [Some(0.0), Some(1.0)]);
}

#[test]
fn holes_edges_null_geometries_and_bow_ties() {
    let (whole, hole) = (ring([0.0, 0.0, 4.0, 4.0]), ring([1.0, 1.0, 3.0, 3.0]));
    let geometries = [
        polygon(&[whole.clone(), hole.clone()]),
        polygon(&[whole, hole.into_iter().rev().collect()]),
        polygon(&[ring([3.0, 3.0, 6.0, 6.0])]),
        polygon(&[ring([10.0, 10.0, 11.0, 11.0])]),
        Value::Null,
        polygon(&[vec![[0.0, 0.0], [4.0, 4.0], [4.0, 0.0], [0.0, 4.0], [0.0, 0.0]]]),
    ];
    let report = zonal(&bands(&sixteen()), &zones(geometries), &ZonalOptions::new());
    assert_eq!(column(&report, Count), [12.0, 12.0, 1.0, 0.0, 0.0, 8.0].map(Some));
    assert_eq!(column(&report, Sum), [102.0, 102.0, 4.0, 0.0, 0.0, 68.0].map(Some));
    assert_eq!(column(&report, Mean)[2..5], [Some(4.0), None, None]);
    let [null, bow_tie] = report.warnings() else { panic!("{:?}", report.warnings()) };
    assert!(null.starts_with("feature 4: no polygon") && bow_tie.starts_with("feature 5: the boundary crosses"));
}

#[test]
fn south_up_and_rotated_rasters_give_the_same_zone() {
    let stored = |index: fn(usize) -> usize| (0..16).map(|at| index(at) as f32 + 1.0).collect::<Vec<_>>();
    for (values, transform) in [
        (stored(|at| (3 - at / 4) * 4 + at % 4), [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
        (stored(|at| at % 4 * 4 + at / 4), [0.0, 0.0, 1.0, 4.0, -1.0, 0.0]),
    ] {
        let source = bands(&raster([1, 4, 4], &values).with_transform(Transform::from_gdal(transform)));
        assert_eq!(column(&zonal(&source, &boxes(&[[0.0, 3.0, 4.0, 4.0]]), &of(&[Mean])), Mean), [Some(2.5)]);
    }
}

#[test]
fn zones_meet_a_pixel_is_point_raster_half_a_pixel_further() {
    let tiff = |raster_type| {
        Tiff::row(&[10u8, 20])
            .tag(33550, Tag::Doubles(vec![1.0, 1.0, 0.0]))
            .tag(33922, Tag::Doubles(vec![0.0; 6]))
            .tag(34735, Tag::Shorts(vec![1, 1, 0, 1, 1025, 0, 1, raster_type]))
    };
    let mean = |tiff: Tiff| column(&zonal(&bands(&tiff.open()), &boxes(&[[0.0, -9.0, 1.0, 9.0]]), &of(&[Mean])), Mean);
    assert_eq!([1, 2].map(tiff).map(mean), [[Some(10.0)], [Some(15.0)]]);
}

#[test]
fn a_shared_edge_through_centres_counts_each_once() {
    let halves = boxes(&[[0.0, 0.0, 1.5, 4.0], [1.5, 0.0, 4.0, 4.0], [0.0, 0.0, 4.0, 2.5], [0.0, 2.5, 4.0, 4.0]]);
    let report = zonal(&bands(&sixteen()), &halves, &of(&[Sum]).pixels(PixelRule::Center));
    assert_eq!(column(&report, Sum), [28.0, 108.0, 126.0, 10.0].map(Some));
}

#[test]
fn percentiles_and_classes_are_stored_values() {
    let large = (1i64 << 53) + 1;
    let source = bands(&raster([2, 1, 4], &[0, 0, 0, 10, large, -3, large, -3]));
    let options = of(&[Median, Percentile(75.0), Percentile(75.1), Majority, Minority, Variety, Fractions]);
    let expected = |integers: [i64; 5], fractions: [(i64, f64); 2]| {
        let fractions = ZoneValue::Fractions(fractions.map(|(class, share)| (class.into(), share)).into());
        integers.map(number).into_iter().chain([number(2u64), fractions])
    };
    let first = expected([0, 0, 10, 0, 10], [(0, 0.75), (10, 0.25)]);
    let second = expected([-3, large, large, -3, -3], [(-3, 0.5), (large, 0.5)]);
    let report = zonal(&source, &boxes(&[[0.0, 0.0, 4.0, 1.0]]), &options);
    assert_eq!(all_values(&report), first.chain(second).collect::<Vec<_>>());
}

const SIZE: [usize; 2] = [700, 1100];

fn random_boxes(rng: &mut StdRng, count: usize) -> Vec<[f64; 4]> {
    let corners = |_| {
        // Eighths of a pixel keep the reference exact.
        let mut eighths = |most: usize| rng.random_range(1..8 * most) as f64 / 8.0;
        let (left, bottom) = (eighths(SIZE[1]) - 50.0, eighths(SIZE[0]) - 50.0);
        [left, bottom, left + eighths(300), bottom + eighths(300)]
    };
    (0..count).map(corners).collect()
}

/// The reference: each pixel that a box overlaps, and the area that they share.
fn overlaps([left, bottom, right, top]: [f64; 4]) -> Vec<(usize, f64)> {
    let along = |low: f64, high: f64, len| {
        (0..len).map(move |at| (at, high.min(at as f64 + 1.0) - low.max(at as f64))).filter(|(_, length)| *length > 0.0)
    };
    let rows = along(SIZE[0] as f64 - top, SIZE[0] as f64 - bottom, SIZE[0]);
    rows.flat_map(|(y, height)| along(left, right, SIZE[1]).map(move |(x, width)| (y * SIZE[1] + x, width * height)))
        .collect()
}

#[test]
fn overlapping_zones_across_windows_match_a_sum_over_pixels() {
    let mut rng = StdRng::seed_from_u64(1);
    let values: Vec<i16> = (0..SIZE[0] * SIZE[1]).map(|_| rng.random_range(-20..20)).collect();
    let weights: Vec<f32> = values.iter().map(|_| [0.0, 0.5, 3.0, 3.0, f32::NAN][rng.random_range(0..5)]).collect();
    let source = bands(&raster([1, SIZE[0], SIZE[1]], &values).with_nodata(Some(Scalar::Int(7))));
    let options = of(&[Count, Sum, Variance, Max, Percentile(30.0), Majority, Variety, WeightedCount, WeightedMean]);
    let options = options.ddof(1).weights(&bands(&raster([1, SIZE[0], SIZE[1]], &weights)));
    let corners = random_boxes(&mut rng, 16);
    let report = zonal(&source, &boxes(&corners), &options);

    for (record, corners) in report.records().zip(corners) {
        let mut pixels = overlaps(corners);
        pixels.retain(|(at, _)| values[*at] != 7);
        let total = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            let terms = pixels.iter().map(|&(at, area)| area * term(values[at].into(), weights[at].into()));
            terms.filter(|term| !term.is_nan()).sum()
        };
        let mut classes = BTreeMap::new();
        pixels.iter().for_each(|&(at, area)| *classes.entry(values[at]).or_insert(0.0) += area);
        let (count, sum, weight) = (total(&|_, _| 1.0), total(&|value, _| value), total(&|_, weight| weight));
        let up_to = |class: &&i16| classes.range(..=**class).map(|(_, area)| area).sum::<f64>() * 10.0 >= count * 3.0;
        let majority = classes.iter().rev().max_by(|a, b| f64::total_cmp(a.1, b.1)).map(|(class, _)| class);
        for (statistic, expected) in [
            (Count, Some(count)),
            (Sum, Some(sum)),
            (Max, classes.keys().last().map(|&class| class.into())),
            (Percentile(30.0), classes.keys().find(up_to).map(|&class| class.into())),
            (Majority, majority.map(|&class| class.into())),
            (Variety, Some(classes.len() as f64)),
            (WeightedCount, Some(weight)),
            (WeightedMean, (weight > 0.0).then(|| total(&|value, weight| value * weight) / weight)),
        ] {
            assert_eq!(record.number(statistic), expected, "{statistic} of {corners:?}");
        }
        if count > 1.0 {
            let variance = total(&|value, _| (value - sum / count).powi(2)) / (count - 1.0);
            assert_close(record.number(Variance), variance, 1e-10);
        }
    }
}

#[test]
fn blocks_threads_and_memory_do_not_change_a_bit() {
    let mut rng = StdRng::seed_from_u64(2);
    let values: Vec<f64> = (0..SIZE[0] * SIZE[1]).map(|_| rng.random_range(-1.0f64..1.0).powi(9) + 1.0).collect();
    let in_rows = bands(&raster([1, SIZE[0], SIZE[1]], &values));
    let mut corner = || [rng.random_range(-99.0..1200.0), rng.random_range(-99.0..800.0)];
    let triangles = (0..8).map(|_| polygon(&[vec![corner(), corner(), corner()]]));
    let zones = zones([polygon(&[ring([0.0, 0.0, 1100.0, 700.0])])].into_iter().chain(triangles));
    let options = of(&[Count, Mean, Std, Percentile(0.0), Percentile(2.0), Median, Percentile(100.0)]);

    let job = Job::new(&contexts()[1]);
    let expected = job.clone().threads(1).memory(8 << 30).zonal(&in_rows, &zones, &options).unwrap();
    let mut sorted = values.clone();
    sorted.sort_by(f64::total_cmp);
    assert_eq!(column(&expected, Median)[0], Some(sorted[sorted.len() / 2 - 1]));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tiled.tif");
    job.write(&in_rows, &path, &WriteOptions::new().dtype(f64::DTYPE)).unwrap();
    let in_tiles = bands(&Raster::open(path).unwrap());
    assert_ne!(in_tiles.tiling(), in_rows.tiling());
    // So little memory takes several passes to find the percentiles.
    for job in [job.clone().threads(5), job.memory(1 << 20)] {
        assert_eq!(all_values(&job.zonal(&in_tiles, &zones, &options).unwrap()), all_values(&expected));
    }
}

#[test]
fn seventy_thousand_labels_each_get_their_own_row() {
    let labels: Vec<i32> = (0..280_000).map(|at| if at < 70_000 { -1 } else { 69_999 - at % 70_000 }).collect();
    let values: Vec<u32> = (0..280_000).collect();
    let labels = Zones::from_labels(&raster([1, 400, 700], &labels).with_nodata(Some(Scalar::Int(-1)))).unwrap();
    let report = zonal(&bands(&raster([1, 400, 700], &values)), &labels, &of(&[Count, Median]));
    assert_eq!(report.records().len(), 70_000);
    for (label, record) in report.records().enumerate() {
        assert_eq!(json!(record.properties())["label"], label);
        assert_eq!(
            [Count, Median].map(|statistic| record.number(statistic)),
            [3.0, 209_999.0 - label as f64].map(Some)
        );
    }
}

#[test]
fn labels_give_exact_figures_whether_scattered_or_not_and_in_any_memory() {
    let mut rng = StdRng::seed_from_u64(4);
    let len = SIZE[0] * SIZE[1];
    // Sixty-fourths keep the reference's sums exact.
    let values: Vec<f32> = (0..len).map(|_| rng.random_range(-99_999..99_999) as f32 / 64.0).collect();
    // The same labels are scattered in the first windows and in stretches in the last.
    let label = |at: usize| if at < len / 2 { rng.random_range(-99..3000) } else { (at / 100 % 3000) as i16 };
    let labels: Vec<i16> = (0..len).map(label).collect();
    let mut groups = BTreeMap::<_, Vec<f64>>::new();
    for (&label, &value) in labels.iter().zip(&values).filter(|(label, value)| **label != 5 && **value < 1500.0) {
        groups.entry(label).or_default().push(f64::from(value) * 2.0);
    }
    let figures = |group: &mut Vec<f64>| {
        group.sort_by(f64::total_cmp);
        let (count, at) = (group.len(), |percent: usize| group[(group.len() * percent).div_ceil(100) - 1]);
        [count as f64, group.iter().sum::<f64>() / count as f64, group[0], at(50), at(90)].map(number)
    };
    let expected: Vec<_> = groups.values_mut().flat_map(figures).collect();

    let shape = [1, SIZE[0], SIZE[1]];
    let source = Source::expression(&[Input::new("a", &raster(shape, &values), 1)], "a * 2", Some("a < 1500")).unwrap();
    let zones = Zones::from_labels(&raster(shape, &labels).with_nodata(Some(Scalar::Int(5)))).unwrap();
    let options = of(&[Count, Mean, Min, Median, Percentile(90.0)]);
    for job in jobs().into_iter().flat_map(|job| [job.clone().threads(3), job.memory(8 << 20)]) {
        assert!(all_values(&job.zonal(&source, &zones, &options).unwrap()) == expected, "{job:?}");
    }
}

#[test]
fn classes_outlast_a_small_budget() {
    let mut rng = StdRng::seed_from_u64(5);
    let values: Vec<u16> = (0..SIZE[0] * SIZE[1]).map(|_| rng.random_range(0..40) * 1000).collect();
    let labels: Vec<u8> = values.iter().map(|_| rng.random_range(0..3)).collect();
    let mut counts = vec![BTreeMap::<u16, u32>::new(); 3];
    values.iter().zip(&labels).for_each(|(&value, &label)| *counts[usize::from(label)].entry(value).or_default() += 1);
    let shares = |counts: &BTreeMap<u16, u32>| {
        let total = f64::from(counts.values().sum::<u32>());
        ZoneValue::Fractions(counts.iter().map(|(&class, &count)| (class.into(), f64::from(count) / total)).collect())
    };
    let shape = [1, SIZE[0], SIZE[1]];
    let (job, zones) = (Job::new(&contexts()[1]).memory(1 << 20), Zones::from_labels(&raster(shape, &labels)).unwrap());
    let report = job.zonal(&bands(&raster(shape, &values)), &zones, &of(&[Fractions])).unwrap();
    assert_eq!(all_values(&report), counts.iter().map(shares).collect::<Vec<_>>());
}

#[test]
fn expressions_and_boxes_apply_before_zones() {
    let source = Source::expression(&[Input::new("g", &sixteen(), 1)], "g / 2", Some("g != 6")).unwrap();
    let report =
        zonal(&source.within([1.0, 0.0, 4.0, 3.0]).unwrap(), &boxes(&[[0.0, 2.0, 3.5, 4.0]]), &of(&[Count, Sum]));
    assert_eq!(all_values(&report), [1.5, 3.5 + 2.0].map(number));
}

#[test]
fn blocks_that_no_zone_touches_are_not_decoded() {
    // Only the lower right corner is noise, so its tile is nearly all of the file.
    let mut rng = StdRng::seed_from_u64(3);
    let pixel = |at: usize| if at / 1024 >= 768 && at % 1024 >= 768 { rng.random() } else { 1 };
    let values: Vec<u8> = (0..1024 * 1024).map(pixel).collect();
    let (folder, job) = (tempfile::tempdir().unwrap(), Job::new(&contexts()[1]));
    let path = folder.path().join("tiled.tif");
    job.write(&bands(&raster([1, 1024, 1024], &values)), &path, &WriteOptions::new()).unwrap();
    let mut bytes = std::fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 64].fill(0xff);
    let source = bands(&Raster::from_bytes("spoilt.tif", bytes).unwrap());

    let around_it = zones([polygon(&[vec![[0.0, 0.0], [1000.0, 1024.0], [0.0, 1024.0]]])]);
    assert_close(column(&job.zonal(&source, &around_it, &of(&[Count])).unwrap(), Count)[0], 512_000.0, 1e-15);
    assert!(job.zonal(&source, &boxes(&[[900.0, 0.0, 901.0, 1.0]]), &of(&[Count])).is_err());
}

#[test]
fn faults_are_named() {
    let (job, source, zones) = (Job::new(&contexts()[1]), bands(&sixteen()), boxes(&[[0.0, 0.0, 4.0, 4.0]]));
    let weighted = |weights: Raster| job.zonal(&source, &zones, &ZonalOptions::new().weights(&bands(&weights)));
    assert!(weighted(raster([1, 4, 4], &[-2i8; 16])).unwrap_err().to_string().contains("one is -2"));
    assert!(matches!(weighted(raster([1, 3, 3], &[1u8; 9])), Err(Error::GridMismatch(_))));
    assert!(job.zonal(&source, &zones, &of(&[Percentile(f64::NAN)])).is_err());

    let mars = bands(&sixteen().with_crs(Crs::Text("IAU_2015:49910".into())));
    let message = job.zonal(&mars, &zones.with_crs("EPSG:4326").unwrap(), &of(&[Sum])).unwrap_err().to_string();
    assert!(message.contains("EPSG:4326") && message.contains("Mars"), "{message}");
}

#[test]
#[ignore = "it reads the public files in the folder that TREEFOLD_CORPUS names"]
fn the_public_corpus_agrees_with_exactextract() {
    let corpus = corpus();
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(corpus.join("expected/zonal.json")).unwrap()).unwrap();
    for case in cases {
        let path = |folder, key: &str| corpus.join(folder).join(case[key].as_str().unwrap());
        let source =
            Source::bands(&Raster::open(path("raster", "raster")).unwrap(), &[case["band"].as_u64().unwrap() as usize]);
        let report =
            zonal(&source.unwrap(), &Zones::open(path("vector", "zones")).unwrap(), &of(&[Count, Sum, Min, Max]));
        assert_eq!(report.records().len(), case["rows"].as_array().unwrap().len());
        for record in report.records() {
            for (statistic, _) in record.values() {
                let tolerance = if case["reprojected"] == true { 1e-4 } else { 1e-6 };
                match case["rows"][record.zone()][statistic.to_string()].as_f64() {
                    Some(expected) => assert_close(record.number(statistic), expected, tolerance),
                    None => assert_eq!(record.number(statistic), None),
                }
            }
        }
    }
}
