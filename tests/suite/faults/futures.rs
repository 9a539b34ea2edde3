//! Futures that are dropped half-way, or share their thread.

use std::task::Poll;

use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt, TryFutureExt};
use treefold::{Array, Bins, Context, Device, Result, Segments, Summary, Wait};

use crate::support::gpu;

type Call = fn(&Array<u8>) -> BoxFuture<'static, Result<f64>>;

/// A future of each kind, and what it gives for any number of threes.
const CALLS: [(&str, Call, f64); 10] = [
    ("sum", |x| per_element(x, x.sum().map_ok(|sum| sum as f64)), 3.0),
    ("argmax", |x| x.argmax().map_ok(|index| index as f64).boxed(), 0.0),
    ("dot", |x| per_element(x, x.dot(x).map_ok(|dot| dot as f64)), 9.0),
    ("stats", |x| x.stats().map_ok(|summary| mean(&summary)).boxed(), 3.0),
    ("histogram", |x| per_element(x, x.histogram(Bins::even(1)).map_ok(|bins| bins.counts()[0] as f64)), 1.0),
    ("median", |x| x.median().boxed(), 3.0),
    ("mode", |x| per_element(x, x.mode().map_ok(|mode| mode.count() as f64)), 1.0),
    ("segments", |x| x.segmented_stats(&whole(x)).map_ok(|all| all[0].mean().unwrap()).boxed(), 3.0),
    ("to_vec", |x| x.to_vec().map_ok(|values| the_value(&values)).boxed(), 3.0),
    ("expression", |x| (x + 1).to_vec().map_ok(|values| the_value(&values)).boxed(), 4.0),
];

fn per_element(
    x: &Array<u8>,
    total: impl Future<Output = Result<f64>> + Send + 'static,
) -> BoxFuture<'static, Result<f64>> {
    let len = x.len() as f64;
    total.map_ok(move |total| total / len).boxed()
}

fn mean(summary: &Summary) -> f64 {
    summary.mean().unwrap()
}

fn whole(x: &Array<u8>) -> Segments {
    Segments::from_offsets(&[0, x.len()]).unwrap()
}

fn the_value(values: &[u8]) -> f64 {
    assert!(values[1..] == values[..values.len() - 1]);
    values[0].into()
}

/// Threes, enough for several steps of one CPU thread, or for a wait on a GPU.
fn threes(device: Device) -> Array<u8> {
    let ctx = Context::new(device).threads(1).wait().unwrap();
    ctx.array(vec![3; if device == Device::Cpu { 18 << 20 } else { 2 << 20 }]).unwrap()
}

/// Drops the future the `nth` time that it would wait, unless it has ended by then.
fn unless_it_waits<F: Future + Unpin>(nth: usize, mut future: F) -> Option<F::Output> {
    let mut waits = 0;
    std::future::poll_fn(|cx| match future.poll_unpin(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => {
            waits += 1;
            if waits == nth { Poll::Ready(None) } else { Poll::Pending }
        }
    })
    .wait()
}

#[test]
fn a_future_dropped_at_any_wait_leaves_the_context_as_it_was() {
    for device in [Device::Cpu, Device::Gpu] {
        let x = threes(device);
        let held = x.context().counters().bytes_in_use;
        let mut dropped = 0;
        for (name, call, expected) in CALLS {
            let (waits, outcome) = (1..).find_map(|nth| Some((nth - 1, unless_it_waits(nth, call(&x))?))).unwrap();
            assert_eq!(outcome, Ok(expected), "{name} on {device}");
            assert_eq!(x.context().counters().bytes_in_use, held, "{name} on {device}");
            dropped += waits;
        }
        assert!(dropped >= CALLS.len() / 2, "{device}: only {dropped} futures waited");
    }
}

#[test]
fn futures_awaited_together_each_get_their_own_answer_though_one_is_dropped() {
    let ctx = gpu();
    let sum = |value: u32| ctx.array(vec![value; 300_000]).unwrap().sum();
    for _ in 0..3 {
        let mut sums: Vec<_> = (0..32).map(sum).collect();
        let mut dropped = sum(1000);
        _ = (&mut dropped).now_or_never();
        let later = sums.split_off(16);
        let (first, second) = (join_all(sums), async {
            drop(dropped);
            join_all(later).await
        });
        let (first, second) = futures_util::future::join(first, second).wait();
        assert_eq!([first, second].concat(), (0..32).map(|value| Ok(value * 300_000)).collect::<Vec<_>>());
    }
}

/// The job's result, and the turns that another task had meanwhile on tokio's single-threaded runtime.
fn with_bystander<T: Send + 'static>(job: impl Future<Output = T> + Send + 'static) -> (T, usize) {
    let bystander = async {
        let job = tokio::spawn(job);
        let mut turns = 0;
        while !job.is_finished() {
            // Unlike tokio's own yield, this takes its place in the queue at once.
            tokio::spawn(async {}).await.unwrap();
            turns += 1;
        }
        (job.await.unwrap(), turns)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { tokio::spawn(bystander).await.unwrap() })
}

#[test]
fn long_jobs_on_the_cpu_let_a_single_threaded_runtime_run_other_tasks() {
    let x = threes(Device::Cpu);
    // A job that holds the thread to its end leaves the bystander one turn.
    assert_eq!(with_bystander(async {}).1, 1);
    for (name, call, expected) in CALLS {
        let (outcome, turns) = with_bystander(call(&x));
        assert_eq!(outcome, Ok(expected), "{name}");
        assert!(turns >= 3, "{name} left {turns} turns");
    }
}

#[test]
fn a_long_job_on_the_gpu_lets_a_single_threaded_runtime_run_other_tasks() {
    let ones = gpu().full([512, 512], 1f32).unwrap();
    let job = async move {
        let power = (0..3).try_fold(ones.clone(), |power, _| power.matmul(&ones))?;
        power.stats().await.map(|summary| mean(&summary))
    };
    let (outcome, turns) = with_bystander(job);
    assert_eq!(outcome, Ok(512f64.powi(3)));
    assert!(turns >= 10, "the job left {turns} turns");
}
