//! Results whose length the data decides.

use std::sync::Arc;

use super::nonzero::true_positions;
use super::take::gathered;
use crate::array::resolve_axis;
use crate::exec::Subject;
use crate::{Array, DType, DynArray, Element, Error, Request, Result};

/// A line of truths, and what makes the result from the positions of those that are true.
pub(super) type Selection<A> = (DynArray, Box<dyn FnOnce(&DynArray) -> Result<A> + Send>);

type Select<A> = dyn Fn(&DynArray) -> Result<Selection<A>> + Send + Sync;

/// The future of an `A` whose length the data decides.
pub(super) type Compaction<A> = Request<A, Compacting<A>>;

/// The options of a [`Request`] for an `A` whose length the data decides. Awaiting it reads only that length.
pub struct Compacting<A>(Arc<Select<A>>);

impl<A> Clone for Compacting<A> {
    fn clone(&self) -> Self {
        Compacting(self.0.clone())
    }
}

impl<A: Send + 'static> Compacting<A> {
    /// `select` gets the array with all that the request leaves out masked.
    pub(super) fn request(
        array: &DynArray,
        select: impl Fn(&DynArray) -> Result<Selection<A>> + Send + Sync + 'static,
    ) -> Request<A, Compacting<A>> {
        Request::new(Subject::of(array), Compacting(Arc::new(select)), |subject, select| {
            Box::pin(async move {
                let (truths, finish) = select.selection(&subject)?;
                let count = truths.count_nonzero().await?;
                finish(&true_positions(&truths, count as usize)?)
            })
        })
    }

    /// The truths are stored, so that each pass over them finds the same.
    fn selection(&self, subject: &Subject) -> Result<Selection<A>> {
        let (truths, finish) = self.0(&subject.masked()?)?;
        Ok((truths.in_memory()?, finish))
    }
}

impl<A: Send + 'static> Request<A, Compacting<A>> {
    /// Gives the result at once, with room for `room` elements, and their true number as an array. Nothing waits, so a
    /// recording can hold it.
    ///
    /// The result is masked beyond that number, so reductions leave the rest out. If the number is greater than the room,
    /// the result has the first ones. The room is cut to what the input could fill.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[5, -1, 7, -2])?;
    /// let (positive, count) = x.filter(x.greater(0)?).at_most(3)?;
    /// assert_eq!(positive.filled(0)?.to_vec().wait()?, [5, 7, 0]);
    /// assert_eq!(count.to_vec().wait()?, [2]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn at_most(self, room: usize) -> Result<(A, Array<i64>)> {
        let (truths, finish) = self.options.selection(&self.subject)?;
        let (room, count) = (room.min(truths.len()), truths.count_nonzero().to_array()?);
        let is_filled = truths.context().positions_along(room, 0, 1)?.less(&count)?;
        Ok((finish(&true_positions(&truths, room)?.with_mask(is_filled)?)?, count.typed()?))
    }
}

/// Whether each element has a value that is not zero, as one line.
fn truths_of(condition: &DynArray) -> Result<DynArray> {
    condition.cast_to(DType::Bool)?.filled(false)?.reshape([condition.len()])
}

/// The elements at some positions along an axis, in memory of their own.
pub(super) fn taken(array: &DynArray, positions: &DynArray, axis: usize) -> Result<DynArray> {
    let mut shape = vec![1; array.ndim()];
    shape[axis] = positions.len();
    gathered(array, &positions.reshape(shape)?, axis)?.copy()
}

fn compress<A: Send + 'static>(
    array: &DynArray,
    condition: &DynArray,
    axis: Option<isize>,
    typed: fn(DynArray) -> Result<A>,
) -> Request<A, Compacting<A>> {
    let array = array.snapshot();
    Compacting::request(condition, move |condition| {
        array.check().and(array.check_context(&[condition]))?;
        let (shape, given) = (array.shape(), condition.shape());
        let first = axis.map_or(Ok(0), |axis| resolve_axis(axis, shape.len()))?;
        if !shape[first..].starts_with(given) || (axis.is_some() && given.len() != 1) {
            let place = axis.map_or("the first axes".into(), |axis| format!("axis {axis}"));
            return Err(Error::Shape(format!("a condition of shape {given:?} does not suit {place} of {shape:?}")));
        }
        let lines = array.reshape([&shape[..first], &[condition.len()], &shape[first + given.len()..]].concat())?;
        Ok((truths_of(condition)?, Box::new(move |positions| typed(taken(&lines, positions, first)?))))
    })
}

macro_rules! compactions {
    ($array:ty, $typed:expr) => {
        /// The slices along an axis for which `condition`, of that axis's length, is not zero: `numpy.compress`.
        ///
        /// A condition that has no value is false, and the request's options apply to the condition.
        pub fn compress(&self, condition: impl AsRef<DynArray>, axis: isize) -> Request<$array, Compacting<$array>> {
            compress(self, condition.as_ref(), Some(axis), $typed)
        }

        /// NumPy's `x[condition]`: as [`compress`](DynArray::compress), for a condition with the shape of the first axes,
        /// or of all. Those become one, in row-major order.
        pub fn filter(&self, condition: impl AsRef<DynArray>) -> Request<$array, Compacting<$array>> {
            compress(self, condition.as_ref(), None, $typed)
        }
    };
}

impl<T: Element> Array<T> {
    compactions!(Array<T>, DynArray::typed);
}

impl DynArray {
    compactions!(DynArray, Ok);

    /// The row-major indices of the elements that have a value and are not zero: `numpy.flatnonzero`.
    pub fn flat_nonzero(&self) -> Request<Array<i64>, Compacting<Array<i64>>> {
        Compacting::request(self, |array| Ok((truths_of(array)?, Box::new(|positions| positions.cast()))))
    }

    /// The indices of the elements that have a value and are not zero, as an array for each axis: `numpy.nonzero`.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let indices = ctx.array(&[0, 3, 0, 0, 0, 9])?.reshape([2, 3])?.nonzero().wait()?;
    /// assert_eq!(indices[0].to_vec().wait()?, [0, 1]);
    /// assert_eq!(indices[1].to_vec().wait()?, [1, 2]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn nonzero(&self) -> Request<Vec<Array<i64>>, Compacting<Vec<Array<i64>>>> {
        Compacting::request(self, |array| {
            let shape = array.shape().to_vec();
            let along = move |positions: &DynArray, axis: usize, shape: &[usize]| {
                let inner = shape[axis + 1..].iter().product::<usize>().max(1) as u64;
                let outer = if inner > 1 { positions.floor_div(inner)? } else { positions.clone() };
                if axis > 0 { (outer % shape[axis].max(1) as u64).cast() } else { outer.cast() }
            };
            let finish =
                move |positions: &DynArray| (0..shape.len()).map(|axis| along(positions, axis, &shape)).collect();
            Ok((truths_of(array)?, Box::new(finish)))
        })
    }
}
