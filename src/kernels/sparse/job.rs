//! The body of a product's call: it brings B and C into a layout and type that the kernels take, if need be.

use std::sync::Arc;

use super::gpu::{self, Dense};
use super::{Factors, Pitch, SparsePlan, cpu};
use crate::array::{Host, Input, Layout, Program, Storage, element_count};
use crate::exec::{Target, write};
use crate::gpu::Gpu;
use crate::{Context, DType, DynArray, Result};

pub(super) struct Job {
    pub(super) plan: SparsePlan,
    pub(super) factors: Factors,
    /// The type of C, and where its rows and columns lie in the target.
    pub(super) dtype: DType,
    pub(super) view: Layout,
}

impl Job {
    /// Says why the GPU cannot run the job on this B, if it cannot.
    pub(super) fn check(&self, gpu: &Gpu, b: &DynArray) -> Result<()> {
        self.plan.check(gpu)?;
        let copy_of_c = self.view.len() as u64 * self.plan.analysis.compute.size() as u64;
        gpu.check_size(copy_of_c.max((b.len() * b.dtype().size()) as u64))
    }

    /// `b` is a stored matrix.
    pub(super) fn run(&self, target: Target<'_>, b: &DynArray) -> Result<()> {
        if self.view.len() == 0 {
            return Ok(());
        }
        let (context, compute) = (b.context(), self.plan.analysis.compute);
        let (b, b_pitch) = self.readable(&target, b)?;
        if let Some(pitch) = self.writable(&target)? {
            return self.multiply(target, pitch, &b, b_pitch);
        }
        let shape = &self.view.shape;
        let product = scratch(&target, context, compute, shape, &|mut scratch| {
            if self.factors.beta != 0.0 {
                write_as(scratch.reborrow(), &Layout::row_major(shape), &self.present(&target, context)?, compute)?;
            }
            self.multiply(scratch, Pitch::packed(shape[1]), &b, b_pitch)
        })?;
        write_as(target, &self.view, &product, self.dtype)
    }

    /// B itself or a copy. Gathering rows from a column-major B would cost far more than transposing it once.
    fn readable(&self, target: &Target<'_>, b: &DynArray) -> Result<(DynArray, Pitch)> {
        let pitch = Pitch::of(&b.stored()?.layout);
        let (dtype, pitch) = match target {
            Target::Gpu(gpu, _) => {
                let plan = self.plan.on_gpu(gpu)?;
                (b.dtype(), pitch.filter(|&pitch| gpu::can_read(plan, pitch)))
            }
            Target::Cpu(..) => (self.plan.analysis.compute, pitch),
        };
        if let Some(pitch) = pitch.filter(|_| dtype == b.dtype()) {
            return Ok((b.clone(), pitch));
        }
        let layout = Layout::row_major(b.shape());
        let copy = scratch(target, b.context(), dtype, b.shape(), &|scratch| write_as(scratch, &layout, b, dtype))?;
        Ok((copy, Pitch::packed(b.shape()[1])))
    }

    /// Where C lies, if the kernels can write it there. A narrower C is rounded once, from a copy in the compute type.
    fn writable(&self, target: &Target<'_>) -> Result<Option<Pitch>> {
        let pitch = Pitch::of(&self.view).filter(|_| self.dtype == self.plan.analysis.compute);
        let Target::Gpu(gpu, _) = target else { return Ok(pitch) };
        let plan = self.plan.on_gpu(gpu)?;
        Ok(pitch.filter(|&pitch| gpu::can_write(gpu, plan, pitch)))
    }

    /// C as it is before the product.
    fn present(&self, target: &Target<'_>, context: &Context) -> Result<DynArray> {
        let mut layout = self.view.clone();
        let storage = match target {
            Target::Gpu(_, buffer) => Storage::on_gpu(Clone::clone(buffer), buffer.size() as usize),
            Target::Cpu(_, bytes) => {
                let (span, size) = (layout.span(), self.dtype.size());
                layout.offset -= span.start;
                Storage::on_host(Host::copy_of(&bytes[span.start * size..span.end * size])?)
            }
        };
        let input = Input { storage: Arc::new(storage), layout, dtype: self.dtype };
        Ok(DynArray::new(context, self.dtype, self.view.shape.clone(), Ok(Program::load(input))))
    }

    fn multiply(&self, target: Target<'_>, pitch: Pitch, b: &DynArray, b_pitch: Pitch) -> Result<()> {
        let (a, storage) = (&self.plan.form.csr, &b.stored()?.storage);
        match target {
            Target::Gpu(gpu, buffer) => {
                let b = Dense { buffer: storage.buffer(gpu)?, dtype: b.dtype(), pitch: b_pitch };
                let c = Dense { buffer, dtype: self.plan.analysis.compute, pitch };
                gpu::multiply(gpu, self.plan.on_gpu(gpu)?, a, b, c, self.factors)
            }
            Target::Cpu(cpu, bytes) => {
                let (plan, b) = (self.plan.on_cpu()?, (storage.host()?, b_pitch));
                cpu::multiply(cpu, plan, a.rows()?, b, (bytes, pitch), self.factors);
                Ok(())
            }
        }
    }
}

fn write_as(target: Target<'_>, view: &Layout, array: &DynArray, dtype: DType) -> Result<()> {
    crate::task::finish(write(target, view.clone(), &array.cast_to(dtype)?))
}

/// A temporary array on the side of `beside`, every element of which `fill` writes.
fn scratch(
    beside: &Target<'_>,
    context: &Context,
    dtype: DType,
    shape: &[usize],
    fill: &dyn Fn(Target<'_>) -> Result<()>,
) -> Result<DynArray> {
    let bytes = element_count(shape, dtype)? * dtype.size();
    let storage = match beside {
        Target::Gpu(gpu, _) => {
            let buffer = gpu.allocate(bytes as u64)?;
            fill(Target::Gpu(gpu, &buffer))?;
            Storage::on_gpu(buffer, bytes)
        }
        Target::Cpu(cpu, _) => Storage::on_host(Host::filled(bytes, |bytes| fill(Target::Cpu(cpu, bytes)))?),
    };
    Ok(DynArray::from_storage(context, dtype, shape, Arc::new(storage)))
}
