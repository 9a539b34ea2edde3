//! Planning the tiles of `shaders/reduce/tile.wgsl` for a box.

use super::tuning::{Tuning, tuning};
use crate::exec::{Indexing, Window};
use crate::gpu::{Binding, Gpu, Launch};
use crate::kernels::reduce::Extents;

/// How the slots of a workgroup, four for each invocation, lie on a box.
#[derive(Debug, Clone, Copy)]
struct Shape {
    workgroup_size: usize,
    slabs: usize,
    folds: usize,
    columns: usize,
}

impl Shape {
    fn new(workgroup_size: usize, Extents { outer, reduced, inner }: Extents, tuning: &Tuning) -> Shape {
        let slots = 4 * workgroup_size;
        let for_runs = if reduced.saturating_mul(inner) > tuning.min_run { tuning.min_run.div_ceil(inner) } else { 1 };
        let wanted_folds = (reduced / tuning.steps_before_folding).max(for_runs);
        let widest = (slots / wanted_folds.next_power_of_two()).max(tuning.min_columns).min(slots);
        let columns = match inner.div_ceil(widest / 4 * 4) {
            1 => inner,
            column_tiles => inner.div_ceil(column_tiles).next_multiple_of(4),
        };
        let lines = slots / columns;
        let slabs = lines.div_ceil(wanted_folds).min(outer);
        let folds = (lines / slabs).min(reduced);
        // Whole quads in each step keep the loads aligned.
        let unit = 4 >> columns.trailing_zeros().min(2);
        let folds = if folds >= unit { folds / unit * unit } else { folds };
        Shape { workgroup_size, slabs: lines / folds, folds, columns }
    }

    fn is_well_filled(self) -> bool {
        10 * self.slabs * self.folds * self.columns >= 9 * 4 * self.workgroup_size
    }
}

/// The tiles that cover a box.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tiling {
    extents: Extents,
    shape: Shape,
    steps: usize,
    chunks: usize,
    column_tiles: usize,
    tiles: usize,
    tiles_per_workgroup: usize,
    workgroups: [u32; 3],
    fits_dispatch: bool,
}

/// What of a [`Tiling`] a shader's text depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TileKey {
    pub(super) workgroup_size: u32,
    pub(super) folded: bool,
}

/// Into how many chunks the rows of a box are cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chunks {
    /// As many as keep the device busy.
    Enough,
    #[cfg_attr(not(feature = "vectors"), expect(dead_code))]
    Fewest,
}

impl Tiling {
    /// For a box that is not empty, and states of `state_bytes` each.
    pub(crate) fn new(gpu: &Gpu, extents: Extents, state_bytes: usize, chunks: Chunks, few_steps: bool) -> Tiling {
        let tuning = if few_steps { tuning(gpu).with_few_steps() } else { tuning(gpu) };
        let by_memory = gpu.caps.workgroup_bytes as usize / (4 * state_bytes);
        let largest = 1 << by_memory.min(gpu.caps.workgroup_size as usize).ilog2();
        let shape_of = |&size: &usize| Shape::new(size.min(largest), extents, &tuning);
        let filled = tuning.workgroup_sizes.iter().map(shape_of).find(|shape| shape.is_well_filled());
        let shape = filled.unwrap_or_else(|| shape_of(&tuning.workgroup_sizes[0]));

        let column_tiles = extents.inner.div_ceil(shape.columns);
        let tiles_per_chunk = extents.outer.div_ceil(shape.slabs) * column_tiles;
        let all_steps = extents.reduced.div_ceil(shape.folds);
        let max_steps = if column_tiles > 1 { tuning.max_jumping_steps } else { tuning.max_steps };
        let wanted_chunks = if chunks == Chunks::Enough { tuning.workgroups.div_ceil(tiles_per_chunk) } else { 1 };
        let chunks = all_steps.div_ceil(all_steps.div_ceil(wanted_chunks).clamp(tuning.min_steps, max_steps));
        let steps = all_steps.div_ceil(chunks);
        let tiles = tiles_per_chunk * chunks;
        let tiles_per_workgroup = match shape.folds {
            1 => tuning.workgroup_steps.div_ceil(steps).min(tiles.div_ceil(tuning.workgroups)),
            _ => 1,
        };
        let count = tiles.div_ceil(tiles_per_workgroup);
        let (workgroups, fits_dispatch) = (gpu.caps.grid(count), gpu.caps.fits_grid(count));
        Tiling { extents, shape, steps, chunks, column_tiles, tiles, tiles_per_workgroup, workgroups, fits_dispatch }
    }

    pub(crate) fn chunks(&self) -> usize {
        self.chunks
    }

    /// Whether one dispatch can take all the tiles.
    pub(crate) fn fits_dispatch(&self) -> bool {
        self.fits_dispatch
    }

    pub(super) fn workgroups(&self) -> [u32; 3] {
        self.workgroups
    }

    /// A dispatch over a window of the box. `own` are the kernel's bindings.
    pub(crate) fn launch(&self, window: &Window, own: Vec<Binding>) -> Launch {
        Launch { workgroups: self.workgroups(), ..window.launch(0, own) }
    }

    pub(crate) fn key(&self) -> TileKey {
        let Shape { workgroup_size, folds, .. } = self.shape;
        TileKey { workgroup_size: workgroup_size as u32, folded: folds > 1 }
    }

    /// Whether the four slots of an invocation always read one aligned quad.
    pub(crate) fn indexing(&self) -> Indexing {
        let Extents { outer, reduced, inner } = self.extents;
        let slabs_aligned = outer == 1 || (reduced * inner).is_multiple_of(4);
        let steps_aligned = self.column_tiles == 1 && (self.shape.folds * inner).is_multiple_of(4);
        if inner.is_multiple_of(4) || (slabs_aligned && steps_aligned) { Indexing::Aligned } else { Indexing::Any }
    }

    /// Whether the results of an invocation are always one aligned quad, at these outputs from slab to slab.
    pub(super) fn writes_quads(&self, stride: usize) -> bool {
        let (Extents { outer, inner, .. }, Shape { slabs, folds, .. }) = (self.extents, self.shape);
        let dense = self.column_tiles == 1 && folds == 1 && stride == inner && (slabs * inner).is_multiple_of(4);
        // Several column tiles are whole quads each, so a lone slab has a partial one only at its end.
        let lone = outer == 1 && self.column_tiles > 1;
        dense || lone || (inner.is_multiple_of(4) && stride.is_multiple_of(4))
    }

    /// The shader's `Grid`.
    pub(crate) fn uniform(&self, parameter: u32, first_row: usize, output_start: usize, stride: usize) -> Binding {
        let (Extents { outer, reduced, inner }, Shape { slabs, folds, columns, .. }) = (self.extents, self.shape);
        let tile = [outer, reduced, inner, first_row, slabs, folds, columns];
        let grid = [self.steps, self.chunks, self.column_tiles, self.tiles, self.tiles_per_workgroup];
        let sizes = tile
            .into_iter()
            .chain(grid)
            .chain([self.workgroups()[0] as usize, output_start, stride])
            .map(|size| size as u32);
        Binding::uniform(&[parameter].into_iter().chain(sizes).collect::<Vec<_>>())
    }
}
