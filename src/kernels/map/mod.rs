//! Element-wise expressions: building them, evaluating them into memory, and reading the result.

mod assign;
mod cpu;
mod cut;
mod expression;
mod gpu;
#[cfg(feature = "wgpu-31")]
mod interop;
mod methods;
mod operators;
mod read;
mod tuning;

pub(crate) use cut::{fit_together, fitted_source};
pub(crate) use expression::combine;

use super::{Call, Target};
use crate::array::{Layout, element_count};
use crate::source::Source;
use crate::{Array, DynArray, Element, Error, Result};

/// Writes the elements of `source` to `view` of the target. They have one shape and one type.
pub(crate) fn write(target: Target<'_>, view: &Layout, source: &Source) -> Result<()> {
    // Elements may be written in any order, and the fastest is that of the target's memory.
    let source = source.clone().viewed(&|layout| layout.in_memory_order_of(view));
    let view = view.in_memory_order_of(view);
    match target {
        Target::Gpu(gpu, buffer) => gpu::write(gpu, buffer, &view, &source),
        Target::Cpu(cpu, bytes) => source.on_cpu().map(|source| cpu::write(cpu, bytes, &view, &source)),
    }
}

impl DynArray {
    /// Computes an expression's elements into memory. Any other array, a view too, is returned as it is.
    pub fn eval(&self) -> Result<DynArray> {
        if self.program()?.as_load().is_some() { Ok(self.clone()) } else { self.copy() }
    }

    /// The same elements, one after another in row-major order. They are copied only if they are not so already.
    pub fn contiguous(&self) -> Result<DynArray> {
        match self.program()?.as_load() {
            Some(input) if input.layout.is_row_major() => Ok(self.clone()),
            _ => self.copy(),
        }
    }

    /// Evaluates an expression, so that it and its clones are stored arrays from now on.
    pub(crate) fn remember(&self) -> Result<()> {
        self.remember_as(&self.eval()?)
    }

    /// The same elements in new storage.
    pub(crate) fn copy(&self) -> Result<DynArray> {
        Call::new("eval", &[self]).create(self.context(), self.dtype(), self.shape(), |target, inputs| {
            write(target, &Layout::row_major(inputs[0].shape()), &Source::new(&[&inputs[0]], None)?)
        })
    }

    /// The same elements, in row-major order, in another shape. They are copied only if no view can do that.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<DynArray> {
        let shape = shape.as_ref();
        if element_count(shape, self.dtype())? != self.len() {
            return Err(Error::Shape(format!("an array of shape {:?} cannot take the shape {shape:?}", self.shape())));
        }
        let viewable = self.program()?.inputs.iter().all(|input| input.layout.reshaped(shape).is_some());
        let array = if viewable { self.clone() } else { self.copy()? };
        array.viewed(&|layout| Ok(layout.reshaped(shape).unwrap_or_else(|| Layout::row_major(shape))))
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::eval`].
    pub fn eval(&self) -> Result<Array<T>> {
        self.untyped.eval().map(Array::wrap)
    }

    /// See [`DynArray::contiguous`].
    pub fn contiguous(&self) -> Result<Array<T>> {
        self.untyped.contiguous().map(Array::wrap)
    }

    /// See [`DynArray::reshape`].
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        self.untyped.reshape(shape).map(Array::wrap)
    }
}
