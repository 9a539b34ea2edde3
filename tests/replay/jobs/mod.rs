//! The calls that reach each kernel. Their sizes are odd, and just large enough for several workgroups.

pub(super) mod arrays;
pub(super) mod filters;
pub(super) mod operations;
pub(super) mod ordering;
pub(super) mod own_operators;
pub(super) mod products;
pub(super) mod reductions;
pub(super) mod resampling;
pub(super) mod runtime;
pub(super) mod scans;
pub(super) mod statistics;
pub(super) mod textures;
pub(super) mod tunings;

use super::data::{Data, elements, single};
use super::job::{Figures, Job, Jobs};
use super::model::Model::{self, *};
use crate::DType::*;
use crate::exec::{Tunable, TunedChoice};
use crate::{Context, Wait};

/// Beyond a `Plain` binding for 32-bit types.
const LEN: usize = 20_011;

/// Calls `add` for each of the tuner's candidates for a tuned choice.
fn for_each_candidate<T: Tunable>(
    jobs: &mut Jobs,
    tuned: &TunedChoice<T>,
    model: Model,
    add: impl Fn(&mut Jobs) -> &mut Job,
) {
    for candidate in (tuned.alternatives)(model.open().gpu().expect("it was asked for")) {
        add(jobs).on(&[model]).tuned(tuned.name, candidate.record());
    }
}
