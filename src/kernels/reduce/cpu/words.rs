//! Elements and results as the twins have them: the bits of an `f64`, or a 64-bit integer.

use bytemuck::cast_slice_mut;

use crate::cpu::simd;
use crate::exec::Reader;
use crate::numeric::{Lane, Number};
use crate::{DType, Scalar, bf16, f16};

pub(crate) fn word_of(value: Scalar) -> u64 {
    value.lane_bits(if matches!(value, Scalar::Float(_)) { Lane::F64 } else { Lane::U64 })
}

/// A result of `dtype` for the host, which gets floats as `f64`.
pub(crate) fn scalar_of(word: u64, dtype: DType) -> Scalar {
    match f64::from_bits(word) {
        value if dtype.is_float() => Scalar::Float(if value.is_nan() { f64::NAN } else { value }),
        _ => Scalar::UInt(word).cast_to(dtype),
    }
}

/// The block of a reader's first array, whose elements have `dtype`. Narrow ones are put in `widened`.
pub(crate) fn words_of<'a>(reader: &'a Reader<'_>, dtype: DType, widened: &'a mut Vec<u64>) -> &'a [u64] {
    fn widen<T: Number>(values: &[T], words: &mut Vec<u64>) {
        words.resize(values.len(), 0);
        convert(
            values,
            words,
            |value| if T::DTYPE.is_float() { value.to_f64().to_bits() } else { value.to_i128() as u64 },
        );
    }
    match dtype {
        DType::F64 | DType::U64 | DType::I64 => return reader.values(0),
        DType::F16 | DType::BF16 | DType::F32 => widen::<f32>(reader.values(0), widened),
        DType::Bool | DType::U8 => widen::<u8>(reader.values(0), widened),
        DType::I8 => widen::<i8>(reader.values(0), widened),
        DType::U16 => widen::<u16>(reader.values(0), widened),
        DType::I16 => widen::<i16>(reader.values(0), widened),
        DType::U32 => widen::<u32>(reader.values(0), widened),
        DType::I32 => widen::<i32>(reader.values(0), widened),
    }
    widened
}

/// Writes results, which are the bits of `f64`s or integers, to the start of `out` as elements of `dtype`.
pub(crate) fn store(dtype: DType, results: &[u64], out: &mut [u8]) {
    let out = &mut out[..results.len() * dtype.size()];
    let float = |bits| Scalar::Float(f64::from_bits(bits));
    match (dtype, dtype.size()) {
        (DType::F32, _) => convert(results, cast_slice_mut(out), |bits| f64::from_bits(bits) as f32),
        (DType::F16, _) => convert(results, cast_slice_mut(out), |bits| float(bits).cast::<f16>()),
        (DType::BF16, _) => convert(results, cast_slice_mut(out), |bits| float(bits).cast::<bf16>()),
        (_, 1) => convert(results, out, |bits| bits as u8),
        (_, 2) => convert(results, cast_slice_mut(out), |bits| bits as u16),
        (_, 4) => convert(results, cast_slice_mut(out), |bits| bits as u32),
        _ => out.copy_from_slice(bytemuck::cast_slice(results)),
    }
}

/// Converts each value, in vector arithmetic.
pub(crate) fn convert<A: Copy, B>(from: &[A], to: &mut [B], conversion: impl Fn(A) -> B) {
    simd(
        #[inline(always)]
        || {
            for (to, &from) in to.iter_mut().zip(from) {
                *to = conversion(from);
            }
        },
    );
}
