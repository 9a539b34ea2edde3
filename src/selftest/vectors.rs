//! Dot products, norms, vector updates, the normalisation of rows, and the softmax.

use super::run::{Run, integers, values_of};
use crate::DType::*;
use crate::Result;

const LEN: usize = 1201;

pub(super) async fn vectors(run: &mut Run) -> Result<()> {
    let (first, second) = (integers(LEN, -50, 50, 1), integers(LEN, -50, 50, 2));
    let (x, mut y) = (run.array(F32, &[LEN], &first)?, run.array(F32, &[LEN], &second)?);
    let dot = [first.iter().zip(&second).map(|(x, y)| x * y).sum()];
    run.exact("dot product", x.dot(&y).await.map(|total| vec![total.to_f64()]), &dot);
    run.exact("exact dot product", x.dot(&y).exact().await.map(|total| vec![total.to_f64()]), &dot);

    // Each of the kernel's three scales, and subnormals.
    for (size, scale) in [("huge", 1e20), ("plain", 1.0), ("tiny", 1e-25), ("subnormal", f32::from_bits(1).into())] {
        let norm = values_of(run.array(F32, &[2], &[3.0 * scale, 4.0 * scale])?.nrm2().to_array()).await;
        run.close(&format!("nrm2 of {size} values"), norm.map(|norm| vec![norm[0] / scale]), &[5.0], 1e-6);
    }

    let updated = run.ctx.axpy(2.0, &x, y.view_mut().vector(LEN, 0, -1)?).map(|()| y);
    let expected: Vec<f64> = second.iter().zip(first.iter().rev()).map(|(y, x)| 2.0 * x + y).collect();
    run.exact("axpy with a negative increment", values_of(updated).await, &expected);

    let signs: Vec<f64> = (0..2048).map(|at| if at % 2 == 0 { 1.0 } else { -1.0 }).collect();
    let rows = run.array(F32, &[2, 1024], &signs.iter().map(|sign| 1e6 + 3.0 * sign).collect::<Vec<_>>())?;
    run.close("layer norm", values_of(rows.layer_norm().run()).await, &signs, 1e-5);

    // Far beyond the range of `exp`. Each row has 512 of either value, and each column one value twice.
    let high = 1.0 / (1.0 + (-6f64).exp());
    let shares: Vec<f64> = signs.iter().map(|&sign| if sign > 0.0 { high } else { 1.0 - high }).collect();
    run.close("softmax of rows", values_of(rows.softmax(1).map(|shares| shares * 512.0)).await, &shares, 1e-5);
    run.close("softmax of columns", values_of(rows.softmax(0)).await, &[0.5; 2048], 1e-6);
    let (low, nan) = (f64::NEG_INFINITY, f64::NAN);
    let special = run.array(F32, &[4, 2], &[low, -3e38, low, low, 1.0, -low, nan, 1.0])?.softmax(1);
    run.close("softmax of special values", values_of(special).await, &[0.0, 1.0, nan, nan, nan, nan, nan, nan], 1e-6);
    Ok(())
}
