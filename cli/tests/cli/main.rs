//! The command as scripts call it.

mod calc;
mod stats;
mod support;
mod usage;
mod zonal;
