//! Histograms against exact comparison with every edge.

use bytemuck::Pod;
use rand::Rng;
use rand::rngs::StdRng;
use treefold::{Bins, Context, DType, DynArray, Element, Error, Histogram, QuantileMethod, Scalar, Wait};

use crate::support::{all_contexts, both_sides, cpu, discrete_gpu, for_each_number, gpu, random_bits, rng, tiny_gpu};

pub fn widen<T: Element>(value: T) -> f64 {
    value.into().to_f64()
}

/// Values from `low` to `high`, rounded to the type.
pub fn spread<T: Element>(rng: &mut StdRng, len: usize, low: f64, high: f64) -> Vec<T> {
    (0..len).map(|_| Scalar::Float(rng.random_range(low..high)).cast()).collect()
}

/// Checks every count against the histogram's own edges, which other tests check against NumPy's.
#[track_caller]
fn assert_counts<T: Element>(histogram: &Histogram, values: &[T], left_out: usize) {
    let edges = histogram.edges();
    let (mut cells, mut nans) = (vec![0u64; edges.len() + 1], 0);
    for value in values.iter().map(|&value| widen(value)) {
        match edges.partition_point(|&edge| edge <= value) {
            _ if value.is_nan() => nans += 1,
            _ if value == edges[edges.len() - 1] => cells[edges.len() - 1] += 1,
            cell => cells[cell] += 1,
        }
    }
    let found = [&[histogram.below()], histogram.counts(), &[histogram.above()]].concat();
    let wrong = found.iter().zip(&cells).position(|(found, expected)| found != expected);
    let wrong = wrong.map(|cell| (cell, found[cell], cells[cell]));
    assert_eq!(wrong, None, "{} in {} bins from {:e}", T::DTYPE, edges.len() - 1, edges[0]);
    assert_eq!((histogram.nan_count(), histogram.nodata_count()), (nans, left_out as u64));
    assert_eq!(histogram.count(), values.len() as u64 - nans);
}

#[track_caller]
fn check<T: Element>(ctx: &Context, values: &[T], bins: &Bins) {
    assert_counts(&ctx.array(values).unwrap().histogram(bins).wait().unwrap(), values, 0);
}

pub fn edges_of(bins: &Bins) -> Vec<f64> {
    cpu().histogram_stream(DType::F64, bins).unwrap().finish().wait().unwrap().edges().to_vec()
}

/// The value nearest to each edge, and the two bit patterns on either side of it.
pub fn around_edges<T: Element + Pod>(bins: &Bins) -> Vec<T> {
    let neighbour = |edge: f64, step: i64| {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&Scalar::Float(edge).cast::<T>()));
        bytemuck::pod_read_unaligned(&i64::from_le_bytes(bytes).wrapping_add(step).to_le_bytes()[..size_of::<T>()])
    };
    edges_of(bins).into_iter().flat_map(|edge| (-2..=2).map(move |step| neighbour(edge, step))).collect()
}

#[test]
fn the_last_bin_holds_its_upper_edge() {
    for ctx in all_contexts() {
        let x = ctx.array(&[0.0f32, 1.0, 2.0, 3.0, 4.0]).unwrap();
        assert_eq!(x.histogram(Bins::even_in(4, 0.0, 4.0)).wait().unwrap().counts(), [1, 1, 1, 2]);
        assert_eq!(x.histogram(4).wait().unwrap().edges(), [0.0, 1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn edges_have_the_bits_of_numpy() {
    // From numpy.histogram_bin_edges and, for the last, numpy.linspace.
    let known: [&[f64]; 4] = [
        &[0.1, 0.2, 0.30000000000000004, 0.4, 0.5, 0.6, 0.7000000000000001, 0.8],
        &[
            -0.3333333333333333,
            166.38888888888889,
            333.11111111111114,
            499.83333333333337,
            666.5555555555555,
            833.2777777777777,
            1000.0,
        ],
        &[1000000000000000.0, 1000000000000002.5, 1000000000000005.0, 1000000000000007.5],
        &[0.0, 0.0, 5e-324, 5e-324, 1e-323, 1e-323],
    ];
    for edges in known {
        assert_eq!(edges_of(&Bins::even_in(edges.len() - 1, edges[0], edges[edges.len() - 1])), edges);
    }
    assert_eq!(edges_of(&Bins::even_in(2, -f64::MAX, f64::MAX)), [-f64::MAX, 0.0, f64::MAX]);
}

#[test]
fn every_type_agrees_with_exact_comparison_at_each_edge() {
    fn test<T: Element + Pod>() {
        let mut rng = rng(1);
        let infinite = [f64::NEG_INFINITY, -1e30, -3.5, -0.0, 0.0, 0.0, 1e-42, 7.0, 7.25, 9e18, 1.9e19, f64::INFINITY];
        let mut all_bins = vec![
            Bins::even_in(100, -3.7, 101.3),
            Bins::even_in(256, 0.0, 256.0),
            Bins::even_in(7, -9.3e18, 1.85e19),
            Bins::even_in(50, 1.7e9, 1.7e9 + 1e5),
            Bins::even_in(30, 2f64.powi(62), 2f64.powi(62) + 1e5),
            Bins::even_in(9, -1e-44, 1e-43),
            Bins::even_in(3, -1e300, -1e299),
            Bins::even_in(3, 1e299, 1e300),
            Bins::even_in(5, -f64::MAX, f64::MAX),
            Bins::integers(-5, 200),
            Bins::integers(3, 3),
            Bins::edges(infinite),
            Bins::edges([f64::NEG_INFINITY, f64::NEG_INFINITY]),
            Bins::edges([f64::INFINITY, f64::INFINITY]),
        ];
        for _ in 0..12 {
            let [low, width] = [(); 2].map(|()| 2f64.powf(rng.random_range(-10.0..20.0)));
            let low = if rng.random() { low } else { -low };
            all_bins.push(Bins::even_in(rng.random_range(1..400), low, low + width));
        }
        for bins in &all_bins {
            let mut values = around_edges::<T>(bins);
            values.extend(random_bits::<T>(&mut rng, 1001));
            both_sides().iter().for_each(|ctx| check(ctx, &values, bins));
        }
    }
    for_each_number!(test);
}

#[test]
fn tables_of_every_size_count_runs_and_noise() {
    let mut rng = rng(2);
    let mut values = spread::<f32>(&mut rng, 150_001, -1.1, 1.1);
    values[1003..40_000].fill(0.25);
    values[50_000..60_000].iter_mut().for_each(|value| *value = value.round());
    for count in [1, 256, 261, 262, 4000, 9000, 16_000] {
        let bins = Bins::even_in(count, -1.0, 1.0);
        let values = [&values[..], &around_edges(&bins)].concat();
        all_contexts().iter().for_each(|ctx| check(ctx, &values, &bins));
    }
}

#[test]
fn many_uneven_edges_are_searched_within_the_loop_limit() {
    let bins = Bins::edges((0..200_000).map(|step| f64::from(step).sqrt() * 0.6).collect::<Vec<_>>());
    let values = random_bits::<u8>(&mut rng(3), 3_000_000);
    [cpu(), gpu()].iter().for_each(|ctx| check(ctx, &values, &bins));
    let refused = tiny_gpu().array(&values[..9]).unwrap().histogram(&bins).wait();
    assert!(matches!(refused, Err(Error::TooLarge(_))), "{refused:?}");
}

#[test]
fn one_bin_holds_twenty_million_ones() {
    let ones = vec![1f32; 20_000_001];
    for ctx in [cpu(), gpu()] {
        let histogram = ctx.array(&ones).unwrap().histogram(Bins::even_in(4, 0.0, 4.0)).wait().unwrap();
        assert_eq!(histogram.counts(), [0, 20_000_001, 0, 0]);
    }
}

#[test]
fn one_bin_holds_more_than_a_binding() {
    let ones = gpu().array(vec![1f32; 33_554_433]).unwrap();
    assert_eq!(ones.histogram(Bins::even_in(1, 0.0, 2.0)).wait().unwrap().counts(), [33_554_433]);
}

#[test]
fn the_gpus_counters_are_replaced_before_they_could_overflow() {
    // With tiny limits that happens every 2^22 elements, as it does every 2^32 otherwise.
    let values = random_bits::<u8>(&mut rng(4), (1 << 22) + 99_999);
    check(tiny_gpu(), &values, &Bins::integers(0, 255));
}

#[test]
fn constant_and_empty_data_give_a_histogram() {
    for ctx in all_contexts() {
        let of = |values: &[f32]| ctx.array(values).unwrap().histogram(2).wait().unwrap();
        let constant = of(&[7.0; 1000]);
        assert_eq!((constant.edges(), constant.counts()), (&[6.5, 7.0, 7.5][..], &[0, 1000][..]));
        assert_eq!(of(&[1e30; 9]).counts(), [0, 9]);
        assert_eq!((of(&[]).edges(), of(&[]).counts()), (&[0.0, 0.5, 1.0][..], &[0, 0][..]));
        let nans = of(&[f32::NAN, f32::from_bits(0xffc0_0000), f32::from_bits(0x7f80_0001)]);
        assert_eq!((nans.count(), nans.nan_count()), (0, 3));
    }
}

#[test]
fn nodata_and_masks_leave_values_out_of_the_counts_and_the_range() {
    let mut rng = rng(5);
    let mut values = spread::<f64>(&mut rng, 30_001, -50.0, 50.0);
    values.iter_mut().step_by(7).for_each(|value| *value = f64::NAN);
    let mask: Vec<bool> = values.iter().map(|_| rng.random_bool(0.8)).collect();
    let is_kept = |&(value, &live): &(&f64, &bool)| live && !(-60.0..=-10.0).contains(value);
    let kept: Vec<f64> = values.iter().zip(&mask).filter(is_kept).map(|pair| *pair.0).collect();
    for ctx in all_contexts() {
        let (x, mask) = (ctx.array(&values).unwrap(), ctx.array(&mask).unwrap());
        let histogram = x.histogram(20).nodata_range(-60, -10).mask(&mask).wait().unwrap();
        assert_counts(&histogram, &kept, values.len() - kept.len());
        assert_eq!(histogram.edges()[0], kept.iter().copied().fold(f64::NAN, f64::min));
    }
}

#[test]
fn views_and_expressions_are_counted_where_they_are() {
    let values = spread::<i16>(&mut rng(8), 60 * 500, -300.0, 300.0);
    let columns: Vec<i16> = values.chunks(500).flat_map(|row| &row[3..403]).copied().collect();
    let kept: Vec<i16> = columns.iter().filter(|&&value| value > -100).map(|value| value * 3).collect();
    let middle = crate::quantile::lower(&kept, &[0.5]);
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap().reshape([60, 500]).unwrap().into_dyn();
        let view = x.slice_axis(1, 3..403).unwrap().transpose().unwrap();
        let (tripled, mask) = (&view * 3, view.greater(-100).unwrap());
        assert_counts(&tripled.histogram(17).mask(&mask).wait().unwrap(), &kept, columns.len() - kept.len());
        assert_eq!(tripled.quantiles(&[0.5]).method(QuantileMethod::Lower).mask(&mask).wait().unwrap(), middle);
    }
}

#[test]
fn bincount_counts_each_integer() {
    let values = random_bits::<u16>(&mut rng(6), 40_000);
    let mut expected = vec![0; usize::from(*values.iter().max().unwrap()) + 1];
    values.iter().for_each(|&value| expected[usize::from(value)] += 1);
    for ctx in all_contexts() {
        assert_eq!(ctx.array(&values).unwrap().bincount().wait().unwrap().counts(), expected);
    }
    for ctx in both_sides() {
        assert_eq!(ctx.array(&[true, false, true]).unwrap().bincount().wait().unwrap().counts(), [1, 2]);
        assert_eq!(ctx.array(&[2i64, -1, 2]).unwrap().bincount().nodata(-1).wait().unwrap().counts(), [0, 0, 2]);
    }
}

#[test]
fn streams_merge_to_the_histogram_of_the_whole() {
    let values = spread::<f32>(&mut rng(7), 100_000, -9.0, 9.0);
    let mask: Vec<u8> = (0..values.len()).map(|index| (index % 5) as u8).collect();
    let is_kept = |&(&value, &live): &(&f32, &u8)| live != 0 && value != values[1];
    let kept: Vec<f32> = values.iter().zip(&mask).filter(is_kept).map(|pair| *pair.0).collect();
    let bins = Bins::even_in(33, -8.0, 8.0);
    let stream = |ctx: &Context| ctx.histogram_stream(DType::F32, &bins).unwrap().nodata(values[1]);

    let mut whole = stream(cpu()).finish().wait().unwrap();
    for (ctx, (values, mask)) in all_contexts().into_iter().zip(values.chunks(25_000).zip(mask.chunks(25_000))) {
        let mut part = stream(ctx);
        for (values, mask) in values[..20_000].chunks(1999).zip(mask[..20_000].chunks(1999)) {
            let unaligned = [&[0], bytemuck::cast_slice(values)].concat();
            part.push_bytes(&unaligned[1..], Some(mask)).wait().unwrap();
        }
        let rest: [DynArray; 2] =
            [ctx.array(&values[20_000..]).unwrap().into(), ctx.array(&mask[20_000..]).unwrap().into()];
        part.push_array(&rest[0], Some(&rest[1])).wait().unwrap();
        let text = serde_json::to_string(&part.finish().wait().unwrap()).unwrap();
        whole.merge(&serde_json::from_str(&text).unwrap()).unwrap();
    }
    assert_counts(&whole, &kept, values.len() - kept.len());
}

#[test]
fn a_stream_takes_any_true_byte_and_parts_beyond_one_buffer() {
    for ctx in both_sides() {
        let mut truths = ctx.histogram_stream(DType::Bool, Bins::integers(0, 1)).unwrap();
        truths.push_bytes(&[0, 1, 2, 255], None).wait().unwrap();
        assert_eq!(truths.finish().wait().unwrap().counts(), [1, 3]);
    }
    let values: Vec<u64> = (0..2_200_000).collect();
    let mut stream = tiny_gpu().histogram_stream(DType::U64, Bins::even_in(2, 0.0, 4e6)).unwrap();
    stream.push(&values).wait().unwrap();
    assert_eq!(stream.finish().wait().unwrap().counts(), [2_000_000, 200_000]);
}

#[test]
fn a_dropped_push_spoils_the_stream_and_a_refused_one_does_not() {
    let ctx = crate::support::request(treefold::Device::Cpu).threads(1).wait().unwrap();
    let mut stream = ctx.histogram_stream(DType::U16, Bins::integers(0, 1)).unwrap();
    assert!(matches!(stream.push(&[1u8]).wait(), Err(Error::Type(_))));
    assert!(matches!(stream.push_bytes(&[1, 0, 1], None).wait(), Err(Error::Shape(_))));
    assert!(matches!(stream.push_bytes(&[1, 0], Some(&[1, 1])).wait(), Err(Error::Shape(_))));
    assert_eq!(stream.push_array(&cpu().array(&[1u16]).unwrap(), None).wait(), Err(Error::ContextMismatch));
    stream.push(&[1u16]).wait().unwrap();

    let many = vec![0u16; 5_000_000];
    let mut waiting = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(Box::pin(stream.push(&many)).as_mut().poll(&mut waiting).is_pending());
    assert!(stream.finish().wait().unwrap_err().to_string().contains("dropped"));
}

#[test]
fn the_stored_form_is_versioned_and_checked() {
    let text = r#"{"version":1,"edges":["-inf","0.1","2.0"],"counts":[1,2],"below":0,"above":1,"nodata_count":1,"nan_count":1}"#;
    let x = cpu().array(&[0.0, 0.1, 2.0, 3.0, 9.0, f64::NAN]).unwrap();
    let histogram = x.histogram(Bins::edges([f64::NEG_INFINITY, 0.1, 2.0])).nodata(9).wait().unwrap();
    assert_eq!(serde_json::to_string(&histogram).unwrap(), text);
    assert_eq!(serde_json::from_str::<Histogram>(text).unwrap(), histogram);
    let damage = [
        (":1,\"e", ":2,\"e"),
        ("0.1", "3"),
        ("0.1", "NaN"),
        ("0.1", "x"),
        ("[1,2]", "[1]"),
        ("[1,", "[18446744073709551615,"),
    ];
    for (good, bad) in damage {
        assert!(serde_json::from_str::<Histogram>(&text.replace(good, bad)).is_err(), "{bad}");
    }

    let mut large: Histogram = serde_json::from_str(&text.replace("[1,", "[10000000000000000000,")).unwrap();
    large.merge(&histogram).unwrap();
    let before = large.clone();
    assert!(matches!(large.merge(&before), Err(Error::Overflow(_))));
    assert_eq!((large.counts(), &large), (&[10_000_000_000_000_000_001, 4][..], &before));
}

#[test]
fn bad_arguments_are_named() {
    let x = discrete_gpu().array(&[1.0f32, f32::INFINITY]).unwrap();
    let cases = [
        (Bins::even(0), "not 0"),
        (Bins::even(usize::MAX), "1 to 8388608 bins"),
        (Bins::even(3), "1.0 to inf"),
        (Bins::even_in(3, 2.0, 1.0), "2.0 to 1.0"),
        (Bins::even_in(3, f64::NAN, 1.0), "NaN"),
        (Bins::edges([]), "not 0"),
        (Bins::edges([1.0, 3.0, 2.0]), "edge 1 is 3.0"),
        (Bins::edges([1.0, f64::NAN]), "NaN"),
        (Bins::integers(5, 3), "not -1"),
        (Bins::integers(i64::MIN, i64::MAX), "bins"),
        (Bins::integers(i64::MAX, i64::MAX), "within"),
    ];
    for (bins, words) in cases {
        let error = x.histogram(bins).wait().unwrap_err();
        assert!(matches!(&error, Error::Argument(text) if text.contains(words)), "{error}");
    }
    assert!(matches!(x.bincount().wait(), Err(Error::Type(_))));
    assert!(matches!(x.histogram(Bins::integers(0, 1)).nodata_range(2, 1).wait(), Err(Error::Argument(_))));
    assert!(matches!(cpu().array(&[-1, 3]).unwrap().bincount().wait(), Err(Error::Argument(_))));
    assert!(matches!(cpu().array(&[u64::MAX]).unwrap().bincount().wait(), Err(Error::Argument(_))));
    assert!(matches!(cpu().histogram_stream(DType::F32, 10), Err(Error::Argument(_))));
    let of = |bins: Bins| x.histogram(bins).wait().unwrap();
    for other in [Bins::integers(0, 2), Bins::integers(1, 2)] {
        assert!(matches!(of(Bins::integers(0, 1)).merge(&of(other)), Err(Error::Argument(_))));
    }
}
