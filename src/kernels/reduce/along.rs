//! Reductions along axes and by segments.

use std::marker::PhantomData;

use super::results::{self, Domain};
use super::{Grouping, Options, ReductionOp, Segments};
use crate::array::resolve_axis;
use crate::exec::{Request, Subject, subject_options};
use crate::{Array, DynArray, DynViewMut, Element, Error, Result, Summary};

/// An array and its axes or segments to reduce, from [`DynArray::along`] or [`DynArray::by_segments`]. Each of its
/// reductions gives an array of NumPy's type, and nothing waits.
///
/// Of a masked array, a reduction that has no result for no elements, such as a minimum or a mean, gives a masked array.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1.0f32, 2.0, f32::NAN, 4.0, 5.0, 6.0])?.reshape([2, 3])?;
/// let means = x.along([1]).skip_nan().keepdims().mean()?;
/// assert_eq!(means.shape(), [2, 1]);
/// assert_eq!(means.to_vec().wait()?, [1.5, 5.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "it does nothing until one of its reductions is called"]
pub struct Along<A> {
    pub(super) subject: Subject,
    axes: Vec<isize>,
    segments: Option<Segments>,
    keepdims: bool,
    pub(super) options: Options,
    array: PhantomData<A>,
}

macro_rules! domains {
    ($array:ty) => {
        /// Prepares a reduction over some axes, of which -1 is the last.
        pub fn along(&self, axes: impl AsRef<[isize]>) -> Along<$array> {
            Along::new(self, axes.as_ref(), None)
        }

        /// Prepares a reduction of each segment of an array of one axis.
        ///
        /// An index is one into the array. Weights count in sums, means, variances and norms of order 1 and 2, which are
        /// then exact, and are floats; a product or another norm refuses them. Where a segment is empty, minima, maxima
        /// and indices give a masked array.
        pub fn by_segments(&self, segments: &Segments) -> Along<$array> {
            Along::new(self, &[], Some(segments.clone()))
        }
    };
}

impl DynArray {
    domains!(DynArray);
}

impl<T: Element> Array<T> {
    domains!(Array<T>);
}

impl<A> Along<A> {
    fn new(array: &DynArray, axes: &[isize], segments: Option<Segments>) -> Along<A> {
        let (subject, axes, options) = (Subject::of(array), axes.to_vec(), Options::default());
        Along { subject, axes, segments, keepdims: false, options, array: PhantomData }
    }

    /// Keeps the reduced axes, with length 1, so that the result broadcasts against the array.
    pub fn keepdims(self) -> Self {
        Along { keepdims: true, ..self }
    }

    /// Leaves NaNs out, as NumPy's `nansum` and its kin do. Otherwise a NaN makes its result NaN.
    pub fn skip_nan(self) -> Self {
        Along { options: Options { skip_nan: true, ..self.options }, ..self }
    }

    /// Rounds each result correctly, so that it has the same bits on every device; see [`Request::exact`].
    pub fn exact(self) -> Self {
        Along { options: Options { exact: true, ..self.options }, ..self }
    }

    subject_options!(DynArray::clone);

    /// The reduction that `op` names, with its [parameter](ReductionOp::parameter); one that takes none ignores it.
    pub fn apply(&self, op: ReductionOp, parameter: f64) -> Result<DynArray> {
        let (array, options) = (self.array()?, Options { parameter, ..self.options });
        let (domain, reduction) = (self.domain()?, op.define(&array, options)?);
        if reduction.operator.text.has_rows() && self.segments.is_none() && self.axes.len() != 1 {
            return Err(Error::Shape(format!("an index is along one axis, not along {:?}", self.axes)));
        }
        results::of(reduction, &domain, options)
    }

    /// Writes the result of [`Along::apply`] to `destination`, as [`DynViewMut::assign`] does.
    pub fn write_to<'a>(&self, op: ReductionOp, parameter: f64, destination: impl Into<DynViewMut<'a>>) -> Result<()> {
        destination.into().assign(self.apply(op, parameter)?)
    }

    /// The [exact statistics](DynArray::stats) for each result, in row-major order.
    ///
    /// Segments with weights have [`DynArray::segmented_stats`] instead.
    pub fn stats(&self) -> Request<Vec<Summary>, Grouping> {
        Grouping::request(self.subject.clone(), self.domain())
    }

    /// The array, with all that is to be left out masked.
    pub(crate) fn array(&self) -> Result<DynArray> {
        self.subject.masked()
    }

    pub(crate) fn domain(&self) -> Result<Domain> {
        if let Some(segments) = &self.segments {
            return segments.check(self.subject.array.shape()).map(|()| Domain::Segments(segments.clone()));
        }
        let mut axes = Vec::new();
        for &axis in &self.axes {
            match resolve_axis(axis, self.subject.array.ndim())? {
                axis if axes.contains(&axis) => {
                    return Err(Error::Shape(format!("{:?} names axis {axis} twice", self.axes)));
                }
                axis => axes.push(axis),
            }
        }
        Ok(Domain::Axes { axes, keepdims: self.keepdims })
    }
}
