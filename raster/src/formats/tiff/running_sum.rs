//! Running sums along a row, which undo both predictors. After decompression they are the largest cost of decoding.

use bytemuck::Pod;

pub(super) trait Word: Pod {
    fn plus(self, other: Self) -> Self;
    fn from_be_slice(bytes: &[u8]) -> Self;
}

macro_rules! words {
    ($($ty:ty),*) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn from_be_slice(bytes: &[u8]) -> Self {
                Self::from_be(bytemuck::pod_read_unaligned(bytes))
            }
        }
    )*};
}
words!(u8, u16, u32, u64);

/// Replaces each value by its sum with all those a multiple of `stride` before it.
pub(super) fn accumulate<W: Word>(row: &mut [W], stride: usize) {
    match stride {
        1 => accumulate_pixels::<W, 1>(row),
        2 => accumulate_pixels::<W, 2>(row),
        3 => accumulate_pixels::<W, 3>(row),
        4 => accumulate_pixels::<W, 4>(row),
        _ => (stride..row.len()).for_each(|index| row[index] = row[index].plus(row[index - stride])),
    }
}

/// With a constant stride the running sums stay in registers.
fn accumulate_pixels<W: Word, const STRIDE: usize>(row: &mut [W]) {
    #[cfg(target_arch = "x86_64")]
    let row = {
        // The last pixel that is done starts the sums of the rest.
        let done = x86::accumulate_vectors::<W, STRIDE>(row);
        &mut row[done.saturating_sub(STRIDE)..]
    };
    let mut sums = [W::zeroed(); STRIDE];
    for pixel in row.as_chunks_mut::<STRIDE>().0 {
        sums = std::array::from_fn(|sample| sums[sample].plus(pixel[sample]));
        *pixel = sums;
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::__m128i;

    use bytemuck::{Pod, cast, cast_slice_mut};
    use pulp::x86::V3;

    const BYTES: usize = size_of::<__m128i>();
    /// The index for which a shuffle gives zero.
    const ZERO: u8 = 0x80;

    /// Sums within each vector by doubling shifts, so that only one addition a vector waits for the vector before.
    /// Gives the number of values that are done, which is 0 unless whole pixels fill a vector.
    pub fn accumulate_vectors<W: Pod, const STRIDE: usize>(row: &mut [W]) -> usize {
        let Some(simd) = V3::try_new().filter(|_| BYTES.is_multiple_of(STRIDE * size_of::<W>())) else { return 0 };
        let vectors = cast_slice_mut::<W, u8>(row).as_chunks_mut::<BYTES>().0;
        simd.vectorize(
            #[inline(always)]
            || {
                let pixel = STRIDE * size_of::<W>();
                let last_pixel = shuffle(|byte| (BYTES - pixel + byte % pixel) as u8);
                let shifts =
                    [1, 2, 4, 8].map(|by| (by, shuffle(|byte| byte.checked_sub(by).map_or(ZERO, |from| from as u8))));
                let mut carry = simd.sse2._mm_setzero_si128();
                for vector in vectors.iter_mut() {
                    let mut sums: __m128i = cast(*vector);
                    for (by, shift) in shifts {
                        if by >= pixel {
                            sums = add::<W>(simd, sums, simd.ssse3._mm_shuffle_epi8(sums, shift));
                        }
                    }
                    *vector = cast(add::<W>(simd, sums, carry));
                    carry = add::<W>(simd, carry, simd.ssse3._mm_shuffle_epi8(sums, last_pixel));
                }
            },
        );
        vectors.len() * BYTES / size_of::<W>()
    }

    #[inline(always)]
    fn shuffle(source_of: impl Fn(usize) -> u8) -> __m128i {
        cast(std::array::from_fn::<u8, BYTES, _>(source_of))
    }

    #[inline(always)]
    fn add<W>(simd: V3, a: __m128i, b: __m128i) -> __m128i {
        match size_of::<W>() {
            1 => simd.sse2._mm_add_epi8(a, b),
            2 => simd.sse2._mm_add_epi16(a, b),
            4 => simd.sse2._mm_add_epi32(a, b),
            _ => simd.sse2._mm_add_epi64(a, b),
        }
    }
}
