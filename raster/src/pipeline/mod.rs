//! How the windows of a source reach the kernels: on which threads and device, and in how much memory.

pub(crate) mod coarsening;
pub(crate) mod job;
pub(crate) mod placement;
pub(crate) mod reader;
pub(crate) mod trailing;
