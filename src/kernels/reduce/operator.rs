//! What a file of `operators/` says about its reduction.

use std::sync::Arc;

use super::cpu::Twin;
use super::exact::Terms;
use super::gpu::Text;
use super::user::UserPart;
use crate::numeric::{Statistic, WeightedSummary};
use crate::{DType, DynArray, Error, Result, Scalar};

/// What a caller has asked of a reduction.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Options {
    /// The `ddof` of a variance or the `p` of a norm.
    pub(crate) parameter: f64,
    pub(crate) skip_nan: bool,
    pub(crate) exact: bool,
    /// Whether the result of a whole array is for the host, which gets floats as `f64`.
    pub(crate) for_host: bool,
}

/// A monoid for both sides, on elements of one type.
#[derive(Clone)]
pub(crate) struct Operator {
    pub(crate) text: &'static Text,
    pub(crate) twin: Arc<dyn Twin>,
    pub(crate) dtype: DType,
    /// Any type of the lane that the operator's `finish` gives.
    pub(crate) result: DType,
    /// What `parameter()` gives in the shader. It is no part of a pipeline's key.
    pub(crate) parameter: u32,
    pub(crate) skip_nan: bool,
    pub(crate) user: Option<UserPart>,
}

/// An operator and what it is to reduce.
#[derive(Clone)]
pub(crate) struct Reduction {
    /// The caller's array, or an expression of it.
    pub(crate) input: DynArray,
    pub(crate) operator: Operator,
    /// The type of the result for a whole array, which is NumPy's but no narrower than 32 bits.
    pub(crate) whole_result: DType,
    /// The result for no elements, if there is one.
    pub(crate) of_nothing: Option<Scalar>,
    /// Whether the operator may round, or wrap where the exact form would not.
    pub(crate) is_inexact: bool,
    pub(crate) exact: Option<ExactForm>,
    /// Whether it matters how often an element counts.
    pub(crate) heeds_weights: bool,
}

/// A reduction as a function of exact sums.
#[derive(Clone)]
pub(crate) struct ExactForm {
    /// One array, or two for [`Terms::Products`].
    pub(crate) arrays: Vec<DynArray>,
    pub(crate) terms: Terms,
    pub(crate) statistic: Statistic,
}

impl Reduction {
    /// One that picks among the elements: it is exact, and its result has their type.
    pub(crate) fn picking(input: DynArray, text: &'static Text, twin: Arc<dyn Twin>, options: Options) -> Reduction {
        let dtype = input.dtype();
        let skip_nan = options.skip_nan && dtype.is_float();
        Reduction {
            input,
            operator: Operator { text, twin, dtype, result: dtype, parameter: 0, skip_nan, user: None },
            whole_result: dtype.total(),
            of_nothing: None,
            is_inexact: false,
            exact: None,
            heeds_weights: false,
        }
    }

    /// The same, for one that computes with them. Integers are then 64 bits wide.
    pub(crate) fn computing(mut self, of_nothing: impl Into<Scalar>) -> Reduction {
        let is_float = self.operator.dtype.is_float();
        if !is_float {
            self.operator.result = self.whole_result;
        }
        Reduction { of_nothing: Some(of_nothing.into()), is_inexact: is_float, heeds_weights: true, ..self }
    }

    /// The same, with results of `dtype` on every domain.
    pub(crate) fn giving(mut self, dtype: DType) -> Reduction {
        self.operator.result = dtype;
        Reduction { whole_result: dtype, ..self }
    }

    pub(crate) fn exactly(self, array: &DynArray, terms: Terms, statistic: Statistic) -> Self {
        Reduction { exact: Some(ExactForm { arrays: vec![array.clone()], terms, statistic }), ..self }
    }

    pub(super) fn exact_form(&self) -> Result<&ExactForm> {
        let what = match self.operator.user {
            Some(_) => "a reduction in WGSL",
            None => "a product, or a norm of an order but 1, 2 and ∞,",
        };
        let refusal = || Error::Argument(format!("{what} has no exact form, which `exact` and weights need"));
        self.exact.as_ref().ok_or_else(refusal)
    }
}

impl ExactForm {
    /// The result from these sums, correctly rounded once it is converted to `result`.
    pub(super) fn value(&self, sums: &WeightedSummary, options: Options, result: DType) -> Result<Scalar> {
        let figure = self.statistic.of(sums, options.parameter as u64, options.skip_nan);
        if result.is_float() {
            return Ok(figure.round_for(result).into());
        }
        let fitted = figure.to_integer().and_then(|total| match result.is_signed_integer() {
            true => i64::try_from(total).ok().map(Scalar::from),
            false => u64::try_from(total).ok().map(Scalar::from),
        });
        fitted.ok_or_else(|| {
            let sum =
                figure.to_integer().map_or_else(|| Scalar::from(figure.round()).to_string(), |sum| sum.to_string());
            Error::Overflow(format!("the sum {sum} does not fit {result}; cast to float64, or take it from `stats`"))
        })
    }
}
