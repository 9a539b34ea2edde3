//! The sparse product on the GPU.

use std::ops::Range;

use super::bands::{Band, Plan, rows_in_binding, work_per_step};
use super::csr::Csr;
use super::shader::{Shape, Sparse, Terms};
use super::{Factors, Pitch};
use crate::cpu::split;
use crate::exec::bytes_to_bind;
use crate::gpu::{Binding, Buffer, Gpu, Launch};
use crate::task::lock;
use crate::{DType, Error, Result};

/// B or C.
#[derive(Clone, Copy)]
pub(super) struct Dense<'a> {
    pub(super) buffer: &'a Buffer,
    pub(super) dtype: DType,
    pub(super) pitch: Pitch,
}

/// The `Product` of `shaders/sparse/common.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Parameters {
    alpha: [u32; 4],
    beta: [u32; 4],
    count: u32,
    width: u32,
    first_row: u32,
    offsets_start: u32,
    entries_start: u32,
    panel_first: u32,
    panel_rows: u32,
    input_start: u32,
    input_stride: u32,
    output_start: u32,
    output_stride: u32,
}

/// Checks that each of a matrix's arrays fits a buffer.
pub(super) fn check_size(gpu: &Gpu, csr: &Csr) -> Result<()> {
    let bytes = csr.arrays().map(|array| array.len() * array.dtype().size()).into_iter().max().unwrap_or(0);
    gpu.check_size(bytes as u64).map_err(|_| {
        Error::TooLarge(format!(
            "a sparse matrix of {} rows and {} entries needs a buffer of {bytes} bytes, and this device's largest has \
             {}; `Device::Auto` multiplies it on the CPU",
            csr.shape[0],
            csr.values.len(),
            gpu.caps.max_buffer
        ))
    })
}

/// Says why the GPU cannot multiply by this matrix, if it cannot.
pub(super) fn check(gpu: &Gpu, csr: &Csr, compute: DType) -> Result<()> {
    if compute == DType::F64 && !gpu.caps.f64 {
        let advice = "cast the operands to float32, or let `Device::Auto` use the CPU";
        return Err(Error::Unsupported(format!("this GPU has no float64 for a sparse product; {advice}")));
    }
    check_size(gpu, csr)
}

/// Whether the kernels can read B where it is.
pub(super) fn can_read(plan: &Plan, pitch: Pitch) -> bool {
    [pitch.offset, pitch.stride].iter().all(|elements| elements.is_multiple_of(plan.shape.vector as usize))
}

/// Whether the kernels can write C, of the compute type, where it is.
pub(super) fn can_write(gpu: &Gpu, plan: &Plan, pitch: Pitch) -> bool {
    let fitting = rows_in_binding(gpu, plan.shape.compute, pitch.stride, plan.slab);
    can_read(plan, pitch) && plan.bands.iter().all(|band| band.rows.len() <= fitting)
}

pub(super) fn multiply(gpu: &Gpu, plan: &Plan, a: &Csr, b: Dense<'_>, c: Dense<'_>, factors: Factors) -> Result<()> {
    let shared = lock(&plan.carries);
    // A recording's runs hold no lock.
    let carries = if gpu.is_recording() { gpu.allocate(shared.size())? } else { shared.clone() };
    let panel_rows = rows_in_binding(gpu, b.dtype, b.pitch.stride, plan.slab);
    for slab in split(0..b.pitch.width, plan.slab) {
        // Backwards, so that a row which spans bands has been stored, with beta, before its carries are added to it.
        for band in plan.bands.iter().rev() {
            let band_slab = BandSlab { gpu, plan, band, slab: slab.clone(), carries: &carries, c };
            let mut panels = split(band.reach.clone(), panel_rows);
            // A band without entries has no panel, and its rows are still to be scaled.
            band_slab.run(a, b, panels.next().unwrap_or_default(), factors)?;
            panels.try_for_each(|panel| band_slab.run(a, b, panel, Factors { beta: 1.0, ..factors }))?;
        }
    }
    Ok(())
}

/// One band of A and one slab of the columns of B and C.
struct BandSlab<'a> {
    gpu: &'a Gpu,
    plan: &'a Plan,
    band: &'a Band,
    slab: Range<usize>,
    carries: &'a Buffer,
    c: Dense<'a>,
}

impl BandSlab<'_> {
    /// Adds the terms from one panel of B's rows.
    fn run(&self, a: &Csr, b: Dense<'_>, panel: Range<usize>, factors: Factors) -> Result<()> {
        let BandSlab { gpu, plan, band, .. } = *self;
        let (start, end) = (band.span.start, band.span.end);
        let [offsets, columns, values] = a.arrays().map(|array| array.stored()?.storage.buffer(gpu));
        let from_boundary = |first: u32, end: u32| (first - first % gpu.caps.alignment as u32) as usize..end as usize;
        let (rows, entries) = (from_boundary(start.row, end.row + 1), from_boundary(start.entry, end.entry));
        let (input, input_start, input_stride) = self.locate(b, &panel);
        let (output, output_start, output_stride) = self.locate(self.c, &band.rows);
        let parameters = Parameters {
            alpha: self.bits(factors.alpha),
            beta: self.bits(factors.beta),
            count: band.shares.as_ref().map_or(band.rows.len() as u32, |shares| shares.count),
            width: self.slab.len() as u32 / plan.shape.vector,
            first_row: start.row,
            offsets_start: rows.start as u32,
            entries_start: entries.start as u32,
            panel_first: panel.start as u32,
            panel_rows: panel.len() as u32,
            input_start,
            input_stride,
            output_start,
            output_stride,
        };

        let output = self.c.buffer.write_range(output);
        let mut bindings = vec![b.buffer.read_range(input), output.clone()];
        for (buffer, elements, size) in
            [(offsets?, &rows, 4), (columns?, &entries, 4), (values?, &entries, a.values.dtype().size())]
        {
            bindings.push(buffer.read_range(bytes_of(gpu, buffer, elements.clone(), size)));
        }
        if let Some(shares) = &band.shares {
            bindings.extend([shares.buffer.read(), self.carries.write()]);
        }
        let (values, panels) = (a.values.dtype(), panel != band.reach);
        let terms = Terms::Entries { values, input: b.dtype, native_f16: gpu.caps.f16, panels };
        self.dispatch(plan.shape, terms, parameters, bindings, (end.entry - start.entry) as usize + band.rows.len())?;
        self.add_carries(Parameters { beta: self.bits(1.0), ..parameters }, output)
    }

    fn add_carries(&self, parameters: Parameters, output: Binding) -> Result<()> {
        let Some(split_rows) = &self.band.split_rows else { return Ok(()) };
        let most = self.gpu.caps.workgroups as usize * self.plan.finish.per_workgroup() as usize;
        split(0..split_rows.count as usize, most).try_for_each(|runs| {
            let parameters = Parameters { first_row: runs.start as u32, count: runs.len() as u32, ..parameters };
            let bindings = vec![self.carries.read(), output.clone(), split_rows.buffer.read()];
            self.dispatch(self.plan.finish, Terms::Carries, parameters, bindings, runs.len())
        })
    }

    fn dispatch(
        &self,
        shape: Shape,
        terms: Terms,
        parameters: Parameters,
        mut bindings: Vec<Binding>,
        steps: usize,
    ) -> Result<()> {
        bindings.insert(0, Binding::uniform(&[parameters]));
        let workgroups =
            [parameters.width.div_ceil(shape.column_lanes), parameters.count.div_ceil(shape.per_workgroup()), 1];
        let work = steps as u64 * work_per_step(self.slab.len(), shape.compute);
        self.gpu.dispatch(&Sparse { shape, terms }, Launch { bindings, workgroups, work })
    }

    /// The bytes that hold these rows of the slab; and in vectors, where row 0 would start in them, and the stride.
    fn locate(&self, dense: Dense<'_>, rows: &Range<usize>) -> (Range<u64>, u32, u32) {
        let (size, vector) = (dense.dtype.size(), self.plan.shape.vector as usize);
        let start_of = |row: usize| dense.pitch.offset + row * dense.pitch.stride + self.slab.start;
        let elements =
            if rows.is_empty() { 0..0 } else { start_of(rows.start)..start_of(rows.end - 1) + self.slab.len() };
        let bytes = bytes_of(self.gpu, dense.buffer, elements, size);
        let start = (start_of(0) / vector).wrapping_sub(bytes.start as usize / size / vector);
        (bytes, start as u32, (dense.pitch.stride / vector) as u32)
    }

    /// A factor as the shader's `Real`, with its spacer.
    fn bits(&self, factor: f64) -> [u32; 4] {
        bytemuck::cast([crate::Scalar::Float(factor).lane_bits(self.plan.shape.compute.lane()), 0])
    }
}

/// The bytes to bind for some elements. A binding cannot be empty, so no elements get the buffer's first bytes.
fn bytes_of(gpu: &Gpu, buffer: &Buffer, elements: Range<usize>, size: usize) -> Range<u64> {
    bytes_to_bind(gpu, buffer, if elements.is_empty() { 0..1 } else { elements }, size)
}
