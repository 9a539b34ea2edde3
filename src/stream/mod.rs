//! Streams: input of any total length, pushed piece by piece in bounded memory.

#[cfg(feature = "histogram")]
mod counting;
mod feed;
mod segments;
mod stats;

use std::fmt;

use feed::Feed;
use futures_util::future::BoxFuture;

use crate::exec::Fold;
use crate::numeric::Nodata;
use crate::{Context, DType, DynArray, Element, Error, Result, Scalar};

/// Gives an `R` over any amount of data, in bounded memory. The result does not depend on how the data is cut.
///
/// It comes from [`Context::stats_stream`], [`Context::histogram_stream`], [`Context::quantile_stream`] or
/// [`Context::segmented_stream`]. Give each thread its own, and merge the results.
///
/// Under [`Device::Auto`](crate::Device::Auto) it chooses the GPU at most once, when its pieces have paid for the
/// set-up, and then stays there; [`Context::for_job`] chooses by the whole, before the first. The CPU reads each piece
/// where it is. For a GPU it is uploaded a few megabytes at a time while earlier ones are computed, and a push waits only
/// when the GPU falls behind. A push with wrong arguments changes nothing; one that fails later, or is dropped half-way,
/// makes every later call fail too.
///
/// ```
/// use treefold::{Bins, Context, DType, Device, Result, Stream, Wait};
///
/// fn of_tiles<R>(stream: Stream<R>) -> Result<R> {
///     let mut stream = stream.nodata(0);
///     stream.push_all((0..4).map(|tile| vec![tile as u16; 1000])).wait()?;
///     stream.finish().wait()
/// }
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// assert_eq!(of_tiles(ctx.stats_stream(DType::U16))?.mean(), Some(2.0));
/// assert_eq!(of_tiles(ctx.histogram_stream(DType::U16, Bins::integers(0, 1))?)?.counts(), [0, 1000]);
/// # Ok::<(), treefold::Error>(())
/// ```
pub struct Stream<R> {
    feed: Feed,
    dtype: DType,
    goal: Box<dyn Goal<R>>,
    has_begun: bool,
    /// What was wrong with the nodata, whose methods cannot return an error.
    options: Result<()>,
}

/// The running result of a stream.
trait Goal<R>: Send + Sync {
    /// It comes before any data.
    fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()>;

    fn intake(&mut self) -> Intake<'_>;

    fn finish(self: Box<Self>, context: Context) -> BoxFuture<'static, Result<R>>;
}

/// Where a stream's pieces go.
enum Intake<'a> {
    /// To a result that is the same in any order, so that small pieces can wait for others.
    AnyOrder(&'a mut (dyn Fold + 'static)),
    InOrder(&'a mut dyn TakesInOrder),
}

/// A result that depends on where each element is. The npm package fetches the code of its methods apart.
trait TakesInOrder: Send + Sync {
    fn add_bytes<'a>(
        &'a mut self,
        context: &'a Context,
        bytes: &'a [u8],
        mask: Option<&'a [u8]>,
    ) -> BoxFuture<'a, Result<()>>;

    /// `piece` has one axis.
    fn add<'a>(&'a mut self, piece: &'a DynArray) -> BoxFuture<'a, Result<()>>;
}

impl<R> Stream<R> {
    fn new(context: &Context, dtype: DType, goal: Box<dyn Goal<R>>) -> Stream<R> {
        Stream { feed: Feed::new(context, dtype), dtype, goal, has_begun: false, options: Ok(()) }
    }

    /// The type of the elements that it takes.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// As [`Request::nodata`](crate::Request::nodata). It comes before the first push.
    #[must_use]
    pub fn nodata(self, value: impl Into<Scalar>) -> Self {
        self.leaving_out(Nodata::Value(value.into()))
    }

    /// As [`Request::nodata_range`](crate::Request::nodata_range). It comes before the first push.
    #[must_use]
    pub fn nodata_range(self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Self {
        self.leaving_out(Nodata::Range(low.into(), high.into()))
    }

    fn leaving_out(mut self, nodata: Nodata) -> Self {
        self.options = match self.has_begun {
            true => Err(Error::Argument("nodata was set after the first push".into())),
            false => self.feed.leave_out(nodata).and_then(|()| self.goal.leave_out(self.dtype, nodata)),
        };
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
        self.begin()?;
        self.feed.push_bytes(self.goal.intake(), bytes, mask).await
    }

    /// Adds the elements of an array or expression, with a mask as for [`Request::mask`](crate::Request::mask).
    pub fn push_array(
        &mut self,
        array: impl AsRef<DynArray>,
        mask: Option<&DynArray>,
    ) -> impl Future<Output = Result<()>> {
        let (array, mask) = (array.as_ref().snapshot(), mask.map(DynArray::snapshot));
        async move {
            self.begin()?;
            self.feed.push_array(self.goal.intake(), &array, mask.as_ref()).await
        }
    }

    fn begin(&mut self) -> Result<()> {
        self.options.clone()?;
        self.has_begun = true;
        Ok(())
    }

    /// The result for all that was pushed.
    pub async fn finish(mut self) -> Result<R> {
        self.options?;
        let context = self.feed.context().clone();
        self.feed.finish(self.goal.intake()).await?;
        self.goal.finish(context).await
    }
}

impl<R> fmt::Debug for Stream<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("dtype", &self.dtype).finish_non_exhaustive()
    }
}
