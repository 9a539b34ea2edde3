//! Histograms of a stream, and the passes of a search for its quantiles.

use futures_util::future::BoxFuture;

use super::{Goal, Intake, Stream};
use crate::cpu::{CHUNK, Cpu, split};
use crate::exec::{CpuSource, Fold, Source};
use crate::gpu::Gpu;
use crate::kernels::histogram::{Counter, Rule, Tally, rule_for};
use crate::numeric::{KeyRange, Nodata};
use crate::task::yield_now;
use crate::{Bins, Context, DType, Histogram, QuantileSearch, QuantileTally, Result};

impl Context {
    /// Starts the histogram of data that comes in pieces, or is too large for one array.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`](crate::Error::Argument) for bins that cannot be, or that [lack a range](Bins::needs_range).
    pub fn histogram_stream(&self, dtype: DType, bins: impl Into<Bins>) -> Result<Stream<Histogram>> {
        let edges = bins.into().into_edges()?;
        let rule = rule_for(&edges, dtype.lane());
        Ok(self.counting_stream(dtype, rule, Box::new(|tally| Histogram::new(edges, tally))))
    }

    /// Starts the next pass of a search for quantiles, over all of the data or a part of it. Nodata and masks must be
    /// the same in every pass.
    ///
    /// It holds a table of about 512 KiB for each quantile, so give each thread one stream for the whole pass, and
    /// merge their tallies.
    pub fn quantile_stream(&self, search: &QuantileSearch) -> Stream<QuantileTally> {
        if let Some(tally) = search.start_keeping_keys() {
            let on_gpu = Counter::of_all(search.dtype(), search.next_rule());
            return Stream::new(self, search.dtype(), Box::new(KeepingKeys { tally, nodata: None, on_gpu }));
        }
        let search = search.clone();
        self.counting_stream(search.dtype(), search.next_rule(), Box::new(move |tally| search.tally_of(tally)))
    }

    fn counting_stream<R: 'static>(&self, dtype: DType, rule: Rule, label: Label<R>) -> Stream<R> {
        Stream::new(self, dtype, Box::new(Counting { counter: Counter::of_all(dtype, rule), label }))
    }
}

/// Says what the counts are of.
type Label<R> = Box<dyn FnOnce(Tally) -> R + Send + Sync>;

struct Counting<R> {
    counter: Counter,
    label: Label<R>,
}

impl<R: 'static> Goal<R> for Counting<R> {
    fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()> {
        self.counter.leave_out(dtype, nodata)
    }

    fn intake(&mut self) -> Intake<'_> {
        Intake::AnyOrder(&mut self.counter)
    }

    fn finish(self: Box<Self>, context: Context) -> BoxFuture<'static, Result<R>> {
        let Counting { counter, label } = *self;
        Box::pin(async move { counter.finish(&context).await.map(label) })
    }
}

/// The first pass of a search that has [memory](QuantileSearch::memory) to spend.
struct KeepingKeys {
    tally: QuantileTally,
    nodata: Option<KeyRange>,
    on_gpu: Counter,
}

impl Fold for KeepingKeys {
    fn kernel(&self) -> (&'static str, u64) {
        self.on_gpu.kernel()
    }

    fn forget_gpu(&mut self) {
        self.on_gpu.forget_gpu();
    }

    fn add_on_gpu(&mut self, gpu: &Gpu, source: &Source) -> Result<()> {
        self.on_gpu.add_on_gpu(gpu, source)
    }

    fn add_on_cpu<'a>(&'a mut self, _: &'a Cpu, source: &'a CpuSource<'_>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            for step in split(0..source.len(), 32 * CHUNK) {
                if step.start > 0 {
                    yield_now().await;
                }
                self.tally.count(source, step, self.nodata);
            }
        })
    }
}

impl Goal<QuantileTally> for KeepingKeys {
    fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()> {
        self.nodata = nodata.keys(dtype)?;
        self.on_gpu.leave_out(dtype, nodata)
    }

    fn intake(&mut self) -> Intake<'_> {
        Intake::AnyOrder(self)
    }

    fn finish(self: Box<Self>, context: Context) -> BoxFuture<'static, Result<QuantileTally>> {
        let KeepingKeys { tally, on_gpu, .. } = *self;
        Box::pin(async move { Ok(tally.end_keeping_keys(on_gpu.finish(&context).await?)) })
    }
}
