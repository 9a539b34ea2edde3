//! Quantiles whose buckets the GPU chooses: those that stay on the device, and those that the host reads in one go.

use bytemuck::Pod;
use rand::Rng;
use treefold::{Array, Context, DType, Device, DynArray, Element, Error, QuantileMethod, Result, Wait, s};

use crate::histogram::{spread, widen};
use crate::quantile::{lower, numpy_cases, sorted};
use crate::support::{
    all_contexts, both_sides, cpu, discrete_gpu, for_each_number, gpu, random_bits, request, rng, tiny_gpu,
};

/// The elements of an array of `f32` or `f64`.
fn read(array: Result<impl Into<DynArray>>) -> Vec<f64> {
    let array = array.unwrap().into();
    match array.dtype() {
        DType::F32 => array.typed::<f32>().unwrap().to_vec().wait().unwrap().into_iter().map(f64::from).collect(),
        _ => array.typed::<f64>().unwrap().to_vec().wait().unwrap(),
    }
}

/// Checks the bits of the quantiles of `T`, from those of `f64`.
#[track_caller]
fn assert_rounded<T: Element>(found: &[f64], expected: &[f64], what: impl std::fmt::Debug) {
    let is_narrow = T::DTYPE.is_float() && T::DTYPE != DType::F64;
    assert_eq!(found.len(), expected.len());
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let expected = if is_narrow { f64::from(expected as f32) } else { expected };
        let is_same = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
        assert!(is_same, "{found:e} for {expected:e}, at {index} of {} by {what:?}", T::DTYPE);
    }
}

/// NumPy's default method, on sorted values, with the limit where their difference is infinite.
fn linear(sorted: &[f64], probability: f64) -> f64 {
    let index = (sorted.len() - 1) as f64 * probability;
    let (a, b, t) = (sorted[index as usize], sorted[index.ceil() as usize], index.fract());
    match b - a {
        _ if a == b => a,
        f64::INFINITY => a * (1.0 - t) + b * t,
        difference if t >= 0.5 => b - difference * (1.0 - t),
        difference => a + difference * t,
    }
}

#[track_caller]
fn check<T: Element>(contexts: &[&Context], values: &[T], probabilities: &[f64]) {
    let sorted: Vec<f64> = sorted(values).into_iter().map(|value| widen(value) + 0.0).collect();
    let expected: Vec<f64> = probabilities.iter().map(|&probability| linear(&sorted, probability)).collect();
    let middle = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
    for ctx in contexts {
        let x = ctx.array(values).unwrap();
        assert_rounded::<T>(&read(x.quantiles(probabilities).to_array()), &expected, (values.len(), ctx));
        assert_rounded::<T>(&read(x.median().to_array()), &[middle], (values.len(), ctx));
    }
}

#[test]
fn every_method_has_the_bits_of_numpy() {
    for (case, ctx) in numpy_cases().iter().flat_map(|case| both_sides().map(|ctx| (case, ctx))) {
        let x = ctx.array(&case.values).unwrap();
        assert_eq!(read(x.median().to_array()), [case.median]);
        for (name, expected) in &case.quantiles {
            let found = read(x.quantiles(&case.probabilities).method(name.parse().unwrap()).to_array());
            assert_eq!(&found, expected, "{name} of {} values", x.len());
        }
    }
}

/// The quantiles of 0, 1, 2 and so on are their own positions, so each rounding on the way to a rank shows.
#[test]
fn ranks_are_the_hosts_at_every_tie_and_beside_it() {
    let mut rng = rng(1);
    for count in [1, 2, 3, 10, 49, 1000, 100_003] {
        let mut probabilities = vec![0.0, -0.0, 5e-324, 1e-20, 1.0];
        for parts in [count - 1, count, count + 1].map(|parts: u32| 2 * parts.max(1)) {
            let ties = (0..20).map(|_| f64::from(rng.random_range(0..=parts)) / f64::from(parts));
            probabilities.extend(ties.flat_map(|tie| [tie.next_down().max(0.0), tie, tie.next_up().min(1.0)]));
        }
        let values: Vec<u32> = (0..count).rev().collect();
        let (on_host, x) = (cpu().array(&values).unwrap(), gpu().array(&values).unwrap());
        for &method in QuantileMethod::ALL {
            let expected = on_host.quantiles(&probabilities).method(method).wait().unwrap();
            let found = read(x.quantiles(&probabilities).method(method).to_array());
            assert_rounded::<u32>(&found, &expected, (method, count));
            assert_eq!(x.quantiles(&probabilities).method(method).wait().unwrap(), expected, "{method:?} of {count}");
        }
    }
}

#[test]
fn every_type_agrees_with_sorting() {
    fn test<T: Element + Pod>() {
        let mut rng = rng(2);
        let probabilities: Vec<f64> = (0..70).map(|_| rng.random()).chain([0.0, 1.0]).collect();
        for values in [random_bits::<T>(&mut rng, 60), random_bits(&mut rng, 9001), spread(&mut rng, 900, -9.0, 9.0)] {
            check(&both_sides(), &values, &probabilities);
        }
    }
    for_each_number!(test);
    check(&both_sides(), &[true, false, true, false], &[0.0, 0.4, 1.0]);
}

#[test]
fn a_few_elements_of_any_type_are_selected_in_three_dispatches() -> Result<()> {
    fn test<T: Element + Pod>() {
        let mut rng = rng(8);
        for len in [2, 777, 4096, 4097] {
            check(&all_contexts(), &random_bits::<T>(&mut rng, len), &[0.9, 0.0, 0.31]);
            check(&[gpu(), discrete_gpu()], &spread::<T>(&mut rng, len, 1.0, 1.0001), &[1.0, 0.31]);
        }
    }
    for_each_number!(test);
    let ctx = request(Device::Gpu).wait()?;
    assert_eq!(ctx.array(&[4.0, f64::NAN, -1.0, 7.0, 2.0])?.median().nodata(7.0).wait()?, 2.0);
    assert_eq!(ctx.counters().dispatches, 3);
    Ok(())
}

#[test]
fn interpolation_rounds_as_the_host_does_at_the_ends_of_the_range() {
    let (max, inf, least) = (f64::MAX, f64::INFINITY, 5e-324);
    let doubles =
        [-inf, -max, -1.0, -3e-308, -3.0 * least, -least, -0.0, least, 2e-308, 1.0, 1.0f64.next_up(), max, inf];
    let singles = [f32::MIN, -1e-38, -4e-45, -1e-45, 0.0, 3e-45, 1.0, f32::MAX, f32::INFINITY];
    fn pairs<T: Element>(values: &[T]) {
        for (index, &low) in values.iter().enumerate() {
            for &high in &values[index..] {
                check(&[tiny_gpu()], &[high, low], &[1e-310, 1e-17, 0.1, 0.25, 0.5, 0.75, 1.0f64.next_down()]);
            }
        }
    }
    pairs(&doubles);
    pairs(&singles);
    pairs(&[i64::MIN, -(1 << 53) - 1, 0, (1 << 54) + 6, i64::MAX]);
    pairs(&[0, (1 << 63) + 1025, u64::MAX]);
}

#[test]
fn crowded_and_scattered_data_settle_on_every_path() {
    let mut rng = rng(3);
    let mut crowded: Vec<f64> = (0..70_000).map(|_| 1.0 + f64::from(rng.random_range(0..300)) * f64::EPSILON).collect();
    crowded.extend([-5.0, 1e9]);
    check(&all_contexts(), &crowded, &[0.98, 0.0, 0.5]);
    // The keys are collected by the second pass, by the third, and only for some of the quantiles could they be.
    check(&all_contexts(), &random_bits::<f64>(&mut rng, 70_000), &[0.3, 0.9]);
    check(&all_contexts(), &spread::<f64>(&mut rng, 70_000, 1.0, 1.1), &[0.3, 0.9]);
    check(&all_contexts(), &[crowded, spread(&mut rng, 9000, 2.0, 1e9)].concat(), &[0.3, 0.95]);
    let values = spread::<f32>(&mut rng, 70_000, -1.0, 1.0);
    for count in 1..=5 {
        check(&[gpu(), discrete_gpu()], &values, &[0.9, 0.1, 0.6, 0.6, 0.3][..count]);
    }
}

#[test]
fn more_quantiles_than_one_selection_takes_come_in_their_order() {
    let mut rng = rng(4);
    let probabilities: Vec<f64> = (0..1500).map(|_| rng.random()).collect();
    check(&[gpu(), tiny_gpu()], &spread::<f32>(&mut rng, 3000, -1.0, 1.0), &probabilities);
}

#[test]
fn what_has_no_value_has_no_rank_and_no_values_give_nan() {
    let mut rng = rng(5);
    let mut values = spread::<f32>(&mut rng, 20_000, 10.0, 10.1);
    values.iter_mut().step_by(3).for_each(|value| *value = [-9999.0, f32::NAN, -f32::NAN][rng.random_range(0..3)]);
    let mask: Vec<bool> = values.iter().map(|&value| !(10.02..10.05).contains(&value)).collect();
    let kept: Vec<f32> =
        values.iter().zip(&mask).filter(|(value, live)| **live && **value > 0.0).map(|it| 2.0 * it.0).collect();
    for ctx in all_contexts() {
        let [x, mask]: [DynArray; 2] = [ctx.array(&values).unwrap().into(), ctx.array(&mask).unwrap().into()];
        let [x, mask] = [x, mask].map(|array| array.reshape([100, 200]).unwrap().transpose().unwrap());
        let request = (&x * 2.0).quantiles(&[0.7, 0.0]).method(QuantileMethod::Lower).nodata(-19_998).mask(&mask);
        assert_eq!(read(request.to_array()), lower(&kept, &[0.7, 0.0]));
        assert!(read(x.median().nodata_range(-1e9, 1e9).to_array())[0].is_nan());
        let nothing = read(ctx.array::<f32>(&[]).unwrap().quantiles(&[0.0, 1.0]).to_array());
        assert!(nothing.len() == 2 && nothing.iter().all(|value| value.is_nan()));
    }
}

#[test]
fn results_have_their_shapes_and_can_be_written_to_a_view() -> Result<()> {
    for ctx in both_sides() {
        let x = ctx.array(&[4.0f32, 1.0, 2.0])?;
        let median: Array<f32> = x.median().to_array()?;
        assert_eq!((median.ndim(), x.quantiles(&[]).to_array()?.shape()), (0, &[0][..]));
        let mut out = ctx.zeros::<f32>([4])?;
        x.quantiles(&[1.0, 0.25]).write_to(out.view_mut().slice(s![1..3])?)?;
        x.median().write_to(out.view_mut().slice(s![3])?)?;
        assert_eq!(out.to_vec().wait()?, [0.0, 4.0, 1.5, 2.0]);
        assert!(matches!(x.quantiles(&[0.5, 50.0]).to_array(), Err(Error::Argument(_))));
        assert!(matches!(x.median().mask(ctx.array(&[true])?).to_array(), Err(Error::Shape(_))));
    }
    let endless = gpu().array(&[1u8])?.broadcast_to([1 << 32])?;
    assert!(matches!(endless.median().to_array(), Err(Error::TooLarge(_))));
    Ok(())
}

#[test]
fn a_recording_follows_its_input_and_its_count() -> Result<()> {
    let mut rng = rng(6);
    for ctx in [gpu(), tiny_gpu(), discrete_gpu()] {
        let mut x = ctx.zeros::<f64>([30_000])?;
        let recording = ctx.record(|| x.quantiles(&[0.1, 0.8]).method(QuantileMethod::Lower).to_array())?;
        for (high, missing) in [(1e9, 0), (1.0 + 1e-13, 7000), (1.1, 29_999)] {
            let mut values = spread::<f64>(&mut rng, x.len(), 1.0, high);
            values[..missing].fill(f64::NAN);
            x.view_mut().assign(ctx.array(&values)?)?;
            recording.run()?;
            assert_eq!(recording.output().to_vec().wait()?, lower(&values, &[0.1, 0.8]));
        }
    }
    Ok(())
}

#[test]
fn the_host_reads_back_once_and_an_array_never() -> Result<()> {
    let ctx = request(Device::Gpu).wait()?;
    let values = spread::<f64>(&mut rng(7), 40_000, 1.0, 1.0 + 1e-13);
    let x = ctx.array(&values)?;
    let on_device = x.median().to_array()?;
    assert_eq!(ctx.counters().bytes_downloaded, 0);
    assert_eq!(x.quantiles(&[0.2, 0.5]).method(QuantileMethod::Lower).wait()?, lower(&values, &[0.2, 0.5]));
    // The buckets of the last pass, and no table.
    assert_eq!(ctx.counters().bytes_downloaded, 76);
    assert_eq!(on_device.to_vec().wait()?, [x.median().wait()?]);
    Ok(())
}

#[test]
fn an_expression_that_passes_could_round_differently_is_evaluated_once() -> Result<()> {
    let (ctx, probabilities) = (request(Device::Gpu).wait()?, [0.01, 0.5, 0.99]);
    let x = ctx.array(spread::<f32>(&mut rng(21), 100_000, -3.0, 3.0))?;
    let expression = &x * &x * 0.3 + &x * 0.7;
    let stored = expression.eval()?;
    let with_bytes = |array: &Array<f32>| -> Result<_> {
        let before = ctx.counters().bytes_requested;
        let found = (array.quantiles(&probabilities).wait()?, read(array.quantiles(&probabilities).to_array()));
        Ok((found, ctx.counters().bytes_requested - before))
    };
    let (expected, plain_bytes) = with_bytes(&stored)?;
    assert_eq!(with_bytes(&expression)?, (expected.clone(), plain_bytes + 2 * 400_000));
    assert_eq!(with_bytes(&(-(&stored * -1.0)))?, (expected, plain_bytes));
    Ok(())
}
