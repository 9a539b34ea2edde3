//! Reductions. Each is an operator, over a domain, to a destination.
//!
//! `table.rs` names the operators, and each has a file in `operators/`. The domain is a whole array, axes or segments.
//! A result goes to the host or stays an array. `gpu/` and `cpu/` run any operator, and `exact/` gives the correctly
//! rounded form of those that have one.

mod along;
mod by_segments;
pub(crate) mod cpu;
pub(crate) mod exact;
pub(crate) mod gpu;
mod lines;
mod operator;
pub(crate) mod operators;
mod results;
mod segments;
mod stats;
mod table;
pub(crate) mod tuning;
mod user;
mod whole;

pub use along::Along;
#[cfg(feature = "scan")]
pub(crate) use lines::Arrangement;
pub(crate) use lines::{Extents, Lines, Role};
pub(crate) use operator::{ExactForm, Operator, Options, Reduction};
#[cfg(feature = "scan")]
pub(crate) use results::laid_out;
#[cfg(feature = "histogram")]
pub(crate) use results::{Domain, along_lines};
pub(crate) use segments::Run;
pub use segments::Segments;
#[cfg(feature = "histogram")]
pub(crate) use segments::{Capacity, Plan, plans};
pub use stats::Grouping;
#[cfg(feature = "histogram")]
pub(crate) use stats::of_arrays;
pub use table::ReductionOp;
#[cfg(feature = "scan")]
pub(crate) use user::placed_by;
pub use user::{WgslReduction, WgslResult};
pub use whole::Reducing;
#[cfg(feature = "vectors")]
pub(crate) use whole::request;
