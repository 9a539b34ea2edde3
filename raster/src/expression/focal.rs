//! Statistics of the square around each pixel, on the crate's filters.

use treefold::{DType, DynArray, Filter, Focal, ReductionOp, Result, Wait};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Statistic {
    Mean,
    Sum,
    Min,
    Max,
    Std,
    Median,
    Majority,
}

impl Statistic {
    pub const ALL: [Self; 7] = [Self::Mean, Self::Sum, Self::Min, Self::Max, Self::Std, Self::Median, Self::Majority];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "focal_mean",
            Self::Sum => "focal_sum",
            Self::Min => "focal_min",
            Self::Max => "focal_max",
            Self::Std => "focal_std",
            Self::Median => "focal_median",
            Self::Majority => "focal_majority",
        }
    }

    /// Whether its cost grows with the area of the square.
    pub fn visits_all(self) -> bool {
        matches!(self, Self::Std | Self::Median | Self::Majority)
    }

    /// Of the squares of this side that lie within `values`.
    pub fn apply(self, values: &DynArray, side: usize, dtype: DType) -> Result<DynArray> {
        let op: Focal = match self {
            Self::Mean => ReductionOp::Mean.into(),
            Self::Sum => ReductionOp::Sum.into(),
            Self::Min => ReductionOp::Min.into(),
            Self::Max => ReductionOp::Max.into(),
            Self::Std => ReductionOp::Std.into(),
            Self::Median => Focal::Median,
            Self::Majority => Focal::Majority,
        };
        // A deviation is rounded otherwise without a mask, which only some windows could lose.
        let values = if self == Self::Std { values.with_mask(values.has_value()?)? } else { simplified(values)? };
        within(values.focal(op, side), dtype)
    }
}

/// The means by Gaussian weights of the squares that lie within `values`.
pub(super) fn gaussian(values: &DynArray, sigma: f64, dtype: DType) -> Result<DynArray> {
    within(simplified(values)?.gaussian(sigma), dtype)
}

fn within(filter: Filter, dtype: DType) -> Result<DynArray> {
    filter.inside().map(|results| results.cast_to(dtype))
}

/// Without its mask if that hides nothing, which halves a filter's work. To ask a GPU would take longer.
fn simplified(values: &DynArray) -> Result<DynArray> {
    if !values.is_masked() {
        return Ok(values.clone());
    }
    let (mask, values) = (values.has_value()?.eval()?, values.unmasked());
    if !mask.is_on_gpu() && mask.count_nonzero().wait()? == values.len() as u64 {
        Ok(values)
    } else {
        values.with_mask(mask)
    }
}
