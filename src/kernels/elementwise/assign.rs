//! Writing to part of an array, and reading or writing one element.

use crate::array::{Input, Layout, Op, Value};
use crate::exec::{Call, Target, write};
use crate::{Array, DynArray, DynViewMut, Element, Error, Operand, OperandOf, Result, Scalar, Slice, ViewMut};

/// `value` in the type of `array` and the shape of a view of it.
pub(in crate::kernels) fn conform(value: Operand, array: &DynArray, shape: &[usize]) -> Result<DynArray> {
    let dtype = array.dtype();
    match value.0 {
        Value::Scalar(value) => array.context().constant(dtype, shape, value),
        Value::Array(value) if value.dtype().is_assignable_to(dtype) => value.cast_to(dtype)?.broadcast_to(shape),
        Value::Array(value) => {
            value.check()?;
            Err(Error::Type(format!("{} cannot be written to an array of {dtype} without a cast", value.dtype())))
        }
    }
}

/// Writes `value`, and whether each of its elements has one.
fn write_masked(array: &mut DynArray, view: Layout, value: DynArray) -> Result<()> {
    write_masked_by(array, value, &|array, value| write_to(array, view.clone(), value))
}

/// The same, by any way to `write` what is not masked.
pub(in crate::kernels) fn write_masked_by(
    array: &mut DynArray,
    value: DynArray,
    write: &dyn Fn(&mut DynArray, DynArray) -> Result<()>,
) -> Result<()> {
    if !array.is_masked() && !value.is_masked() {
        return write(array, value);
    }
    if array.is_anchored()? {
        return Err(Error::Argument(
            "memory that the caller or a recording holds has no room for a mask; keep the array unmasked, \
             write `filled` values to it, and mask it where it is read"
                .into(),
        ));
    }
    // In memory of their own, the masks share nothing that the writes would have to copy.
    let (written_mask, values) = (value.has_value()?.untyped.copy()?, value.unmasked());
    let mut mask = array.has_value()?.untyped.contiguous()?;
    drop(value);
    let before = array.validity();
    *array = array.unmasked();
    if let Err(error) = write(array, values) {
        *array = array.clone().with_validity(before);
        return Err(error);
    }
    drop(before);
    // Values must never be seen under a stale mask.
    *array = array.carrying(write(&mut mask, written_mask).and_then(|()| array.clone().with_joint_mask(Some(mask))));
    array.check()
}

fn write_to(array: &mut DynArray, view: Layout, value: DynArray) -> Result<()> {
    // What the value reads of the very elements that it replaces needs no copy of them.
    let program = match array.stored() {
        Ok(stored) if stored.layout.is_row_major() && value.shares_storage(array) => {
            let layout = Layout { offset: view.offset + stored.layout.offset, ..view.clone() };
            value.program()?.in_place_over(&Input { layout, ..stored.clone() })
        }
        _ => value.program()?.clone(),
    };
    let reads_previous = program.nodes.iter().any(|node| node.op == Op::Previous);
    let fresh_bytes = if reads_previous { 0 } else { (view.len() * array.dtype().size()) as u64 };
    let is_whole = view.len() == array.len();
    let call = Call::new("assign", &[&DynArray::new(value.context(), value.dtype(), view.shape.clone(), Ok(program))]);
    drop(value);
    call.update(array, move |target, inputs| {
        // Whatever was wrong with the old elements goes with them, but for a recording only when that runs.
        if let Target::Gpu(gpu, out) = &target
            && is_whole
            && fresh_bytes.next_multiple_of(16) >= out.size()
            && !gpu.is_recording()
        {
            out.forget_faults();
        }
        write(target, view.clone(), &inputs[0])
    })
}

impl DynViewMut<'_> {
    /// Writes an array, broadcast to the view's shape, or a scalar. The array may read the one being written.
    /// An element that is written has a value if its source has.
    ///
    /// # Errors
    /// An array's type must be of the view's kind or a lower one, in the order bool, unsigned, signed, float. A scalar
    /// must be a value of the view's type, unless that is a float type.
    pub fn assign(self, value: impl Into<Operand>) -> Result<()> {
        let (array, view) = self.into_parts();
        let value = conform(value.into(), array, &view.shape)?;
        write_masked(array, view, value)
    }

    /// Sets every element of the view to `value`.
    pub fn fill(self, value: impl Into<Scalar>) -> Result<()> {
        self.assign(value.into())
    }

    /// Replaces the view's elements by an expression of them, in one pass and in place.
    ///
    /// `expression` gets the elements as they are. Its result is written as by [`DynViewMut::assign`].
    pub fn update(mut self, expression: impl FnOnce(&DynArray) -> Result<DynArray>) -> Result<()> {
        let old = self.elements()?;
        let new = expression(&old)?;
        self.replace(old, new)
    }

    /// The elements, for reading. They share the view's storage, so they must be gone before it is written.
    pub(crate) fn elements(&mut self) -> Result<DynArray> {
        let (array, view) = self.reborrow().into_parts();
        let is_contiguous = |part: DynArray| part.stored().is_ok_and(|input| input.layout.is_row_major());
        if !array.is_anchored()? && !array.parts().all(is_contiguous) {
            *array = array.contiguous()?;
        }
        array.contiguous()?.map_parts(&|part| {
            let offset = view.offset + part.stored()?.layout.offset;
            Ok(part.with_layouts(view.shape.clone(), |_| Layout { offset, ..view.clone() }))
        })
    }

    /// Writes `new`, an expression of the view's [elements](DynViewMut::elements) `old`.
    fn replace(self, old: DynArray, new: DynArray) -> Result<()> {
        let (array, view) = self.into_parts();
        let new = conform(new.into(), array, &view.shape)?;
        let (program, mask) = (new.unmasked().program()?.in_place_over(old.unmasked().stored()?), new.joint_mask()?);
        // With these gone, nothing shares the storage that did not before.
        drop((old, new));
        let value = DynArray::new(array.context(), array.dtype(), view.shape.clone(), Ok(program));
        write_masked(array, view, value.with_joint_mask(mask)?)
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// See [`DynViewMut::assign`].
    pub fn assign(self, value: impl OperandOf<T>) -> Result<()> {
        self.untyped.assign(value.operand())
    }

    /// See [`DynViewMut::fill`].
    pub fn fill(self, value: T) -> Result<()> {
        self.untyped.fill(value)
    }

    /// See [`DynViewMut::update`].
    pub fn update(self, expression: impl FnOnce(&Array<T>) -> Result<Array<T>>) -> Result<()> {
        self.untyped.update(|old| expression(&Array::wrap(old.clone())).map(Array::into_dyn))
    }
}

impl DynArray {
    /// The element at `index`, which has a position for each axis. Negative ones count from the end.
    pub fn get(&self, index: &[isize]) -> impl Future<Output = Result<Scalar>> + Send + use<> {
        let element = self.slices_of(index).and_then(|slices| Ok(self.slice(slices)?.for_reading()));
        async move {
            let element = element?;
            let mut word = [0; 8];
            let bytes = &mut word[..element.dtype().size()];
            element.read_into(bytes).await?;
            Ok(Scalar::from_stored_bytes(bytes, element.dtype()))
        }
    }

    /// Writes the element at `index`; see [`DynArray::get`].
    pub fn set(&mut self, index: &[isize], value: impl Into<Scalar>) -> Result<()> {
        let slices = self.slices_of(index)?;
        self.view_mut().slice(slices)?.fill(value)
    }

    fn slices_of(&self, index: &[isize]) -> Result<Vec<Slice>> {
        match index.len() == self.ndim() {
            true => Ok(index.iter().copied().map(Slice::index).collect()),
            false => Err(Error::Shape(format!("the index {index:?} does not suit the shape {:?}", self.shape()))),
        }
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::get`].
    pub fn get(&self, index: &[isize]) -> impl Future<Output = Result<T>> + Send + use<T> {
        let reading = self.untyped.get(index);
        async { reading.await.map(Scalar::cast) }
    }

    /// See [`DynArray::set`].
    pub fn set(&mut self, index: &[isize], value: T) -> Result<()> {
        self.untyped.set(index, value)
    }
}
