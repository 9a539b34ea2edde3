//! The caller's indices and values, of a type known at run time.

use half::{bf16, f16};

use crate::array::Host;
use crate::{DType, Element, Error, Result, Scalar};

/// Borrowed offsets, indices or values of a sparse matrix.
///
/// A slice, array or vector of any [`Element`], or of `usize`, converts to it.
#[derive(Debug, Clone, Copy)]
pub struct SparseData<'a> {
    pub(crate) dtype: DType,
    pub(crate) bytes: &'a [u8],
}

impl<'a> SparseData<'a> {
    /// Elements in native byte order, at any alignment.
    pub fn from_bytes(dtype: DType, bytes: &'a [u8]) -> Result<SparseData<'a>> {
        match bytes.len().is_multiple_of(dtype.size()) {
            true => Ok(SparseData { dtype, bytes }),
            false => Err(Error::Shape(format!("{} bytes are no whole number of {dtype} elements", bytes.len()))),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> Scalar {
        match self.dtype {
            DType::Bool => (self.bytes[position] != 0).into(),
            DType::U8 => self.read::<u8>(position),
            DType::I8 => self.read::<i8>(position),
            DType::U16 => self.read::<u16>(position),
            DType::I16 => self.read::<i16>(position),
            DType::U32 => self.read::<u32>(position),
            DType::I32 => self.read::<i32>(position),
            DType::U64 => self.read::<u64>(position),
            DType::I64 => self.read::<i64>(position),
            DType::F16 => self.read::<f16>(position),
            DType::BF16 => self.read::<bf16>(position),
            DType::F32 => self.read::<f32>(position),
            DType::F64 => self.read::<f64>(position),
        }
    }

    #[inline]
    fn read<T: bytemuck::Pod + Into<Scalar>>(&self, position: usize) -> Scalar {
        bytemuck::pod_read_unaligned::<T>(&self.bytes[position * size_of::<T>()..][..size_of::<T>()]).into()
    }

    /// The type in which a matrix keeps these values: the narrowest float type that NumPy would promote them to.
    pub(crate) fn float_type(&self) -> DType {
        match self.dtype {
            float if float.is_float() => float,
            narrow if narrow.size() <= 2 => DType::F32,
            _ => DType::F64,
        }
    }

    /// The elements as indices, each below `limit`. `name` is the argument's, for messages.
    pub(crate) fn indices(&self, name: &str, limit: usize) -> Result<Vec<u32>> {
        if self.dtype.is_float() || self.dtype == DType::Bool {
            return Err(Error::Type(format!("the {name} must be integers, not {}", self.dtype)));
        }
        let mut indices = Host::zeroed_vec::<u32>(self.len())?;
        for (position, checked) in indices.iter_mut().enumerate() {
            let index = self.get(position).to_integer().unwrap_or(-1);
            if !(0..limit as i128).contains(&index) {
                return Err(Error::Shape(format!("{name}[{position}] is {index}, outside 0..{limit}")));
            }
            *checked = index as u32;
        }
        Ok(indices)
    }

    /// The same values in the float type `dtype`.
    pub(crate) fn convert(&self, dtype: DType) -> Result<Host> {
        if self.dtype == dtype {
            return Host::copy_of(self.bytes);
        }
        Host::filled(self.len().saturating_mul(dtype.size()), |bytes| {
            (0..self.len()).for_each(|position| put(bytes, dtype, position, self.get(position).to_f64()));
            Ok(())
        })
    }
}

/// Rounds `value` into an element of the float type `dtype`. `bytes` is aligned for it.
#[inline]
pub(super) fn put(bytes: &mut [u8], dtype: DType, position: usize, value: f64) {
    let value = Scalar::Float(value);
    match dtype {
        DType::F16 => bytemuck::cast_slice_mut::<_, f16>(bytes)[position] = value.cast(),
        DType::BF16 => bytemuck::cast_slice_mut::<_, bf16>(bytes)[position] = value.cast(),
        DType::F32 => bytemuck::cast_slice_mut::<_, f32>(bytes)[position] = value.cast(),
        _ => bytemuck::cast_slice_mut::<_, f64>(bytes)[position] = value.cast(),
    }
}

const USIZE: DType = if size_of::<usize>() == 8 { DType::U64 } else { DType::U32 };

macro_rules! from_slices {
    ($([$($generics:tt)*] $type:ty: $dtype:expr;)*) => {$(
        impl<'a, $($generics)*> From<&'a $type> for SparseData<'a> {
            fn from(elements: &'a $type) -> SparseData<'a> {
                SparseData { dtype: $dtype, bytes: bytemuck::cast_slice(&elements[..]) }
            }
        }
    )*};
}

from_slices! {
    [T: Element] [T]: T::DTYPE;
    [T: Element] Vec<T>: T::DTYPE;
    [T: Element, const N: usize] [T; N]: T::DTYPE;
    [] [usize]: USIZE;
    [] Vec<usize>: USIZE;
    [const N: usize] [usize; N]: USIZE;
}
