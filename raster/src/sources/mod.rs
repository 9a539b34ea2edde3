//! Rasters, their bands, and what a job takes of them.

pub(crate) mod assemble;
pub(crate) mod band_reader;
#[cfg(feature = "threads")]
pub(crate) mod description;
#[cfg(feature = "threads")]
pub(crate) mod mosaic;
#[cfg(any(unix, windows))]
pub(crate) mod open;
pub(crate) mod raster;
#[cfg(feature = "threads")]
pub(crate) mod source;
