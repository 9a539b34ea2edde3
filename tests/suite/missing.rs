//! Missing values in views, expressions and writes.

use treefold::{Array, Context, DType, DynArray, Error, Result, Wait, s};

use crate::support::{both_sides, cpu, tiny_gpu};
use crate::untyped::floats;

/// The elements, with a dash for each that has no value.
fn shown(array: impl AsRef<DynArray>) -> String {
    let show = |value: f64| if value.is_nan() { "-".into() } else { value.to_string() };
    floats(&array.as_ref().cast_to(DType::F64).unwrap().filled(f64::NAN).unwrap())
        .into_iter()
        .map(show)
        .collect::<Vec<_>>()
        .join(" ")
}

fn gappy(ctx: &Context) -> Result<Array<i32>> {
    ctx.array(&[1, -9, 3, 4, 5, 6])?.with_nodata(-9)?.with_mask(ctx.array(&[1u8, 1, 1, 0, 7, 1])?)?.reshape([2, 3])
}

#[test]
fn views_and_expressions_carry_them() -> Result<()> {
    for ctx in both_sides() {
        let x = gappy(ctx)?;
        assert_eq!(shown(x.transpose()?.reshape([6])?), "1 - - 5 3 6");
        assert_eq!(shown((&x - 10).eval()?), "-9 - -7 - -5 -4");
        assert_eq!(shown(&x + x.slice(s![1])?.flip(0)?), "7 - - - 10 -");
        assert_eq!(shown(x.is_nan()?), "0 - 0 - 0 0");
        assert_eq!(shown(x.clone().into_dyn().less(1u64 << 40)?), "1 - 1 - 1 1");
        assert_eq!(shown(x.greater(2)?.select(0, x.flip(1)?)?), "3 - 0 - 0 0");
        assert_eq!(shown(x.unmasked().greater(3)?.select(0, &x)?), "1 - 3 0 0 0");
        assert_eq!(shown(x.with_nodata_range(3, 5)?), "1 - - - - 6");
        assert_eq!(shown(x.unmasked().with_mask(x.less(6)?)?), "1 - 3 - 5 -");
        assert_eq!(shown(Array::concat(&[&x.slice(s![0])?, &ctx.array(&[-9])?], 0)?), "1 - 3 -9");
        assert_eq!(x.filled(x.unmasked() * 2)?.to_vec().wait()?, [1, -18, 3, 8, 5, 6]);
        let whole = ctx.array(&[1u8])?.with_nodata(-1)?.into_dyn();
        assert_eq!((whole.is_masked(), whole.filled(f64::NAN)?.dtype()), (false, DType::F64));
    }
    Ok(())
}

#[test]
fn writes_carry_them() -> Result<()> {
    for ctx in both_sides() {
        let (mut x, mut plain) = (gappy(ctx)?, ctx.zeros::<i32>([2, 3])?);
        let before = x.clone();
        x -= 10;
        assert_eq!(shown(&x), "-9 - -7 - -5 -4");
        x.set(&[1, 0], -9)?;
        x.view_mut().slice(s![.., 2])?.assign(before.slice(s![0, ..2])?)?;
        assert_eq!(shown(&x), "-9 - 1 -9 -5 -");
        plain.view_mut().slice(s![1])?.update(|old| Ok(old + before.slice(s![0])?))?;
        assert_eq!(shown(&plain), "0 0 0 1 - 3");
        assert_eq!(shown(&before), "1 - 3 - 5 6");
    }
    Ok(())
}

#[test]
fn statistics_and_streams_leave_them_out() -> Result<()> {
    for ctx in both_sides() {
        let x = gappy(ctx)?;
        let summary = x.stats().nodata(6).wait()?;
        assert_eq!((summary.count(), summary.nodata_count(), summary.sum()), (3, 3, 9.0));
        assert_eq!((x.median().wait()?, x.histogram(2).wait()?.counts()), (4.0, &[2, 2][..]));
        assert_eq!((x.dot(&x.flip(1)?).wait()?, x.asum().wait()?, x.iamax().wait()?), (31, 15, 5));
        assert_eq!(x.matrix_norm(treefold::MatrixNorm::One).wait()?, 9.0);
        let mut stream = ctx.stats_stream(DType::I32);
        stream.push_array(&x, Some(&x.unmasked().less(6)?.into())).wait()?;
        assert_eq!(stream.finish().wait()?, summary);
    }
    Ok(())
}

#[test]
fn nans_can_be_the_nodata_of_one_array_alone() -> Result<()> {
    for ctx in both_sides() {
        let plain = ctx.array(&[1.0, f32::NAN, 2.0])?;
        let x = plain.with_nodata(f32::NAN)?;
        assert_eq!(x.dot(&ctx.array(&[1.0, f32::NAN, 3.0])?).exact().wait()?, 7.0);
        assert!(x.dot(&ctx.array(&[f32::NAN, 1.0, 3.0])?).wait()?.is_nan());
        assert_eq!((x.mean().wait()?, x.stats().wait()?.nodata_count()), (1.5, 1));
        assert_eq!(plain.stats().nodata(f32::NAN).wait()?.nan_count(), 1);
    }
    Ok(())
}

#[test]
fn what_cannot_skip_them_refuses_them() -> Result<()> {
    let x = gappy(cpu())?.cast::<f32>()?;
    let mut masked_output = x.slice(s![.., ..2])?;
    let plain = masked_output.unmasked();
    let errors = [
        x.to_vec().wait().unwrap_err(),
        x.get(&[0, 0]).wait().unwrap_err(),
        x.matmul(&x.transpose()?).unwrap_err(),
        x.layer_norm().run().unwrap_err(),
        x.filled(&x).unwrap_err(),
        cpu().gemm(&plain, &plain).run(&mut masked_output).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.to_string().contains("filled")), "{errors:?}");
    assert_eq!(shown(&masked_output), "1 - - 5");
    let mut foreign = tiny_gpu().zeros::<f32>([2, 3])?;
    assert_eq!((foreign.view_mut().assign(&x), foreign.is_masked()), (Err(Error::ContextMismatch), false));
    assert!(matches!(x.with_mask(&x), Err(Error::Type(_))));
    assert!(matches!(x.with_mask(cpu().array(&[true])?), Err(Error::Shape(_))));
    Ok(())
}
