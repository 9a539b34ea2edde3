//! Kernels whose result grows piece by piece, which is what streaming needs.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::Result;
use crate::context::Side;
use crate::cpu::Cpu;
use crate::exec::{CpuSource, Source};
use crate::gpu::Gpu;
use crate::task::caught;

/// A running result, to which each piece of the input is added on whichever side suits it, in any order.
pub(crate) trait Fold: Send {
    /// Its name in traces, and roughly its operations for each byte.
    fn kernel(&self) -> (&'static str, u64);

    /// Records the dispatches that add `source`, without waiting for them.
    fn add_on_gpu(&mut self, gpu: &Gpu, source: &Source) -> Result<()>;

    /// Forgets all that was added on the GPU.
    fn forget_gpu(&mut self);

    fn add_on_cpu<'a>(&'a mut self, cpu: &'a Cpu, source: &'a CpuSource<'_>) -> BoxFuture<'a, ()>;
}

impl dyn Fold {
    /// Adds `source` on the side that its context picks, and says which that was.
    pub(crate) async fn add(&mut self, source: Source) -> Result<Side> {
        let (source, (name, operations)) = (source.unordered(), self.kernel());
        let side = source.place(name, operations * source.dtype(0).size() as u64).await?;
        match side {
            Side::Gpu => self.add_on_gpu(source.context().gpu()?, &source)?,
            Side::Cpu => caught(self.add_on_cpu(source.context().cpu(), &source.on_cpu()?).map(Ok)).await?,
        }
        Ok(side)
    }
}
