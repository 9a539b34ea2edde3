//! Dense matrix products.

mod addressing;
mod blas;
#[cfg(feature = "reduce")]
mod covariance;
mod cpu;
mod factor;
mod gpu;
mod matmul;
mod operand;
mod product;
mod sink;
mod steps;
#[cfg(test)]
mod tests;
pub(crate) mod tuning;

use std::sync::Arc;

pub use blas::Gemm;
pub use matmul::MatMul;
pub use operand::{MatMulInput, MatMulOperand, MatMulOutput};

use self::factor::{dense_like, dtype_of, evaluated};
use self::product::Product;
use self::sink::{Sink, Sums};
use crate::array::{Host, Input, Storage, element_count};
use crate::exec::{Body, Target};
use crate::{DynArray, Result};

/// The body of a call whose inputs are A, B, and the sink's program if it has [steps](steps::Steps::after). With a
/// `depth` of 0 the factors are not read.
fn job(sink: Sink, depth: usize) -> impl Body {
    // A closure gets its lifetimes from a bound, and not from a return type.
    fn bounded(job: impl Body) -> impl Body {
        job
    }
    bounded(move |target, inputs| Box::pin(multiply(target, inputs, sink.clone(), depth)))
}

/// It allocates all that a round needs before it writes, so a job that lacked memory can run again. Only a new output
/// has several rounds.
async fn multiply(target: Target<'_>, inputs: &[DynArray], mut sink: Sink, depth: usize) -> Result<()> {
    let (context, types) = (inputs[0].context(), sink.types);
    if let Some(with_steps) = inputs.get(2) {
        (sink.program, sink.scale) = (with_steps.program()?.clone(), None);
    }
    if sink.view.len() == 0 {
        return Ok(());
    }
    if depth == 0 {
        return sink.write(target, context, Sums::Zero).await;
    }
    let programs = [inputs[0].program()?.clone(), inputs[1].program()?.clone()];
    let mut product = Product::new(programs, sink, depth).normalised();
    for factor in 0..2 {
        let own = dtype_of(&product.factors[factor]);
        let (dtype, needs_memory) = match target {
            Target::Gpu(device, _) => (own, gpu::is_better_stored(device, &product, factor)),
            Target::Cpu(..) => (types.sums(), product.factors[factor].as_load().is_none() || own != types.sums()),
        };
        if needs_memory {
            product.factors[factor] = evaluated(&target, context, &product, factor, dtype).await?;
        }
    }
    match (target, product.sink.scale) {
        (Target::Gpu(device, output), _) => gpu::multiply(device, &product, output),
        (Target::Cpu(threads, output), Some(scale)) => cpu::multiply(threads, &product, scale, output).await,
        (Target::Cpu(threads, output), None) if product.sink.can_hold_sums() => {
            cpu::multiply(threads, &product, Sink::UNSCALED, output).await?;
            product.sink.write(Target::Cpu(threads, output), context, Sums::InOutput).await
        }
        (Target::Cpu(threads, output), None) => {
            let (layout, dtype) = (dense_like(&product.sink.view), types.sums());
            let mut sums = Host::for_output(context, element_count(&layout.shape, dtype)? * dtype.size())?;
            let plain = product.sums_into(layout.clone());
            cpu::multiply(threads, &plain, Sink::UNSCALED, sums.bytes_mut().unwrap_or_default()).await?;
            let sums = Input { storage: Arc::new(Storage::on_host(sums)), layout, dtype };
            product.sink.write(Target::Cpu(threads, output), context, Sums::Apart(sums)).await
        }
    }
}
