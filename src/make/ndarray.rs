//! Conversions to and from the arrays of `ndarray` 0.17.

use ndarray::{ArrayD, CowArray, Dimension};

use crate::{Array, Context, Element, Error, Result};

impl Context {
    /// An array of the same shape and elements as an `ndarray` array, a reference to one, or a view.
    ///
    /// Memory in row-major or column-major order is taken as it lies, an owned array's as [`Context::array`] takes a
    /// vector. Any other layout is copied to row-major order.
    pub fn array_from_ndarray<'a, T: Element, D: Dimension>(
        &self,
        values: impl Into<CowArray<'a, T, D>>,
    ) -> Result<Array<T>> {
        let values = values.into();
        let is_transposed = !values.is_standard_layout() && values.t().is_standard_layout();
        let values = if is_transposed { values.reversed_axes() } else { values };
        let (shape, len) = (values.shape().to_vec(), values.len());
        let flat = match values.as_slice() {
            Some(slice) if values.is_view() => self.array(slice)?,
            Some(_) => {
                // A sliced array still owns the elements that it has left out.
                let (mut owned, start) = values.into_owned().into_raw_vec_and_offset();
                owned.drain(..start.unwrap_or_default());
                owned.truncate(len);
                self.array(owned)?
            }
            None => self.array(values.iter().copied().collect::<Vec<_>>())?,
        };
        let array = flat.reshape(shape)?;
        if is_transposed { array.transpose() } else { Ok(array) }
    }
}

impl<T: Element> Array<T> {
    /// The elements as an `ndarray` array of the same shape, in row-major order.
    pub fn to_ndarray(&self) -> impl Future<Output = Result<ArrayD<T>>> + Send + use<T> {
        let (shape, reading) = (self.shape().to_vec(), self.to_vec());
        async { ArrayD::from_shape_vec(shape, reading.await?).map_err(|error| Error::Shape(error.to_string())) }
    }
}
