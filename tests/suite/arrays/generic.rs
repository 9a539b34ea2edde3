//! Code that is generic over the element type, and the types that literals take.

use rand::Rng;
use treefold::{Array, Element, Float, Result, Scalar, Wait, bf16, f16};

use crate::support::{cpu, gpu, rng};

fn softmax<T: Float>(x: &Array<T>) -> Result<Array<T>> {
    let powers = ((x - x.max_axis(-1)?.unsqueeze(-1)?) * 0.5).exp()?;
    Ok(&powers / powers.sum_axis(-1)?.unsqueeze(-1)?)
}

fn z_scores<T: Float>(x: &Array<T>) -> Result<Array<T>> {
    Ok((x - x.mean_axis(0)?) / x.std_axis(0, 0)?.maximum(1e-3)?)
}

fn shares<T: Float>(x: &Array<T>) -> Result<Array<T>> {
    let mut magnitudes = x.greater(0.0)?.select(x, 0.25)?;
    magnitudes /= magnitudes.sum().wait()?;
    Ok(magnitudes)
}

fn check<T: Float>(ctx: &treefold::Context, tolerance: f64) {
    const SIDE: usize = 6;
    let mut rng = rng(1);
    let values: Vec<f64> = (0..SIDE * SIDE).map(|_| f64::from(rng.random_range(-16..16)) / 8.0).collect();
    let x = ctx.array(&values).unwrap().cast::<T>().unwrap().reshape([SIDE, SIDE]).unwrap();
    let row = |at: usize| values[at / SIDE * SIDE..][..SIDE].iter();
    let column = |at: usize| values[at % SIDE..].iter().step_by(SIDE);
    let mean = |at| column(at).sum::<f64>() / SIDE as f64;
    let std = |at| (column(at).map(|value| (value - mean(at)).powi(2)).sum::<f64>() / SIDE as f64).sqrt();
    let magnitude = |&value: &f64| if value > 0.0 { value } else { 0.25 };
    let cases: [(_, &dyn Fn(usize) -> f64); 3] = [
        (softmax(&x), &|at| (values[at] / 2.0).exp() / row(at).map(|value| (value / 2.0).exp()).sum::<f64>()),
        (z_scores(&x), &|at| (values[at] - mean(at)) / std(at)),
        (shares(&x), &|at| magnitude(&values[at]) / values.iter().map(magnitude).sum::<f64>()),
    ];
    for (case, (found, expected)) in cases.into_iter().enumerate() {
        for (at, found) in found.unwrap().to_vec().wait().unwrap().into_iter().enumerate() {
            let (found, expected) = (Into::<Scalar>::into(found).to_f64(), expected(at));
            assert!((found - expected).abs() <= tolerance * expected.abs().max(0.1), "{case}: {found} {expected}");
        }
    }
}

#[test]
fn float_is_the_only_bound_that_generic_code_needs() {
    check::<f64>(cpu(), 1e-14);
    check::<f32>(cpu(), 1e-6);
    check::<f32>(gpu(), 4e-6);
    check::<f16>(cpu(), 1e-2);
    check::<bf16>(cpu(), 8e-2);
}

#[test]
fn literals_take_the_type_of_the_array() -> Result<()> {
    fn plus<T: Element>(x: &Array<T>, value: T) -> Array<T> {
        x + value
    }
    let (bytes, reals) = (cpu().array(&[1u8, 255])?, cpu().array(&[0.1f32, 4.0])?);
    assert_eq!(plus(&(&bytes + 1), 200).to_vec().wait()?, [202, 200]);
    assert_eq!((2.0 * &reals * 0.5).equal(0.1)?.to_vec().wait()?, [true, false]);
    assert_eq!((&reals * 2f32 * 2f64).to_vec().wait()?, [0.4, 16.0]);

    let is_one = bytes.equal(1)?;
    assert_eq!(is_one.select(1.0, 0.0)?.dtype(), f64::DTYPE);
    assert_eq!(is_one.select(1f32, 0.0)?.dtype(), f32::DTYPE);
    assert_eq!(is_one.select(0.0, &reals)?.dtype(), f32::DTYPE);
    assert_eq!(is_one.select(1, 0u16)?.dtype(), u16::DTYPE);
    Ok(())
}
