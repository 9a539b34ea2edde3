//! The elements that a kernel looks at: those of an array that have a value.

use crate::exec::{Request, Source, Subject, fitted_source};
use crate::numeric::KeyRange;
use crate::{DynArray, Result};

impl Subject {
    /// The array, with all that is to be left out in its validity.
    pub(crate) fn masked(&self) -> Result<DynArray> {
        let array = self.array.leaving_out(self.nodata)?;
        self.mask.as_ref().map_or_else(|| Ok(array.clone()), |mask| array.with_mask(mask))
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
    pub(crate) fn of(array: &DynArray) -> Sample {
        let validity = array.validity();
        Sample { array: array.unmasked(), nodata: validity.nodata.and_then(|test| test.keys), mask: validity.mask }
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
    pub(crate) fn request<R, O, F>(
        array: &DynArray,
        options: O,
        run: impl Fn(Sample, O) -> F + Send + Sync + 'static,
    ) -> Request<R, O>
    where
        F: Future<Output = Result<R>> + Send + 'static,
    {
        Request::new(Subject::of(array), options, move |subject, options| {
            let running = subject.masked().map(|array| run(Sample::of(&array), options));
            Box::pin(async { running?.await })
        })
    }
}
