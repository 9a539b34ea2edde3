//! Scans: for each element, a reduction of those up to it. They take the operators of `reduce`.

mod call;
mod cpu;
mod gpu;
mod marks;
mod segments;

#[cfg(feature = "sort")]
pub(crate) use call::offsets_on_gpu;
use call::{Running, prefixes};

use super::reduce::operators::{extreme, sum};
use super::reduce::{Options, Reduction, placed_by};
use crate::array::resolve_axis;
use crate::exec::{Subject, subject_options};
use crate::{Array, DType, DynArray, DynViewMut, Element, Error, ReductionOp, Result, Segments, WgslReduction};

/// An array and its axis or segments to scan, from [`DynArray::scan`] or [`DynArray::scan_segments`].
///
/// The result has the array's shape, and in each place the reduction of the elements up to it, in the type that
/// [`Along`](crate::Along) gives. An element that has no value is left out, and has no result. Nothing waits.
///
/// ```
/// use treefold::{Context, Device, ReductionOp, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1.0f32, 3.0, f32::NAN, 8.0])?;
/// let means = x.scan(0).skip_nan().apply(ReductionOp::Mean, 0.0)?.typed::<f32>()?;
/// assert_eq!(means.to_vec().wait()?, [1.0, 2.0, 2.0, 4.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "it does nothing until it is given an operator"]
pub struct Scan {
    subject: Subject,
    axis: isize,
    segments: Option<Segments>,
    restarts: Option<DynArray>,
    exclusive: bool,
    keeps_type: bool,
    options: Options,
}

/// The elements of a scan, and where it starts anew.
struct Domain {
    /// Those that no segment holds have no value.
    array: DynArray,
    axis: usize,
    restarts: Option<DynArray>,
}

impl DynArray {
    /// Prepares a scan along an axis, of which -1 is the last.
    pub fn scan(&self, axis: isize) -> Scan {
        let (subject, options) = (Subject::of(self), Options::default());
        Scan { subject, axis, segments: None, restarts: None, exclusive: false, keeps_type: false, options }
    }

    /// Prepares a scan of each segment of an array of one axis.
    ///
    /// A segment must be consecutive elements that no other has. An element that is in none has no result, and an index
    /// is one into the array. Operators that would heed weights refuse them.
    pub fn scan_segments(&self, segments: &Segments) -> Scan {
        Scan { segments: Some(segments.clone()), ..self.scan(0) }
    }
}

macro_rules! named_scans {
    ($($(#[$doc:meta])+ $name:ident = $op:ident -> $result:ty;)*) => {
        impl DynArray {$(
            $(#[$doc])+
            pub fn $name(&self, axis: isize) -> Result<DynArray> {
                self.scan(axis).apply(ReductionOp::$op, 0.0)
            }
        )*}

        impl<T: Element> Array<T> {$(
            $(#[$doc])+
            pub fn $name(&self, axis: isize) -> Result<Array<$result>> {
                self.untyped.$name(axis)?.typed()
            }
        )*}
    };
}

named_scans! {
    /// The running sum along an axis. That of integers is 64 bits wide and wraps. [`DynArray::scan`] has options.
    cumsum = Sum -> T::Sum;
    /// The running product along an axis. That of integers is 64 bits wide and wraps.
    cumprod = Product -> T::Sum;
    /// The least element so far along an axis. From a NaN on it is NaN.
    cummin = Min -> T;
    /// The greatest element so far along an axis. From a NaN on it is NaN.
    cummax = Max -> T;
}

impl Scan {
    /// Leaves each element out of its own result, so that the first result is that of no elements.
    ///
    /// An operator that has no such result, such as a minimum, then gives a masked array.
    pub fn exclusive(self) -> Self {
        Scan { exclusive: true, ..self }
    }

    /// Leaves NaNs out, as NumPy's `nancumsum` does. Otherwise a NaN makes all later results NaN.
    pub fn skip_nan(self) -> Self {
        Scan { options: Options { skip_nan: true, ..self.options }, ..self }
    }

    /// Gives a sum or a product the array's own type, as NumPy's `dtype=x.dtype` does: integers wrap at their width,
    /// and truth values give whether any or all are true. It changes no other operator.
    pub fn keep_type(self) -> Self {
        Scan { keeps_type: true, ..self }
    }

    /// Starts a new segment at each element where `mask` is not zero, also if that element has no value.
    ///
    /// The mask holds `bool` or `u8` and broadcasts to the array. It may be an expression, which is not evaluated apart.
    pub fn restarts(self, mask: impl AsRef<DynArray>) -> Self {
        Scan { restarts: Some(mask.as_ref().clone()), ..self }
    }

    subject_options!(DynArray::clone);

    /// The scan with the operator that `op` names, and its [parameter](ReductionOp::parameter); one that takes none
    /// ignores it. Several [outputs](ReductionOp::outputs) lie along a new first axis.
    pub fn apply(&self, op: ReductionOp, parameter: f64) -> Result<DynArray> {
        let domain = self.domain()?;
        let op = match (op, self.keeps_type && domain.array.dtype() == DType::Bool) {
            (ReductionOp::Sum, true) => ReductionOp::Any,
            (ReductionOp::Product, true) => ReductionOp::All,
            _ => op,
        };
        let mut reduction = op.define(&domain.array, Options { parameter, ..self.options })?;
        if self.keeps_type && matches!(op, ReductionOp::Sum | ReductionOp::Product) {
            reduction = sum::wrapping(reduction, op == ReductionOp::Product);
        }
        self.results(reduction, &domain)
    }

    /// Writes the result of [`Scan::apply`] to `destination`, as [`DynViewMut::assign`] does.
    pub fn write_to<'a>(&self, op: ReductionOp, parameter: f64, destination: impl Into<DynViewMut<'a>>) -> Result<()> {
        destination.into().assign(self.apply(op, parameter)?)
    }

    /// The scan with a reduction in WGSL. Its `merge` always gets the earlier state first, so here it need not commute.
    ///
    /// If `finish` gives a vector, its parts lie along a new first axis.
    pub fn reduce_with(&self, reduction: &WgslReduction) -> Result<DynArray> {
        let domain = self.domain()?;
        let results = self.results(reduction.define(&domain.array, &[], self.options)?, &domain)?;
        placed_by(domain.array.context(), &results)
    }

    fn domain(&self) -> Result<Domain> {
        let mut array = self.subject.masked()?;
        let mut restarts = self.restarts.as_ref().map(|mask| restarts_for(&array, mask)).transpose()?;
        if let Some(segments) = &self.segments {
            let (starts, held) = segments::masks_of(segments, &array)?;
            restarts = Some(restarts.map_or(Ok(starts.clone()), |more| starts.logical_or(more))?);
            array = held.map_or(Ok(array.clone()), |held| array.with_mask(held))?;
        }
        Ok(Domain { axis: resolve_axis(self.axis, array.ndim())?, array, restarts })
    }

    fn results(&self, reduction: Reduction, domain: &Domain) -> Result<DynArray> {
        let Reduction { input, mut operator, of_nothing, heeds_weights, .. } = reduction;
        if heeds_weights && self.segments.as_ref().is_some_and(Segments::is_weighted) {
            return Err(Error::Argument("a scan takes no weights; multiply the elements by them".into()));
        }
        let (Domain { array, axis, restarts }, result) = (domain, operator.result);
        let scan = |input: &DynArray, operator: &_| prefixes(input, *axis, restarts.as_ref(), operator, self.exclusive);
        // The extreme of no values is any byte, and a truth value must be 0 or 1.
        if result == DType::Bool && (self.exclusive || input.is_masked()) {
            operator.result = DType::U8;
        }
        let mut values = scan(&input, &operator)?.cast_to(result)?;
        let follows_a_value = || {
            let any = extreme::any(&array.has_value()?.into(), Options::default())?;
            scan(&any.input, &any.operator)
        };
        match of_nothing.filter(|value| !(array.is_masked() && value.to_f64().is_nan())) {
            None if self.exclusive => values = values.with_joint_mask(Some(follows_a_value()?))?,
            // The identity of an operator that picks among floats is a NaN, and not its result for no elements.
            Some(value) if self.exclusive && !heeds_weights && result.is_float() => {
                values = values.with_mask(follows_a_value()?)?.filled(value)?;
            }
            _ => {}
        }
        match array.mask_at_call()? {
            Some(mask) => values.with_mask(mask.broadcast_to(values.shape())?),
            None => Ok(values),
        }
    }
}

fn restarts_for(array: &DynArray, mask: &DynArray) -> Result<DynArray> {
    array.check_context(&[mask])?;
    if !matches!(mask.dtype(), DType::Bool | DType::U8) {
        return Err(Error::Type(format!("the restarts of a scan hold bool or uint8, not {}", mask.dtype())));
    }
    mask.filled(false)?.broadcast_to(array.shape())
}
