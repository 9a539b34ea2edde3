//! A source that is read by itself, and so is placed by itself.

use super::{Source, choose_side};
use crate::context::{Side, Work};
use crate::gpu::Gpu;
use crate::{Context, Result};

impl Source {
    /// Visits the elements in the order of the first input's memory: for kernels to which order means nothing.
    pub(crate) fn unordered(self) -> Source {
        match self.program.inputs.first().map(|input| &input.layout).filter(|lead| !lead.is_row_major()).cloned() {
            Some(lead) => self.viewed(&|layout| layout.in_memory_order_of(&lead)),
            None => self,
        }
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    /// The same arrays, placed by another handle of their context.
    pub(crate) fn placed_by(self, context: Context) -> Source {
        Source { context, ..self }
    }

    /// Whether the GPU holds any of the inputs.
    pub(crate) fn is_resident(&self) -> bool {
        self.program.inputs.iter().any(|input| input.storage.has_buffer())
    }

    /// Picks the side for one pass of about `operations` an element, and waits until the inputs are ready for it.
    pub(crate) async fn place(&self, call: &'static str, operations: u64) -> Result<Side> {
        self.place_if(call, operations, &|_| Ok(())).await
    }

    /// As [`Source::place`], for a kernel that needs more of the GPU than its source does.
    pub(crate) async fn place_if(
        &self,
        call: &'static str,
        operations: u64,
        gpu_can: &(dyn Fn(&Gpu) -> Result<()> + Sync),
    ) -> Result<Side> {
        let operations = (operations + self.program.cost()).saturating_mul(self.len() as u64);
        let side = choose_side(&self.context, call, &[&self.program], Work { operations, ..Work::default() }, gpu_can)?;
        for input in &self.program.inputs {
            input.storage.make_ready(&self.context, side).await?;
        }
        Ok(side)
    }
}
