//! Planning the chunks of a box, and who takes them.

use super::tuning::tuning;
use crate::gpu::Gpu;
use crate::kernels::reduce::Extents;

/// Who goes through a chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Schedule {
    Slots { workgroup_size: usize },
    Tile { run: usize },
}

impl Schedule {
    /// The items that it keeps in workgroup memory.
    pub(super) fn shared_items(self) -> usize {
        match self {
            Schedule::Slots { .. } => 1,
            Schedule::Tile { run } => 4 * (run * (run + 1) + 1),
        }
    }
}

/// The chunks that cover a box that is not empty; see `shaders/scan/common.wgsl`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Chunking {
    pub(super) extents: Extents,
    pub(super) is_flat: bool,
    pub(super) schedule: Schedule,
    /// The steps of a chunk.
    pub(super) span: usize,
    /// The box of the chunks' totals.
    pub(super) totals: Extents,
    /// Whether some chunk goes on where another ends.
    pub(super) needs_totals: bool,
}

impl Chunking {
    /// `item_bytes` are those of a state and its flag.
    pub(super) fn new(gpu: &Gpu, extents: Extents, is_flat: bool, item_bytes: usize, few_steps: bool) -> Chunking {
        let (tuning, caps) = (if few_steps { tuning(gpu).with_few_steps() } else { tuning(gpu) }, &gpu.caps);
        let fits = |&run: &usize| {
            // A variable that is not used still takes 16 bytes.
            let bytes = Schedule::Tile { run }.shared_items() * item_bytes + 16;
            is_flat && run * run <= caps.workgroup_size as usize && bytes <= caps.workgroup_bytes as usize
        };
        let Extents { outer, reduced, inner } = extents;
        let (schedule, wanted, most) = match tuning.tile_runs.iter().copied().find(fits) {
            Some(run) => (Schedule::Tile { run }, 16 * run * run, 16 * run * run),
            None => {
                let most = if is_flat { tuning.max_steps } else { tuning.max_jumping_steps };
                let steps = (extents.results().saturating_mul(reduced) / tuning.slots).clamp(tuning.min_steps, most);
                let workgroup_size = tuning.workgroup_size.min(caps.workgroup_size as usize);
                (Schedule::Slots { workgroup_size }, steps.next_multiple_of(4), most)
            }
        };
        if !is_flat {
            let totals = Extents { reduced: reduced.div_ceil(wanted), ..extents };
            return Chunking { extents, is_flat, schedule, span: wanted, totals, needs_totals: totals.reduced > 1 };
        }
        // Chunks of whole lines and whole quads need a single pass.
        let lines = reduced.saturating_mul(4 >> reduced.trailing_zeros().min(2));
        let span = if lines <= most { (wanted / lines).max(1) * lines } else { wanted };
        let totals = Extents { outer: 1, reduced: (outer * reduced).div_ceil(span), inner };
        Chunking { extents, is_flat, schedule, span, totals, needs_totals: totals.reduced > 1 && lines > most }
    }

    pub(super) fn count(&self) -> usize {
        self.totals.results() * self.totals.reduced
    }

    pub(super) fn has_many_lines(&self) -> bool {
        self.is_flat && self.extents.outer > 1
    }

    /// Whether every load is of one aligned quad.
    pub(super) fn is_aligned(&self) -> bool {
        self.is_flat || self.extents.inner.is_multiple_of(4)
    }

    /// Along x and y, if one dispatch can have so many.
    pub(super) fn workgroups(&self, gpu: &Gpu) -> Option<[u32; 3]> {
        let count = match self.schedule {
            Schedule::Slots { workgroup_size } => self.count().div_ceil(4 * workgroup_size),
            Schedule::Tile { .. } => self.count(),
        };
        gpu.caps.fits_grid(count).then(|| gpu.caps.grid(count))
    }
}
