//! The covariance matrix, from products of the centred data and of its mask.

use crate::array::resolve_axis;
use crate::{Array, DType, Device, DynArray, Element, Error, Result};

impl DynArray {
    /// The covariance of each pair of variables of a matrix, as NumPy's `cov`: the sum of the products of their
    /// deviations, over the count less `ddof`.
    ///
    /// The observations lie along `axis`, which the result lacks, as in [`DynArray::variance_axis`]. So with 0 each
    /// column is a variable, and with 1 each row, which is NumPy's default. A vector is one variable, and gives a scalar.
    ///
    /// Each pair uses the observations in which neither is NaN or masked. With no more than `ddof` of them its result
    /// is NaN, and is masked if the array is. An infinity makes all results of its variable NaN. The type is `f32` for
    /// floats of up to 32 bits, and else `f64`. The accuracy does not depend on how far the data is from zero.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let pixels = ctx.array(&[1f32, 10., 2., 8., 3., 6., f32::NAN, 8.])?.reshape([4, 2])?;
    /// let bands = pixels.covariance(0, 1)?;
    /// assert_eq!(bands.to_vec().wait()?[..3], [1., -2., -2.]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn covariance(&self, axis: isize, ddof: u64) -> Result<DynArray> {
        self.check()?;
        match (resolve_axis(axis, self.ndim())?, self.ndim()) {
            (_, 1) => of_matrix(&self.unsqueeze(1)?, 0, ddof)?.squeeze(0)?.squeeze(0),
            (axis, 2) => of_matrix(self, axis as isize, ddof),
            _ => Err(Error::Shape(format!("a covariance is of a matrix or a vector, not of {:?}", self.shape()))),
        }
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::covariance`].
    pub fn covariance(&self, axis: isize, ddof: u64) -> Result<Array<<T::Total as Element>::Real>> {
        self.untyped.covariance(axis, ddof)?.typed()
    }
}

fn of_matrix(x: &DynArray, axis: isize, ddof: u64) -> Result<DynArray> {
    let (context, is_float) = (x.context(), x.dtype().is_float());
    let result = if x.dtype().total() == DType::F32 { DType::F32 } else { DType::F64 };
    let dtype =
        if !is_float && context.device() == Device::Gpu && !context.gpu()?.caps.f64 { DType::F32 } else { result };
    let values = from_least(x, axis)?.cast_to(dtype)?.filled(f64::NAN)?;
    let (centre, is_missing) = (centre_of(&values, axis)?, values.is_nan()?);
    // A GPU evaluates a light factor in its loads. Any other would be copied for each use.
    let with_variables_in_rows = |factor: DynArray| {
        let factor = if centre.is_on_gpu() { super::factor::fusable(&factor)? } else { factor.in_memory()? };
        if axis == 0 { factor.transpose() } else { Ok(factor) }
    };
    let deviations = with_variables_in_rows(is_missing.select(0, &values - &centre)?)?;
    let products = deviations.matmul(deviations.transpose()?)?;
    // For each pair, the sum of the first one's deviations over their common observations, and the number of those.
    let (sums, counts) = if is_float || x.is_masked() {
        let present = with_variables_in_rows(is_missing.logical_not()?.cast_to(dtype)?)?;
        (deviations.matmul(present.transpose()?)?, present.matmul(present.transpose()?)?)
    } else {
        let count = context.constant(dtype, &[], (x.shape()[axis as usize] as f64).into())?;
        (deviations.along([1]).keepdims().sum()?, count)
    };
    let has_enough = counts.greater(ddof as f64)?;
    let quotients = (products - &sums * (sums.transpose()? / &counts)) / (&counts - ddof as f64);
    let halves = has_enough.select(quotients, f64::NAN)?.in_memory()?;
    // The two halves may have been rounded differently.
    let symmetric = halves.maximum(halves.transpose()?)?.cast_to(result)?.in_memory()?;
    symmetric.with_joint_mask(x.is_masked().then_some(has_enough))
}

/// Wide integers less the least of their variable, so that no float rounds away their differences. Else `x` itself.
fn from_least(x: &DynArray, axis: isize) -> Result<DynArray> {
    if x.dtype().is_float() || x.dtype().size() < 4 || x.is_empty() {
        return Ok(x.clone());
    }
    let least = x.along([axis]).keepdims().min()?.unmasked();
    (x - least).cast_to(if x.dtype().size() == 4 { DType::U32 } else { DType::U64 })
}

/// The float nearest to each variable's mean, or nearly. A single sum far from zero would be off by many of them.
fn centre_of(values: &DynArray, axis: isize) -> Result<DynArray> {
    let mean = |values: &DynArray| values.along([axis]).keepdims().skip_nan().mean();
    let rough = mean(values)?;
    (&rough + mean(&(values - &rough))?).in_memory()
}
