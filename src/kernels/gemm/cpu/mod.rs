//! Products on the CPU: types, and the work of each thread.

#[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
mod native;
mod portable;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use self::portable::Ring;
use super::product::{COLUMNS, DEPTH, Matrices, Product, ROWS};
use crate::array::Host;
use crate::cpu::{CHUNK, Cpu, split};
use crate::{DType, Result};

/// With fewer operations, a task does not pay for waking a thread.
const MIN_TASK: u64 = 1 << 19;
/// A product with at most this many outputs is split by depth, which also keeps its sums short.
const FEW_OUTPUTS: usize = 1024;
/// The depth of such a split. It is fixed, so results do not depend on the number of threads.
const SPLIT_DEPTH: usize = 1 << 13;
/// Splits whose partial products are held at once.
const SPLITS_PER_STEP: usize = 256;

/// `product` is normalised and has outputs. `factors` are the caller's A and B.
pub(super) fn multiply(cpu: &Cpu, product: Product, factors: [&[u8]; 2], output: &mut [u8]) -> Result<()> {
    fn typed<T: Ring>(cpu: &Cpu, product: Product, factors: [&[u8]; 2], output: &mut [u8]) -> Result<()> {
        // An empty vector's bytes need not be aligned.
        let factors = factors.map(|bytes| bytemuck::try_cast_slice::<_, T>(bytes).unwrap_or_default());
        in_parallel(cpu, product, factors, bytemuck::cast_slice_mut(output));
        Ok(())
    }
    let factors = product.factors(factors);
    match product.types.factors {
        DType::F16 | DType::BF16 => multiply_halves(cpu, product, factors, output),
        DType::F32 => typed::<f32>(cpu, product, factors, output),
        DType::F64 => typed::<f64>(cpu, product, factors, output),
        DType::I64 | DType::U64 => typed::<u64>(cpu, product, factors, output),
        _ => typed::<u32>(cpu, product, factors, output),
    }
}

fn multiply_halves(cpu: &Cpu, mut product: Product, [a, b]: [&[u8]; 2], output: &mut [u8]) -> Result<()> {
    let (dtype, extents) = (product.types.factors, product.extents);
    let (a, b) = (widen(cpu, dtype, a, &mut product.a, &extents)?, widen(cpu, dtype, b, &mut product.b, &extents)?);
    if product.types.output == DType::F32 {
        in_parallel(cpu, product, [&a, &b], bytemuck::cast_slice_mut(output));
        return Ok(());
    }
    let mut sums = Host::zeroed_vec::<f32>(product.outputs())?;
    in_parallel(cpu, product.sums_into(Matrices::dense(extents[ROWS], extents[COLUMNS])), [&a, &b], &mut sums);
    match dtype {
        DType::F16 => finish(&product, &sums, bytemuck::cast_slice_mut(output), f16::to_f32, f16::from_f32),
        _ => finish(&product, &sums, bytemuck::cast_slice_mut(output), bf16::to_f32, bf16::from_f32),
    }
    Ok(())
}

/// The span of a half-precision factor as `f32`. `matrices` then lie within the result.
fn widen(cpu: &Cpu, dtype: DType, bytes: &[u8], matrices: &mut Matrices, extents: &[usize; 4]) -> Result<Vec<f32>> {
    if extents[DEPTH] == 0 {
        return Ok(Vec::new());
    }
    let span = matrices.span(extents);
    matrices.offset -= span.start;
    let mut widened = Host::zeroed_vec::<f32>(span.len())?;
    let chunks = bytes[2 * span.start..2 * span.end].chunks(2 * CHUNK).zip(widened.chunks_mut(CHUNK)).collect();
    cpu.map_chunks(chunks, &|(from, to): (&[u8], &mut [f32])| match dtype {
        DType::F16 => bytemuck::cast_slice::<_, f16>(from).convert_to_f32_slice(to),
        _ => bytemuck::cast_slice::<_, bf16>(from).convert_to_f32_slice(to),
    });
    Ok(widened)
}

/// Writes alpha × `sums` + beta × C. The sums are in row-major order.
fn finish<T: Ring, C: Copy>(
    product: &Product,
    sums: &[T],
    c: &mut [C],
    widen: impl Fn(C) -> T,
    narrow: impl Fn(T) -> C,
) {
    let (alpha, beta, reads_output) = (product.alpha.cast::<T>(), product.beta.cast::<T>(), product.reads_output());
    let [_, rows, columns, _] = product.extents;
    for (line, sums) in sums.chunks(columns).enumerate() {
        for (column, &sum) in sums.iter().enumerate() {
            let element = &mut c[product.c.position([line / rows, line % rows, column, 0])];
            *element = narrow(if reads_output {
                beta.times(widen(*element)).plus(alpha.times(sum))
            } else {
                alpha.times(sum)
            });
        }
    }
}

fn in_parallel<T: Ring>(cpu: &Cpu, product: Product, factors: [&[T]; 2], c: &mut [T]) {
    if product.outputs() <= FEW_OUTPUTS && product.extents[DEPTH] > SPLIT_DEPTH {
        return by_depth(cpu, product, factors, c);
    }
    let most = product.operations() / MIN_TASK;
    // Asking for the number of threads starts the pool, which small products never need.
    let tasks = if most < 2 { 1 } else { most.min(cpu.threads() as u64) as usize };
    #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
    if native::suits_shared(&product, tasks) {
        return cpu.install(|| native::multiply(&product, factors, c, tasks));
    }
    let mut pieces = Vec::new();
    part_output(product, c, tasks, &mut pieces);
    cpu.map(pieces, &|(piece, c): (Product, &mut [T])| on_one_thread(&piece, factors, c));
}

/// Cuts a product into about `tasks` pieces, each with memory of its own for its outputs.
fn part_output<'a, T>(product: Product, c: &'a mut [T], tasks: usize, pieces: &mut Vec<(Product, &'a mut [T])>) {
    // The outputs do not overlap, so a step along this axis passes all those of the others.
    let axis = product.c.widest_axis(&product.extents);
    let extent = product.extents[axis];
    if tasks < 2 || product.outputs() < 2 {
        return pieces.push((product, c));
    }
    let middle = (extent / tasks * (tasks / 2) + extent % tasks / 2).clamp(1, extent - 1);
    let mut upper = product.narrowed(axis, middle..extent);
    let (lower_c, upper_c) = c.split_at_mut(std::mem::take(&mut upper.c.offset));
    part_output(product.narrowed(axis, 0..middle), lower_c, tasks / 2, pieces);
    part_output(upper, upper_c, tasks - tasks / 2, pieces);
}

fn by_depth<T: Ring>(cpu: &Cpu, product: Product, factors: [&[T]; 2], c: &mut [T]) {
    let dense = Matrices::dense(product.extents[ROWS], product.extents[COLUMNS]);
    let partial = |depths: std::ops::Range<usize>| {
        let mut sums = vec![T::default(); product.outputs()];
        on_one_thread(&product.narrowed(DEPTH, depths).sums_into(dense), factors, &mut sums);
        sums
    };
    let add = |mut total: Vec<T>, sums: Vec<T>| {
        total.iter_mut().zip(sums).for_each(|(total, sum)| *total = total.plus(sum));
        total
    };
    let steps = split(0..product.extents[DEPTH], SPLITS_PER_STEP * SPLIT_DEPTH);
    let totals = steps.filter_map(|step| cpu.map(split(step, SPLIT_DEPTH).collect(), &partial).into_iter().reduce(add));
    finish(&product, &totals.reduce(add).unwrap_or_default(), c, |value| value, |value| value);
}

fn on_one_thread<T: Ring>(product: &Product, factors: [&[T]; 2], c: &mut [T]) {
    #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
    if native::suits(product) {
        return native::multiply(product, factors, c, 1);
    }
    portable::multiply(product, factors, c);
}
