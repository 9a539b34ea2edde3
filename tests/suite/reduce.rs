//! Whole-array reductions.

use rand::Rng;
use treefold::{Context, Device, DeviceClass, Element, Error, ReductionOp, Scalar, Wait, f16};

use crate::reference::{exact_sum, is_finite};
use crate::support::{
    all_contexts, both_sides, cpu, discrete_gpu, for_each_number, gpu, random_bits, request, rng, tiny_gpu,
};

#[test]
fn ops_print_and_parse() {
    for op in [ReductionOp::Sum, ReductionOp::Min, ReductionOp::Max, ReductionOp::Product] {
        assert_eq!(op.to_string().to_uppercase().parse(), Ok(op));
    }
    assert!(matches!("mode".parse::<ReductionOp>(), Err(Error::Argument(message)) if message.contains("mode")));
}

#[test]
fn sums_of_ones_pass_the_precision_of_f32_and_the_default_binding() {
    for ctx in [cpu(), gpu()] {
        for len in [20_000_001, 33_554_433] {
            let ones = ctx.array(vec![1f32; len]).unwrap();
            assert_eq!(ones.sum().wait(), Ok(len as f64));
            assert_eq!(ones.stats().wait().unwrap().mean(), Some(1.0));
        }
    }
}

#[test]
fn the_element_past_the_dispatch_limit_counts() {
    let mut values = vec![0f32; 65_535 * 256];
    values.push(7.0);
    for ctx in [cpu(), gpu(), discrete_gpu()] {
        let x = ctx.array(&values).unwrap();
        assert_eq!((x.sum().wait(), x.max().wait(), x.argmax().wait()), (Ok(7.0), Ok(7.0), Ok(65_535 * 256)));
    }
}

#[test]
fn nothing_past_the_end_is_read() {
    for ctx in all_contexts() {
        for n in [1u32, 2, 3, 63, 65, 255, 257, 1025] {
            let total = n * (n + 1) / 2;
            assert_eq!(
                ctx.array((1..=n).map(|i| i as f32).collect::<Vec<_>>()).unwrap().sum().wait(),
                Ok(total.into())
            );
            assert_eq!(ctx.array((1..=n as u16).collect::<Vec<_>>()).unwrap().sum().wait(), Ok(total.into()));
            assert_eq!(ctx.array(vec![1u8; n as usize]).unwrap().sum().wait(), Ok(n.into()));
        }
    }
}

#[test]
fn an_exact_sum_survives_cancellation_in_any_order() {
    let mut values = [1e8f32, 1.5, -1e8].repeat(1_000_000);
    for _ in 0..2 {
        for ctx in all_contexts() {
            assert_eq!(ctx.array(&values).unwrap().sum().exact().wait(), Ok(1_500_000.0));
        }
        values.sort_by(f32::total_cmp);
    }
}

#[test]
fn a_plain_sum_is_accurate_and_repeatable() {
    let mut rng = rng(1);
    let values: Vec<f32> = (0..1_000_003).map(|_| rng.random()).collect();
    let expected: f64 = values.iter().map(|&value| f64::from(value)).sum();
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap();
        let sum = x.sum().wait().unwrap();
        assert!((sum - expected).abs() < 2e-7 * expected, "{sum} against {expected} on {ctx:?}");
        assert_eq!(x.sum().wait(), Ok(sum));
    }
}

#[test]
fn nan_propagates_unless_skipped() {
    for ctx in both_sides() {
        for nan in [f32::NAN.to_bits(), 0xffc0_0000, 0x7f80_0001].map(f32::from_bits) {
            let x = ctx.array(&[nan, 1.0, nan, 2.0]).unwrap();
            for (op, skipping) in [("sum", 3.0), ("min", 1.0), ("max", 2.0), ("product", 2.0)] {
                assert!(x.reduce(op.parse().unwrap()).wait().unwrap().is_nan(), "{op}");
                assert_eq!(x.reduce(op.parse().unwrap()).skip_nan().wait(), Ok(skipping), "{op}");
            }
            assert!(x.sum().exact().wait().unwrap().is_nan());
            assert_eq!(x.sum().exact().skip_nan().wait(), Ok(3.0));
        }
        let x = ctx.array(&[3.0, f32::NAN, 1.0, 5.0]).unwrap();
        assert_eq!((x.argmax().wait(), x.argmin().wait()), (Ok(1), Ok(1)));
        assert_eq!((x.argmax().skip_nan().wait(), x.argmin().skip_nan().wait()), (Ok(3), Ok(2)));
        assert_eq!(ctx.array(&[f32::NAN; 5]).unwrap().max().skip_nan().wait(), Err(Error::Empty));
    }
}

#[test]
fn extremes_need_no_starting_value() {
    let inf = f32::INFINITY;
    for ctx in all_contexts() {
        let array = |values: &[f32]| ctx.array(values).unwrap();
        assert_eq!(array(&[-40_000.0, -50_000.0]).max().wait(), Ok(-40_000.0));
        assert_eq!(array(&[inf, inf]).min().wait(), Ok(f64::INFINITY));
        assert_eq!(array(&[-inf]).argmax().wait(), Ok(0));
        assert_eq!(array(&[-0.0; 8193]).max().wait().map(f64::to_bits), Ok((-0f64).to_bits()));
        assert_eq!(array(&[-0.0, 0.0]).argmax().wait(), Ok(0));
        assert_eq!(array(&vec![4.0; 100_000]).argmax().wait(), Ok(0));
        assert_eq!(ctx.array(&[0u32; 9]).unwrap().argmax().wait(), Ok(0));
    }
}

#[test]
fn sums_are_wider_than_their_elements() {
    for ctx in both_sides() {
        assert_eq!(ctx.array(vec![65_535u16; 70_000]).unwrap().sum().wait(), Ok(4_587_450_000));
        assert_eq!(ctx.array(vec![f16::ONE; 100_000]).unwrap().sum().wait(), Ok(100_000.0));
        assert_eq!(ctx.array(vec![3e38f32; 64]).unwrap().sum().wait(), Ok(64.0 * f64::from(3e38f32)));
        assert_eq!(ctx.array(&[1.0, f32::INFINITY, 3.0]).unwrap().sum().wait(), Ok(f64::INFINITY));
        assert!(ctx.array(&[f64::NEG_INFINITY, 1.0, f64::INFINITY]).unwrap().sum().wait().unwrap().is_nan());
        assert_eq!(ctx.array(&[i64::MAX, i64::MAX, -i64::MAX]).unwrap().sum().wait(), Ok(i64::MAX));
        let overflow = ctx.array(&[u64::MAX, 1]).unwrap().sum().wait();
        assert!(matches!(overflow, Err(Error::Overflow(message)) if message.contains("18446744073709551616")));
    }
}

#[test]
fn empty_arrays_have_identities_and_no_extremes() {
    for ctx in both_sides() {
        let x = ctx.array::<f32>(&[]).unwrap();
        assert_eq!((x.sum().wait(), x.sum().exact().wait(), x.product().wait()), (Ok(0.0), Ok(0.0), Ok(1.0)));
        assert_eq!((x.min().wait(), x.argmax().wait()), (Err(Error::Empty), Err(Error::Empty)));
        assert_eq!((x.all().wait(), x.any().wait(), x.count_nonzero().wait()), (Ok(true), Ok(false), Ok(0)));
        assert_eq!(x.product().to_array().unwrap().to_vec().wait(), Ok(vec![1.0]));
        assert_eq!(x.max().to_array().err(), Some(Error::Empty));
    }
}

#[test]
fn truth_reductions_count_what_is_not_zero() {
    for ctx in both_sides() {
        let truths: Vec<bool> = (0..70_001).map(|i| i % 7 == 0).collect();
        let x = ctx.array(&truths).unwrap();
        assert_eq!((x.all().wait(), x.any().wait(), x.sum().wait()), (Ok(false), Ok(true), Ok(10_001)));
        assert_eq!(ctx.array(&[0.0, -0.0, f32::NAN, 1e-45]).unwrap().count_nonzero().wait(), Ok(2));
        assert_eq!(ctx.array(&[1i64 << 32, -1, i64::MIN]).unwrap().all().wait(), Ok(true));
    }
}

#[test]
fn float_products_neither_overflow_nor_underflow_on_the_way() {
    fn check<T: Element<Wide = f64>>(ctx: &Context, large: f64, tolerance: f64) {
        let mut rng = rng(2);
        let near_one: Vec<T> =
            (0..20_001).map(|_| Scalar::from(rng.random_range(-0.01f64..0.01).exp()).cast()).collect();
        let expected: f64 = near_one.iter().map(|&value| value.into().to_f64()).product();
        let of = |value: f64| Scalar::from(value).cast::<T>();
        // The small factor is subnormal.
        let values = [vec![of(-large); 3001], near_one, vec![of(0.0625 / large); 3001], vec![of(16.0); 3001]].concat();
        let product = ctx.array(&values).unwrap().product().wait().unwrap();
        assert!((product + expected).abs() < tolerance * expected, "{product} against {expected} on {ctx:?}");
        let product_of =
            |values: &[f64]| ctx.array(values.iter().map(|&v| of(v)).collect::<Vec<_>>()).unwrap().product().wait();
        assert_eq!(product_of(&[large, -0.0, large]).map(f64::to_bits), Ok((-0f64).to_bits()));
        assert_eq!(product_of(&[f64::INFINITY, -1.0 / large]), Ok(f64::NEG_INFINITY));
        assert_eq!(product_of(&[large; 20]), Ok(f64::INFINITY));
        assert!(product_of(&[0.0, f64::INFINITY]).unwrap().is_nan());
    }
    for ctx in all_contexts() {
        check::<f32>(ctx, 2f64.powi(127), 1e-4);
        check::<f64>(ctx, 2f64.powi(1023), 1e-13);
    }
}

#[test]
fn every_type_agrees_with_plain_loops() {
    fn check<T: Element + bytemuck::Pod>() {
        let mut values: Vec<T> = random_bits(&mut rng(T::DTYPE.size() as u64), 40_003);
        values.retain(is_finite);
        let first = |better: fn(&T, &T) -> bool| {
            (0..values.len()).reduce(|a, b| if better(&values[b], &values[a]) { b } else { a })
        };
        let (least, greatest) = (first(T::lt).unwrap(), first(T::gt).unwrap());
        for ctx in both_sides() {
            let x = ctx.array(&values).unwrap().into_dyn();
            assert_eq!(x.argmin().wait(), Ok(least as u64), "{x:?}");
            assert_eq!(x.max().wait(), Ok(values[greatest].into()), "{x:?}");
            let integers = values.iter().filter_map(|&value| value.into().to_integer());
            if T::DTYPE.is_float() {
                assert_eq!(x.sum().exact().wait(), Ok(exact_sum(&values).into()), "{x:?}");
                continue;
            }
            match (x.sum().wait(), integers.clone().sum::<i128>()) {
                (Ok(sum), expected) => assert_eq!(sum.to_integer(), Some(expected), "{x:?}"),
                (Err(error), expected) => {
                    assert!(T::DTYPE.size() == 8 && error.to_string().contains(&expected.to_string()))
                }
            }
            // Odd factors, or the product would soon be zero.
            let odd: Vec<T> = integers.clone().map(|value| Scalar::from(value as u64 | 1).cast()).collect();
            let expected = integers.fold(1u64, |product, value| product.wrapping_mul(value as u64 | 1));
            assert_eq!(ctx.array(odd).unwrap().into_dyn().product().wait().map(Scalar::cast), Ok(expected), "{x:?}");
        }
    }
    for_each_number!(check);
}

#[test]
fn a_result_can_stay_on_the_device() {
    let values: Vec<i32> = (0..300_000).map(|i| i % 1000 - 600).collect();
    let sum: i64 = values.iter().map(|&value| i64::from(value)).sum();
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap();
        assert_eq!(x.sum().to_array().unwrap().to_vec().wait(), Ok(vec![sum]));
        assert_eq!(x.min().to_array().unwrap().to_vec().wait(), Ok(vec![-600]));
        let y = ctx.array(&[1.5f32, -2.0, 4.0]).unwrap();
        for (op, expected) in [("sum", 3.5), ("max", 4.0), ("product", -12.0)] {
            let result = y.reduce(op.parse().unwrap()).to_array().unwrap();
            assert_eq!((result.shape(), result.to_vec().wait()), (&[][..], Ok(vec![expected])), "{op}");
        }
        assert_eq!(y.sum().exact().to_array().unwrap().to_vec().wait(), Ok(vec![3.5]));
        let wide = ctx.array(&[0.1f64, -3.0, 1e200]).unwrap();
        assert_eq!(wide.min().to_array().unwrap().to_vec().wait(), Ok(vec![-3.0]));
        let product = wide.product().to_array().unwrap().to_vec().wait().unwrap()[0];
        assert!((product / -3e199 - 1.0).abs() < 1e-15, "{product}");
        assert_eq!(wide.sum().to_array().unwrap().to_vec().wait(), Ok(vec![1e200]));
    }
}

#[test]
fn the_neighbours_of_a_view_do_not_count() {
    let values = [2f32, 0.5, -4.0, 8.0, 16.0, 3.0, 5.0, 7.0];
    for ctx in both_sides() {
        for len in 1..values.len() {
            let (view, seen) = (ctx.array(&values).unwrap().slice_axis(0, ..len).unwrap(), &values[..len]);
            assert_eq!(view.product().wait(), Ok(seen.iter().product::<f32>().into()));
            assert_eq!(view.max().wait(), Ok(seen.iter().copied().fold(f32::MIN, f32::max).into()));
        }
    }
}

/// As in Firefox and with DX12's older compiler. Only workgroups wider than a software driver's vectors need barriers.
#[test]
fn wide_workgroups_without_subgroups_join_all_their_invocations() {
    let ctx = request(Device::Gpu).device_class(DeviceClass::Nvidia).optional_features(false).wait().unwrap();
    let values: Vec<i32> = random_bits(&mut rng(21), 50_001);
    let (x, sum) = (ctx.array(&values).unwrap(), values.iter().copied().map(i64::from).sum::<i64>());
    assert_eq!(x.sum().wait(), Ok(sum));
    assert_eq!(x.sum().to_array().unwrap().to_vec().wait(), Ok(vec![sum]));
}

#[test]
fn a_result_on_the_device_joins_more_states_than_one_dispatch_takes() {
    let rows = tiny_gpu().array(&[1i32, 2, 3, 4, 5, 6, 7, 8]).unwrap().broadcast_to([1 << 23, 8]).unwrap();
    assert_eq!(rows.sum().to_array().unwrap().to_vec().wait(), Ok(vec![36 << 23]));
}

#[test]
fn an_exact_sum_sees_an_infinity_among_the_largest_values() {
    let mut values = vec![f32::MAX; 4000];
    values[3999] = f32::INFINITY;
    for ctx in all_contexts() {
        assert_eq!(ctx.array(&values).unwrap().sum().exact().wait(), Ok(f64::INFINITY));
    }
}
