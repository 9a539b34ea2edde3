//! Values that go one by one to the running results of very many groups.

use super::keys::{Keys, on_host};
use super::{Frequencies, FrequencySearch};
use crate::cpu::{CHUNK, split};
use crate::kernels::Sample;
use crate::numeric::Lane;
use crate::task::yield_now;
use crate::{DType, DynArray, Error, Request, Result, RunningSummary};

/// Values are put in order by this many leading bits of their groups. More buckets would not stay in a cache.
const BUCKET_BITS: u32 = 11;

/// The values of an array on the host, each with the number of its group, from [`DynArray::labelled`].
#[derive(Debug, Clone)]
pub struct Labelled {
    dtype: DType,
    /// About in the order of their groups, so that the results are met in the order of their memory.
    keys: Vec<u64>,
    groups: Vec<u32>,
}

impl DynArray {
    /// Pairs each value with the number of a group, in row-major order. NaNs are skipped, and so are the elements of
    /// [`Labelled::NO_GROUP`].
    ///
    /// It is for groups that are too scattered to be [`Segments`](crate::Segments): a value then costs the same however
    /// many groups there are. They gather on the host, since reading back a value costs less than the sums of so few.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, RunningSummary, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let mut groups = vec![RunningSummary::new(DType::F32); 2];
    /// for part in [[1.0f32, 10.0, 2.0], [3.0, 20.0, 6.0]] {
    ///     ctx.array(&part)?.labelled(vec![0, 1, 0]).wait()?.add_to_summaries(&mut groups)?;
    /// }
    /// assert_eq!(groups.remove(0).finish()?.mean(), Some(3.0));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is a group for each element.
    pub fn labelled(&self, groups: impl Into<std::sync::Arc<[u32]>>) -> Request<Labelled> {
        let groups = groups.into();
        Sample::request(self, (), move |sample, ()| {
            let groups = groups.clone();
            Box::pin(async move { Labelled::of(&sample, &groups).await })
        })
    }
}

impl Labelled {
    /// The group of the elements that are in none.
    pub const NO_GROUP: u32 = u32::MAX;

    async fn of(sample: &Sample, groups: &[u32]) -> Result<Labelled> {
        let (dtype, len) = (sample.array.dtype(), sample.array.len());
        if groups.len() != len {
            return Err(Error::Shape(format!("there are {} groups for {len} elements", groups.len())));
        }
        let source = on_host(sample, "labelled").await?;
        let (source, mut keys) = (source.on_cpu()?, Keys::default());
        let (shift, mut starts) = bucket_starts(groups);
        let mut ends = starts.clone();
        let room = starts.pop().unwrap_or(0);
        let (mut all_keys, mut all_groups) = (vec![0; room], vec![0; room]);
        for step in split(0..len, 16 * CHUNK) {
            if step.start > 0 {
                yield_now().await;
            }
            let mut reader = source.reader(step);
            while let Some(block) = reader.advance() {
                keys.load(&reader, dtype, sample.nodata);
                let groups = &groups[block.clone()];
                for (at, key) in keys.within(0..block.len()).filter(|&(at, _)| groups[at] != Labelled::NO_GROUP) {
                    let end = &mut ends[(groups[at] >> shift) as usize];
                    (all_keys[*end], all_groups[*end]) = (key, groups[at]);
                    *end += 1;
                }
            }
        }
        // Elements without a value have left gaps.
        let mut filled = 0;
        for (start, end) in starts.into_iter().zip(ends) {
            if start > filled {
                all_keys.copy_within(start..end, filled);
                all_groups.copy_within(start..end, filled);
            }
            filled += end - start;
        }
        all_keys.truncate(filled);
        all_groups.truncate(filled);
        Ok(Labelled { dtype, keys: all_keys, groups: all_groups })
    }

    /// Adds each value to the summary at the number of its group.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if a group has no summary, and [`Error::Type`] if that is of another type. Some values may have
    /// been added then.
    pub fn add_to_summaries(&self, summaries: &mut [RunningSummary]) -> Result<()> {
        /// With the lane as a constant, the loop has no branch on it.
        macro_rules! in_lane {
            ($($lane:ident),*) => {
                match self.dtype.lane() {
                    $(Lane::$lane => self.deal_out(summaries, RunningSummary::dtype, |summary, key| summary.push(Lane::$lane, key)),)*
                }
            };
        }
        in_lane!(U32, I32, F32, U64, I64, F64)
    }

    /// Adds each value to the search at the number of its group, and says by how many [bytes](FrequencySearch::bytes)
    /// they have grown.
    ///
    /// # Errors
    ///
    /// As [`Labelled::add_to_summaries`].
    pub fn add_to_searches(&self, searches: &mut [FrequencySearch]) -> Result<isize> {
        let (mut grown, canonical) = (0, Frequencies::with_one_zero(self.dtype));
        let push = |search: &mut FrequencySearch, key| {
            let before = search.bytes();
            search.push(canonical(key));
            grown += search.bytes().cast_signed() - before.cast_signed();
            Ok(())
        };
        self.deal_out(searches, FrequencySearch::dtype, push).map(|()| grown)
    }

    #[inline(always)]
    fn deal_out<T>(
        &self,
        results: &mut [T],
        dtype_of: impl Fn(&T) -> DType,
        mut push: impl FnMut(&mut T, u64) -> Result<()>,
    ) -> Result<()> {
        for (&key, &group) in self.keys.iter().zip(&self.groups) {
            match results.get_mut(group as usize) {
                Some(result) if dtype_of(result) == self.dtype => push(result, key)?,
                other => return Err(self.refusal(group, other.map(|result| dtype_of(result)))),
            }
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, group: u32, found: Option<DType>) -> Error {
        match found {
            Some(dtype) => Error::Type(format!("group {group} takes {dtype}, not {}", self.dtype)),
            None => Error::Argument(format!("there is no result for group {group}")),
        }
    }
}

/// The bits of a group that its bucket lacks; and where each bucket would start if all elements had values, and the end.
fn bucket_starts(groups: &[u32]) -> (u32, Vec<usize>) {
    let grouped = || groups.iter().copied().filter(|&group| group != Labelled::NO_GROUP);
    let greatest = grouped().max().unwrap_or(0);
    let shift = (u32::BITS - greatest.leading_zeros()).saturating_sub(BUCKET_BITS);
    let mut starts = vec![0; (greatest >> shift) as usize + 2];
    grouped().for_each(|group| starts[(group >> shift) as usize + 1] += 1);
    (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
    (shift, starts)
}
