//! Constants, ranges, random numbers and joins.

use treefold::DType::{self, *};
use treefold::{Array, DynArray, Error, Wait};

use super::plain::{Plain, Value, format_of};
use crate::support::{both_sides, cpu, gpu, rng, tiny_gpu};

#[test]
fn constants_and_identities() {
    for ctx in both_sides() {
        for dtype in [Bool, I16, BF16, F64] {
            Plain::from_fn(dtype, &[3, 7], |_| Value::Int(1))
                .assert_is(&ctx.full_dyn(dtype, &[3, 7], 1).unwrap(), "full");
            let identity = Plain::from_fn(dtype, &[5, 5], |at| Value::Int((at[0] == at[1]).into()));
            identity.assert_is(&ctx.identity_dyn(dtype, 5).unwrap(), "identity");
        }
        // Large enough for huge pages on the host.
        let mut large = ctx.full([5_000_001], 3u8).unwrap();
        large.set(&[-1], 4).unwrap();
        assert_eq!(large.sum().wait(), Ok(15_000_004));
        assert_eq!(ctx.zeros::<u64>([]).unwrap().to_vec().wait().unwrap(), [0]);
        assert!(ctx.identity::<f32>(0).unwrap().to_vec().wait().unwrap().is_empty());
    }
}

#[test]
fn ranges_are_exact() {
    for ctx in both_sides() {
        assert!(ctx.range(-7, 200_000, 3).unwrap().to_vec().wait().unwrap().into_iter().eq((-7..200_000).step_by(3)));
        assert_eq!(
            ctx.range(u64::MAX - 2, u64::MAX, 1).unwrap().to_vec().wait().unwrap(),
            [u64::MAX - 2, u64::MAX - 1]
        );
        assert_eq!(ctx.range(i64::MAX, i64::MIN, i64::MIN).unwrap().to_vec().wait().unwrap(), [i64::MAX, -1]);
        assert_eq!(ctx.range_dyn(U8, 255, -1, -85).unwrap().to_bytes().wait().unwrap(), [255, 170, 85, 0]);
        assert!(ctx.range(3, 3, 1).unwrap().is_empty() && ctx.range(1.0, 0.0, 0.5).unwrap().is_empty());
        assert_eq!(ctx.range(1f32, 0.0, -0.25).unwrap().to_vec().wait().unwrap(), [1.0, 0.75, 0.5, 0.25]);
        // numpy.linspace(0.1, 0.7, 4)
        assert_eq!(ctx.linspace::<f64>(0.1, 0.7, 4).unwrap().to_vec().wait().unwrap(), [0.1, 0.3, 0.5, 0.7]);
        assert_eq!(ctx.linspace::<f32>(2.0, 5.0, 1).unwrap().to_vec().wait().unwrap(), [2.0]);
    }
}

#[test]
fn impossible_requests_are_errors() {
    let ctx = cpu();
    assert!(matches!(ctx.range(0, 5, 0), Err(Error::Argument(_))));
    assert!(matches!(ctx.range(0.0, f64::NAN, 1.0), Err(Error::Argument(_))));
    assert!(matches!(ctx.linspace::<f32>(0.0, f64::INFINITY, 3), Err(Error::Argument(_))));
    assert!(matches!(ctx.range_dyn(U8, 0, 257, 1), Err(Error::Overflow(_))));
    assert!(matches!(ctx.full_dyn(I8, &[1], 128), Err(Error::Overflow(_))));
    assert!(matches!(ctx.range_dyn(I32, 0, 5, 0.5), Err(Error::Type(_))));
    assert!(matches!(ctx.uniform_dyn(I32, &[1], 0), Err(Error::Type(_))));
    assert!(matches!(ctx.range(0.0, 1e300, 1.0), Err(Error::TooLarge(_))));
    assert!(matches!(ctx.identity::<f32>(usize::MAX), Err(Error::TooLarge(_))));
    assert!(matches!(tiny_gpu().zeros::<f32>([1 << 23]), Err(Error::TooLarge(_))));
    assert!(matches!(tiny_gpu().linspace::<f32>(0.0, 1.0, 1 << 23), Err(Error::TooLarge(_))));
}

/// Threefry-2x32-20, as its paper gives it.
fn threefry(counter: [u32; 2], key: [u32; 2]) -> [u32; 2] {
    let keys = [key[0], key[1], 0x1bd1_1bda ^ key[0] ^ key[1]];
    let mut x = [counter[0].wrapping_add(key[0]), counter[1].wrapping_add(key[1])];
    for round in 0..20 {
        x[0] = x[0].wrapping_add(x[1]);
        x[1] = x[1].rotate_left([13, 15, 26, 6, 17, 29, 16, 24][round % 8]) ^ x[0];
        if round % 4 == 3 {
            let turn = round / 4 + 1;
            x = [x[0].wrapping_add(keys[turn % 3]), x[1].wrapping_add(keys[(turn + 1) % 3]).wrapping_add(turn as u32)];
        }
    }
    x
}

#[test]
fn uniform_numbers_have_the_same_bits_everywhere() {
    // The published answer.
    assert_eq!(threefry([0x243f_6a88, 0x85a3_08d3], [0x1319_8a2e, 0x0370_7344]), [0xc492_3a9c, 0x483d_f7a0]);
    for dtype in [F32, F16, BF16, F64] {
        let digits = format_of(dtype).0;
        let expected = Plain::from_fn(dtype, &[3, 30_001], |at| {
            let [lo, hi] = threefry([(at[0] * 30_001 + at[1]) as u32, 0], [5, 0x8000_0001]).map(u64::from);
            let bits = if dtype == F64 { hi << 32 | lo } else { lo << 32 };
            Value::Real((bits >> (64 - digits)) as f64 / 2f64.powi(digits))
        });
        for ctx in both_sides() {
            expected.assert_is(&ctx.uniform_dyn(dtype, &expected.shape, 0x8000_0001_0000_0005).unwrap(), "uniform");
        }
    }
}

#[test]
fn normal_numbers_are_normal() {
    const LEN: usize = 200_000;
    let sample = |ctx: &treefold::Context, dtype: DType| -> Vec<f64> {
        Plain::read(&ctx.normal_dyn(dtype, &[LEN], 7).unwrap()).values.into_iter().map(Value::real).collect()
    };
    let (on_cpu, on_gpu) = (sample(cpu(), F32), sample(tiny_gpu(), F32));
    assert!(on_cpu.iter().zip(&on_gpu).all(|(a, b)| (a - b).abs() < 1e-5));
    for values in [on_gpu, sample(tiny_gpu(), F64)] {
        // Within four standard errors of the distribution function, and of no correlation between neighbours.
        for (limit, share) in [(-3.0, 0.00135f64), (-1.0, 0.158_655), (0.0, 0.5), (0.5, 0.691_462), (2.0, 0.977_25)] {
            let found = values.iter().filter(|&&value| value < limit).count() as f64 / LEN as f64;
            assert!((found - share).abs() < 4.0 * (share * (1.0 - share) / LEN as f64).sqrt(), "{found} below {limit}");
        }
        assert!(values.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>().abs() < 4.0 * (LEN as f64).sqrt());
    }
}

#[test]
fn concat_and_stack_on_each_axis() {
    for ctx in both_sides() {
        for axis in 0..2 {
            let shape = |extent: usize| if axis == 0 { [extent, 5] } else { [5, extent] };
            let parts = [(U8, 3), (U8, 0), (I8, 6)]
                .map(|(dtype, extent)| Plain::random(&mut rng(1), dtype, &shape(extent), 100));
            let expected = Plain::from_fn(I16, &shape(9), |at| {
                let mut within = at.to_vec();
                within[axis] -= if at[axis] < 3 { 0 } else { 3 };
                parts[if at[axis] < 3 { 0 } else { 2 }].at(&within)
            });
            let arrays = parts.each_ref().map(|part| part.on(ctx));
            expected.assert_is(&DynArray::concat(&arrays.each_ref(), axis as isize).unwrap(), "concat");
        }
        // More parts than a device has bindings.
        let parts: Vec<_> = (0..20).map(|part| ctx.array(&[part, part + 20]).unwrap() + 1).collect();
        let stacked = Array::stack(&parts.iter().collect::<Vec<_>>(), -1).unwrap();
        assert_eq!(stacked.shape(), [2, 20]);
        assert!(stacked.to_vec().wait().unwrap().into_iter().eq(1..41));
    }
    let zeros = |shape: &[usize]| cpu().zeros::<f32>(shape).unwrap();
    assert!(matches!(DynArray::concat(&[], 0), Err(Error::Argument(_))));
    assert!(matches!(Array::concat(&[&zeros(&[2, 3]), &zeros(&[2, 4])], 0), Err(Error::Shape(_))));
    assert!(matches!(Array::stack(&[&zeros(&[2]), &zeros(&[2, 1])], 0), Err(Error::Shape(_))));
    assert_eq!(Array::concat(&[&zeros(&[1]), &gpu().zeros([1]).unwrap()], 0).unwrap_err(), Error::ContextMismatch);
}

#[cfg(feature = "ndarray-0-17")]
#[test]
fn ndarray_arrays_of_any_layout_go_there_and_back() {
    let cube = ndarray::Array3::from_shape_fn((3, 4, 5), |(i, j, k)| (100 * i + 10 * j + k) as i32);
    let views = [cube.view(), cube.t(), cube.slice(ndarray::s![1.., .., ..]), cube.slice(ndarray::s![.., ..;-2, 1..])];
    for ctx in both_sides() {
        let back = |array: treefold::Result<Array<i32>>| array.unwrap().to_ndarray().wait().unwrap();
        for view in views {
            assert_eq!(back(ctx.array_from_ndarray(view)), view.into_dyn());
            assert_eq!(back(ctx.array_from_ndarray(view.to_owned())), view.into_dyn());
        }
        let middle = cube.clone().slice_move(ndarray::s![1, .., ..]);
        assert_eq!(back(ctx.array_from_ndarray(&middle)), middle.view().into_dyn());
        assert_eq!(back(ctx.array_from_ndarray(cube.clone().slice_move(ndarray::s![1, .., ..]))), middle.into_dyn());
    }
}
