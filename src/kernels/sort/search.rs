//! Binary searches in a sorted line.

use std::ops::Range;

use super::order::{Order, Word, as_words};
use crate::array::Layout;
use crate::cpu::{CHUNK, Cpu, TOUCH, simd, split};
use crate::exec::{BLOCK, Call, CpuSource, Source, Target, beside_two_bindings, longest_picked_axis};
use crate::gpu::{Buffer, Gpu, include_wgsl};
use crate::kernels::reduce::gpu::bound_bytes;
use crate::kernels::visitor::Visitor;
use crate::names::names;
use crate::numeric::Number;
use crate::{Array, DType, DynArray, Error, Result};

static SEARCH: Visitor =
    Visitor { files: &[include_wgsl!("sort/keys"), include_wgsl!("sort/search")], operations: 400, has_loop: true };

/// Where among equal elements [`DynArray::searchsorted`] puts a value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum SearchSide {
    /// Before them.
    #[default]
    Left,
    /// After them.
    Right,
}

names!(SearchSide, Argument, "side" { Left = "left", Right = "right" });

impl DynArray {
    /// For each of `values`, the index at which it would keep this array sorted: `numpy.searchsorted`.
    ///
    /// The array has one axis, and ascends as [`sort`](DynArray::sort) leaves it. Both are promoted to one type. The result
    /// has the shape of `values`, and a value where they have.
    ///
    /// ```
    /// use treefold::{Context, Device, SearchSide, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let breaks = ctx.array(&[10, 20, 30])?;
    /// let classes = breaks.searchsorted(&ctx.array(&[25.5f32, 10.0, 3.0])?, SearchSide::Right)?;
    /// assert_eq!(classes.to_vec().wait()?, [2, 1, 0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn searchsorted(&self, values: impl AsRef<DynArray>, side: SearchSide) -> Result<Array<i64>> {
        counts_before(self, values.as_ref(), side)?.cast()
    }
}

/// [`DynArray::searchsorted`], as `u32`.
pub(in crate::kernels) fn counts_before(sorted: &DynArray, values: &DynArray, side: SearchSide) -> Result<DynArray> {
    sorted.program().and(values.check()).and(sorted.check_context(&[values]))?;
    let &[len] = sorted.shape() else {
        return Err(Error::Shape(format!("a search needs one sorted axis, not the shape {:?}", sorted.shape())));
    };
    super::check_len(len)?;
    let dtype = sorted.dtype().promote(values.dtype());
    let (order, sorted) = (Order::new(dtype, false), as_words(&sorted.cast_to(dtype)?)?.contiguous()?);
    let count = |values: &DynArray| {
        if len == 0 {
            return values.context().constant(DType::U32, values.shape(), 0.into());
        }
        let words = beside_two_bindings(vec![as_words(&values.cast_to(dtype)?)?])?;
        let call = Call::new("searchsorted", &[&words[0], &sorted]);
        let operations = 2 * TOUCH * u64::from(len.ilog2() + 1) * values.len() as u64;
        call.read_apart().operations(operations).create(
            values.context(),
            DType::U32,
            values.shape(),
            move |target, inputs| {
                Box::pin(async move {
                    let (source, sorted) = (Source::new(&[&inputs[0]], None)?, inputs[1].stored()?);
                    let (elements, size) = (sorted.layout.span(), sorted.dtype.size());
                    match target {
                        Target::Gpu(gpu, out) => {
                            let sink = (out, &Layout::row_major(inputs[0].shape()));
                            on_gpu(gpu, source, (sorted.storage.buffer(gpu)?, elements), order, side, sink)
                        }
                        Target::Cpu(cpu, out) => {
                            let (source, bytes) =
                                (source.on_cpu()?, &sorted.storage.host()?[elements.start * size..elements.end * size]);
                            match size {
                                4 => {
                                    on_cpu::<u32>(cpu, &source, bytemuck::cast_slice(bytes), order.on(), side, out)
                                        .await
                                }
                                _ => on_cpu::<u64>(cpu, &source, bytemuck::cast_slice(bytes), order, side, out).await,
                            }
                            Ok(())
                        }
                    }
                })
            },
        )
    };
    count(&values.unmasked())?.with_joint_mask(values.mask_at_call()?)
}

fn on_gpu(
    gpu: &Gpu,
    source: Source,
    (sorted, elements): (&Buffer, Range<usize>),
    order: Order,
    side: SearchSide,
    sink: (&Buffer, &Layout),
) -> Result<()> {
    let (size, source) = (source.dtype(0).size(), source.stored_as(DType::U32));
    split(elements, longest_picked_axis(gpu, 1, size)).enumerate().try_for_each(|(number, piece)| {
        let (bytes, first) = bound_bytes(gpu, sorted, piece.clone(), size);
        let words =
            [first as u32, piece.len() as u32, u32::from(side == SearchSide::Right) + 2 * u32::from(number > 0)];
        SEARCH.run(gpu, &source, sink, &[&words[..], &order.words()].concat(), Some(sorted.read_range(bytes)))
    })
}

/// The searches of a block take each step together, so that their loads overlap and nothing branches.
async fn on_cpu<W: Word + Number>(
    cpu: &Cpu,
    source: &CpuSource<'_>,
    sorted: &[W],
    order: Order<W>,
    side: SearchSide,
    out: &mut [u8],
) {
    let work = |(range, out): (Range<usize>, &mut [u32])| {
        let (mut reader, mut keys, mut found) = (source.reader(range), [W::zeroed(); BLOCK], [W::zeroed(); BLOCK]);
        for counts in out.chunks_mut(BLOCK) {
            reader.advance();
            counts.fill(0);
            simd(
                #[inline(always)]
                || {
                    keys.iter_mut().zip(reader.values::<W>(0)).for_each(|(key, &value)| *key = order.key(value));
                    let mut open = sorted.len();
                    while open > 0 {
                        let step = open.div_ceil(2);
                        let probed = &sorted[step - 1..];
                        found.iter_mut().zip(&*counts).for_each(|(found, &count)| *found = probed[count as usize]);
                        for ((count, &key), &found) in counts.iter_mut().zip(&keys).zip(&found) {
                            let found = order.key(found);
                            let is_before = (found < key) | ((side == SearchSide::Right) & (found == key));
                            *count += if is_before { step as u32 } else { 0 };
                        }
                        open -= step;
                    }
                },
            );
        }
    };
    let chunk = CHUNK / 4;
    let tasks = split(0..source.len(), chunk).zip(bytemuck::cast_slice_mut(out).chunks_mut(chunk));
    cpu.run(tasks, source.operations_on(chunk) * u64::from(sorted.len().ilog2() + 1), &work, drop).await;
}
