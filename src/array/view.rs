//! Views: the same elements in another arrangement, with no copy.

use super::{Array, DynArray, DynViewMut, Layout, Slice, ViewMut, element_count};
use crate::{Element, Error, Result};

fn count_from_end(position: isize, len: usize) -> Option<usize> {
    let position = if position < 0 { len.checked_add_signed(position)? } else { position.unsigned_abs() };
    (position < len).then_some(position)
}

/// One of `ndim` axes. As in NumPy, -1 is the last.
pub(crate) fn resolve_axis(axis: isize, ndim: usize) -> Result<usize> {
    count_from_end(axis, ndim).ok_or_else(|| Error::Shape(format!("there is no axis {axis} among {ndim} axes")))
}

pub(super) fn resolve_index(index: isize, extent: usize) -> Result<usize> {
    count_from_end(index, extent).ok_or_else(|| outside_axis(index as i128, extent as u64))
}

pub(crate) fn outside_axis(index: i128, extent: u64) -> Error {
    Error::Shape(format!("the index {index} is outside an axis of length {extent}"))
}

/// The shape that NumPy's rules give to operands of these shapes.
pub(crate) fn broadcast_shapes(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let (longer, shorter) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = longer.to_vec();
    for (extent, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return Err(Error::Shape(format!("the shapes {left:?} and {right:?} do not broadcast together")));
        }
    }
    Ok(shape)
}

impl Layout {
    pub(crate) fn from_axes(axes: impl IntoIterator<Item = (usize, isize)>, offset: usize) -> Layout {
        let (shape, strides) = axes.into_iter().unzip();
        Layout { shape, strides, offset }
    }

    fn sliced_along(&self, axis: isize, slice: Slice) -> Result<Layout> {
        let mut slices = vec![Slice::from(..); resolve_axis(axis, self.shape.len())?];
        slices.push(slice);
        self.sliced(&slices)
    }

    fn reordered(&self, axes: &[isize]) -> Result<Layout> {
        let ndim = self.shape.len();
        let order = axes.iter().map(|&axis| resolve_axis(axis, ndim)).collect::<Result<Vec<_>>>()?;
        if order.len() != ndim || (0..ndim).any(|axis| !order.contains(&axis)) {
            return Err(Error::Shape(format!("{axes:?} does not name each of {ndim} axes once")));
        }
        Ok(self.permuted(&order))
    }

    fn swapped(&self, first: isize, second: isize) -> Result<Layout> {
        let ndim = self.shape.len();
        let mut order: Vec<_> = (0..ndim).collect();
        order.swap(resolve_axis(first, ndim)?, resolve_axis(second, ndim)?);
        Ok(self.permuted(&order))
    }

    fn squeezed(&self, axis: isize) -> Result<Layout> {
        match self.shape[resolve_axis(axis, self.shape.len())?] {
            1 => self.sliced_along(axis, Slice::index(0)),
            extent => Err(Error::Shape(format!("axis {axis} has length {extent}, so it cannot be squeezed"))),
        }
    }

    fn unsqueezed(&self, axis: isize) -> Result<Layout> {
        let mut axes: Vec<_> = self.axes().collect();
        axes.insert(resolve_axis(axis, axes.len() + 1)?, (1, 0));
        Ok(Layout::from_axes(axes, self.offset))
    }

    fn diagonal(&self, offset: isize) -> Result<Layout> {
        let Some(batch) = self.shape.len().checked_sub(2) else {
            return Err(Error::Shape(format!("a diagonal needs 2 axes or more, not the shape {:?}", self.shape)));
        };
        let mut matrices = self.clone();
        let shifted = batch + usize::from(offset >= 0);
        let extent = self.shape[shifted];
        matrices.narrow(shifted, offset.unsigned_abs().min(extent)..extent);
        let len = matrices.shape[batch].min(matrices.shape[batch + 1]);
        let stride = if len > 1 { self.strides[batch] + self.strides[batch + 1] } else { 0 };
        Ok(Layout::from_axes(self.axes().take(batch).chain([(len, stride)]), matrices.offset))
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Layout> {
        if !broadcast_shapes(&self.shape, shape).is_ok_and(|common| common == shape) {
            return Err(Error::Shape(format!("the shape {:?} does not broadcast to {shape:?}", self.shape)));
        }
        let mut strides = vec![0; shape.len() - self.shape.len()];
        strides.extend(self.axes().map(|(extent, stride)| if extent == 1 { 0 } else { stride }));
        Ok(Layout { shape: shape.to_vec(), strides, offset: self.offset })
    }

    /// The same elements in the same order in a shape of as many, if strides can say that.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Option<Layout> {
        let mut reshaped = Layout { offset: self.offset, ..Layout::row_major(shape) };
        if self.is_row_major() {
            return Some(reshaped);
        }
        let mut collapsed = [self.clone()];
        Layout::collapse(&mut collapsed);
        // From the inside out, each new axis takes a factor of a collapsed one.
        let mut old_axes = collapsed[0].axes().rev();
        let (mut left, mut stride) = (1, 0);
        for (&extent, new_stride) in shape.iter().zip(&mut reshaped.strides).rev().filter(|&(&extent, _)| extent > 1) {
            if left == 1 {
                (left, stride) = old_axes.next()?;
            }
            if !left.is_multiple_of(extent) {
                return None;
            }
            *new_stride = stride;
            (left, stride) = (left / extent, stride.wrapping_mul(extent as isize));
        }
        Some(reshaped)
    }
}

impl DynArray {
    /// Applies a view to every input. Whether it fails depends on the shape alone.
    pub(crate) fn viewed(&self, view: &dyn Fn(&Layout) -> Result<Layout>) -> Result<DynArray> {
        self.map_parts(&|part| {
            let mut program = part.program()?.clone();
            let shape = view(&Layout::row_major(part.shape()))?.shape;
            element_count(&shape, part.dtype())?;
            for input in &mut program.inputs {
                input.layout = view(&input.layout)?;
            }
            Ok(DynArray::new(part.context(), part.dtype(), shape, Ok(program)).viewing(part))
        })
    }

    /// Repeats the elements along new leading axes and along axes of length 1, by NumPy's rules.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<DynArray> {
        self.viewed(&|layout| layout.broadcast(shape.as_ref()))
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::broadcast_to`].
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        self.untyped.broadcast_to(shape).map(Array::wrap)
    }
}

/// Gives arrays and mutable views, typed and untyped, the views in which no element appears twice.
macro_rules! views {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) = $view:expr;)*) => {
        impl DynArray {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $type),*) -> Result<DynArray> {
                self.viewed(&$view)
            }
        )*}

        impl<T: Element> Array<T> {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $type),*) -> Result<Array<T>> {
                self.untyped.$name($($argument),*).map(Array::wrap)
            }
        )*}

        impl DynViewMut<'_> {$(
            $(#[$doc])*
            pub fn $name(self, $($argument: $type),*) -> Result<Self> {
                self.viewed(&$view)
            }
        )*}

        impl<T: Element> ViewMut<'_, T> {$(
            $(#[$doc])*
            pub fn $name(self, $($argument: $type),*) -> Result<Self> {
                self.untyped.$name($($argument),*).map(ViewMut::wrap)
            }
        )*}
    };
}

views! {
    /// Slices the leading axes, as NumPy does: `a.slice(s![1..-1, ..;2, 0])`.
    fn slice(slices: impl AsRef<[Slice]>) = |layout| layout.sliced(slices.as_ref());
    /// Slices one axis, by a range or an index.
    fn slice_axis(axis: isize, slice: impl Into<Slice>) = {
        let slice = slice.into();
        move |layout: &Layout| layout.sliced_along(axis, slice)
    };
    /// Reverses the order of the axes.
    fn transpose() = |layout| Ok(Layout::from_axes(layout.axes().rev(), layout.offset));
    /// Puts axis `axes[i]` in place `i`.
    fn permute(axes: impl AsRef<[isize]>) = |layout| layout.reordered(axes.as_ref());
    /// Exchanges two axes. `swap_axes(-1, -2)` transposes each matrix of a batch.
    fn swap_axes(first: isize, second: isize) = |layout| layout.swapped(first, second);
    /// Reverses the elements along an axis.
    fn flip(axis: isize) = |layout| layout.sliced_along(axis, Slice::range(None, None, -1));
    /// Removes an axis of length 1.
    fn squeeze(axis: isize) = |layout| layout.squeezed(axis);
    /// Inserts an axis of length 1, which becomes axis `axis` of the result.
    fn unsqueeze(axis: isize) = |layout| layout.unsqueezed(axis);
    /// Replaces the last two axes by their diagonal, or by the one `offset` places above it (below, if negative).
    fn diagonal(offset: isize) = |layout| layout.diagonal(offset);
}
