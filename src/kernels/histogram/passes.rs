//! Counting passes over one array.

use super::pass::can_count;
use super::{Counter, Rule, Tally};
use crate::context::Side;
use crate::exec::{Fold, Source};
use crate::kernels::Sample;
use crate::numeric::KeyRange;
use crate::{DynArray, Result};

pub(crate) struct Passes {
    pub(crate) source: Source,
    pub(crate) nodata: Option<KeyRange>,
    /// Every pass runs where the first did, since the sides may round an expression differently.
    side: Option<Side>,
}

impl Passes {
    pub(crate) fn over(sample: &Sample) -> Result<Passes> {
        Ok(Passes { source: sample.source()?.unordered(), nodata: sample.nodata, side: None })
    }

    /// For the job of a call, which has its side and the [parts](Sample::parts) of its sample.
    pub(crate) fn within(side: Side, parts: &[DynArray], nodata: Option<KeyRange>) -> Result<Passes> {
        Ok(Passes { source: Source::new(&[&parts[0]], parts.get(1))?.unordered(), nodata, side: Some(side) })
    }

    /// The side of all passes, if the first has this rule.
    pub(crate) async fn place(&mut self, call: &'static str, rule: &Rule) -> Result<Side> {
        let (source, lane) = (&self.source, self.source.dtype(0).lane());
        let side = match self.side {
            Some(side) => side,
            None => source.place_if(call, rule.operations(), &|gpu| can_count(gpu, rule, lane)).await?,
        };
        Ok(*self.side.insert(side))
    }

    /// Makes one pass.
    pub(crate) async fn count(&mut self, call: &'static str, rule: Rule) -> Result<Tally> {
        let side = self.place(call, &rule).await?;
        let (source, context) = (&self.source, self.source.context());
        let mut counter = Counter::new(source.dtype(0), rule, self.nodata);
        match side {
            Side::Gpu => counter.add_on_gpu(context.gpu()?, source)?,
            Side::Cpu => counter.add_on_cpu(context.cpu(), &source.on_cpu()?).await,
        }
        counter.finish(context).await
    }
}
