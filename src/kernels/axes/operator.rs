//! The operators of the axis kernels, and the types of their results.

use crate::DType;
use crate::gpu::Gpu;
use crate::{Error, Result};

/// What is done to the elements along the reduced axes. Means, spreads and norms take floats only.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Mean,
    Variance,
    Std,
    Euclidean,
    PNorm,
}

/// An operator on elements of one type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub(crate) operator: Operator,
    pub(crate) dtype: DType,
    pub(crate) skip_nan: bool,
}

/// The numbers that some operators take. They are no part of a pipeline's key.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Parameters {
    pub(crate) ddof: u32,
    pub(crate) p: f64,
}

impl Reduction {
    pub(crate) fn result_dtype(self) -> DType {
        match self.operator {
            Operator::ArgMin | Operator::ArgMax => DType::I64,
            Operator::Sum | Operator::Product if !self.dtype.is_float() => self.dtype.total(),
            _ => self.dtype,
        }
    }

    /// Whether it computes with floats, and does not just compare their bits.
    pub(super) fn is_real(self) -> bool {
        let compares = matches!(self.operator, Operator::Min | Operator::Max | Operator::ArgMin | Operator::ArgMax);
        self.dtype.is_float() && !compares
    }

    /// Roughly, for each element.
    pub(crate) fn operations(self) -> u64 {
        match self.operator {
            Operator::Variance | Operator::Std | Operator::PNorm => 32,
            Operator::Product | Operator::Euclidean => 16,
            _ => 4,
        }
    }

    /// Says why the GPU cannot reduce `rows` elements to each result, if it cannot.
    pub(crate) fn check_gpu(self, gpu: &Gpu, rows: usize) -> Result<()> {
        let in_f64 = self.dtype == DType::F64 && self.is_real();
        let lack = if in_f64 && self.operator == Operator::PNorm {
            "no GPU has the float64 powers that a p-norm of float64 or integers needs; cast to float32".into()
        } else if in_f64 && !gpu.caps.f64 {
            "this call computes in float64, which the device lacks; cast to float32".into()
        } else if rows as u64 >= u64::from(u32::MAX) {
            format!("a GPU reduces fewer than {} elements to one result, not {rows}", u32::MAX)
        } else {
            return Ok(());
        };
        Err(Error::Unsupported(lack))
    }
}
