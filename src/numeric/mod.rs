//! Element types, ordered keys, exact arithmetic and summaries. Nothing here knows of a device.

mod accumulator;
mod checksum;
mod decimal;
mod dtype;
mod element;
mod exact;
mod key;
mod number;
mod scalar;
mod summary;
#[cfg(feature = "serde")]
mod summary_format;
mod weighted;

pub(crate) use accumulator::{Accumulator, FLOAT_BLOCK, decompose};
pub(crate) use checksum::checksum;
pub(crate) use decimal::parse_f64;
pub use dtype::DType;
pub(crate) use dtype::Lane;
pub(crate) use element::ScalarFor;
pub use element::{Element, Float};
pub(crate) use exact::{Exact, Figure};
pub(crate) use key::{KeyRange, Nodata};
pub(crate) use number::{Number, with_number};
pub use scalar::Scalar;
pub use summary::Summary;
pub use weighted::WeightedSummary;
