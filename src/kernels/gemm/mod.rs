//! Dense matrix products.

mod addressing;
mod blas;
mod cpu;
mod factor;
mod gpu;
mod matmul;
mod operand;
mod product;
mod sink;
#[cfg(test)]
mod tests;
pub(crate) mod tuning;

use std::sync::Arc;

pub use blas::Gemm;
pub use operand::{MatMulInput, MatMulOperand, MatMulOutput};

use self::factor::{dense_like, evaluated};
use self::product::Product;
use self::sink::Sink;
use crate::array::{Host, Input, Storage, element_count};
use crate::exec::{Body, Target};
use crate::{DynArray, Result};

/// The body of a call whose inputs are A and B. With a `depth` of 0 they are not read.
fn job(sink: Sink, depth: usize) -> impl Body {
    // A closure gets its lifetimes from a bound, and not from a return type.
    fn bounded(job: impl Body) -> impl Body {
        job
    }
    bounded(move |target, factors| Box::pin(multiply(target, factors, sink.clone(), depth)))
}

/// It allocates all that a round needs before it writes, so a job that lacked memory can run again. Only a new output
/// has several rounds.
async fn multiply(target: Target<'_>, factors: &[DynArray], sink: Sink, depth: usize) -> Result<()> {
    let (context, types) = (factors[0].context(), sink.types);
    if sink.view.len() == 0 {
        return Ok(());
    }
    if depth == 0 {
        return sink.write(target, context, None).await;
    }
    let programs = [factors[0].program()?.clone(), factors[1].program()?.clone()];
    let mut product = Product::new(programs, sink, depth).normalised();
    for factor in 0..2 {
        let (dtype, needs_memory) = match target {
            Target::Gpu(device, _) => (types.factors, gpu::is_better_stored(device, &product, factor)),
            Target::Cpu(..) => (types.sums(), product.factors[factor].as_load().is_none() || types.factors.size() == 2),
        };
        if needs_memory {
            product.factors[factor] = evaluated(&target, context, &product, factor, dtype).await?;
        }
    }
    match (target, product.sink.scale) {
        (Target::Gpu(device, output), _) => gpu::multiply(device, &product, output),
        (Target::Cpu(threads, output), Some(scale)) => cpu::multiply(threads, &product, scale, output).await,
        (Target::Cpu(threads, output), None) => {
            let (layout, dtype) = (dense_like(&product.sink.view), types.sums());
            let mut sums = Host::for_output(context, element_count(&layout.shape, dtype)? * dtype.size())?;
            let plain = product.sums_into(layout.clone());
            cpu::multiply(threads, &plain, Sink::UNSCALED, sums.bytes_mut().unwrap_or_default()).await?;
            let sums = Input { storage: Arc::new(Storage::on_host(sums)), layout, dtype };
            product.sink.write(Target::Cpu(threads, output), context, Some(sums)).await
        }
    }
}
