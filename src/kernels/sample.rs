//! The elements that a kernel looks at: those of an array that have a value.

use futures_util::future::BoxFuture;

use crate::exec::{Request, Source, Subject, fitted_source};
use crate::numeric::{KeyRange, Nodata};
use crate::{DynArray, Result};

impl Subject {
    /// The array, with all that is to be left out in its validity.
    pub(crate) fn masked(&self) -> Result<DynArray> {
        let array = self.array.leaving_out(self.nodata)?;
        self.mask.as_ref().map_or_else(|| Ok(array.clone()), |mask| array.with_mask(mask))
    }

    /// For statistics, which skip the NaNs and count them apart, whether or not the call names them as nodata.
    pub(crate) fn for_statistics(mut self) -> Result<DynArray> {
        if matches!(self.nodata, Nodata::Value(value) if value.to_f64().is_nan()) {
            self.nodata = Nodata::None;
        }
        self.masked()
    }
}

/// A masked array, taken apart for a kernel that skips NaNs and tests nodata by itself.
#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub(crate) array: DynArray,
    pub(crate) nodata: Option<KeyRange>,
    mask: Option<DynArray>,
}

impl Sample {
    pub(crate) fn of(array: &DynArray) -> Result<Sample> {
        let validity = array.validity();
        match validity.nodata.map(|test| test.keys) {
            Some(None) => Sample::without_nodata(array),
            keys => Ok(Sample { array: array.unmasked(), nodata: keys.flatten(), mask: validity.mask }),
        }
    }

    /// For any other kernel: all that has no value is in the mask.
    pub(crate) fn without_nodata(array: &DynArray) -> Result<Sample> {
        Ok(Sample { array: array.unmasked(), nodata: None, mask: array.joint_mask()? })
    }

    /// The values, and the mask if there is one.
    pub(crate) fn parts(&self) -> Vec<&DynArray> {
        [&self.array].into_iter().chain(&self.mask).collect()
    }

    pub(crate) fn source(&self) -> Result<Source> {
        fitted_source(&[&self.array], self.mask.as_ref())
    }

    /// The request for what `run` makes of an array's sample.
    pub(crate) fn request<R: 'static, O>(
        array: &DynArray,
        options: O,
        run: impl Fn(Sample, O) -> BoxFuture<'static, Result<R>> + Send + Sync + 'static,
    ) -> Request<R, O> {
        Request::new(Subject::of(array), options, move |subject, options| {
            match subject.for_statistics().and_then(|array| Sample::of(&array)) {
                Ok(sample) => run(sample, options),
                Err(error) => Box::pin(async { Err(error) }),
            }
        })
    }
}
