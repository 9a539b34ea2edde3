//! Distinct values, as the runs of the sorted ones.

use super::compact::{Compacting, Compaction, taken};
use crate::{Array, DType, DynArray, Element, Result};

/// For sorted lines that are not empty, whether a run of equal elements starts at each position and after the last. NaNs
/// count as equal.
pub(in crate::kernels) fn run_bounds(sorted: &DynArray, axis: usize) -> Result<DynArray> {
    let (before, after) = (sorted.slice_axis(axis as isize, ..-1)?, sorted.slice_axis(axis as isize, 1..)?);
    let mut differs = before.not_equal(&after)?;
    if sorted.dtype().is_float() {
        differs = differs.logical_and(before.is_nan()?.logical_not()?)?;
    }
    let mut shape = sorted.shape().to_vec();
    shape[axis] = 1;
    let end = sorted.context().constant(DType::Bool, &shape, true.into())?;
    DynArray::concat(&[&end, &differs, &end], axis as isize)
}

fn unique<A: Send + 'static>(array: &DynArray, typed: fn(DynArray) -> Result<A>) -> Compaction<(A, Array<i64>)> {
    Compacting::request(array, move |array| {
        let sorted = array.reshape([array.len()])?.sort(0)?;
        let (values, has_value) = (sorted.unmasked(), sorted.has_value()?.into_dyn());
        let are_last = match values.is_empty() {
            true => has_value,
            // The missing elements come last, and may look like the greatest value.
            false if sorted.is_masked() => {
                let ends = run_bounds(&values, 0)?.logical_or(run_bounds(&has_value, 0)?)?;
                ends.slice_axis(0, 1..)?.logical_and(has_value)?
            }
            false => run_bounds(&values, 0)?.slice_axis(0, 1..)?,
        };
        let finish = move |lasts: &DynArray| {
            let ends = lasts.unmasked() + 1;
            let zero = ends.context().constant(ends.dtype(), &[1], 0.into())?;
            let starts =
                DynArray::concat(&[&zero, &ends], 0)?.slice_axis(0, ..-1)?.with_joint_mask(lasts.joint_mask()?)?;
            Ok((typed(taken(&values, &starts, 0)?)?, (ends - starts).cast()?))
        };
        Ok((are_last, Box::new(finish)))
    })
}

impl DynArray {
    /// The distinct values in ascending order, and how often each occurs: `numpy.unique` with `return_counts`.
    ///
    /// The two zeros are one value, and all NaNs another, which comes last. Missing elements are left out.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let (classes, counts) = ctx.array(&[7u8, 2, 7, 0, 7])?.unique().nodata(0).wait()?;
    /// assert_eq!((classes.to_vec().wait()?, counts.to_vec().wait()?), (vec![2, 7], vec![1, 3]));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn unique(&self) -> Compaction<(DynArray, Array<i64>)> {
        unique(self, Ok)
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::unique`].
    pub fn unique(&self) -> Compaction<(Array<T>, Array<i64>)> {
        unique(self, DynArray::typed)
    }
}
