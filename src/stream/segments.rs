//! Exact statistics of the segments of a stream.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use futures_util::future::BoxFuture;

use super::feed::CHUNK_BYTES;
use super::{Goal, Intake, Stream, TakesInOrder};
use crate::cpu::split;
use crate::kernels::Sample;
use crate::kernels::reduce::exact::of_runs;
use crate::numeric::Nodata;
use crate::{Context, DType, DynArray, Result, Segments, WeightedSummary};

impl Context {
    /// Starts the [`segmented_stats`](DynArray::segmented_stats) of data that comes in pieces.
    ///
    /// The segments index the pieces one after another, in the order of their pushes, and an array's elements in
    /// row-major order. A push waits for its piece. It is an error to finish before the last run has ended.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, Segments, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let mut stream = ctx.segmented_stream(DType::U8, &Segments::from_offsets(&[0, 3, 4])?);
    /// stream.push_all([[1u8, 2], [6, 9]]).wait()?;
    /// assert_eq!(stream.finish().wait()?[0].mean(), Some(3.0));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn segmented_stream(&self, dtype: DType, segments: &Segments) -> Stream<Vec<WeightedSummary>> {
        let waiting = segments.runs().iter().zip(0..).map(|(run, at)| Reverse((run.elements.start, at))).collect();
        let (summaries, segments) = (vec![WeightedSummary::empty(dtype); segments.len()], segments.clone());
        let goal = InOrder { dtype, nodata: Nodata::None, segments, waiting, begun: Vec::new(), len: 0, summaries };
        Stream::new(self, dtype, Box::new(goal))
    }
}

/// A piece meets only the runs that reach it, so a push costs no more for all the others.
struct InOrder {
    dtype: DType,
    nodata: Nodata,
    segments: Segments,
    /// The runs that no piece has reached, by their starts.
    waiting: BinaryHeap<Reverse<(usize, u64)>>,
    /// The runs that go on in the next piece.
    begun: Vec<u64>,
    len: usize,
    summaries: Vec<WeightedSummary>,
}

impl TakesInOrder for InOrder {
    fn add_bytes<'a>(
        &'a mut self,
        context: &'a Context,
        bytes: &'a [u8],
        mask: Option<&'a [u8]>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.sum_bytes(context, bytes, mask))
    }

    fn add<'a>(&'a mut self, piece: &'a DynArray) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.sum(piece))
    }
}

impl InOrder {
    async fn sum_bytes(&mut self, context: &Context, bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
        let (dtype, size) = (self.dtype, self.dtype.size());
        for chunk in split(0..bytes.len() / size, CHUNK_BYTES / size) {
            let mut piece =
                context.array_from_bytes(dtype, &[chunk.len()], &bytes[chunk.start * size..chunk.end * size])?;
            if let Some(mask) = mask {
                piece = piece.with_mask(context.array_from_bytes(DType::U8, piece.shape(), &mask[chunk])?)?;
            }
            self.sum(&piece).await?;
        }
        Ok(())
    }

    async fn sum(&mut self, piece: &DynArray) -> Result<()> {
        let (all, range) = (self.segments.runs(), self.len..self.len.saturating_add(piece.len()));
        while let Some(&Reverse((_, run))) = self.waiting.peek().filter(|next| next.0.0 < range.end) {
            self.waiting.pop();
            self.begun.push(run);
        }
        // In this order the runs of a segment follow each other.
        self.begun.sort_unstable();
        let runs: Vec<_> = self.begun.iter().map(|&run| all[run as usize].within(&range)).collect();
        self.begun.retain(|&run| all[run as usize].elements.end > range.end);
        self.len = range.end;
        let sample = Sample::of(&piece.leaving_out(self.nodata)?)?;
        // The sums count only once all are there, so the CPU can take over if the GPU fails.
        let attempt = || async {
            let mut sums = Vec::new();
            of_runs(std::slice::from_ref(&sample), &runs, &mut |_, segment, part| {
                sums.push((segment, part));
                Ok(())
            })
            .await
            .map(|()| sums)
        };
        let sums = piece.context().clone().or_on_cpu(attempt).await?;
        sums.into_iter().try_for_each(|(segment, part)| self.summaries[segment].absorb(part))
    }
}

impl Goal<Vec<WeightedSummary>> for InOrder {
    fn leave_out(&mut self, dtype: DType, nodata: Nodata) -> Result<()> {
        self.nodata = nodata;
        nodata.keys(dtype).map(drop)
    }

    fn intake(&mut self) -> Intake<'_> {
        Intake::InOrder(self)
    }

    fn finish(self: Box<Self>, _: Context) -> BoxFuture<'static, Result<Vec<WeightedSummary>>> {
        let summaries = self.summaries.into_iter().map(WeightedSummary::of_values_only).collect();
        Box::pin(std::future::ready(self.segments.check(&[self.len]).map(|()| summaries)))
    }
}
