//! The kernels, a folder for each family, and what they share.

pub(crate) mod axes;
mod fold;
pub(crate) mod gemm;
pub(crate) mod histogram;
mod knob;
pub(crate) mod level1;
mod make;
pub(crate) mod map;
pub(crate) mod quantile;
pub(crate) mod reduce;
mod sample;
mod schedule;
pub(crate) mod segmented;
pub(crate) mod sparse;
pub(crate) mod stats;
mod sweep;

pub(crate) use fold::Fold;
pub(crate) use knob::{Knob, Tunable};
pub(crate) use sample::{Sample, sample_options};
pub(crate) use schedule::{Call, Target};
pub(crate) use sweep::Sweep;
