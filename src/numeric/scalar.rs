//! One value of any element type.

use std::fmt;

use half::{bf16, f16};

use super::{DType, Element, Lane};

/// One value of any element type, widened without loss.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// A floating-point number.
    Float(f64),
}

impl Scalar {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        self.cast()
    }

    /// The value, unless it is a `Float`.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value.into()),
            Scalar::UInt(value) => Some(value.into()),
            Scalar::Float(_) => None,
        }
    }

    /// Converts as Rust's `as` does: integers wrap, floats round, and a float saturates to an integer.
    pub fn cast<T: Element>(self) -> T {
        T::from_scalar(self)
    }

    /// Converts to `dtype` as [`Scalar::cast`] does, and widens again.
    pub(crate) fn cast_to(self, dtype: DType) -> Scalar {
        match dtype {
            DType::Bool => self.cast::<bool>().into(),
            DType::U8 => self.cast::<u8>().into(),
            DType::I8 => self.cast::<i8>().into(),
            DType::U16 => self.cast::<u16>().into(),
            DType::I16 => self.cast::<i16>().into(),
            DType::U32 => self.cast::<u32>().into(),
            DType::I32 => self.cast::<i32>().into(),
            DType::U64 => self.cast::<u64>().into(),
            DType::I64 => self.cast::<i64>().into(),
            DType::F16 => self.cast::<f16>().into(),
            DType::BF16 => self.cast::<bf16>().into(),
            DType::F32 => self.cast::<f32>().into(),
            DType::F64 => self.cast::<f64>().into(),
        }
    }

    /// The bits of this value in a shader's registers.
    pub(crate) fn lane_bits(self, lane: Lane) -> u64 {
        match lane {
            Lane::U32 | Lane::I32 => self.integer_bits() & u64::from(u32::MAX),
            Lane::U64 | Lane::I64 => self.integer_bits(),
            Lane::F32 => self.cast::<f32>().to_bits().into(),
            Lane::F64 => self.to_f64().to_bits(),
        }
    }

    pub(crate) fn from_lane_bits(bits: u64, lane: Lane) -> Scalar {
        match lane {
            Lane::U32 => (bits as u32).into(),
            Lane::I32 => (bits as i32).into(),
            Lane::F32 => f32::from_bits(bits as u32).into(),
            Lane::U64 => bits.into(),
            Lane::I64 => (bits as i64).into(),
            Lane::F64 => f64::from_bits(bits).into(),
        }
    }

    /// The bytes of this value as an element of `dtype`, converted as [`Scalar::cast`] does.
    #[cfg(any(feature = "selftest", feature = "filter"))]
    pub(crate) fn stored_bytes(self, dtype: DType) -> Vec<u8> {
        let bits = match dtype {
            DType::F16 => self.cast::<f16>().to_bits().into(),
            DType::BF16 => self.cast::<bf16>().to_bits().into(),
            _ => self.cast_to(dtype).lane_bits(dtype.lane()),
        };
        bits.to_le_bytes()[..dtype.size()].to_vec()
    }

    /// The element of `dtype` that these bytes hold.
    pub(crate) fn from_stored_bytes(bytes: &[u8], dtype: DType) -> Scalar {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match dtype {
            DType::F16 => f16::from_bits(bits as u16).into(),
            DType::BF16 => bf16::from_bits(bits as u16).into(),
            _ => Scalar::from_lane_bits(bits, dtype.lane()).cast_to(dtype),
        }
    }

    fn integer_bits(self) -> u64 {
        self.to_integer().unwrap_or_else(|| self.to_f64() as i128) as u64
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Int(value) => value.fmt(f),
            Scalar::UInt(value) => value.fmt(f),
            Scalar::Float(value) => fmt::Debug::fmt(value, f),
        }
    }
}

macro_rules! scalar_from {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Scalar {
                Scalar::$variant(value.into())
            }
        }
    )*)*};
}

scalar_from! {
    Bool: bool;
    Int: i8, i16, i32, i64;
    UInt: u8, u16, u32, u64;
    Float: f16, bf16, f32, f64;
}
