//! Every kernel, replayed by the interpreter of `checker/`. `docs/checker.md` describes it.
//!
//! These are unit tests of the crate, since only those can stand in for the driver.

mod barriers;
mod cost;
mod coverage;
mod data;
mod interpreter;
mod job;
mod jobs;
mod model;

use std::sync::LazyLock;

use self::interpreter::Replayed;
use self::job::{Jobs, Survey};

/// A test for each family, and the list of all. A family is replayed once, whichever tests ask for it.
macro_rules! families {
    ($($name:ident: $jobs:path,)*) => {
        #[allow(non_camel_case_types)]
        enum Family { $($name),* }

        static SURVEYS: [LazyLock<Survey>; [$(Family::$name),*].len()] = [$(LazyLock::new(|| Jobs::survey($jobs))),*];

        $(#[test]
        fn $name() {
            let Survey { failures, dispatches } = &*SURVEYS[Family::$name as usize];
            assert!(failures.is_empty(), "{}", failures.join("\n\n"));
            assert!(!dispatches.is_empty());
        })*
    };
}

families! {
    views: jobs::arrays::views,
    textures: jobs::textures::textures,
    integers: jobs::operations::integers,
    floats: jobs::operations::floats,
    casts: jobs::operations::casts,
    reduce: jobs::reductions::whole,
    axes: jobs::reductions::axes,
    scans: jobs::scans::scans,
    vectors: jobs::reductions::vectors,
    normalize: jobs::reductions::normalize,
    own_operators: jobs::own_operators::own_operators,
    stats: jobs::statistics::stats,
    segmented: jobs::statistics::segmented,
    histogram: jobs::statistics::histogram,
    indexing: jobs::ordering::indexing,
    sorting: jobs::ordering::sorting,
    distributions: jobs::ordering::distributions,
    filters: jobs::filters::filters,
    resampling: jobs::resampling::resampling,
    gemm: jobs::products::gemm,
    cooperative: jobs::products::cooperative,
    sparse: jobs::products::sparse,
    tunings: jobs::tunings::extremes,
    completion: jobs::runtime::completion,
}

/// The dispatches of all families.
fn all_dispatches() -> impl Iterator<Item = &'static Replayed> {
    SURVEYS.iter().flat_map(|survey| &survey.dispatches)
}
