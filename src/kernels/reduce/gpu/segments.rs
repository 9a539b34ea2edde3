//! Any operator by segments on the GPU: a workgroup walks each piece, and the pieces' states join their segment's.

use super::walk::Walked;
use super::{Output, Passes, Variant};
use crate::Result;
use crate::cpu::split;
use crate::exec::Source;
use crate::gpu::{Binding, Buffer, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::reduce::{Extents, Segments};

const WORKGROUP_SIZE: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
struct JoinStates {
    variant: Variant,
}

impl Kernel for JoinStates {
    const NAME: &'static str = "join_states";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.variant.declare(&mut shader, 1);
        self.variant.declare_states(&mut shader, 1, "segments");
        self.variant.declare_states(&mut shader, 2, "pieces");
        shader.constant("WG_SIZE", WORKGROUP_SIZE as u32).include(include_wgsl!("reduce/join_states"));
        shader
    }
}

impl Passes<'_> {
    /// Records the result of each segment of a source of one axis.
    pub(crate) fn reduce_segments(&self, source: &Source, segments: &Segments, buffer: &Buffer) -> Result<()> {
        let (gpu, size) = (self.gpu, self.variant.text.outputs * self.variant.result.size());
        // Half a binding leaves room to align the results, and a power of two keeps their quads whole.
        let most = gpu.caps.max_binding as usize / 2 / size.max(self.variant.state_bytes());
        let most = 1 << most.min(gpu.caps.workgroups as usize * WORKGROUP_SIZE).ilog2();
        let kernel = self.run_kernel();
        // The states that an invocation merges one after another. Two levels take all the pieces of a dispatch.
        let fan_in = kernel.max_pieces().isqrt();
        for batch in split(0..segments.len(), most) {
            let states = self.allocate_states(batch.len())?;
            let join = |pieces: &Buffer, table: &Buffer, count: usize, [step, span]: [usize; 2]| {
                let params = [self.parameter as usize, count, batch.start, step, span].map(|word| word as u32);
                let bindings = vec![Binding::uniform(&params), states.write(), pieces.write(), table.read()];
                let workgroups = [count.div_ceil(WORKGROUP_SIZE) as u32, 1, 1];
                let launch = Launch { bindings, workgroups, work: count as u64 * 16 * self.variant.text.operations };
                let variant = Variant { result: self.variant.dtype, skip_nan: false, ..self.variant };
                self.issue(JoinStates { variant }, launch)
            };
            // Setting the states to the identity reads neither pieces nor a table.
            join(&self.allocate_states(1)?, &gpu.allocate(16)?, batch.len(), [0, 0])?;
            for walked in kernel.dispatches(gpu, source, segments.runs_of(batch.clone()))? {
                let Walked { plan, results, table } = walked?;
                let is_deep = plan.pieces.windows(fan_in + 1).any(|row| row[0].segment == row[fan_in].segment);
                if is_deep {
                    join(&results, &table, plan.pieces.len(), [1, fan_in])?;
                }
                join(&results, &table, plan.pieces.len(), [if is_deep { fan_in } else { 1 }, kernel.max_pieces()])?;
            }
            let output = Output { buffer, start: batch.start, stride: batch.len(), result_size: Some(size) };
            self.merge(&states, Extents { outer: 1, reduced: 1, inner: batch.len() }, output)?;
        }
        Ok(())
    }
}
