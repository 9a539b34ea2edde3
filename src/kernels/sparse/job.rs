//! The body of a product's call: it brings B and C into a layout and type that the kernels take, if need be.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::gpu::{self, Dense};
use super::{Factors, Pitch, SparsePlan, cpu};
use crate::array::{Host, Input, Layout, Program, Storage, element_count};
use crate::cpu::Cpu;
use crate::exec::{Body, Target, write};
use crate::gpu::{Buffer, Gpu};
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

    /// The job of a call whose first input is B, a stored matrix.
    pub(super) fn body(self: Arc<Self>) -> impl Body {
        move |target, inputs| self.clone().run(target, &inputs[0])
    }

    fn run<'a>(self: Arc<Self>, target: Target<'a>, b: &'a DynArray) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if self.view.len() == 0 {
                return Ok(());
            }
            let (context, compute) = (b.context(), self.plan.analysis.compute);
            let (b, b_pitch) = self.readable(&target, b).await?;
            if let Some(pitch) = self.writable(&target)? {
                return self.multiply(target, pitch, &b, b_pitch).await;
            }
            let shape = &self.view.shape;
            let mut product = Scratch::new(&target, compute, shape)?;
            if self.factors.beta != 0.0 {
                let present = self.present(&target, context)?.cast_to(compute)?;
                write(product.target(), Layout::row_major(shape), &present).await?;
            }
            self.multiply(product.target(), Pitch::packed(shape[1]), &b, b_pitch).await?;
            write(target, self.view.clone(), &product.into_array(context, compute, shape).cast_to(self.dtype)?).await
        })
    }

    /// B itself or a copy. Gathering rows from a column-major B would cost far more than transposing it once.
    async fn readable(&self, target: &Target<'_>, b: &DynArray) -> Result<(DynArray, Pitch)> {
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
        let mut copy = Scratch::new(target, dtype, b.shape())?;
        write(copy.target(), Layout::row_major(b.shape()), &b.cast_to(dtype)?).await?;
        Ok((copy.into_array(b.context(), dtype, b.shape()), Pitch::packed(b.shape()[1])))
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

    async fn multiply(&self, target: Target<'_>, pitch: Pitch, b: &DynArray, b_pitch: Pitch) -> Result<()> {
        let (a, storage) = (&self.plan.form.csr, &b.stored()?.storage);
        match target {
            Target::Gpu(gpu, buffer) => {
                let b = Dense { buffer: storage.buffer(gpu)?, dtype: b.dtype(), pitch: b_pitch };
                let c = Dense { buffer, dtype: self.plan.analysis.compute, pitch };
                gpu::multiply(gpu, self.plan.on_gpu(gpu)?, a, b, c, self.factors)
            }
            Target::Cpu(cpu, bytes) => {
                let (plan, b) = (self.plan.on_cpu()?, (storage.host()?, b_pitch));
                cpu::multiply(cpu, plan, a.rows()?, b, (bytes, pitch), self.factors).await;
                Ok(())
            }
        }
    }
}

/// The memory of a temporary array.
enum Scratch<'a> {
    Gpu(&'a Gpu, Buffer),
    Cpu(&'a Cpu, Host),
}

impl<'a> Scratch<'a> {
    fn new(beside: &Target<'a>, dtype: DType, shape: &[usize]) -> Result<Scratch<'a>> {
        let bytes = element_count(shape, dtype)? * dtype.size();
        Ok(match *beside {
            Target::Gpu(gpu, _) => Scratch::Gpu(gpu, gpu.allocate(bytes as u64)?),
            Target::Cpu(cpu, _) => Scratch::Cpu(cpu, Host::zeroed(bytes)?),
        })
    }

    fn target(&mut self) -> Target<'_> {
        match self {
            Scratch::Gpu(gpu, buffer) => Target::Gpu(gpu, buffer),
            Scratch::Cpu(cpu, host) => Target::Cpu(cpu, host.bytes_mut().unwrap_or_default()),
        }
    }

    fn into_array(self, context: &Context, dtype: DType, shape: &[usize]) -> DynArray {
        let storage = match self {
            Scratch::Gpu(_, buffer) => Storage::on_gpu(buffer, shape.iter().product::<usize>() * dtype.size()),
            Scratch::Cpu(_, host) => Storage::on_host(host),
        };
        DynArray::from_storage(context, dtype, shape, Arc::new(storage))
    }
}
