//! The scatter kernel: values, written at their positions along an axis of a view. Positions beyond it are left out.

use std::ops::Range;

use crate::array::{Layout, PickedAxis};
use crate::cpu::{CHUNK, hot, split};
use crate::exec::{CpuSource, Source, longest_picked_axis};
use crate::gpu::{Buffer, Gpu, include_wgsl};
use crate::kernels::visitor::Visitor;
use crate::numeric::Number;
use crate::task::yield_now;
use crate::{DType, DynArray, Result};

static SCATTER: Visitor = Visitor { files: &[include_wgsl!("index/scatter")], operations: 12, has_loop: false };

/// Where values of some shape go: to a position along `axis` from the element that `firsts` has for each.
#[derive(Clone)]
pub(super) struct Destination {
    firsts: Layout,
    axis: PickedAxis,
}

impl Destination {
    /// For `count` values in each line of a view that is not empty.
    pub(super) fn new(view: &Layout, axis: usize, count: usize) -> Destination {
        let (mut firsts, picked) = (view.clone(), PickedAxis { extent: view.shape[axis], stride: view.strides[axis] });
        (firsts.shape[axis], firsts.strides[axis]) = (count, 0);
        Destination { firsts, axis: picked }
    }

    /// No two positions of a line are equal.
    pub(super) fn put_on_gpu(&self, gpu: &Gpu, values: &DynArray, positions: &DynArray, out: &Buffer) -> Result<()> {
        let (source, PickedAxis { extent, stride }) = (Source::new(&[values, positions], None)?, self.axis);
        let is_one_binding = out.size() <= gpu.caps.max_binding;
        let longest = if is_one_binding { extent } else { longest_picked_axis(gpu, stride, values.dtype().size()) };
        split(0..extent, longest).try_for_each(|piece| {
            let offset = self.firsts.offset.wrapping_add_signed(piece.start as isize * stride);
            let source = source.clone().scattered_along(PickedAxis { extent: piece.len(), stride });
            let words = [piece.start as u32, piece.len() as u32, stride as u32];
            SCATTER.run(gpu, &source, (out, &Layout { offset, ..self.firsts.clone() }), &words, None)
        })
    }

    /// Writes unsigned values in row-major order, so that the last for a position stays.
    pub(super) async fn put_on_cpu(&self, source: &CpuSource<'_>, out: &mut [u8]) {
        for range in split(0..source.len(), 16 * CHUNK) {
            match source.dtype(0).size() {
                1 => self.combine::<u8>(source, range, out, |_, new| new),
                2 => self.combine::<u16>(source, range, out, |_, new| new),
                4 => self.combine::<u32>(source, range, out, |_, new| new),
                _ => self.combine::<u64>(source, range, out, |_, new| new),
            }
            yield_now().await;
        }
    }

    /// Adds values of `f64` or `u64` in row-major order.
    pub(super) async fn add_on_cpu(&self, source: &CpuSource<'_>, out: &mut [u8]) {
        for range in split(0..source.len(), 16 * CHUNK) {
            match source.dtype(0) {
                DType::F64 => self.combine::<f64>(source, range, out, |sum, term| sum + term),
                _ => self.combine(source, range, out, u64::wrapping_add),
            }
            yield_now().await;
        }
    }

    fn combine<T: Number>(
        &self,
        source: &CpuSource<'_>,
        range: Range<usize>,
        out: &mut [u8],
        join: impl Fn(T, T) -> T,
    ) {
        let (mut reader, out): (_, &mut [T]) = (source.reader(range), bytemuck::cast_slice_mut(out));
        let (mut layouts, PickedAxis { extent, stride: step }) = ([self.firsts.clone()], self.axis);
        Layout::collapse(&mut layouts);
        let is_narrow = source.dtype(1) == DType::U32;
        while let Some(block) = reader.advance() {
            let (narrow, wide): (&[u32], &[u64]) =
                if is_narrow { (reader.values(1), &[]) } else { (&[], reader.values(1)) };
            layouts[0].runs(block.clone(), |index, first, stride, count| {
                let run = index - block.start..index - block.start + count;
                let values = &reader.values::<T>(0)[run.clone()];
                hot(|| {
                    if is_narrow && (stride, step) == (0, 1) {
                        let line = &mut out[first..first + extent];
                        for (&value, &position) in values.iter().zip(&narrow[run]) {
                            line.get_mut(position as usize)
                                .into_iter()
                                .for_each(|element| *element = join(*element, value));
                        }
                        return;
                    }
                    for (nth, (&value, at)) in values.iter().zip(run).enumerate() {
                        let position = if is_narrow { narrow[at].into() } else { wide[at] };
                        if position < extent as u64 {
                            let element =
                                &mut out[first.wrapping_add_signed(nth as isize * stride + position as isize * step)];
                            *element = join(*element, value);
                        }
                    }
                });
            });
        }
    }
}
