//! Kernels whose result grows piece by piece, which is what streaming needs.

use crate::Result;
use crate::context::Side;
use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::source::{CpuSource, Source};

/// A running result, to which each piece of the input is added on whichever side suits it, in any order.
pub(crate) trait Fold: Send {
    /// Names the call in traces.
    const NAME: &'static str;
    /// Roughly the operations for each byte.
    const OPERATIONS: u64;

    /// Records the dispatches that add `source`, without waiting for them.
    fn add_on_gpu(&mut self, gpu: &Gpu, source: &Source) -> Result<()>;

    /// Forgets all that was added on the GPU.
    fn forget_gpu(&mut self);

    fn add_on_cpu(&mut self, cpu: &Cpu, source: &CpuSource<'_>) -> impl Future<Output = ()> + Send;

    /// Adds `source` on the side that its context picks, and says which that was.
    fn add(&mut self, source: Source) -> impl Future<Output = Result<Side>> + Send {
        async move {
            let source = source.unordered();
            let side = source.place(Self::NAME, Self::OPERATIONS * source.dtype(0).size() as u64).await?;
            match side {
                Side::Gpu => self.add_on_gpu(source.context().gpu()?, &source)?,
                Side::Cpu => self.add_on_cpu(source.context().cpu(), &source.on_cpu()?).await,
            }
            Ok(side)
        }
    }
}
