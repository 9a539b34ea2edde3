//! Reductions that a user writes in WGSL. Each is an operator like any other, but that the side on which it runs also
//! finishes it, so the states of its shader and of its closures need not be alike.

mod closures;
mod shader;

use std::fmt;
use std::sync::Arc;

pub use closures::WgslResult;

use super::cpu::Twin;
use super::gpu::Text;
use super::results::{self, Domain};
use super::{Along, Operator, Options, Reducing, Reduction};
use crate::array::needs_gpu;
use crate::context::Side;
use crate::exec::{Request, Subject, because, needs_cpu};
use crate::gpu::{UserCode, UserText};
use crate::{Context, DType, DynArray, Error, Result, Scalar};

/// What errors call it.
const NAME: &str = "the reduction";

/// A reduction in WGSL, from [`Context::wgsl_reduction`], for [`DynArray::reduce_with`] and [`Along::reduce_with`].
///
/// Clones are cheap, and it works on the arrays of any context.
///
/// ```
/// use treefold::{Context, Device, Scalar, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let text = "
///     fn identity() -> u32 { return 0u; }
///     fn lift(x: u32) -> u32 { return x; }
///     fn merge(a: u32, b: u32) -> u32 { return a | b; }
///     fn finish(bits: u32) -> u32 { return countOneBits(bits); }";
/// let flags = ctx.wgsl_reduction(text).wait()?.with_cpu(0, |x: u32| x, |a, b| a | b, u32::count_ones)?;
/// assert_eq!(ctx.array(&[1u8, 4, 5])?.reduce_with(&flags).wait()?, Scalar::UInt(2));
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Clone)]
pub struct WgslReduction {
    text: &'static Text,
    code: Arc<UserCode>,
    twin: Option<Arc<dyn Twin>>,
    element: DType,
    result: DType,
}

/// What an [`Operator`] has if it is a user's.
#[derive(Clone)]
pub(crate) struct UserPart {
    pub(super) code: Arc<UserCode>,
    has_closures: bool,
}

impl Operator {
    /// See [`UserCode::needs_few_steps`].
    #[cfg(feature = "filter")]
    pub(crate) fn needs_few_steps(&self, gpu: &crate::gpu::Gpu) -> bool {
        self.user.as_ref().is_some_and(|user| user.code.needs_few_steps(gpu))
    }

    /// Says why the CPU cannot run it, if it cannot.
    pub(crate) fn check_cpu(&self) -> Result<()> {
        if self.user.as_ref().is_none_or(|user| user.has_closures) { Ok(()) } else { Err(needs_gpu(NAME)) }
    }
}

impl Context {
    /// The reduction that a WGSL text gives by these four functions:
    ///
    /// ```wgsl
    /// fn identity() -> State
    /// fn lift(element: T) -> State
    /// fn merge(a: State, b: State) -> State
    /// fn finish(state: State) -> R
    /// ```
    ///
    /// `T` is `f32`, `i32`, `u32` or `bool`. `R` is one of those, or a `vec2` or `vec4` of them. `State` is any type that
    /// is made of at most ten of them. States are merged in any order, so `merge` must be associative and commutative,
    /// and must leave a state that it merges with the identity as it is.
    ///
    /// # Errors
    /// As [`Context::wgsl_function`].
    pub fn wgsl_reduction(&self, text: &str) -> impl Future<Output = Result<WgslReduction>> + Send + use<> {
        let (context, text) = (self.clone(), text.to_owned());
        async move { shader::reduction(&UserText::read(&text, context.gpu().ok()).await?) }
    }
}

impl WgslReduction {
    /// What it makes of an array, along some axes of which nothing may be left.
    pub(crate) fn define(&self, array: &DynArray, reduced: &[usize], options: Options) -> Result<Reduction> {
        let (given, dtype, context) = (array.dtype(), self.element, array.context());
        if given.promote(dtype) != dtype {
            return Err(Error::Type(format!("`lift` takes {dtype}, not {given}; cast the array first")));
        }
        let mut input = array.cast_to(dtype)?;
        if input.is_empty() {
            // Only the operator knows its result for no elements, so it gets one that has no value.
            let mut shape = input.shape().to_vec();
            reduced.iter().for_each(|&axis| shape[axis] = 1);
            let nowhere = context.constant(DType::Bool, &shape, false.into())?;
            input = context.constant(dtype, &shape, 0.into())?.with_mask(nowhere)?;
        }
        if self.twin.is_none() {
            context.usable_gpu().map_err(|cause| because(needs_gpu(NAME), &cause))?;
            let for_gpu = |part: &DynArray| match needs_cpu(context, part.program()?) {
                true => part.in_memory(),
                false => Ok(part.clone()),
            };
            input = placed_by(&context.on(Side::Gpu), &input.map_parts(&for_gpu)?)?;
        }
        let twin = self.twin.clone().unwrap_or_else(closures::absent);
        let mut reduction = Reduction::picking(input, self.text, twin, options).giving(self.result);
        reduction.operator.user = Some(UserPart { code: self.code.clone(), has_closures: self.twin.is_some() });
        Ok(Reduction { of_nothing: Some(0.into()), is_inexact: true, heeds_weights: true, ..reduction })
    }

    fn of_whole(&self, array: &DynArray, options: Options) -> Result<Reduction> {
        self.define(array, &Vec::from_iter(0..array.ndim()), options)
    }
}

/// The same array, whose calls another handle of its context places.
pub(crate) fn placed_by(context: &Context, array: &DynArray) -> Result<DynArray> {
    array.map_parts(&|part| Ok(DynArray::new(context, part.dtype(), part.shape().into(), part.program().cloned())))
}

impl DynArray {
    /// Reduces all elements by a reduction in WGSL. For none it gives `finish(identity())`.
    ///
    /// The array is converted to the type that `lift` takes if that holds all values of its own. If `finish` gives a
    /// vector, the result can only be an [array](Request::to_array). It has no [exact](Request::exact) form.
    pub fn reduce_with(&self, reduction: &WgslReduction) -> Request<Scalar, Reducing<DynArray>> {
        let reduction = reduction.clone();
        let reducing = Reducing {
            define: Arc::new(move |array, options| reduction.of_whole(array, options)),
            options: Options::default(),
            as_array: |result| placed_by(&result.context().unplaced(), &result),
        };
        Request::new(Subject::of(self), reducing, |subject, Reducing { define, options, .. }| {
            Box::pin(async move {
                let reduction = define(&subject.masked()?, options)?;
                if reduction.operator.text.outputs > 1 {
                    return Err(Error::Type("`finish` gives a vector, so take the result with `to_array`".into()));
                }
                let result = results::of_whole(reduction, options)?;
                Ok(Scalar::from_stored_bytes(&result.to_bytes().await?, result.dtype()))
            })
        })
    }
}

impl<A> Along<A> {
    /// A reduction in WGSL, as [`DynArray::reduce_with`]. If `finish` gives a vector, its parts lie along a new first
    /// axis. Segments have no weights.
    pub fn reduce_with(&self, reduction: &WgslReduction) -> Result<DynArray> {
        let (array, domain) = (self.subject.masked()?, self.domain()?);
        let reduced = match &domain {
            Domain::Axes { axes, .. } => &axes[..],
            Domain::Segments(_) => &[0],
        };
        let results = results::of(reduction.define(&array, reduced, self.options)?, &domain, self.options)?;
        placed_by(array.context(), &results)
    }
}

impl fmt::Debug for WgslReduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WgslReduction of {} to {} {}", self.element, self.text.outputs, self.result)
    }
}
