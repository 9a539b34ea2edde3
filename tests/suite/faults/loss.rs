//! A device lost at any moment. The moments are the crate's `tracing` spans and events, and its waits.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::pin::pin;
use std::rc::Rc;

use treefold::{Context, CostModel, DType, Device, Error, Result, Wait};

use super::moments::{reach, watched};
use crate::support::request;

fn wait<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    std::future::poll_fn(|cx| {
        let outcome = future.as_mut().poll(cx);
        if outcome.is_pending() {
            reach("waiting".into());
        }
        outcome
    })
    .wait()
}

/// Uploads and reads back in more than one piece, with kernels between. Whatever result comes must be right.
fn job(ctx: &Context, values: &[u32]) -> Result<()> {
    let x = ctx.array(values)?;
    let next = wait((&x + 1).to_vec())?;
    assert!(next.iter().zip(values).all(|(next, value)| *next == value + 1));
    let mut stream = ctx.stats_stream(DType::U32);
    wait(stream.push(&values[..40_000]))?;
    assert_eq!(wait(stream.finish())?.mean(), Some(19_999.5));
    wait(ctx.synchronize())
}

/// Runs the job on a new context, which loses its device at the `nth` wait, or else at the `nth` other moment.
/// Returns the moment, if the job got that far.
fn lose_at(nth: usize, among_waits: bool, ctx: Context, lose: fn(&Context), values: &[u32]) -> Option<String> {
    let lost_at = Rc::new(RefCell::new(None));
    let (victim, witness, mut passed) = (ctx.clone(), lost_at.clone(), 0..);
    let watcher = move |moment: String| {
        if (moment == "waiting") == among_waits && passed.next() == Some(nth) {
            lose(&victim);
            witness.replace(Some(moment));
        }
    };
    let outcome = watched(watcher, || job(&ctx, values));
    let Some(moment) = lost_at.take() else {
        assert_eq!(outcome, Ok(()), "a new context after {nth} losses");
        return None;
    };
    assert!(matches!(outcome, Ok(()) | Err(Error::DeviceLost(_))), "moment {nth}, {moment}: {outcome:?}");
    let later = ctx.array(&[1u8]).and_then(|x| x.to_vec().wait());
    assert!(matches!(later, Err(Error::DeviceLost(_))), "after moment {nth}, {moment}: {later:?}");
    Some(moment)
}

fn lose_at_every_moment(open: fn() -> Context, lose: fn(&Context)) {
    let values: Vec<u32> = (0..(2 << 20) + 1000).collect();
    let sweep = |among_waits| -> BTreeSet<String> {
        (0..).map_while(|nth| lose_at(nth, among_waits, open(), lose, &values)).collect()
    };
    let tried = sweep(false);
    for stage in ["upload", "compile", "submit", "read back"] {
        assert!(["before", "after"].iter().all(|edge| tried.contains(&format!("{edge} {stage}"))), "{tried:?}");
    }
    assert!(tried.contains("dispatch"), "{tried:?}");
    // On a busy machine the device may be done each time before the job comes to wait.
    assert!((0..100).any(|_| !sweep(true).is_empty()), "the job never waited");
}

fn own() -> Context {
    Context::new(Device::Gpu).wait().unwrap()
}

fn behind_its_back(ctx: &Context) {
    ctx.wgpu_device().unwrap().0.destroy();
}

#[test]
fn a_context_destroyed_at_any_moment_says_so_and_a_new_one_works() {
    lose_at_every_moment(own, Context::destroy);
}

#[test]
fn a_device_lost_at_any_moment_says_so_and_a_new_context_works() {
    lose_at_every_moment(own, behind_its_back);
}

#[test]
fn the_callers_device_lost_at_any_moment_says_so_without_a_callback() {
    let adopted = || {
        let (device, queue) = own().wgpu_device().map(|(device, queue)| (device.clone(), queue.clone())).unwrap();
        Context::from_wgpu(device, queue).unwrap()
    };
    lose_at_every_moment(adopted, behind_its_back);
}

#[test]
fn under_auto_the_data_that_the_host_holds_outlives_the_device() {
    let ctx = request(Device::Auto).cost_model(CostModel::default()).wait().unwrap();
    let x = ctx.array(vec![7u16; 1000]).unwrap();
    x.upload().wait().unwrap();
    assert!(x.is_on_gpu());
    ctx.destroy();
    assert_eq!(x.to_vec().wait(), Ok(vec![7; 1000]));
}
