//! Missing values: declaring them, carrying them through operations, and filling them in.

use crate::array::{NodataTest, Validity, Value};
use crate::numeric::Nodata;
use crate::{Array, BinaryOp, DType, DynArray, Element, Error, Operand, OperandOf, Result, Scalar};

impl DynArray {
    /// The same array, in which the elements equal to `value` have no value, beside any that have none already.
    ///
    /// Views and element-wise operations carry that along, and every reduction leaves such elements out. Reading the
    /// array is an error until it has been [`filled`](DynArray::filled). For an array of floats `value` is first rounded
    /// to their type, and NaN matches the NaNs. A value that the type cannot hold matches nothing.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let feet = ctx.array(&[10.0f32, -9999.0, 30.0])?.with_nodata(-9999)?;
    /// let yards = &feet / 2.5;
    /// assert_eq!(yards.stats().wait()?.mean(), Some(8.0));
    /// assert_eq!(yards.filled(0.0)?.to_vec().wait()?, [4.0, 0.0, 12.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn with_nodata(&self, value: impl Into<Scalar>) -> Result<DynArray> {
        self.leaving_out(Nodata::Value(value.into()))
    }

    /// As [`DynArray::with_nodata`], for the elements from `low` to `high`, both included.
    pub fn with_nodata_range(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Result<DynArray> {
        self.leaving_out(Nodata::Range(low.into(), high.into()))
    }

    /// As [`DynArray::with_nodata`], for the elements where `mask` is zero or has no value itself. It has the same
    /// shape, and holds `bool` or `u8`.
    pub fn with_mask(&self, mask: impl AsRef<DynArray>) -> Result<DynArray> {
        self.masked_by(mask.as_ref())
    }

    /// Whether each element has a value.
    pub fn has_value(&self) -> Result<Array<bool>> {
        match self.joint_mask()? {
            Some(mask) => mask.cast(),
            None => self.context().constant(DType::Bool, self.shape(), true.into()).map(Array::wrap),
        }
    }

    /// An array that is not masked, and has `value`, a scalar or an array, where this one has none.
    ///
    /// The types are promoted as by [`DynArray::select`], so integers filled with NaN are `f64`.
    pub fn filled(&self, value: impl Into<Operand>) -> Result<DynArray> {
        self.filled_with(value.into())
    }

    fn filled_with(&self, value: Operand) -> Result<DynArray> {
        value.array().map_or(Ok(()), |array| array.program().map(drop))?;
        let filled = self.has_value()?.untyped.select(self.unmasked(), value)?;
        if self.is_masked() { Ok(filled) } else { self.cast_to(filled.dtype())?.broadcast_to(filled.shape()) }
    }

    pub(crate) fn leaving_out(&self, nodata: Nodata) -> Result<DynArray> {
        self.check()?;
        let (dtype, keys) = (self.dtype(), nodata.keys(self.dtype())?);
        let bounds = match (keys, nodata) {
            (Some(keys), Nodata::Value(_)) => vec![keys.first],
            (Some(keys), _) => vec![keys.first, keys.last],
            (None, Nodata::Value(value)) if dtype.is_float() && value.to_f64().is_nan() => vec![],
            (None, _) => return Ok(self.clone()),
        };
        let constant = |&key: &u64| self.context().constant(dtype, &[], dtype.lane().value(key));
        let nodata = Some(NodataTest { keys, bounds: bounds.iter().map(constant).collect::<Result<_>>()? });
        Ok(self.unmasked().with_validity(Validity { mask: self.joint_mask()?, nodata }))
    }

    fn masked_by(&self, mask: &DynArray) -> Result<DynArray> {
        self.check().and(mask.check()).and(self.check_context(&[mask]))?;
        if !matches!(mask.dtype(), DType::Bool | DType::U8) {
            return Err(Error::Type(format!("a mask holds bool or uint8, not {}", mask.dtype())));
        }
        if mask.shape() != self.shape() {
            return Err(Error::Shape(format!("the shapes {:?} and {:?} differ", self.shape(), mask.shape())));
        }
        let validity = self.validity();
        let mask = both(validity.mask, both(mask.joint_mask()?, Some(mask.unmasked()))?)?;
        Ok(self.clone().with_validity(Validity { mask, ..validity }))
    }

    /// All of the validity as one mask, unless the array is not masked.
    pub(crate) fn joint_mask(&self) -> Result<Option<DynArray>> {
        self.check()?;
        let (Validity { mask, nodata }, values) = (self.validity(), self.unmasked());
        let is_data = nodata.map(|test| match &test.bounds[..] {
            [value] => values.not_equal(value),
            [low, high] => values.greater_equal(low)?.logical_and(values.less_equal(high)?)?.logical_not(),
            _ => values.equal(&values),
        });
        both(mask, is_data.transpose()?)
    }

    /// That mask for a result that is computed now. It does not follow memory that the caller or a recording changes.
    #[cfg(any(feature = "scan", feature = "vectors"))]
    pub(crate) fn mask_at_call(&self) -> Result<Option<DynArray>> {
        Ok(self.joint_mask()?.map(|mask| mask.snapshot()))
    }

    /// The mask of the places where all of some arrays of one shape have a value.
    #[cfg(feature = "reduce")]
    pub(crate) fn common_mask(arrays: &[DynArray]) -> Result<Option<DynArray>> {
        arrays.iter().try_fold(None, |mask, array| both(mask, array.joint_mask()?))
    }

    /// The array of these values, and of the mask if one follows them.
    #[cfg(feature = "reduce")]
    pub(crate) fn from_parts(parts: &[DynArray]) -> Result<DynArray> {
        parts[0].clone().with_joint_mask(parts.get(1).cloned())
    }

    pub(crate) fn with_joint_mask(self, mask: Option<DynArray>) -> Result<DynArray> {
        let fitted =
            |mask: DynArray| if mask.shape() == self.shape() { Ok(mask) } else { mask.broadcast_to(self.shape()) };
        let mask = mask.map(fitted).transpose()?;
        Ok(self.with_validity(Validity { mask, nodata: None }))
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::with_nodata`].
    pub fn with_nodata(&self, value: impl Into<Scalar>) -> Result<Array<T>> {
        self.untyped.with_nodata(value).map(Array::wrap)
    }

    /// See [`DynArray::with_nodata_range`].
    pub fn with_nodata_range(&self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Result<Array<T>> {
        self.untyped.with_nodata_range(low, high).map(Array::wrap)
    }

    /// See [`DynArray::with_mask`].
    pub fn with_mask(&self, mask: impl AsRef<DynArray>) -> Result<Array<T>> {
        self.untyped.with_mask(mask).map(Array::wrap)
    }

    /// See [`DynArray::filled`].
    pub fn filled(&self, value: impl OperandOf<T>) -> Result<Array<T>> {
        self.untyped.filled(value.operand())?.typed()
    }

    /// See [`DynArray::unmasked`].
    pub fn unmasked(&self) -> Array<T> {
        Array::wrap(self.untyped.unmasked())
    }
}

impl Operand {
    /// The operand without its validity, and that as a mask.
    pub(super) fn unpacked(&self) -> Result<(Operand, Option<DynArray>)> {
        match &self.0 {
            Value::Array(array) if array.is_masked() => Ok((array.unmasked().into(), array.joint_mask()?)),
            _ => Ok((self.clone(), None)),
        }
    }
}

/// The mask that keeps what both keep.
pub(in crate::kernels) fn both(first: Option<DynArray>, second: Option<DynArray>) -> Result<Option<DynArray>> {
    match (first, second) {
        (Some(first), Some(second)) if !first.is(&second) => BinaryOp::And.apply(first, second).map(Some),
        (first, second) => Ok(first.or(second)),
    }
}
