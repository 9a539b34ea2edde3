//! What every layer handles: samples, planes and windows of them, and a cache for blocks.

pub(crate) mod buffer;
pub(crate) mod cache;
pub(crate) mod nodata;
pub(crate) mod plane;
pub(crate) mod sample;
pub(crate) mod window;
