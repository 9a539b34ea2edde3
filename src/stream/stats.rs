//! Exact statistics of a stream.

use super::Feed;
use crate::kernels::stats::{Tally, Terms};
use crate::numeric::Nodata;
use crate::{Context, DType, DynArray, Element, Error, Result, Scalar, Summary};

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
    pub fn stats_stream(&self, dtype: DType) -> StatsStream {
        StatsStream { feed: Feed::new(self, dtype), dtype, nodata: Ok(Nodata::None), tally: None }
    }
}

/// The [`Summary`] of any amount of data, in bounded memory. The result does not depend on how the data is cut.
///
/// The CPU reads each piece where it is. For a GPU it is uploaded a few megabytes at a time while earlier ones are
/// computed, and a push waits only when the GPU falls behind. A push with wrong arguments changes nothing; one that
/// fails later, or is dropped half-way, makes every later call fail too.
pub struct StatsStream {
    feed: Feed,
    dtype: DType,
    nodata: Result<Nodata>,
    /// Made at the first push.
    tally: Option<Tally>,
}

impl StatsStream {
    /// As [`Stats::nodata`](crate::Stats::nodata). It comes before the first push.
    pub fn nodata(self, value: impl Into<Scalar>) -> Self {
        self.with_nodata(Nodata::Value(value.into()))
    }

    /// As [`Stats::nodata_range`](crate::Stats::nodata_range). It comes before the first push.
    pub fn nodata_range(self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Self {
        self.with_nodata(Nodata::Range(low.into(), high.into()))
    }

    fn with_nodata(mut self, nodata: Nodata) -> Self {
        let late = || Error::Argument("nodata was set after the first push".into());
        self.nodata = if self.tally.is_none() { Ok(nodata) } else { Err(late()) };
        self
    }

    /// Adds a slice of any length.
    pub async fn push<T: Element>(&mut self, values: &[T]) -> Result<()> {
        self.feed.check_dtype(T::DTYPE)?;
        self.push_bytes(bytemuck::cast_slice(values), None).await
    }

    /// Adds the values of a slice for which `mask` is true. The others count as nodata.
    pub async fn push_masked<T: Element>(&mut self, values: &[T], mask: &[bool]) -> Result<()> {
        self.feed.check_dtype(T::DTYPE)?;
        self.push_bytes(bytemuck::cast_slice(values), Some(bytemuck::cast_slice(mask))).await
    }

    /// Adds every chunk of an iterator, holding one at a time.
    pub async fn push_all<T: Element>(&mut self, chunks: impl IntoIterator<Item = impl AsRef<[T]>>) -> Result<()> {
        for chunk in chunks {
            self.push(chunk.as_ref()).await?;
        }
        Ok(())
    }

    /// Adds elements in native byte order, at any alignment. `mask` has a byte for each, 0 for those to leave out.
    pub async fn push_bytes(&mut self, bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
        let (feed, tally) = self.started()?;
        feed.push_bytes(tally, bytes, mask).await
    }

    /// Adds the elements of an array or expression, with a mask as for [`Stats::mask`](crate::Stats::mask).
    pub async fn push_array(&mut self, array: &DynArray, mask: Option<&DynArray>) -> Result<()> {
        let (feed, tally) = self.started()?;
        feed.push_array(tally, array, mask).await
    }

    /// The summary of all that was pushed.
    pub async fn finish(mut self) -> Result<Summary> {
        self.started()?;
        let Some(mut tally) = self.tally else { return Ok(Summary::empty(self.dtype)) };
        let context = self.feed.context().clone();
        self.feed.finish(&mut tally).await?;
        tally.summary(&context).await
    }

    fn started(&mut self) -> Result<(&mut Feed, &mut Tally)> {
        let keys = self.nodata.clone()?.keys(self.dtype)?;
        Ok((&mut self.feed, self.tally.get_or_insert_with(|| Tally::new(self.dtype, Terms::Stats, keys))))
    }
}

impl std::fmt::Debug for StatsStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StatsStream").field("dtype", &self.dtype).finish_non_exhaustive()
    }
}
