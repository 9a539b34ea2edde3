//! The Euclidean norm on the CPU.

use std::ops::Range;

use crate::cpu::simd;
use crate::exec::CpuSource;

/// Independent running sums: enough vectors to hide the latency of an addition.
const LANES: usize = 32;

/// The sum of the squares of floats of up to 32 bits. An `f64` holds each exactly, and their sum without overflow.
pub(super) fn squares(source: &CpuSource<'_>, range: Range<usize>) -> f64 {
    let square = |value: f32| f64::from(value) * f64::from(value);
    let mut reader = source.reader(range);
    let mut totals = [0.0; LANES];
    while reader.advance().is_some() {
        let (rows, rest) = reader.values::<f32>(0).as_chunks::<LANES>();
        totals = simd(
            #[inline(always)]
            || {
                let mut sums = totals;
                for row in rows {
                    for (sum, &value) in sums.iter_mut().zip(row) {
                        *sum += square(value);
                    }
                }
                sums
            },
        );
        totals[0] += rest.iter().copied().map(square).sum::<f64>();
    }
    totals.iter().sum()
}
