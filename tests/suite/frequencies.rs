use std::ops::Range;

use rand::Rng;
use rand::rngs::StdRng;
use treefold::{DType, Device, Element, Error, Frequencies, FrequencySearch, Scalar, Segments, Wait};

use crate::support::*;

/// Weights are eighths, so the reference counts in integers.
type Runs = Vec<(Range<usize>, u64)>;

const PERCENTS: [u64; 5] = [0, 10, 50, 99, 100];

fn random_runs(rng: &mut StdRng, len: usize) -> Runs {
    let run = |_| {
        let start = rng.random_range(0..len);
        (start..len.min(start + [1, 7, 2000][rng.random_range(0..3)]), [8, 8, 1, 5][rng.random_range(0..4)])
    };
    (0..20).map(run).collect()
}

fn segments(all: &[Runs]) -> Segments {
    Segments::from_runs(all.iter().map(|runs| runs.iter().map(|(run, eighths)| (run.clone(), *eighths as f64 / 8.0))))
        .unwrap()
}

/// The different values in ascending order, with their eighths.
fn reference(runs: &Runs, value: impl Fn(usize) -> Option<Scalar>) -> Vec<(Scalar, u64)> {
    let plain = |value: Scalar| if let Scalar::Float(value) = value { Scalar::Float(value + 0.0) } else { value };
    let each = runs.iter().flat_map(|(run, eighths)| run.clone().filter_map(&value).map(|it| (plain(it), *eighths)));
    let mut each: Vec<_> = each.filter(|(value, _)| !value.to_f64().is_nan()).collect();
    each.sort_by(|a, b| a.0.to_f64().total_cmp(&b.0.to_f64()).then(a.0.to_integer().cmp(&b.0.to_integer())));
    each.chunk_by(|a, b| a.0 == b.0).map(|equal| (equal[0].0, equal.iter().map(|it| it.1).sum())).collect()
}

fn check(found: &Frequencies, expected: &[(Scalar, u64)]) {
    let total = expected.iter().map(|it| it.1).sum::<u64>() as f64;
    assert_eq!(found.shares(), Vec::from_iter(expected.iter().map(|&(value, part)| (value, part as f64 / total))));
    assert_eq!(found.len(), expected.len());
    assert_eq!(found.heaviest(), expected.iter().rev().max_by_key(|it| it.1).map(|it| it.0));
    assert_eq!(found.lightest(), expected.iter().min_by_key(|it| it.1).map(|it| it.0));
}

fn quantiles(expected: &[(Scalar, u64)]) -> Vec<Option<Scalar>> {
    let total: u64 = expected.iter().map(|it| it.1).sum();
    let quantile = |percent| {
        let mut so_far = expected.iter().scan(0, |sum, it| Some((it.0, *sum + it.1)).inspect(|next| *sum = next.1));
        so_far.find(|it| it.1 * 100 >= total * percent).map(|it| it.0)
    };
    PERCENTS.map(quantile).to_vec()
}

fn probabilities() -> [f64; 5] {
    PERCENTS.map(|percent| percent as f64 / 100.0)
}

#[test]
fn every_type_agrees_with_sorting_and_in_any_memory() {
    fn test<T: Element + bytemuck::Pod>() {
        let mut rng = rng(1);
        let values = random_bits::<T>(&mut rng, 9000);
        let runs: Vec<_> = (0..4).map(|_| random_runs(&mut rng, values.len())).collect();
        let expected = reference(&runs.concat(), |at| Some(values[at].into()));
        let parts = cpu().array(&values).unwrap().segmented_frequencies(&segments(&runs)).wait().unwrap();
        for ctx in [gpu(), tiny_gpu()] {
            assert_eq!(ctx.array(&values).unwrap().segmented_frequencies(&segments(&runs)).wait().unwrap(), parts);
        }
        let mut merged = Frequencies::empty(T::DTYPE);
        parts.iter().for_each(|part| merged.merge(part).unwrap());
        check(&merged, &expected);
        assert_eq!(serde_json::from_str::<Frequencies>(&serde_json::to_string(&merged).unwrap()).unwrap(), merged);

        for bytes in [0, 2000, usize::MAX] {
            let (mut search, mut passes) = (FrequencySearch::new(T::DTYPE), 0);
            while search.quantiles().is_none() {
                for part in &parts {
                    search.add(part.clone()).unwrap();
                    search.shrink(bytes, PERCENTS.len());
                    assert!(search.bytes() <= bytes.max(96 * PERCENTS.len()).saturating_add(8));
                }
                let kept = search.advance(&probabilities()).unwrap();
                assert_eq!(kept.as_ref(), (bytes == usize::MAX).then_some(&merged));
                passes += 1;
            }
            assert_eq!(search.quantiles().unwrap(), quantiles(&expected), "{} in {bytes} bytes", T::DTYPE);
            assert!(passes <= 4 * size_of::<T>());
        }
    }
    for_each_number!(test);
}

#[test]
fn expressions_masks_and_nodata_count_alike_on_every_device() {
    let mut rng = rng(2);
    let values: Vec<i16> = (0..200_000).map(|_| rng.random_range(-6..6)).collect();
    let mut runs: Vec<_> = (0..5).map(|_| random_runs(&mut rng, values.len())).collect();
    runs.extend([vec![], vec![(0..values.len(), 8)]]);
    let groups: Vec<u32> = (0..values.len() as u32).map(|at| at % 2).collect();
    let clipped = |value: i16| Scalar::Float(if value.abs() > 3 { 0.0 } else { value.into() });
    let value = |at: usize| (![-6, 2].contains(&values[at])).then(|| clipped(values[at]));
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().into_dyn();
        // Some of its zeros are negative.
        let array = x.abs().unwrap().greater(3).unwrap().select(-0.0, x.cast_to(DType::F32).unwrap()).unwrap();
        let array = array.with_mask(x.with_nodata(-6).unwrap().not_equal(2).unwrap()).unwrap();
        for (found, runs) in array.segmented_frequencies(&segments(&runs)).wait().unwrap().iter().zip(&runs) {
            check(found, &reference(runs, value));
        }

        let mut searches = vec![FrequencySearch::new(DType::F32); 2];
        let grown = array.labelled(&groups[..]).wait().unwrap().add_to_searches(&mut searches).unwrap();
        assert_eq!(grown.cast_unsigned(), searches.iter().map(FrequencySearch::bytes).sum::<usize>());
        let odd = reference(&runs[6], |at| value(at).filter(|_| at % 2 == 1));
        check(&searches[1].advance(&probabilities()).unwrap().unwrap(), &odd);
        assert_eq!(searches[1].quantiles().unwrap(), quantiles(&odd));
    }
}

#[test]
fn missing_integers_stay_apart_from_the_greatest() {
    let mut rng = rng(3);
    let values: Vec<u8> = (0..200).map(|_| rng.random_range(252..=255)).collect();
    let mask: Vec<u8> = (0..values.len()).map(|_| rng.random_range(0..2)).collect();
    let runs: Vec<_> = (0..300).map(|_| random_runs(&mut rng, values.len())).collect();
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().into_dyn();
        let arrays = [x.with_mask(ctx.array(&mask).unwrap()).unwrap(), x.with_nodata(255).unwrap(), x];
        let counts: [&dyn Fn(usize) -> bool; 3] = [&|at| mask[at] == 1, &|at| values[at] != 255, &|_| true];
        let found = segments(&runs).frequencies_of(&arrays).wait().unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(Vec::len)), [runs.len(); 3]);
        for (found, counts) in found.iter().zip(counts) {
            for (found, runs) in found.iter().zip(&runs) {
                check(found, &reference(runs, |at| counts(at).then(|| values[at].into())));
            }
        }
    }
}

#[test]
fn a_gpu_gives_back_the_classes_and_not_the_elements() {
    let (mut rng, ctx) = (rng(4), request(Device::Gpu).wait().unwrap());
    let values: Vec<u16> = (0..1 << 18).map(|_| rng.random_range(65526..=65535)).collect();
    let mask: Vec<u8> = (0..values.len()).map(|_| rng.random_range(0..2)).collect();
    let runs = [vec![(0..100_000, 8), (5..9, 3)], vec![(90_000..values.len(), 8)]];
    let x = ctx.array(&values).unwrap();
    let masked = x.with_mask(ctx.array(&mask).unwrap()).unwrap();
    for (found, runs) in masked.segmented_frequencies(&segments(&runs)).wait().unwrap().iter().zip(&runs) {
        check(found, &reference(runs, |at| (mask[at] == 1).then(|| values[at].into())));
    }
    assert!(ctx.counters().bytes_downloaded < 4096, "{:?}", ctx.counters());
}

#[test]
fn auto_counts_where_the_data_is_and_a_device_that_cannot_sort_reads_it_back() {
    let mut rng = rng(5);
    let values: Vec<i32> = (0..50_000).map(|_| rng.random_range(-300..300)).collect();
    let runs = [random_runs(&mut rng, values.len())];
    let counts = |x: &treefold::Array<i32>| {
        let found = x.segmented_frequencies(&segments(&runs)).wait().unwrap();
        check(&found[0], &reference(&runs[0], |at| Some(values[at].into())));
    };
    let auto = request(Device::Auto).cost_model(treefold::CostModel::default()).wait().unwrap();
    counts(&auto.array(&values).unwrap());
    assert_eq!(auto.counters().bytes_uploaded, 0);

    let (device, queue) = device_within(treefold::wgpu::Limits::downlevel_defaults());
    let x = request(Device::Gpu).wgpu_device(device, queue).wait().unwrap().array(&values).unwrap();
    counts(&x);
    counts(&(&x + 1 - 1));
}

#[test]
fn no_values_have_no_quantiles() {
    let mut search = FrequencySearch::new(DType::U8);
    assert_eq!(search.advance(&[0.5]).unwrap(), Some(Frequencies::empty(DType::U8)));
    assert_eq!(search.quantiles(), Some(vec![None]));
}

#[test]
fn mistakes_are_refused() {
    let values = cpu().array(Vec::from_iter((0..999u32).map(|value| value * 1000))).unwrap();
    let of = |run, weight| values.segmented_frequencies(&Segments::from_runs([[(run, weight)]]).unwrap()).wait();
    assert!(matches!(of(0..9, 1.5), Err(Error::Argument(_))));
    assert!(matches!(of(0..1000, 1.0), Err(Error::Shape(_))));
    let all = of(0..999, 1.0).unwrap().remove(0);
    assert!(matches!(Frequencies::empty(DType::I32).merge(&all), Err(Error::Type(_))));
    assert!(matches!(FrequencySearch::new(DType::I32).add(all.clone()), Err(Error::Type(_))));

    let mut search = FrequencySearch::new(DType::U32);
    search.add(all).unwrap();
    search.shrink(0, 1);
    assert!(matches!(search.advance(&[1.5]), Err(Error::Argument(_))));
    search.advance(&[0.5]).unwrap();
    assert!(search.advance(&[0.5, 0.9]).is_err(), "other probabilities");
    assert!(search.advance(&[0.5]).is_err(), "a pass without the data");
}

#[test]
fn weights_that_would_overflow_are_refused() {
    let weighing = |weight: u128| -> Frequencies {
        serde_json::from_str(&format!(r#"{{"version":1,"dtype":"uint8","values":"1:{weight:x}"}}"#)).unwrap()
    };
    assert!(matches!(weighing(u128::MAX).merge(&weighing(1)), Err(Error::Overflow(_))));
    let mut search = FrequencySearch::new(DType::U8);
    assert!(matches!(search.add(weighing(u128::MAX)), Err(Error::Overflow(_))));
    search.add(weighing(1 << 126)).unwrap();
    assert!(matches!(search.add(weighing(1 << 126)), Err(Error::Overflow(_))));
    assert_eq!(search.advance(&[0.5]).unwrap(), Some(weighing(1 << 126)));
    assert_eq!(search.quantiles(), Some(vec![Some(Scalar::UInt(1))]));
}
