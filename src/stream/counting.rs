//! Histograms of a stream, and the passes of a search for its quantiles.

use std::fmt;

use super::Feed;
use crate::kernels::histogram::{Counter, Rule, Tally, rule_for};
use crate::numeric::Nodata;
use crate::{Bins, Context, DType, DynArray, Element, Error, Histogram, QuantileSearch, QuantileTally, Result, Scalar};

impl Context {
    /// Starts the histogram of data that comes in pieces, or is too large for one array.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for bins that cannot be, or that [lack a range](Bins::needs_range).
    pub fn histogram_stream(&self, dtype: DType, bins: impl Into<Bins>) -> Result<HistogramStream> {
        let edges = bins.into().into_edges()?;
        Ok(HistogramStream { counting: Counting::new(self, dtype, rule_for(&edges, dtype.lane())), edges })
    }

    /// Starts the next pass of a search for quantiles, over all of the data or a part of it.
    pub fn quantile_stream(&self, search: &QuantileSearch) -> QuantileStream {
        QuantileStream { counting: Counting::new(self, search.dtype(), search.next_rule()), search: search.clone() }
    }
}

/// The [`Histogram`] of any amount of data, in bounded memory. It takes data as a [`StatsStream`](crate::StatsStream)
/// does. Give each thread its own, and merge the results.
#[derive(Debug)]
pub struct HistogramStream {
    counting: Counting,
    edges: Vec<f64>,
}

impl HistogramStream {
    /// The histogram of all that was pushed.
    pub async fn finish(self) -> Result<Histogram> {
        Ok(Histogram::new(self.edges, self.counting.finish().await?))
    }
}

/// One pass of a [`QuantileSearch`]. It takes data as a [`StatsStream`](crate::StatsStream) does; nodata and masks
/// must be the same in every pass.
///
/// It holds a table of about 512 KiB for each quantile, so give each thread one stream for the whole pass, and merge
/// their tallies.
#[derive(Debug)]
pub struct QuantileStream {
    counting: Counting,
    search: QuantileSearch,
}

impl QuantileStream {
    /// What the pass found in all that was pushed.
    pub async fn finish(self) -> Result<QuantileTally> {
        Ok(self.search.tally_of(self.counting.finish().await?))
    }
}

macro_rules! input_methods {
    ($($stream:ty),*) => {$(
        impl $stream {
            /// As [`Stats::nodata`](crate::Stats::nodata). It comes before the first push.
            pub fn nodata(mut self, value: impl Into<Scalar>) -> Self {
                self.counting.set_nodata(Nodata::Value(value.into()));
                self
            }

            /// As [`Stats::nodata_range`](crate::Stats::nodata_range). It comes before the first push.
            pub fn nodata_range(mut self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Self {
                self.counting.set_nodata(Nodata::Range(low.into(), high.into()));
                self
            }

            /// Adds a slice of any length.
            pub async fn push<T: Element>(&mut self, values: &[T]) -> Result<()> {
                self.counting.feed.check_dtype(T::DTYPE)?;
                self.push_bytes(bytemuck::cast_slice(values), None).await
            }

            /// Adds the values of a slice for which `mask` is true. The others count as nodata.
            pub async fn push_masked<T: Element>(&mut self, values: &[T], mask: &[bool]) -> Result<()> {
                self.counting.feed.check_dtype(T::DTYPE)?;
                self.push_bytes(bytemuck::cast_slice(values), Some(bytemuck::cast_slice(mask))).await
            }

            /// Adds every chunk of an iterator, holding one at a time.
            pub async fn push_all<T: Element>(&mut self, chunks: impl IntoIterator<Item = impl AsRef<[T]>>) -> Result<()> {
                for chunk in chunks {
                    self.push(chunk.as_ref()).await?;
                }
                Ok(())
            }

            /// Adds elements in native byte order, at any alignment. `mask` has a byte for each, 0 for those to leave
            /// out.
            pub async fn push_bytes(&mut self, bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
                let (feed, counter) = self.counting.started()?;
                feed.push_bytes(counter, bytes, mask).await
            }

            /// Adds the elements of an array or expression, with a mask as for [`Stats::mask`](crate::Stats::mask).
            pub async fn push_array(&mut self, array: &DynArray, mask: Option<&DynArray>) -> Result<()> {
                let (feed, counter) = self.counting.started()?;
                feed.push_array(counter, array, mask).await
            }
        }
    )*};
}

input_methods!(HistogramStream, QuantileStream);

struct Counting {
    feed: Feed,
    dtype: DType,
    rule: Rule,
    nodata: Result<Nodata>,
    /// Made at the first push.
    counter: Option<Counter>,
}

impl Counting {
    fn new(context: &Context, dtype: DType, rule: Rule) -> Counting {
        Counting { feed: Feed::new(context, dtype), dtype, rule, nodata: Ok(Nodata::None), counter: None }
    }

    fn set_nodata(&mut self, nodata: Nodata) {
        let late = || Error::Argument("nodata was set after the first push".into());
        self.nodata = if self.counter.is_none() { Ok(nodata) } else { Err(late()) };
    }

    fn take_counter(&mut self) -> Result<Counter> {
        let nodata = self.nodata.clone()?;
        self.counter.take().map_or_else(|| Counter::new(self.dtype, self.rule.clone(), nodata), Ok)
    }

    fn started(&mut self) -> Result<(&mut Feed, &mut Counter)> {
        let counter = self.take_counter()?;
        Ok((&mut self.feed, self.counter.insert(counter)))
    }

    async fn finish(mut self) -> Result<Tally> {
        let (mut counter, context) = (self.take_counter()?, self.feed.context().clone());
        self.feed.finish(&mut counter).await?;
        counter.finish(&context).await
    }
}

impl fmt::Debug for Counting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counting").field("dtype", &self.dtype).finish_non_exhaustive()
    }
}
