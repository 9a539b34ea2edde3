//! Random arrays. Element `i` depends only on `i` and the seed, so any device and any number of threads agree.

use std::f64::consts::TAU;

use super::check_float;
use crate::array::Op;
use crate::kernels::elementwise::combine;
use crate::{Array, Context, DType, DynArray, Float, Result};

const TWO_TO_32: f64 = (1u64 << 32) as f64;

impl Context {
    /// Values that are uniform in [0, 1). A seed gives the same bits on every device and in every release.
    ///
    /// Element `i`, in row-major order, takes as many bits as `T` has digits from Threefry-2x32-20 of the counter `i`
    /// under the key `seed`: for `f64` the top ones of all 64, and otherwise the top ones of the first word.
    pub fn uniform<T: Float>(&self, shape: impl AsRef<[usize]>, seed: u64) -> Result<Array<T>> {
        self.uniform_dyn(T::DTYPE, shape.as_ref(), seed).map(Array::wrap)
    }

    /// As [`Context::uniform`], for a float type known at run time.
    pub fn uniform_dyn(&self, dtype: DType, shape: &[usize], seed: u64) -> Result<DynArray> {
        check_float("uniform", dtype)?;
        let bits = scrambled(&self.indices(shape)?, seed)?;
        let digits = match dtype {
            DType::F64 => return self.on_host(&unit_f64(&bits)?),
            DType::F16 => 11,
            DType::BF16 => 8,
            _ => 24,
        };
        let whole = (bits.cast_to(DType::U32)? >> (32 - digits)).cast_to(DType::F32)?;
        (whole * (1.0 / f64::from(1 << digits))).cast_to(dtype)?.copy()
    }

    /// Values from the standard normal distribution, by the Box-Muller transform of the bits of [`Context::uniform`].
    ///
    /// Devices agree to within their rounding of `ln` and `cos`.
    pub fn normal<T: Float>(&self, shape: impl AsRef<[usize]>, seed: u64) -> Result<Array<T>> {
        self.normal_dyn(T::DTYPE, shape.as_ref(), seed).map(Array::wrap)
    }

    /// As [`Context::normal`], for a float type known at run time.
    pub fn normal_dyn(&self, dtype: DType, shape: &[usize], seed: u64) -> Result<DynArray> {
        check_float("normal", dtype)?;
        let indices = self.indices(shape)?;
        let bits = scrambled(&indices, seed)?;
        if dtype == DType::F64 {
            // No array is long enough to reach the counters from 2^63.
            let more_bits = scrambled(&(indices | 1u64 << 63), seed)?;
            return self.on_host(&box_muller(1.0 - unit_f64(&bits)?, unit_f64(&more_bits)?)?);
        }
        let word = |bits: &DynArray| bits.cast_to(DType::U32)?.cast_to(DType::F32);
        let (radial, angular) = (word(&bits)? + 0.5, word(&(&bits >> 32))?);
        box_muller(radial * (1.0 / TWO_TO_32), angular * (1.0 / TWO_TO_32))?.cast_to(dtype)?.copy()
    }
}

fn scrambled(counters: &DynArray, seed: u64) -> Result<DynArray> {
    combine(Op::Scramble, DType::U64, &[(&counters.into(), DType::U64), (&seed.into(), DType::U64)])
}

fn unit_f64(bits: &DynArray) -> Result<DynArray> {
    Ok((bits >> 11).cast_to(DType::F64)? * (1.0 / (1u64 << 53) as f64))
}

/// `radial` is in (0, 1] and `turns` in [0, 1].
fn box_muller(radial: DynArray, turns: DynArray) -> Result<DynArray> {
    Ok((radial.ln()? * -2.0).abs()?.sqrt()? * (turns * TAU).cos()?)
}
