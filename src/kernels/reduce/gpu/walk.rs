//! How a workgroup goes over a source: it sweeps a share of the whole, or follows the runs of a piece of a segment.

use crate::Result;
use crate::exec::{Source, SourceKey, Sweep, Window, WindowPlan};
use crate::gpu::{Buffer, Gpu, Launch, Shader, include_wgsl};
use crate::kernels::reduce::segments::{Capacity, Plan, Run, plans};

/// Zones and rows are often small, so a workgroup is too.
const RUN_WORKGROUP_SIZE: u32 = 64;
/// This and the capacity of a piece bound an invocation's loop turns.
const PIECE_RUNS: usize = 8 * RUN_WORKGROUP_SIZE as usize;
/// Enough to fill a GPU, while the table and the results stay small.
const MAX_PIECES: usize = 4096;
/// For an operator that needs few steps, since joining the pieces calls its `merge`.
const FEW_PIECES: usize = 256;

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

/// It gets a window, and a launch that lacks only its first binding, the uniform.
type Dispatch<'a> = dyn Fn(&Window, Launch) -> Result<()> + Send + Sync + 'a;

/// A kernel that walks runs, and leaves some words for each piece.
pub(crate) struct RunKernel<'a> {
    /// Roughly, for each element.
    pub(crate) operations: u64,
    pub(crate) words: usize,
    /// Whether its own code [does](crate::gpu::UserCode::needs_few_steps).
    pub(crate) needs_few_steps: bool,
    pub(crate) dispatch: Box<Dispatch<'a>>,
}

/// What one dispatch of a [`RunKernel`] leaves.
pub(crate) struct Walked {
    pub(crate) plan: Plan,
    /// The words of each piece.
    pub(crate) results: Buffer,
    pub(crate) table: Buffer,
}

impl RunKernel<'_> {
    /// The most pieces of one dispatch, on any device.
    pub(super) fn max_pieces(&self) -> usize {
        if self.needs_few_steps { FEW_PIECES } else { MAX_PIECES }
    }

    /// Its dispatches over a source of one axis, each recorded when it is asked for.
    pub(crate) fn dispatches<'a>(
        &'a self,
        gpu: &'a Gpu,
        source: &Source,
        runs: &'a [Run],
    ) -> Result<impl Iterator<Item = Result<Walked>> + Send + use<'a>> {
        let piece_bytes = (16 * (PIECE_RUNS + 1)).max(4 * self.words);
        let few_steps = self.needs_few_steps || source.needs_few_steps(gpu);
        let most = Capacity {
            run_elements: 32,
            piece_runs: if few_steps { RUN_WORKGROUP_SIZE as usize } else { PIECE_RUNS },
            piece_elements: 4096,
            plan_pieces: self
                .max_pieces()
                .min(gpu.caps.workgroups as usize)
                .min(gpu.caps.max_binding as usize / piece_bytes),
            plan_elements: usize::try_from(gpu.caps.work_per_submit / self.operations).unwrap_or(usize::MAX),
        };
        let windows = source.windows(gpu, &WindowPlan::unbounded(1))?;
        let (operations, words, dispatch): (_, _, &Dispatch<'a>) = (self.operations, self.words, &*self.dispatch);
        Ok(windows.into_iter().flat_map(move |window| {
            plans(runs, window.indices.span(), most).map(move |plan| {
                let (pieces, table) = (plan.pieces.len(), gpu.upload(bytemuck::cast_slice(&table_of(&plan)))?);
                let results = gpu.allocate((4 * pieces * words) as u64)?;
                let launch = window.launch(pieces as u32, [results.write(), table.read()]);
                dispatch(&window, Launch { work: operations * plan.elements as u64, ..launch })?;
                Ok(Walked { plan, results, table })
            })
        }))
    }
}

/// The `table` of `shaders/reduce/walk_runs.wgsl`.
fn table_of(plan: &Plan) -> Vec<[u32; 4]> {
    let pieces = plan.pieces.len();
    let mut table = Vec::with_capacity(pieces + plan.runs.len());
    table.extend(plan.pieces.iter().map(|piece| {
        [(pieces + piece.runs.start) as u32, (pieces + piece.runs.end) as u32, piece.segment as u32, piece.base as u32]
    }));
    for piece in &plan.pieces {
        table.extend(plan.runs_of(piece).iter().map(|run| {
            let (start, len, shift) = (run.elements.start, run.elements.len(), run.exponent - 32 * piece.base);
            [start as u32, len as u32 | (shift as u32) << 16, run.significand as u32, (run.significand >> 32) as u32]
        }));
    }
    table
}
