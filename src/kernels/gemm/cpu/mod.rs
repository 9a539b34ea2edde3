//! Products on the CPU: the steps between two yields, and the work of each thread in a step.

#[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
mod native;
mod portable;
mod stored;

use self::stored::StoredProduct;
use super::product::{BATCH, DEPTH, Product, ROWS, half_of, longest_output_axis, operations, outputs};
use crate::cpu::{Cpu, STEP, split};
use crate::exec::{Region, cut_at};
use crate::task::yield_now;
use crate::{Result, Scalar};

/// With fewer operations, a task does not pay for waking a thread.
const MIN_TASK: u64 = 1 << 19;
/// A product with at most this many outputs is split by depth, which also keeps its sums short.
const FEW_OUTPUTS: usize = 1024;
/// The depth of such a split. It is fixed, so results do not depend on the number of threads.
const SPLIT_DEPTH: usize = 1 << 13;
/// Splits whose partial products are held at once.
const SPLITS_HELD: usize = 256;
/// The kernels for matrices pass over C once for each this much depth anyway, so a cut there costs nothing.
const BLOCK_DEPTH: usize = 512;
/// What starting on a matrix counts for, in the units of [`STEP`].
const MATRIX_START: u64 = 32;

/// C = alpha × A × B + beta × C. `product` is normalised, and its factors are stored in the type of its sums.
pub(super) async fn multiply(cpu: &Cpu, product: &Product, scale: [Scalar; 2], c: &mut [u8]) -> Result<()> {
    let [a, b] = &product.factors;
    let factors = [a.inputs[0].storage.host()?, b.inputs[0].storage.host()?];
    let mut since_yield = 0;
    for round in 0..product.rounds() {
        let whole = StoredProduct::new(product, round, scale);
        for region in cut_at(&whole.extents, |region| where_to_cut(cpu, &whole, region)) {
            let step = whole.within(&region);
            let work = work_of(&step);
            if since_yield > 0 && since_yield + work > STEP {
                since_yield = 0;
                yield_now().await;
            }
            since_yield += work;
            match is_split(&whole) {
                true => by_splits(cpu, step, factors, c).await,
                false => in_parallel(cpu, step, factors, c),
            }
        }
    }
    Ok(())
}

fn is_split(product: &StoredProduct) -> bool {
    outputs(&product.extents) <= FEW_OUTPUTS && product.extents[DEPTH] > SPLIT_DEPTH
}

/// Roughly the time on one thread, in the units of [`STEP`]: the elements that pass, and the multiply-adds.
fn work_of(product: &StoredProduct) -> u64 {
    let [batch, rows, columns, depth] = product.extents.map(|extent| extent as u64);
    let at_once = match rows {
        #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
        _ if native::suits(product) => 80 / product.dtype.size() as u64,
        // A vector's multiply-adds wait for memory.
        1 => 8,
        _ => 1,
    };
    let for_each_depth = rows + columns + rows * columns / at_once;
    batch.saturating_mul(for_each_depth.saturating_mul(depth).saturating_add(rows * columns + MATRIX_START))
}

/// The most work of a thread in one step.
fn longest_step(whole: &StoredProduct) -> u64 {
    match whole.narrowed(BATCH, 0..1) {
        // Each step packs its part of B anew, which at the usual length adds a tenth to the time of a large matrix.
        #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
        matrix if native::suits(&matrix) => (work_of(&matrix) / 4).clamp(STEP, 4 * STEP),
        _ => STEP,
    }
}

/// Cuts a product into steps. Cuts of the depth change the order of addition, so only those of the outputs follow the
/// number of threads.
fn where_to_cut(cpu: &Cpu, whole: &StoredProduct, region: &Region) -> Option<(usize, usize)> {
    let part = whole.within(region);
    let step_depth = if is_split(whole) {
        SPLITS_HELD * SPLIT_DEPTH
    } else {
        let least = if whole.extents[ROWS] == 1 { SPLIT_DEPTH } else { BLOCK_DEPTH };
        least * (STEP / work_of(&whole.narrowed(BATCH, 0..1).narrowed(DEPTH, 0..least))).max(1) as usize
    };
    let work = work_of(&part.narrowed(DEPTH, 0..part.extents[DEPTH].min(step_depth)));
    // Asking for the number of threads starts the pool, which small products never need.
    if !is_split(whole) && work > STEP && work > longest_step(whole) * cpu.threads() as u64 {
        return Some(half_of(&part.extents, longest_output_axis(&part.extents)));
    }
    (part.extents[DEPTH] > step_depth).then_some((DEPTH, step_depth))
}

fn in_parallel(cpu: &Cpu, product: StoredProduct, factors: [&[u8]; 2], c: &mut [u8]) {
    let most = operations(outputs(&product.extents), product.extents[DEPTH]) / MIN_TASK;
    if most < 2 {
        return on_one_thread(&product, factors, c);
    }
    let count = most.min(cpu.threads() as u64) as usize;
    #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
    if native::suits_shared(&product, count) {
        return cpu.install(|| native::multiply(&product, factors, c, count));
    }
    let mut tasks = Vec::new();
    deal_outputs(product, c, count, &mut tasks);
    cpu.map(tasks, &|(part, c): (StoredProduct, &mut [u8])| on_one_thread(&part, factors, c));
}

/// Deals a product out to about `count` tasks, each with memory of its own for its outputs.
fn deal_outputs<'a>(
    product: StoredProduct,
    c: &'a mut [u8],
    count: usize,
    tasks: &mut Vec<(StoredProduct, &'a mut [u8])>,
) {
    // The outputs do not overlap, so a step along this axis passes all those of the others.
    let axis = product.c.widest_axis(&product.extents);
    let extent = product.extents[axis];
    if count < 2 || outputs(&product.extents) < 2 {
        return tasks.push((product, c));
    }
    let middle = (extent / count * (count / 2) + extent % count / 2).clamp(1, extent - 1);
    let mut upper = product.narrowed(axis, middle..extent);
    let (lower_c, upper_c) = c.split_at_mut(std::mem::take(&mut upper.c.offset) * product.dtype.size());
    deal_outputs(product.narrowed(axis, 0..middle), lower_c, count / 2, tasks);
    deal_outputs(upper, upper_c, count - count / 2, tasks);
}

/// Each split of the depth is a task with a partial product of its own.
async fn by_splits(cpu: &Cpu, product: StoredProduct, factors: [&[u8]; 2], c: &mut [u8]) {
    let (depth, bytes) = (product.extents[DEPTH], outputs(&product.extents) * product.dtype.size());
    let all_bytes = depth.div_ceil(SPLIT_DEPTH) * bytes;
    let mut words = vec![0u64; all_bytes.div_ceil(8)];
    let partials = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..all_bytes];
    let parts: Vec<_> = split(0..depth, SPLIT_DEPTH).map(|depths| product.narrowed(DEPTH, depths).sums()).collect();
    let (work, tasks) = (work_of(&parts[0]), parts.into_iter().zip(partials.chunks_mut(bytes)));
    let compute = |(part, sums): (StoredProduct, &mut [u8])| on_one_thread(&part, factors, sums);
    cpu.run(tasks, work, &compute, drop).await;
    portable::add_up(&product, partials, c);
}

fn on_one_thread(product: &StoredProduct, factors: [&[u8]; 2], c: &mut [u8]) {
    #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
    if native::suits(product) {
        return native::multiply(product, factors, c, 1);
    }
    portable::multiply(product, factors, c);
}
