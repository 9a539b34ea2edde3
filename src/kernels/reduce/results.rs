//! Reductions whose results are an array: which way they take, and the shape and the mask of what comes back.

use futures_util::future::BoxFuture;

use super::lines::Arrangement;
use super::operators::extreme;
use super::{ExactForm, Lines, Operator, Options, Reduction, Run, Segments, cpu, exact, gpu};
use crate::array::{Host, Layout, element_count};
use crate::context::Side;
use crate::exec::{Call, Target, later};
use crate::kernels::Sample;
use crate::{DType, Device, DynArray, Error, Result};

/// Which elements go into each result.
#[derive(Debug, Clone)]
pub(super) enum Domain {
    Axes { axes: Vec<usize>, keepdims: bool },
    Segments(Segments),
}

impl Domain {
    fn result_shape(&self, shape: &[usize]) -> Vec<usize> {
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
            let result = if is_weighted && !operator.result.is_float() { DType::F64 } else { operator.result };
            let (domain, arrays) = (domain.clone(), Vec::from_iter(form.arrays.iter().map(DynArray::snapshot)));
            let (input, form) = (&arrays[0].clone(), ExactForm { arrays, ..form });
            from_host(input, result, count, move || Box::pin(rounded(form.clone(), domain.clone(), options, result)))?
        }
        (Domain::Segments(segments), None) => {
            let input = &input.snapshot();
            let (sample, operator, segments) = (Sample::without_nodata(input)?, operator.clone(), segments.clone());
            let of_nothing = cpu::word_of(reduction.of_nothing.unwrap_or(0.into()).cast_to(operator.result));
            from_host(input, operator.result, count * outputs, move || {
                Box::pin(by_segments(sample.clone(), operator.clone(), segments.clone(), of_nothing))
            })?
        }
        (Domain::Axes { axes, keepdims }, None) => {
            let arrangement = Arrangement::new(&input.unmasked(), axes, operator.text.has_rows())?;
            layout = arrangement.result_layout(input.shape(), *keepdims);
            along_lines(arrangement.lines(input)?, operator.clone())?
        }
    };
    // The outputs of one result are neighbours in memory.
    let axes = layout.axes().map(|(extent, stride)| (extent, stride * outputs as isize));
    let layout = Layout::from_axes((outputs > 1).then_some((outputs, 1)).into_iter().chain(axes), 0);
    Ok(results.with_layouts(layout.shape.clone(), |_| layout.clone()))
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
                let lines = Lines::new(&inputs[0].clone().with_joint_mask(inputs.get(1).cloned())?, reduced);
                match target {
                    Target::Gpu(gpu, buffer) => gpu::Passes::new(gpu, &operator).reduce_into(&lines, buffer),
                    Target::Cpu(cpu, out) => cpu::reduce(cpu, &lines, &operator, out).await,
                }
            })
        })
}

/// An array of results that the host finishes.
fn from_host(
    input: &DynArray,
    dtype: DType,
    len: usize,
    attempt: impl Fn() -> BoxFuture<'static, Result<Vec<u64>>> + Send + Sync + 'static,
) -> Result<DynArray> {
    let words = input.context().clone().or_on_cpu(attempt);
    let bytes = async move {
        let (words, mut stored) = (words.await?, Host::zeroed_vec::<u64>(len)?);
        let bytes = &mut bytemuck::cast_slice_mut(&mut stored)[..len * dtype.size()];
        cpu::store(dtype, &words, bytes);
        Ok(bytes.to_vec())
    };
    later(input.context(), &[input], dtype, &[len], Box::pin(bytes))
}

async fn rounded(form: ExactForm, domain: Domain, options: Options, result: DType) -> Result<Vec<u64>> {
    let mut words = Vec::new();
    let push = &mut |sums| form.value(&sums, options, result).map(|value| words.push(cpu::word_of(value)));
    exact::of_domain(&form.arrays, form.terms, &domain, push).await.map(|()| words)
}

async fn by_segments(sample: Sample, operator: Operator, segments: Segments, of_nothing: u64) -> Result<Vec<u64>> {
    let (source, twin, runs) = (sample.source()?, &operator.twin, segments.runs());
    let mut states = vec![None; segments.len()];
    let join = &mut |segment: usize, state| {
        states[segment] = Some(states[segment].map_or(state, |known| twin.merge(known, state)))
    };
    let operations = Run::share_of(runs, operator.text.operations, source.len());
    match source.place_if("reduce_segments", operations, &|gpu| operator.check_gpu(gpu, 0)).await? {
        Side::Gpu => gpu::states_of_segments(source.context().gpu()?, &source, runs, &operator, join).await?,
        Side::Cpu => cpu::states_of_segments(source.context().cpu(), &source.on_cpu()?, runs, &operator, join).await,
    }
    let finish = |state: Option<_>, output| state.map_or(of_nothing, |state| twin.finish(state, output));
    let outputs = operator.text.outputs;
    Ok((0..states.len() * outputs).map(|at| finish(states[at / outputs], at % outputs)).collect())
}
