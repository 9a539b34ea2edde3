//! The softmax on the CPU. Slabs that fit the cache are read once; larger ones are reduced in tiles, and read again.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::operator::Exponentials;
use super::real::{Real, add_up, by_columns, exponentiate, lower};
use crate::array::Host;
use crate::cpu::{CHUNK, Cpu, split, vectorised};
use crate::exec::{BLOCK, CpuSource, Reader};
use crate::kernels::reduce::cpu::Monoid;
use crate::kernels::reduce::{Extents, Lines};
use crate::{DType, Result};

/// The most elements of a slab that is read once.
const CACHED_SLAB: usize = 4 * CHUNK;
/// Those of an element, beside its reading.
const OPERATIONS: u64 = 12;

pub(super) async fn softmax(cpu: &Cpu, lines: &Lines, out: &mut [u8]) -> Result<()> {
    let source = lines.source()?;
    let job = Job { cpu, source: &source.on_cpu()?, extents: lines.extents() };
    match lines.array.dtype() {
        DType::F64 => job.run::<f64>(out).await,
        _ => job.run::<f32>(out).await,
    }
}

struct Job<'a> {
    cpu: &'a Cpu,
    source: &'a CpuSource<'a>,
    extents: Extents,
}

/// Some rows and columns of one slab. The rows count through all slabs.
struct Tile {
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Job<'_> {
    async fn run<T: Real>(&self, out: &mut [u8]) -> Result<()> {
        let Extents { reduced, inner, .. } = self.extents;
        let slab = reduced * inner;
        if slab > CACHED_SLAB {
            return self.large_slabs::<T>(out).await;
        }
        let whole_slabs = |elements: usize| (elements / slab).max(1) * slab;
        let finish = |_, values: &mut [T], greatest: &mut Vec<T>, sums: &mut Vec<f64>| {
            greatest.resize(inner, T::LEAST);
            sums.resize(inner, 0.0);
            vectorised!(T, softmax_of_slabs(values, slab, greatest, sums));
        };
        self.write(out, [whole_slabs(CHUNK), whole_slabs(BLOCK)], &finish).await;
        Ok(())
    }

    async fn large_slabs<T: Real>(&self, out: &mut [u8]) -> Result<()> {
        let Extents { reduced, inner, .. } = self.extents;
        let (mut greatest, mut factors) =
            (Host::zeroed_vec::<T>(self.extents.results())?, Host::zeroed_vec::<T>(self.extents.results())?);
        let (width, mut states) = (inner.min(BLOCK), Vec::<[u64; 2]>::new());
        // The tiles of some columns follow each other, so only those columns have unfinished states.
        let tiles = split(0..self.extents.outer * reduced, reduced).flat_map(move |rows| {
            split(0..inner, width).flat_map(move |columns| {
                split(rows.clone(), CHUNK / width).map(move |rows| Tile { rows, columns: columns.clone() })
            })
        });
        let join = |(Tile { rows, columns }, own): (Tile, Vec<[u64; 2]>)| {
            match rows.start % reduced {
                0 => states = own,
                _ => states.iter_mut().zip(own).for_each(|(state, own)| *state = Exponentials.merge(*state, own)),
            }
            if rows.end % reduced == 0 {
                for (line, state) in (rows.start / reduced * inner + columns.start..).zip(&states) {
                    let [top, sum] = state.map(f64::from_bits);
                    (greatest[line], factors[line]) = (T::rounded(top), T::rounded(sum.recip()));
                }
            }
        };
        let tiles = tiles.collect::<Vec<_>>().into_iter();
        self.cpu.run(tiles, self.operations_on(CHUNK), &|tile| self.reduce::<T>(tile), join).await;

        let finish = |start: usize, values: &mut [T], _: &mut Vec<T>, _: &mut Vec<f64>| {
            vectorised!(T, {
                combine_with_lines(self.extents, start, values, &greatest, T::sub);
                exponentiate(values);
                combine_with_lines(self.extents, start, values, &factors, T::mul);
            });
        };
        self.write(out, [CHUNK, BLOCK], &finish).await;
        Ok(())
    }

    /// The state of each of a tile's columns.
    fn reduce<T: Real>(&self, tile: Tile) -> (Tile, Vec<[u64; 2]>) {
        let (inner, width, mut reader) = (self.extents.inner, tile.columns.len(), self.source.reader(0..0));
        let mut values = vec![T::LEAST; tile.rows.len() * width];
        let run = if width == inner { values.len() } else { width };
        for (row, values) in tile.rows.clone().zip(values.chunks_mut(run)) {
            read(&mut reader, row * inner + tile.columns.start, values);
        }
        let (mut greatest, mut sums) = (vec![T::LEAST; width], vec![0.0; width]);
        vectorised!(T, {
            lower(&mut values, &mut greatest);
            exponentiate(&mut values);
            add_up(&values, &mut sums);
        });
        (tile, greatest.iter().zip(sums).map(|(top, sum)| [top.to_f64(), sum].map(f64::to_bits)).collect())
    }

    /// Reads the elements in tasks and batches of these lengths, lets `finish` change each batch, and stores it.
    async fn write<T: Real>(&self, out: &mut [u8], [task, batch]: [usize; 2], finish: Finish<'_, T>) {
        let dtype = self.source.dtype(0);
        let work = |(range, out): (Range<usize>, &mut [u8])| {
            let (mut reader, mut widened) = (self.source.reader(0..0), Vec::new());
            let (mut greatest, mut sums) = (Vec::new(), Vec::new());
            for (range, out) in split(range, batch).zip(out.chunks_mut(batch * dtype.size())) {
                let values = if dtype.size() == 2 {
                    widened.resize(range.len(), T::LEAST);
                    &mut widened[..]
                } else {
                    &mut cast_slice_mut(out)[..range.len()]
                };
                read(&mut reader, range.start, values);
                finish(range.start, values, &mut greatest, &mut sums);
                match dtype {
                    DType::F16 => cast_slice_mut::<_, f16>(out).convert_from_f32_slice(cast_slice(&widened)),
                    DType::BF16 => cast_slice_mut::<_, bf16>(out).convert_from_f32_slice(cast_slice(&widened)),
                    _ => {}
                }
            }
        };
        let len = self.source.len();
        let tasks = split(0..len, task).zip(out[..len * dtype.size()].chunks_mut(task * dtype.size()));
        self.cpu.run(tasks, self.operations_on(task), &work, drop).await;
    }

    fn operations_on(&self, elements: usize) -> u64 {
        self.source.operations_on(elements) + OPERATIONS * elements.min(self.source.len()) as u64
    }
}

/// Takes the index of a batch's first element, the batch, and scratch that lasts for the task.
type Finish<'a, T> = &'a (dyn Fn(usize, &mut [T], &mut Vec<T>, &mut Vec<f64>) + Sync);

fn read<T: Real>(reader: &mut Reader<'_>, start: usize, values: &mut [T]) {
    reader.seek(start..start + values.len());
    while let Some(block) = reader.advance() {
        values[block.start - start..block.end - start].copy_from_slice(reader.values(0));
    }
}

/// The exponentials of all slabs are taken in one loop, so that short lines fill the vectors too.
#[inline(always)]
fn softmax_of_slabs<T: Real>(values: &mut [T], slab: usize, columns: &mut [T], sums: &mut [f64]) {
    for slab in values.chunks_mut(slab) {
        lower(slab, columns);
    }
    exponentiate(values);
    for slab in values.chunks_mut(slab) {
        add_up(slab, sums);
        columns.iter_mut().zip(&*sums).for_each(|(factor, sum)| *factor = T::rounded(sum.recip()));
        by_columns(slab, columns, T::mul);
    }
}

/// Combines the elements from index `start` on with the operands of their lines.
#[inline(always)]
fn combine_with_lines<T: Real>(
    Extents { reduced, inner, .. }: Extents,
    mut start: usize,
    mut values: &mut [T],
    operands: &[T],
    combine: impl Fn(T, T) -> T + Copy,
) {
    let slab = reduced * inner;
    while !values.is_empty() {
        // The rest of a row that has begun, or else of the slab.
        let column = start % inner;
        let len = values.len().min(if column > 0 { inner - column } else { slab - start % slab });
        let (piece, rest) = values.split_at_mut(len);
        by_columns(piece, &operands[start / slab * inner..][column..inner], combine);
        (start, values) = (start + len, rest);
    }
}
