//! The running totals that both sides add to.

use futures_util::future::BoxFuture;

use super::{cpu, gpu};
use crate::cpu::{CHUNK, Cpu, split};
use crate::exec::{CpuSource, Fold, Source};
use crate::gpu::Gpu;
use crate::numeric::{Accumulator, KeyRange, Lane};
use crate::{Context, DType, DynArray, Result, Summary, WeightedSummary};

/// What is summed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Terms {
    /// Values and squares, with counts and extremes.
    Stats,
    Values,
    Squares,
    /// The products of two arrays' elements.
    Products,
}

impl Terms {
    pub(super) fn has_sums(self) -> bool {
        matches!(self, Terms::Stats | Terms::Values)
    }

    pub(super) fn has_products(self) -> bool {
        self != Terms::Values
    }

    /// Roughly, for each byte.
    pub(super) fn operations(self) -> u64 {
        if self == Terms::Values { ExactSum::OPERATIONS / 3 } else { ExactSum::OPERATIONS }
    }

    /// The values among some [inputs](super::inputs_of), and their mask.
    pub(super) fn operands(self, inputs: &[DynArray]) -> (Vec<&DynArray>, Option<&DynArray>) {
        let (values, mask) = inputs.split_at(if self == Terms::Products { 2 } else { 1 });
        (Vec::from_iter(values), mask.first())
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Totals {
    /// All that were looked at, with a value or not.
    pub(super) elements: u64,
    pub(super) valid: u64,
    pub(super) nans: u64,
    /// Any terms keep the infinities among them here. Only those of [`Terms::Stats`] are sure to keep the others.
    pub(super) extremes: Option<KeyRange>,
    pub(super) sum: Accumulator,
    pub(super) products: Accumulator,
}

impl Totals {
    pub(super) fn widen(&mut self, keys: KeyRange) {
        self.extremes = Some(self.extremes.map_or(keys, |known| known.union(keys)));
    }

    pub(super) fn add_infinity(&mut self, lane: Lane, is_negative: bool) {
        let key = lane.key(if is_negative { f64::NEG_INFINITY } else { f64::INFINITY }.into());
        self.widen(KeyRange { first: key, last: key });
    }

    fn merge(&mut self, other: &Totals) {
        self.elements += other.elements;
        self.valid += other.valid;
        self.nans += other.nans;
        other.extremes.into_iter().for_each(|keys| self.widen(keys));
        self.sum.merge(&other.sum);
        self.products.merge(&other.products);
    }

    /// The products of two arrays are its `sum`.
    pub(super) fn summary(&self, dtype: DType, terms: Terms) -> Summary {
        let Totals { elements, valid, nans, extremes, sum, products } = self;
        let summary = Summary {
            dtype,
            count: *valid,
            nodata_count: elements.saturating_sub(valid + nans),
            nan_count: *nans,
            extremes: *extremes,
            sum: if terms == Terms::Products { products } else { sum }.total(),
            squares: products.total(),
        };
        summary.canonical()
    }

    /// For totals of [`Terms::Stats`] in which the weights are in units of `2^(32 × base)`.
    pub(super) fn weighted_summary(&self, dtype: DType, weight: &Accumulator, base: i32) -> WeightedSummary {
        WeightedSummary::new(self.summary(dtype, Terms::Stats), weight.total(), base)
    }
}

/// The totals of any number of sources.
pub(crate) struct ExactSum {
    dtype: DType,
    terms: Terms,
    nodata: Option<KeyRange>,
    host: Box<Totals>,
    device: Option<gpu::DeviceTotals>,
}

impl ExactSum {
    /// Roughly, for each byte.
    pub(super) const OPERATIONS: u64 = 12;

    pub(crate) fn new(dtype: DType, terms: Terms, nodata: Option<KeyRange>) -> ExactSum {
        ExactSum { dtype, terms, nodata, host: Box::default(), device: None }
    }

    pub(crate) async fn summary(mut self, context: &Context) -> Result<Summary> {
        if let Some(device) = self.device.take() {
            self.host.merge(&device.read(context.gpu()?).await?);
        }
        Ok(self.on_host())
    }

    /// Of what was added on the CPU.
    pub(super) fn on_host(&self) -> Summary {
        self.host.summary(self.dtype, self.terms)
    }
}

impl Fold for ExactSum {
    fn kernel(&self) -> (&'static str, u64) {
        ("stats", self.terms.operations())
    }

    fn forget_gpu(&mut self) {
        self.device = None;
    }

    fn add_on_gpu(&mut self, gpu: &Gpu, source: &Source) -> Result<()> {
        let device = match &mut self.device {
            Some(device) => device,
            empty => empty.insert(gpu::DeviceTotals::new(gpu, self.dtype, self.terms)?),
        };
        device.add(gpu, source, self.nodata)
    }

    fn add_on_cpu<'a>(&'a mut self, cpu: &'a Cpu, source: &'a CpuSource<'_>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let ExactSum { terms, nodata, host, .. } = self;
            let (work, operations) = (|range| cpu::totals(source, range, *terms, *nodata), source.operations_on(CHUNK));
            cpu.run(split(0..source.len(), CHUNK), operations, &work, |part| host.merge(&part)).await;
        })
    }
}
