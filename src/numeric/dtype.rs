//! Element types, known at run time.

use std::borrow::Cow;

use crate::names::names;

/// The type of an array's elements. Each is stored at its own width, and has NumPy's [name](DType::name).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`, one byte each.
    Bool,
    /// `u8`
    U8,
    /// `i8`
    I8,
    /// `u16`
    U16,
    /// `i16`
    I16,
    /// `u32`
    U32,
    /// `i32`
    I32,
    /// `u64`
    U64,
    /// `i64`
    I64,
    /// IEEE half precision.
    F16,
    /// bfloat16: the upper half of an `f32`.
    BF16,
    /// `f32`
    F32,
    /// `f64`
    F64,
}

names!(DType, Type, "type" {
    Bool = "bool",
    U8 = "uint8",
    I8 = "int8",
    U16 = "uint16",
    I16 = "int16",
    U32 = "uint32",
    I32 = "int32",
    U64 = "uint64",
    I64 = "int64",
    F16 = "float16",
    BF16 = "bfloat16",
    F32 = "float32",
    F64 = "float64",
});

impl DType {
    /// Bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            DType::Bool | DType::U8 | DType::I8 => 1,
            DType::U16 | DType::I16 | DType::F16 | DType::BF16 => 2,
            DType::U32 | DType::I32 | DType::F32 => 4,
            DType::U64 | DType::I64 | DType::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, DType::F16 | DType::BF16 | DType::F32 | DType::F64)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, DType::I8 | DType::I16 | DType::I32 | DType::I64)
    }

    /// Whether this is an unsigned integer type. `Bool` is not.
    pub const fn is_unsigned_integer(self) -> bool {
        matches!(self, DType::U8 | DType::U16 | DType::U32 | DType::U64)
    }

    /// The type of a total that stays on the device; see [`Element::Total`](crate::Element::Total).
    #[cfg(feature = "reduce")]
    pub(crate) const fn total(self) -> DType {
        match self.lane() {
            Lane::U32 | Lane::U64 => DType::U64,
            Lane::I32 | Lane::I64 => DType::I64,
            Lane::F32 => DType::F32,
            Lane::F64 => DType::F64,
        }
    }

    pub(crate) const fn lane(self) -> Lane {
        match self {
            DType::Bool | DType::U8 | DType::U16 | DType::U32 => Lane::U32,
            DType::I8 | DType::I16 | DType::I32 => Lane::I32,
            DType::F16 | DType::BF16 | DType::F32 => Lane::F32,
            DType::U64 => Lane::U64,
            DType::I64 => Lane::I64,
            DType::F64 => Lane::F64,
        }
    }

    /// The bytes of elements as kernels count on them: a truth value is 0 or 1, where a caller's may be any byte.
    pub(crate) fn normalised(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        match self == DType::Bool && bytes.iter().fold(0, |bits, byte| bits | byte) > 1 {
            true => bytes.iter().map(|&byte| u8::from(byte != 0)).collect(),
            false => bytes.into(),
        }
    }

    /// The least and greatest value of `Bool` or an integer type.
    pub(crate) const fn integer_range(self) -> (i128, i128) {
        let bits = 8 * self.size() as u32;
        match self {
            DType::Bool => (0, 1),
            _ if self.is_signed_integer() => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }
}

/// What an element is in a shader's registers: narrow types are widened to 32 bits, without loss, as they are loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Lane {
    pub(crate) const fn is_wide(self) -> bool {
        matches!(self, Lane::U64 | Lane::I64 | Lane::F64)
    }

    pub(crate) const fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }

    pub(crate) const fn is_signed_integer(self) -> bool {
        matches!(self, Lane::I32 | Lane::I64)
    }
}
