//! One context among many threads, and things that outlive it.

use std::time::Duration;

use futures_util::FutureExt;
use treefold::{Context, DType, Device, Error, Result, Wait, wgpu};

use super::moments::watched;
use crate::support::{both_sides, request};

#[test]
fn sixteen_threads_share_a_context_and_only_the_failing_call_fails() {
    for ctx in both_sides() {
        let shared = ctx.array(&[1.0f32, 2.0, 3.0, 4.0]).unwrap().reshape([2, 2]).unwrap();
        let work = |thread: u32| -> Result<()> {
            for round in 0..100 {
                let value = thread + round;
                let x = ctx.array(vec![value; 1 + round as usize])?;
                if thread == 3 {
                    assert!(matches!(x.stats().mask(&x).wait(), Err(Error::Type(_))));
                }
                assert_eq!(x.sum().wait()?, u64::from(value * (1 + round)));
                assert_eq!(x.stats().wait()?.mean(), Some(value.into()));

                // Each thread writes its own clone, which the others must never see.
                let mut own = shared.clone();
                own *= value as f32;
                assert_eq!(own.matmul(&shared)?.to_vec().wait()?, [7, 10, 15, 22].map(|sum| (sum * value) as f32));
            }
            Ok(())
        };
        std::thread::scope(|scope| (0..16).for_each(|thread| _ = scope.spawn(move || work(thread).unwrap())));
    }
}

#[test]
fn an_upload_just_after_a_submit_keeps_no_wait_from_ending() {
    let wait_among_uploads = |ctx: Context| {
        let x = ctx.array(&[1u32, 2]).unwrap();
        let (device, queue) = ctx.wgpu_device().unwrap();
        // It takes the device long enough to be still running when the submit before it is done.
        let (size, usage, queue) = (64 << 20, wgpu::BufferUsages::COPY_DST, queue.clone());
        let other =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        let upload = move |moment: String| {
            if moment == "after submit" {
                queue.write_buffer(&other, 0, &vec![1; size as usize]);
            }
        };
        watched(upload, || (ctx.synchronize().wait(), x.sum().wait()))
    };
    for poison in [false, true] {
        let ctx = Context::new(Device::Gpu).poison(poison).wait().unwrap();
        let (sender, ended) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(wait_among_uploads(ctx)));
        assert_eq!(ended.recv_timeout(Duration::from_secs(120)), Ok((Ok(()), Ok(3))));
    }
}

#[test]
fn threads_open_use_and_close_contexts_at_the_same_time() {
    let work = |value: u32| {
        let x = Context::new(Device::Gpu).wait().unwrap().array(&[value]).unwrap();
        assert!(Context::adapters().wait().contains(x.context().device_info()));
        assert_eq!(x.to_vec().wait(), Ok(vec![value]));
    };
    std::thread::scope(|scope| (0..8).for_each(|value| _ = scope.spawn(move || work(value))));
}

#[test]
fn arrays_streams_and_futures_outlive_their_context() {
    for device in [Device::Cpu, Device::Gpu] {
        let ctx = request(device).threads(2).wait().unwrap();
        let x = ctx.array(&[4.0f32, 5.0]).unwrap();
        let unsubmitted = (&x * 2.0).eval().unwrap();
        let matrix = ctx.sparse_coo([1, 2], &[0], &[1], &[3.0f32]).unwrap();
        let mut stream = ctx.stats_stream(DType::F32);
        stream.push(&[1.0f32]).wait().unwrap();
        let mut under_way = x.max();
        let early = (&mut under_way).now_or_never();
        drop(ctx);

        // The last handle goes on another thread than the one that opened the device.
        let later = move || -> Result<()> {
            assert_eq!(early.unwrap_or_else(|| under_way.wait())?, 5.0);
            assert_eq!(unsubmitted.to_vec().wait()?, [8.0, 10.0]);
            stream.push_array(matrix.matmul(x)?, None).wait()?;
            assert_eq!(stream.finish().wait()?.sum(), 16.0);
            Ok(())
        };
        std::thread::spawn(later).join().unwrap().unwrap();
    }
}

#[test]
fn a_context_dropped_with_work_in_flight_leaves_the_adapter_usable() {
    for _ in 0..3 {
        let x = Context::new(Device::Gpu).wait().unwrap().full([1 << 20], 1f32).unwrap();
        assert_eq!(x.get(&[-1]).wait(), Ok(1.0));
        _ = x.stats().now_or_never();
        (&x + 1.0).eval().unwrap();
    }
}
