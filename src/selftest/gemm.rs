//! Matrix products. Their factors are small integers, so every order of addition gives the same bits.

use super::run::{Run, integers, values_of};
use crate::DType::{self, *};
use crate::{DynArray, MatMulOperand, Result};

/// A and B for `batch` products of `m` x `k` by `k` x `n`, and the answer.
fn sample(run: &Run, dtype: DType, [batch, m, n, k]: [usize; 4]) -> Result<(DynArray, DynArray, Vec<f64>)> {
    let low = if dtype.is_unsigned_integer() { 0 } else { -2 };
    let (a, b) = (integers(batch * m * k, low, 2, 1), integers(batch * k * n, low, 2, 2));
    Ok((run.array(dtype, &[batch, m, k], &a)?, run.array(dtype, &[batch, k, n], &b)?, multiply(&a, &b, [m, n, k])))
}

fn multiply(a: &[f64], b: &[f64], [m, n, k]: [usize; 3]) -> Vec<f64> {
    let element = |index: usize| {
        let (line, column) = (index / n, index % n);
        (0..k).fold(0.0, |sum, depth| sum + a[line * k + depth] * b[(line / m * k + depth) * n + column])
    };
    (0..a.len() / k * n).map(element).collect()
}

pub(super) async fn products(run: &mut Run) -> Result<()> {
    for &dtype in run.types(&[F32, F16, BF16, I32, F64, U64]) {
        let (a, b, expected) = sample(run, dtype, [1, 72, 68, 44])?;
        let (name, product) = (format!("product of {dtype} matrices"), values_of(a.matmul(&b)).await);
        // A device may lack 64-bit arithmetic.
        if dtype.size() == 8 { run.close(&name, product, &expected, 0.0) } else { run.exact(&name, product, &expected) }
    }
    for (name, extents) in [
        ("matrix times vector", [1, 68, 1, 516]),
        ("vector times matrix", [1, 1, 68, 516]),
        ("product of great depth", [1, 5, 3, 9001]),
        ("batch of small products", [301, 3, 3, 3]),
    ] {
        let (a, b, expected) = sample(run, F32, extents)?;
        run.exact(name, values_of(a.matmul(&b)).await, &expected);
    }

    let (a, b, product) = sample(run, F32, [1, 37, 35, 33])?;
    let before = integers(product.len(), 1, 9, 3);
    let mut c = run.array(F32, &[37, 35], &before)?;
    let (a, b) = (MatMulOperand::new(a).transposed(), MatMulOperand::new(b).transposed());
    let scaled = run.ctx.gemm(b, a).alpha(2).beta(-1).run(MatMulOperand::new(&mut c).column_major());
    let expected: Vec<_> = product.iter().zip(before).map(|(sum, old)| 2.0 * sum - old).collect();
    run.exact("scaled product of transposes", values_of(scaled.map(|()| c)).await, &expected);

    for (left, right) in [(F32, F16), (U8, I8)] {
        let (a, b, bias) = (integers(37 * 33, 0, 255, 1), integers(33 * 36, -128, 127, 2), integers(36, -99, 99, 3));
        let sums = multiply(&a, &b, [37, 36, 33]);
        let expected: Vec<_> = sums.iter().zip(bias.iter().cycle()).map(|(sum, bias)| (sum + bias).max(0.0)).collect();
        let product = run.array(left, &[37, 33], &a)?.matmul_with(run.array(right, &[33, 36], &b)?);
        let layer = product.bias(run.array(I16, &[36], &bias)?).relu().run();
        run.exact(&format!("layer of {left} and {right}"), values_of(layer).await, &expected);
    }
    #[cfg(feature = "reduce")]
    {
        let offsets = [1.0, 10.0, 2.0, 8.0, 3.0, 6.0, f64::NAN, 8.0];
        let covariance = run.array(F32, &[4, 2], &offsets.map(|offset| 1e6 + offset))?.covariance(0, 1);
        run.close("covariance", values_of(covariance).await, &[1.0, -2.0, -2.0, 8.0 / 3.0], 1e-6);
    }

    large_product(run).await
}

/// Large enough for a GPU's largest tile. It is checked by (A × B) × w = A × (B × w).
async fn large_product(run: &mut Run) -> Result<()> {
    const SIDE: usize = 1536;
    const DEPTH: usize = 20;
    let (a, b, w) = (integers(SIDE * DEPTH, -2, 2, 1), integers(DEPTH * SIDE, -2, 2, 2), integers(SIDE, 1, 9, 3));
    let expected = multiply(&a, &multiply(&b, &w, [DEPTH, 1, SIDE]), [SIDE, 1, DEPTH]);
    let (a, b) = (run.array(F32, &[SIDE, DEPTH], &a)?, run.array(F32, &[DEPTH, SIDE], &b)?);
    let w = run.array(F32, &[SIDE], &w)?;
    run.exact("large product", values_of(a.matmul(&b).and_then(|c| c.matmul(&w))).await, &expected);
    Ok(())
}
