//! The order of a sort, on elements that are held as unsigned words. The shaders' side is `shaders/sort/keys.wgsl`.

use std::ops::{BitAnd, BitOr, BitXor, Shr, Sub};

use half::{bf16, f16};

use crate::{DType, DynArray, Result};

/// An unsigned integer that holds an element, a key, or a key above a position.
pub(super) trait Word:
    bytemuck::Pod
    + Ord
    + Send
    + Sync
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shr<u32, Output = Self>
    + Sub<Output = Self>
{
    fn cut_from(bits: u64) -> Self;
    fn low_bits(self) -> usize;
    fn bit_length(self) -> u32;
}

macro_rules! words {
    ($($type:ty),*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn cut_from(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn low_bits(self) -> usize {
                self as usize
            }

            fn bit_length(self) -> u32 {
                Self::BITS - self.leading_zeros()
            }
        }
    )*};
}

words!(u32, u64, u128);

/// Keys ascend in the order wanted. The two zeros have one key, and all NaNs the last, in either direction.
#[derive(Debug, Clone, Copy)]
pub(super) struct Order<W = u64> {
    /// That of floats. Integers have none, and an infinity that nothing exceeds.
    sign: W,
    below_sign: W,
    infinity: W,
    flip: W,
}

impl Order {
    pub(super) fn new(dtype: DType, descending: bool) -> Order {
        let ones = u64::MAX >> (64 - 8 * dtype.size());
        let (top, flip) = (ones ^ ones >> 1, if descending { ones } else { 0 });
        if !dtype.is_float() {
            let flip = if dtype.is_signed_integer() { flip ^ top } else { flip };
            return Order { sign: 0, below_sign: ones, infinity: ones, flip };
        }
        let infinity = match dtype {
            DType::F16 => f16::INFINITY.to_bits().into(),
            DType::BF16 => bf16::INFINITY.to_bits().into(),
            DType::F32 => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        };
        Order { sign: top, below_sign: ones >> 1, infinity, flip }
    }

    /// The bytes of a key.
    pub(super) fn size(self) -> usize {
        (self.sign | self.below_sign).count_ones() as usize / 8
    }

    /// The shader's `Order`.
    pub(super) fn words(self) -> [u32; 8] {
        bytemuck::cast(
            [self.sign, self.below_sign, self.infinity, self.flip].map(|bits| [bits as u32, (bits >> 32) as u32]),
        )
    }

    pub(super) fn on<W: Word>(self) -> Order<W> {
        let [sign, below_sign, infinity, flip] =
            [self.sign, self.below_sign, self.infinity, self.flip].map(W::cut_from);
        Order { sign, below_sign, infinity, flip }
    }
}

impl<W: Word> Order<W> {
    #[inline(always)]
    pub(super) fn key(self, element: W) -> W {
        let magnitude = element & self.below_sign;
        let is_negative = (element & self.sign != W::zeroed()) & (magnitude != W::zeroed());
        let ascending = magnitude ^ if is_negative { self.below_sign } else { self.sign };
        if magnitude > self.infinity { self.sign | self.below_sign } else { ascending ^ self.flip }
    }

    /// An element with this key: of the zeros +0, and of the NaNs the usual one.
    #[inline(always)]
    pub(super) fn element(self, key: W) -> W {
        let (ascending, ones) = (key ^ self.flip, self.sign | self.below_sign);
        let element = ascending ^ if ascending & self.sign == self.sign { self.sign } else { ones };
        if (key == ones) & (self.sign != W::zeroed()) { self.infinity | self.infinity >> 1 } else { element }
    }

    /// Which of the keys that several elements share this one has: 0 for a zero, and 1 for a NaN.
    #[inline(always)]
    pub(super) fn shared_key(self, element: W) -> Option<usize> {
        let magnitude = element & self.below_sign;
        (magnitude == W::zeroed() || magnitude > self.infinity).then_some(usize::from(magnitude != W::zeroed()))
    }
}

/// The elements' bits, as `u32` or `u64`.
pub(super) fn as_words(array: &DynArray) -> Result<DynArray> {
    let bits = array.bitcast_to(array.dtype().unsigned())?;
    if bits.dtype().size() < 4 { bits.cast_to(DType::U32) } else { Ok(bits) }
}
