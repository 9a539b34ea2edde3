//! Sorting lines on the GPU: short ones by merging, and long ones by a radix pass for each byte of the key.
//!
//! A radix pass counts the digits of each block, scans the counts, and moves the elements. No workgroup waits for another.

use std::ops::Range;

use super::Wanted;
use super::order::Order;
use super::tuning::{Tuning, Worker, tuning};
use crate::array::Storage;
use crate::context::Side;
use crate::cpu::split;
use crate::exec::{cut, declare_lane, scratch_copy};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::reduce::gpu::bound_bytes;
use crate::kernels::scan::offsets_on_gpu;
use crate::numeric::Lane;
use crate::task::finish;
use crate::{Context, DType, DynArray, Result};

const DIGITS: usize = 256;
/// The elements that the first merge ranks among each other, unless a line has no more than twice as many.
const FIRST_RUN: usize = 32;
/// The sorted blocks that each later merge joins.
const WAYS: usize = 4;
/// Roughly, for each element of a radix pass and for each probe of a merge.
const OPERATIONS: u64 = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Merge,
    Count(Worker),
    Spread(Worker),
    Deal,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SortPass {
    stage: Stage,
    lane: Lane,
    pairs: bool,
    workgroup_size: u32,
}

impl Kernel for SortPass {
    const NAME: &'static str = "sort";
    // Loads are clamped to the piece, digits are masked, and every store tests its place against the bound window.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        declare_lane(&mut shader, self.lane);
        shader.constant("WG_SIZE", self.workgroup_size).flag("PAIRS", self.pairs);
        let (radix, moves, places) =
            (include_wgsl!("sort/radix"), include_wgsl!("sort/move"), include_wgsl!("sort/places"));
        let files: &[&str] = match self.stage {
            Stage::Merge => &[moves, include_wgsl!("sort/merge")],
            Stage::Deal => &[radix, moves, include_wgsl!("sort/deal")],
            Stage::Count(Worker::Invocation) => &[radix, include_wgsl!("sort/count_serial")],
            Stage::Count(Worker::Workgroup) => &[radix, include_wgsl!("sort/count_tiled")],
            Stage::Spread(Worker::Invocation) => &[radix, moves, places, include_wgsl!("sort/spread_serial")],
            Stage::Spread(Worker::Workgroup) => &[radix, moves, places, include_wgsl!("sort/spread_tiled")],
        };
        shader.include(include_wgsl!("sort/keys")).include(include_wgsl!("sort/pass"));
        files.iter().fold(&mut shader, |shader, file| shader.include(file));
        shader
    }
}

/// That of `shaders/sort/pass.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::NoUninit)]
#[repr(C)]
struct Params {
    order: [u32; 8],
    len: u32,
    piece_len: u32,
    piece_start: u32,
    units: u32,
    block_len: u32,
    blocks: u32,
    shift: u32,
    is_first: u32,
    window_start: u32,
    window_len: u32,
    grid_width: u32,
    starts: [u32; 6],
}

/// Words of one size in a buffer, from some position on.
#[derive(Clone)]
struct Words {
    buffer: Buffer,
    first: usize,
    size: usize,
}

impl Words {
    fn bind(&self, gpu: &Gpu, range: &Range<usize>, writes: bool) -> (Binding, u32) {
        let (bytes, start) =
            bound_bytes(gpu, &self.buffer, self.first + range.start..self.first + range.end, self.size);
        (if writes { self.buffer.write_range(bytes) } else { self.buffer.read_range(bytes) }, start as u32)
    }

    fn as_array(&self, context: &Context, shape: &[usize]) -> DynArray {
        let storage = Storage::on_gpu(self.buffer.clone(), 4 * shape.iter().product::<usize>());
        DynArray::from_storage(context, DType::U32, shape, storage.into())
    }
}

/// What a pass reads or writes: elements, and their first positions once there are any.
#[derive(Clone)]
struct Contents {
    elements: Words,
    positions: Words,
}

/// Sorts the lines along the last axis of an array of words that is not empty.
pub(super) async fn sort(gpu: &Gpu, array: &DynArray, order: Order, wanted: Wanted, out: &Buffer) -> Result<()> {
    let is_in_order = array.stored().is_ok_and(|input| input.layout.is_row_major());
    let array = if is_in_order { array.clone() } else { scratch_copy(Side::Gpu, array).await? };
    let (input, size, len, tuning) =
        (array.stored()?, array.dtype().size(), array.shape()[array.ndim() - 1], tuning(gpu));
    let is_merged = len <= tuning.longest_merged || array.len() <= tuning.few;
    let bound = (gpu.caps.max_binding - 2 * gpu.caps.alignment) as usize;
    let probes = if is_merged { 2 * FIRST_RUN as u64 } else { 1 };
    let most =
        (bound / size).min(usize::try_from(gpu.caps.work_per_submit / OPERATIONS / probes).unwrap_or(usize::MAX));
    let [grain, longest] = tuning.block_lens;
    let block_len =
        array.len().div_ceil(tuning.blocks).next_multiple_of(grain).min(longest).min(most / grain * grain).max(grain);
    let table_bytes = if is_merged { 0 } else { 4 * DIGITS * len.div_ceil(block_len) };
    let is_too_much = |lines: usize| lines > 1 && (lines * len > most || lines * table_bytes > bound);
    for region in cut(&[array.len() / len], |region| is_too_much(region.len()).then_some(0)) {
        let (first, lines) = (region.0[0].start * len, region.len());
        let elements = Words { buffer: input.storage.buffer(gpu)?.clone(), first: input.layout.offset + first, size };
        let out = Words { buffer: out.clone(), first, size: if wanted == Wanted::Positions { 4 } else { size } };
        let piece_len = (most / block_len).min(bound / (4 * DIGITS)).max(1) * block_len;
        let sorter = Sorter { gpu, tuning, order, wanted, lines, len, block_len, piece_len, window_len: bound / size };
        sorter.run(array.context(), is_merged, elements, out)?;
    }
    Ok(())
}

/// The sort of lines that fit one dispatch together, or of one line of any length.
struct Sorter<'a> {
    gpu: &'a Gpu,
    tuning: Tuning,
    order: Order,
    wanted: Wanted,
    lines: usize,
    len: usize,
    block_len: usize,
    /// The most elements of a line that a dispatch reads, and that it can write to.
    piece_len: usize,
    window_len: usize,
}

impl Sorter<'_> {
    fn words(&self, count: usize, size: usize) -> Result<Words> {
        Ok(Words { buffer: self.gpu.allocate((count * size) as u64)?, first: 0, size })
    }

    /// Room for `count` elements of `size` bytes, and for their positions if those are wanted.
    fn contents(&self, count: usize, size: usize) -> Result<Contents> {
        let positions = self.words(if self.wanted == Wanted::Positions { count } else { 1 }, 4)?;
        Ok(Contents { elements: self.words(count, size)?, positions })
    }

    fn run(&self, context: &Context, is_merged: bool, elements: Words, out: Words) -> Result<()> {
        let first_run = if self.len <= 2 * FIRST_RUN { self.len } else { FIRST_RUN };
        let later = std::iter::successors(Some(first_run), |run| Some(run * WAYS)).take_while(|&run| run < self.len);
        let runs = Vec::from_iter([1].into_iter().chain(later).take(if is_merged { usize::MAX } else { 0 }));
        let (passes, count) = (if is_merged { runs.len() } else { self.order.size() }, self.lines * self.len);
        // Passes write to two sets of buffers in turn, and the last pass to the first of them.
        let mut sets = vec![match self.wanted {
            Wanted::Elements => Contents { elements: out, positions: self.words(1, 4)? },
            _ => Contents { elements: self.words(count, elements.size)?, positions: out },
        }];
        if passes > 1 {
            sets.push(self.contents(count, elements.size)?);
        }
        let mut from = Contents { positions: Words { size: 4, ..elements.clone() }, elements };
        for pass in 0..passes {
            let to = &sets[(passes - 1 - pass) % 2];
            let params = Params {
                order: self.order.words(),
                len: self.len as u32,
                is_first: (pass == 0).into(),
                ..Params::default()
            };
            match runs.get(pass) {
                Some(&run) => {
                    let blocks = if pass == 0 { first_run } else { WAYS.min(self.len.div_ceil(run)) };
                    self.merge(Params { block_len: run as u32, blocks: blocks as u32, ..params }, &from, to)?;
                }
                None => self.radix_pass(context, Params { shift: 8 * pass as u32, ..params }, &from, to)?,
            }
            from = to.clone();
        }
        Ok(())
    }

    fn merge(&self, params: Params, from: &Contents, to: &Contents) -> Result<()> {
        let all = 0..self.lines * self.len;
        let (params, bound) = self.bind_moves(Params { units: all.len() as u32, ..params }, from, &all, to, &all);
        let probes = u64::from(params.blocks * (params.block_len.ilog2() + 1));
        self.dispatch(Stage::Merge, from, params, bound, all.len() as u64 * probes)
    }

    fn radix_pass(&self, context: &Context, params: Params, from: &Contents, to: &Contents) -> Result<()> {
        let (gpu, worker, blocks) = (self.gpu, self.tuning.worker, self.len.div_ceil(self.block_len));
        let cells = [self.lines, blocks, DIGITS];
        let (counts, earlier) = (self.words(cells.iter().product(), 4)?, self.words(cells.iter().product(), 4)?);
        // Several lines are one piece, so the ranges of their elements and cells are dense too.
        let pieces = split(0..self.len, if self.lines > 1 { self.len } else { self.piece_len }).map(|piece| {
            let (first, count) = (piece.start / self.block_len, piece.len().div_ceil(self.block_len));
            let [piece_start, piece_len, block_len, blocks, units] =
                [piece.start, piece.len(), self.block_len, count, self.lines * count].map(|size| size as u32);
            let params = Params { piece_start, piece_len, block_len, blocks, units, ..params };
            (
                params,
                piece.start..piece.start + self.lines * piece.len(),
                first * DIGITS..(first + self.lines * count) * DIGITS,
            )
        });
        let pieces = Vec::from_iter(pieces);
        for (params, elements, cells) in &pieces {
            let (source, table) = (from.elements.bind(gpu, elements, false), counts.bind(gpu, cells, true));
            let params = Params { starts: [source.1, 0, 0, 0, table.1, 0], ..*params };
            self.dispatch(Stage::Count(worker), from, params, vec![source.0, table.0], elements.len() as u64)?;
        }
        let [counted, before] = [&counts, &earlier].map(|table| table.as_array(context, &cells));
        offsets_on_gpu(gpu, &counted, 1, &earlier.buffer)?;
        let of_block = |table: &DynArray, block: usize| table.slice_axis(1, block..block + 1);
        let through = |block| -> Result<DynArray> { Ok(of_block(&counted, block)? + of_block(&before, block)?) };
        let bases = self.offsets(&through(blocks - 1)?)?;
        for (params, elements, cells) in &pieces {
            let spread = |to: &Contents, len: usize, bases: &Words| {
                let (mut params, mut bound) = self.bind_moves(*params, from, elements, to, &(0..len));
                let (table, bases) =
                    (earlier.bind(gpu, cells, false), bases.bind(gpu, &(0..self.lines * DIGITS), false));
                (params.starts[4], params.starts[5]) = (table.1, bases.1);
                bound.extend([table.0, bases.0]);
                self.dispatch(Stage::Spread(worker), from, params, bound, elements.len() as u64)
            };
            if self.len <= self.window_len {
                spread(to, self.lines * self.len, &bases)?;
                continue;
            }
            // Ranking the piece again for each window would take time with the square of the length.
            let as_array = |words: &Words| words.as_array(context, &[1, 1, DIGITS]);
            let skipped = of_block(&before, cells.start / DIGITS)?;
            let own_bases = as_array(&self.offsets(&(through(cells.end / DIGITS - 1)? - &skipped))?) - skipped;
            let ordered = self.contents(elements.len(), from.elements.size)?;
            spread(&ordered, elements.len(), &self.stored(&own_bases)?)?;
            self.deal(*params, &ordered, &self.stored(&(as_array(&bases) - own_bases))?, to)?;
        }
        Ok(())
    }

    /// For each line and digit, the sum of the `totals` of the lesser digits.
    fn offsets(&self, totals: &DynArray) -> Result<Words> {
        let offsets = self.words(totals.len(), 4)?;
        offsets_on_gpu(self.gpu, totals, 2, &offsets.buffer).map(|()| offsets)
    }

    fn stored(&self, words: &DynArray) -> Result<Words> {
        let words = finish(scratch_copy(Side::Gpu, words))?;
        Ok(Words { buffer: words.stored()?.storage.buffer(self.gpu)?.clone(), first: 0, size: 4 })
    }

    /// Moves a piece that is in the order of its digits to each window of its line.
    fn deal(&self, params: Params, piece: &Contents, shifts: &Words, to: &Contents) -> Result<()> {
        let (params, all) = (Params { is_first: 0, ..params }, 0..params.piece_len as usize);
        split(0..self.len, self.window_len).try_for_each(|window| {
            let (params, mut bound) = self.bind_moves(params, piece, &all, to, &window);
            bound.push(shifts.buffer.read());
            self.dispatch(Stage::Deal, piece, params, bound, all.len().min(window.len()) as u64 / 4)
        })
    }

    /// The bindings by which a piece moves to a window of places.
    fn bind_moves(
        &self,
        mut params: Params,
        from: &Contents,
        piece: &Range<usize>,
        to: &Contents,
        window: &Range<usize>,
    ) -> (Params, Vec<Binding>) {
        let of_positions = |range: &Range<usize>| if self.wanted == Wanted::Positions { range.clone() } else { 0..1 };
        let bound = [
            from.elements.bind(self.gpu, piece, false),
            from.positions.bind(self.gpu, &of_positions(piece), false),
            to.elements.bind(self.gpu, window, true),
            to.positions.bind(self.gpu, &of_positions(window), true),
        ];
        params.starts.iter_mut().zip(&bound).for_each(|(start, bound)| *start = bound.1);
        (params.window_start, params.window_len) = (window.start as u32, window.len() as u32);
        (params, bound.into_iter().map(|bound| bound.0).collect())
    }

    fn dispatch(&self, stage: Stage, from: &Contents, params: Params, bound: Vec<Binding>, steps: u64) -> Result<()> {
        let workgroup_size = self.tuning.workgroup_size;
        let count = params.units.div_ceil(match stage {
            Stage::Merge => 4 * workgroup_size,
            Stage::Count(Worker::Invocation) | Stage::Spread(Worker::Invocation) => workgroup_size,
            _ => 1,
        });
        let workgroups = self.gpu.caps.grid(count as usize);
        let params = Params { grid_width: workgroups[0], ..params };
        let lane = if from.elements.size == 8 { Lane::U64 } else { Lane::U32 };
        let pairs = self.wanted == Wanted::Positions && !matches!(stage, Stage::Count(_));
        let bindings = [Binding::uniform(&[params])].into_iter().chain(bound).collect();
        let launch = Launch { bindings, workgroups, work: steps * OPERATIONS };
        self.gpu.dispatch(&SortPass { stage, lane, pairs, workgroup_size }, launch)
    }
}
