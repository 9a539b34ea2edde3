//! The operators. Each file has a reduction's twin, and says what its shader in `shaders/reduce/operators/` needs.

pub(crate) mod extreme;
pub(crate) mod mean;
pub(crate) mod min_max;
pub(crate) mod moments;
pub(crate) mod norm;
pub(crate) mod position;
pub(crate) mod product;
pub(crate) mod sum;

/// What every operator is made of.
mod prelude {
    pub(super) use super::super::cpu::scaled::*;
    pub(super) use super::super::cpu::{Block, Monoid, NOWHERE, State, Wanted, scalar_of, word_of};
    pub(super) use super::super::exact::Terms;
    pub(super) use super::super::gpu::{Field, Text, text};
    pub(super) use super::super::{Options, Reduction};
    pub(super) use crate::cpu::vectorised;
    pub(super) use crate::gpu::include_wgsl;
    pub(super) use crate::numeric::{Lane, Number, Statistic, with_number};
    pub(super) use crate::{DType, DynArray, Element, Error, Result, Scalar};
}

use crate::{DType, DynArray, Result};

/// The elements as floats: integers become `f64`.
fn reals(array: &DynArray) -> Result<DynArray> {
    array.cast_to(if array.dtype().is_float() { array.dtype() } else { DType::F64 })
}
