//! Reductions along axes.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod op;
mod operator;
mod piece;
mod tuning;
mod typed;

pub use op::AxisOp;
pub(crate) use operator::{Operator, Parameters, Reduction};
pub(crate) use piece::{Extents, Group, Piece};

use crate::array::resolve_axis;
use crate::exec::{Call, Source, Target};
use crate::{DType, DynArray, Error, Result, Scalar};
use piece::Arrangement;

/// An array and the axes to reduce, from [`DynArray::along`]. Each of its reductions gives an array of NumPy's type.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1.0f32, 2.0, f32::NAN, 4.0, 5.0, 6.0])?.reshape([2, 3])?;
/// let means = x.along([1]).skip_nan().keepdims().mean()?;
/// assert_eq!(means.shape(), [2, 1]);
/// assert_eq!(means.to_vec().wait()?, [1.5, 5.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "it does nothing until one of its reductions is called"]
pub struct Along<A> {
    array: A,
    axes: Vec<isize>,
    keepdims: bool,
    skip_nan: bool,
}

impl DynArray {
    /// Prepares a reduction over some axes, of which -1 is the last.
    pub fn along(&self, axes: impl AsRef<[isize]>) -> Along<DynArray> {
        Along::new(self.clone(), axes.as_ref())
    }
}

impl<A> Along<A> {
    fn new(array: A, axes: &[isize]) -> Along<A> {
        Along { array, axes: axes.to_vec(), keepdims: false, skip_nan: false }
    }

    /// Keeps the reduced axes, with length 1, so that the result broadcasts against the array.
    pub fn keepdims(self) -> Self {
        Along { keepdims: true, ..self }
    }

    /// Leaves NaNs out, as NumPy's `nansum` and its kin do. Otherwise a NaN makes its result NaN.
    pub fn skip_nan(self) -> Self {
        Along { skip_nan: true, ..self }
    }

    fn with<B>(&self, array: B) -> Along<B> {
        Along { array, axes: self.axes.clone(), keepdims: self.keepdims, skip_nan: self.skip_nan }
    }
}

impl Along<DynArray> {
    /// The sums. Those of integers are 64 bits wide, and wrap.
    pub fn sum(&self) -> Result<DynArray> {
        self.reduce(Operator::Sum, Parameters::default(), Some(0.into()))
    }

    /// The products. Those of integers are 64 bits wide, and wrap; those of floats overflow only if the result does.
    pub fn product(&self) -> Result<DynArray> {
        self.reduce(Operator::Product, Parameters::default(), Some(1.into()))
    }

    /// The minima. Over an empty axis it is [`Error::Empty`]; where all values are skipped, NaN.
    pub fn min(&self) -> Result<DynArray> {
        self.reduce(Operator::Min, Parameters::default(), None)
    }

    /// The maxima; see [`Along::min`].
    pub fn max(&self) -> Result<DynArray> {
        self.reduce(Operator::Max, Parameters::default(), None)
    }

    /// The index of the first minimum or NaN along one axis, as `i64`; -1 where all values are skipped.
    pub fn argmin(&self) -> Result<DynArray> {
        self.position(Operator::ArgMin)
    }

    /// The index of the first maximum or NaN along one axis, as `i64`; -1 where all values are skipped.
    pub fn argmax(&self) -> Result<DynArray> {
        self.position(Operator::ArgMax)
    }

    /// Whether no value is zero.
    pub fn all(&self) -> Result<DynArray> {
        self.with(self.array.cast_to(DType::Bool)?).reduce(Operator::Min, Parameters::default(), Some(true.into()))
    }

    /// Whether some value is not zero.
    pub fn any(&self) -> Result<DynArray> {
        let truths = match self.skip_nan && self.array.dtype().is_float() {
            true => self.array.abs()?.greater(0)?,
            false => self.array.cast_to(DType::Bool)?,
        };
        self.with(truths).reduce(Operator::Max, Parameters::default(), Some(false.into()))
    }

    /// The means, as `f64` for integers; NaN where there are no values.
    pub fn mean(&self) -> Result<DynArray> {
        self.with(self.reals()?).reduce(Operator::Mean, Parameters::default(), Some(f64::NAN.into()))
    }

    /// The variances, `Σ (x - mean)² / (count - ddof)`, as `f64` for integers; NaN where `count ≤ ddof`.
    ///
    /// Their accuracy does not depend on how far the data is from zero, and constant data gives exactly 0.
    pub fn variance(&self, ddof: u64) -> Result<DynArray> {
        self.spread(Operator::Variance, ddof)
    }

    /// The square roots of the [variances](Along::variance), also where those are out of range.
    pub fn std(&self, ddof: u64) -> Result<DynArray> {
        self.spread(Operator::Std, ddof)
    }

    /// The vector norms `(Σ |x|^p)^(1/p)`, as `f64` for integers. `p` is at least 1, and may be infinite.
    ///
    /// They overflow or underflow only if the result does.
    pub fn norm(&self, p: f64) -> Result<DynArray> {
        check_order(p)?;
        let (array, operator) = match p {
            1.0 => (self.reals()?.abs()?, Operator::Sum),
            2.0 => (self.reals()?, Operator::Euclidean),
            f64::INFINITY => (self.reals()?.abs()?, Operator::Max),
            _ => (self.reals()?, Operator::PNorm),
        };
        self.with(array).reduce(operator, Parameters { p, ddof: 0 }, Some(0.into()))
    }

    fn reals(&self) -> Result<DynArray> {
        if self.array.dtype().is_float() { Ok(self.array.clone()) } else { self.array.cast_to(DType::F64) }
    }

    fn spread(&self, operator: Operator, ddof: u64) -> Result<DynArray> {
        let ddof = u32::try_from(ddof).map_err(|_| wrong_ddof(ddof.into()))?;
        self.with(self.reals()?).reduce(operator, Parameters { ddof, p: 0.0 }, Some(f64::NAN.into()))
    }

    fn position(&self, operator: Operator) -> Result<DynArray> {
        match self.axes.len() {
            1 => self.reduce(operator, Parameters::default(), None),
            _ => Err(Error::Shape(format!("an index is along one axis, not along {:?}", self.axes))),
        }
    }

    fn resolved_axes(&self) -> Result<Vec<usize>> {
        let mut axes = Vec::new();
        for &axis in &self.axes {
            match resolve_axis(axis, self.array.ndim())? {
                axis if axes.contains(&axis) => {
                    return Err(Error::Shape(format!("{:?} names axis {axis} twice", self.axes)));
                }
                axis => axes.push(axis),
            }
        }
        Ok(axes)
    }

    /// `of_nothing` is the result over an empty axis, if there is one.
    fn reduce(&self, operator: Operator, parameters: Parameters, of_nothing: Option<Scalar>) -> Result<DynArray> {
        let (context, dtype) = (self.array.context(), self.array.dtype());
        let reduction = Reduction { operator, dtype, skip_nan: self.skip_nan && dtype.is_float() };
        let arrangement = Arrangement::new(&self.array, &self.resolved_axes()?)?;
        let piece = arrangement.piece(&self.array);
        let (extents, result_dtype) = (piece.extents(), reduction.result_dtype());
        let results = if self.array.is_empty() {
            let value = of_nothing.or((extents.reduced > 0).then_some(0.into())).ok_or(Error::Empty)?;
            context.full_dyn(result_dtype, &[extents.results()], value)?
        } else {
            let Piece { array, reduced, .. } = piece;
            Call::new("reduce_axes", &[&array])
                .operations(reduction.operations().saturating_mul(array.len() as u64))
                .gpu_can(&|gpu| reduction.check_gpu(gpu, extents.reduced))
                .create(
                    context,
                    result_dtype,
                    &[extents.results()],
                    crate::exec::in_one_step(move |target, inputs| {
                        run(target, &Piece::new(&inputs[0], reduced.clone()), reduction, parameters)
                    }),
                )?
        };
        Ok(arrangement.view(&results, self.array.shape(), self.keepdims))
    }
}

fn run(target: Target<'_>, piece: &Piece, reduction: Reduction, parameters: Parameters) -> Result<()> {
    match target {
        Target::Gpu(gpu, buffer) => {
            let result_size = Some(reduction.result_dtype().size());
            let output = gpu::Output { buffer, start: 0, stride: piece.extents().inner, result_size };
            gpu::Passes { gpu, reduction, parameters }.reduce(piece, output)
        }
        Target::Cpu(cpu, out) => {
            let source = Source::new(&[&piece.array], None)?;
            cpu::reduce(cpu, &source.on_cpu()?, piece.extents(), (reduction, parameters), out);
            Ok(())
        }
    }
}

fn wrong_ddof(ddof: Scalar) -> Error {
    Error::Argument(format!("along axes, ddof is a whole number from 0 to {}, not {ddof}", u32::MAX))
}

/// Checks the `p` of a vector norm.
pub(crate) fn check_order(p: f64) -> Result<()> {
    match p >= 1.0 {
        true => Ok(()),
        false => Err(Error::Argument(format!("a norm's order is at least 1, not {}", Scalar::from(p)))),
    }
}
