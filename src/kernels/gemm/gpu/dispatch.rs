//! The dispatches of one panel.

use super::Panels;
use super::plan::{Grid, Plan, partial_bytes, partial_pitch};
use super::shader::{FINISH_WORKGROUP, Finish, Multiply};
use super::sources::{bind_factor, bind_sink};
use crate::Result;
use crate::gpu::{Binding, Buffer, Kernel, Launch, WORK_PER_BYTE};
use crate::kernels::gemm::factor::runs_in_depth;
use crate::kernels::gemm::product::{BATCH, COLUMNS, DEPTH, Product, ROWS};

/// `Params` of `shaders/gemm/common.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::NoUninit)]
#[repr(C)]
struct Params {
    rows: u32,
    columns: u32,
    depth: u32,
    parts: u32,
    splits: u32,
    split_depth: u32,
    row_tiles: u32,
    column_tiles: u32,
    runs_in_depth: [u32; 2],
    grid_width: u32,
    first_workgroup: u32,
}

impl Params {
    /// What `emit` needs.
    fn of_output(product: &Product) -> Params {
        let [parts, rows, columns] = [BATCH, ROWS, COLUMNS].map(|axis| product.sink.view.shape[axis] as u32);
        Params { rows, columns, parts, ..Params::default() }
    }
}

fn finish_workgroups(product: &Product) -> usize {
    (product.extents[BATCH] * product.extents[ROWS] * (partial_pitch(product) / 4)).div_ceil(FINISH_WORKGROUP as usize)
}

impl Panels<'_> {
    /// The sink has `plan.splits` matrices for each of the batch.
    pub(super) fn multiply(&self, product: &Product, plan: &Plan, output: &Buffer) -> Result<()> {
        let mut sources = Vec::new();
        let factors =
            [bind_factor(self.gpu, product, 0, &mut sources)?, bind_factor(self.gpu, product, 1, &mut sources)?];
        let sink = bind_sink(self.gpu, &product.sink, output, &mut sources)?;
        let [row_tiles, column_tiles] = plan.method.tiles(product).map(|tiles| tiles as u32);
        let params = Params {
            depth: product.extents[DEPTH] as u32,
            splits: plan.splits as u32,
            split_depth: plan.split_depth as u32,
            row_tiles,
            column_tiles,
            runs_in_depth: product.factors.each_ref().map(|factor| runs_in_depth(factor).into()),
            ..Params::of_output(product)
        };
        let kernel = Multiply { method: plan.method, sums: product.types().sums(), factors, sink };
        tracing::debug!(extents = ?product.extents, kernel = plan.method.name(), splits = plan.splits, "gemm panel");
        self.dispatch(&kernel, params, &sources, plan.grid(&self.tuning, product))
    }

    /// Gives the sink the total of `splits` partial products.
    pub(super) fn finish(&self, product: &Product, partials: &Buffer, splits: usize, output: &Buffer) -> Result<()> {
        let mut sources = vec![partials.read()];
        let sink = bind_sink(self.gpu, &product.sink, output, &mut sources)?;
        let column_tiles = partial_pitch(product) as u32 / 4;
        let params = Params { splits: splits as u32, column_tiles, ..Params::of_output(product) };
        let work = (splits as u64 + 1) * partial_bytes(product) * WORK_PER_BYTE;
        let grid = Grid { workgroups: finish_workgroups(product), work, filling: self.tuning.workgroups as usize };
        self.dispatch(&Finish { sums: product.types().sums(), sink }, params, &sources, grid)
    }

    /// Runs a grid in dispatches that each fit a submit, with their workgroups folded into two dimensions.
    fn dispatch(&self, kernel: &impl Kernel, params: Params, sources: &[Binding], grid: Grid) -> Result<()> {
        let mut first = 0;
        while first < grid.workgroups {
            let count = grid.next_dispatch(self.gpu, grid.workgroups - first);
            let workgroups = self.gpu.caps.grid(count);
            let params = Params { grid_width: workgroups[0], first_workgroup: first as u32, ..params };
            let bindings = [&[Binding::uniform(&[params])], sources].concat();
            let work = count as u64 * grid.work_per_workgroup();
            self.gpu.dispatch(kernel, Launch { bindings, workgroups, work })?;
            first += count;
        }
        Ok(())
    }
}
