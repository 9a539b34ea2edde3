use std::ops::Range;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use treefold::{Context, Element, Error, Labelled, RunningSummary, Scalar, Segments, Wait, WeightedSummary};

use crate::reference::{UNIT_BITS, units};
use crate::support::*;

type Runs = Vec<(Range<usize>, f64)>;

/// Compares with sums of big integers, for values that are finite or left out.
fn check(summary: &WeightedSummary, runs: &Runs, value: impl Fn(usize) -> Option<Scalar>) {
    let [mut weight, mut sum, mut squares] = [(); 3].map(|()| BigInt::zero());
    let mut values = Vec::new();
    for (elements, run_weight) in runs.iter().filter(|run| run.1 > 0.0) {
        let run: Vec<_> = elements.clone().filter_map(&value).map(units).collect();
        let run_weight = units((*run_weight).into());
        weight += &run_weight * run.len();
        sum += &run_weight * run.iter().sum::<BigInt>();
        squares += &run_weight * run.iter().map(|value| value * value).sum::<BigInt>();
        values.extend(run);
    }
    let one = BigInt::from(1);
    let round = |top: &BigInt, bottom: &BigInt, powers: usize| {
        BigRational::new_raw(top.clone(), bottom << (powers * UNIT_BITS)).to_f64().unwrap()
    };
    assert_eq!(summary.count(), values.len() as u64);
    assert_eq!(summary.min().map(units).as_ref(), values.iter().min());
    assert_eq!(summary.max().map(units).as_ref(), values.iter().max());
    assert_eq!((summary.weight(), summary.sum()), (round(&weight, &one, 1), round(&sum, &one, 2)));
    assert_eq!(summary.mean(), weight.is_positive().then(|| round(&sum, &weight, 1)));
    for ddof in [0, 1] {
        let freedom = &weight - units(ddof.into());
        let variance =
            freedom.is_positive().then(|| round(&(&squares * &weight - &sum * &sum), &(&weight * freedom), 2));
        assert_eq!(summary.variance(ddof), variance);
        if let Some(variance) = variance.filter(|variance| variance.is_normal()) {
            assert!(summary.std(ddof).unwrap().to_bits().abs_diff(variance.sqrt().to_bits()) <= 1);
        }
    }
}

/// Overlapping runs, short and long, with weights of 1, fractions, or any magnitude.
fn random_runs(rng: &mut StdRng, len: usize) -> Runs {
    let (count, kinds) = (rng.random_range(0..25), rng.random_range(1..=4));
    let run = |_| {
        let start = rng.random_range(0..len);
        let end = len.min(start + [1, 1, 7, 100][rng.random_range(0..4)]);
        let weights = [1.0, rng.random(), 0.0, f64::from_bits(rng.random_range(1..f64::MAX.to_bits()))];
        (start..end, weights[rng.random_range(0..kinds)])
    };
    (0..count).map(run).collect()
}

fn summarise<T: Element>(ctx: &Context, values: &[T], segments: &[Runs]) -> Vec<WeightedSummary> {
    ctx.array(values).unwrap().segmented_stats(&Segments::from_runs(segments.to_vec()).unwrap()).wait().unwrap()
}

#[test]
fn every_type_is_exact_on_random_bits() {
    fn test<T: Element + bytemuck::Pod>() {
        let mut rng = rng(1);
        let mut values = random_bits::<T>(&mut rng, 3000);
        values.retain(|&value| !value.into().to_f64().is_infinite());
        let segments: Vec<_> = (0..12).map(|_| random_runs(&mut rng, values.len())).collect();
        let [on_cpu, on_gpu] = both_sides().map(|ctx| summarise(ctx, &values, &segments));
        assert_eq!(on_cpu, on_gpu, "{}", T::DTYPE);
        for (summary, runs) in on_cpu.iter().zip(&segments) {
            check(summary, runs, |at| Some(values[at].into()).filter(|value| !value.to_f64().is_nan()));
        }
    }
    for_each_number!(test);
}

#[test]
fn nodata_and_masks_leave_elements_out() {
    let mut rng = rng(2);
    let values: Vec<i16> = (0..5000).map(|_| rng.random_range(-6..6)).collect();
    let shown: Vec<bool> = (0..5000).map(|_| rng.random_bool(0.7)).collect();
    let runs: Vec<_> = (0..20).map(|_| random_runs(&mut rng, 5000)).collect();
    let segments = Segments::from_runs(runs.clone()).unwrap();
    for ctx in both_sides() {
        let call = ctx.array(&values).unwrap().segmented_stats(&segments);
        let summaries = call.nodata_range(-2, 1).mask(ctx.array(&shown).unwrap()).wait().unwrap();
        for (summary, runs) in summaries.iter().zip(&runs) {
            check(summary, runs, |at| (shown[at] && !(-2..=1).contains(&values[at])).then(|| values[at].into()));
        }
    }
}

#[test]
fn arrays_of_several_types_share_a_plan() {
    let mut rng = rng(11);
    let integers: Vec<i16> = (0..200_000).map(|_| rng.random()).collect();
    let floats: Vec<f32> = (0..200_000).map(|_| rng.random_range(-4.0..4.0)).collect();
    let mut runs: Vec<_> = (0..9).map(|_| random_runs(&mut rng, floats.len())).collect();
    runs[0].push((190_000..193_000, 1.0));
    let segments = Segments::from_runs(runs.clone()).unwrap();
    for ctx in all_contexts() {
        let (a, b) = (ctx.array(&integers).unwrap().into_dyn(), ctx.array(&floats).unwrap().into_dyn());
        let arrays = [a.clone(), a.with_nodata_range(0, 9000).unwrap(), b.cast_to(f64::DTYPE).unwrap(), b];
        let found = segments.stats_of(&arrays).wait().unwrap();
        for (segment, runs) in runs.iter().enumerate() {
            check(&found[0][segment], runs, |at| Some(integers[at].into()));
            check(&found[1][segment], runs, |at| (!(0..=9000).contains(&integers[at])).then(|| integers[at].into()));
            found[2..].iter().for_each(|found| check(&found[segment], runs, |at| Some(floats[at].into())));
        }
    }
    let strangers = both_sides().map(|ctx| ctx.array(&floats).unwrap().into_dyn());
    assert!(matches!(segments.stats_of(&strangers).wait(), Err(Error::ContextMismatch)));
}

/// The summaries of five groups, to which the values go in two parts.
fn by_labels<T: Element>(ctx: &Context, values: &[T], groups: &[u32]) -> Vec<WeightedSummary> {
    let (mut summaries, half) = (vec![RunningSummary::new(T::DTYPE); 5], values.len().div_ceil(2));
    for (values, groups) in values.chunks(half).zip(groups.chunks(half)) {
        ctx.array(values).unwrap().labelled(groups).wait().unwrap().add_to_summaries(&mut summaries).unwrap();
    }
    summaries.into_iter().map(|summary| summary.finish().unwrap()).collect()
}

#[test]
fn labelled_values_are_summed_exactly() {
    fn test_values<T: Element>(rng: &mut StdRng, values: &[T]) {
        let groups: Vec<_> = values.iter().map(|_| [0, 1, 1, 3, Labelled::NO_GROUP][rng.random_range(0..5)]).collect();
        for (summary, group) in by_labels(cpu(), values, &groups).iter().zip(0..) {
            let value = |at: usize| Some(values[at].into()).filter(|it| groups[at] == group && !it.to_f64().is_nan());
            check(summary, &vec![(0..values.len(), 1.0)], value);
        }
    }
    fn test<T: Element + bytemuck::Pod>() {
        let mut rng = rng(12);
        let mut values = random_bits::<T>(&mut rng, 2000);
        values.retain(|&value| !value.into().to_f64().is_infinite());
        test_values(&mut rng, &values);
    }
    for_each_number!(test);
    // Values of like size stay in one window of bits, and fill it.
    let mut rng = rng(13);
    let sized = |at: usize| if at == 0 { 1.0 } else { rng.random_range(-1.0..1.0) * [0.0, 1e-3, 65_000.0][at % 3] };
    let values: Vec<f64> = (0..6000).map(sized).collect();
    test_values(&mut rng, &values);

    let summaries = by_labels(gpu(), &[1.0, f32::INFINITY, -0.0, 2.0], &[0, 0, 1, 0]);
    assert_eq!((summaries[0].count(), summaries[0].mean()), (3, Some(f64::INFINITY)));
    assert!(summaries[1].min().unwrap().to_f64().is_sign_negative());
}

#[test]
fn labels_that_do_not_fit_are_refused() {
    let values = cpu().array(&[1u8, 2]).unwrap();
    assert!(matches!(values.labelled([0]).wait(), Err(Error::Shape(_))));
    let labelled = values.labelled([0, 1]).wait().unwrap();
    assert!(matches!(labelled.add_to_summaries(&mut [RunningSummary::new(u8::DTYPE)]), Err(Error::Argument(_))));
    assert!(matches!(labelled.add_to_summaries(&mut vec![RunningSummary::new(i8::DTYPE); 2]), Err(Error::Type(_))));
}

#[test]
fn order_division_and_device_do_not_change_a_bit() {
    let mut rng = rng(3);
    let values: Vec<f32> = (0..300_000).map(|_| rng.random_range(-4.0..4.0)).collect();
    let mut runs: Runs = (0..300).flat_map(|_| random_runs(&mut rng, values.len())).collect();
    runs.extend([(0..values.len(), 1.0), (5..200_001, 0.3)]);
    let whole = summarise(cpu(), &values, &[runs.clone()]).remove(0);
    for ctx in all_contexts() {
        runs.shuffle(&mut rng);
        let parts: Vec<_> = runs.chunks(rng.random_range(1..2000)).map(<[_]>::to_vec).collect();
        let mut merged = WeightedSummary::empty(whole.dtype());
        summarise(ctx, &values, &parts).iter().for_each(|part| merged.merge(part).unwrap());
        assert_eq!(merged, whole);
    }
}

#[test]
fn the_largest_digits_do_not_overflow() {
    fn test<T: Element>(pair: [T; 2]) {
        let runs = vec![(0..8192, 1f64.next_down()), (0..8192, 32_767.999_999_999_996)];
        for ctx in both_sides() {
            check(&summarise(ctx, &pair.repeat(4096), std::slice::from_ref(&runs))[0], &runs, |at| {
                Some(pair[at % 2].into())
            });
        }
    }
    test([u64::MAX; 2]);
    test([i64::MIN, -1]);
    // Each value of these lies in another place than the one before.
    test([2f64.next_down(), -131_072f64.next_down()]);
    test([f64::MAX, f64::from_bits(1)]);
}

#[test]
fn seventy_thousand_segments_each_get_their_own() {
    let offsets: Vec<usize> = (0..=70_000).map(|segment| 3 * segment).collect();
    let values: Vec<u32> = (0..210_000).collect();
    let segments = Segments::from_offsets(&offsets).unwrap();
    for ctx in [cpu(), gpu()] {
        let summaries = ctx.array(&values).unwrap().segmented_stats(&segments).wait().unwrap();
        assert_eq!(summaries.len(), 70_000);
        assert!((0..).zip(&summaries).all(|(segment, summary)| summary.sum() == f64::from(9 * segment + 3)));
    }
}

#[test]
fn infinities_are_values_and_empty_segments_have_none() {
    let values = [1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let segments = [vec![(0..2, 0.5)], vec![(0..4, 1.0)], vec![(3..4, 1.0)], vec![], vec![(0..1, 2.0), (1..2, 0.0)]];
    for ctx in both_sides() {
        let summaries = summarise(ctx, &values, &segments);
        assert_eq!((summaries[0].mean(), summaries[0].weight()), (Some(f64::INFINITY), 1.0));
        assert!(summaries[0].std(0).unwrap().is_nan() && summaries[1].sum().is_nan());
        assert!(summaries[2..4].iter().all(|empty| (empty.sum(), empty.mean(), empty.min()) == (0.0, None, None)));
        assert_eq!((summaries[4].max(), summaries[4].std(0)), (Some(Scalar::Float(1.0)), Some(0.0)));
        assert_eq!(summarise::<f32>(ctx, &[], &[vec![]])[0].count(), 0);
    }
}

#[test]
fn bad_runs_are_errors() {
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(Segments::from_runs([[(0..1, weight)]]), Err(Error::Argument(_))));
    }
    assert!(matches!(Segments::from_offsets(&[0, 5, 4]), Err(Error::Argument(_))));
    let past_the_end = cpu().array(&[1u8, 2]).unwrap().segmented_stats(&Segments::from_offsets(&[0, 3]).unwrap());
    assert!(matches!(past_the_end.wait(), Err(Error::Shape(_))));
}

#[test]
fn a_stream_gives_what_one_array_does() {
    let mut rng = rng(9);
    let values: Vec<i16> = (0..3000).map(|_| rng.random_range(-20..20)).collect();
    let mask: Vec<bool> = (0..values.len()).map(|at| at >= 1000 || rng.random()).collect();
    let mut runs: Vec<Runs> = (0..30).map(|_| random_runs(&mut rng, values.len())).collect();
    runs.push(vec![(0..values.len(), 0.5)]);
    let segments = Segments::from_runs(runs.clone()).unwrap();
    for ctx in both_sides() {
        let mut stream = ctx.segmented_stream(treefold::DType::I16, &segments).nodata(3);
        stream.push_masked(&values[..1000], &mask[..1000]).wait().unwrap();
        stream.push_all([&values[1000..1001], &[], &values[1001..1200]]).wait().unwrap();
        let columns: Vec<_> = (0..1800).map(|at| values[1200 + at % 30 * 60 + at / 30]).collect();
        stream
            .push_array(ctx.array(columns).unwrap().reshape([60, 30]).unwrap().transpose().unwrap(), None)
            .wait()
            .unwrap();
        for (summary, runs) in stream.finish().wait().unwrap().iter().zip(&runs) {
            check(summary, runs, |at| (mask[at] && values[at] != 3).then(|| values[at].into()));
            let text = serde_json::to_string(summary).unwrap();
            assert_eq!(&serde_json::from_str::<WeightedSummary>(&text).unwrap(), summary);
        }
        let mut short = ctx.segmented_stream(treefold::DType::I16, &segments);
        short.push(&values[1..]).wait().unwrap();
        assert!(matches!(short.finish().wait(), Err(Error::Shape(_))));
    }
}
