//! The call that gives exact statistics as an array, rounded on the side that sums them.

use std::sync::Arc;

use super::finish::Rounding;
use super::{ExactSum, RUN_OPERATIONS, Terms, batches, cpu, inputs_of, lines_last};
use crate::array::element_count;
use crate::context::Side;
use crate::cpu::Cpu;
use crate::exec::{Call, Fold, Source, Target, scratch_copy};
use crate::kernels::reduce::Segments;
use crate::kernels::reduce::cpu::store;
use crate::kernels::reduce::results::Domain;
use crate::numeric::{KeyRange, Statistic};
use crate::{DType, DynArray, Result, WeightedSummary};

/// Roughly the operations that round one statistic on the CPU.
const ROUNDING_OPERATIONS: u64 = 4096;
/// The results that one task of the CPU rounds.
const TASK_RESULTS: usize = 128;

/// What each result of an array holds.
#[derive(Clone, Copy)]
pub(crate) struct Figures {
    /// Their numbers follow one another.
    pub(crate) statistics: &'static [Statistic],
    pub(crate) ddof: u64,
    pub(crate) skip_nan: bool,
    /// A float type.
    pub(crate) dtype: DType,
}

struct Job {
    figures: Figures,
    terms: Terms,
    nodata: Option<KeyRange>,
    /// Without them, the inputs have a line for each index of their first `kept` axes.
    segments: Option<Segments>,
    kept: usize,
}

/// The figures of so many `results` in row-major order, with those of each as neighbours.
pub(crate) fn to_array(
    arrays: &[DynArray],
    terms: Terms,
    domain: &Domain,
    results: usize,
    figures: Figures,
) -> Result<DynArray> {
    let (mut inputs, nodata) = inputs_of(arrays, terms)?;
    let (mut job, array) = (Job { figures, terms, nodata, segments: None, kept: 0 }, &arrays[0]);
    let len = element_count(&[results, figures.statistics.len()], figures.dtype)?;
    match domain {
        Domain::Segments(segments) => job.segments = Some(segments.clone()),
        Domain::Axes { .. } if array.is_empty() && results > 1 => {
            let one = to_array(arrays, terms, domain, 1, figures)?;
            return one.broadcast_to([results, figures.statistics.len()])?.copy()?.reshape([len]);
        }
        Domain::Axes { .. } if array.is_empty() => {
            inputs = inputs.iter().map(|input| input.reshape([0usize])).collect::<Result<_>>()?;
            job.segments = Some(Segments::of_length(0, results)?);
        }
        Domain::Axes { axes, .. } => {
            inputs = inputs.iter().map(|input| lines_last(input, axes)).collect::<Result<_>>()?;
            job.kept = array.ndim() - axes.len();
        }
    }
    let (name, summing) = match &job.segments {
        None if results == 1 => ("stats", (terms.operations() * array.dtype().size() as u64, array.len() as u64)),
        segments => {
            ("segmented_stats", (RUN_OPERATIONS, segments.as_ref().map_or(array.len() as u64, Segments::elements)))
        }
    };
    let job = Arc::new(job);
    Call::new(name, &Vec::from_iter(&inputs))
        .operations(summing.0.saturating_mul(summing.1).saturating_add(ROUNDING_OPERATIONS.saturating_mul(len as u64)))
        .create(array.context(), figures.dtype, &[len], move |target, inputs| {
            let job = job.clone();
            Box::pin(async move { job.run(target, inputs).await })
        })
}

impl Job {
    async fn run(&self, mut target: Target<'_>, inputs: &[DynArray]) -> Result<()> {
        if self.segments.is_some() {
            return self.run_part(target, inputs, self.segments.as_ref(), 0).await;
        }
        let mut first = 0;
        for (region, count) in batches(inputs[0].shape(), self.kept) {
            let mut parts = Vec::new();
            for input in inputs {
                let part = input.within(&region)?;
                parts.push(if count > 1 { flattened(target.side(), &part).await? } else { part });
            }
            let segments = (count > 1).then(|| Segments::of_length(region.len() / count, count)).transpose()?;
            self.run_part(target.reborrow(), &parts, segments.as_ref(), first).await?;
            first += count;
        }
        Ok(())
    }

    /// Writes the results from the `first` on: those of some segments, or else the one of all elements.
    async fn run_part(
        &self,
        target: Target<'_>,
        inputs: &[DynArray],
        segments: Option<&Segments>,
        first: usize,
    ) -> Result<()> {
        let (&Job { figures, terms, nodata, .. }, dtype) = (self, inputs[0].dtype());
        let (values, mask) = terms.operands(inputs);
        let source = Source::new(&values, mask)?;
        let (cpu, out) = match target {
            Target::Cpu(cpu, out) => (cpu, out),
            Target::Gpu(gpu, out) => {
                let rounding = Rounding { gpu, figures, terms, nodata, out, first };
                return match segments {
                    Some(segments) => rounding.of_segments(&source, segments),
                    None => rounding.of_whole(&source.unordered()),
                };
            }
        };
        let mut summaries = vec![WeightedSummary::empty(dtype); segments.map_or(1, Segments::len)];
        if let Some(segments) = segments {
            let join = &mut |_, segment: usize, sums| summaries[segment].absorb(sums);
            let summed = [super::Summed { number: 0, source: source.on_cpu()?, nodata }];
            cpu::of_runs(cpu, &summed, segments.runs(), join).await?;
        } else {
            let mut sum = ExactSum::new(dtype, terms, nodata);
            sum.add_on_cpu(cpu, &source.unordered().on_cpu()?).await;
            summaries[0] = sum.on_host().weighing_one();
        }
        figures.round_on_cpu(cpu, &summaries, out, first).await;
        Ok(())
    }
}

impl Figures {
    /// Writes the results from the `first` on.
    async fn round_on_cpu(self, cpu: &Cpu, summaries: &[WeightedSummary], out: &mut [u8], first: usize) {
        let Figures { statistics, ddof, skip_nan, dtype } = self;
        let work = |(summaries, out): (&[WeightedSummary], &mut [u8])| {
            let mut words = Vec::new();
            for sums in summaries {
                words.extend(statistics.iter().map(|it| it.of(sums, ddof, skip_nan).round_for(dtype).to_bits()));
            }
            store(dtype, &words, out);
        };
        let size = statistics.len() * dtype.size();
        let tasks = summaries.chunks(TASK_RESULTS).zip(out[first * size..].chunks_mut(TASK_RESULTS * size));
        let operations = ROUNDING_OPERATIONS * (statistics.len() * summaries.len().min(TASK_RESULTS)) as u64;
        cpu.run(tasks, operations, &work, |()| ()).await;
    }
}

/// The elements along one axis. Unless a view can do that, they are copied to scratch memory on that side.
async fn flattened(side: Side, array: &DynArray) -> Result<DynArray> {
    let shape = [array.len()];
    match array.program()?.inputs.iter().all(|input| input.layout.reshaped(&shape).is_some()) {
        true => array.reshape(shape),
        false => scratch_copy(side, array).await?.reshape(shape),
    }
}
