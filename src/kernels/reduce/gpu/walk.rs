//! How a workgroup goes over a source: it sweeps a share of the whole, or follows the runs of a piece of a segment.

use crate::Result;
use crate::exec::{Source, SourceKey, Sweep, Window, WindowPlan};
use crate::gpu::{Buffer, DeviceClass, Gpu, Launch, Shader, include_wgsl};
use crate::kernels::reduce::segments::{Capacity, Plan, Run, plans};
use crate::numeric::Lane;

/// Enough to fill a GPU, while the table and the results stay small.
const MAX_PIECES: usize = 4096;
/// For an operator that needs few steps, since joining the pieces calls its `merge`.
const FEW_PIECES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Walk {
    Sweep(Sweep),
    /// In workgroups of this size.
    Runs(u32),
}

/// How the runs of a piece are dealt out to a workgroup.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct RunShape {
    workgroup_size: u32,
    /// The longest run, and the most that an invocation takes, bound its loop turns.
    run_elements: usize,
    runs_of_each: usize,
    /// Whether the runs that weigh 1 come first, so that neighbours have like work and seldom change weights.
    has_ones_first: bool,
}

impl RunShape {
    /// Zones and rows are often small, so a workgroup is too.
    pub(super) const IN_ORDER: RunShape =
        RunShape { workgroup_size: 64, run_elements: 32, runs_of_each: 8, has_ones_first: false };

    pub(crate) fn for_exact_sums(gpu: &Gpu, lane: Lane) -> RunShape {
        let usual = RunShape { has_ones_first: true, ..RunShape::IN_ORDER };
        // Each invocation empties its registers through atomics, which a software driver runs one at a time.
        let run_elements = if lane.is_wide() { 32 } else { 64 };
        match gpu.info.class() {
            DeviceClass::Software => RunShape { workgroup_size: 8, run_elements, runs_of_each: 32, ..usual },
            _ => usual,
        }
    }

    pub(crate) fn walk(self) -> Walk {
        Walk::Runs(self.workgroup_size)
    }
}

impl Walk {
    pub(crate) fn workgroup_size(self) -> u32 {
        match self {
            Walk::Sweep(sweep) => sweep.workgroup_size,
            Walk::Runs(size) => size,
        }
    }

    /// Declares `WG_SIZE`, the source, and `shaders/reduce/walk_*.wgsl`.
    pub(crate) fn declare(self, shader: &mut Shader, source: &SourceKey) {
        if let Walk::Sweep(sweep) = self {
            sweep.declare(shader, source);
            shader.include(include_wgsl!("reduce/walk_sweep"));
        } else {
            source.write(shader);
            shader.constant("WG_SIZE", self.workgroup_size()).include(include_wgsl!("reduce/walk_runs"));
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
    pub(crate) shape: RunShape,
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

    pub(crate) fn capacity(&self, gpu: &Gpu, source: &Source) -> Capacity {
        let RunShape { workgroup_size, run_elements, runs_of_each, .. } = self.shape;
        let (few_runs, many_runs) = (workgroup_size as usize, workgroup_size as usize * runs_of_each);
        let piece_bytes = (16 * (many_runs + 1)).max(4 * self.words);
        let few_steps = self.needs_few_steps || source.needs_few_steps(gpu);
        Capacity {
            run_elements: if few_steps { RunShape::IN_ORDER.run_elements } else { run_elements },
            piece_runs: if few_steps { few_runs } else { many_runs },
            piece_elements: 4096,
            plan_pieces: self
                .max_pieces()
                .min(gpu.caps.workgroups as usize)
                .min(gpu.caps.max_binding as usize / piece_bytes),
            plan_elements: usize::try_from(gpu.caps.work_per_submit / self.operations).unwrap_or(usize::MAX),
        }
    }

    /// Its dispatches over a source of one axis, each recorded when it is asked for.
    pub(crate) fn dispatches<'a>(
        &'a self,
        gpu: &'a Gpu,
        source: &Source,
        runs: &'a [Run],
    ) -> Result<impl Iterator<Item = Result<Walked>> + Send + use<'a>> {
        let (kernel, most): (&'a RunKernel<'a>, _) = (self, self.capacity(gpu, source));
        Ok(source.windows(gpu, &WindowPlan::unbounded(1))?.into_iter().flat_map(move |window| {
            plans(runs, window.indices.span(), most).map(move |plan| {
                let table = kernel.table(gpu, &plan)?;
                Ok(Walked { results: kernel.launch(gpu, &window, &plan, &table)?, plan, table })
            })
        }))
    }

    /// Records the dispatch of a plan, and gives the words of each piece.
    pub(crate) fn launch(&self, gpu: &Gpu, window: &Window, plan: &Plan, table: &Buffer) -> Result<Buffer> {
        let results = gpu.allocate((4 * plan.pieces.len() * self.words) as u64)?;
        let launch = window.launch(plan.pieces.len() as u32, [results.write(), table.read()]);
        (self.dispatch)(window, Launch { work: self.operations * plan.elements as u64, ..launch })?;
        Ok(results)
    }

    /// The `table` of `shaders/reduce/walk_runs.wgsl`.
    pub(crate) fn table(&self, gpu: &Gpu, plan: &Plan) -> Result<Buffer> {
        let pieces = plan.pieces.len();
        let mut table = Vec::with_capacity(pieces + plan.runs.len());
        table.extend(plan.pieces.iter().map(|piece| {
            let runs = [piece.runs.start, piece.runs.end].map(|at| (pieces + at) as u32);
            [runs[0], runs[1], piece.segment as u32, piece.base as u32]
        }));
        let mut later = Vec::new();
        for piece in &plan.pieces {
            for run in plan.runs_of(piece) {
                let (start, len, shift) = (run.elements.start, run.elements.len(), run.exponent - 32 * piece.base);
                let weight = [run.significand as u32, (run.significand >> 32) as u32];
                let rows = if self.shape.has_ones_first && !run.weighs_one() { &mut later } else { &mut table };
                rows.push([start as u32, len as u32 | (shift as u32) << 16, weight[0], weight[1]]);
            }
            table.append(&mut later);
        }
        gpu.upload(bytemuck::cast_slice(&table))
    }
}
