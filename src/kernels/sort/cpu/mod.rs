//! Sorting lines on the CPU. An item is an element's key, with its position below it if that is wanted.

pub(super) mod network;
mod radix;

use std::ops::Range;

pub(super) use radix::LONGEST_ALONE;

use super::Wanted;
use super::order::{Order, Word};
use crate::array::Host;
use crate::cpu::{CHUNK, Cpu, hot, simd, split};
use crate::exec::CpuSource;
use crate::numeric::Number;
use crate::task::yield_now;
use crate::{DType, Result};

/// Sorts lines of `len` words, of which there is at least one.
pub(super) async fn sort(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    len: usize,
    order: Order,
    wanted: Wanted,
    out: &mut [u8],
) -> Result<()> {
    let kept = if let Wanted::FirstPositions(kept) = wanted { kept } else { len };
    let (narrow, wide) = (Lines::<u32> { source, len, kept, order: order.on() }, Lines { source, len, kept, order });
    match (source.dtype(0), wanted) {
        (DType::U32, Wanted::Elements) => narrow.sort::<u32>(cpu, out).await,
        (DType::U32, _) => narrow.sort::<u64>(cpu, out).await,
        (_, Wanted::Elements) => wide.sort::<u64>(cpu, out).await,
        _ => wide.sort::<u128>(cpu, out).await,
    }
}

/// What is sorted for elements of `E`.
trait Item<E>: Word {
    /// An element, or a position.
    type Result: Word;
    /// The bits below the key.
    const FLOOR: u32 = 8 * (size_of::<Self>() - size_of::<E>()) as u32;

    fn new(key: E, position: usize) -> Self;
    fn result(self, order: Order<E>) -> Self::Result;
}

macro_rules! items {
    ($($element:ty: $pair:ty),*) => {$(
        impl Item<$element> for $element {
            type Result = $element;

            #[inline(always)]
            fn new(key: $element, _: usize) -> Self {
                key
            }

            #[inline(always)]
            fn result(self, order: Order<$element>) -> $element {
                order.element(self)
            }
        }

        impl Item<$element> for $pair {
            type Result = u32;

            #[inline(always)]
            fn new(key: $element, position: usize) -> Self {
                Self::from(key) << <$element>::BITS | position as Self
            }

            #[inline(always)]
            fn result(self, _: Order<$element>) -> u32 {
                self as u32
            }
        }
    )*};
}

items!(u32: u64, u64: u128);

struct Lines<'a, E> {
    source: &'a CpuSource<'a>,
    len: usize,
    /// The results of a line. Only one that a thread takes alone has fewer than elements.
    kept: usize,
    order: Order<E>,
}

impl<E: Word + Number> Lines<'_, E> {
    async fn sort<I: Item<E>>(&self, cpu: &Cpu, out: &mut [u8]) -> Result<()> {
        let (all, out): (_, &mut [I::Result]) = (0..self.source.len(), bytemuck::cast_slice_mut(out));
        if self.len > radix::LONGEST_ALONE {
            // Elements are sorted between their items and their results.
            let spare_len = if I::FLOOR == 0 { 0 } else { self.len };
            let mut memory = Host::zeroed(self.len.saturating_add(spare_len + 1).saturating_mul(size_of::<I>()))?;
            let (items, spare) = aligned::<I>(memory.bytes_mut().unwrap_or_default()).split_at_mut(self.len);
            for (line, out) in split(all, self.len).zip(out.chunks_mut(self.len)) {
                self.sort_long(cpu, line, items, spare, out).await;
            }
            return Ok(());
        }
        let lines = (CHUNK.max(self.source.grain()) / self.len).max(1);
        let lines = if self.suits_network::<I>() { lines.next_multiple_of(network::LANES) } else { lines };
        let work = |(range, out): (Range<usize>, &mut [I::Result])| self.sort_short::<I>(range, out);
        let task = lines * self.len;
        let operations = self.source.operations_on(task) + radix::OPERATIONS * task.min(all.len()) as u64;
        cpu.run(split(all, task).zip(out.chunks_mut(lines * self.kept)), operations, &work, drop).await;
        Ok(())
    }

    fn suits_network<I>(&self) -> bool {
        size_of::<I>() == 4 && self.len <= network::LONGEST
    }

    fn sort_short<I: Item<E>>(&self, range: Range<usize>, out: &mut [I::Result]) {
        let mut items = vec![I::zeroed(); range.len()];
        let loses_bits = self.load(range.clone(), &mut items);
        if self.kept < self.len {
            let lines = items.chunks_mut(self.len).zip(out.chunks_mut(self.kept));
            return lines.for_each(|(line, out)| self.store(least_few(line, self.kept), out));
        }
        let batch = network::LANES * self.len;
        let batched = if self.suits_network::<I>() { items.len() / batch * batch } else { 0 };
        let (together, alone) = items.split_at_mut(batched);
        let mut rows = vec![[0; network::LANES]; self.len.min(batched)];
        together.chunks_mut(batch).for_each(|lines| network::sort(bytemuck::cast_slice_mut(lines), &mut rows));
        let (mut spare, mut places) = (vec![I::zeroed(); self.len.min(alone.len())], bytemuck::Zeroable::zeroed());
        alone.chunks_mut(self.len).for_each(|line| radix::sort(line, &mut spare, I::FLOOR, &mut places));
        self.store(&items, out);
        if loses_bits {
            let mut reader = self.source.reader(0..0);
            for (line, out) in split(range, self.len).zip(bytemuck::cast_slice_mut(out).chunks_mut(self.len)) {
                reader.seek(line);
                self.restore(&mut reader, &mut self.shared_starts(out), out);
            }
        }
    }

    async fn sort_long<I: Item<E>>(
        &self,
        cpu: &Cpu,
        line: Range<usize>,
        items: &mut [I],
        spare: &mut [I],
        out: &mut [I::Result],
    ) {
        let (chunk, mut loses_bits) = (CHUNK, false);
        let load = |(range, items): (Range<usize>, &mut [I])| self.load(range, items);
        let chunks = split(line.clone(), chunk).zip(items.chunks_mut(chunk));
        cpu.run(chunks, self.source.operations_on(chunk), &load, |loses| loses_bits |= loses).await;
        let spare = if I::FLOOR == 0 { bytemuck::cast_slice_mut(out) } else { spare };
        radix::sort_long(cpu, items, spare, I::FLOOR).await;
        let store = |(items, out): (&[I], &mut [I::Result])| self.store(items, out);
        cpu.run(items.chunks(chunk).zip(out.chunks_mut(chunk)), self.source.operations_on(chunk), &store, drop).await;
        if loses_bits {
            let out = bytemuck::cast_slice_mut(out);
            let mut next = self.shared_starts(out);
            for range in split(line, 16 * CHUNK) {
                self.restore(&mut self.source.reader(range), &mut next, out);
                yield_now().await;
            }
        }
    }

    /// Makes the items of some elements, and says whether their keys fail to tell one of those that are wanted.
    fn load<I: Item<E>>(&self, range: Range<usize>, mut items: &mut [I]) -> bool {
        let (mut reader, order, mut lost) = (self.source.reader(range), self.order, E::zeroed());
        while let Some(block) = reader.advance() {
            let (mut elements, mut first) = (reader.values::<E>(0), block.start % self.len);
            simd(
                #[inline(always)]
                || {
                    while !elements.is_empty() {
                        let count = if I::FLOOR == 0 { elements.len() } else { elements.len().min(self.len - first) };
                        let run = items.split_off_mut(..count).unwrap_or_default().iter_mut().zip(&elements[..count]);
                        lost = run.enumerate().fold(lost, |lost, (offset, (item, &element))| {
                            *item = I::new(order.key(element), first + offset);
                            if I::FLOOR == 0 { lost | (order.element(order.key(element)) ^ element) } else { lost }
                        });
                        (elements, first) = (&elements[count..], 0);
                    }
                },
            );
        }
        lost != E::zeroed()
    }

    fn store<I: Item<E>>(&self, items: &[I], out: &mut [I::Result]) {
        let order = self.order;
        simd(
            #[inline(always)]
            || out.iter_mut().zip(items).for_each(|(out, item)| *out = item.result(order)),
        );
    }

    /// Where the zeros and the NaNs of a sorted line start.
    fn shared_starts(&self, sorted: &[E]) -> [usize; 2] {
        let start = |element: E| sorted.partition_point(|&other| self.order.key(other) < self.order.key(element));
        [E::zeroed(), E::cut_from(u64::MAX)].map(start)
    }

    /// Gives the zeros and the NaNs of a sorted line their own bits, in the order that they had.
    fn restore(&self, reader: &mut crate::exec::Reader<'_>, next: &mut [usize; 2], sorted: &mut [E]) {
        while reader.advance().is_some() {
            for &element in reader.values::<E>(0) {
                // A user's closure need not give the same twice.
                if let Some(kind) = self.order.shared_key(element).filter(|&kind| next[kind] < sorted.len()) {
                    sorted[next[kind]] = element;
                    next[kind] += 1;
                }
            }
        }
    }
}

/// The least `count` of some distinct items, in order. They are kept at the front, and most others fail one comparison.
fn least_few<W: Word>(items: &mut [W], count: usize) -> &[W] {
    items[..count].sort_unstable();
    let (least, others) = items.split_at_mut(count);
    let mut bound = least[count - 1];
    hot(|| {
        for &item in &*others {
            if item < bound {
                // Carrying the greater one on inserts it without a branch.
                least.iter_mut().fold(item, |carried, held| carried.max(std::mem::replace(held, carried.min(*held))));
                bound = least[count - 1];
            }
        }
    });
    least
}

/// The words that lie whole in some memory.
fn aligned<W: Word>(bytes: &mut [u8]) -> &mut [W] {
    bytemuck::pod_align_to_mut(bytes).1
}
