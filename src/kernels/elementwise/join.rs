//! Joining arrays.

use crate::array::{Layout, resolve_axis};
use crate::cpu::{STEP, TOUCH};
use crate::exec::{Call, Target, write};
use crate::task::yield_now;
use crate::{Array, DynArray, Element, Error, Result};

impl DynArray {
    /// The arrays one after another along an axis, on which alone their shapes may differ. Their types are promoted.
    pub fn concat(arrays: &[&DynArray], axis: isize) -> Result<DynArray> {
        let first = arrays.first().ok_or_else(|| Error::Argument("there are no arrays to join".into()))?;
        arrays.iter().try_for_each(|array| array.check())?;
        if arrays.iter().any(|array| array.is_masked()) {
            let joined = |part: fn(&DynArray) -> Result<DynArray>| {
                let parts = arrays.iter().copied().map(part).collect::<Result<Vec<_>>>()?;
                DynArray::concat(&Vec::from_iter(&parts), axis)
            };
            return joined(|array| Ok(array.unmasked()))?.with_mask(joined(|array| Ok(array.has_value()?.into()))?);
        }
        let axis = resolve_axis(axis, first.ndim())?;
        let mut shape = first.shape().to_vec();
        shape[axis] = 0;
        for array in arrays {
            let agrees = |other: usize| other == axis || array.shape()[other] == shape[other];
            if array.ndim() != shape.len() || !(0..shape.len()).all(agrees) {
                let (first, other) = (first.shape(), array.shape());
                return Err(Error::Shape(format!("the shapes {first:?} and {other:?} differ beyond axis {axis}")));
            }
            shape[axis] = shape[axis].saturating_add(array.shape()[axis]);
        }
        let dtype = arrays.iter().fold(first.dtype(), |dtype, array| dtype.promote(array.dtype()));
        let parts = arrays.iter().map(|array| array.cast_to(dtype)).collect::<Result<Vec<_>>>()?;
        let call = Call::new("concat", &parts.iter().collect::<Vec<_>>()).read_apart();
        call.create(first.context(), dtype, &shape.clone(), move |mut target, parts| {
            let (whole, mut start, mut operations) = (Layout::row_major(&shape), 0, 0);
            Box::pin(async move {
                for part in parts {
                    let mut view = whole.clone();
                    view.narrow(axis, start..start + part.shape()[axis]);
                    start += part.shape()[axis];
                    write(target.reborrow(), view, part).await?;
                    operations += (part.program()?.cost() + TOUCH).saturating_mul(part.len() as u64).min(STEP);
                    if operations >= STEP && matches!(target, Target::Cpu(..)) {
                        operations = 0;
                        yield_now().await;
                    }
                }
                Ok(())
            })
        })
    }

    /// The arrays, which have one shape, along a new axis that becomes axis `axis` of the result.
    pub fn stack(arrays: &[&DynArray], axis: isize) -> Result<DynArray> {
        let parts = arrays.iter().map(|array| array.unsqueeze(axis)).collect::<Result<Vec<_>>>()?;
        DynArray::concat(&parts.iter().collect::<Vec<_>>(), axis)
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::concat`].
    pub fn concat(arrays: &[&Array<T>], axis: isize) -> Result<Array<T>> {
        DynArray::concat(&arrays.iter().map(|array| &array.untyped).collect::<Vec<_>>(), axis).map(Array::wrap)
    }

    /// See [`DynArray::stack`].
    pub fn stack(arrays: &[&Array<T>], axis: isize) -> Result<Array<T>> {
        DynArray::stack(&arrays.iter().map(|array| &array.untyped).collect::<Vec<_>>(), axis).map(Array::wrap)
    }
}
