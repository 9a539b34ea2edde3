//! An interpreter of WGSL compute shaders that finds the faults which a software driver hides. `docs/checker.md`
//! describes what it checks and how treefold's kernels reach it.
//!
//! `lower` turns naga's IR into the flat scalar `code` of one invocation, and `run` steps subgroups through that.

mod arithmetic;
mod code;
mod finding;
mod lower;
mod run;
#[cfg(test)]
mod tests;

pub use code::{Exemption, Program};
pub use finding::{Fault, Finding};
pub use run::{Counts, Schedule};
