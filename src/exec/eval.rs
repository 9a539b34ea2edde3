//! Evaluating expressions into memory: when asked to, and to keep programs within what one kernel can take.

use std::sync::Arc;

#[cfg(feature = "reduce")]
use super::Source;
use super::{Call, KERNEL_BINDINGS, Placed, joint_program, max_inputs, suits_no_side, write_whole};
use crate::array::{Layout, Program};
use crate::{Array, DynArray, Element, NewShape, Result};

impl DynArray {
    /// Computes an expression's elements into memory. Any other array, a view too, is returned as it is, unless the
    /// caller or a recording can change its memory: then it is copied.
    pub fn eval(&self) -> Result<DynArray> {
        self.map_parts(&|part| if part.is_volatile() { part.copy() } else { part.in_memory() })
    }

    /// As [`DynArray::eval`], for what is read within the present call.
    pub(crate) fn in_memory(&self) -> Result<DynArray> {
        self.map_parts(&|part| if part.program()?.as_load().is_some() { Ok(part.clone()) } else { part.copy() })
    }

    /// The same elements, one after another in row-major order. They are copied only if they are not so already.
    pub fn contiguous(&self) -> Result<DynArray> {
        self.map_parts(&|part| match part.program()?.as_load() {
            Some(input) if input.layout.is_row_major() => Ok(part.clone()),
            _ => part.copy(),
        })
    }

    /// Evaluates an expression, so that it and its clones are stored arrays from now on.
    pub(crate) fn remember(&self) -> Result<()> {
        self.remember_as(&self.in_memory()?)
    }

    /// The same elements in new storage, in row-major order. It keeps nothing that this array reads alive.
    pub fn copy(&self) -> Result<DynArray> {
        self.map_parts(&|part| part.copying()?.create(part.dtype(), part.shape()))
    }

    /// The call that copies an array that is not masked.
    pub(crate) fn copying(&self) -> Result<Placed> {
        Call::new("eval", &[self]).place(self.context(), self.dtype(), self.shape(), Arc::new(write_whole))
    }

    /// The same elements, in row-major order, in another shape. They are copied only if no view can do that.
    ///
    /// One length may be -1, and is then whatever the others leave.
    pub fn reshape<E>(&self, shape: impl NewShape<E>) -> Result<DynArray> {
        self.reshaped(&shape.resolve(self.shape(), self.dtype())?)
    }

    fn reshaped(&self, shape: &[usize]) -> Result<DynArray> {
        let array = self.map_parts(&|part| {
            let viewable = part.program()?.inputs.iter().all(|input| input.layout.reshaped(shape).is_some());
            if viewable { Ok(part.clone()) } else { part.copy() }
        })?;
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

    /// See [`DynArray::copy`].
    pub fn copy(&self) -> Result<Array<T>> {
        self.untyped.copy().map(Array::wrap)
    }

    /// See [`DynArray::reshape`].
    pub fn reshape<E>(&self, shape: impl NewShape<E>) -> Result<Array<T>> {
        self.untyped.reshape(shape).map(Array::wrap)
    }
}

/// Evaluates the array with the greatest `size`, if that is above 1, and returns whether there was one.
pub(crate) fn evaluate_largest(arrays: &[&DynArray], size: fn(&Program) -> usize) -> Result<bool> {
    let size = |array: &DynArray| array.program().map_or(0, size);
    match arrays.iter().max_by_key(|array| size(array)).filter(|array| size(array) > 1) {
        Some(array) => array.remember().map(|()| true),
        None => Ok(false),
    }
}

/// Evaluates expressions among the arrays until one source can read them all.
pub(crate) fn fit_together(arrays: &mut [DynArray]) -> Result<()> {
    for array in arrays.iter_mut() {
        array.for_remembering().into_iter().for_each(|own| *array = own);
    }
    let arrays = &Vec::from_iter(&*arrays)[..];
    let [first, _, ..] = arrays else { return Ok(()) };
    loop {
        let joint = joint_program(arrays)?.0;
        let has_cut = match joint.inputs.len() > max_inputs(first.context(), KERNEL_BINDINGS) {
            true => evaluate_largest(arrays, |program| program.inputs.len())?,
            false => suits_no_side(first.context(), &joint) && evaluate_largest(arrays, |program| program.nodes.len())?,
        };
        if !has_cut {
            return Ok(());
        }
    }
}

/// As [`Source::new`], for the caller's expressions, which together may read more arrays than a kernel can bind.
#[cfg(feature = "reduce")]
pub(crate) fn fitted_source(arrays: &[&DynArray], mask: Option<&DynArray>) -> Result<Source> {
    let source = Source::new(arrays, mask)?;
    if source.fits_kernel() {
        return Ok(source);
    }
    let mut owned: Vec<_> = arrays.iter().copied().chain(mask).cloned().collect();
    fit_together(&mut owned)?;
    Source::new(&Vec::from_iter(&owned[..arrays.len()]), owned.get(arrays.len()))
}

/// The arrays, evaluated if that leaves their kernel two storage bindings of its own. A source may always have three
/// inputs, so only on a device with four bindings is that ever needed.
#[cfg(any(feature = "scan", feature = "vectors"))]
pub(crate) fn beside_two_bindings(arrays: Vec<DynArray>) -> Result<Vec<DynArray>> {
    let has_few = arrays[0].context().gpu().is_ok_and(|gpu| gpu.caps.storage_buffers < 5);
    match has_few && joint_program(&Vec::from_iter(&arrays))?.0.inputs.len() > 2 {
        true => arrays.iter().map(DynArray::in_memory).collect(),
        false => Ok(arrays),
    }
}
