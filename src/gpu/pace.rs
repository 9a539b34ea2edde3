//! How much work goes into one submit: enough to keep the device full, and too little for a watchdog or a frozen screen.
//!
//! The budget follows the clock, so it may decide only which dispatches share a submit and which workgroups share a
//! dispatch. A cut that changes a result goes by `Capabilities::work_per_submit`, which is fixed.

use std::ops::RangeInclusive;
use std::time::Duration;
#[cfg(not(target_arch = "wasm32"))]
pub(super) use std::time::Instant;

#[cfg(target_arch = "wasm32")]
pub(super) use web_time::Instant;

use super::Gpu;
use crate::task::lock;

/// Reading or writing a byte of device memory, in operations. GPUs do about this many in that time.
pub(crate) const WORK_PER_BYTE: u64 = 8;

const TARGET: Duration = Duration::from_millis(50);
/// One submit vouches for at most this many times its work: its end may have been noticed together with the one before.
const GROWTH: u64 = 4;
/// How far the budget may move from the fixed bound, either way.
const RANGE: u64 = 64;

#[derive(Debug)]
pub(super) struct Pace {
    budget: u64,
    bounds: RangeInclusive<u64>,
    last_end: Option<Instant>,
}

impl Pace {
    pub(super) fn adaptive(work_per_submit: u64) -> Pace {
        Pace { budget: work_per_submit / 4, bounds: work_per_submit / RANGE..=work_per_submit * RANGE, last_end: None }
    }

    pub(super) fn fixed(budget: u64) -> Pace {
        Pace { budget, bounds: budget..=budget, last_end: None }
    }

    /// The time of a much smaller submit is that of a round trip, and says nothing of the device's speed.
    pub(super) fn learns_from(&self, work: u64) -> bool {
        work >= self.budget / 16
    }

    /// Takes in a submit's times. They come in the order of the queue, where each waits for the one before.
    pub(super) fn learn(&mut self, work: u64, submitted: Instant, ended: Instant) {
        let started = self.last_end.replace(ended).map_or(submitted, |last_end| last_end.max(submitted));
        let taken = ended.saturating_duration_since(started);
        let fitting = (work as f64 * TARGET.div_duration_f64(taken)) as u64;
        let vouched = self.budget.max(work.saturating_mul(GROWTH));
        self.budget = fitting.min(vouched).clamp(*self.bounds.start(), *self.bounds.end());
    }
}

impl Gpu {
    /// The work that takes about 50 ms, as far as is known by now. It must never change a result.
    pub(crate) fn work_budget(&self) -> u64 {
        lock(&self.pace).budget
    }

    #[cfg(test)]
    pub(crate) fn fix_work_budget(&self, budget: u64) {
        *lock(&self.pace) = Pace::fixed(budget);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Device, Wait};

    const ROUND_TRIP: f64 = 2e-4;

    /// The seconds of each of some full submits, on a device that does `rate` operations a second.
    fn run(pace: &mut Pace, rate: f64, submits: usize) -> Vec<f64> {
        let submit = |_| {
            let (start, seconds) = (pace.last_end.unwrap_or_else(Instant::now), ROUND_TRIP + pace.budget as f64 / rate);
            pace.learn(pace.budget, start, start + Duration::from_secs_f64(seconds));
            seconds
        };
        (0..submits).map(submit).collect()
    }

    fn is_on_target(seconds: f64) -> bool {
        (0.045..0.055).contains(&seconds)
    }

    #[test]
    fn submits_reach_50_ms_from_a_phone_to_an_h100_and_none_is_long() {
        for (bound, rate) in [(1 << 31, 5e9), (1 << 31, 2e11), (1 << 33, 1e11), (1 << 33, 2e12), (1 << 35, 3e13)] {
            let seconds = run(&mut Pace::adaptive(bound), rate, 10);
            assert!(seconds[5..].iter().copied().all(is_on_target), "{rate}: {seconds:?}");
            assert!(seconds.iter().all(|&seconds| seconds < 0.12), "{rate}: {seconds:?}");
        }
    }

    #[test]
    fn one_slow_submit_is_enough_and_a_stall_is_forgotten() {
        let mut pace = Pace::adaptive(1 << 33);
        run(&mut pace, 2e12, 10);
        assert!(is_on_target(run(&mut pace, 1e11, 2)[1]));
        run(&mut pace, 1.0, 1);
        assert_eq!(pace.budget, 1 << 27);
        assert!(is_on_target(run(&mut pace, 1e11, 5)[4]));
    }

    #[test]
    fn time_in_the_queue_does_not_count_and_ends_noticed_together_mislead_little() {
        let (mut pace, submitted) = (Pace::adaptive(1 << 33), Instant::now());
        let work = pace.budget;
        (1..=20).for_each(|place| pace.learn(work, submitted, submitted + place * TARGET));
        assert_eq!(pace.budget, work);
        (0..20).for_each(|_| pace.learn(work, submitted, submitted + 20 * TARGET));
        assert_eq!(pace.budget, GROWTH * work);
    }

    #[test]
    fn a_device_times_its_large_submits_and_no_small_one() {
        let ctx = Context::new(Device::Gpu).wait().unwrap();
        let gpu = ctx.gpu().unwrap();
        *lock(&gpu.pace) = Pace::adaptive(1 << 26);
        for (bytes, timed) in [(16, false), (1 << 20, true)] {
            gpu.zeroed(bytes).unwrap();
            ctx.synchronize().wait().unwrap();
            assert_eq!(lock(&gpu.pace).last_end.is_some(), timed);
        }
    }
}
