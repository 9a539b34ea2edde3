//! One counting pass on the GPU: its kernel, and a rule in the form that this takes.

use std::borrow::Cow;

use super::estimate::Coordinate;
use super::part::{Counters, Part, declared_words};
use super::rule::{Digits, NO_KEYS, Rule};
use super::stage::Text;
use super::tuning::tuning;
use crate::exec::{Source, SourceKey, Sweep, Window, declare_lane};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};
use crate::numeric::{KeyRange, Lane};
use crate::{Error, Result};

/// Ranges that travel in the parameters. More are searched for.
pub(crate) const FEW_RANGES: usize = 4;
/// A search takes up to 24 turns for each of a group's four quads, and an invocation may take 65,535 in all.
const MAX_SEARCHING_STEPS: u32 = 512;

/// The file that gives `cells_of`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Finder {
    Edges,
    Even {
        by_value: bool,
    },
    FewRanges(u32),
    ManyRanges,
    /// One whose rule an earlier dispatch has left in `bounds`. Its text declares `load_rule` too.
    Decided {
        text: &'static Text,
        few: u32,
    },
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
        shader.constant("WORDS", self.words).include(piece!("keys")).include(piece!("main"));
        if !matches!(self.finder, Finder::Decided { .. }) {
            shader.line("fn load_rule() {}");
        }
        match self.finder {
            Finder::Edges => shader.include(piece!("rule_edges")),
            Finder::Even { by_value } => shader.flag("BY_VALUE", by_value).include(piece!("rule_even")),
            Finder::FewRanges(ranges) => shader.constant("RANGES", ranges).include(piece!("rule_few_ranges")),
            Finder::ManyRanges => shader.include(piece!("rule_many_ranges")),
            Finder::Decided { text, few } => text.declare(shader.constant("FEW", few)),
        };
        shader.flag(
            "FEW_COUNT",
            self.counters == Counters::Direct && matches!(self.finder, Finder::Decided { few: 1.., .. }),
        );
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
pub(crate) struct Parameters {
    pub(crate) nodata: [u64; 2],
    pub(crate) ranges: [[u64; 2]; FEW_RANGES],
    pub(crate) workgroups: u32,
    pub(crate) steps: u32,
    pub(crate) first_cell: u32,
    pub(crate) cells: u32,
    pub(crate) copies: u32,
    pub(crate) room: u32,
    pub(crate) searched: u32,
    pub(crate) shift: u32,
    pub(crate) cells_per_range: u32,
    pub(crate) scale: f32,
    pub(crate) offset: f32,
    pub(crate) margin: f32,
}

pub(crate) fn ends(range: KeyRange) -> [u64; 2] {
    [range.first, range.last]
}

pub(crate) fn key_words(lane: Lane) -> usize {
    if lane.is_wide() { 2 } else { 1 }
}

/// The key that has these words, the low one first.
pub(crate) fn key_of(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |key, &word| key << 32 | u64::from(word))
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
        Rule::Collect { ranges, .. } => {
            parameters.cells = 2;
            (ranges, 32 * key_words(lane) as u32 - 1, 0)
        }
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

/// A rule, as the shader takes it.
pub(crate) struct Pass {
    pub(crate) finder: Finder,
    pub(crate) parameters: Parameters,
    /// Roughly those for each element.
    pub(crate) operations: u64,
    pub(crate) bounds: Buffer,
}

impl Pass {
    pub(crate) fn new(gpu: &Gpu, rule: &Rule, lane: Lane, nodata: KeyRange) -> Result<Pass> {
        can_count(gpu, rule, lane)?;
        let (finder, parameters) = describe(rule, lane);
        let words_of = |&key: &u64| [key as u32, (key >> 32) as u32].into_iter().take(key_words(lane));
        let bounds: Vec<u32> = bounds_of(rule).iter().flat_map(words_of).collect();
        Ok(Pass {
            finder,
            parameters: Parameters { nodata: ends(nodata), ..parameters },
            operations: rule.operations(),
            bounds: gpu.upload(bytemuck::cast_slice(&bounds))?,
        })
    }

    /// Records the counting of a source whose length [one part can see](super::part::check_len).
    pub(crate) fn count_all(&self, gpu: &Gpu, source: &Source, part: &Part) -> Result<()> {
        self.windows(gpu, source, u32::MAX.into())?.iter().try_for_each(|window| self.count(gpu, window, part))
    }

    pub(super) fn windows(&self, gpu: &Gpu, source: &Source, max_len: u64) -> Result<Vec<Window>> {
        let mut plan = self.sweep(gpu).plan(gpu.caps.workgroups, self.operations);
        plan.max_groups = plan.max_groups.min((max_len / 4) as usize);
        source.windows(gpu, &plan)
    }

    pub(super) fn count(&self, gpu: &Gpu, window: &Window, part: &Part) -> Result<()> {
        let (sweep, &Part { counters, copies, .. }) = (self.sweep(gpu), part);
        let (workgroups, steps) = sweep.grid(window, gpu.caps.workgroups);
        let (first_cell, cells, room) = (part.cells.start as u32, part.cells.len() as u32, part.room as u32);
        // The keys to collect are those of the rule's own cells.
        let cells = if counters == Counters::Collect { self.parameters.cells } else { cells };
        let parameters = Parameters { workgroups, steps, first_cell, cells, copies, room, ..self.parameters };
        let own = [Binding::uniform(&[parameters]), self.bounds.read(), part.buffer.write()];
        let words = declared_words(&tuning(gpu), counters);
        let kernel = Count { source: window.key.clone(), sweep, finder: self.finder, counters, words };
        gpu.dispatch(&kernel, window.launch(workgroups, own))
    }

    fn sweep(&self, gpu: &Gpu) -> Sweep {
        let mut sweep = tuning(gpu).sweep;
        if matches!(self.finder, Finder::Edges | Finder::ManyRanges | Finder::Decided { .. }) {
            sweep.max_steps = sweep.max_steps.min(MAX_SEARCHING_STEPS);
            sweep.min_steps = sweep.min_steps.min(sweep.max_steps);
        }
        sweep
    }
}
