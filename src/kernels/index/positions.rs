//! Checking indices, where they are: on a GPU the error follows the results to their reader.

use super::position_type;
use crate::array::{Layout, outside_axis};
use crate::cpu::{CHUNK, Cpu, split, vectorised};
use crate::exec::{Call, CpuSource, Source, Target, beside_two_bindings};
use crate::gpu::{Buffer, FaultRecord, Gpu, include_wgsl};
use crate::kernels::visitor::Visitor;
use crate::numeric::Number;
use crate::{Array, DType, DynArray, Element, Error, Result};

static POSITIONS: Visitor = Visitor { files: &[include_wgsl!("index/positions")], operations: 10, has_loop: false };

/// What an index that is out of range stands for.
#[derive(Clone, Copy)]
pub(in crate::kernels) enum Meaning {
    Index,
    #[cfg_attr(not(feature = "histogram"), expect(dead_code))]
    WrongWeight,
}

fn error(meaning: u32, index: i128, extent: u64) -> Error {
    match meaning == Meaning::Index as u32 {
        true => outside_axis(index, extent),
        false => Error::Argument("a weight is negative, infinite or NaN".into()),
    }
}

fn explain(&[_, meaning, extent, is_signed, lo, hi, ..]: &FaultRecord) -> Error {
    let bits = u64::from(hi) << 32 | u64::from(lo);
    error(meaning, if is_signed == 1 { bits.cast_signed().into() } else { bits.into() }, extent.into())
}

/// The positions that indices name on an axis. They have a value where the indices have.
pub(in crate::kernels) fn positions_of(indices: &DynArray, extent: usize, meaning: Meaning) -> Result<DynArray> {
    let (dtype, result) = (indices.dtype(), position_type(extent));
    indices.check()?;
    if dtype.is_float() || dtype == DType::Bool {
        let hint = if dtype == DType::Bool { "; `compress` and `filter` take a condition" } else { "" };
        return Err(Error::Type(format!("indices are integers, not {dtype}{hint}")));
    }
    if extent == 0 && !indices.is_empty() {
        return Err(Error::Shape("no index is within an axis of length 0".into()));
    }
    if indices.is_empty() || (dtype.is_unsigned_integer() && dtype.integer_range().1 < extent as i128) {
        return indices.cast_to(result);
    }
    let too_long = || Error::TooLarge(format!("a GPU indexes axes shorter than 2^32 - 1, not one of {extent}"));
    // The CPU has a loop for each type of 32 bits or more.
    let values = if indices.is_masked() { indices.filled(0)? } else { indices.clone() };
    let values = if dtype.size() < 4 { values.cast_to(DType::I32)? } else { values };
    Call::new("check_indices", &Vec::from_iter(&beside_two_bindings(vec![values])?))
        .gpu_can(&|_| if result == DType::U32 { Ok(()) } else { Err(too_long()) })
        .create(indices.context(), result, indices.shape(), move |target, inputs| {
            Box::pin(async move {
                let source = Source::new(&[&inputs[0]], None)?;
                match target {
                    Target::Gpu(gpu, out) => {
                        on_gpu(gpu, source, inputs[0].shape(), [extent as u32, meaning as u32], out)
                    }
                    Target::Cpu(cpu, out) => on_cpu(cpu, &source.on_cpu()?, extent, meaning, out).await,
                }
            })
        })?
        .with_joint_mask(indices.mask_at_call()?)
}

fn on_gpu(gpu: &Gpu, source: Source, shape: &[usize], words: [u32; 2], out: &Buffer) -> Result<()> {
    let (source, view) = (source.stored_as(DType::U32), Layout::row_major(shape));
    gpu.checking(out, explain, &|record| POSITIONS.run(gpu, &source, (out, &view), &words, Some(record.write())))
}

async fn on_cpu(cpu: &Cpu, source: &CpuSource<'_>, extent: usize, meaning: Meaning, out: &mut [u8]) -> Result<()> {
    let (size, mut outcome) = (position_type(extent).size(), Ok(()));
    let work = |(range, mut out): (std::ops::Range<usize>, &mut [u8])| {
        let mut reader = source.reader(range);
        while let Some(block) = reader.advance() {
            let out = out.split_off_mut(..block.len() * size).unwrap_or_default();
            let wrong = match source.dtype(0) {
                DType::I32 => resolve::<i32>(reader.values(0), extent as u64, out),
                DType::U32 => resolve::<u32>(reader.values(0), extent as u64, out),
                DType::I64 => resolve::<i64>(reader.values(0), extent as u64, out),
                _ => resolve::<u64>(reader.values(0), extent as u64, out),
            };
            wrong.map_or(Ok(()), |index| Err(error(meaning as u32, index, extent as u64)))?;
        }
        Ok(())
    };
    let tasks = split(0..source.len(), CHUNK).zip(out.chunks_mut(CHUNK * size));
    cpu.run(tasks, source.operations_on(CHUNK), &work, |done: Result<()>| outcome = outcome.clone().and(done)).await;
    outcome
}

/// Writes the positions, or gives the first index that has none.
fn resolve<T: Number>(indices: &[T], extent: u64, out: &mut [u8]) -> Option<i128> {
    let position = |index: T| (index.to_i128() as u64).wrapping_add(if index < T::default() { extent } else { 0 });
    let mut is_wrong = false;
    let mut checked = |index: T| {
        is_wrong |= position(index) >= extent;
        position(index)
    };
    match out.len() == 4 * indices.len() {
        true => vectorised!(T, {
            let out: &mut [u32] = bytemuck::cast_slice_mut(out);
            out.iter_mut().zip(indices).for_each(|(out, &index)| *out = checked(index) as u32);
        }),
        false => bytemuck::cast_slice_mut(out).iter_mut().zip(indices).for_each(|(out, &index)| *out = checked(index)),
    }
    is_wrong.then(|| indices.iter().find(|&&index| position(index) >= extent))?.map(|index| index.to_i128())
}

/// Waits until it is known whether all these positions come from indices that are in range.
pub(super) async fn verified(positions: DynArray) -> Result<()> {
    let first = vec![0; positions.ndim()];
    if positions.is_empty() { Ok(()) } else { positions.unmasked().get(&first).await.map(drop) }
}

impl DynArray {
    /// Waits to see that each of these indices is within an axis of `len` elements.
    ///
    /// No call needs it to be safe. It brings forward the error that a result would carry.
    pub fn check_indices(&self, len: usize) -> impl Future<Output = Result<()>> + Send + use<> {
        let positions = positions_of(self, len, Meaning::Index);
        async { verified(positions?).await }
    }

    /// The row-major index into `shape` of each point, given an array of indices for each axis: NumPy's
    /// `ravel_multi_index`, but that negative indices count from the end. The arrays broadcast together.
    ///
    /// With a [`reshape`](DynArray::reshape), this makes [`take`](DynArray::take) and [`put`](DynArray::put) work on
    /// several axes at once.
    pub fn ravel_indices(indices: &[&DynArray], shape: &[usize]) -> Result<Array<i64>> {
        crate::array::element_count(shape, DType::U8)?;
        if indices.len() != shape.len() || shape.is_empty() {
            return Err(Error::Shape(format!("{} arrays of indices do not suit the shape {shape:?}", indices.len())));
        }
        let along = |axis: usize| positions_of(indices[axis], shape[axis], Meaning::Index)?.cast_to(i64::DTYPE);
        let index =
            (1..shape.len()).try_fold(along(0)?, |outer, axis| Ok(outer * shape[axis] as i64 + along(axis)?))?;
        index.check().and(index.typed())
    }
}
