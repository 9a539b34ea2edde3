//! The running totals that both sides add to.

use futures_util::future::BoxFuture;

use super::{cpu, gpu};
use crate::cpu::Cpu;
use crate::exec::{CpuSource, Fold, Source};
use crate::gpu::Gpu;
use crate::numeric::{Accumulator, Exact, KeyRange};
use crate::{Context, DType, Result, Summary};

/// What is summed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Terms {
    /// Values and squares, with counts and extremes.
    Stats,
    Values,
    Magnitudes,
    Squares,
    /// The products of two arrays' elements.
    Products,
}

impl Terms {
    pub(super) fn has_sums(self) -> bool {
        matches!(self, Terms::Stats | Terms::Values | Terms::Magnitudes)
    }

    pub(super) fn has_products(self) -> bool {
        matches!(self, Terms::Stats | Terms::Squares | Terms::Products)
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Totals {
    pub(super) valid: u64,
    pub(super) nans: u64,
    /// Whether a term was +inf, and whether one was -inf.
    pub(super) infinities: [bool; 2],
    pub(super) extremes: Option<KeyRange>,
    pub(super) sum: Accumulator,
    pub(super) products: Accumulator,
}

impl Totals {
    pub(super) fn widen(&mut self, keys: KeyRange) {
        self.extremes = Some(self.extremes.map_or(keys, |known| known.union(keys)));
    }

    fn merge(&mut self, other: &Totals) {
        self.valid += other.valid;
        self.nans += other.nans;
        self.infinities = [0, 1].map(|sign| self.infinities[sign] || other.infinities[sign]);
        other.extremes.into_iter().for_each(|keys| self.widen(keys));
        self.sum.merge(&other.sum);
        self.products.merge(&other.products);
    }
}

/// An exact sum of the finite terms, and what the others were.
#[derive(Debug, Clone)]
pub(crate) struct ExactTotal {
    pub(crate) finite: Exact,
    /// The sum of the infinite terms: 0, an infinity or NaN.
    pub(crate) infinite: f64,
    pub(crate) has_nan: bool,
}

impl ExactTotal {
    /// The correctly rounded sum.
    pub(crate) fn round(&self) -> f64 {
        self.non_finite().unwrap_or_else(|| self.finite.round())
    }

    /// The sum, where an infinite or NaN term decides it.
    pub(crate) fn non_finite(&self) -> Option<f64> {
        if self.has_nan { Some(f64::NAN) } else { Some(self.infinite).filter(|&sum| sum != 0.0) }
    }
}

pub(crate) struct Tally {
    pub(super) dtype: DType,
    pub(super) terms: Terms,
    pub(super) nodata: Option<KeyRange>,
    elements: u64,
    elements_on_device: u64,
    host: Box<Totals>,
    device: Option<gpu::DeviceTotals>,
}

impl Tally {
    /// Roughly, for each byte.
    pub(super) const OPERATIONS: u64 = 12;

    pub(crate) fn new(dtype: DType, terms: Terms, nodata: Option<KeyRange>) -> Tally {
        Tally { dtype, terms, nodata, elements: 0, elements_on_device: 0, host: Box::default(), device: None }
    }

    /// Adds `source` on the calling thread and the context's, without yielding.
    pub(crate) fn add_now(&mut self, cpu: &Cpu, source: &CpuSource<'_>) {
        let Tally { terms, nodata, host, .. } = self;
        self.elements += source.len() as u64;
        cpu.fold_now(0..source.len(), &|range| cpu::totals(source, range, *terms, *nodata), |part| host.merge(&part));
    }

    async fn join(&mut self, context: &Context) -> Result<()> {
        if let Some(device) = self.device.take() {
            self.host.merge(&device.read(context.gpu()?).await?);
        }
        Ok(())
    }

    /// The result of [`Terms::Stats`].
    pub(crate) async fn summary(mut self, context: &Context) -> Result<Summary> {
        self.join(context).await?;
        Ok(self.host_summary())
    }

    /// As [`Tally::summary`], for a tally that only the CPU has added to.
    pub(crate) fn host_summary(&self) -> Summary {
        let Totals { valid, nans, extremes, sum, products, .. } = &*self.host;
        let summary = Summary {
            dtype: self.dtype,
            count: *valid,
            nodata_count: self.elements.saturating_sub(valid + nans),
            nan_count: *nans,
            extremes: *extremes,
            sum: sum.total(),
            squares: products.total(),
        };
        summary.canonical()
    }

    /// The result of any other terms.
    pub(crate) async fn total(mut self, context: &Context) -> Result<ExactTotal> {
        self.join(context).await?;
        Ok(self.host_total())
    }

    /// As [`Tally::total`], for a tally that only the CPU has added to.
    pub(crate) fn host_total(&self) -> ExactTotal {
        let infinite = match self.host.infinities {
            [false, false] => 0.0,
            [true, false] => f64::INFINITY,
            [false, true] => f64::NEG_INFINITY,
            [true, true] => f64::NAN,
        };
        let finite = if self.terms.has_sums() { &self.host.sum } else { &self.host.products };
        ExactTotal { finite: finite.total(), infinite, has_nan: self.host.nans > 0 }
    }
}

impl Fold for Tally {
    fn kernel(&self) -> (&'static str, u64) {
        ("stats", Tally::OPERATIONS)
    }

    fn forget_gpu(&mut self) {
        self.elements -= std::mem::take(&mut self.elements_on_device);
        self.device = None;
    }

    fn add_on_gpu(&mut self, gpu: &Gpu, source: &Source) -> Result<()> {
        let device = match &mut self.device {
            Some(device) => device,
            empty => empty.insert(gpu::DeviceTotals::new(gpu, self.dtype, self.terms)?),
        };
        device.add(gpu, source, self.nodata)?;
        self.elements += source.len() as u64;
        self.elements_on_device += source.len() as u64;
        Ok(())
    }

    fn add_on_cpu<'a>(&'a mut self, cpu: &'a Cpu, source: &'a CpuSource<'_>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Tally { terms, nodata, host, .. } = self;
            self.elements += source.len() as u64;
            cpu.fold(source.len(), &|range| cpu::totals(source, range, *terms, *nodata), |part| host.merge(&part))
                .await;
        })
    }
}
