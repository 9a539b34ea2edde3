//! The elements that a statistic looks at: an array, less its nodata and what its mask hides.

use crate::exec::{Source, fitted_source};
use crate::numeric::Nodata;
use crate::{DynArray, Result};

#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub(crate) array: DynArray,
    pub(crate) nodata: Nodata,
    pub(crate) mask: Option<DynArray>,
}

impl Sample {
    /// The result of `call`, from the CPU if the context [falls back](crate::Context::falls_back).
    pub(crate) fn run<T, F: Future<Output = Result<T>>, C: Fn(Sample) -> F>(
        &self,
        call: C,
    ) -> impl Future<Output = Result<T>> + use<T, F, C> {
        let sample = self.clone();
        async move {
            let sample = sample.lowered()?;
            sample.array.context().clone().or_on_cpu(move || call(sample.clone())).await
        }
    }

    pub(crate) fn of(array: &DynArray) -> Sample {
        Sample { array: array.clone(), nodata: Nodata::None, mask: None }
    }

    fn lowered(self) -> Result<Sample> {
        let array = self.array.leaving_out(self.nodata)?;
        let array = self.mask.map_or_else(|| Ok(array.clone()), |mask| array.with_mask(mask))?;
        let (validity, lane) = (array.validity(), array.dtype().lane());
        let keys = validity.nodata.and_then(|test| test.keys);
        let nodata = keys.map_or(Nodata::None, |keys| Nodata::Range(lane.value(keys.first), lane.value(keys.last)));
        Ok(Sample { array: array.unmasked(), nodata, mask: validity.mask })
    }

    pub(crate) fn source(&self) -> Result<Source> {
        fitted_source(&[&self.array], self.mask.as_ref())
    }
}

/// The builder methods of a future that has a `sample` field.
macro_rules! sample_options {
    () => {
        /// Leaves out the elements equal to `value`, which for an array of floats is first rounded to their type.
        /// A value that the type cannot hold matches nothing.
        pub fn nodata(mut self, value: impl Into<$crate::Scalar>) -> Self {
            self.sample.nodata = $crate::numeric::Nodata::Value(value.into());
            self
        }

        /// Leaves out the elements from `low` to `high`, both included, instead of a single value.
        pub fn nodata_range(mut self, low: impl Into<$crate::Scalar>, high: impl Into<$crate::Scalar>) -> Self {
            self.sample.nodata = $crate::numeric::Nodata::Range(low.into(), high.into());
            self
        }

        /// Keeps only the elements where `mask`, an array of `bool` or `u8` of the same shape, is not zero.
        /// The others count as nodata.
        pub fn mask(mut self, mask: impl AsRef<$crate::DynArray>) -> Self {
            self.sample.mask = Some(mask.as_ref().clone());
            self
        }
    };
}
pub(crate) use sample_options;
