//! Exact statistics of a stream.

use futures_util::future::BoxFuture;

use super::{Feed, Goal, Piece, Stream};
use crate::kernels::stats::{Tally, Terms};
use crate::numeric::Nodata;
use crate::{Context, DType, Result, Summary};

impl Context {
    /// Starts the statistics of data that comes in pieces, or is too large for one array.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let mut stream = ctx.stats_stream(DType::U16).nodata(0);
    /// stream.push(&[0u16, 10, 20]).wait()?;
    /// stream.push_all((0..1000).map(|_| vec![15u16; 4096])).wait()?;
    /// assert_eq!(stream.finish().wait()?.mean(), Some(15.0));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn stats_stream(&self, dtype: DType) -> Stream<Summary> {
        Stream::new(self, dtype, Box::new(Tally::new(dtype, Terms::Stats, None)))
    }
}

impl Goal<Summary> for Tally {
    fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()> {
        *self = Tally::new(dtype, Terms::Stats, nodata.keys(dtype)?);
        Ok(())
    }

    fn push<'a>(&'a mut self, feed: &'a mut Feed, piece: Piece<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(piece.add_to(feed, self))
    }

    fn finish(mut self: Box<Self>, feed: Feed) -> BoxFuture<'static, Result<Summary>> {
        Box::pin(async move {
            let context = feed.context().clone();
            feed.finish(&mut *self).await?;
            self.summary(&context).await
        })
    }
}
