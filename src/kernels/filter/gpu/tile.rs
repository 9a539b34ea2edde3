//! The results that one workgroup computes, and the elements that it holds for them.

use crate::gpu::Gpu;
use crate::kernels::filter::pass::{Pass, Task};

/// The workgroup memory that every device has, less what an operator declares.
const BYTES: usize = 16_256;
const WORKGROUP: usize = 256;
/// What it costs to load a cell, to start a row of them and to start a tile, beside taking one of a window's elements.
const STAGING: usize = 12;
const ROW_START: usize = 4 * STAGING;
const TILE_START: usize = 64 * STAGING;
/// The loop turns that an invocation may make.
const MAX_TURNS: usize = 60_000;

/// A window on a tile, whose cells are aligned quads of the planes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TileWindow {
    pub(super) size: [usize; 2],
    /// The elements of a cell that lie before the window of its first result.
    pub(super) lead: usize,
}

impl TileWindow {
    /// The cells in a row beyond those of the results.
    pub(super) fn halo(self) -> usize {
        (self.lead + self.size[1] - 1).div_ceil(4)
    }
}

/// The cells that the windows of one quad of results may cover.
fn cells_of(size: [usize; 2]) -> usize {
    size[0].saturating_mul(1 + TileWindow { size, lead: 3 }.halo())
}

/// Whether a tile holds the window of the pass, or parts that it can be made from, and an invocation can take it.
pub(in crate::kernels::filter) fn takes_window(gpu: &Gpu, pass: &Pass) -> bool {
    let (size, bits) = (pass.frame.size, 8 * pass.planes.dtype().size());
    // The shaders scan a window once for each bit of its range, or for each distinct value.
    let scans = match &pass.task {
        Task::Fold(_) => return true,
        Task::Reduce(operator) if operator.needs_few_steps(gpu) => return false,
        Task::Reduce(_) => 1,
        Task::Median { .. } => bits,
        Task::Majority => pass.frame.area().min(1 << bits.min(16)) as usize,
    };
    // As if it had a mask, so that one does not change the way that it takes.
    cells_of(size) <= cells_within(pass, true) && (scans + 2) * (cells_of(size) + 2 * size[0] + 2) <= MAX_TURNS
}

/// The cells that a tile of the pass can have.
fn capacity(pass: &Pass) -> usize {
    cells_within(pass, pass.planes.is_masked())
}

fn cells_within(pass: &Pass, is_masked: bool) -> usize {
    BYTES / (4 * pass.planes.dtype().size().max(4) + 4 * usize::from(is_masked))
}

/// Whether a part of a window is small enough for most of a tile to be results.
pub(super) fn leaves_room(pass: &Pass, size: [usize; 2]) -> bool {
    size[0] * size[1].div_ceil(4) <= capacity(pass) / 4 + 2
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    pub(super) rows: usize,
    pub(super) quads: usize,
    pub(super) workgroup_size: usize,
}

impl Tile {
    /// The cheapest for results of this shape. It depends on that only for small ones, so that few are compiled.
    pub(super) fn best(pass: &Pass, window: TileWindow, results: [usize; 2], max_workgroup: usize) -> Tile {
        let (workgroup, capacity) = (max_workgroup.min(WORKGROUP), capacity(pass));
        let most = if matches!(pass.task, Task::Fold(_)) { capacity } else { workgroup };
        let each = pass.operations() as usize;
        let [needed_rows, needed_quads] = [results[0], results[1].div_ceil(4)].map(usize::next_power_of_two);
        let candidates = (0..=most.ilog2().min(needed_quads.ilog2())).filter_map(|power| {
            let (quads, pitch) = (1 << power, (1 << power) + window.halo());
            let rows = (capacity / pitch).checked_sub(window.size[0] - 1)?.min(most / quads).min(needed_rows);
            let held = rows + window.size[0] - 1;
            let workgroup_size = (held * pitch).next_power_of_two().min(workgroup);
            let busy = (rows * quads).next_multiple_of(workgroup_size.min(32));
            let cost = (TILE_START + held * (ROW_START + pitch * STAGING) + busy * each) as f64 / (rows * quads) as f64;
            (rows > 0).then_some((cost, Tile { rows, quads, workgroup_size }))
        });
        let cheapest = candidates.min_by(|a, b| a.0.total_cmp(&b.0));
        cheapest.map_or(Tile { rows: 1, quads: 1, workgroup_size: 1 }, |(_, tile)| tile)
    }

    /// How many of them cover the rows and the columns of some results.
    pub(super) fn counts(self, results: [usize; 2]) -> [usize; 2] {
        [results[0].div_ceil(self.rows), results[1].div_ceil(4 * self.quads)]
    }
}
