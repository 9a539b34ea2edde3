//! Quantiles, the median and the mode against sorting, and against figures from NumPy.

use bytemuck::Pod;
use rand::Rng;
use rand::seq::SliceRandom;
use treefold::{Context, DType, Element, Error, QuantileMethod, QuantileSearch, QuantileTally, Scalar, Wait};

use crate::histogram::{spread, widen};
use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, for_each_number, gpu, random_bits, rng, tiny_gpu};

const PROBABILITIES: [f64; 5] = [0.98, 0.0, 0.5, 1.0, 0.02];

pub fn sorted<T: Element>(values: &[T]) -> Vec<T> {
    let mut sorted: Vec<T> = values.iter().copied().filter(|&value| !widen(value).is_nan()).collect();
    sorted.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap());
    sorted
}

/// The quantiles of the method `Lower`, which are elements.
pub fn lower<T: Element>(values: &[T], probabilities: &[f64]) -> Vec<f64> {
    let sorted = sorted(values);
    probabilities.iter().map(|q| widen(sorted[((sorted.len() - 1) as f64 * q) as usize])).collect()
}

#[track_caller]
fn check<T: Element>(contexts: &[&Context], values: &[T], probabilities: &[f64]) {
    let expected = lower(values, probabilities);
    for ctx in contexts {
        let found = ctx.array(values).unwrap().quantiles(probabilities).method(QuantileMethod::Lower).wait().unwrap();
        assert_eq!(found, expected, "{} of {} on {ctx:?}", values.len(), T::DTYPE);
    }
}

#[track_caller]
fn check_mode<T: Element>(contexts: &[&Context], values: &[T]) {
    let sorted = sorted(values);
    let longest = sorted.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).unwrap();
    for ctx in contexts {
        let mode = ctx.array(values).unwrap().mode().wait().unwrap();
        assert_eq!((mode.value(), mode.count()), (longest[0].into(), longest.len() as u64), "{} on {ctx:?}", T::DTYPE);
    }
}

/// Runs a search with each part on another context, passing everything as JSON. Returns it and its passes.
fn search_in_parts<T: Element>(contexts: &[&Context], values: &[T], probabilities: &[f64]) -> (QuantileSearch, usize) {
    let mut search = QuantileSearch::new(T::DTYPE, probabilities, QuantileMethod::Lower).unwrap();
    let mut passes = 0;
    while !search.is_done() {
        search = serde_json::from_str(&serde_json::to_string(&search).unwrap()).unwrap();
        let mut whole = search.empty_tally();
        for (ctx, part) in contexts.iter().zip(values.chunks(values.len().div_ceil(contexts.len()))) {
            let mut stream = ctx.quantile_stream(&search);
            part.chunks(part.len().div_ceil(3)).for_each(|chunk| stream.push(chunk).wait().unwrap());
            let text = serde_json::to_string(&stream.finish().wait().unwrap()).unwrap();
            whole.merge(&serde_json::from_str(&text).unwrap()).unwrap();
        }
        search.advance(&whole).unwrap();
        passes += 1;
    }
    assert!(passes <= search.max_passes());
    assert_eq!(search.quantiles().unwrap(), lower(values, probabilities), "{}", T::DTYPE);
    (search, passes)
}

#[test]
fn a_search_on_the_gpu_follows_any_number_of_buckets() {
    let values = spread::<f32>(&mut rng(40), 100_000, -1000.0, 1000.0);
    for count in 1..=PROBABILITIES.len() {
        search_in_parts(&[gpu()], &values, &PROBABILITIES[..count]);
    }
}

fn tally_of(search: &QuantileSearch, values: &[f32]) -> QuantileTally {
    let mut stream = cpu().quantile_stream(search);
    stream.push(values).wait().unwrap();
    stream.finish().wait().unwrap()
}

#[derive(serde::Deserialize)]
pub struct NumpyCase {
    pub values: Vec<f64>,
    pub probabilities: Vec<f64>,
    pub median: f64,
    pub quantiles: std::collections::HashMap<String, Vec<f64>>,
}

pub fn numpy_cases() -> Vec<NumpyCase> {
    serde_json::from_str(include_str!("../data/quantiles.json")).unwrap()
}

#[test]
fn every_method_has_the_bits_of_numpy() {
    for (case, ctx) in numpy_cases().iter().flat_map(|case| both_sides().map(|ctx| (case, ctx))) {
        let x = ctx.array(&case.values).unwrap();
        assert_eq!(x.median().wait().unwrap(), case.median);
        assert_eq!(case.quantiles.len(), QuantileMethod::ALL.len());
        for (name, expected) in &case.quantiles {
            let found = x.quantiles(&case.probabilities).method(name.parse().unwrap()).wait().unwrap();
            assert_eq!(&found, expected, "{name} of {} values", x.len());
        }
    }
}

#[test]
fn every_type_agrees_with_sorting() {
    fn test<T: Element + Pod>() {
        let mut rng = rng(1);
        let samples =
            [random_bits::<T>(&mut rng, 777), random_bits(&mut rng, 9001), spread(&mut rng, 20_001, 100.0, 100.5)];
        for values in &samples {
            check(&[cpu(), gpu()], values, &PROBABILITIES);
            check_mode(&[cpu(), gpu()], values);
        }
    }
    for_each_number!(test);
}

#[test]
fn the_median_of_a_shuffled_range_is_its_middle() {
    let mut values: Vec<f32> = (0..=1 << 24).map(|value| value as f32).collect();
    values.shuffle(&mut rng(2));
    for ctx in [cpu(), gpu()] {
        assert_eq!(ctx.array(&values).unwrap().median().wait().unwrap(), 8_388_608.0);
    }
}

#[test]
fn crowded_and_constant_data_settle_on_every_path() {
    let mut rng = rng(3);
    let mut crowded: Vec<f64> =
        (0..280_000).map(|_| 1.0 + f64::from(rng.random_range(0..300)) * f64::EPSILON).collect();
    crowded.extend([-5.0, 1e9]);
    check(&all_contexts(), &crowded, &PROBABILITIES);
    check(&all_contexts(), &spread::<f64>(&mut rng, 100_000, 1.0, 1.1), &[0.3, 0.9]);
    check(&all_contexts(), &spread::<f32>(&mut rng, 100_000, -1.01, -1.0), &[0.3, 0.9]);
    check(&[cpu(), gpu()], &spread::<f32>(&mut rng, 600_000, -1.01, -1.0), &[0.5]);
    check(&all_contexts(), &[u32::MAX; 10_000], &[0.5]);
    check(&both_sides(), &[i64::MAX; 300_000], &[0.5]);
    check(&both_sides(), &[f32::INFINITY; 10_000], &[0.5]);
    check(&both_sides(), &random_bits::<treefold::f16>(&mut rng, 10_000), &PROBABILITIES);
}

#[test]
fn a_thousand_quantiles_come_at_once() {
    let probabilities: Vec<f64> = (0..=1000).map(|step| f64::from(step) / 1000.0).collect();
    let mut rng = rng(4);
    check(&[cpu(), gpu(), discrete_gpu()], &spread::<f32>(&mut rng, 300_000, -1.0, 1.0), &probabilities);
    check(&[cpu(), gpu()], &spread::<f64>(&mut rng, 300_000, -1.0, 1.0), &probabilities);
}

#[test]
fn infinities_zeros_and_extremes_are_values() {
    for ctx in both_sides() {
        let of = |values: &[f64], q: f64| ctx.array(values).unwrap().quantiles(&[q]).wait().unwrap()[0];
        let inf = f64::INFINITY;
        assert_eq!([of(&[1.0, inf], 0.0), of(&[1.0, inf], 0.1), of(&[-inf, 1.0], 0.9)], [1.0, inf, -inf]);
        assert_eq!([of(&[inf, inf], 0.5), of(&[-f64::MAX, f64::MAX], 0.5)], [inf, 0.0]);
        assert!(of(&[-inf, inf], 0.5).is_nan());
        assert_eq!(of(&[-0.0, -0.0], 0.5).to_bits(), 0);
        assert_eq!(ctx.array(&[f64::MAX, f64::MAX]).unwrap().median().wait().unwrap(), f64::MAX);
        assert_eq!(ctx.array(&[true, false, true]).unwrap().mode().wait().unwrap().value(), Scalar::Bool(true));
    }
}

#[test]
fn nans_nodata_and_masked_values_have_no_rank() {
    let mut rng = rng(5);
    let mut values = spread::<f32>(&mut rng, 50_001, 10.0, 10.1);
    let unwanted = [-9999.0, -9999.0, f32::NAN, f32::from_bits(0xffc0_0000), f32::from_bits(0x7f80_0001)];
    values.iter_mut().step_by(3).for_each(|value| *value = unwanted[rng.random_range(0..5)]);
    let mask: Vec<bool> = values.iter().map(|&value| !(10.02..10.05).contains(&value)).collect();
    let kept: Vec<f32> =
        values.iter().zip(&mask).filter(|&(&value, &live)| live && value > 0.0).map(|pair| *pair.0).collect();
    let mode = cpu().array(&kept).unwrap().mode().wait().unwrap();
    for ctx in all_contexts() {
        let (x, mask) = (ctx.array(&values).unwrap(), ctx.array(&mask).unwrap());
        let found = x.quantiles(&PROBABILITIES).method(QuantileMethod::Lower).nodata(-9999).mask(&mask).wait().unwrap();
        assert_eq!(found, lower(&kept, &PROBABILITIES));
        assert_eq!(x.mode().nodata_range(-1e9, 0).mask(&mask).wait().unwrap(), mode);
        assert_eq!(x.median().nodata_range(-1e9, 1e9).wait(), Err(Error::Empty));
        assert_eq!(x.to_bytes().wait().unwrap(), bytemuck::cast_slice::<_, u8>(&values));
    }
}

#[test]
fn the_mode_is_found_wherever_it_hides() {
    let mut rng = rng(6);
    // A few repeats, away from the crowded ranges.
    let mut values = spread::<f64>(&mut rng, 200_000, 1.0, 1.0 + 1e-7);
    values.extend(spread::<f64>(&mut rng, 20_000, -1e6, 1e6));
    values.extend([777.5; 3]);
    check_mode(&[cpu(), gpu(), tiny_gpu()], &values);
    // Classes that are all crowded, with a tie.
    let classes: Vec<i32> = (0..21 * 66_000).map(|index| (index % 21 - 7) * 100_003).collect();
    check_mode(&[cpu(), gpu()], &classes[1..]);
    // More distinct values than one pass collects.
    let mut distinct: Vec<u32> = (0..2_300_000u32).map(|index| index * 1800).collect();
    check_mode(&[cpu()], &distinct);
    distinct.push(distinct[2_299_000]);
    check_mode(&[cpu()], &distinct);
}

#[test]
fn the_two_zeros_are_one_mode() {
    fn test<T: Element>() {
        for repeats in [1, 2000, 40_000] {
            let values =
                [0.0, -0.0, 0.0, -0.0, -1.0, -1.0, -1.0].map(|value| Scalar::Float(value).cast::<T>()).repeat(repeats);
            check_mode(&[cpu(), gpu()], &values);
        }
    }
    for_each_number!(test: treefold::f16, treefold::bf16, f32, f64);
}

#[test]
fn a_search_takes_few_passes_over_parts_on_any_devices() {
    fn test<T: Element + Pod>() {
        let mut rng = rng(7);
        let mut values = spread::<T>(&mut rng, 30_000, 50.0, 50.2);
        values.extend(random_bits::<T>(&mut rng, 9000));
        let (search, passes) = search_in_parts(&[cpu(), gpu()], &values, &PROBABILITIES);
        assert_eq!(search.max_passes(), size_of::<T>().div_ceil(2));
        assert_eq!(passes, size_of::<T>().div_ceil(2).min(2));
        assert_eq!(search.count(), Some(sorted(&values).len() as u64));
    }
    for_each_number!(test);
    assert_eq!(search_in_parts(&[cpu(), gpu()], &[0.1f64; 300_000], &[0.5]).1, 4);
    let percentiles: Vec<f64> = (0..=100).map(|percent| f64::from(percent) / 100.0).collect();
    assert_eq!(search_in_parts(&[cpu()], &spread::<f32>(&mut rng(8), 600_000, 1.0, 1.6), &percentiles).1, 3);
}

#[test]
fn a_search_refuses_changed_data_and_foreign_tallies() {
    for len in [100, 100_000] {
        let values = spread::<f32>(&mut rng(9), len, 1.0, 1.01);
        let mut search = QuantileSearch::new(DType::F32, &[0.5], QuantileMethod::Lower).unwrap();
        let first = tally_of(&search, &values);
        search.advance(&first).unwrap();
        assert!(matches!(search.quantiles(), Err(Error::Argument(_))));
        assert!(matches!(search.empty_tally().merge(&first), Err(Error::Argument(_))));
        let wrong = [
            first,
            tally_of(&search, &values[1..]),
            tally_of(&search, &vec![1.0; len]),
            tally_of(&search, &vec![9.0; len]),
        ];
        for tally in &wrong {
            assert!(matches!(search.advance(tally), Err(Error::Argument(_))));
        }
        // The second time round the search is done, and stays so.
        for _ in 0..2 {
            search.advance(&tally_of(&search, &values)).unwrap();
            assert_eq!(search.quantiles().unwrap(), lower(&values, &[0.5]));
        }
    }
}

#[test]
fn the_stored_forms_are_versioned_and_checked() {
    let mut search = QuantileSearch::new(DType::F32, &[0.5], QuantileMethod::Linear).unwrap();
    let values = [1.0, 2.0, 3.0, f32::NAN];
    let first = r#"{"version":1,"dtype":"float32","progress":{"count":null,"buckets":[]},"count":3,"nodata_count":0,"nan_count":1,"gaps":[48896,127,63],"counts":[1,1,1],"keys":[]}"#;
    assert_eq!(serde_json::to_string(&tally_of(&search, &values)).unwrap(), first);
    search.advance(&serde_json::from_str(first).unwrap()).unwrap();
    let plan = r#"{"version":1,"dtype":"float32","probabilities":["0.5"],"method":"linear","progress":{"count":3,"buckets":[["bfffffff","c000fffe",1,1]]}}"#;
    assert_eq!(serde_json::to_string(&search).unwrap(), plan);
    let second = serde_json::to_string(&tally_of(&search, &values)).unwrap();

    let version = ("\"version\":1", "\"version\":2");
    let plan_damage = [
        version,
        ("0.5", "2"),
        ("0.5", "0"),
        ("linear", "l"),
        ("bfff", "cfff"),
        ("c000", "ffff"),
        ("1,1]", "1,3]"),
        ("float32", "uint8"),
    ];
    for (good, bad) in plan_damage {
        assert!(serde_json::from_str::<QuantileSearch>(&plan.replace(good, bad)).is_err(), "{bad}");
    }
    for (good, bad) in
        [version, ("48896", "99999"), (",63", ""), ("[1,1,1]", "[1,1,2]"), ("\"keys\":[]", "\"keys\":[\"1\"]")]
    {
        assert!(serde_json::from_str::<QuantileTally>(&first.replace(good, bad)).is_err(), "{bad}");
    }
    assert!(serde_json::from_str::<QuantileTally>(&second.replace("c0000000", "c1000000")).is_err());
    search.advance(&serde_json::from_str(&second).unwrap()).unwrap();
    assert_eq!(search.quantiles().unwrap(), [2.0]);
}

#[test]
fn empty_input_and_bad_arguments_are_errors() {
    for ctx in both_sides() {
        let empty = ctx.array::<f32>(&[]).unwrap();
        assert_eq!(empty.quantiles(&[0.5]).wait(), Err(Error::Empty));
        assert_eq!((empty.median().wait(), empty.mode().wait()), (Err(Error::Empty), Err(Error::Empty)));
        let x = ctx.array(&[1.0f32, 2.0]).unwrap();
        assert_eq!(x.quantiles(&[]).wait(), Ok(Vec::new()));
        for wrong in [-0.1, 50.0, f64::NAN] {
            assert!(matches!(x.quantiles(&[0.5, wrong]).wait(), Err(Error::Argument(_))));
        }
        assert!(matches!(x.median().mask(ctx.array(&[true]).unwrap()).wait(), Err(Error::Shape(_))));
    }
    assert!("cubic".parse::<QuantileMethod>().unwrap_err().to_string().contains("median_unbiased"));
}

#[test]
fn each_of_a_few_ranges_is_searched() {
    let mut rng = rng(31);
    let values: Vec<f32> = (0..200_000).map(|_| rng.random_range(-1.0..1.0)).collect();
    for count in 1..=5 {
        check(&all_contexts(), &values, &[0.1, 0.3, 0.6, 0.8, 0.9][..count]);
    }
}
