//! The two types that weighted sums are computed in, on each side.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use crate::exec::declare_lane;
use crate::gpu::{Extension, Gpu, Shader, include_wgsl};
use crate::numeric::Number;
use crate::{DType, Error, Result};

pub(super) trait Real:
    Number + AddAssign + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The NaN that stands for a missing value within `sample`, so that values and validity are one array.
    const MISSING: Self;
    /// The Chebyshev approximation of `q` on `0..9` to this precision, where with `u = x²`
    /// `sinc(x) sinc(x/3) = (1 - u) (1 - u/4) (1 - u/9)² (1 + u q(u))`. A GPU's sine is too coarse, and a CPU's too slow.
    const LANCZOS: &[f64];
    /// How far rounding may move a distance, as a share of a stencil's radius. That is a few last places of an `f32`.
    /// For an `f64` it is the rounding of the coordinates themselves that counts.
    const SLACK: f64;

    fn of(value: f64) -> Self;
    fn magnitude(self) -> Self;
    fn bits(self) -> u64;
    fn is_missing(self) -> bool;
    /// 0 if the condition holds, by a mask and never a branch.
    fn unless(self, condition: bool) -> Self;

    /// Both are written as the comparisons that vector units have.
    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        if self > least { self } else { least }
    }

    #[inline(always)]
    fn at_most(self, most: Self) -> Self {
        if self < most { self } else { most }
    }
}

macro_rules! reals {
    ($($T:ident as $Bits:ty: $missing:literal, $slack:expr, $lanczos:expr;)*) => {$(
        impl Real for $T {
            const MISSING: $T = $T::from_bits($missing);
            const LANCZOS: &[f64] = &$lanczos;
            const SLACK: f64 = $slack;

            #[inline(always)]
            fn of(value: f64) -> $T {
                value as $T
            }

            #[inline(always)]
            fn magnitude(self) -> $T {
                self.abs()
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn is_missing(self) -> bool {
                self.to_bits() == $missing
            }

            #[inline(always)]
            fn unless(self, condition: bool) -> $T {
                $T::from_bits(self.to_bits() & <$Bits>::from(condition).wrapping_sub(1))
            }
        }
    )*};
}

reals! {
    f32 as u32: 0x7fc0_da7a, 4.0 * f32::EPSILON as f64, [
        -0.35548228, 0.058936648, -0.006100007, 4.4456747e-4, -2.4260957e-5, 1.0051064e-6, -2.9369845e-8, 4.5242704e-10,
    ];
    f64 as u64: 0x7ff8_0000_0000_da7a, 1.0 / (1u64 << 32) as f64, [
        -0.35548229649802815, 0.058936886102985774, -0.006100567283464247, 4.450739759451044e-4, -2.44881711811341e-5,
        1.0614528542960274e-6, -3.737853738427735e-8, 1.0941560675412593e-9, -2.708867508930604e-11,
        5.729894288573361e-13, -1.024802959979073e-14, 1.4338784651691648e-16, -1.176237934455554e-18,
    ];
}

/// Evaluates `$body` with `$R` as the [`Real`] of a working type.
macro_rules! with_real {
    ($dtype:expr, $R:ident => $body:expr) => {
        if $dtype == $crate::DType::F64 {
            type $R = f64;
            $body
        } else {
            type $R = f32;
            $body
        }
    };
}
pub(super) use with_real;

/// The sum of the lanes, by halves.
#[inline(always)]
pub(super) fn lane_sum<R: Real, const LANES: usize>(mut lanes: [R; LANES]) -> R {
    let mut half = LANES / 2;
    while half > 0 {
        (0..half).for_each(|lane| lanes[lane] += lanes[lane + half]);
        half /= 2;
    }
    lanes[0]
}

/// Whether a GPU can weigh so many elements in this type.
pub(super) fn check_gpu(gpu: &Gpu, dtype: DType, len: usize) -> Result<()> {
    if dtype == DType::F64 && !gpu.caps.f64 {
        return Err(Error::Unsupported(
            "resampling float64 or wide integers needs float64 arithmetic, which this GPU lacks; \
             cast the array to float32, or use `Device::Auto`"
                .into(),
        ));
    }
    match u32::try_from(len) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::TooLarge(format!("a GPU resamples fewer than 2^32 elements at once, not {len}"))),
    }
}

/// Declares `Real`, and the table at binding 1.
pub(super) fn declare(shader: &mut Shader, dtype: DType) {
    declare_lane(shader, dtype.lane());
    match dtype {
        DType::F64 => shader.enable(Extension::F64).include(include_wgsl!("lib/real_64")),
        _ => shader.include(include_wgsl!("lib/real_32")),
    };
    shader.include_for(include_wgsl!("lib/divide"), if dtype == DType::F64 { "64" } else { "32" });
    shader.include(include_wgsl!("resample/table"));
}
