//! Normalising rows: to unit length, RMS norm and layer norm.

mod cpu;
mod gpu;

use super::rescale::rescale;
use crate::exec::{Call, Target, check_inputs};
use crate::kernels::reduce::cpu::scaled::Squares;
use crate::kernels::reduce::operators::{moments, norm};
use crate::kernels::reduce::{Lines, Options};
use crate::{Array, DType, DynArray, Element, Error, Result, Scalar};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Method {
    Unit,
    Rms,
    Layer,
}

/// A normalisation of the rows of a float array, along its last axis. [`Normalize::run`] computes it in one kernel.
///
/// It neither overflows nor underflows on the way. A row whose divisor is 0 gives zeros, and then the bias.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Cpu).wait()?;
/// let x = ctx.array(&[1.0f32, 3.0, 10.0, 30.0])?.reshape([2, 2])?;
/// let y = x.layer_norm().epsilon(0.0).bias(&ctx.array(&[5.0f32, 5.0])?).run()?;
/// assert_eq!(y.to_vec().wait()?, [4.0, 6.0, 4.0, 6.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "it does nothing until `run` is called"]
pub struct Normalize<A> {
    array: A,
    method: Method,
    epsilon: f64,
    weight: Option<DynArray>,
    bias: Option<DynArray>,
}

macro_rules! normalizations {
    ($($(#[$doc:meta])* $name:ident: $method:ident, $epsilon:expr;)*) => {
        impl DynArray {$(
            $(#[$doc])*
            pub fn $name(&self) -> Normalize<DynArray> {
                Normalize { array: self.clone(), method: Method::$method, epsilon: $epsilon, weight: None, bias: None }
            }
        )*}

        impl<T: Element> Array<T> {$(
            $(#[$doc])*
            pub fn $name(&self) -> Normalize<Array<T>> {
                Normalize { array: self.clone(), method: Method::$method, epsilon: $epsilon, weight: None, bias: None }
            }
        )*}
    };
}

normalizations! {
    /// `x / max(‖x‖₂, epsilon)` for each row. Epsilon is 1e-12 unless set.
    l2_normalize: Unit, 1e-12;
    /// `x / √(mean(x²) + epsilon)` for each row. Epsilon is 1e-6 unless set.
    rms_norm: Rms, 1e-6;
    /// `(x - mean(x)) / √(variance(x) + epsilon)` for each row. Epsilon is 1e-5 unless set.
    layer_norm: Layer, 1e-5;
}

impl<A: AsRef<DynArray>> Normalize<A> {
    /// Sets the epsilon, which is finite and not negative.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Normalize { epsilon, ..self }
    }

    /// Multiplies each normalised row by this vector.
    pub fn weight(self, weight: impl AsRef<DynArray>) -> Self {
        Normalize { weight: Some(weight.as_ref().clone()), ..self }
    }

    /// Adds this vector to each normalised and weighted row.
    pub fn bias(self, bias: impl AsRef<DynArray>) -> Self {
        Normalize { bias: Some(bias.as_ref().clone()), ..self }
    }

    fn run_untyped(&self) -> Result<DynArray> {
        let array = self.array.as_ref();
        array.program()?;
        if !array.dtype().is_float() {
            return Err(Error::Type(format!("rows of floats can be normalised, not of {}", array.dtype())));
        }
        let Some(&len) = array.shape().last() else { return Err(Error::Shape("a scalar has no rows".into())) };
        if !(0.0..f64::INFINITY).contains(&self.epsilon) {
            let epsilon = Scalar::from(self.epsilon);
            return Err(Error::Argument(format!("epsilon is finite and not negative, not {epsilon}")));
        }
        let weight = self.weight.as_ref().map(|weight| row_vector("weight", weight, array)).transpose()?;
        let bias = self.bias.as_ref().map(|bias| row_vector("bias", bias, array)).transpose()?;
        let (method, epsilon, weighted, shifted) = (self.method, self.epsilon, weight.is_some(), bias.is_some());
        let reduction = match method {
            Method::Layer => moments::variance(array, Options::default())?,
            _ => norm::norm(array, Options { parameter: 2.0, ..Options::default() })?,
        };
        let (operator, for_job) = (&reduction.operator, reduction.operator.clone());

        // The kernel binds its output, given states, a weight and a bias, beside what the expression reads.
        let fits = |array: &DynArray| check_inputs(array.context(), array.program()?, 4);
        let array = &if fits(array).is_ok() { array.clone() } else { array.in_memory()? };
        let inputs: Vec<_> = [array].into_iter().chain(&weight).chain(&bias).collect();
        Call::new("normalize", &inputs)
            .operations((2 * operator.text.operations).saturating_mul(array.len() as u64))
            .gpu_can(&|gpu| fits(array).and_then(|()| operator.check_gpu(gpu, len)))
            .create(array.context(), array.dtype(), array.shape(), move |target, inputs| {
                let rows = Lines::new(&inputs[0], inputs[0].ndim() - 1..inputs[0].ndim());
                let (weight, bias) = (inputs.get(1).filter(|_| weighted), inputs.last().filter(|_| shifted));
                let options = RowOptions { method, epsilon: epsilon_squares(method, epsilon), len, weight, bias };
                let operator = for_job.clone();
                Box::pin(async move {
                    match target {
                        _ if rows.array.is_empty() => Ok(()),
                        Target::Gpu(gpu, buffer) => rescale(gpu, &options, &operator, &rows, buffer),
                        Target::Cpu(cpu, out) => cpu::normalize(cpu, &options, &rows.array, out).await,
                    }
                })
            })
    }
}

impl Normalize<DynArray> {
    /// Computes the normalised array, which has the shape and type of the input.
    pub fn run(&self) -> Result<DynArray> {
        self.run_untyped()
    }
}

impl<T: Element> Normalize<Array<T>> {
    /// Computes the normalised array, which has the shape of the input.
    pub fn run(&self) -> Result<Array<T>> {
        self.run_untyped().map(Array::wrap)
    }
}

/// What both twins need besides the rows.
#[derive(Clone, Copy)]
struct RowOptions<'a> {
    method: Method,
    /// What is added to, or compared with, a row's squares.
    epsilon: Squares,
    len: usize,
    /// Contiguous, and of the rows' lane.
    weight: Option<&'a DynArray>,
    bias: Option<&'a DynArray>,
}

fn epsilon_squares(method: Method, epsilon: f64) -> Squares {
    if method == Method::Unit { Squares::of(epsilon) } else { Squares::with_value(epsilon) }
}

/// A weight or a bias for the rows of `array`, as the kernels read it.
fn row_vector(role: &str, vector: &DynArray, array: &DynArray) -> Result<DynArray> {
    array.check_context(&[vector])?;
    if vector.shape() != &array.shape()[array.ndim() - 1..] {
        let (given, rows) = (vector.shape(), array.shape());
        return Err(Error::Shape(format!("a {role} of shape {given:?} does not match the rows of shape {rows:?}")));
    }
    match (vector.dtype().lane() == array.dtype().lane(), array.dtype()) {
        (true, _) => vector.contiguous(),
        (false, DType::F64) => vector.cast_to(DType::F64)?.contiguous(),
        (false, _) => vector.cast_to(DType::F32)?.contiguous(),
    }
}
