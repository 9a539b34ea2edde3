//! Histograms that stay on the device, against exact comparison with every edge.

use bytemuck::Pod;
use rand::Rng;
use treefold::{Array, Bins, Context, Element, Error, Result, Wait, s};

use crate::histogram::{around_edges, edges_of, spread, widen};
use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, for_each_number, gpu, random_bits, rng, tiny_gpu};

fn counts_between<T: Element>(edges: &[f64], values: &[T]) -> Vec<u32> {
    let (bins, mut counts) = (edges.len() - 1, vec![0; edges.len() - 1]);
    for value in values.iter().map(|&value| widen(value)).filter(|value| (edges[0]..=edges[bins]).contains(value)) {
        counts[edges[..bins].partition_point(|&edge| edge <= value) - 1] += 1;
    }
    counts
}

/// The bins over the values, with the edges that `histogram.rs` holds to NumPy's.
fn fitted<T: Element>(count: usize, values: &[T]) -> Bins {
    let numbers = || values.iter().map(|&value| widen(value)).filter(|value| !value.is_nan());
    let (low, high) = numbers().min_by(f64::total_cmp).zip(numbers().max_by(f64::total_cmp)).unwrap_or((0.0, 1.0));
    Bins::even_in(count, low, high)
}

#[track_caller]
fn assert_histogram<T: Element>((counts, edges): &(Array<u32>, Array<f64>), bins: &Bins, values: &[T]) {
    let (expected, what) = (edges_of(bins), (T::DTYPE, bins, counts.context()));
    let bits = |edges: &[f64]| edges.iter().map(|edge| edge.to_bits()).collect::<Vec<_>>();
    assert!(bits(&edges.to_vec().wait().unwrap()) == bits(&expected), "the edges of {what:?}");
    assert!(counts.to_vec().wait().unwrap() == counts_between(&expected, values), "the counts of {what:?}");
}

#[track_caller]
fn check_range<T: Element>(contexts: &[&Context], values: &[T], count: usize) {
    for ctx in contexts {
        assert_histogram(
            &ctx.array(values).unwrap().histogram(count).to_arrays().unwrap(),
            &fitted(count, values),
            values,
        );
    }
}

#[test]
fn given_bins_of_every_kind_and_size_are_counted() -> Result<()> {
    let values = spread::<f32>(&mut rng(1), 150_001, -11.0, 11.0);
    let uneven = Bins::edges([f64::NEG_INFINITY, -3.5, 0.0, 0.0, 7.0, f64::INFINITY]);
    for bins in [Bins::even_in(256, -10.0, 10.0), Bins::even_in(16_000, -10.0, 10.0), Bins::integers(-3, 4), uneven] {
        let values = [&values[..], &around_edges(&bins)].concat();
        for ctx in all_contexts() {
            assert_histogram(&ctx.array(&values)?.histogram(&bins).to_arrays()?, &bins, &values);
        }
    }
    // No key reaches the later bins.
    let (bins, values) = (Bins::even_in(4, 0.0, 1.6e10), [0, 7, u32::MAX]);
    for ctx in both_sides() {
        assert_histogram(&ctx.array(&values)?.histogram(&bins).to_arrays()?, &bins, &values);
    }
    Ok(())
}

#[test]
fn the_range_of_every_type_has_the_hosts_edges() {
    fn test<T: Element + Pod>() {
        let mut rng = rng(2);
        let mut any = random_bits::<T>(&mut rng, 3001);
        any.retain(|&value| !widen(value).is_infinite());
        for mut values in [any, spread(&mut rng, 500, -3.7, 101.3), spread(&mut rng, 500, 0.0, 1e-39)] {
            let count = rng.random_range(2..200);
            let edges = edges_of(&fitted(count, &values));
            let is_inside = |&value: &T| edges[0] < widen(value) && widen(value) < edges[count];
            values.extend(around_edges::<T>(&Bins::edges(edges.clone())).into_iter().filter(is_inside));
            check_range(&both_sides(), &values, count);
        }
        for ctx in both_sides() {
            let nothing = ctx.array(&[T::zeroed()]).unwrap().histogram(2).nodata(0).to_arrays().unwrap();
            assert_histogram::<T>(&nothing, &Bins::even_in(2, 0.0, 1.0), &[]);
        }
    }
    for_each_number!(test);
}

#[test]
fn ranges_at_the_ends_of_a_type_have_the_hosts_edges() {
    let doubles: [&[f64]; 9] = [
        &[-f64::MAX, 0.0, 1e308, f64::MAX],
        &[0.0, 5e-324, 1e-323],
        &[-3e-308, 0.0, 1e-310],
        &[1e15, 1e15 + 2.5, 1e15 + 7.5],
        &[7.0, 7.0],
        &[1e30],
        &[-0.0, 0.0],
        &[f64::NAN],
        &[],
    ];
    for count in [1, 4, 5, 49] {
        doubles.iter().for_each(|values| check_range(&both_sides(), values, count));
        check_range(&both_sides(), &[u32::MAX], count);
        check_range(&both_sides(), &[0u32], count);
        check_range(&both_sides(), &[i64::MAX - 3000, i64::MAX - 512, i64::MAX - 511, i64::MAX], count);
    }
    check_range(&both_sides(), &[true, false, true], 3);
    let values = spread::<f32>(&mut rng(3), 150_001, -1.0, 1.0);
    check_range(&all_contexts(), &values, 8000);
    check_range(&[gpu()], &values, 20_000);
}

#[test]
fn a_recording_follows_the_range_of_what_has_a_value() -> Result<()> {
    let mut rng = rng(4);
    for ctx in [gpu(), tiny_gpu(), discrete_gpu()] {
        let mut x = ctx.zeros::<f32>([30_001])?;
        let recording = ctx.record(|| x.histogram(20).nodata(-9999).mask(x.less(40.0)?).to_arrays())?;
        for low in [-50.0, 30.0, 45.0] {
            let mut values = spread::<f32>(&mut rng, x.len(), low, 50.0);
            values[..3].copy_from_slice(&[-9999.0, f32::NAN, f32::INFINITY]);
            x.view_mut().assign(ctx.array(&values)?)?;
            recording.run()?;
            values.retain(|&value| value > -9999.0 && value < 40.0);
            assert_histogram(recording.output(), &fitted(20, &values), &values);
        }
    }
    Ok(())
}

#[test]
fn counts_are_written_to_a_view_and_an_infinite_range_gives_none() -> Result<()> {
    for ctx in both_sides() {
        let (x, mut out) = (ctx.array(&[1.0f32, 2.0, 2.0, f32::INFINITY])?, ctx.zeros::<u32>([3])?);
        x.histogram(2).nodata(f32::INFINITY).write_to(out.view_mut().slice(s![1..3])?)?;
        assert_eq!(out.to_vec().wait()?, [0, 1, 2]);
        let (counts, edges) = x.histogram(2).to_arrays()?;
        assert_eq!(counts.to_vec().wait()?, [0, 0]);
        assert_eq!(edges.to_vec().wait()?.iter().filter(|edge| edge.is_nan()).count(), 3);
    }
    Ok(())
}

#[test]
fn what_cannot_stay_on_the_device_is_named() -> Result<()> {
    let x = tiny_gpu().array(&[1u8, 2])?;
    assert!(matches!(x.bincount().to_array(), Err(Error::Argument(why)) if why.contains("Bins::integers")));
    assert!(matches!(x.histogram(0).to_array(), Err(Error::Argument(_))));
    for bins in [Bins::even(9000), Bins::integers(0, 20_000)] {
        assert!(matches!(x.histogram(bins).to_array(), Err(Error::TooLarge(_))));
    }
    let endless = cpu().array(&[1u8])?.broadcast_to([1 << 32])?;
    assert!(matches!(endless.histogram(2).to_array(), Err(Error::TooLarge(_))));
    Ok(())
}
