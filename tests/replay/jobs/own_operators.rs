//! A user's function and reduction. The table is indexed by the element, so one that does not count is out of bounds.

use super::*;
use crate::Segments;

const TEXT: &str = "
    const PRIMES = array(2u, 3u, 5u, 7u);
    fn prime(index: u32, factor: u32) -> u32 { return PRIMES[index] * factor; }
    struct State { sum: u32, least: u32, count: u32 }
    fn identity() -> State { return State(0u, 99u, 0u); }
    fn lift(index: u32) -> State { return State(PRIMES[index], index, 1u); }
    fn merge(a: State, b: State) -> State { return State(a.sum + b.sum, min(a.least, b.least), a.count + b.count); }
    fn finish(state: State) -> vec2u { return vec2(state.sum, state.least + state.count); }";

const PRIMES: [u32; 4] = [2, 3, 5, 7];

pub(in crate::replay) fn own_operators(jobs: &mut Jobs) {
    let indices = |ctx: &Context| Data::new(ctx).uniform(U32, &[4998], 0.0..4.9)?.with_nodata(4);
    jobs.exact("a function", move |ctx| {
        let prime = ctx.wgsl_function(TEXT, "prime").wait()?.with_cpu(|at: u32, by: u32| PRIMES[at as usize] * by)?;
        elements(prime.apply((indices(ctx)?, 3))?.filled(0))
    });
    jobs.exact("a reduction on each domain", move |ctx| {
        let (lift, x) = (|at: u32| [PRIMES[at as usize], at, 1], indices(ctx)?);
        let merge = |a: [u32; 3], b: [u32; 3]| [a[0] + b[0], a[1].min(b[1]), a[2] + b[2]];
        let own = ctx.wgsl_reduction(TEXT).wait()?.with_cpu([0, 99, 0], lift, merge, |[a, b, c]| [a, b + c])?;
        let rows = x.reshape([6, 833])?.along([1]).reduce_with(&own);
        // The last quad of these columns holds elements that are none of theirs, and most of their tile is outside them.
        let all = ctx.array([vec![1u32; 21], vec![9; 3]].concat())?;
        let short = all.slice_axis(0, 0..21)?.reshape([7, 3])?.along([0]).reduce_with(&own);
        let segments = x.by_segments(&Segments::from_offsets(&[0, 9, 9, 4990])?).reduce_with(&own);
        Ok([elements(x.reduce_with(&own).to_array())?, elements(rows)?, elements(short)?, elements(segments)?].concat())
    });
}
