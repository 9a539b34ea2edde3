//! Statistics of each element's neighbourhood.

use std::fmt;
use std::str::FromStr;

use super::pass::{Combiner, Frame, Pass, Taps, Task};
use super::staged::Staged;
use super::{Filter, Job, Neighbourhood, check_area, cpu, float_result, gpu, large, real_type};
use crate::kernels::reduce::{Options, Reduction};
use crate::{DType, Device, DynArray, Error, ReductionOp, Result, Scalar, WgslReduction};

/// What [`DynArray::focal`] computes of each window. It parses from `median`, `majority` or the name of a reduction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Focal {
    /// Any reduction. Several [outputs](ReductionOp::outputs) lie along a new first axis.
    Reduction(ReductionOp),
    /// One in WGSL. Its `merge` gets the window's elements in any order.
    Wgsl(WgslReduction),
    /// The middle value, without the NaNs. Of an even window it is the upper of the middle two, as in SciPy.
    ///
    /// Where an odd window is left with an even number of values, it is the mean of those two, as in
    /// `numpy.nanmedian`. So masked integers then give floats.
    Median,
    /// The least of the most frequent values, without the NaNs.
    Majority,
}

impl From<ReductionOp> for Focal {
    fn from(op: ReductionOp) -> Focal {
        Focal::Reduction(op)
    }
}

impl From<&WgslReduction> for Focal {
    fn from(reduction: &WgslReduction) -> Focal {
        Focal::Wgsl(reduction.clone())
    }
}

impl FromStr for Focal {
    type Err = Error;

    fn from_str(name: &str) -> Result<Focal> {
        let all =
            Vec::from_iter(ReductionOp::ALL.iter().copied().map(Focal::from).chain([Focal::Median, Focal::Majority]));
        let list = String::from_iter(all.iter().map(|op| format!("{op}, ")));
        crate::names::position(name, "statistic", &list).map(|position| all[position].clone()).map_err(Error::Argument)
    }
}

impl fmt::Display for Focal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Focal::Reduction(op) => op.name(),
            Focal::Wgsl(_) => "a reduction in WGSL",
            Focal::Median => "median",
            Focal::Majority => "majority",
        })
    }
}

/// A job, and the members of its windows.
struct Windows<'a> {
    job: &'a Job,
    taps: Taps,
    members: u64,
}

/// The results, and which windows have any value, where that does not follow from their centres.
pub(super) fn apply(
    job: &Job,
    op: &Focal,
    neighbourhood: &Neighbourhood,
    options: &Filter,
) -> Result<(Staged, Option<DynArray>)> {
    let windows = match &neighbourhood.footprint {
        Some(members) => {
            check_area(job.frame.area())?;
            let flags = job.planes.context().array(Vec::from_iter(members.iter().copied().map(u32::from)))?;
            let taps = Taps::Footprint(flags.reshape(job.frame.size)?.into());
            Windows { job, taps, members: members.iter().filter(|&&is_member| is_member).count() as u64 }
        }
        None => Windows { job, taps: Taps::Box, members: job.frame.area() },
    };
    let mut results = match op {
        Focal::Reduction(op) => {
            windows.reduced(*op, options.parameter.or(op.parameter().map(|(_, usual)| usual)).unwrap_or(0.0))?
        }
        Focal::Wgsl(reduction) => {
            let by_lines = |lines: &DynArray| lines.along([1]).reduce_with(reduction);
            let defined = reduction.define(&job.planes, &[], Options::default())?;
            windows.by_operator(defined, windows.fill_of(&job.planes)?, (&job.planes, &by_lines))?
        }
        Focal::Median => windows.medians()?,
        Focal::Majority => windows.majorities()?,
    };
    // Any other float of no values is NaN as it is, or has a result for them.
    let picks_float = results.values.dtype().is_float()
        && matches!(op, Focal::Reduction(ReductionOp::Min | ReductionOp::Max | ReductionOp::MinMax));
    let decides_mask = options.fills_gaps || !neighbourhood.has_centre();
    if !(job.planes.is_masked() && (decides_mask || (picks_float && options.skip_nan))) {
        return Ok((results, None));
    }
    let has_values = windows.of_validity(Combiner::Max, DType::U8)?.cast_to(DType::Bool)?;
    if picks_float {
        results = results.map(|extremes| has_values.select(extremes, f64::NAN))?;
    }
    Ok((results, decides_mask.then_some(has_values)))
}

/// Whether the pass runs as it is. If only a GPU cannot take it, the call is left to the CPU, where that is allowed.
fn is_direct(pass: &Pass, cpu_can: bool) -> bool {
    let context = pass.planes.context();
    let on_gpu = || context.usable_gpu().is_ok_and(|gpu| gpu::takes_window(gpu, pass));
    (cpu_can && context.device() != Device::Gpu) || on_gpu()
}

/// The same values in a type that a pass takes.
fn widened(array: &DynArray) -> Result<DynArray> {
    array.cast_to(match array.dtype() {
        DType::Bool => DType::U8,
        DType::F16 | DType::BF16 => DType::F32,
        dtype => dtype,
    })
}

/// The narrowest type that holds every sum of so many integers or truth values, or else that of 64 bits.
fn sum_type(dtype: DType, count: u64) -> DType {
    let (least, greatest) = dtype.integer_range();
    let holds = |wider: &DType| wider.integer_range().1 / greatest.max(-least) >= count.into();
    let narrow = if least < 0 { [DType::I8, DType::I16, DType::I32] } else { [DType::U8, DType::U16, DType::U32] };
    narrow.into_iter().find(holds).unwrap_or(dtype.total())
}

impl Windows<'_> {
    fn reduced(&self, op: ReductionOp, parameter: f64) -> Result<Staged> {
        use ReductionOp::*;
        let (planes, fill) = (&self.job.planes, self.job.frame.fill);
        let dtype = planes.dtype();
        let truth_of_fill = fill.map(|value| value.cast_to(DType::Bool));
        let (staged, result) = match op {
            Sum => (self.sums(planes, self.fill_of(planes)?)?, if dtype.is_float() { dtype } else { dtype.total() }),
            CountNonzero => (self.sums(&planes.cast_to(DType::Bool)?, truth_of_fill)?, DType::I64),
            Min => (self.folded(Combiner::Min, planes, self.fill_of(planes)?)?, dtype),
            Max => (self.folded(Combiner::Max, planes, self.fill_of(planes)?)?, dtype),
            MinMax => {
                let [least, greatest] = [Min, Max].map(|op| self.reduced(op, 0.0)?.evaluate());
                (DynArray::stack(&[&least?, &greatest?], 0)?.into(), dtype)
            }
            All => (self.folded(Combiner::Min, &planes.cast_to(DType::Bool)?, truth_of_fill)?, DType::Bool),
            Any => (self.folded(Combiner::Max, &planes.cast_to(DType::Bool)?, truth_of_fill)?, DType::Bool),
            Mean => (self.means()?, float_result(dtype)),
            _ => {
                let is_real = matches!(op, Variance | Std | Norm);
                let input = if is_real { planes.cast_to(real_type(dtype))? } else { widened(planes)? };
                let reduction = op.define(&input, Options { parameter, ..Options::default() })?;
                let result = match reduction.operator.result {
                    result if result.is_float() => float_result(dtype),
                    result => result,
                };
                let magnitude = |value: Scalar| if op == Norm { value.to_f64().abs().into() } else { value };
                let fill = self.fill_of(&input)?.map(magnitude);
                let by_lines = |lines: &DynArray| lines.along([1]).apply(op, parameter);
                (self.by_operator(reduction, fill, (&input, &by_lines))?, result)
            }
        };
        staged.map(|results| results.cast_to(result))
    }

    /// The value of a constant edge, which must be one of the array's type.
    fn fill_of(&self, array: &DynArray) -> Result<Option<Scalar>> {
        self.job.frame.fill.map(|value| array.dtype().admit(value)).transpose()
    }

    fn folded(&self, fold: Combiner, planes: &DynArray, fill: Option<Scalar>) -> Result<Staged> {
        let planes = widened(planes)?;
        let identity = fold.identity(planes.dtype());
        let mut frame = self.job.frame.filled_with(fill.unwrap_or(identity).cast_to(planes.dtype()));
        // A box that has all of an axis and more from every element finds no other extreme by being longer.
        for side in (0..2).filter(|_| fold != Combiner::Sum && matches!(self.taps, Taps::Box)) {
            let reach = planes.shape()[1 + side] + 1;
            if frame.size[side] > 2 * reach + 1 {
                (frame.size[side], frame.start[side]) = (2 * reach + 1, -(reach as isize));
            }
        }
        let pass = Pass { planes: planes.filled(identity)?, frame, task: Task::Fold(fold), taps: self.taps.clone() };
        match self.taps {
            Taps::Box if frame.size.iter().any(|&side| side > large::LONGEST_SIDE) => {
                Ok(large::fold(&pass, fold)?.into())
            }
            _ => pass.staged(),
        }
    }

    /// Those of integers are exact.
    fn sums(&self, planes: &DynArray, fill: Option<Scalar>) -> Result<Staged> {
        let dtype = planes.dtype();
        self.folded(
            Combiner::Sum,
            &planes.cast_to(if dtype.is_float() { dtype } else { sum_type(dtype, self.members) })?,
            fill,
        )
    }

    /// A fold of 1 for each element that has a value, and 0 for any other.
    fn of_validity(&self, fold: Combiner, dtype: DType) -> Result<DynArray> {
        let (has_value, fill) = (self.job.planes.has_value()?.cast_to(dtype)?, self.job.frame.fill.is_some());
        self.folded(fold, &has_value, Some(fill.into()))?.evaluate()
    }

    fn means(&self) -> Result<Staged> {
        let planes = &self.job.planes;
        let (dtype, real) = (planes.dtype(), real_type(planes.dtype()));
        let (sums, scale) = match self.fill_of(planes) {
            Ok(fill) if !dtype.is_float() && dtype.size() < 8 && self.members < 1 << 31 => {
                (self.sums(planes, fill)?, 1.0)
            }
            _ => {
                // It keeps the sum from overflowing, and changes the digits of no element but the very least.
                let scale = 1.0 / self.members.next_power_of_two() as f64;
                let fill = self.job.frame.fill.map(|value| (value.to_f64() * scale).into());
                (self.sums(&(planes.cast_to(real)? * scale), fill)?, scale)
            }
        };
        if !planes.is_masked() {
            return sums.map(|sums| Ok(sums.cast_to(real)? / (self.members as f64 * scale)));
        }
        let counts = self.of_validity(Combiner::Sum, sum_type(DType::Bool, self.members))?;
        sums.map(|sums| Ok(sums.cast_to(real)? / (counts.cast_to(real)? * scale)))
    }

    /// `by_lines` is the array before the reduction has prepared it, and what reduces each row of a matrix of it.
    fn by_operator(
        &self,
        Reduction { input, operator, .. }: Reduction,
        fill: Option<Scalar>,
        (array, by_lines): (&DynArray, large::OfLines<'_>),
    ) -> Result<Staged> {
        check_area(self.job.frame.area())?;
        // A reduction that has filled what is missing takes a zero for it.
        let fill = fill.or((!input.is_masked()).then_some(0.into())).map(|value| value.cast_to(input.dtype()));
        let (has_one_output, cpu_can) = (operator.text.outputs == 1, operator.check_cpu().is_ok());
        let frame = Frame { fill, ..self.job.frame };
        let pass = Pass { planes: input, frame, task: Task::Reduce(operator), taps: self.taps.clone() };
        if has_one_output && is_direct(&pass, cpu_can) {
            return pass.staged();
        }
        Ok(large::by_lines(array, Frame { fill: self.fill_of(array)?, ..frame }, &self.taps, by_lines)?.into())
    }

    fn medians(&self) -> Result<Staged> {
        let planes = &self.job.planes;
        let averages = self.members % 2 == 1 && (planes.is_masked() || planes.dtype().is_float());
        let result = if averages { float_result(planes.dtype()) } else { planes.dtype() };
        let values = if planes.dtype().size() > 2 { planes.cast_to(result)? } else { widened(planes)? };
        self.ranked(Task::Median { averages }, &values, self.fill_of(planes)?)?.map(|medians| medians.cast_to(result))
    }

    fn majorities(&self) -> Result<Staged> {
        let planes = &self.job.planes;
        let (mut values, mut fill) = (widened(planes)?, self.fill_of(planes)?);
        if values.dtype().is_float() {
            // The two zeros are one value.
            values = values.map_values(&|values| values.equal(0)?.select(0, values))?;
            fill = fill.map(|value| (value.to_f64() + 0.0).into());
        }
        self.ranked(Task::Majority, &values, fill)?.map(|majorities| majorities.cast_to(planes.dtype()))
    }

    /// A task that orders the values of each window, among which NaNs do not count.
    fn ranked(&self, task: Task, values: &DynArray, fill: Option<Scalar>) -> Result<Staged> {
        check_area(self.job.frame.area())?;
        let dtype = values.dtype();
        let planes =
            values.filled(Combiner::last(dtype))?.with_joint_mask(values.with_nodata(f64::NAN)?.joint_mask()?)?;
        let fill = fill.filter(|value| !value.to_f64().is_nan()).map(|value| value.cast_to(dtype));
        let pass = Pass { planes, frame: Frame { fill, ..self.job.frame }, task, taps: self.taps.clone() };
        if is_direct(&pass, self.members <= cpu::MAX_RANKED) { pass.staged() } else { Ok(large::rank(&pass)?.into()) }
    }
}
