//! Where and in what pieces a call runs: sources, sinks, the cutter, calls and requests. Nothing here knows a family.

mod call;
mod cut;
mod eval;
mod fold;
mod placed;
mod request;
mod source;
mod sweep;
mod tuning;
mod write;

pub(crate) use call::{Body, Call, Target};
pub(crate) use cut::{CUT_ALIGNMENT, Region, bytes_to_bind, cut, cut_at};
pub(crate) use eval::{evaluate_largest, fit_together, fitted_source};
pub(crate) use fold::Fold;
pub(crate) use placed::{Placed, later};
pub use request::Request;
pub(crate) use request::{Subject, subject_options};
pub(crate) use source::*;
pub(crate) use sweep::Sweep;
pub(crate) use tuning::{Tunable, TunedChoice, is_power_of_two_in};
pub(crate) use write::{write, write_whole};
