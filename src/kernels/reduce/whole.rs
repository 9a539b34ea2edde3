//! Reductions of a whole array.

use std::sync::Arc;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;

use super::cpu::{self, State};
use super::exact::{self, Terms};
use super::operators::extreme;
use super::{Operator, Options, Reduction, ReductionOp, gpu, results};
use crate::context::Side;
use crate::exec::{Request, Subject};
use crate::kernels::Sample;
use crate::numeric::Lane;
use crate::{Array, DType, DynArray, DynViewMut, Element, Error, Result, Scalar};

type Define = Arc<dyn Fn(&DynArray, Options) -> Result<Reduction> + Send + Sync>;

/// The options of a [`Request`] for a reduction, whose result can also stay on the device as an `A`.
pub struct Reducing<A> {
    pub(super) define: Define,
    pub(super) options: Options,
    pub(super) as_array: fn(DynArray) -> Result<A>,
}

impl<A> Clone for Reducing<A> {
    fn clone(&self) -> Self {
        Reducing { define: self.define.clone(), ..*self }
    }
}

/// What a reduction's outputs become on the host.
pub(crate) trait Values: Send + 'static {
    const COUNT: usize = 1;

    fn from_outputs(outputs: Vec<Scalar>) -> Self;
}

impl Values for Scalar {
    fn from_outputs(outputs: Vec<Scalar>) -> Scalar {
        outputs[0]
    }
}

impl<T: Element> Values for T {
    fn from_outputs(outputs: Vec<Scalar>) -> T {
        outputs[0].cast()
    }
}

impl<V: Values, const N: usize> Values for [V; N] {
    const COUNT: usize = N;

    fn from_outputs(outputs: Vec<Scalar>) -> Self {
        std::array::from_fn(|output| V::from_outputs(vec![outputs[output]]))
    }
}

impl Values for Vec<Scalar> {
    fn from_outputs(outputs: Vec<Scalar>) -> Self {
        outputs
    }
}

/// The request for the reduction that `define` makes of an array.
pub(crate) fn request<V: Values, A: 'static>(
    array: &DynArray,
    parameter: f64,
    define: impl Fn(&DynArray, Options) -> Result<Reduction> + Send + Sync + 'static,
    as_array: fn(DynArray) -> Result<A>,
) -> Request<V, Reducing<A>> {
    let reducing =
        Reducing { define: Arc::new(define), options: Options { parameter, ..Options::default() }, as_array };
    Request::new(Subject::of(array), reducing, |subject, Reducing { define, options, .. }| {
        Box::pin(start(subject, define, options).map_ok(V::from_outputs))
    })
}

impl<V, A> Request<V, Reducing<A>> {
    /// Leaves NaNs out, where otherwise one decides the result.
    pub fn skip_nan(mut self) -> Self {
        self.options.options.skip_nan = true;
        self
    }

    /// Gives the correctly rounded result, which has the same bits on every device and in every order.
    ///
    /// On the host that changes only sums, dot products and norms of floats of up to 32 bits; the others are exact
    /// anyway. Products of floats, and norms of an order other than 1, 2 and ∞, have no exact form.
    pub fn exact(mut self) -> Self {
        self.options.options.exact = true;
        self
    }

    /// Leaves the result on the device, as an array with no axes, so that nothing waits.
    ///
    /// It holds `f32` for floats of up to 32 bits. Unless it is [exact](Request::exact), floats have the device's
    /// rounding and a sum of integers wraps. An exact one that could pass 64 bits is checked by the host when it is
    /// first needed, and so cannot be recorded.
    pub fn to_array(self) -> Result<A> {
        self.array().and_then(self.options.as_array)
    }

    /// Writes that array to `destination`, as [`DynViewMut::assign`] does.
    pub fn write_to<'a>(self, destination: impl Into<DynViewMut<'a>>) -> Result<()> {
        let result = self.array()?;
        drop(self);
        destination.into().assign(result)
    }

    fn array(&self) -> Result<DynArray> {
        let (array, Reducing { define, options, .. }) = (self.subject.masked()?, &self.options);
        results::of_whole(define(&array, *options)?, *options)
    }
}

impl DynArray {
    /// Reduces all elements by a reduction that is chosen at run time, and gives one value.
    pub fn reduce(&self, op: ReductionOp) -> Request<Scalar, Reducing<DynArray>> {
        request(self, op.default_parameter(), move |array, options| op.define_single(array, options, None), Ok)
    }

    /// As [`DynArray::reduce`], with the reduction's [parameter](ReductionOp::parameter), and for all of its
    /// [outputs](ReductionOp::outputs).
    pub fn apply(&self, op: ReductionOp, parameter: f64) -> Request<Vec<Scalar>, Reducing<DynArray>> {
        request(self, parameter, move |array, options| op.define(array, options), Ok)
    }
}

impl<T: Element> Array<T> {
    /// As [`DynArray::reduce`], for the reductions whose result has the wide type.
    pub fn reduce(&self, op: ReductionOp) -> Request<T::Wide, Reducing<Array<T::Total>>> {
        let define = move |array: &DynArray, options| op.define_single(array, options, Some(T::DTYPE.total()));
        request(self, op.default_parameter(), define, DynArray::typed)
    }
}

impl ReductionOp {
    /// The type of its results along axes, for this array.
    pub fn result_type(self, array: impl AsRef<DynArray>) -> Result<DType> {
        let options = Options { parameter: self.default_parameter(), ..Options::default() };
        Ok(self.define(&array.as_ref().unmasked(), options)?.operator.result)
    }

    fn default_parameter(self) -> f64 {
        self.parameter().map_or(0.0, |(_, default)| default)
    }

    fn define_single(self, array: &DynArray, options: Options, wanted: Option<DType>) -> Result<Reduction> {
        let reduction = self.define(array, options)?;
        match self.outputs() == 1 && wanted.is_none_or(|wanted| wanted == reduction.whole_result) {
            true => Ok(reduction),
            false => {
                Err(Error::Type(format!("`reduce` cannot give the result of `{self}`; use its method or `apply`")))
            }
        }
    }
}

fn start(subject: Subject, define: Define, options: Options) -> BoxFuture<'static, Result<Vec<Scalar>>> {
    let options = Options { for_host: true, ..options };
    Box::pin(async move { to_host(define(&subject.masked()?, options)?, options).await })
}

/// What is rare or slow anyway is boxed, which keeps the future of a small sum small.
async fn to_host(reduction: Reduction, options: Options) -> Result<Vec<Scalar>> {
    let Reduction { input, operator, whole_result, of_nothing, .. } = &reduction;
    if input.is_empty() {
        return Ok(vec![of_nothing.ok_or(Error::Empty)?.cast_to(*whole_result); operator.text.outputs]);
    }
    let form = match reduction.is_inexact {
        true if options.exact => Some(reduction.exact_form()?),
        true => reduction.exact.as_ref(),
        false => None,
    };
    // Only sums of narrow floats are worth their rounding.
    let is_fast = |terms| !options.exact && operator.dtype.lane() == Lane::F32 && terms != Terms::Stats;
    if form.is_none_or(|form| is_fast(form.terms)) {
        let state = state_of(input, operator).await?;
        let may_have_skipped_all = of_nothing.is_none() && (input.is_masked() || operator.skip_nan);
        if may_have_skipped_all
            && operator.is_blank(state)
            && !Box::pin(has_any_value(input, operator.skip_nan)).await?
        {
            return Err(Error::Empty);
        }
        let output = |output| cpu::scalar_of(operator.twin.finish(state, output), *whole_result);
        let outputs: Vec<_> = (0..operator.text.outputs).map(output).collect();
        // An f32 sum may overflow where the f64 result would not, and a GPU's NaNs cannot be trusted.
        if form.is_none() || outputs[0].to_f64().is_finite() {
            return Ok(outputs);
        }
    }
    let form = reduction.exact_form()?;
    let result = if whole_result.is_float() { DType::F64 } else { *whole_result };
    Ok(vec![form.value(&Box::pin(exact::of_whole(&form.arrays, form.terms)).await?.weighing_one(), options, result)?])
}

async fn state_of(input: &DynArray, operator: &Operator) -> Result<State> {
    let source = Sample::without_nodata(input)?.source()?;
    let source = if operator.text.has_rows() { source } else { source.unordered() };
    match source.place_if("reduce", operator.text.operations, &|gpu| operator.check_gpu(gpu, 0)).await? {
        Side::Gpu => Box::pin(gpu::state_of_whole(source.context().gpu()?, &source, operator)).await,
        Side::Cpu => Ok(cpu::state_of_whole(source.context().cpu(), &source.on_cpu()?, operator).await),
    }
}

async fn has_any_value(input: &DynArray, skip_nan: bool) -> Result<bool> {
    let counted = if skip_nan { input.with_nodata(f64::NAN)? } else { input.clone() };
    let Reduction { input, operator, .. } = extreme::any(&counted.has_value()?.into(), Options::default())?;
    Ok(operator.twin.finish(state_of(&input, &operator).await?, 0) != 0)
}

impl Operator {
    /// Whether no elements would give this state. Integers at the end of their range may give it too.
    fn is_blank(&self, state: State) -> bool {
        state == self.twin.identity() || state == self.twin.from_gpu(&State::default())
    }
}
