//! The elements that a call looks at: an array, less its nodata and what its mask hides.

use super::gpu::can_count;
use super::{Counter, Rule, Tally};
use crate::context::Side;
use crate::kernels::Fold;
use crate::numeric::Nodata;
use crate::source::Source;
use crate::{DynArray, Result, Summary};

#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub(crate) array: DynArray,
    pub(crate) nodata: Nodata,
    pub(crate) mask: Option<DynArray>,
    /// Every pass runs where the first did, since the sides may round an expression differently.
    side: Option<Side>,
}

impl Sample {
    pub(crate) fn of(array: &DynArray) -> Sample {
        Sample { array: array.clone(), nodata: Nodata::None, mask: None, side: None }
    }

    /// Makes one pass.
    pub(crate) async fn count(&mut self, call: &'static str, rule: Rule) -> Result<Tally> {
        let source = Source::new(&[&self.array], self.mask.as_ref())?.unordered();
        let (context, dtype) = (self.array.context(), self.array.dtype());
        let side = match self.side {
            Some(side) => side,
            None => source.place_if(call, rule.operations(), &|gpu| can_count(gpu, &rule, dtype.lane())).await?,
        };
        self.side = Some(side);
        let mut counter = Counter::new(dtype, rule, self.nodata)?;
        match side {
            Side::Gpu => counter.add_on_gpu(context.gpu()?, &source)?,
            Side::Cpu => counter.add_on_cpu(context.cpu(), &source.on_cpu()?).await,
        }
        counter.finish(context).await
    }

    pub(super) async fn summary(&self) -> Result<Summary> {
        let stats = match self.nodata {
            Nodata::None => self.array.stats(),
            Nodata::Value(value) => self.array.stats().nodata(value),
            Nodata::Range(low, high) => self.array.stats().nodata_range(low, high),
        };
        match &self.mask {
            Some(mask) => stats.mask(mask).await,
            None => stats.await,
        }
    }
}

/// The builder methods of a future that has a `sample` field.
macro_rules! sample_options {
    () => {
        /// As [`Stats::nodata`](crate::Stats::nodata): leaves out the elements equal to `value`.
        pub fn nodata(mut self, value: impl Into<$crate::Scalar>) -> Self {
            self.sample.nodata = $crate::numeric::Nodata::Value(value.into());
            self
        }

        /// Leaves out the elements from `low` to `high`, both included, instead of a single value.
        pub fn nodata_range(mut self, low: impl Into<$crate::Scalar>, high: impl Into<$crate::Scalar>) -> Self {
            self.sample.nodata = $crate::numeric::Nodata::Range(low.into(), high.into());
            self
        }

        /// Keeps only the elements where `mask`, an array of `bool` or `u8` of the same shape, is not zero.
        pub fn mask(mut self, mask: impl AsRef<$crate::DynArray>) -> Self {
            self.sample.mask = Some(mask.as_ref().clone());
            self
        }
    };
}
pub(crate) use sample_options;
