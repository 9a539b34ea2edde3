//! Contexts, the pipeline cache, the pool, and sharing a device with the caller.

use std::time::Duration;

use treefold::{Context, DType, Device, Error, Wait, wgpu};

use crate::support::{all_contexts, both_sides, callers_device, cpu, for_each_number, random_bits, request, rng};

fn fresh() -> Context {
    request(Device::Gpu).wait().unwrap()
}

#[test]
fn contexts_say_where_they_run() {
    assert_eq!((cpu().device_info().kind(), fresh().device_info().kind()), ("cpu", "gpu"));
    assert!(!Context::new(Device::Auto).wait().unwrap().device_info().is_software());
    assert_eq!(" GPU".parse(), Ok(Device::Gpu));
    assert!(matches!("tpu".parse::<Device>(), Err(Error::Argument(_))));
    assert!(matches!(Context::new(Device::Cpu).threads(0).wait(), Err(Error::Argument(_))));
}

#[test]
fn an_adapter_is_chosen_by_index_or_name() {
    let adapters = Context::adapters().wait();
    let by_index = Context::new(Device::Gpu).adapter_index(0).wait().unwrap();
    assert_eq!(by_index.device_info(), &adapters[0]);
    let by_name = Context::new(Device::Auto).adapter_name(adapters[0].name().to_uppercase()).wait().unwrap();
    assert_eq!(by_name.device_info(), &adapters[0]);
    let missing = Context::new(Device::Auto).adapter_name("Voodoo").wait().unwrap_err();
    assert!(matches!(&missing, Error::NoAdapter(message) if message.contains(adapters[0].name())), "{missing}");
}

#[test]
fn every_type_comes_back_as_it_went_in() {
    fn check<T: treefold::Element + bytemuck::Pod>() {
        for len in [0, 1, 3, 1001] {
            let values: Vec<T> = random_bits(&mut rng(1), len);
            for ctx in both_sides() {
                let read = ctx.array(&values).unwrap().to_vec().wait().unwrap();
                assert_eq!(bytemuck::cast_slice::<T, u8>(&read), bytemuck::cast_slice::<T, u8>(&values));
            }
        }
    }
    for_each_number!(check);
    let large: Vec<u8> = random_bits(&mut rng(2), (15 << 20) + 3);
    for ctx in all_contexts() {
        assert!(ctx.array(&large).unwrap().to_vec().wait().unwrap() == large);
        let truths = ctx.array_from_bytes(DType::Bool, &[3], &[0, 1, 255]).unwrap();
        assert_eq!(truths.to_bytes().wait(), Ok(vec![0, 1, 1]));
    }
}

#[test]
fn impossible_arrays_are_refused() {
    assert!(matches!(cpu().array_from_bytes(DType::F32, &[2, 2], &[0; 12]), Err(Error::Shape(_))));
    assert!(matches!(cpu().array_from_bytes(DType::F32, &[usize::MAX, 2], &[]), Err(Error::TooLarge(_))));
    assert!(matches!(cpu().array(&[1u8]).unwrap().into_dyn().typed::<f32>(), Err(Error::Type(_))));
}

#[test]
fn a_warm_call_compiles_and_creates_nothing_whatever_its_size() {
    let ctx = fresh();
    let arrays = [1000, 1001, 5].map(|len| ctx.array(vec![2f32; len]).unwrap());
    arrays[0].sum().wait().unwrap();
    let warm = ctx.counters();
    for x in &arrays {
        assert_eq!(x.sum().wait(), Ok(2.0 * x.len() as f64));
    }
    let after = ctx.counters();
    assert_eq!((warm.pipeline_misses, after.pipeline_misses, after.pipeline_hits), (1, 1, 3));
    assert_eq!((after.buffers_created, after.submits - warm.submits), (warm.buffers_created, 3));
}

#[test]
fn a_chain_of_small_calls_shares_a_submit() {
    let ctx = Context::new(Device::Gpu).wait().unwrap();
    let mut x = ctx.array(&[1f32, 2.0]).unwrap();
    for _ in 0..10 {
        x = x.sum().to_array().unwrap();
    }
    assert_eq!(x.to_vec().wait(), Ok(vec![3.0]));
    assert_eq!((ctx.counters().submits, ctx.counters().dispatches), (1, 20));
}

#[test]
fn racing_threads_compile_a_key_once() {
    let ctx = fresh();
    let x = ctx.array(&[3u32; 100]).unwrap();
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| assert_eq!(x.sum().wait(), Ok(300)))));
    assert_eq!((ctx.counters().pipeline_misses, ctx.counters().pipeline_hits), (1, 7));
}

#[test]
fn the_disk_cache_is_kept_and_a_damaged_one_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let run = || {
        let ctx = Context::new(Device::Gpu).pipeline_cache(folder.path().join("cache")).wait().unwrap();
        assert_eq!(ctx.array(&[1f32, 2.0]).unwrap().sum().wait(), Ok(3.0));
        ctx.device_info().backend()
    };
    if run() != "vulkan" {
        return assert!(!folder.path().join("cache").exists());
    }
    let path = std::fs::read_dir(folder.path().join("cache")).unwrap().next().unwrap().unwrap().path();
    let good = std::fs::read(&path).unwrap();
    assert!(good.starts_with(b"treefold pipelines 1\n"));
    let mut flipped = good.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [flipped, good[..good.len() / 2].to_vec(), b"something else".to_vec()] {
        std::fs::write(&path, &damaged).unwrap();
        run();
        assert_ne!(std::fs::read(&path).unwrap(), damaged);
    }
}

#[test]
fn timestamps_time_the_kernels() {
    let ctx = request(Device::Gpu).timestamps(true).wait().unwrap();
    assert_eq!(ctx.array(vec![1f32; 1 << 20]).unwrap().sum().wait(), Ok(1_048_576.0));
    ctx.synchronize().wait().unwrap();
    let timed = ctx.wgpu_device().unwrap().0.features().contains(wgpu::Features::TIMESTAMP_QUERY);
    assert_eq!(ctx.counters().kernel_time > Duration::ZERO, timed);
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let values: Vec<f32> =
        random_bits::<u16>(&mut rng(3), 1 << 20).into_iter().map(|bits| f32::from(bits) / 7.0).collect();
    let sum = |threads| Context::new(Device::Cpu).threads(threads).wait().unwrap().array(&values).unwrap().sum().wait();
    assert_eq!(sum(1).unwrap(), sum(3).unwrap());
}

#[test]
fn the_callers_buffer_is_used_without_a_copy() {
    let (device, queue) = callers_device();
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let create = |usage| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 28, usage, mapped_at_creation: false })
    };
    let buffer = create(usage);
    let ctx = Context::from_wgpu(device.clone(), queue.clone()).unwrap();
    let x = ctx.array_from_wgpu(DType::U32, &[7], buffer.clone()).unwrap().typed::<u32>().unwrap();
    for value in [3u32, 5] {
        queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&[value; 7]));
        assert_eq!(x.sum().wait(), Ok(7 * u64::from(value)));
    }
    assert_eq!((ctx.counters().bytes_uploaded, x.to_wgpu().unwrap()), (0, buffer.clone()));
    assert!(matches!(ctx.array_from_wgpu(DType::U32, &[8], buffer), Err(Error::Shape(_))));
    assert!(matches!(
        ctx.array_from_wgpu(DType::U32, &[7], create(wgpu::BufferUsages::VERTEX)),
        Err(Error::Argument(_))
    ));
}

#[test]
fn the_callers_error_handler_is_left_alone() {
    let (device, queue) = callers_device();
    let (sender, errors) = std::sync::mpsc::channel();
    device.on_uncaptured_error(std::sync::Arc::new(move |error| _ = sender.send(error.to_string())));
    let ctx = Context::from_wgpu(device.clone(), queue).unwrap();
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let buffer =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false });
    let destroyed = ctx.array_from_wgpu(DType::F32, &[4], buffer.clone()).unwrap();
    buffer.destroy();
    assert!(matches!(destroyed.sum().wait(), Err(Error::Driver(_))));
    assert_eq!(ctx.array(&[1f32, 2.0]).unwrap().sum().wait(), Ok(3.0));
    assert_eq!(errors.try_iter().count(), 0);
    _ = device.create_buffer(&wgpu::BufferDescriptor { label: None, size: u64::MAX, usage, mapped_at_creation: false });
    assert_eq!(errors.try_iter().count(), 1);
}
