//! How a workgroup goes over a source: it sweeps a share of the whole, or follows the runs of a piece of a segment.

use crate::Result;
use crate::exec::{Source, SourceKey, Sweep, WindowPlan};
use crate::gpu::{Binding, Buffer, Gpu, Launch, Shader, include_wgsl};
use crate::kernels::reduce::segments::{Capacity, Piece, Plan, Run, plans};

/// Zones and rows are often small, so a workgroup is too.
const RUN_WORKGROUP_SIZE: u32 = 64;
/// This and the capacity of a piece bound an invocation's loop turns.
const PIECE_RUNS: usize = 8 * RUN_WORKGROUP_SIZE as usize;
/// Enough to fill a GPU, while the table and the results stay small.
const MAX_PIECES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Walk {
    Sweep(Sweep),
    Runs,
}

impl Walk {
    pub(crate) fn workgroup_size(self) -> u32 {
        match self {
            Walk::Sweep(sweep) => sweep.workgroup_size,
            Walk::Runs => RUN_WORKGROUP_SIZE,
        }
    }

    /// Declares `WG_SIZE`, the source, and `shaders/reduce/walk_*.wgsl`.
    pub(crate) fn declare(self, shader: &mut Shader, source: &SourceKey) {
        if let Walk::Sweep(sweep) = self {
            sweep.declare(shader, source);
            shader.include(include_wgsl!("reduce/walk_sweep"));
        } else {
            source.write(shader);
            shader.constant("WG_SIZE", RUN_WORKGROUP_SIZE).include(include_wgsl!("reduce/walk_runs"));
        }
    }
}

/// A kernel that walks runs, and leaves some words for each piece.
pub(crate) struct RunKernel<'a> {
    /// Roughly, for each element.
    pub(crate) operations: u64,
    pub(crate) words: usize,
    pub(crate) uniform: Binding,
    pub(crate) dispatch: &'a (dyn Fn(SourceKey, Launch) -> Result<()> + Sync),
}

/// It gets a piece, its words, and the index in the source from which the rows in them count.
type Join<'a> = dyn FnMut(&Piece, &[u32], usize) -> Result<()> + Send + 'a;

impl RunKernel<'_> {
    /// Runs it over a source of one axis, and hands every piece to `join`.
    pub(crate) async fn run(&self, gpu: &Gpu, source: &Source, runs: &[Run], join: &mut Join<'_>) -> Result<()> {
        let piece_bytes = (16 * (PIECE_RUNS + 1)).max(4 * self.words) as u64;
        let most = Capacity {
            run_elements: 32,
            piece_runs: PIECE_RUNS,
            piece_elements: 4096,
            plan_pieces: MAX_PIECES.min(gpu.caps.workgroups.into()).min(gpu.caps.max_binding / piece_bytes) as usize,
            plan_elements: usize::try_from(gpu.caps.work_per_submit / self.operations).unwrap_or(usize::MAX),
        };
        let windows = source.windows(gpu, &WindowPlan { max_groups: usize::MAX, operations: 1, sink: None })?;
        let mut dispatches = windows.iter().flat_map(|window| {
            plans(runs, window.indices.span(), &most).map(|plan| -> Result<(Plan, Buffer, usize)> {
                let (pieces, table) = (plan.pieces.len(), gpu.upload(bytemuck::cast_slice(&table_of(&plan)))?);
                let results = gpu.allocate((4 * pieces * self.words) as u64)?;
                let launch = window.launch(pieces as u32, [self.uniform.clone(), results.write(), table.read()]);
                (self.dispatch)(window.key.clone(), Launch { work: self.operations * plan.elements as u64, ..launch })?;
                Ok((plan, results, window.indices.offset))
            })
        });
        // One dispatch runs while the host plans the next and adds up the last.
        let mut in_flight = dispatches.next().transpose()?;
        while let Some((plan, results, origin)) = in_flight {
            in_flight = dispatches.next().transpose()?;
            let words: Vec<u32> = gpu.read(&results, plan.pieces.len() * self.words).await?;
            plan.pieces
                .iter()
                .zip(words.chunks(self.words))
                .try_for_each(|(piece, words)| join(piece, words, origin))?;
        }
        Ok(())
    }
}

/// The `table` of `shaders/reduce/walk_runs.wgsl`.
fn table_of(plan: &Plan) -> Vec<[u32; 4]> {
    let pieces = plan.pieces.len();
    let mut table = Vec::with_capacity(pieces + plan.runs.len());
    table.extend(
        plan.pieces.iter().map(|piece| [pieces + piece.runs.start, pieces + piece.runs.end, 0, 0].map(|at| at as u32)),
    );
    for piece in &plan.pieces {
        table.extend(plan.runs_of(piece).iter().map(|run| {
            let (start, len, shift) = (run.elements.start, run.elements.len(), run.exponent - 32 * piece.base);
            [start as u32, len as u32 | (shift as u32) << 16, run.significand as u32, (run.significand >> 32) as u32]
        }));
    }
    table
}
