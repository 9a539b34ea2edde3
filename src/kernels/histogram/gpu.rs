//! The counting pass on the GPU. Its table stays there from one source to the next.

use std::borrow::Cow;
use std::ops::Range;

use super::estimate::Coordinate;
use super::rule::{Digits, NO_KEYS, Rule, Tally};
use super::tuning::{Tuning, tuning};
use crate::cpu::split;
use crate::exec::{Source, SourceKey, Sweep, declare_lane};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};
use crate::numeric::{KeyRange, Lane};
use crate::{Error, Result};

/// Ranges that travel in the parameters. More are searched for.
const FEW_RANGES: usize = 4;
/// Words of the shader's `Table` before its cells.
const HEADER: usize = 2;
/// One copy of a counter for each bank of workgroup memory.
const MAX_COPIES: u32 = 32;
/// Copies of a table fill at most 8 MiB.
const MAX_COPIED_WORDS: usize = 1 << 21;
/// A search takes up to 24 turns for each of a group's four quads, and an invocation may take 65,535 in all.
const MAX_SEARCHING_STEPS: u32 = 512;

/// The file that gives `cells_of`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Finder {
    Edges,
    Even { by_value: bool },
    FewRanges(u32),
    ManyRanges,
}

/// The file that gives `count_quad`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Counters {
    Private,
    Shared,
    Cached,
    Direct,
    Collect,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Count {
    source: SourceKey,
    sweep: Sweep,
    finder: Finder,
    counters: Counters,
    words: u32,
}

macro_rules! piece {
    ($name:literal) => {
        include_wgsl!(concat!("histogram/", $name))
    };
}

impl Kernel for Count {
    const NAME: &'static str = "histogram";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_lane(&mut shader, self.source.dtype(0).lane());
        self.sweep.declare(&mut shader, &self.source);
        shader.constant("WORDS", self.words).include(include_wgsl!("histogram/main"));
        match self.finder {
            Finder::Edges => shader.include(piece!("rule_edges")),
            Finder::Even { by_value } => shader.flag("BY_VALUE", by_value).include(piece!("rule_even")),
            Finder::FewRanges(ranges) => shader.constant("RANGES", ranges).include(piece!("rule_few_ranges")),
            Finder::ManyRanges => shader.include(piece!("rule_many_ranges")),
        };
        match self.counters {
            Counters::Private => shader.include(piece!("count_private")),
            Counters::Shared => shader.include(piece!("runs")).include(piece!("count_shared")),
            Counters::Cached => shader.include(piece!("runs")).include(piece!("count_cached")),
            Counters::Direct => shader.include(piece!("runs")).include(piece!("count_direct")),
            Counters::Collect => shader.include(piece!("collect")),
        };
        shader
    }
}

/// The shader's struct of this name.
#[repr(C)]
#[derive(Clone, Copy, Default, bytemuck::NoUninit)]
struct Parameters {
    nodata: [u64; 2],
    ranges: [[u64; 2]; FEW_RANGES],
    workgroups: u32,
    steps: u32,
    first_cell: u32,
    cells: u32,
    copies: u32,
    room: u32,
    searched: u32,
    shift: u32,
    cells_per_range: u32,
    scale: f32,
    offset: f32,
    margin: f32,
}

fn ends(range: KeyRange) -> [u64; 2] {
    [range.first, range.last]
}

fn key_words(lane: Lane) -> usize {
    if lane.is_wide() { 2 } else { 1 }
}

/// The keys in the shader's `bounds`.
fn bounds_of(rule: &Rule) -> Cow<'_, [u64]> {
    match rule {
        Rule::Edges { starts, estimate } if estimate.is_none_or(|estimate| estimate.margin > 0.0) => starts.into(),
        Rule::Digits(Digits { ranges, .. }) | Rule::Collect { ranges, .. } if ranges.len() > FEW_RANGES => {
            ranges.iter().map(|range| range.first).chain(ranges.iter().map(|range| range.last)).collect()
        }
        _ => (&[0]).into(),
    }
}

/// Why the GPU cannot count by this rule, if it cannot.
pub(super) fn can_count(gpu: &Gpu, rule: &Rule, lane: Lane) -> Result<()> {
    let (bounds, limit) = (bounds_of(rule).len(), gpu.caps.max_binding / 4 / key_words(lane) as u64);
    match bounds as u64 <= limit {
        true => Ok(()),
        false => {
            Err(Error::TooLarge(format!("{bounds} edges exceed the {limit} that one binding of this device holds")))
        }
    }
}

fn describe(rule: &Rule, lane: Lane) -> (Finder, Parameters) {
    let mut parameters = Parameters { ranges: [ends(NO_KEYS); FEW_RANGES], ..Parameters::default() };
    let (ranges, shift, cells_per_range) = match rule {
        Rule::Edges { starts, estimate } => {
            parameters.searched = starts.len() as u32;
            let Some(estimate) = estimate else { return (Finder::Edges, parameters) };
            parameters.ranges[0] = ends(estimate.keys);
            (parameters.scale, parameters.offset, parameters.margin) =
                (estimate.scale, estimate.offset, estimate.margin);
            if let Coordinate::Key { shift } = estimate.coordinate {
                parameters.shift = shift;
            }
            return (Finder::Even { by_value: estimate.coordinate == Coordinate::Value }, parameters);
        }
        Rule::Digits(digits) => (&digits.ranges, digits.shift, digits.cells_per_range),
        // The shift leaves a digit of 0 or 1, for a key to keep.
        Rule::Collect { ranges, .. } => (ranges, 32 * key_words(lane) as u32 - 1, 0),
    };
    (parameters.searched, parameters.shift, parameters.cells_per_range) =
        (ranges.len() as u32, shift, cells_per_range as u32);
    parameters.ranges.iter_mut().zip(ranges).for_each(|(known, &range)| *known = ends(range));
    let finder = match ranges.len() {
        0..=1 => Finder::FewRanges(1),
        2..=FEW_RANGES => Finder::FewRanges(FEW_RANGES as u32),
        _ => Finder::ManyRanges,
    };
    (finder, parameters)
}

/// The buffer that counts some of the rule's cells, and how it is filled.
struct Part {
    cells: Range<usize>,
    counters: Counters,
    /// Of each counter, wherever the counters keep them.
    copies: u32,
    buffer: Buffer,
}

/// The counters for this many cells and about `len` elements, and the copies of each.
fn choose_counters(gpu: &Gpu, tuning: &Tuning, cells: usize, len: usize) -> (Counters, u32) {
    if cells < tuning.private_words as usize {
        (Counters::Private, 1)
    } else if cells <= tuning.shared_words as usize {
        let copies = (tuning.shared_words / cells as u32).min(MAX_COPIES).min(tuning.sweep.workgroup_size);
        (Counters::Shared, 1 << copies.ilog2())
    } else if tuning.table_copies == 0 {
        (Counters::Cached, 1)
    } else {
        // The host reads every copy, which must stay little beside the counting.
        let words = (len / 4).min(MAX_COPIED_WORDS).min(max_words(gpu));
        (Counters::Direct, ((words / cells) as u32).clamp(1, tuning.table_copies))
    }
}

/// The words that the counters declare in private or workgroup memory.
fn declared_words(tuning: &Tuning, counters: Counters) -> u32 {
    match counters {
        Counters::Private => tuning.private_words,
        Counters::Shared => tuning.shared_words,
        Counters::Cached => 1 << tuning.shared_words.ilog2(),
        Counters::Direct | Counters::Collect => 0,
    }
}

/// Counts on the GPU.
pub(super) struct Table {
    lane: Lane,
    finder: Finder,
    parameters: Parameters,
    operations: u64,
    bounds: Buffer,
    cells: usize,
    /// The keys that a part has room for, if the rule collects.
    room: Option<usize>,
    /// There are several only if the cells exceed a binding; each then takes its own dispatches.
    open: Vec<Part>,
    full: Vec<Part>,
    /// The elements that a part can see before a counter may overflow or a key find no room.
    capacity: u64,
    /// Those that the open parts have seen.
    seen: u64,
}

/// The words of one binding that are left for cells and keys.
fn max_words(gpu: &Gpu) -> usize {
    gpu.caps.max_binding as usize / 4 - HEADER
}

impl Table {
    pub(super) fn new(gpu: &Gpu, rule: &Rule, lane: Lane, nodata: KeyRange) -> Result<Table> {
        can_count(gpu, rule, lane)?;
        let (finder, parameters) = describe(rule, lane);
        let max_room = (max_words(gpu) - 1) / key_words(lane);
        // Tying this to the size of a submit lets a device with tiny limits reach it.
        let countable = gpu.caps.work_per_submit.min(u32::MAX.into());
        let (room, capacity) = match *rule {
            Rule::Collect { room, .. } if room > max_room => (Some(max_room), max_room as u64),
            Rule::Collect { room, .. } => (Some(room), countable),
            _ => (None, countable),
        };
        let words_of = |&key: &u64| [key as u32, (key >> 32) as u32].into_iter().take(key_words(lane));
        let bounds: Vec<u32> = bounds_of(rule).iter().flat_map(words_of).collect();
        Ok(Table {
            lane,
            finder,
            parameters: Parameters { nodata: ends(nodata), room: room.unwrap_or(0) as u32, ..parameters },
            operations: rule.operations(),
            bounds: gpu.upload(bytemuck::cast_slice(&bounds))?,
            cells: rule.cells(),
            room,
            open: Vec::new(),
            full: Vec::new(),
            capacity,
            seen: 0,
        })
    }

    /// Records the counting of a source.
    pub(super) fn count(&mut self, gpu: &Gpu, source: &Source) -> Result<()> {
        let tuning = tuning(gpu);
        let mut sweep = tuning.sweep;
        if matches!(self.finder, Finder::Edges | Finder::ManyRanges) {
            sweep.max_steps = sweep.max_steps.min(MAX_SEARCHING_STEPS);
            sweep.min_steps = sweep.min_steps.min(sweep.max_steps);
        }
        let mut plan = sweep.plan(gpu.caps.workgroups, self.operations);
        plan.max_groups = plan.max_groups.min((self.capacity / 4) as usize);
        for window in source.windows(gpu, &plan)? {
            self.make_room(gpu, &tuning, window.indices.len())?;
            let (workgroups, steps) = sweep.grid(&window, gpu.caps.workgroups);
            for &Part { ref cells, counters, copies, ref buffer } in &self.open {
                // A key to collect has the cell 0 or 1.
                let (first_cell, cells) = (cells.start as u32, cells.len() as u32 + u32::from(self.room.is_some()));
                let parameters = Parameters { workgroups, steps, first_cell, cells, copies, ..self.parameters };
                let own = [Binding::uniform(&[parameters]), self.bounds.read(), buffer.write()];
                let words = declared_words(&tuning, counters);
                let kernel = Count { source: window.key.clone(), sweep, finder: self.finder, counters, words };
                gpu.dispatch(&kernel, window.launch(workgroups, own))?;
            }
        }
        Ok(())
    }

    /// Opens new parts unless the open ones can see `len` more elements.
    fn make_room(&mut self, gpu: &Gpu, tuning: &Tuning, len: usize) -> Result<()> {
        if self.open.is_empty() || self.seen + len as u64 > self.capacity {
            self.full.append(&mut self.open);
            for cells in split(0..self.cells, max_words(gpu)) {
                let (counters, copies) = match self.room {
                    Some(_) => (Counters::Collect, 1),
                    None => choose_counters(gpu, tuning, cells.len(), len),
                };
                let words = HEADER + stored_counts(&cells, counters, copies) + self.stored_keys();
                self.open.push(Part { cells, counters, copies, buffer: gpu.zeroed(4 * words as u64)? });
            }
            self.seen = 0;
        }
        self.seen += len as u64;
        Ok(())
    }

    /// The words of a part's buffer after its counts.
    fn stored_keys(&self) -> usize {
        self.room.unwrap_or(0) * key_words(self.lane)
    }

    /// Adds the counts to `tally`, all but those of nodata.
    pub(super) async fn read_into(&self, gpu: &Gpu, tally: &mut Tally) -> Result<()> {
        for Part { cells, counters, copies, buffer } in self.full.iter().chain(&self.open) {
            let stored = stored_counts(cells, *counters, *copies);
            let words: Vec<u32> = gpu.read(buffer, HEADER + stored + self.stored_keys()).await?;
            let (counts, keys) = words[HEADER..].split_at(stored);
            if cells.start == 0 {
                tally.values += u64::from(words[0]);
                tally.nans += u64::from(words[1]);
            }
            for copy in counts.chunks(cells.len()) {
                tally.counts[cells.clone()].iter_mut().zip(copy).for_each(|(count, &more)| *count += u64::from(more));
            }
            let key_of = |words: &[u32]| words.iter().rev().fold(0, |key, &word| key << 32 | u64::from(word));
            tally.keys.extend(keys.chunks(key_words(self.lane)).take(counts[0] as usize).map(key_of));
        }
        Ok(())
    }
}

/// The words of a part's buffer that hold counts.
fn stored_counts(cells: &Range<usize>, counters: Counters, copies: u32) -> usize {
    if counters == Counters::Direct { cells.len() * copies as usize } else { cells.len() }
}
