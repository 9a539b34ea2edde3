//! The kernels, a folder for each family.

#[cfg(feature = "histogram")]
pub(crate) mod distribution;
#[cfg(any(feature = "filter", feature = "resample"))]
pub(crate) mod edge;
pub(crate) mod elementwise;
#[cfg(feature = "filter")]
pub(crate) mod filter;
#[cfg(feature = "gemm")]
pub(crate) mod gemm;
#[cfg(feature = "histogram")]
pub(crate) mod histogram;
#[cfg(feature = "sort")]
pub(crate) mod index;
#[cfg(feature = "histogram")]
pub(crate) mod quantile;
#[cfg(feature = "reduce")]
pub(crate) mod reduce;
#[cfg(feature = "resample")]
pub(crate) mod resample;
#[cfg(feature = "reduce")]
mod sample;
#[cfg(feature = "scan")]
pub(crate) mod scan;
#[cfg(feature = "sort")]
pub(crate) mod sort;
#[cfg(feature = "sparse")]
pub(crate) mod sparse;
#[cfg(feature = "wgpu-31")]
mod texture;
#[cfg(feature = "vectors")]
pub(crate) mod vectors;
#[cfg(feature = "sort")]
mod visitor;

#[cfg(feature = "reduce")]
pub(crate) use sample::Sample;
