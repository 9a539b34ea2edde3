//! Where and in what pieces a call runs: sources, sinks, the cutter, calls and requests. Nothing here knows a family.

mod anchor;
mod call;
mod cut;
mod eval;
#[cfg(feature = "reduce")]
mod fold;
mod placed;
mod recorded;
#[cfg(feature = "reduce")]
mod request;
mod snapshot;
mod source;
mod sweep;
#[cfg(any(feature = "reduce", feature = "gemm"))]
mod tuning;
mod write;

pub(crate) use anchor::{end_recording, fail_recording};
#[cfg(feature = "gemm")]
pub(crate) use call::Body;
pub(crate) use call::{Call, Target};
#[cfg(feature = "gemm")]
pub(crate) use cut::cut_at;
pub(crate) use cut::{CUT_ALIGNMENT, Region, bytes_to_bind, cut};
#[cfg(any(feature = "scan", feature = "vectors"))]
pub(crate) use eval::beside_two_bindings;
#[cfg(feature = "reduce")]
pub(crate) use eval::fitted_source;
pub(crate) use eval::{evaluate_largest, fit_together};
#[cfg(feature = "reduce")]
pub(crate) use fold::Fold;
pub(crate) use placed::Placed;
#[cfg(feature = "reduce")]
pub(crate) use placed::later;
pub(crate) use recorded::admit_inputs;
#[cfg(feature = "reduce")]
pub use request::Request;
#[cfg(feature = "reduce")]
pub(crate) use request::{Subject, subject_options};
pub(crate) use source::*;
pub(crate) use sweep::Sweep;
#[cfg(any(feature = "gemm", feature = "tune"))]
pub(crate) use tuning::Tunable;
#[cfg(any(feature = "reduce", feature = "gemm"))]
pub(crate) use tuning::TunedChoice;
#[cfg(feature = "gemm")]
pub(crate) use tuning::is_power_of_two_in;
#[cfg(feature = "reduce")]
pub(crate) use write::scratch_copy;
#[cfg(any(feature = "wgpu-31", feature = "sort"))]
pub(crate) use write::write_sweep;
pub(crate) use write::{write, write_whole};
