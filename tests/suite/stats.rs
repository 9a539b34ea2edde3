//! Exact statistics, summaries and streams.

use rand::Rng;
use rand::seq::SliceRandom;
use treefold::{Context, DType, Element, Error, Scalar, Summary, Wait};

use crate::reference::{assert_summarises, exact_sum, is_finite};
use crate::support::{all_contexts, both_sides, corpus, cpu, for_each_number, gpu, random_bits, rng, tiny_gpu};

fn stats<T: Element>(ctx: &Context, values: &[T]) -> Summary {
    ctx.array(values).unwrap().stats().wait().unwrap()
}

/// Holds the CPU to the reference, and every GPU path to the CPU's very bits.
#[track_caller]
fn check_on<T: Element>(contexts: &[&Context], values: &[T]) {
    let expected = stats(cpu(), values);
    assert_summarises(&expected, values);
    for ctx in contexts {
        assert_eq!(stats(ctx, values), expected, "{} values on {ctx:?}", values.len());
    }
}

#[test]
fn every_type_is_exact_over_all_its_bit_patterns() {
    fn check<T: Element + bytemuck::Pod>() {
        let mut rng = rng(3);
        for len in [0, 1, 7, 1030, 20_011] {
            let mut values: Vec<T> = random_bits(&mut rng, len);
            values.retain(is_finite);
            check_on(&[tiny_gpu()], &values);
        }
    }
    for_each_number!(check);
    check_on(&[tiny_gpu()], &[true, false, true, true, false]);
}

#[test]
fn floats_are_exact_in_every_band_of_exponents() {
    fn check<T: Element + bytemuck::Pod>() {
        let (fields, fraction_bits) = if T::DTYPE == DType::F32 { (255u64, 23) } else { (2047, 52) };
        let mut rng = rng(4);
        for case in 0..40 {
            let width = [1, 8, 27, 60][case % 4];
            let lowest =
                [0, fields - width].get(case / 4).copied().unwrap_or_else(|| rng.random_range(0..fields - width));
            let value = |_| {
                let (sign, fraction) =
                    (u64::from(case % 3 > 0 && rng.random()), rng.random::<u64>() >> (64 - fraction_bits));
                let bits = sign << (8 * size_of::<T>() - 1)
                    | rng.random_range(lowest..lowest + width) << fraction_bits
                    | fraction;
                bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
            };
            let values: Vec<T> = (0..2500 + case).map(value).collect();
            check_on(&all_contexts()[1..], &values);
            for ctx in both_sides() {
                assert_eq!(ctx.array(&values).unwrap().into_dyn().sum().exact().wait(), Ok(exact_sum(&values).into()));
            }
        }
    }
    for_each_number!(check: f32, f64);
}

#[test]
fn the_largest_terms_do_not_overflow_a_register() {
    fn check<T: Element>(first: T, value: T) {
        // The first values place each window so that the others fill it to the top.
        let len = 4 << 20;
        let values: Vec<T> = (0..len).map(|i| if i % (1 << 16) < 32 { first } else { value }).collect();
        let summary = stats(gpu(), &values);
        assert_eq!(summary, stats(cpu(), &values), "{value:?}");
        assert_eq!(
            summary.mean(),
            stats(cpu(), &values[..2048].iter().map(|_| value).skip(1).chain([first]).collect::<Vec<_>>()).mean()
        );
    }
    check(1.0, 127.99999f32);
    check(-1.0, -128.0 + 64.0 * f64::EPSILON);
    check(u8::MAX, u8::MAX);
    check(i16::MIN, i16::MIN);
    // Its sums are negative multiples of 2^32, whose negation carries.
    check(-1i32 << 25, -1 << 25);
    check(u32::MAX, u32::MAX);
    check(u64::MAX, u64::MAX);
}

#[test]
fn scattered_exponents_stay_within_the_loop_budget_of_old_drivers() {
    fn check<T: Element + bytemuck::Pod>() {
        let mut values: Vec<T> = random_bits(&mut rng(5), (4 << 20) / size_of::<T>());
        values.retain(is_finite);
        assert_eq!(stats(gpu(), &values), stats(cpu(), &values));
    }
    for_each_number!(check: treefold::bf16, f32, f64);
}

#[test]
fn carries_pass_through_words_of_all_ones() {
    // Scattered, so that they go straight to the counters; and with all bits set, as are some words of their squares.
    let mut rng = rng(6);
    let all_ones = |_| f64::from_bits(rng.random_range(1..60u64) << 57 | (u64::MAX >> 12));
    check_on(&all_contexts()[1..], &(0..20_000).map(all_ones).collect::<Vec<_>>());
}

#[test]
fn large_offsets_and_magnitudes_lose_nothing() {
    for ctx in both_sides() {
        let close = stats(ctx, &[10_000_001f32, 10_000_003.0, 10_000_002.0]);
        assert_eq!((close.mean(), close.std(1)), (Some(10_000_002.0), Some(1.0)));
        assert_eq!(stats(ctx, &[0.1f32; 1001]).std(0), Some(0.0));
        assert_eq!(stats(ctx, &[9e19f32, 1.1e20]).std(0), Some((f64::from(1.1e20f32) - f64::from(9e19f32)) / 2.0));
        assert_eq!(stats(ctx, &[3e38f32, 3e38]).mean(), Some(3e38f32.into()));
        let integers = stats(ctx, &[(1i64 << 53) + 1, (1 << 53) + 3]);
        assert_eq!((integers.std(0), integers.integer_sum()), (Some(1.0), Some((1 << 54) + 4)));
        let huge = stats(ctx, &[f64::MAX, -f64::MAX]);
        assert_eq!((huge.variance(0), huge.std(0)), (Some(f64::INFINITY), Some(f64::MAX)));
        assert_eq!(stats(ctx, &[1.0f32]).variance(1), None);
    }
}

#[test]
fn nans_are_counted_and_infinities_are_values() {
    for ctx in both_sides() {
        let nans = stats(ctx, &[f32::from_bits(0xffc0_0000), 1.0, f32::from_bits(0x7f80_0001), 2.0]);
        assert_eq!((nans.count(), nans.nan_count(), nans.mean()), (2, 2, Some(1.5)));
        let wide_nans = stats(ctx, &[f64::from_bits(0x7ff0_0000_0000_0001), f64::INFINITY]);
        assert_eq!((wide_nans.count(), wide_nans.nan_count()), (1, 1));
        let inf = f32::INFINITY;
        let infinite = stats(ctx, &[1.0, inf, 3.0]);
        assert_eq!((infinite.mean(), infinite.min()), (Some(f64::INFINITY), Some(Scalar::Float(1.0))));
        assert!(infinite.std(0).unwrap().is_nan());
        assert_eq!(infinite, stats(cpu(), &[inf, 3.0, 1.0]));
        assert!(stats(ctx, &[1.0, inf, -inf]).mean().unwrap().is_nan());
    }
}

#[test]
fn nodata_and_masks_leave_values_out() {
    let mut rng = rng(6);
    let values: Vec<f32> =
        (0..30_001).map(|i| if i % 50 == 0 { f32::NAN } else { rng.random_range(-20..20) as f32 / 4.0 }).collect();
    let mask: Vec<bool> = values.iter().map(|_| rng.random_ratio(3, 4)).collect();
    let unmasked = || values.iter().zip(&mask).filter(|pair| *pair.1).map(|pair| *pair.0);
    let kept: Vec<f32> = unmasked().filter(|value| *value < -1.0 || *value > 2.25).collect();
    let nans = unmasked().filter(|value| value.is_nan()).count();
    for ctx in all_contexts() {
        let (x, m) = (ctx.array(&values).unwrap(), ctx.array(&mask).unwrap());
        let summary = x.stats().nodata_range(-1.0, 2.25).mask(&m).wait().unwrap();
        assert_summarises(&summary, &kept);
        assert_eq!(
            (summary.nan_count(), summary.nodata_count()),
            (nans as u64, (values.len() - kept.len() - nans) as u64)
        );
    }
}

#[test]
fn nodata_is_read_in_the_type_of_the_array() {
    fn dropped<T: Element>(ctx: &Context, values: &[T], nodata: impl Into<Scalar>) -> u64 {
        ctx.array(values).unwrap().stats().nodata(nodata).wait().unwrap().nodata_count()
    }
    for ctx in both_sides() {
        assert_eq!(dropped(ctx, &[-9999.9f32, 1.0], -9999.9), 1);
        assert_eq!(dropped(ctx, &[0.0f32, -0.0, 1e-45], 0), 2);
        assert_eq!(dropped(ctx, &[f32::INFINITY, f32::NAN], 1e300), 0);
        assert_eq!(dropped(ctx, &[f32::NAN], f32::NAN), 0);
        assert_eq!(dropped(ctx, &[1u16, 55_537, 0], -9999), 0);
        assert_eq!(dropped(ctx, &[88i8, -11, -128], -128.0), 1);
        assert_eq!(dropped(ctx, &[1i8, 2], 1.5), 0);
        assert_eq!(dropped(ctx, &[u64::MAX, u64::MAX - 1, 0], u64::MAX), 1);
        assert_eq!(dropped(ctx, &[-1e300, 1e300], -1e300), 1);
    }
}

#[test]
fn wrong_masks_and_ranges_are_refused() {
    let x = cpu().array(&[1f32, 2.0]).unwrap();
    assert!(matches!(x.stats().mask(cpu().array(&[true]).unwrap()).wait(), Err(Error::Shape(_))));
    assert!(matches!(x.stats().mask(&x).wait(), Err(Error::Type(_))));
    assert_eq!(x.stats().mask(gpu().array(&[true, true]).unwrap()).wait(), Err(Error::ContextMismatch));
    assert!(matches!(x.stats().nodata_range(2, 1).wait(), Err(Error::Argument(_))));
}

#[test]
fn any_chunking_and_order_gives_the_same_bits() {
    let mut rng = rng(7);
    let mut values: Vec<f32> = (0..200_000).map(|_| rng.random_range(-30.0f32..30.0).exp() - 1.0).collect();
    values[17] = f32::NAN;
    let whole = stats(cpu(), &values);
    for ctx in all_contexts() {
        values.shuffle(&mut rng);
        let (mut stream, mut parts, mut rest) = (ctx.stats_stream(DType::F32), Vec::new(), &values[..]);
        while !rest.is_empty() {
            let (chunk, tail) =
                rest.split_at(rest.len().min(rng.random_range(0..1 << rng.clone().random_range(1..17))));
            match rng.random_range(0..3) {
                0 => stream.push(chunk).wait(),
                1 => stream.push_masked(chunk, &vec![true; chunk.len()]).wait(),
                _ => stream.push_array(&ctx.array(chunk).unwrap(), None).wait(),
            }
            .unwrap();
            parts.push(stats(both_sides()[parts.len() % 2], chunk));
            rest = tail;
        }
        assert_eq!(stream.finish().wait().as_ref(), Ok(&whole));
        while parts.len() > 1 {
            let part = parts.swap_remove(rng.random_range(0..parts.len()));
            let other = rng.random_range(0..parts.len());
            parts[other].merge(&part).unwrap();
        }
        assert_eq!(parts[0], whole);
    }
}

#[test]
fn a_stream_takes_more_than_a_buffer_in_bounded_memory() {
    let ctx = crate::support::request(treefold::Device::Gpu).limits(treefold::Limits::Tiny).wait().unwrap();
    let values: Vec<u32> = (0..5_000_000).collect();
    let refused = ctx.array(&values).unwrap_err();
    assert!(matches!(&refused, Error::TooLarge(message) if message.contains("stats_stream")), "{refused}");
    let mut stream = ctx.stats_stream(DType::U32).nodata(0);
    stream.push_all([&values, &values]).wait().unwrap();
    let summary = stream.finish().wait().unwrap();
    assert_eq!((summary.count(), summary.nodata_count(), summary.mean()), (9_999_998, 2, Some(2_500_000.0)));
    let counters = ctx.counters();
    assert!(counters.bytes_in_use + counters.bytes_pooled < 12 << 20, "{counters:?}");
}

#[test]
fn a_stream_refuses_wrong_pieces_and_goes_on() {
    for ctx in both_sides() {
        let mut stream = ctx.stats_stream(DType::U16);
        assert!(matches!(stream.push(&[1f32]).wait(), Err(Error::Type(_))));
        assert!(matches!(stream.push_bytes(&[1, 2, 3], None).wait(), Err(Error::Shape(_))));
        assert!(matches!(stream.push_masked(&[1u16, 2], &[true]).wait(), Err(Error::Shape(_))));
        let unaligned = [0u8, 7, 0, 9, 0];
        stream.push_bytes(&unaligned[1..], Some(&[255, 0])).wait().unwrap();
        stream.push(&[3u16]).wait().unwrap();
        assert_summarises(&stream.finish().wait().unwrap(), &[7u16, 3]);
    }
}

#[test]
fn a_push_dropped_half_way_fails_the_stream() {
    let ctx = Context::new(treefold::Device::Cpu).threads(1).wait().unwrap();
    let mut stream = ctx.stats_stream(DType::U8);
    assert!(futures_util::FutureExt::now_or_never(stream.push(&vec![1u8; 20 << 20])).is_none());
    assert!(matches!(stream.finish().wait(), Err(Error::Argument(message)) if message.contains("dropped")));
}

/// Format 1, which every later release must read.
const STORED: &str = concat!(
    r#"{"version":1,"dtype":"float32","count":2,"nodata_count":1,"nan_count":1,"#,
    r#""min":"-3.0","max":"1.5","sum":"-0x180000000p-32","sum_of_squares":"0xb40000000p-32"}"#
);

#[test]
fn the_stored_form_of_a_summary_is_stable() {
    let summary = cpu().array(&[1.5f32, 9.0, f32::NAN, -3.0]).unwrap().stats().nodata(9).wait().unwrap();
    assert_eq!(serde_json::to_string(&summary).unwrap(), STORED);
    assert_eq!(serde_json::from_str::<Summary>(STORED).unwrap(), summary);
}

#[test]
fn summaries_of_every_type_survive_storage() {
    fn check<T: Element + bytemuck::Pod>() {
        for len in [0, 1, 3, 3000] {
            let summary = stats::<T>(cpu(), &random_bits(&mut rng(8), len));
            assert_eq!(serde_json::from_str::<Summary>(&serde_json::to_string(&summary).unwrap()).unwrap(), summary);
        }
    }
    for_each_number!(check);
}

#[test]
fn damaged_summaries_are_refused() {
    let damage = [
        (r#""version":1"#, r#""version":2"#, "format 2"),
        ("float32", "float24", "float24"),
        (r#""count":2"#, r#""count":0"#, "count"),
        ("-3.0", "0.1", "not a value"),
        ("-3.0", "2.0", "contradict"),
        ("0xb4", "0x04", "contradict"),
        ("0xb4", "0xz4", "hexadecimal"),
        ("0000p-32\"}", "0000p2147483616\"}", "in range"),
    ];
    for (good, bad, cause) in damage {
        let error = serde_json::from_str::<Summary>(&STORED.replace(good, bad)).unwrap_err();
        assert!(error.to_string().contains(cause), "{bad}: {error}");
    }
    let mut summary = Summary::empty(DType::F32);
    assert!(matches!(summary.merge(&Summary::empty(DType::U8)), Err(Error::Type(_))));
}

#[test]
fn nist_numerical_accuracy_sets_match() {
    // NumAcc2 to 4 are a middle value and 500 pairs around it, with a certified std of 0.1.
    for middle in [1.2, 1_000_000.2, 10_000_000.2f64] {
        let pair = [-0.1, 0.1].map(|step| format!("{:.1}", middle + step).parse::<f64>().unwrap());
        let values = [vec![middle], pair.repeat(500)].concat();
        check_on(&[gpu(), tiny_gpu()], &values);
        assert!((stats(gpu(), &values).std(1).unwrap() - 0.1).abs() < 1e-9);
    }
}

#[test]
#[ignore = "it reads the public files in the folder that TREEFOLD_CORPUS names"]
fn the_corpus_of_nist_sets_matches() {
    let corpus = corpus();
    let read = |path: &str| std::fs::read_to_string(corpus.join(path)).unwrap();
    let sets: serde_json::Map<_, _> = serde_json::from_str(&read("expected/nist.json")).unwrap();
    assert!(!sets.is_empty());
    for (name, set) in sets {
        let text = read(&format!("nist/{name}"));
        let lines = text.lines().skip(set["first_data_line"].as_u64().unwrap() as usize - 1);
        let numbers: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
        let wide: Vec<f64> = numbers.iter().map(|number| number.parse().unwrap()).collect();
        let narrow: Vec<f32> = wide.iter().map(|&value| value as f32).collect();
        for ctx in all_contexts() {
            for (summary, expected) in [(stats(ctx, &wide), &set["as_f64"]), (stats(ctx, &narrow), &set["as_f32"])] {
                assert_eq!(
                    (Some(summary.count()), summary.mean()),
                    (expected["count"].as_u64(), expected["mean"].as_f64()),
                    "{name}"
                );
                let ulps = summary.std(1).unwrap().to_bits().abs_diff(expected["std"].as_f64().unwrap().to_bits());
                assert!(ulps <= 1, "{name}: std is off by {ulps} ulp");
            }
        }
    }
}
