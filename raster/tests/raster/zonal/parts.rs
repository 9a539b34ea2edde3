//! Partial results.

use treefold_raster::{Grid, ZonalPartial};

use super::*;
use crate::support::{assert_says, cpu_job, message};

const SIDE: usize = 300;

/// The `rows` of a raster of [`SIDE`] squared, in their place.
fn rows_of<T: Element>(values: &[T], rows: std::ops::Range<usize>) -> Raster {
    let transform = Transform::from_gdal([0.0, 1.0, 0.0, (SIDE - rows.start) as f64, 0.0, -1.0]);
    raster([1, rows.len(), SIDE], &values[rows.start * SIDE..rows.end * SIDE]).with_transform(transform)
}

fn stored(partial: &ZonalPartial) -> String {
    serde_json::to_string(partial).unwrap()
}

#[test]
fn stored_parts_merge_in_any_order_to_the_bits_of_the_whole() {
    let mut rng = StdRng::seed_from_u64(1);
    let values: Vec<f32> = (0..SIDE * SIDE).map(|_| rng.random_range(-30.0f32..30.0).exp() - 1.0).collect();
    let weights: Vec<f64> = values.iter().map(|_| rng.random()).collect();
    let labels: Vec<i8> = values.iter().map(|_| rng.random_range(-9..9)).collect();
    let mut corner = || [(); 2].map(|()| rng.random_range(-40.0..340.0));
    let triangles = zones((0..9).map(|_| polygon(&[vec![corner(), corner(), corner()]])).chain([Value::Null]));
    let placed = triangles.placed_on(rows_of(&values, 0..SIDE).grid()).unwrap();

    for statistics in [&[Count, Std, Median, Percentile(2.5), WeightedMean][..], &[WeightedStd, Median, Variety]] {
        for is_labelled in [false, true] {
            let inputs = |rows: std::ops::Range<usize>| {
                let zones = Zones::from_labels(&rows_of(&labels, rows.clone())).unwrap();
                let options = of(statistics).ddof(1).weights(&bands(&rows_of(&weights, rows.clone())));
                (bands(&rows_of(&values, rows)), if is_labelled { zones } else { placed.clone() }, options)
            };
            let (source, zones, options) = inputs(0..SIDE);
            let whole = cpu_job().zonal(&source, &zones, &options).unwrap();
            let part = |(rows, job): (_, &Job)| {
                let (source, zones, options) = inputs(rows);
                serde_json::from_str(&stored(&job.zonal_partial(&source, &zones, &options).unwrap())).unwrap()
            };
            let cuts = [0..1, 1..130, 130..131, 131..SIDE];
            let mut parts: Vec<ZonalPartial> = cuts.into_iter().zip(jobs().iter().cycle()).map(part).collect();
            parts.shuffle(&mut rng);
            let merged = parts.into_iter().reduce(|ours, theirs| ours.merge(theirs).unwrap()).unwrap();
            if !is_labelled && !statistics.contains(&Variety) {
                assert!(stored(&merged).len() < 20_000, "zones that are complete hold no values");
            }
            let merged: ZonalPartial = serde_json::from_str(&stored(&merged)).unwrap();
            let report = merged.into_report(&source, &zones).unwrap();
            assert_eq!((all_values(&report), report.warnings()), (all_values(&whole), whole.warnings()));
        }
    }
}

/// The upper half of [`sixteen`], with one zone that lies within it and one that goes on.
fn upper_half(options: &ZonalOptions) -> (Source, Zones, ZonalPartial) {
    let transform = Transform::from_gdal([0.0, 1.0, 0.0, 4.0, 0.0, -1.0]);
    let half = bands(&raster([1, 2, 4], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]).with_transform(transform));
    let zones = boxes(&[[0.0, 3.0, 3.0, 4.0], [0.5, 1.0, 2.0, 3.0]]);
    let zones = zones.placed_on(&Grid::new(4, 4).with_transform(transform)).unwrap();
    let partial = cpu_job().zonal_partial(&half, &zones, options).unwrap();
    (half, zones, partial)
}

#[test]
fn the_first_format_opens() {
    let file = include_str!("../../../../tests/data/formats/zonal-partial-1.json").trim_end();
    let options = of(&[Sum, Median]);
    let (half, zones, partial) = upper_half(&options);
    assert_eq!(stored(&partial), file);
    let lower = bands(&raster([1, 2, 4], &[9f32, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0]));
    let read: ZonalPartial = serde_json::from_str(file).unwrap();
    let whole = read.merge(cpu_job().zonal_partial(&lower, &zones, &options).unwrap()).unwrap();
    assert_eq!(all_values(&whole.into_report(&half, &zones).unwrap()), [6.0, 2.0, 23.0, 6.0].map(number));

    assert!((0..file.len()).all(|len| serde_json::from_str::<ZonalPartial>(&file[..len]).is_err()));
    for (right, wrong, cause) in [
        (r#"{"version":1,"statistics""#, r#"{"version":2,"figures""#, "format 2 is unknown"),
        (r#""features":2"#, r#""features":1"#, "not those that it names"),
        (r#""zone":"1""#, r#""zone":"0""#, "not in order"),
        (r#""sum""#, r#""variety""#, "lacks what"),
        (r#""median""#, r#""max""#, "has percentiles if"),
        (r#""parts":1"#, r#""parts":0"#, "no parts"),
        ("[2,4]", "[9,3]", "at most all"),
        ("[2,4]", "null", "have extents"),
        ("[3,3]", "[2,3]", "has percentiles if"),
        ("c000000000000000", "fff8000000000000", "no value of float32"),
        ("c000000000000000", "c000000000000001", "no value of float32"),
        ("[[0,0,4,2]]", "[[0,0,4,2],[3,1,1,1]]", "windows overlap"),
        (r#"{"dtype":"float32""#, r#"{"dtype":"uint8""#, "another type"),
    ] {
        let error = serde_json::from_str::<ZonalPartial>(&file.replacen(right, wrong, 1)).unwrap_err();
        assert_says(&error.to_string(), &[cause]);
    }
}

#[test]
fn stored_labels_and_percentiles_are_values_of_their_type() {
    let (bytes, options) = (raster([1, 1, 1], &[7u8]), of(&[Median]));
    let of_zones = |zones: Zones| stored(&cpu_job().zonal_partial(&bands(&bytes), &zones, &options).unwrap());
    let labelled = of_zones(Zones::from_labels(&bytes).unwrap());
    let placed = of_zones(boxes(&[[0.0, 0.0, 1.0, 1.0]]).placed_on(bytes.grid()).unwrap());
    for (text, right, wrong, cause) in [
        (&labelled, r#""zone":"7""#, r#""zone":"ffff""#, "no value of uint8"),
        (&labelled, r#""extents":null"#, r#""extents":[1,2]"#, "have extents"),
        (&placed, r#"["7"]"#, r#"["ffff"]"#, "no value of uint8"),
    ] {
        serde_json::from_str::<ZonalPartial>(text).unwrap();
        let error = serde_json::from_str::<ZonalPartial>(&text.replacen(right, wrong, 1)).unwrap_err();
        assert_says(&error.to_string(), &[cause]);
    }
}

#[test]
fn overlapping_and_foreign_parts_are_refused() {
    let (values, options) = (vec![1u8; SIDE * SIDE], of(&[Sum]));
    let whole = rows_of(&values, 0..SIDE);
    let square = |side| boxes(&[[0.0, 0.0, side, side]]);
    let placed = |side, grid: &Grid| square(side).placed_on(grid).unwrap();
    let part = |rows, zones: &Zones| cpu_job().zonal_partial(&bands(&rows_of(&values, rows)), zones, &options).unwrap();
    let zones = placed(300.0, whole.grid());
    let upper = part(0..150, &zones);
    let refusal = |other| message(upper.clone().merge(other));

    // Twice a half has as many pixels as the whole.
    assert_says(&refusal(upper.clone()), &["overlap"]);
    assert_says(&refusal(part(149..160, &zones)), &["overlap", "row 149"]);
    assert_says(&refusal(part(150..SIDE, &placed(299.5, whole.grid()))), &["other zones"]);
    assert_says(&refusal(part(150..SIDE, &square(300.0))), &["placed differently"]);
    assert_says(&refusal(part(150..SIDE, &placed(300.0, rows_of(&values, 1..SIDE).grid()))), &["placed differently"]);
    assert_says(&message(upper.clone().into_report(&bands(&whole), &square(299.5))), &["other zones"]);

    let lower = stored(&part(150..SIDE, &zones));
    let with_extents = |extents| serde_json::from_str(&lower.replace("[45000,90000]", extents)).unwrap();
    assert_says(&refusal(with_extents("[45001,90000]")), &["more pixels"]);
    assert_says(&refusal(with_extents("[45000,90001]")), &["size of a zone"]);
    let merged = upper.clone().merge(with_extents("[45000,90000]")).unwrap();
    assert!(stored(&merged).contains(r#""windows":[[0,0,300,300]]"#));
    let report = merged.into_report(&bands(&whole), &square(300.0)).unwrap();
    assert_eq!(report.records().next().unwrap().number(Sum), Some(90_000.0));
}

#[test]
fn parts_that_do_not_belong_together_are_refused() {
    let (half, zones, medians) = upper_half(&of(&[Median]));
    assert_says(&message(medians.clone().merge(upper_half(&of(&[Mean])).2)), &["alike", "Median", "Mean"]);
    assert_says(&message(medians.clone().merge(medians.clone())), &["overlap"]);
    assert_says(&message(medians.clone().into_report(&half, &boxes(&[]))), &["other zones"]);
    assert_says(&message(medians.into_report(&bands(&raster([1, 1, 1], &[1u8])), &zones)), &["other layers"]);
}
