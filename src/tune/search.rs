//! Trying the candidates within a budget.

use std::time::Duration;
#[cfg(not(target_arch = "wasm32"))]
use std::time::Instant;

#[cfg(target_arch = "wasm32")]
use web_time::Instant;

use super::workload::{self, Problem, Workload};
use super::{TuneProgress, TunedKernel};
use crate::context::Tunings;
use crate::exec::{Tunable, TunedChoice};
use crate::gpu::Gpu;
use crate::kernels;
use crate::{Context, CostModel, Device, Error, Result};

/// A candidate must be this much faster than the built-in choice, or noise would decide.
const MARGIN: f64 = 1.03;
/// Each candidate is run for about this long, and at least `MIN_RUNS` times.
const TIMING: Duration = Duration::from_millis(150);
const MIN_RUNS: usize = 3;

/// A tuned choice without its type. The first candidate is the built-in one.
struct Contest {
    name: &'static str,
    problem: Problem,
    /// The record and the Rust source of each.
    candidates: Vec<(Vec<u32>, String)>,
}

impl Contest {
    fn new<T: Tunable>(gpu: &Gpu, tuned: &TunedChoice<T>, problem: Problem) -> Contest {
        let built_in = (tuned.built_in)(gpu);
        let is_worth_trying =
            |other: &T| other.record() != built_in.record() && T::checked(&other.record(), built_in, gpu).is_some();
        let others = (tuned.alternatives)(gpu).into_iter().filter(is_worth_trying);
        let candidates = [built_in].into_iter().chain(others).map(|choice| (choice.record(), format!("{choice:?}")));
        Contest { name: tuned.name, problem, candidates: candidates.collect() }
    }
}

pub(super) async fn search(
    context: &Context,
    budget: Duration,
    observer: &(dyn Fn(&TuneProgress) + Send + Sync),
) -> Result<(Vec<TunedKernel>, Tunings)> {
    let began = Instant::now();
    context.opened_gpu()?;
    // The caller's context may be in use, so the candidates run in one of their own.
    let trial = context.sibling(false)?;
    let gpu = trial.gpu()?;
    let contests = [
        Contest::new(gpu, &kernels::reduce::tuning::FLAT, workload::sum),
        Contest::new(gpu, &kernels::reduce::tuning::EXACT, workload::stats),
        #[cfg(feature = "gemm")]
        Contest::new(gpu, &kernels::gemm::tuning::LARGE_TILE, super::products::dense),
        #[cfg(feature = "sparse")]
        Contest::new(gpu, &kernels::sparse::tuning::SHAPES, super::products::sparse),
    ];
    // A build with more families may have stored others.
    let (mut kernels, mut records) = (Vec::new(), gpu.all_tuned());
    records.retain(|(name, _)| contests.iter().all(|contest| contest.name != name));
    for (index, contest) in contests.iter().enumerate() {
        // An equal share of what is left, with one more kept for the cost model.
        let share = budget.saturating_sub(began.elapsed()) / (contests.len() - index + 1) as u32;
        let progress = |done: f64| {
            observer(&TuneProgress { kernel: contest.name, fraction: (index as f64 + done) / contests.len() as f64 })
        };
        let (kernel, winner) = hold(&trial, contest, share, &progress).await?;
        records.extend((winner > 0).then(|| (contest.name.into(), contest.candidates[winner].0.clone())));
        kernels.push(kernel);
    }
    gpu.set_tuned(records.clone());
    observer(&TuneProgress { kernel: "auto", fraction: 1.0 });
    Ok((kernels, Tunings { records, cost: measure_costs(&trial, context.cost_model()).await? }))
}

/// Runs one contest, and gives the position of its winner too.
async fn hold(
    trial: &Context,
    contest: &Contest,
    share: Duration,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<(TunedKernel, usize)> {
    let began = Instant::now();
    let workload = (contest.problem)(trial, Workload::scale(trial)?)?;
    let mut times = Vec::new();
    for (record, _) in &contest.candidates {
        if times.iter().any(Option::is_some) && began.elapsed() > share {
            break;
        }
        progress(times.len() as f64 / contest.candidates.len() as f64);
        trial.gpu()?.set_tuned(vec![(contest.name.into(), record.clone())]);
        times.push(match checked_time(&workload).await {
            Err(error @ Error::DeviceLost(_)) => return Err(error),
            outcome => {
                outcome.inspect_err(|error| tracing::warn!(kernel = contest.name, %error, "rejecting a candidate")).ok()
            }
        });
    }
    let (winner, best_time) = winner(&times)
        .ok_or_else(|| Error::Driver(format!("no candidate of `{}` gave the right answer", contest.name)))?;
    let kernel = TunedKernel {
        kernel: contest.name,
        choice: contest.candidates[winner].1.clone(),
        built_in_time: times[0],
        best_time,
        tried: times.len(),
        rejected: times.iter().filter(|time| time.is_none()).count(),
    };
    Ok((kernel, winner))
}

/// The fastest of the candidates that have a time, with the margin in favour of the first.
fn winner(times: &[Option<Duration>]) -> Option<(usize, Duration)> {
    let timed = times.iter().enumerate().filter_map(|(index, time)| Some((index, (*time)?)));
    timed.min_by_key(|&(index, time)| if index == 0 { time } else { time.mul_f64(MARGIN) })
}

async fn checked_time(workload: &Workload) -> Result<Duration> {
    let job = workload.checked_job().await?;
    best_time(|| job.run()).await
}

async fn best_time<F: Future<Output = Result<()>>>(run: impl Fn() -> F) -> Result<Duration> {
    let (began, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < MIN_RUNS || began.elapsed() < TIMING {
        let start = Instant::now();
        run().await?;
        best = best.min(start.elapsed());
        runs += 1;
    }
    // A browser's clock may be too coarse to tick at all.
    Ok(best.max(began.elapsed() / runs as u32 / 4))
}

/// The rates of arithmetic stay as `before` has them if there is no GEMM to time.
async fn measure_costs(trial: &Context, before: CostModel) -> Result<CostModel> {
    let (cpu, scale) = (Context::new(Device::Cpu).await?, Workload::scale(trial)?);
    let core = Context::new(Device::Cpu).threads(1).await?;
    let round_trip = checked_time(&workload::sum(trial, 1024)?).await?;
    // What is left of a problem's time once the round trip is taken off, as a rate.
    let rate = async |context: &Context, problem: Problem, scale: usize| {
        let workload = problem(context, scale)?;
        let time = checked_time(&workload).await?;
        let overhead = if context.device() == Device::Gpu { round_trip.min(time / 2) } else { Duration::ZERO };
        Ok::<_, Error>(workload.amount / (time - overhead).as_secs_f64())
    };
    let bytes = vec![1u8; scale];
    let upload = best_time(|| async {
        trial.array(&bytes)?;
        trial.synchronize().await
    });
    let (upload, mut staging) = (upload.await?, Duration::MAX);
    for _ in 0..MIN_RUNS {
        let start = Instant::now();
        trial.array(&bytes)?;
        staging = staging.min(start.elapsed());
        trial.synchronize().await?;
    }
    // The two overlap, so their times are parts of the whole upload's.
    let staging = staging.clamp(upload / 8, upload * 7 / 8);
    #[cfg(feature = "gemm")]
    let before = CostModel {
        core_throughput: rate(&core, super::products::dense, scale.min(1 << 20)).await?,
        gpu_throughput: rate(trial, super::products::dense, scale).await?,
        cpu_throughput: rate(&cpu, super::products::dense, scale.min(1 << 22)).await?,
        ..before
    };
    Ok(CostModel {
        // Drivers keep compiled kernels on disk, so timing a set-up here would flatter it.
        opening: CostModel::default().opening,
        compiling: CostModel::default().compiling,
        round_trip: round_trip.as_secs_f64(),
        staging_rate: scale as f64 / staging.as_secs_f64(),
        transfer_rate: scale as f64 / (upload - staging).as_secs_f64(),
        core_bandwidth: rate(&core, workload::sum, scale.min(1 << 24)).await?,
        gpu_bandwidth: rate(trial, workload::sum, scale).await?,
        cpu_bandwidth: rate(&cpu, workload::sum, scale.min(1 << 24)).await?,
        ..before
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_winner_needs_a_right_answer_and_a_margin() {
        let position = |millis: &[Option<u64>]| {
            winner(&millis.iter().map(|time| time.map(Duration::from_millis)).collect::<Vec<_>>()).map(|best| best.0)
        };
        assert_eq!(position(&[Some(100), Some(99), None]), Some(0));
        assert_eq!(position(&[Some(100), None, Some(90), Some(80)]), Some(3));
        assert_eq!(position(&[None, Some(500)]), Some(1));
        assert_eq!(position(&[None, None]), None);
    }
}
