//! Lost devices, dropped futures, many threads and long runs.

use futures_util::FutureExt;
use futures_util::future::join_all;
use treefold::{Context, DType, Device, Error, Wait};

use crate::support::{both_sides, gpu, request};

#[test]
fn losing_the_device_at_any_stage_is_an_error_and_a_new_context_works() {
    let values = vec![1f32; 3 << 20];
    let losses: [fn(&Context); 2] = [Context::destroy, |ctx| ctx.wgpu_device().unwrap().0.destroy()];
    for (stage, lose) in (0..5).flat_map(|stage| losses.map(|lose| (stage, lose))) {
        let ctx = request(Device::Gpu).wait().unwrap();
        let reach = |now| (now == stage).then(|| lose(&ctx));
        let job = || {
            reach(0);
            let x = ctx.array(&values)?;
            reach(1);
            let total = x.sum().to_array()?;
            reach(2);
            let mut stream = ctx.stats_stream(DType::F32);
            stream.push(&values).wait()?;
            reach(3);
            let summary = stream.finish().wait()?;
            let mut reading = Box::pin(total.to_vec());
            let early = (&mut reading).now_or_never();
            reach(4);
            // A result that came before the loss is good; the next read is not.
            assert!(early.is_none_or(|early| early == Ok(vec![summary.sum() as f32])) || stage < 4);
            x.to_vec().wait()
        };
        let outcome = job().map(|values| values.len());
        assert!(matches!(outcome, Err(Error::DeviceLost(_))), "stage {stage}: {outcome:?}");
    }
    assert_eq!(request(Device::Gpu).wait().unwrap().array(&values).unwrap().sum().wait(), Ok(values.len() as f64));
}

#[test]
fn a_read_in_flight_gives_its_answer_or_the_loss_and_never_zeros() {
    let ctx = request(Device::Gpu).wait().unwrap();
    let x = ctx.array(vec![1f32; 8 << 20]).unwrap();
    let mut summary = x.stats();
    let early = (&mut summary).now_or_never();
    ctx.wgpu_device().unwrap().0.destroy();
    match early.unwrap_or_else(|| summary.wait()) {
        Ok(summary) => assert_eq!(summary.sum(), f64::from(8 << 20)),
        Err(error) => assert!(matches!(error, Error::DeviceLost(_)), "{error}"),
    }
}

#[test]
fn sixteen_threads_share_a_context_and_only_the_failing_call_fails() {
    for ctx in both_sides() {
        std::thread::scope(|scope| {
            for thread in 0..16u32 {
                scope.spawn(move || {
                    for call in 0..200 {
                        let x = ctx.array(vec![thread + call; 1 + call as usize]).unwrap();
                        if thread == 3 {
                            assert!(matches!(x.stats().mask(&x).wait(), Err(Error::Type(_))));
                        }
                        assert_eq!(x.sum().wait(), Ok(u64::from((thread + call) * (1 + call))));
                    }
                });
            }
        });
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

#[test]
fn arrays_outlive_their_context() {
    let x = request(Device::Gpu).wait().unwrap().array(&[4i8, 5]).unwrap();
    assert_eq!(x.sum().wait(), Ok(9));
}

#[test]
fn exhausted_memory_is_an_error_and_the_context_goes_on() {
    for ctx in both_sides() {
        let outcome = ctx.zeros::<u8>([1 << 30, 1 << 30]);
        assert!(matches!(outcome, Err(Error::OutOfMemory(_) | Error::TooLarge(_))), "{outcome:?}");
        assert_eq!(ctx.array(&[1u8, 2]).unwrap().sum().wait(), Ok(3));
    }
}

#[test]
fn a_long_job_lets_a_single_threaded_runtime_run_other_tasks() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for device in [Device::Cpu, Device::Gpu] {
        let ctx = Context::new(device).threads(1).wait().unwrap();
        let x = ctx.array(vec![3u8; 64 << 20]).unwrap();
        let turns = runtime.block_on(async {
            let job = tokio::spawn(x.stats());
            let bystander = tokio::spawn(async move {
                let mut turns = 0;
                while !job.is_finished() {
                    // Unlike tokio's own yield, this takes its place in the queue at once.
                    tokio::spawn(async {}).await.unwrap();
                    turns += 1;
                }
                assert_eq!(job.await.unwrap().unwrap().mean(), Some(3.0));
                turns
            });
            bystander.await.unwrap()
        });
        assert!(turns >= 2, "{device}: the job held the thread");
    }
}
