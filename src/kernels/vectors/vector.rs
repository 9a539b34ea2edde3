//! BLAS's count, offset and increment, as views.

use crate::array::Layout;
use crate::{Array, DynArray, DynViewMut, Element, Error, Result, ViewMut};

/// Checks a vector against the `len` elements that hold it, and gives the position of its first element.
fn first_position(count: usize, offset: usize, increment: isize, len: usize) -> Result<usize> {
    let Some(steps) = count.checked_sub(1) else { return Ok(0) };
    let last = offset as u128 + steps as u128 * increment.unsigned_abs() as u128;
    if last >= len as u128 {
        return Err(Error::Shape(format!(
            "{count} elements from offset {offset} at increment {increment} reach position {last} of {len} elements"
        )));
    }
    Ok(if increment < 0 { last as usize } else { offset })
}

fn first_output_position(count: usize, offset: usize, increment: isize, shape: &[usize]) -> Result<usize> {
    if increment == 0 {
        return Err(Error::Argument(format!("an output of {count} elements cannot have the increment 0")));
    }
    first_position(count, offset, increment, shape.iter().product())
}

impl DynArray {
    /// A view of `count` elements that lie `increment` apart from `offset`, counted in row-major order.
    ///
    /// As in BLAS, a negative increment gives the same elements in reverse, and 0 repeats one.
    pub fn vector(&self, count: usize, offset: usize, increment: isize) -> Result<DynArray> {
        let first = first_position(count, offset, increment, self.len())?;
        let increment = if count > 1 { increment } else { 0 };
        self.reshape([self.len()])?.viewed(&|flat| {
            let offset = flat.offset.wrapping_add_signed(first as isize * flat.strides[0]);
            Ok(Layout::from_axes([(count, increment * flat.strides[0])], offset))
        })
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::vector`].
    pub fn vector(&self, count: usize, offset: usize, increment: isize) -> Result<Array<T>> {
        self.untyped.vector(count, offset, increment).map(Array::wrap)
    }
}

impl DynViewMut<'_> {
    /// As [`DynArray::vector`], within a contiguous view. The increment is not 0.
    pub fn vector(self, count: usize, offset: usize, increment: isize) -> Result<Self> {
        let first = first_output_position(count, offset, increment, self.shape())?;
        self.strided(first, [count], [increment])
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// See [`DynViewMut::vector`].
    pub fn vector(self, count: usize, offset: usize, increment: isize) -> Result<Self> {
        let first = first_output_position(count, offset, increment, self.shape())?;
        self.strided(first, [count], [increment])
    }
}
