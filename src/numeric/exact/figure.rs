//! A statistic before it is rounded.

use super::Exact;
use crate::DType;

pub(crate) enum Figure {
    /// An infinity, a NaN or another value that an `f64` holds as it is.
    Special(f64),
    Value(Exact),
    /// The square root of this.
    Root(Exact),
}

impl Figure {
    pub(crate) fn root(self) -> Figure {
        if let Figure::Value(square) = self { Figure::Root(square) } else { self }
    }

    pub(crate) fn to_integer(&self) -> Option<i128> {
        if let Figure::Value(value) = self { value.to_integer() } else { None }
    }

    /// The nearest `f64`.
    pub(crate) fn round(&self) -> f64 {
        self.round_for(DType::F64)
    }

    /// An `f64` whose conversion to a float type is the nearest value of that type.
    pub(crate) fn round_for(&self, dtype: DType) -> f64 {
        let (leading, is_negative) = match self {
            Figure::Special(value) => return *value,
            Figure::Value(value) => (value.quotient(&[]), value.negative),
            Figure::Root(square) => (square.quotient(&[]).map(|square| square.root()), false),
        };
        let magnitude = leading.map_or(0.0, |leading| leading.round(dtype != DType::F64));
        if is_negative { -magnitude } else { magnitude }
    }
}
