//! Reductions whose results are an array: which way they take, and the shape and the mask of what comes back.

use super::by_segments::by_segments;
use super::exact::{Figures, Terms};
use super::lines::Arrangement;
use super::operators::extreme;
use super::{ExactForm, Lines, Operator, Options, Reduction, Segments, cpu, exact, gpu};
use crate::array::{Host, Layout, element_count};
use crate::exec::{Call, Target, later};
use crate::kernels::Sample;
use crate::numeric::Statistic;
use crate::{DType, Device, DynArray, Error, Result};

/// Which elements go into each result.
#[derive(Debug, Clone)]
pub(crate) enum Domain {
    Axes { axes: Vec<usize>, keepdims: bool },
    Segments(Segments),
}

impl Domain {
    pub(crate) fn result_shape(&self, shape: &[usize]) -> Vec<usize> {
        match self {
            Domain::Segments(segments) => vec![segments.len()],
            Domain::Axes { axes, keepdims } => {
                let extent = |axis| if axes.contains(&axis) { keepdims.then_some(1) } else { Some(shape[axis]) };
                (0..shape.len()).filter_map(extent).collect()
            }
        }
    }
}

pub(super) fn of_whole(mut reduction: Reduction, options: Options) -> Result<DynArray> {
    let whole_result = reduction.whole_result;
    if whole_result.is_float() {
        reduction.operator.result = whole_result;
    }
    let domain = Domain::Axes { axes: (0..reduction.input.ndim()).collect(), keepdims: false };
    of(reduction, &domain, options)?.cast_to(whole_result)
}

pub(super) fn of(mut reduction: Reduction, domain: &Domain, options: Options) -> Result<DynArray> {
    let (input, result) = (reduction.input.clone(), reduction.operator.result);
    let lacks_values = match (reduction.of_nothing, domain) {
        (None, Domain::Segments(segments)) => input.is_masked() || segments.have_runs().contains(&false),
        (of_nothing, _) => input.is_masked() && of_nothing.is_none_or(|value| value.to_f64().is_nan()),
    };
    if !lacks_values {
        return values(reduction, domain, options);
    }
    // The extreme of no values is any byte, and a truth value must be 0 or 1.
    if result == DType::Bool {
        reduction.operator.result = DType::U8;
    }
    let values = values(reduction, domain, options)?.cast_to(result)?;
    let mask = match domain {
        Domain::Segments(segments) if !input.is_masked() => input.context().array(segments.have_runs())?.into(),
        _ => self::values(extreme::any(&input.has_value()?.into(), Options::default())?, domain, Options::default())?,
    };
    values.with_joint_mask(Some(mask))
}

fn values(reduction: Reduction, domain: &Domain, options: Options) -> Result<DynArray> {
    let Reduction { input, operator, .. } = &reduction;
    let (context, outputs, shape) = (input.context(), operator.text.outputs, domain.result_shape(input.shape()));
    // Under `Device::Auto` the CPU does what a GPU cannot.
    let lacks_f64 = context.device() == Device::Gpu && operator.lacks_f64(context.gpu()?);
    let is_weighted = reduction.heeds_weights && matches!(domain, Domain::Segments(segments) if segments.is_weighted());
    let form = match is_weighted || (options.exact && reduction.is_inexact) {
        true => Some(reduction.exact_form()?.clone()),
        false => reduction.exact.clone().filter(|_| lacks_f64),
    };
    let (count, mut layout) = (element_count(&shape, DType::U64)?, Layout::row_major(&shape));
    let results = match (domain, form) {
        (Domain::Axes { axes, .. }, _) if input.is_empty() => {
            let has_rows = axes.iter().all(|&axis| input.shape()[axis] > 0);
            let value = reduction.of_nothing.or(has_rows.then_some(0.into())).ok_or(Error::Empty)?;
            context.constant(operator.result, &[count * outputs], value)?.copy()?
        }
        (_, Some(form)) => {
            let dtype = if is_weighted && !operator.result.is_float() { DType::F64 } else { operator.result };
            let (statistics, ddof) = (form.statistic.alone(), options.parameter as u64);
            let figures = Figures { statistics, ddof, skip_nan: options.skip_nan, dtype };
            // A total of integers gets here only if it may not fit, an error that only the host can report.
            match exact::link::linked().filter(|_| dtype.is_float()) {
                Some(to_array) => to_array(&form.arrays, form.terms, domain, count, figures)?,
                None => from_host(form, domain.clone(), count, options, dtype)?,
            }
        }
        (Domain::Segments(segments), None) => {
            let results = by_segments(input, operator, segments)?;
            // The identity of an operator that picks among elements is no result.
            let of_nothing = reduction.of_nothing.filter(|_| !reduction.heeds_weights && outputs == 1);
            match of_nothing.map(|value| (value.cast_to(operator.result), segments.have_runs())) {
                Some((value, have_runs)) if have_runs.contains(&false) => {
                    results.with_mask(context.array(have_runs)?)?.filled(value)?.in_memory()?
                }
                _ => results,
            }
        }
        (Domain::Axes { axes, keepdims }, None) => {
            let arrangement = Arrangement::new(&input.unmasked(), axes, operator.text.has_rows())?;
            layout = arrangement.result_layout(input.shape(), *keepdims);
            along_lines(arrangement.lines(input)?, operator.clone())?
        }
    };
    Ok(laid_out(&results, &layout, outputs))
}

/// [`Statistic::SUMMARY`] for each result, along a new first axis.
pub(super) fn of_statistics(array: DynArray, domain: &Domain, dtype: DType, ddof: u64) -> Result<DynArray> {
    if !dtype.is_float() {
        return Err(Error::Type(format!("an array of statistics holds floats, not {dtype}")));
    }
    let (shape, statistics) = (domain.result_shape(array.shape()), Statistic::SUMMARY);
    let figures = Figures { statistics, ddof, skip_nan: true, dtype };
    let results = exact::to_array(&[array], Terms::Stats, domain, element_count(&shape, dtype)?, figures)?;
    Ok(laid_out(&results, &Layout::row_major(&shape), statistics.len()))
}

/// The view of results that lie as `layout` says, and whose `outputs` are neighbours in memory.
pub(crate) fn laid_out(results: &DynArray, layout: &Layout, outputs: usize) -> DynArray {
    let axes = layout.axes().map(|(extent, stride)| (extent, stride * outputs as isize));
    let layout = Layout::from_axes((outputs > 1).then_some((outputs, 1)).into_iter().chain(axes), 0);
    results.with_layouts(layout.shape.clone(), |_| layout.clone())
}

pub(crate) fn along_lines(lines: Lines, operator: Operator) -> Result<DynArray> {
    let (sample, extents, reduced) = (Sample::without_nodata(&lines.array)?, lines.extents(), lines.reduced);
    let (result, len, for_job) = (operator.result, extents.results() * operator.text.outputs, operator.clone());
    Call::new("reduce_axes", &sample.parts())
        .operations(operator.text.operations.saturating_mul(sample.array.len() as u64))
        .gpu_can(&|gpu| operator.check_gpu(gpu, extents.reduced))
        .create(sample.array.context(), result, &[len], move |target, inputs| {
            let (operator, reduced) = (for_job.clone(), reduced.clone());
            Box::pin(async move {
                let lines = Lines::new(&DynArray::from_parts(inputs)?, reduced);
                match target {
                    Target::Gpu(gpu, buffer) => gpu::Passes::new(gpu, &operator).reduce_into(&lines, buffer),
                    Target::Cpu(cpu, out) => cpu::reduce(cpu, &lines, &operator, out).await,
                }
            })
        })
}

/// Exact results that the host finishes when they are first needed.
fn from_host(form: ExactForm, domain: Domain, len: usize, options: Options, result: DType) -> Result<DynArray> {
    let arrays = Vec::from_iter(form.arrays.iter().map(DynArray::snapshot));
    let (input, form) = (&arrays[0].clone(), ExactForm { arrays, ..form });
    let bytes = input.context().clone().or_on_cpu(move || {
        let (form, domain) = (form.clone(), domain.clone());
        Box::pin(async move {
            let (mut words, mut stored) = (Vec::new(), Host::zeroed_vec::<u64>(len)?);
            let push = &mut |sums| form.value(&sums, options, result).map(|value| words.push(cpu::word_of(value)));
            exact::of_domain(&form.arrays, form.terms, &domain, push).await?;
            let bytes = &mut bytemuck::cast_slice_mut(&mut stored)[..len * result.size()];
            cpu::store(result, &words, bytes);
            Ok(bytes.to_vec())
        })
    });
    later(input.context(), &[input], result, &[len], Box::pin(bytes))
}
