//! Histograms of a stream, and the passes of a search for its quantiles.

use futures_util::future::BoxFuture;

use super::{Feed, Goal, Piece, Stream};
use crate::kernels::histogram::{Counter, Rule, Tally, rule_for};
use crate::numeric::Nodata;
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

    fn push<'a>(&'a mut self, feed: &'a mut Feed, piece: Piece<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(piece.add_to(feed, &mut self.counter))
    }

    fn finish(self: Box<Self>, feed: Feed) -> BoxFuture<'static, Result<R>> {
        let Counting { counter, label } = *self;
        Box::pin(async move { conclude(counter, feed).await.map(label) })
    }
}

async fn conclude(mut counter: Counter, feed: Feed) -> Result<Tally> {
    let context = feed.context().clone();
    feed.finish(&mut counter).await?;
    counter.finish(&context).await
}
