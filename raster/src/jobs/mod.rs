//! What is done with a source.

pub(crate) mod calc;
pub(crate) mod stats;
#[cfg(feature = "zones")]
pub(crate) mod zones;
