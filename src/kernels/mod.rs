//! The kernels, a folder for each family.

pub(crate) mod elementwise;
pub(crate) mod gemm;
pub(crate) mod histogram;
pub(crate) mod quantile;
pub(crate) mod reduce;
mod sample;
pub(crate) mod sparse;
pub(crate) mod vectors;

pub(crate) use sample::Sample;
