//! Radix selection with no host between its passes: stages on the GPU choose the buckets.

use super::QuantileMethod;
use super::radix::{DIGIT_BITS, MIN_DIGIT_BITS, bits_in, idle_bits, keys_of};
use crate::array::Program;
use crate::context::Side;
use crate::exec::scratch_copy;
use crate::gpu::{Buffer, Gpu};
use crate::kernels::histogram::part::{Part, max_room, max_words};
use crate::kernels::histogram::pass::{FEW_RANGES, Finder, Parameters, Pass, ends, key_of, key_words};
use crate::kernels::histogram::stage::{STAGE_SIZE, Stage, Text, text};
use crate::kernels::histogram::{Digits, NO_KEYS, Passes, Rule, operations_to_search};
use crate::numeric::{KeyRange, Lane};
use crate::{DType, DynArray, Error, Result};

static RULE: Text = text!("quantile/rule_buckets", "quantile/buckets");
static RECOUNT: Text = text!("quantile/recount", "quantile/rule_buckets", "quantile/buckets");
static RANKS: Text =
    text!("quantile/ranks", "quantile/position", "quantile/buckets", "histogram/counted", "lib/double", "lib/wide");
static SUMS: Text = text!("quantile/sums", "quantile/buckets", "histogram/counted");
static NARROW: Text =
    text!("quantile/narrow", "quantile/locate", "quantile/buckets", "histogram/counted", "lib/double", "lib/wide");
static SELECT: Text =
    text!("quantile/select", "quantile/locate", "quantile/buckets", "histogram/counted", "lib/double", "lib/wide");

/// These are as in `buckets.wgsl`.
const BLOCK_CELLS: usize = 256;
const SIZE: usize = 3;
const SUMMARY: usize = 4;
const COUNT: usize = 2;
const WEIGHTS: usize = 3;

/// The least and the most cells that a table may have. Between them it has four for each element, as clearing and
/// summing more would cost more than the pass that they save.
const TABLE_CELLS: (usize, usize) = (1 << 14, 1 << 24);
/// The most keys to collect, after which no pass reads the elements.
const MAX_COLLECTED: usize = 1 << 20;
/// The room for keys that one workgroup recounts.
const RECOUNTED: usize = 64 * STAGE_SIZE;
/// The most elements that one kernel selects among.
const FEW_ELEMENTS: usize = 1 << 12;
/// The same for all quantiles together, since each reads them again.
const FEW_READS: usize = 1 << 14;

/// The most quantiles of one selection.
pub(super) fn max_quantiles(gpu: &Gpu) -> usize {
    let buckets = (max_words(gpu) >> MIN_DIGIT_BITS).min((gpu.caps.workgroups as usize).pow(2) / 2);
    (buckets / 2).clamp(1, 1 << 16)
}

/// The bits that each pass settles.
fn digit_bits(gpu: &Gpu, dtype: DType, len: usize, buckets: usize) -> Vec<u32> {
    let cells = len.saturating_mul(4).clamp(TABLE_CELLS.0, TABLE_CELLS.1).min(max_words(gpu));
    let most = |buckets: usize| (cells / buckets).max(1).ilog2().clamp(MIN_DIGIT_BITS, DIGIT_BITS);
    let mut left = bits_in(keys_of(dtype)) - idle_bits(dtype);
    let mut bits = Vec::new();
    while left > 0 {
        bits.push(if bits.is_empty() { most(1).min(left) } else { left.div_ceil(left.div_ceil(most(buckets))) });
        left -= bits[bits.len() - 1];
    }
    bits
}

/// Passes over the evaluated parts of a sample, if different kernels might find different values in them as they are.
/// Where there is no room for that, `narrow.wgsl` notices a difference.
pub(super) async fn settled(parts: &[&DynArray], nodata: Option<KeyRange>) -> Result<Option<Passes>> {
    if !parts.iter().any(|part| part.program().is_ok_and(Program::may_round_differently)) {
        return Ok(None);
    }
    let mut stored = Vec::new();
    for &part in parts {
        match if part.stored().is_ok() { Ok(part.clone()) } else { scratch_copy(Side::Gpu, part).await } {
            Err(Error::TooLarge(_) | Error::OutOfMemory(_)) => return Ok(None),
            outcome => stored.push(outcome?),
        }
    }
    Passes::within(Side::Gpu, &stored, nodata).map(Some)
}

/// A recorded selection. Its buffers are those of `buckets.wgsl`.
pub(super) struct Selection {
    pub(super) lane: Lane,
    /// For each probability, its place in ascending order.
    pub(super) places: Vec<u32>,
    /// The buckets before the first digit, with the weights.
    pub(super) started: Buffer,
    /// Those after the last, each of one key.
    pub(super) buckets: Buffer,
}

impl Selection {
    /// There are from 1 to [`max_quantiles`] probabilities, and fewer than 2^32 elements.
    pub(super) fn record(
        gpu: &Gpu,
        passes: &Passes,
        probabilities: &[f64],
        method: QuantileMethod,
    ) -> Result<Selection> {
        let (source, nodata) = (&passes.source, passes.nodata.unwrap_or(NO_KEYS));
        let (dtype, len, quantiles) = (source.dtype(0), source.len(), probabilities.len());
        if len <= FEW_ELEMENTS.min(max_room(gpu, dtype.lane())) && len.max(BLOCK_CELLS) * quantiles <= FEW_READS {
            return Selection::among_few(gpu, passes, probabilities, method);
        }
        let (lane, digits) = (dtype.lane(), digit_bits(gpu, dtype, len, 2 * quantiles));
        let mut shift = bits_in(keys_of(dtype)) - digits[0];
        // Buckets are aligned to their size, which those from -∞ would not be.
        let keys = if dtype.is_float() { KeyRange { first: 0, last: lane.all_ones() } } else { keys_of(dtype) };
        let rule = Rule::Digits(Digits { ranges: vec![keys], shift, cells_per_range: 1 << digits[0] });
        let table = Part::counting(gpu, 0..rule.cells(), len)?;
        Pass::new(gpu, &rule, lane, nodata)?.count_all(gpu, source, &table)?;

        let common = Parameters { nodata: ends(nodata), searched: quantiles as u32, ..Parameters::default() };
        let mut selection = Selection::start(gpu, &table, keys.first, lane, probabilities, method)?;
        selection.narrow(
            gpu,
            &table,
            Parameters { shift, cells: 1 << digits[0], cells_per_range: 1 << digits[0], ..common },
        )?;

        // Once no bucket has more than `few` values, one pass collects them and the later ones count only those.
        let room = if digits.len() > 2 { (len / 4).min(MAX_COLLECTED).min(max_room(gpu, lane)) } else { 0 };
        let few = (room / (2 * quantiles)) as u64;
        let collected = (few > 0).then(|| Part::collecting(gpu, room, lane)).transpose()?;
        let finder = Finder::Decided { text: &RULE, few: if quantiles <= FEW_RANGES { quantiles as u32 } else { 0 } };
        for (number, &bits) in digits.iter().enumerate().skip(1) {
            let (settled, cells) = (u64::MAX << shift, (2 * quantiles) << bits);
            shift -= bits;
            let mut parameters = Parameters { shift, cells: cells as u32, cells_per_range: 1 << bits, ..common };
            parameters.ranges[0][0] = settled;
            let count_if = |least: u64, most: u64, part: &Part| {
                let mut parameters = parameters;
                parameters.ranges[1] = [least | most << 32, few];
                let (operations, bounds) = (operations_to_search(quantiles), selection.buckets.clone());
                Pass { finder, parameters, operations, bounds }.count_all(gpu, source, part)
            };
            // Few of the elements are in a bucket.
            let (table, is_last) = (Part::counting(gpu, 0..cells, len / 8)?, number + 1 == digits.len());
            count_if(if is_last { 0 } else { few + 1 }, u32::MAX.into(), &table)?;
            if let Some(collected) = &collected {
                if !is_last {
                    count_if(0, few, collected)?;
                }
                let buffers = [selection.buckets.read(), collected.buffer.read(), table.buffer.write()];
                let workgroups = room.div_ceil(RECOUNTED).min(gpu.caps.workgroups as usize);
                let parameters = Parameters { room: room as u32, ..parameters };
                Stage { text: &RECOUNT, lane }.run(gpu, workgroups, parameters, &buffers)?;
            }
            selection.narrow(gpu, &table, parameters)?;
        }
        Ok(selection)
    }

    /// Collects all the keys, and finds each rank among them in workgroup memory.
    fn among_few(gpu: &Gpu, passes: &Passes, probabilities: &[f64], method: QuantileMethod) -> Result<Selection> {
        let (source, nodata) = (&passes.source, passes.nodata.unwrap_or(NO_KEYS));
        let (dtype, room) = (source.dtype(0), source.len());
        let (lane, rule) = (dtype.lane(), Rule::Collect { ranges: vec![keys_of(dtype)], room });
        let keys = Part::collecting(gpu, room, lane)?;
        Pass::new(gpu, &rule, lane, nodata)?.count_all(gpu, source, &keys)?;
        let selection = Selection::start(gpu, &keys, 0, lane, probabilities, method)?;
        let buckets = gpu.zeroed(4 * selection.words() as u64)?;
        let parameters =
            Parameters { searched: probabilities.len() as u32, room: room as u32, ..Parameters::default() };
        let buffers = [selection.started.read(), keys.buffer.read(), buckets.write()];
        Stage { text: &SELECT, lane }.run(gpu, 2 * probabilities.len(), parameters, &buffers)?;
        Ok(Selection { buckets, ..selection })
    }

    /// Finds the ranks among the values that `table` has counted, whose keys are from `least`.
    fn start(
        gpu: &Gpu,
        table: &Part,
        least: u64,
        lane: Lane,
        probabilities: &[f64],
        method: QuantileMethod,
    ) -> Result<Selection> {
        // The bits of floats from +0 on ascend with them.
        let mut ascending: Vec<u64> = probabilities.iter().map(|probability| probability.abs().to_bits()).collect();
        ascending.sort_unstable();
        let place_of = |probability: &f64| ascending.partition_point(|&bits| bits < probability.abs().to_bits()) as u32;
        let terms: Vec<_> =
            ascending.iter().map(|&bits| [bits, method.offset(f64::from_bits(bits)).to_bits()]).collect();
        let (terms, quantiles) = (gpu.upload(bytemuck::cast_slice(&terms))?, probabilities.len());
        let started = gpu.allocate(4 * ((SUMMARY + 1) * 2 * quantiles + WEIGHTS) as u64)?;
        let mut parameters = Parameters { searched: quantiles as u32, ..Parameters::default() };
        (parameters.ranges[0][0], parameters.ranges[1][0]) = (least, bytemuck::cast(method.words()));
        let buffers = [terms.read(), table.buffer.read(), started.write()];
        Stage { text: &RANKS, lane }.run(gpu, quantiles.div_ceil(STAGE_SIZE), parameters, &buffers)?;
        Ok(Selection { lane, places: probabilities.iter().map(place_of).collect(), buckets: started.clone(), started })
    }

    /// Replaces each bucket by the cell of `table` that holds its rank.
    fn narrow(&mut self, gpu: &Gpu, table: &Part, parameters: Parameters) -> Result<()> {
        let parameters = Parameters { copies: table.stored_copies(), ..parameters };
        let blocks = parameters.cells as usize / BLOCK_CELLS.min(parameters.cells_per_range as usize);
        let (sums, narrowed) = (gpu.allocate(4 * blocks as u64)?, gpu.zeroed(4 * self.words() as u64)?);
        let buffers = [self.buckets.read(), table.buffer.read(), sums.write()];
        Stage { text: &SUMS, lane: self.lane }.run(gpu, blocks.div_ceil(STAGE_SIZE), parameters, &buffers)?;
        let buffers = [self.buckets.read(), table.buffer.read(), sums.read(), narrowed.write()];
        Stage { text: &NARROW, lane: self.lane }.run(gpu, 2 * self.places.len(), parameters, &buffers)?;
        self.buckets = narrowed;
        Ok(())
    }

    /// The words of the buckets, to the end of their summary.
    fn words(&self) -> usize {
        SUMMARY * 2 * self.places.len() + WEIGHTS
    }

    /// The number of values, and for each probability the keys of its two ranks.
    pub(super) async fn read(&self, gpu: &Gpu) -> Result<(u64, Vec<[u64; 2]>)> {
        let (words, buckets): (Vec<u32>, _) = (gpu.read(&self.buckets, self.words()).await?, 2 * self.places.len());
        let count = words[SUMMARY * buckets + COUNT];
        if count == 0 {
            return Err(Error::Empty);
        }
        if words[SIZE * buckets..SUMMARY * buckets].contains(&0) {
            return Err(Error::Argument("every pass must see the same data, but these found different values".into()));
        }
        let key = |bucket: usize| key_of(&words[bucket * key_words(self.lane)..][..key_words(self.lane)]);
        Ok((
            count.into(),
            self.places.iter().map(|&place| [0, buckets / 2].map(|side| key(side + place as usize))).collect(),
        ))
    }
}
