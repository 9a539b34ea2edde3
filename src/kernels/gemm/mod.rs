//! Dense matrix products.

mod blas;
mod cpu;
mod gpu;
mod matmul;
mod operand;
mod placement;
mod product;
pub(crate) mod tuning;

pub use blas::Gemm;
pub use operand::{MatMulInput, MatMulOperand, MatMulOutput};

use self::product::Product;
use crate::exec::Target;
use crate::{DynArray, Result};

/// Computes a product whose factors, A and B, are ready for the target's side.
fn multiply(target: Target<'_>, factors: &[DynArray], product: Product) -> Result<()> {
    if product.outputs() == 0 {
        return Ok(());
    }
    let (a, b) = (&factors[0].stored()?.storage, &factors[1].stored()?.storage);
    match target {
        Target::Gpu(device, output) => {
            let tuning = tuning::Tuning::of(device);
            gpu::Job { gpu: device, tuning, factors: [a.buffer(device)?, b.buffer(device)?] }.run(product, output)
        }
        Target::Cpu(threads, output) => cpu::multiply(threads, product.normalised(), [a.host()?, b.host()?], output),
    }
}
