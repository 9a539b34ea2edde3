//! Counting passes over one array.

use super::gpu::can_count;
use super::{Counter, Rule, Tally};
use crate::Result;
use crate::context::Side;
use crate::exec::Fold;
use crate::kernels::Sample;

pub(crate) struct Passes {
    sample: Sample,
    /// Every pass runs where the first did, since the sides may round an expression differently.
    side: Option<Side>,
}

impl Passes {
    pub(crate) fn over(sample: Sample) -> Passes {
        Passes { sample, side: None }
    }

    /// Makes one pass.
    pub(crate) async fn count(&mut self, call: &'static str, rule: Rule) -> Result<Tally> {
        let source = self.sample.source()?.unordered();
        let (context, dtype) = (self.sample.array.context(), self.sample.array.dtype());
        let side = match self.side {
            Some(side) => side,
            None => source.place_if(call, rule.operations(), &|gpu| can_count(gpu, &rule, dtype.lane())).await?,
        };
        self.side = Some(side);
        let mut counter = Counter::new(dtype, rule, self.sample.nodata);
        match side {
            Side::Gpu => counter.add_on_gpu(context.gpu()?, &source)?,
            Side::Cpu => counter.add_on_cpu(context.cpu(), &source.on_cpu()?).await,
        }
        counter.finish(context).await
    }
}
