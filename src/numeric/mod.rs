//! Element types, ordered keys, exact arithmetic and summaries. Nothing here knows of a device.

#[cfg(feature = "reduce")]
mod accumulator;
mod checksum;
#[cfg(any(feature = "sparse", all(feature = "reduce", feature = "serde")))]
mod decimal;
mod dtype;
mod element;
#[cfg(feature = "reduce")]
mod exact;
mod key;
mod number;
#[cfg(feature = "histogram")]
mod running;
mod scalar;
#[cfg(feature = "reduce")]
mod statistic;
#[cfg(feature = "reduce")]
mod summary;
#[cfg(all(feature = "reduce", feature = "serde"))]
mod summary_format;
#[cfg(feature = "reduce")]
mod weighted;

#[cfg(feature = "reduce")]
pub(crate) use accumulator::{Accumulator, decompose};
pub(crate) use checksum::checksum;
#[cfg(any(feature = "sparse", all(feature = "reduce", feature = "serde")))]
pub(crate) use decimal::parse_f64;
pub use dtype::DType;
pub(crate) use dtype::Lane;
pub(crate) use element::ScalarFor;
pub use element::{Element, Float};
#[cfg(feature = "reduce")]
pub(crate) use exact::{Exact, Figure};
pub(crate) use key::{KeyRange, Nodata};
pub(crate) use number::{Number, with_number};
#[cfg(feature = "histogram")]
pub use running::RunningSummary;
pub use scalar::Scalar;
#[cfg(feature = "reduce")]
pub(crate) use statistic::Statistic;
#[cfg(feature = "reduce")]
pub use summary::Summary;
#[cfg(feature = "reduce")]
pub use weighted::WeightedSummary;

/// The most values that an exact accumulator takes at once. Two such blocks fit any L1 cache.
pub(crate) const FLOAT_BLOCK: usize = 1024;
