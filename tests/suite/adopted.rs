//! A context's options on the caller's device.

use std::time::Duration;

use treefold::{Context, ContextRequest, DType, Device, DeviceClass, Error, Limits, Result, Wait, wgpu};

use crate::support::{random_bits, request, rng};

/// With all of the adapter's limits, and those of `features` that it has.
fn callers_device(features: wgpu::Features) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = instance.request_adapter(&Default::default()).wait().unwrap();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & features,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    adapter.request_device(&descriptor).wait().unwrap()
}

fn adopting((device, queue): &(wgpu::Device, wgpu::Queue)) -> ContextRequest {
    request(Device::Gpu).wgpu_device(device.clone(), queue.clone())
}

#[test]
fn lower_limits_hold() -> Result<()> {
    let callers = callers_device(wgpu::Features::empty());
    let (whole, tiny) = (adopting(&callers).wait()?, adopting(&callers).limits(Limits::Tiny).wait()?);
    assert_eq!(tiny.wgpu_device(), Some((&callers.0, &callers.1)));
    let values: Vec<u32> = random_bits(&mut rng(1), 100_000);
    for ctx in [&whole, &tiny] {
        assert_eq!(ctx.array(&values)?.sum().wait()?, values.iter().copied().map(u64::from).sum::<u64>());
    }
    assert!(tiny.counters().dispatches > whole.counters().dispatches);
    assert!(whole.array(vec![0u8; 17 << 20]).is_ok());
    assert!(matches!(tiny.array(vec![0u8; 17 << 20]), Err(Error::TooLarge(_))));
    Ok(())
}

#[test]
fn optional_features_can_be_left_unused() -> Result<()> {
    let doubles = wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64;
    let callers = callers_device(doubles);
    let tripled =
        |allowed| (adopting(&callers).optional_features(allowed).wait()?.array(&[0.1f64])? * 3.0).get(&[0]).wait();
    assert_eq!(tripled(true).ok(), callers.0.features().contains(doubles).then_some(0.1 * 3.0));
    assert!(matches!(tripled(false), Err(Error::Unsupported(_))));
    Ok(())
}

#[test]
fn timestamps_and_the_pipeline_cache_work_where_the_device_has_their_features() -> Result<()> {
    for features in [wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::PIPELINE_CACHE, wgpu::Features::empty()] {
        let (callers, folder) = (callers_device(features), tempfile::tempdir().unwrap());
        let ctx = adopting(&callers).timestamps(true).pipeline_cache(folder.path()).wait()?;
        assert_eq!(ctx.array(vec![1f32; 1 << 20])?.sum().wait()?, 1_048_576.0);
        ctx.synchronize().wait()?;
        ctx.save_pipeline_cache()?;
        let has = |feature| callers.0.features().contains(feature);
        assert_eq!(ctx.counters().kernel_time > Duration::ZERO, has(wgpu::Features::TIMESTAMP_QUERY));
        assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(has(wgpu::Features::PIPELINE_CACHE)));
    }
    Ok(())
}

#[test]
fn the_class_the_threads_and_the_tunings_are_taken() -> Result<()> {
    let callers = callers_device(wgpu::Features::empty());
    assert_eq!(adopting(&callers).device_class(DeviceClass::Apple).wait()?.device_info().class(), DeviceClass::Apple);
    assert!(matches!(adopting(&callers).threads(0).wait(), Err(Error::Argument(_))));
    let info = adopting(&callers).wait()?.device_info().clone();
    let device = format!("device {} | {} | {}", info.backend(), info.name(), info.driver());
    let tunings = format!("treefold tunings 1\n{device}\ncost 250000 2 3 4 5 6\nreduce 256 4 4 1024 128\nend\n");
    let tuned = adopting(&callers).tunings(tunings).wait()?;
    assert_eq!(tuned.array(vec![1f32; 1 << 21])?.sum().wait()?, 2_097_152.0);
    // A partial sum comes back for each of the 128 workgroups.
    assert_eq!(tuned.counters().bytes_downloaded, 128 * 4);
    Ok(())
}

#[test]
fn options_that_cannot_apply_are_refused() -> Result<()> {
    let callers = callers_device(wgpu::Features::empty());
    let on = |device| Context::new(device).wgpu_device(callers.0.clone(), callers.1.clone());
    for (refused, cause) in [
        (on(Device::Auto), "not auto"),
        (on(Device::Cpu), "not cpu"),
        (on(Device::Gpu).worker(0), "adapter"),
        (on(Device::Gpu).adapter_index(0), "adapter"),
        (on(Device::Gpu).adapter_name(""), "adapter"),
    ] {
        let error = refused.wait().unwrap_err();
        assert!(matches!(&error, Error::Argument(message) if message.contains(cause)), "{error}");
    }
    assert_eq!(on(Device::Gpu).wait()?.full_dyn(DType::U8, &[3], 2)?.to_bytes().wait()?, [2; 3]);
    Ok(())
}
