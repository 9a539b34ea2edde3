//! Writing and adding at indices.
//!
//! The CPU goes through them in order. For a GPU they are sorted first, which leaves one value for each position.

use super::positions::{Meaning, positions_of, verified};
use super::scatter::Destination;
use super::take::{gathered, shape_along};
use super::unique::run_bounds;
use super::{is_for_gpu, position_type};
use crate::array::{Layout, resolve_axis};
use crate::exec::{Call, Source, Target};
use crate::kernels::elementwise::{conform, write_masked_by};
use crate::kernels::sort::sorting_positions;
use crate::task::block;
use crate::{Array, DType, DynArray, DynViewMut, Element, Error, Operand, OperandOf, ReductionOp, Result, ViewMut};

/// Checked indices, and the values for them, as lines along an axis.
struct Entries {
    /// It broadcasts to the values.
    positions: DynArray,
    values: DynArray,
    axis: usize,
}

/// Whether indices are those of `take_along_axis`, or of `take`.
#[derive(Clone, Copy)]
enum Indexing {
    EachLine,
    AllLines,
}

impl Indexing {
    /// For a view of `shape` of `array`.
    fn entries(
        self,
        array: &DynArray,
        shape: &[usize],
        indices: &DynArray,
        values: Operand,
        axis: isize,
    ) -> Result<Entries> {
        let axis = resolve_axis(axis, shape.len())?;
        array.check().and(array.check_context(&[indices]))?;
        let (mut lines, mut units) = (shape.to_vec(), vec![1; shape.len()]);
        let (values, positions_shape) = match self {
            Indexing::AllLines => {
                let taken = [&shape[..axis], indices.shape(), &shape[axis + 1..]].concat();
                (lines[axis], units[axis]) = (indices.len(), indices.len());
                (conform(values, array, &taken)?.reshape(&lines)?, &units[..])
            }
            Indexing::EachLine => {
                let taken = shape_along(shape, indices.shape(), axis)?;
                lines[axis] = taken[axis];
                if taken != lines {
                    let given = indices.shape();
                    return Err(Error::Shape(format!("indices of shape {given:?} have more lines than {shape:?}")));
                }
                (conform(values, array, &taken)?, indices.shape())
            }
        };
        array.check_context(&[&values])?;
        let positions = positions_of(indices, shape[axis], Meaning::Index)?.reshape(positions_shape)?;
        Ok(Entries { positions, values, axis })
    }
}

/// Positions in which those without a value are beyond every axis.
fn or_nowhere(positions: &DynArray) -> Result<DynArray> {
    positions.filled(positions.dtype().integer_range().1 as u64)
}

/// The positions of each line in ascending order, the places they came from, and the [bounds](run_bounds) of their runs.
fn sorted(positions: &DynArray, axis: usize, extent: usize) -> Result<[DynArray; 3]> {
    let positions = positions.in_memory()?;
    let order = sorting_positions(&positions.minimum(extent as u64)?, extent, axis)?;
    let positions = gathered(&positions, &order, axis)?.copy()?;
    let bounds = run_bounds(&positions, axis)?;
    Ok([positions, order, bounds])
}

/// Of each run of equal positions, the last alone.
fn last_of_runs(positions: &DynArray, bounds: &DynArray, axis: usize) -> Result<DynArray> {
    or_nowhere(&positions.with_mask(bounds.slice_axis(axis as isize, 1..)?)?)
}

/// `are_distinct` promises that no two positions of a line are equal.
fn scatter(array: &mut DynArray, view: &Layout, entries: Entries, are_distinct: bool) -> Result<()> {
    let Entries { positions, values, axis } = entries;
    let destination = Destination::new(view, axis, values.shape()[axis]);
    let (bits, positions) = (values.bitcast_to(values.dtype().unsigned())?, positions.broadcast_to(values.shape())?);
    let call = Call::new("scatter", &[&bits, &positions]).operations(8 * bits.len() as u64);
    drop((bits, positions, values));
    (if are_distinct { call } else { call.only_on_cpu() }).update(array, move |target, inputs| {
        let destination = destination.clone();
        Box::pin(async move {
            match target {
                Target::Gpu(gpu, out) => destination.put_on_gpu(gpu, &inputs[0], &inputs[1], out),
                Target::Cpu(_, out) => {
                    destination.put_on_cpu(&Source::new(&[&inputs[0], &inputs[1]], None)?.on_cpu()?, out).await;
                    Ok(())
                }
            }
        })
    })
}

fn put(view: DynViewMut<'_>, indexing: Indexing, indices: &DynArray, values: Operand, axis: isize) -> Result<()> {
    let (array, view) = view.into_parts();
    let Entries { positions, mut values, axis } = indexing.entries(array, &view.shape, indices, values, axis)?;
    // The array would otherwise carry the error in place of its elements.
    if !array.context().is_recording() {
        block(Box::pin(verified(positions.clone()))).transpose()?;
    }
    if values.is_empty() {
        return Ok(());
    }
    let (mut positions, on_gpu) = (or_nowhere(&positions)?, is_for_gpu(&[array, &positions, &values]));
    if on_gpu {
        let [ascending, order, bounds] = sorted(&positions, axis, view.shape[axis])?;
        (positions, values) = (last_of_runs(&ascending, &bounds, axis)?, gathered(&values, &order, axis)?);
    }
    write_masked_by(array, values, &|array, values| {
        // Otherwise all of the array would be copied, to keep what the values read.
        let values = if values.shares_storage(array) { values.copy().inspect(|_| drop(values))? } else { values };
        scatter(array, &view, Entries { positions: positions.clone(), values, axis }, on_gpu)
    })
}

/// `array` with `values` added at positions along an axis. Positions beyond it are left out. Nothing is masked.
pub(in crate::kernels) fn added_at(
    array: &DynArray,
    positions: &DynArray,
    values: &DynArray,
    axis: usize,
) -> Result<DynArray> {
    if values.is_empty() || array.is_empty() {
        return array.copy();
    }
    let (dtype, view) = (array.dtype(), Layout::row_major(array.shape()));
    if !is_for_gpu(&[array, positions, values]) || position_type(view.shape[axis]) != DType::U32 {
        let wide = if dtype.is_float() { DType::F64 } else { DType::U64 };
        let (mut sums, destination) =
            (array.cast_to(wide)?.copy()?, Destination::new(&view, axis, values.shape()[axis]));
        let call = Call::new("scatter", &[&values.cast_to(wide)?, &positions.broadcast_to(values.shape())?]);
        call.only_on_cpu().update(&mut sums, move |target, inputs| {
            let destination = destination.clone();
            Box::pin(async move {
                if let Target::Cpu(_, out) = target {
                    destination.add_on_cpu(&Source::new(&[&inputs[0], &inputs[1]], None)?.on_cpu()?, out).await;
                }
                Ok(())
            })
        })?;
        return sums.cast_to(dtype)?.in_memory();
    }
    let wide = match dtype.size() {
        8 => dtype,
        _ if dtype.is_float() => DType::F32,
        _ => DType::U32,
    };
    let [ascending, order, bounds] = sorted(positions, axis, view.shape[axis])?;
    let terms = gathered(values, &order, axis)?.cast_to(wide)?;
    let starts = bounds.slice_axis(axis as isize, ..-1)?.broadcast_to(terms.shape())?;
    let totals = terms.scan(axis as isize).restarts(starts).keep_type().apply(ReductionOp::Sum, 0.0)?;
    let values = (gathered(array, &ascending, axis)?.cast_to(wide)? + totals).cast_to(dtype)?;
    let mut sums = array.copy()?;
    scatter(&mut sums, &view, Entries { positions: last_of_runs(&ascending, &bounds, axis)?, values, axis }, true)?;
    Ok(sums)
}

fn scatter_add(
    array: &DynArray,
    indexing: Indexing,
    indices: &DynArray,
    values: Operand,
    axis: isize,
) -> Result<DynArray> {
    let Entries { positions, values, axis } = indexing.entries(array, array.shape(), indices, values, axis)?;
    let values = values.filled(crate::Scalar::from(-0.0).cast_to(values.dtype()))?;
    added_at(&array.unmasked(), &or_nowhere(&positions)?, &values, axis)?.with_joint_mask(array.mask_at_call()?)
}

macro_rules! writes {
    ($($(#[$doc:meta])* $name:ident: $indexing:ident;)*) => {$(
        impl DynArray {
            $(#[$doc])*
            pub fn $name(&mut self, indices: impl AsRef<DynArray>, values: impl Into<Operand>, axis: isize) -> Result<()> {
                self.view_mut().$name(indices, values, axis)
            }
        }

        impl DynViewMut<'_> {
            #[doc = concat!("See [`DynArray::", stringify!($name), "`].")]
            pub fn $name(self, indices: impl AsRef<DynArray>, values: impl Into<Operand>, axis: isize) -> Result<()> {
                put(self, Indexing::$indexing, indices.as_ref(), values.into(), axis)
            }
        }

        impl<T: Element> Array<T> {
            #[doc = concat!("See [`DynArray::", stringify!($name), "`].")]
            pub fn $name(&mut self, indices: impl AsRef<DynArray>, values: impl OperandOf<T>, axis: isize) -> Result<()> {
                self.untyped.$name(indices, values.operand(), axis)
            }
        }

        impl<T: Element> ViewMut<'_, T> {
            #[doc = concat!("See [`DynArray::", stringify!($name), "`].")]
            pub fn $name(self, indices: impl AsRef<DynArray>, values: impl OperandOf<T>, axis: isize) -> Result<()> {
                self.untyped.$name(indices, values.operand(), axis)
            }
        }
    )*};
}

writes! {
    /// Writes values to the elements that [`take`](DynArray::take) would read. They broadcast to its shape, and are
    /// converted as by [`DynViewMut::assign`]. Of several for one element the last stays. An index without a value
    /// writes nothing.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] for an index out of range, and then nothing is written: the call waits for that check. In a
    /// recording, and on a browser's GPU, it cannot wait, so the array carries the error; there
    /// [`check_indices`](DynArray::check_indices) can come first.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let mut x = ctx.zeros::<f32>([4])?;
    /// x.put(&ctx.array(&[3, 0, 3])?, ctx.array(&[1.0f32, 2.0, 3.0])?, 0)?;
    /// assert_eq!(x.to_vec().wait()?, [2.0, 0.0, 0.0, 3.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    put: AllLines;
    /// As [`DynArray::put`], for the elements that [`take_along_axis`](DynArray::take_along_axis) would read.
    put_along_axis: EachLine;
}

macro_rules! sums {
    ($($(#[$doc:meta])* $name:ident: $indexing:ident;)*) => {$(
        impl DynArray {
            $(#[$doc])*
            pub fn $name(&self, indices: impl AsRef<DynArray>, values: impl Into<Operand>, axis: isize) -> Result<DynArray> {
                scatter_add(self, Indexing::$indexing, indices.as_ref(), values.into(), axis)
            }
        }

        impl<T: Element> Array<T> {
            #[doc = concat!("See [`DynArray::", stringify!($name), "`].")]
            pub fn $name(&self, indices: impl AsRef<DynArray>, values: impl OperandOf<T>, axis: isize) -> Result<Array<T>> {
                self.untyped.$name(indices, values.operand(), axis).map(Array::wrap)
            }
        }
    )*};
}

sums! {
    /// A copy of the array, with values added to the elements that [`take`](DynArray::take) would read: `numpy.add.at`.
    ///
    /// The order of addition is fixed, so every run gives the same bits. The CPU adds floats one by one in `f64`, and a
    /// GPU adds them in a tree. Integers wrap. A missing index or value adds nothing. Nothing waits, and an index out of
    /// range is reported as by `take`.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let counts = ctx.zeros::<u32>([3])?.scatter_add(&ctx.array(&[2, 0, 2])?, 1, 0)?;
    /// assert_eq!(counts.to_vec().wait()?, [1, 0, 2]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    scatter_add: AllLines;
    /// As [`DynArray::scatter_add`], for the elements that [`take_along_axis`](DynArray::take_along_axis) would read.
    scatter_add_along_axis: EachLine;
}
