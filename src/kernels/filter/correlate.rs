//! Correlation, and its weights.

use super::pass::{Combiner, Frame, Pass, Taps, Task};
use super::planes::Planes;
use super::staged::Staged;
use super::{Job, PerAxis, check_area, check_sides, float_result, real_type};
use crate::array::resolve_axis;
use crate::{DType, DynArray, Edge, Error, Result, Scalar};

/// How many deviations a Gaussian reaches.
const TRUNCATION: f64 = 4.0;

/// The weights as the caller gave them.
#[derive(Debug, Clone)]
pub(super) enum Weights {
    /// One kernel, or two of one axis each.
    Given {
        kernels: Vec<DynArray>,
        reversed: bool,
    },
    Gaussian(PerAxis<f64>),
    Sobel(isize),
}

/// The weights on planes: one array of two axes, or a column and a row.
pub(super) struct Factors {
    factors: Vec<DynArray>,
    reversed: bool,
    /// False only if it is known without reading them back.
    may_be_negative: bool,
}

impl Weights {
    pub(super) fn given(kernels: &[&DynArray], reversed: bool) -> Weights {
        Weights::Given { kernels: kernels.iter().copied().cloned().collect(), reversed }
    }

    /// The number of the window's axes, if they fix it.
    pub(super) fn ndim(&self) -> Result<Option<usize>> {
        match self {
            Weights::Given { kernels, .. } => match &kernels[..] {
                [first, second] if first.ndim() != 1 || second.ndim() != 1 => {
                    let (first, second) = (first.shape(), second.shape());
                    Err(Error::Shape(format!("separable kernels have one axis each, not {first:?} and {second:?}")))
                }
                _ => Ok(Some(kernels.iter().map(DynArray::ndim).sum())),
            },
            Weights::Gaussian(sigmas) => Ok(sigmas.ndim()),
            Weights::Sobel(_) => Ok(None),
        }
    }

    pub(super) fn kernel(&self, array: &DynArray, axes: &[usize], planes: &Planes) -> Result<Factors> {
        let dtype = real_type(array.dtype());
        let uploaded = |weights: Vec<f64>| {
            let bytes = Vec::from_iter(weights.iter().flat_map(|&weight| Scalar::from(weight).stored_bytes(dtype)));
            array.context().array_from_bytes(dtype, &[weights.len()], &bytes)
        };
        let (kernels, reversed, may_be_negative) = match self {
            Weights::Given { kernels, reversed } => {
                array.check_context(&Vec::from_iter(kernels))?;
                kernels.iter().try_for_each(|kernel| kernel.program().and_then(|_| check_sides(kernel.shape())))?;
                kernels.iter().try_for_each(|kernel| check_area(kernel.len() as u64))?;
                (kernels.clone(), *reversed, kernels.iter().any(may_be_negative))
            }
            Weights::Gaussian(sigmas) => {
                let kernels = sigmas.on(axes.len()).into_iter().map(|sigma| uploaded(gaussian(sigma)?));
                (kernels.collect::<Result<_>>()?, false, false)
            }
            Weights::Sobel(axis) => {
                let along = resolve_axis(*axis, array.ndim())?;
                if !axes.contains(&along) {
                    return Err(Error::Shape(format!("axis {axis} is not among the window's axes, {axes:?}")));
                }
                let line = |axis: &usize| if *axis == along { [-1.0, 0.0, 1.0] } else { [1.0, 2.0, 1.0] };
                let outer =
                    |weights: Vec<f64>, line: [f64; 3]| weights.iter().flat_map(|a| line.map(|b| a * b)).collect();
                let weights = uploaded(axes.iter().map(line).fold(vec![1.0], outer))?;
                (vec![weights.reshape(vec![3; axes.len()])?], false, true)
            }
        };
        let shapes = match &kernels[..] {
            [column, row] => vec![[column.len(), 1], [1, row.len()]],
            _ => vec![planes.window(kernels[0].shape())],
        };
        let factor = |(kernel, shape): (&DynArray, [usize; 2])| {
            let kernel = kernel.cast_to(dtype)?.reshape(shape)?;
            if reversed { kernel.flip(0)?.flip(1) } else { Ok(kernel) }
        };
        Ok(Factors {
            factors: kernels.iter().zip(shapes).map(factor).collect::<Result<_>>()?,
            reversed,
            may_be_negative,
        })
    }
}

fn gaussian(sigma: f64) -> Result<Vec<f64>> {
    let radius = (TRUNCATION * sigma + 0.5) as usize;
    if sigma.is_nan() || sigma < 0.0 || radius > 1 << 22 {
        let (sigma, limit) = (Scalar::from(sigma), 1 << 20);
        return Err(Error::Argument(format!("a Gaussian's standard deviation is from 0 to {limit}, not {sigma}")));
    }
    let height =
        |at: usize| if at == radius { 1.0 } else { (-0.5 * (at.abs_diff(radius) as f64 / sigma).powi(2)).exp() };
    let total: f64 = (0..=2 * radius).map(height).sum();
    Ok((0..=2 * radius).map(|at| height(at) / total).collect())
}

fn may_be_negative(kernel: &DynArray) -> bool {
    let Some((input, bytes)) = kernel.stored().ok().and_then(|input| Some((input, input.storage.host().ok()?))) else {
        return true;
    };
    let size = input.dtype.size();
    let weight = |index| Scalar::from_stored_bytes(&bytes[input.layout.position(index) * size..][..size], input.dtype);
    input.storage.is_anchored() || (0..kernel.len()).any(|index| weight(index).to_f64() < 0.0)
}

impl Factors {
    pub(super) fn size(&self) -> [usize; 2] {
        [self.factors[0].shape()[0], self.factors[self.factors.len() - 1].shape()[1]]
    }

    pub(super) fn centre(&self) -> [usize; 2] {
        self.size().map(|side| (side - usize::from(self.reversed)) / 2)
    }

    /// The results, and which of them have a value, unless all have.
    pub(super) fn apply(&self, job: &Job) -> Result<(Staged, Option<DynArray>)> {
        let (dtype, result) = (real_type(job.planes.dtype()), float_result(job.planes.dtype()));
        let frame = job.frame.filled_with(job.frame.fill.unwrap_or(0.into()).cast_to(dtype));
        let values = job.planes.filled(false)?.cast_to(dtype)?;
        let sums = correlated(&values, frame, &self.factors)?;
        if !job.planes.is_masked() {
            return Ok((sums.map(|sums| sums.cast_to(result))?, None));
        }
        if !self.may_be_negative {
            let gain = gain(job, dtype, std::slice::from_ref(&self.factors))?;
            return Ok((sums.map(|sums| (sums * &gain).cast_to(result))?, Some(gain.is_finite()?)));
        }
        let [positive, negative] = self.by_sign()?;
        let (gain_above, gain_below) = (gain(job, dtype, &positive)?, gain(job, dtype, &negative)?);
        let above = sum_of_terms(&values, frame, &positive)?.map(|sums| Ok(sums * &gain_above))?.evaluate()?;
        let below = sum_of_terms(&values, frame, &negative)?.evaluate()?;
        let (renormalised, gains) = ((above - below * &gain_below).eval()?, (gain_above + gain_below).eval()?);
        // Where nothing is missing both gains are 1, and the bits are those of an array without a mask.
        let results = sums.map(|sums| gains.equal(2)?.select(sums, &renormalised)?.cast_to(result))?;
        Ok((results, Some(gains.is_finite()?)))
    }

    /// The positive weights and the magnitudes of the negative ones, each as a sum of kernels with as many factors.
    fn by_sign(&self) -> Result<[Vec<Vec<DynArray>>; 2]> {
        let parts = |factor: &DynArray| Ok([factor.maximum(0)?, (-factor).maximum(0)?]);
        Ok(match &self.factors.iter().map(parts).collect::<Result<Vec<_>>>()?[..] {
            [column, row] => {
                [0, 1].map(|sign| Vec::from([0, 1].map(|of| vec![column[of].clone(), row[of ^ sign].clone()])))
            }
            parts => parts[0].clone().map(|part| vec![vec![part]]),
        })
    }
}

fn correlated(planes: &DynArray, frame: Frame, factors: &[DynArray]) -> Result<Staged> {
    let taps = match factors {
        [column, row] => Taps::Separable([column.clone(), row.clone()]),
        _ => Taps::Weights(factors[0].clone()),
    };
    Pass { planes: planes.clone(), frame, task: Task::Fold(Combiner::Sum), taps }.staged()
}

/// The correlation with a sum of kernels.
fn sum_of_terms(planes: &DynArray, frame: Frame, terms: &[Vec<DynArray>]) -> Result<Staged> {
    terms[1..].iter().try_fold(correlated(planes, frame, &terms[0])?, |earlier, term| {
        let earlier = earlier.evaluate()?;
        correlated(planes, frame, term)?.map(|sums| Ok(sums + earlier))
    })
}

/// For each window, the sum of some weights that are not negative over the sum of those whose elements have a value.
fn gain(job: &Job, dtype: DType, terms: &[Vec<DynArray>]) -> Result<DynArray> {
    // Summed in the same order, the two are equal where nothing is missing.
    let one = job.planes.context().constant(dtype, &[1, 1, 1], 1.into())?;
    let anywhere = Frame { edge: Edge::Clamp, output: [1, 1], ..job.frame }.filled_with(0.0);
    let all = sum_of_terms(&one, anywhere, terms)?.evaluate()?;
    let frame = job.frame.filled_with(f64::from(job.frame.fill.is_some()));
    let present = sum_of_terms(&job.planes.has_value()?.cast_to(dtype)?, frame, terms)?;
    present.map(|present| present.equal(&all)?.select(1.0f32, &all / present)?.cast_to(dtype))?.evaluate()
}
