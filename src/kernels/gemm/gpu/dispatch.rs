//! The dispatches of one panel.

use super::Job;
use super::operands::Bound;
use super::plan::{Grid, Plan, partial_bytes, partial_pitch};
use super::shader::{FINISH_WORKGROUP, Finish, Multiply};
use crate::gpu::{Binding, Buffer, Kernel, Launch, WORK_PER_BYTE};
use crate::kernels::gemm::product::{BATCH, COLUMNS, DEPTH, Product, ROWS};
use crate::{DType, Result, Scalar};

/// `Params` of `shaders/gemm/common.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::NoUninit)]
#[repr(C)]
struct Params {
    a: [u32; 4],
    b: [u32; 4],
    c: [u32; 4],
    alpha: [u32; 2],
    beta: [u32; 2],
    reads_output: u32,
    rows: u32,
    columns: u32,
    depth: u32,
    parts: u32,
    splits: u32,
    split_depth: u32,
    row_tiles: u32,
    column_tiles: u32,
    grid_width: u32,
    first_workgroup: u32,
}

impl Params {
    /// What `store` needs.
    fn of_output(product: &Product, c: &Bound, parts: usize) -> Params {
        let bits = |value: Scalar| {
            let bits = value.lane_bits(product.types.sums().lane());
            [bits as u32, (bits >> 32) as u32]
        };
        Params {
            c: c.words([BATCH, ROWS, COLUMNS]),
            alpha: bits(product.alpha),
            beta: bits(product.beta),
            reads_output: product.reads_output().into(),
            rows: product.extents[ROWS] as u32,
            columns: product.extents[COLUMNS] as u32,
            parts: parts as u32,
            ..Params::default()
        }
    }
}

fn finish_workgroups(product: &Product) -> usize {
    (product.extents[BATCH] * product.extents[ROWS] * (partial_pitch(product) / 4)).div_ceil(FINISH_WORKGROUP as usize)
}

impl Job<'_> {
    /// The output has `plan.splits` matrices for each of the batch.
    pub(super) fn multiply(&self, product: &Product, plan: &Plan, output: &Buffer) -> Result<()> {
        let (gpu, Product { extents, types, .. }) = (self.gpu, product);
        let [a_buffer, b_buffer] = product.factors(self.factors);
        let a = Bound::factor(gpu, a_buffer, types.factors, &product.a, extents, ROWS);
        let b = Bound::factor(gpu, b_buffer, types.factors, &product.b, extents, COLUMNS);
        let parts = extents[BATCH] * plan.splits;
        let c = Bound::output(gpu, output, types.output, &product.c, &[parts, extents[ROWS], extents[COLUMNS], 1]);
        let [row_tiles, column_tiles] = plan.method.tiles(product).map(|tiles| tiles as u32);
        let params = Params {
            a: a.words([BATCH, ROWS, DEPTH]),
            b: b.words([BATCH, COLUMNS, DEPTH]),
            depth: extents[DEPTH] as u32,
            splits: plan.splits as u32,
            split_depth: plan.split_depth as u32,
            row_tiles,
            column_tiles,
            ..Params::of_output(product, &c, parts)
        };
        let kernel = Multiply {
            method: plan.method,
            types: *types,
            native_f16: types.factors == DType::F16 && gpu.caps.f16,
            factors: [a.access, b.access],
            output: c.access,
        };
        tracing::debug!(?extents, kernel = plan.method.name(), splits = plan.splits, "gemm panel");
        let buffers = [a_buffer.read_range(a.bytes), b_buffer.read_range(b.bytes), output.write_range(c.bytes)];
        self.dispatch(&kernel, params, &buffers, plan.grid(&self.tuning, product))
    }

    /// Writes alpha × the total of `splits` partial products + beta × C.
    pub(super) fn finish(&self, product: &Product, partials: &Buffer, splits: usize, output: &Buffer) -> Result<()> {
        let c = Bound::output(self.gpu, output, product.types.output, &product.c, &product.extents);
        let params = Params {
            splits: splits as u32,
            column_tiles: partial_pitch(product) as u32 / 4,
            ..Params::of_output(product, &c, product.extents[BATCH])
        };
        let kernel = Finish { types: product.types, output: c.access };
        let work = (splits as u64 + 1) * partial_bytes(product) * WORK_PER_BYTE;
        let grid = Grid { workgroups: finish_workgroups(product), work, filling: self.tuning.workgroups as usize };
        self.dispatch(&kernel, params, &[partials.read(), output.write_range(c.bytes)], grid)
    }

    /// Runs a grid in dispatches that each fit a submit, with their workgroups folded into two dimensions.
    fn dispatch(&self, kernel: &impl Kernel, params: Params, buffers: &[Binding], grid: Grid) -> Result<()> {
        let mut first = 0;
        while first < grid.workgroups {
            let count = grid.next_dispatch(self.gpu, grid.workgroups - first);
            let height = count.div_ceil(self.gpu.caps.workgroups as usize);
            let params = Params { grid_width: count.div_ceil(height) as u32, first_workgroup: first as u32, ..params };
            let bindings = [&[Binding::uniform(&[params])], buffers].concat();
            let work = count as u64 * grid.work_per_workgroup();
            self.gpu.dispatch(kernel, Launch { bindings, workgroups: [params.grid_width, height as u32, 1], work })?;
            first += count;
        }
        Ok(())
    }
}
