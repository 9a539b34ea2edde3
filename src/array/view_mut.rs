//! The part of an array that a call may write.

use std::fmt;
use std::marker::PhantomData;

use super::{Array, DynArray, Layout, NewShape, element_count};
use crate::{DType, Element, Error, Result};

/// Some elements of a borrowed array, to be written. [`ViewMut<T>`] is the typed form.
///
/// A write changes that array alone: if clones, views or expressions share its storage, it is copied first.
pub struct DynViewMut<'a> {
    array: &'a mut DynArray,
    /// Within the array's elements in row-major order. No element appears twice.
    layout: Layout,
}

/// Some elements of a borrowed [`Array<T>`], to be written. It converts into a [`DynViewMut`].
///
/// ```
/// use treefold::{Context, Device, Wait, s};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let mut x = ctx.array(&[1, 2, 3, 4])?;
/// let before = x.clone();
/// x.view_mut().slice(s![..;2])?.update(|old| Ok(old * 10))?;
/// assert_eq!(x.to_vec().wait()?, [10, 2, 30, 4]);
/// assert_eq!(before.to_vec().wait()?, [1, 2, 3, 4]);
/// # Ok::<(), treefold::Error>(())
/// ```
pub struct ViewMut<'a, T> {
    pub(crate) untyped: DynViewMut<'a>,
    element: PhantomData<T>,
}

impl DynArray {
    /// All the elements, for writing. The view's methods narrow it.
    pub fn view_mut(&mut self) -> DynViewMut<'_> {
        DynViewMut { layout: Layout::row_major(self.shape()), array: self }
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::view_mut`].
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::wrap(self.untyped.view_mut())
    }
}

impl<'a> DynViewMut<'a> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.array.dtype()
    }

    /// The same view, for a call that would otherwise consume this one.
    pub fn reborrow(&mut self) -> DynViewMut<'_> {
        DynViewMut { array: self.array, layout: self.layout.clone() }
    }

    /// As [`DynArray::reshape`], but it is an error if only a copy could do that.
    pub fn reshape<E>(self, shape: impl NewShape<E>) -> Result<Self> {
        let shape = &shape.resolve(self.shape(), self.dtype())?;
        self.viewed(&|layout| {
            let refusal =
                || Error::Shape(format!("this view of shape {:?} cannot take the shape {shape:?}", layout.shape));
            layout.reshaped(shape).ok_or_else(refusal)
        })
    }

    /// The elements at `offset + Σ index[axis] × strides[axis]` of this view, counted in row-major order.
    ///
    /// This gives BLAS's arguments: `strided(offset, [rows, columns], [ld, 1])` or `strided(offset, [n], [increment])`.
    ///
    /// # Errors
    /// This view must be contiguous. The new one must lie within it, and each of its axes must step past all that the
    /// axes of smaller stride reach, so that no element appears twice.
    pub fn strided(self, offset: usize, shape: impl AsRef<[usize]>, strides: impl AsRef<[isize]>) -> Result<Self> {
        let wanted = Layout { shape: shape.as_ref().to_vec(), strides: strides.as_ref().to_vec(), offset };
        element_count(&wanted.shape, self.dtype())?;
        self.viewed(&|layout| layout.strided(&wanted))
    }

    pub(super) fn viewed(self, view: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        let layout = view(&self.layout)?;
        element_count(&layout.shape, self.dtype())?;
        Ok(DynViewMut { array: self.array, layout })
    }

    /// The whole array that this is a view of.
    #[cfg(feature = "vectors")]
    pub(crate) fn array(&self) -> &DynArray {
        self.array
    }

    /// The array, for `Call::update`, and where the view lies in that call's target.
    pub(crate) fn into_parts(self) -> (&'a mut DynArray, Layout) {
        (self.array, self.layout)
    }
}

impl Layout {
    /// `wanted`, whose positions count this layout's elements.
    fn strided(&self, wanted: &Layout) -> Result<Layout> {
        let Layout { shape, strides, offset } = wanted;
        let refusal =
            |why: String| Error::Shape(format!("the shape {shape:?} with strides {strides:?} from {offset} {why}"));
        if shape.len() != strides.len() {
            return Err(refusal("needs one stride for each axis".into()));
        }
        if !self.is_row_major() {
            return Err(refusal("needs a contiguous view".into()));
        }
        if wanted.len() == 0 {
            return Ok(Layout::row_major(shape));
        }
        let reach = |(extent, stride): (usize, isize)| (extent as i128 - 1) * stride as i128;
        let lowest = *offset as i128 + wanted.axes().map(|axis| reach(axis).min(0)).sum::<i128>();
        let highest = *offset as i128 + wanted.axes().map(|axis| reach(axis).max(0)).sum::<i128>();
        if lowest < 0 || highest >= self.len() as i128 {
            return Err(refusal(format!("reaches positions {lowest} to {highest} of {} elements", self.len())));
        }
        let axes = wanted.axes().map(|(extent, stride)| (extent, if extent > 1 { stride } else { 0 }));
        let layout = Layout::from_axes(axes, self.offset + offset);
        match layout.in_memory_order_of(&layout).is_ascending() {
            true => Ok(layout),
            false => Err(refusal("has axes that overlap".into())),
        }
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    pub(super) fn wrap(untyped: DynViewMut<'a>) -> Self {
        ViewMut { untyped, element: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.untyped.shape()
    }

    /// See [`DynViewMut::reborrow`].
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::wrap(self.untyped.reborrow())
    }

    /// See [`DynViewMut::reshape`].
    pub fn reshape<E>(self, shape: impl NewShape<E>) -> Result<Self> {
        self.untyped.reshape(shape).map(ViewMut::wrap)
    }

    /// See [`DynViewMut::strided`].
    pub fn strided(self, offset: usize, shape: impl AsRef<[usize]>, strides: impl AsRef<[isize]>) -> Result<Self> {
        self.untyped.strided(offset, shape, strides).map(ViewMut::wrap)
    }
}

macro_rules! conversions {
    ($([$($generics:tt)*] $from:ty => $to:ty: |$value:ident| $body:expr;)*) => {$(
        impl<$($generics)*> From<$from> for $to {
            fn from($value: $from) -> Self {
                $body
            }
        }
    )*};
}

conversions! {
    ['a] &'a mut DynArray => DynViewMut<'a>: |array| array.view_mut();
    ['a] &'a mut DynViewMut<'_> => DynViewMut<'a>: |view| view.reborrow();
    ['a, T: Element] &'a mut Array<T> => DynViewMut<'a>: |array| array.untyped.view_mut();
    ['a, T: Element] ViewMut<'a, T> => DynViewMut<'a>: |view| view.untyped;
    ['a, T: Element] &'a mut ViewMut<'_, T> => DynViewMut<'a>: |view| view.untyped.reborrow();
    ['a, T: Element] &'a mut Array<T> => ViewMut<'a, T>: |array| array.view_mut();
    ['a, T: Element] &'a mut ViewMut<'_, T> => ViewMut<'a, T>: |view| view.reborrow();
}

impl fmt::Debug for DynViewMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut{:?} of {:?}", self.shape(), self.array)
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}
