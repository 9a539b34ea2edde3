//! What is done with a source.

pub(crate) mod calc;
pub(crate) mod preview;
pub(crate) mod stats;
mod target;
#[cfg(feature = "zones")]
pub(crate) mod zones;
