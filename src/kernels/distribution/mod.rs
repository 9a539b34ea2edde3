//! Order statistics along axes and by segments, with weights or without.
//!
//! They are made of sorts, scans, gathers and searches, so both sides take the same steps and give the same bits.
//! Groups that span many arrays merge on the host, in the running results of `frequencies` and `labelled`.

mod counts;
mod formula;
mod frequencies;
mod groups;
mod keys;
mod labelled;
mod quantiles;
mod weights;

pub use self::frequencies::{Frequencies, FrequencySearch};
use self::groups::Groups;
pub use self::labelled::Labelled;
use self::quantiles::Wanted;
use super::histogram::Edges;
use super::quantile::method::check_probabilities;
use super::reduce::Domain;
use crate::{Along, Array, Bins, DType, DynArray, Element, Error, QuantileMethod, Result, Segments};

/// An array, its axes or segments, and a weight for each element, from [`Along::weighted`].
#[derive(Debug, Clone)]
#[must_use = "it does nothing until one of its statistics is called"]
pub struct Weighted<A> {
    along: Along<A>,
    weights: DynArray,
}

impl<A> Along<A> {
    /// Gives each element a weight, for the median, quantiles, the mode and histograms.
    ///
    /// The weights broadcast to the array; along one axis they may also be a line of its length. They multiply those of
    /// segments. One that is missing counts as 0, and one that is negative or not finite is an error, which the results
    /// carry. Sums of weights are exact to 2^-127 of the greatest in their group.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let heights = ctx.array(&[10.0f32, 500.0, 40.0])?;
    /// let people = ctx.array(&[900u32, 10, 90])?;
    /// assert_eq!(heights.along([0]).weighted(&people).quantiles(&[0.5, 0.95])?.to_vec().wait()?, [10.0, 40.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn weighted(self, weights: impl AsRef<DynArray>) -> Weighted<A> {
        Weighted { along: self, weights: weights.as_ref().clone() }
    }
}

/// The groups of a domain, and how their results are to look.
struct Distribution {
    groups: Groups,
    shape: Vec<usize>,
    /// Whether the caller's array is.
    is_masked: bool,
    /// Whether a group can be without values even if it is not, nor has NaNs.
    may_be_empty: bool,
}

impl Distribution {
    fn of<A>(along: &Along<A>, weights: Option<&DynArray>) -> Result<Distribution> {
        let (array, domain) = (along.array()?, along.domain()?);
        let weights = weights.map(|weights| Distribution::weights_for(&array, &domain, weights)).transpose()?;
        let may_be_empty = weights.is_some() || array.is_empty();
        let (groups, lacks_runs) = match &domain {
            Domain::Axes { axes, .. } => (Groups::along(&array, weights, axes)?, false),
            Domain::Segments(segments) if segments.is_empty() => {
                (Groups::by_segments(&array, weights, &Segments::from_offsets(&[0, 0])?)?, false)
            }
            Domain::Segments(segments) => {
                (Groups::by_segments(&array, weights, segments)?, segments.have_runs().contains(&false))
            }
        };
        let (shape, is_masked) = (domain.result_shape(array.shape()), array.is_masked());
        Ok(Distribution { groups, shape, is_masked, may_be_empty: may_be_empty || lacks_runs })
    }

    fn weights_for(array: &DynArray, domain: &Domain, weights: &DynArray) -> Result<DynArray> {
        array.check_context(&[weights])?;
        let mut shape = weights.shape().to_vec();
        if let (Domain::Axes { axes, .. }, &[len]) = (domain, weights.shape())
            && let [axis] = axes[..]
            && array.shape()[axis] == len
        {
            shape.resize(array.ndim() - axis, 1);
        }
        weights::checked(weights)?.reshape(shape)?.broadcast_to(array.shape()).map_err(|_| {
            Error::Shape(format!("weights of shape {:?} do not suit the shape {:?}", weights.shape(), array.shape()))
        })
    }

    /// Results of shape `[rows, groups, …]` in memory, with the domain's axes in place of the first two.
    fn shaped(&self, results: &DynArray) -> Result<DynArray> {
        let results = if self.shape.contains(&0) { results.slice_axis(1, ..0)? } else { results.in_memory()? };
        results.reshape([&self.shape[..], &results.shape()[2..]].concat())
    }

    fn quantiles(&self, wanted: Wanted<'_>) -> Result<DynArray> {
        check_probabilities(wanted.probabilities)?;
        let dtype = Some(self.groups.values.dtype()).filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
        let [values, has_values] = self.groups.in_slabs(&|groups| {
            let [values, has_values] = quantiles::of(groups, wanted)?;
            Ok([values.cast_to(dtype)?, has_values])
        })?;
        let values = self.shaped(&values.with_joint_mask(self.is_masked.then_some(has_values))?)?;
        let last = self.shape.len() as isize;
        if wanted.is_median {
            values.squeeze(last)
        } else {
            values.permute(Vec::from_iter([last].into_iter().chain(0..last)))
        }
    }

    fn median(&self) -> Result<DynArray> {
        self.quantiles(Wanted { probabilities: &[0.5], method: QuantileMethod::Midpoint, is_median: true })
    }

    /// `None` is the default method, which depends on whether there are weights.
    fn quantiles_by(&self, probabilities: &[f64], method: Option<QuantileMethod>) -> Result<DynArray> {
        let usual = if self.groups.weights.is_some() { QuantileMethod::InvertedCdf } else { QuantileMethod::Linear };
        self.quantiles(Wanted { probabilities, method: method.unwrap_or(usual), is_median: false })
    }

    fn mode(&self) -> Result<(DynArray, DynArray)> {
        let [values, amounts] = self.groups.in_slabs(&counts::modes)?;
        let (values, amounts) = (self.shaped(&values)?, self.shaped(&amounts)?);
        let is_masked = self.is_masked || (self.may_be_empty && !values.dtype().is_float());
        Ok((values.with_joint_mask(is_masked.then(|| amounts.greater(0)).transpose()?)?, amounts))
    }

    fn histogram(&self, bins: Bins) -> Result<(DynArray, Array<f64>)> {
        let edges = Edges::of(&self.groups.values, bins)?.into_array(self.groups.values.context())?;
        let [counts] = self.groups.in_slabs(&|groups| Ok([counts::histograms(groups, &edges)?]))?;
        Ok((self.shaped(&counts)?, edges))
    }
}

/// `$real` is the type of a quantile, `$own` that of a mode, and `$typed` makes either.
macro_rules! statistics {
    ($distribution:expr, $real:ty, $own:ty, $typed:expr) => {
        /// The middle value of each group, or the correctly rounded mean of the middle two. With weights, the middle is
        /// that of their total.
        ///
        /// NaNs are skipped, and a group without values gives NaN, which is masked if the array is. The result is
        /// computed in `f64`, and then has the array's type if that is a float.
        pub fn median(&self) -> Result<$real> {
            $distribution(self)?.median().and_then($typed)
        }

        /// The quantiles of each group, along a new first axis: `numpy.nanquantile`. All else is as for the median.
        ///
        /// The method is [`Linear`](QuantileMethod::Linear), or with weights
        /// [`InvertedCdf`](QuantileMethod::InvertedCdf).
        pub fn quantiles(&self, probabilities: &[f64]) -> Result<$real> {
            $distribution(self)?.quantiles_by(probabilities, None).and_then($typed)
        }

        /// The same by any method. Weights allow `InvertedCdf` and `AveragedInvertedCdf`.
        pub fn quantiles_by(&self, probabilities: &[f64], method: QuantileMethod) -> Result<$real> {
            $distribution(self)?.quantiles_by(probabilities, Some(method)).and_then($typed)
        }

        /// The least of the most frequent values of each group, and how often it occurs, as `i64`. With weights, it is
        /// the heaviest value and its weight, as `f64`.
        ///
        /// NaNs are skipped. A group without values has 0 of a value that is NaN or masked.
        pub fn mode(&self) -> Result<($own, DynArray)> {
            let (values, amounts) = $distribution(self)?.mode()?;
            Ok((Ok(values).and_then($typed)?, amounts))
        }

        /// The histogram of each group, along a new last axis, and the edges, which all groups share. It holds counts as
        /// `i64`, or correctly rounded sums of weights as `f64`.
        ///
        /// The bins are as for [`to_arrays`](crate::Request::to_arrays) of a whole array's.
        pub fn histogram(&self, bins: impl Into<Bins>) -> Result<(DynArray, Array<f64>)> {
            $distribution(self)?.histogram(bins.into())
        }
    };
}

fn plain<A>(along: &Along<A>) -> Result<Distribution> {
    Distribution::of(along, None)
}

fn weighted<A>(weighted: &Weighted<A>) -> Result<Distribution> {
    Distribution::of(&weighted.along, Some(&weighted.weights))
}

impl Along<DynArray> {
    statistics!(plain, DynArray, DynArray, Ok);
}

impl<T: Element> Along<Array<T>> {
    statistics!(plain, Array<T::Real>, Array<T>, DynArray::typed);
}

impl Weighted<DynArray> {
    statistics!(weighted, DynArray, DynArray, Ok);
}

impl<T: Element> Weighted<Array<T>> {
    statistics!(weighted, Array<T::Real>, Array<T>, DynArray::typed);
}

impl DynArray {
    /// [`Along::median`] over one axis.
    pub fn median_axis(&self, axis: isize) -> Result<DynArray> {
        self.along([axis]).median()
    }
}

impl<T: Element> Array<T> {
    /// [`Along::median`] over one axis.
    pub fn median_axis(&self, axis: isize) -> Result<Array<T::Real>> {
        self.along([axis]).median()
    }
}
