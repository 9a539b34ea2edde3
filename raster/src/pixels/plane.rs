use std::sync::Arc;

use bytemuck::Pod;
#[cfg(feature = "threads")]
use treefold::{Context, DynArray, Wait};
use treefold::{DType, Scalar};

use crate::pixels::buffer::{Buffer, vectorized};
use crate::pixels::sample::{Sample, with_sample};

/// The pixels of one band in one window, row by row, with all that says which of them count.
///
/// Its [bytes](Self::bytes) and [mask](Self::mask) go into a stream of the kernels as they are, with
/// [`Raster::nodata_range`](crate::Raster::nodata_range) as the stream's nodata.
#[derive(Clone, Debug)]
pub struct Plane {
    pub(crate) dtype: DType,
    /// Shared with the arrays of the window, which are gone again when the next is read.
    pub(crate) samples: Arc<Buffer>,
    /// Empty where nothing is masked.
    pub(crate) mask: Vec<u8>,
    pub(crate) nodata: Option<[Scalar; 2]>,
}

impl Plane {
    pub(crate) fn new(dtype: DType, nodata: Option<[Scalar; 2]>) -> Self {
        Self { dtype, samples: Arc::default(), mask: Vec::new(), nodata }
    }

    /// The type of the samples.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of pixels.
    pub fn len(&self) -> usize {
        self.samples.len() / self.dtype.size()
    }

    /// Whether there are no pixels.
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// The samples, in the byte order of this machine and aligned for their type.
    pub fn bytes(&self) -> &[u8] {
        &self.samples
    }

    pub(crate) fn samples_mut(&mut self) -> &mut Buffer {
        Arc::make_mut(&mut self.samples)
    }

    pub(crate) fn values<T: Pod>(&self) -> &[T] {
        debug_assert_eq!(size_of::<T>(), self.dtype.size());
        bytemuck::cast_slice(&self.samples)
    }

    /// A byte for each pixel: 0 where a mask or alpha hides it, else 1. `None` where nothing is hidden.
    pub fn mask(&self) -> Option<&[u8]> {
        (!self.mask.is_empty()).then_some(&self.mask)
    }

    /// A byte for each pixel: 0 where it is NaN, nodata or masked, else 1.
    pub fn validity(&self) -> Vec<u8> {
        let mut valid = vec![0; self.len()];
        with_sample!(self.dtype, T => self.classify::<T, u8>(&mut valid, |_, counts| counts.into()));
        for (valid, shown) in valid.iter_mut().zip(&self.mask) {
            *valid &= shown;
        }
        valid
    }

    /// The pixels as f64, and NaN for those that do not count.
    pub fn to_f64(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.len()];
        with_sample!(self.dtype, T => {
            self.classify::<T, f64>(&mut values, |value, counts| if counts { value.as_f64() } else { f64::NAN })
        });
        for (value, &shown) in values.iter_mut().zip(&self.mask) {
            *value = if shown == 0 { f64::NAN } else { *value };
        }
        values
    }

    /// Whether each pixel is neither nodata nor masked. NaN is not told apart.
    pub fn presence(&self) -> Vec<bool> {
        let mut present = vec![true; self.len()];
        with_sample!(self.dtype, T => {
            self.classify::<T, bool>(&mut present, |value, counts| counts | Sample::is_nan(value))
        });
        for (present, &shown) in present.iter_mut().zip(&self.mask) {
            *present &= shown != 0;
        }
        present
    }

    /// Maps each sample, and whether it is neither NaN nor nodata, into `out`.
    pub(crate) fn classify<T: Sample, U>(&self, out: &mut [U], map: impl Fn(T, bool) -> U) {
        self.classify_by(self.nodata, out, map);
    }

    /// A byte for each pixel: 0 where its sample lies in `range`, else 1.
    pub(crate) fn outside(&self, range: Option<[Scalar; 2]>) -> Vec<u8> {
        let mut outside = vec![0; self.len()];
        with_sample!(self.dtype, T => {
            self.classify_by::<T, u8>(range, &mut outside, |value, counts| (counts | Sample::is_nan(value)).into())
        });
        outside
    }

    fn classify_by<T: Sample, U>(&self, nodata: Option<[Scalar; 2]>, out: &mut [U], map: impl Fn(T, bool) -> U) {
        let [least, greatest] = T::ALL;
        let bounds = nodata.and_then(|[low, high]| T::holding(low).zip(T::holding(high)));
        let (low, high) = bounds.unwrap_or((greatest, least));
        vectorized(
            #[inline(always)]
            || {
                for (out, &value) in out.iter_mut().zip(self.values::<T>()) {
                    // NaN fails both comparisons.
                    *out = map(value, (value < low) | (value > high));
                }
            },
        );
    }

    /// The pixels as an array, which is masked by our nodata and our mask.
    #[cfg(feature = "threads")]
    pub(crate) fn to_array(&self, context: &Context) -> treefold::Result<DynArray> {
        struct Lent(Arc<Buffer>);

        impl AsRef<[u8]> for Lent {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        let samples = context.array_from_owner(self.dtype, &[self.len()], Lent(self.samples.clone()))?;
        let samples = match self.nodata {
            // In an expression one value takes one comparison, and a range two.
            Some([low, high]) if low == high && !self.dtype.is_float() => samples.with_nodata(low)?,
            Some([low, high]) => samples.with_nodata_range(low, high)?,
            None => samples,
        };
        match self.mask() {
            Some(mask) => samples.with_mask(context.array(mask)?),
            None => Ok(samples),
        }
    }

    /// Becomes the elements of `array`, with a mask where they have no value.
    #[cfg(feature = "threads")]
    pub(crate) fn read_from(&mut self, array: &DynArray) -> treefold::Result<()> {
        (self.dtype, self.nodata) = (array.dtype(), None);
        array.unmasked().read_into(self.samples_mut().resized(array.len() * array.dtype().size())).wait()?;
        self.mask.clear();
        if array.is_masked() {
            self.mask.resize(array.len(), 0);
            array.has_value()?.into_dyn().read_into(&mut self.mask).wait()?;
        }
        Ok(())
    }

    /// Becomes a copy of `other`, in the memory that it has.
    #[cfg(feature = "threads")]
    pub(crate) fn copy_from(&mut self, other: &Self) {
        (self.dtype, self.nodata) = (other.dtype, other.nodata);
        self.samples_mut().resized(other.samples.len()).copy_from_slice(&other.samples);
        self.mask.clone_from(&other.mask);
    }

    /// Hides the pixels where `shown` is zero.
    pub(crate) fn hide<T: Pod + PartialEq>(&mut self, shown: &[T]) {
        // Most windows hide nothing, and the kernels are faster without a mask.
        if !shown.iter().fold(false, |any, value| any | (*value == T::zeroed())) {
            return;
        }
        self.mask.resize(shown.len(), 1);
        for (mask, value) in self.mask.iter_mut().zip(shown) {
            *mask &= u8::from(*value != T::zeroed());
        }
    }
}
