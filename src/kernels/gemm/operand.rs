//! The operands of a matrix product, as the caller describes them.

use super::addressing::Addressing;
use super::factor::fusable;
use crate::array::{Layout, element_count};
use crate::{DynArray, DynViewMut, Result};

/// An array and where the matrices of a product lie in it. `P` is the handle: a reference to an array, or anything
/// that [`map`](MatMulOperand::map) later turns into one.
///
/// By itself an array gives a matrix by its last two axes, and a batch by those before them. With an
/// [`offset`](MatMulOperand::offset), an [`ld`](MatMulOperand::ld) or a [`stride`](MatMulOperand::stride), or with
/// fewer than two axes, it is plain memory as in BLAS: element `(i, j)` of matrix `b` is element
/// `offset + b × stride + i × ld + j` of the array, counted in row-major order.
///
/// ```
/// use treefold::MatMulOperand;
///
/// // Described now, and bound to its memory later.
/// let weights = MatMulOperand::new("weights").transposed().ld(512).stride(0);
/// let bound = weights.map(|name| name.len());
/// assert_eq!(*bound.handle(), 7);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct MatMulOperand<P> {
    handle: P,
    pub(super) addressing: Addressing,
}

impl<P> MatMulOperand<P> {
    /// The matrices of `handle` as they are: row-major, and not transposed.
    pub fn new(handle: P) -> Self {
        MatMulOperand { handle, addressing: Addressing::default() }
    }

    /// Uses the transpose of each matrix, without a copy. A second call undoes the first.
    pub fn transposed(mut self) -> Self {
        self.addressing.transposed ^= true;
        self
    }

    /// Reads consecutive elements as a column, not a row: element `(i, j)` is at `i + j × ld`.
    pub fn column_major(mut self) -> Self {
        self.addressing.column_major = true;
        self
    }

    /// Starts the first matrix at this element.
    pub fn offset(mut self, elements: usize) -> Self {
        self.addressing.offset = Some(elements);
        self
    }

    /// The leading dimension: the elements from one stored row, or column, to the next. By default it is the array's
    /// last axis if it has two or more, and otherwise leaves no padding.
    pub fn ld(mut self, elements: usize) -> Self {
        self.addressing.ld = Some(elements);
        self
    }

    /// The elements from one matrix of a batch to the next; 0 uses one matrix for all. By default it is the product of
    /// the array's last two axes if it has three or more, and otherwise leaves no gap.
    pub fn stride(mut self, elements: usize) -> Self {
        self.addressing.stride = Some(elements);
        self
    }

    /// The handle.
    pub fn handle(&self) -> &P {
        &self.handle
    }

    /// The same description over another handle.
    pub fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> MatMulOperand<Q> {
        MatMulOperand { handle: convert(self.handle), addressing: self.addressing }
    }
}

/// A factor of a product: a reference to an array, or a [`MatMulOperand`] of an array or of a reference to one.
pub trait MatMulInput: sealed::Input {}

/// Where a product goes: a mutable reference to an array, a mutable view, or a [`MatMulOperand`] of either.
pub trait MatMulOutput<'a>: sealed::Output<'a> {}

pub(crate) mod sealed {
    use super::{DynArray, DynViewMut, MatMulOperand};

    pub trait Input {
        fn into_input(self) -> MatMulOperand<DynArray>;
    }

    pub trait Output<'a> {
        fn into_output(self) -> MatMulOperand<DynViewMut<'a>>;
    }
}

impl<A: AsRef<DynArray>> MatMulInput for &A {}

impl<A: AsRef<DynArray>> sealed::Input for &A {
    fn into_input(self) -> MatMulOperand<DynArray> {
        MatMulOperand::new(self.as_ref().clone())
    }
}

impl<P: AsRef<DynArray>> MatMulInput for MatMulOperand<P> {}

impl<P: AsRef<DynArray>> sealed::Input for MatMulOperand<P> {
    fn into_input(self) -> MatMulOperand<DynArray> {
        self.map(|handle| handle.as_ref().clone())
    }
}

impl<'a, V: Into<DynViewMut<'a>>> MatMulOutput<'a> for V {}

impl<'a, V: Into<DynViewMut<'a>>> sealed::Output<'a> for V {
    fn into_output(self) -> MatMulOperand<DynViewMut<'a>> {
        MatMulOperand::new(self).into_output()
    }
}

impl<'a, V: Into<DynViewMut<'a>>> MatMulOutput<'a> for MatMulOperand<V> {}

impl<'a, V: Into<DynViewMut<'a>>> sealed::Output<'a> for MatMulOperand<V> {
    fn into_output(self) -> MatMulOperand<DynViewMut<'a>> {
        self.map(Into::into)
    }
}

impl MatMulOperand<DynArray> {
    /// The batch, rows and columns that the array's own axes give, if it has two or more.
    pub(crate) fn extents(&self) -> Option<[usize; 3]> {
        self.addressing.extents(self.handle.shape())
    }

    /// A view with exactly the shape `[batch, rows, columns]`. `name` is for errors.
    pub(crate) fn resolve(&self, name: &str, extents: [usize; 3]) -> Result<DynArray> {
        let mut array = fusable(&self.handle)?;
        if !array.program()?.inputs.iter().all(|input| self.addressing.can_view(&input.layout)) {
            array = array.contiguous()?;
        }
        array.viewed(&|layout| self.addressing.locate(name, layout, extents))
    }
}

impl<'a> MatMulOperand<DynViewMut<'a>> {
    /// The array to `Call::update`, and the layout of shape `[batch, rows, columns]` within its target. No two of the
    /// elements share a position.
    pub(crate) fn resolve(self, name: &str, extents: [usize; 3]) -> Result<(&'a mut DynArray, Layout)> {
        let (array, view) = self.handle.into_parts();
        array.check()?;
        let layout = self.addressing.locate_output(name, &view, extents)?;
        element_count(&extents, array.dtype())?;
        Ok((array, layout))
    }
}
