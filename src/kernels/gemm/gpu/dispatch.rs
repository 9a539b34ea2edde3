//! The dispatches of one panel.

use super::Job;
use super::operands::Bound;
use super::plan::{Plan, partial_pitch};
use super::shader::{FINISH_WORKGROUP, Finish, Multiply};
use crate::gpu::{Binding, Buffer, Launch};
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

pub(super) fn finish_workgroups(product: &Product) -> usize {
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
        let workgroups = plan.method.workgroups(product, plan.splits);
        gpu.dispatch(&kernel, self.launch(params, &buffers, workgroups, plan.work(product)))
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
        let work = product.outputs() as u64 * (splits as u64 + 4);
        let buffers = [partials.read(), output.write_range(c.bytes)];
        self.gpu.dispatch(&kernel, self.launch(params, &buffers, finish_workgroups(product), work))
    }

    /// Folds the workgroups into two dimensions.
    fn launch(&self, params: Params, buffers: &[Binding], workgroups: usize, work: u64) -> Launch {
        let height = workgroups.div_ceil(self.gpu.caps.workgroups as usize);
        let grid_width = workgroups.div_ceil(height) as u32;
        let bindings = [&[Binding::uniform(&[Params { grid_width, ..params }])], buffers].concat();
        Launch { bindings, workgroups: [grid_width, height as u32, 1], work }
    }
}
