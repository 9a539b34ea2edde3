//! The sparse product on the CPU: threads take shares of the merge path.

use std::ops::{Add, AddAssign, Mul, Range};

use super::csr::Rows;
use super::path::{self, Cut};
use super::{Factors, Pitch};
use crate::array::Host;
use crate::cpu::{CHUNK, Cpu, TOUCH, simd};
use crate::numeric::Number;
use crate::{DType, Result, Scalar};

/// With wide rows of B, fewer steps would spend too much on carries.
const MIN_SHARE: usize = 1024;
/// The rows of a larger B are requested this many entries early, which is worth 1.2 to 1.5 times on an AMD EPYC.
const PREFETCH_DISTANCE: usize = 16;
const CACHED_BYTES: usize = 2 << 20;

/// The shares do not depend on the number of threads, and so neither do the results.
pub(super) struct Plan {
    compute: DType,
    cuts: Vec<Cut>,
    /// A's values in the compute type, unless they are stored in it.
    widened: Option<Host>,
}

impl Plan {
    pub(super) fn new(matrix: Rows<'_>, width: usize, compute: DType) -> Result<Plan> {
        let share = (CHUNK / 2 / width.div_ceil(8)).max(MIN_SHARE);
        let cuts = path::cuts(matrix.offsets, path::whole(matrix.offsets), share);
        let widened = (matrix.values.dtype != compute).then(|| matrix.values.convert(compute)).transpose()?;
        Ok(Plan { compute, cuts, widened })
    }

    pub(super) fn bytes(&self) -> u64 {
        (size_of_val(&self.cuts[..]) + self.widened.as_ref().map_or(0, |values| values.bytes().len())) as u64
    }
}

trait Real: Number + Add<Output = Self> + Mul<Output = Self> + AddAssign {}

impl Real for f32 {}
impl Real for f64 {}

/// B and C hold the compute type, and the rows of C do not overlap.
pub(super) async fn multiply(
    cpu: &Cpu,
    plan: &Plan,
    a: Rows<'_>,
    b: (&[u8], Pitch),
    c: (&mut [u8], Pitch),
    factors: Factors,
) {
    match plan.compute {
        DType::F64 => Product::<f64>::new(plan, a, b, factors).run(cpu, &plan.cuts, c).await,
        _ => Product::<f32>::new(plan, a, b, factors).run(cpu, &plan.cuts, c).await,
    }
}

#[derive(Clone, Copy)]
struct Product<'a, T> {
    offsets: &'a [u32],
    columns: &'a [u32],
    /// For each entry, the row of B to prefetch; none if B is small.
    upcoming: &'a [u32],
    prefetcher: Prefetcher,
    values: &'a [T],
    b: &'a [T],
    stride: usize,
    width: usize,
    alpha: T,
    beta: T,
}

impl<'a, T: Real> Product<'a, T> {
    fn new(plan: &'a Plan, a: Rows<'a>, (b, pitch): (&'a [u8], Pitch), factors: Factors) -> Self {
        Product {
            offsets: a.offsets,
            columns: a.columns,
            upcoming: a.columns.get(PREFETCH_DISTANCE..).filter(|_| b.len() > CACHED_BYTES).unwrap_or_default(),
            prefetcher: Prefetcher::new(),
            values: bytemuck::cast_slice(plan.widened.as_ref().map_or(a.values.bytes, Host::bytes)),
            b: bytemuck::cast_slice(b).get(pitch.offset..).unwrap_or_default(),
            stride: pitch.stride,
            width: pitch.width,
            alpha: Scalar::Float(factors.alpha).cast(),
            beta: Scalar::Float(factors.beta).cast(),
        }
    }

    async fn run(self, cpu: &Cpu, cuts: &[Cut], (c, pitch): (&mut [u8], Pitch)) {
        let c: &mut [T] = &mut bytemuck::cast_slice_mut(c)[pitch.offset..];
        let mut rest = &mut *c;
        let shares = cuts.windows(2).map(|ends| {
            let len = ((ends[1].row - ends[0].row) as usize * pitch.stride).min(rest.len());
            (ends[0]..ends[1], rest.split_off_mut(..len).unwrap_or_default())
        });
        let (shares, mut carries) = (shares.collect::<Vec<_>>().into_iter(), Vec::new());
        let operations = (CHUNK as u64 * TOUCH).max(MIN_SHARE as u64 * self.width as u64);
        cpu.run(shares, operations, &|(share, rows)| self.share(share, rows, pitch.stride), |carry| {
            carries.push(carry)
        })
        .await;
        for (end, carry) in cuts[1..].iter().zip(carries).filter(|(_, carry)| !carry.is_empty()) {
            c[end.row as usize * pitch.stride..].iter_mut().zip(carry).for_each(|(sum, carry)| *sum += carry);
        }
    }

    /// Stores the rows that end in a share, and returns its carry, which is empty if it has none.
    fn share(self, Range { start, end }: Range<Cut>, rows: &mut [T], stride: usize) -> Vec<T> {
        let ends = &self.offsets[start.row as usize + 1..=end.row as usize];
        let entry = self.rows(start.entry, ends, rows, stride);
        let mut carry = vec![T::default(); if entry < end.entry { self.width } else { 0 }];
        if !carry.is_empty() {
            Product { beta: T::default(), ..self }.rows(entry, &[end.entry], &mut carry, self.width);
        }
        carry
    }

    /// Stores a row for each of `ends`, and returns the entry after them.
    fn rows(self, entry: u32, ends: &[u32], rows: &mut [T], stride: usize) -> u32 {
        simd(
            #[inline(always)]
            || self.store_rows(entry, ends, rows, stride),
        )
    }

    #[inline(always)]
    fn store_rows(self, mut entry: u32, ends: &[u32], rows: &mut [T], stride: usize) -> u32 {
        for (&end, row) in ends.iter().zip(rows.chunks_mut(stride)) {
            let entries = std::mem::replace(&mut entry, end) as usize..end as usize;
            if self.width == 1 {
                self.store(&mut row[..1], &[self.dot(&self.columns[entries.clone()], &self.values[entries])]);
                continue;
            }
            // The widest block fills half of AVX2's registers.
            let has_room = size_of::<T>() == 4 && !cfg!(target_arch = "wasm32");
            let mut done = if has_room { self.blocks::<64>(&entries, row, 0) } else { 0 };
            done = self.blocks::<32>(&entries, row, done);
            done = self.blocks::<8>(&entries, row, done);
            done = self.blocks::<4>(&entries, row, done);
            self.blocks::<1>(&entries, row, done);
        }
        entry
    }

    #[inline(always)]
    fn dot(self, columns: &[u32], values: &[T]) -> T {
        let term = |column: u32, value: T| value * self.b[column as usize * self.stride];
        let ((columns, last_columns), (values, last_values)) = (columns.as_chunks::<4>(), values.as_chunks::<4>());
        let mut sum = T::default();
        for (at, by) in columns.iter().zip(values) {
            sum += (term(at[0], by[0]) + term(at[1], by[1])) + (term(at[2], by[2]) + term(at[3], by[3]));
        }
        last_columns.iter().zip(last_values).fold(sum, |sum, (&column, &value)| sum + term(column, value))
    }

    /// Stores as many blocks of `N` columns, each summed in registers, as follow `done`. Returns where they end.
    #[inline(always)]
    fn blocks<const N: usize>(self, entries: &Range<usize>, row: &mut [T], mut done: usize) -> usize {
        while done + N <= self.width {
            let mut sums = [T::default(); N];
            let terms = self.columns[entries.clone()].iter().zip(&self.values[entries.clone()]);
            for (entry, (&column, &value)) in entries.clone().zip(terms) {
                if let Some(&upcoming) = self.upcoming.get(entry) {
                    let start = upcoming as usize * self.stride + done;
                    self.prefetcher.fetch::<T, N>(self.b.as_ptr().wrapping_add(start));
                }
                let start = column as usize * self.stride + done;
                let factors = &self.b[start..start + N];
                for lane in 0..N {
                    sums[lane] += value * factors[lane];
                }
            }
            self.store(&mut row[done..done + N], &sums);
            done += N;
        }
        done
    }

    /// As in BLAS, a factor of 0 hides even a NaN.
    #[inline(always)]
    fn store<const N: usize>(self, out: &mut [T], sums: &[T; N]) {
        let zero = T::default();
        for lane in 0..N {
            let product = if self.alpha == zero { zero } else { self.alpha * sums[lane] };
            out[lane] = if self.beta == zero { product } else { product + self.beta * out[lane] };
        }
    }
}

/// Stable Rust can prefetch only on x86. It is found out once, so that no call comes into the inner loop.
#[derive(Clone, Copy)]
struct Prefetcher(#[cfg(target_arch = "x86_64")] Option<pulp::core_arch::x86::Sse>);

impl Prefetcher {
    fn new() -> Prefetcher {
        Prefetcher(
            #[cfg(target_arch = "x86_64")]
            pulp::core_arch::x86::Sse::try_new(),
        )
    }

    /// Asks for the cache lines of `N` elements.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn fetch<T, const N: usize>(self, first: *const T) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = self.0 {
            for line in 0..=size_of::<[T; N]>().div_ceil(64) {
                let element = first.wrapping_add((line * 64 / size_of::<T>()).min(N - 1));
                sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(element.cast());
            }
        }
    }
}
