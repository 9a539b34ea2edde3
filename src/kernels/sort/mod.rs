//! Stable sorts along an axis, the first few of one, and searches in a sorted line.

mod cpu;
mod gpu;
mod order;
mod search;
mod top_k;
mod tuning;

#[cfg(feature = "filter")]
pub(super) use cpu::network::for_each_exchange_round;
pub use search::SearchSide;
#[cfg(feature = "histogram")]
pub(super) use search::counts_before;

use self::order::{Order, as_words};
use super::index::{NOWHERE, gathered};
use crate::array::resolve_axis;
use crate::exec::{Call, Source, Target};
use crate::gpu::Gpu;
use crate::{Array, DType, DynArray, Element, Error, Result, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Ascending,
    Descending,
}

/// What a sort gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Elements,
    /// Where each element was in its line, as `u32`.
    Positions,
    /// So many of those, at least one. Only the CPU gives them, for lines that one thread takes alone.
    FirstPositions(usize),
}

fn check_len(len: usize) -> Result<()> {
    match len < NOWHERE as usize {
        true => Ok(()),
        false => {
            Err(Error::TooLarge(format!("a sorted line is shorter than 2^32 - 1, and this one has {len} elements")))
        }
    }
}

pub(super) fn check_bindings(gpu: &Gpu) -> Result<()> {
    gpu.check_bindings("a sort", 6)
}

/// Says why a GPU cannot sort an array, if it cannot.
pub(super) fn check_gpu(gpu: &Gpu, array: &DynArray) -> Result<()> {
    check_bindings(gpu).and(gpu.check_size(array.len() as u64 * array.dtype().size().max(4) as u64))
}

/// Of an array that is not masked. Elements come as words.
fn run(array: &DynArray, axis: usize, direction: Direction, wanted: Wanted) -> Result<DynArray> {
    let (len, order) = (array.shape()[axis], Order::new(array.dtype(), direction == Direction::Descending));
    check_len(len)?;
    let words = as_words(array)?.swap_axes(axis as isize, -1)?;
    let dtype = if wanted == Wanted::Elements { words.dtype() } else { DType::U32 };
    let (mut call, mut shape) = (Call::new("sort", &[&words]), words.shape().to_vec());
    if let Wanted::FirstPositions(kept) = wanted {
        (call, shape[array.ndim() - 1]) = (call.only_on_cpu(), kept);
    }
    call.operations((16 * order.size() as u64).saturating_mul(words.len() as u64))
        .gpu_can(&|gpu| check_gpu(gpu, &words))
        .create(array.context(), dtype, &shape, move |target, inputs| {
            Box::pin(async move {
                match target {
                    _ if inputs[0].is_empty() => Ok(()),
                    Target::Gpu(gpu, out) => gpu::sort(gpu, &inputs[0], order, wanted, out).await,
                    Target::Cpu(cpu, out) => {
                        cpu::sort(cpu, &Source::new(&[&inputs[0]], None)?.on_cpu()?, len, order, wanted, out).await
                    }
                }
            })
        })?
        .swap_axes(axis as isize, -1)
}

/// The array, with what sorts last in place of its missing elements.
pub(super) fn missing_last(array: &DynArray, direction: Direction) -> Result<DynArray> {
    let dtype = array.dtype();
    let last = match (dtype.is_float(), direction) {
        _ if !array.is_masked() => return Ok(array.clone()),
        (true, _) => Scalar::from(f64::NAN),
        (false, Direction::Ascending) => Scalar::from(dtype.integer_range().1 as u64),
        (false, Direction::Descending) => Scalar::from(dtype.integer_range().0 as i64),
    };
    array.filled(last.cast_to(dtype))
}

fn in_order(array: &DynArray, axis: isize, direction: Direction) -> Result<DynArray> {
    let (dtype, axis) = (array.dtype(), resolve_axis(axis, array.ndim())?);
    let words = run(&missing_last(array, direction)?, axis, direction, Wanted::Elements)?;
    let sorted = words.cast_to(dtype.unsigned())?.in_memory()?.bitcast_to(dtype)?;
    let Some(mask) = array.joint_mask()? else { return Ok(sorted) };
    let counts = mask.along([axis as isize]).keepdims().count_nonzero()?;
    sorted.with_mask(array.context().positions_along(array.shape()[axis], axis, array.ndim())?.less(counts)?)
}

/// An argsort, as `u32`.
pub(super) fn positions_in_order(array: &DynArray, axis: usize, direction: Direction) -> Result<DynArray> {
    let order = run(&missing_last(array, direction)?, axis, direction, Wanted::Positions)?;
    match array.joint_mask()? {
        Some(mask) => then_by(&order, &mask.logical_not()?, 1, axis),
        None => Ok(order),
    }
}

/// The order of positions by `groups`, which go up to `greatest`, and within each group as `order` has them.
pub(super) fn then_by(order: &DynArray, groups: &DynArray, greatest: usize, axis: usize) -> Result<DynArray> {
    gathered(order, &sorting_positions(&gathered(groups, order, axis)?, greatest, axis)?, axis)?.copy()
}

/// The argsort of whole numbers up to `greatest`, by no more digits than that has.
pub(super) fn sorting_positions(numbers: &DynArray, greatest: usize, axis: usize) -> Result<DynArray> {
    let holds = |dtype: &DType| greatest as i128 <= dtype.integer_range().1;
    let dtype = [DType::U8, DType::U16, DType::U32].into_iter().find(holds).unwrap_or(DType::U64);
    run(&numbers.cast_to(dtype)?, axis, Direction::Ascending, Wanted::Positions)
}

fn indices_in_order(array: &DynArray, axis: isize, direction: Direction) -> Result<Array<i64>> {
    positions_in_order(array, resolve_axis(axis, array.ndim())?, direction)?.cast()
}

impl DynArray {
    /// The elements of each line along an axis in ascending order: `numpy.sort`.
    ///
    /// The sort is stable, and the two zeros are equal. NaNs come after all numbers, and missing elements last. Every
    /// device gives the same bits.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] for a line of 2^32 - 1 elements or more.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[3, 1, 2, 1, 9, 0])?.reshape([2, 3])?;
    /// assert_eq!(x.sort(-1)?.to_vec().wait()?, [1, 2, 3, 0, 1, 9]);
    /// assert_eq!(x.argsort(0)?.to_vec().wait()?, [1, 0, 1, 0, 1, 0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn sort(&self, axis: isize) -> Result<DynArray> {
        in_order(self, axis, Direction::Ascending)
    }

    /// As [`DynArray::sort`], with the greatest first. Equal elements keep their order, and NaNs still come last.
    pub fn sort_descending(&self, axis: isize) -> Result<DynArray> {
        in_order(self, axis, Direction::Descending)
    }

    /// The indices of the elements that [`DynArray::sort`] gives: `numpy.argsort` of the stable kind.
    pub fn argsort(&self, axis: isize) -> Result<Array<i64>> {
        indices_in_order(self, axis, Direction::Ascending)
    }

    /// The indices of the elements that [`DynArray::sort_descending`] gives.
    pub fn argsort_descending(&self, axis: isize) -> Result<Array<i64>> {
        indices_in_order(self, axis, Direction::Descending)
    }

    /// These keys in [ascending order](DynArray::sort), and `values`, of the same shape, moved as they are.
    pub fn sort_pairs(&self, values: impl AsRef<DynArray>, axis: isize) -> Result<(DynArray, DynArray)> {
        let (values, axis) = (values.as_ref(), resolve_axis(axis, self.ndim())?);
        values.check().and(self.check_context(&[values]))?;
        if values.shape() != self.shape() {
            return Err(Error::Shape(format!(
                "the keys have the shape {:?} and the values {:?}",
                self.shape(),
                values.shape()
            )));
        }
        let keys = self.in_memory()?;
        let order = positions_in_order(&keys, axis, Direction::Ascending)?;
        Ok((gathered(&keys, &order, axis)?.copy()?, gathered(values, &order, axis)?.copy()?))
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::sort`].
    pub fn sort(&self, axis: isize) -> Result<Array<T>> {
        self.untyped.sort(axis).map(Array::wrap)
    }

    /// See [`DynArray::sort_descending`].
    pub fn sort_descending(&self, axis: isize) -> Result<Array<T>> {
        self.untyped.sort_descending(axis).map(Array::wrap)
    }

    /// See [`DynArray::sort_pairs`].
    pub fn sort_pairs<U: Element>(&self, values: &Array<U>, axis: isize) -> Result<(Array<T>, Array<U>)> {
        self.untyped.sort_pairs(values, axis).map(|(keys, values)| (Array::wrap(keys), Array::wrap(values)))
    }
}
