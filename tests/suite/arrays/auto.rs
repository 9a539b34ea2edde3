//! The choices of `Device::Auto`, under injected cost models, and calls whose operands are on different sides.

use treefold::{Array, Context, CostModel, DType, Device, Error, Limits, Wait, Workload, s};

use crate::support::request;

const SMALL: usize = 64;
const LARGE: usize = 1 << 18;

/// A GPU 1,000 times as fast as the CPU and a bus twice as fast as the CPU, so that it pays from about 100 kB.
fn auto() -> Context {
    auto_with(|_| {})
}

fn auto_with(change: impl FnOnce(&mut CostModel)) -> Context {
    let mut model = CostModel::default();
    (model.round_trip, model.transfer_rate, model.gpu_bandwidth, model.cpu_bandwidth) = (1e-4, 2e9, 1e12, 1e9);
    (model.compiling, model.staging_rate) = (0.0, f64::INFINITY);
    change(&mut model);
    // With one thread, the choices do not depend on the machine.
    let request = request(Device::Auto).cost_model(model).threads(1);
    let ctx = request.limits(Limits::Tiny).optional_features(false).wait().unwrap();
    assert_eq!(
        (ctx.device(), ctx.device_info().kind()),
        (Device::Auto, "gpu"),
        "the tests need an adapter, and no TREEFOLD_DEVICE"
    );
    ctx
}

/// The result of `work`, and its calls on the CPU and on the GPU.
fn calls<R>(ctx: &Context, work: impl FnOnce() -> R) -> (R, [u64; 2]) {
    let before = ctx.counters();
    let result = work();
    (result, [ctx.counters().cpu_calls - before.cpu_calls, ctx.counters().gpu_calls - before.gpu_calls])
}

fn on_gpu_only(ctx: &Context, value: i64) -> Array<i64> {
    let array = ctx.full([LARGE], value).unwrap();
    assert!(array.is_on_gpu());
    array
}

#[test]
fn small_arrays_never_wait_for_the_gpu() {
    let ctx = auto();
    let mut x = ctx.array(&[2f32; SMALL]).unwrap();
    x += ctx.range(0.0, SMALL as f32, 1.0).unwrap();
    assert_eq!((&x * &x).sqrt().unwrap().sum().wait(), Ok(2144.0));
    x.upload().wait().unwrap();
    assert_eq!(x.stats().wait().unwrap().mean(), Some(33.5));
    assert_eq!((ctx.counters().gpu_calls, ctx.counters().dispatches, ctx.counters().bytes_downloaded), (0, 0, 0));
}

#[test]
fn large_arrays_go_to_the_gpu_and_stay_there() {
    let ctx = auto();
    let x = ctx.array(vec![3f32; LARGE]).unwrap();
    let (y, sides) = calls(&ctx, || (&x * 2.0).eval().unwrap());
    assert_eq!((sides, y.is_on_gpu()), ([0, 1], true));
    assert_eq!(calls(&ctx, || (&x + &y).max().wait()), (Ok(9.0), [0, 1]));
    assert_eq!(ctx.counters().bytes_uploaded, 4 * LARGE as u64);
    // A few elements of it are not worth bringing all of it back for.
    assert_eq!(calls(&ctx, || (y.slice(s![..3]).unwrap() + 1.0).to_vec().wait()), (Ok(vec![7.0; 3]), [0, 1]));
    assert!(ctx.counters().bytes_downloaded < 1 << 16);
}

#[test]
fn over_a_slow_bus_only_resident_data_or_heavy_arithmetic_goes_to_the_gpu() {
    let ctx = auto_with(|model| (model.transfer_rate, model.cpu_throughput) = (2e8, 1e9));
    let x = ctx.array(vec![0f32; LARGE]).unwrap();
    assert_eq!(calls(&ctx, || (&x + 1.0).eval().unwrap().get(&[5]).wait()), (Ok(1.0), [1, 0]));
    assert_eq!(calls(&ctx, || x.cos().unwrap().eval().unwrap().get(&[5]).wait()), (Ok(1.0), [0, 1]));
    assert_eq!(calls(&ctx, || (&x + 1.0).eval().unwrap().get(&[5]).wait()), (Ok(1.0), [0, 1]));
}

#[test]
fn an_array_that_is_read_again_and_again_moves_to_the_gpu() {
    // The upload costs five passes on the CPU.
    let ctx = auto_with(|model| model.transfer_rate = 2e8);
    let mut x = ctx.array(vec![1f32; 4 * LARGE]).unwrap();
    let sums = |x: &Array<f32>, count| calls(&ctx, || (0..count).map(|_| x.sum().wait().unwrap()).sum::<f64>());
    assert_eq!(sums(&x, 3), (12.0 * LARGE as f64, [3, 0]));
    // A write makes earlier reads count for nothing.
    x += 1.0;
    assert_eq!(sums(&x, 10), (80.0 * LARGE as f64, [5, 5]));
    assert_eq!(ctx.counters().bytes_uploaded, 16 * LARGE as u64);
}

#[test]
fn what_the_gpu_lacks_runs_on_the_cpu_once_it_is_read() {
    let ctx = auto();
    let (resident, host) = (on_gpu_only(&ctx, 7), ctx.array(vec![2i64; LARGE]).unwrap());
    let (quotient, sides) = calls(&ctx, || resident.floor_div(&host).unwrap().eval().unwrap());
    assert_eq!((sides, ctx.counters().bytes_downloaded), ([1, 0], 0));
    // A call for the GPU now has to wait its turn too.
    let (product, sides) = calls(&ctx, || (&quotient * &resident).eval().unwrap());
    assert_eq!((sides, ctx.counters().bytes_downloaded), ([0, 1], 0));
    assert_eq!(product.to_vec().wait().unwrap(), vec![21; LARGE]);
    assert_eq!(quotient.min().wait(), Ok(3));

    let error = crate::support::tiny_gpu().array(&[7i64]).unwrap().floor_div(2).unwrap().eval().unwrap_err();
    assert!(matches!(&error, Error::Unsupported(why) if why.contains("`floor_divide` of int64")), "{error}");
}

#[test]
fn an_array_beyond_the_largest_buffer_stays_on_the_host() {
    let ctx = auto();
    let (x, sides) = calls(&ctx, || ctx.full([17 << 20], 1u8).unwrap());
    assert_eq!((sides, x.is_on_gpu()), ([1, 0], false));
    assert_eq!((x.slice(s![..LARGE]).unwrap().cast::<i64>().unwrap() + on_gpu_only(&ctx, 2)).max().wait(), Ok(3));
}

#[test]
fn a_write_on_one_side_is_seen_on_the_other() {
    let ctx = auto();
    let mut x = ctx.array(vec![9i64; LARGE]).unwrap();
    x.upload().wait().unwrap();
    assert_eq!(calls(&ctx, || x += 1).1, [0, 1]);
    let before = x.clone();
    assert_eq!(calls(&ctx, || x %= 7).1, [1, 0]);
    x.set(&[-1], 100).unwrap();
    assert_eq!(x.sum().wait(), Ok(3 * LARGE as i64 + 97));
    x.view_mut().slice(s![..2]).unwrap().update(|old| old.pow(2)).unwrap();
    assert_eq!(x.slice(s![..3]).unwrap().to_vec().wait().unwrap(), [9, 9, 3]);
    assert_eq!(before.to_vec().wait().unwrap(), vec![10; LARGE]);
}

#[test]
fn long_chains_behind_a_download_run_and_drop_on_a_small_stack() {
    // Whatever can go to the GPU does.
    let ctx = auto_with(|model| (model.round_trip, model.cpu_bandwidth) = (0.0, 1.0));
    let chain = move || {
        let (mut x, mut expected) = (ctx.full([3], 5i64).unwrap(), 5);
        let downloaded = ctx.counters().bytes_downloaded;
        for step in 0..10_000 {
            // Every hundredth call goes back to the GPU.
            let on_gpu = step % 100 == 99;
            x = if on_gpu { x + 17 } else { (x * 3 + step) % 1009 }.eval().unwrap();
            expected = if on_gpu { expected + 17 } else { (expected * 3 + step) % 1009 };
            // Only so many calls are put off.
            assert_eq!(ctx.counters().bytes_downloaded > downloaded, step >= 256, "{step}");
        }
        (x, expected)
    };
    let on_a_small_stack = move || {
        let (x, expected) = chain();
        std::thread::scope(|scope| {
            (0..3).for_each(|_| drop(scope.spawn(|| assert_eq!(x.to_vec().wait(), Ok(vec![expected; 3])))))
        });
        drop(chain());
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(on_a_small_stack).unwrap().join().unwrap();
}

#[test]
fn a_lost_device_fails_the_calls_that_wait_for_it() {
    let ctx = auto();
    let deferred = (on_gpu_only(&ctx, 7) % 4).eval().unwrap();
    ctx.destroy();
    assert!(matches!(deferred.to_vec().wait(), Err(Error::DeviceLost(_))));
    assert!(matches!((deferred % 2).sum().wait(), Err(Error::DeviceLost(_))));
}

#[test]
fn after_a_loss_the_cpu_goes_on_with_what_the_host_holds() {
    let ctx = auto();
    let mut x = ctx.array(vec![3f32; LARGE]).unwrap();
    assert_eq!(calls(&ctx, || x.sum().wait()), (Ok(3.0 * LARGE as f64), [0, 1]));
    // Behind the context's back, so that it learns of it in the middle of a call.
    ctx.wgpu_device().unwrap().0.destroy();
    assert_eq!(x.stats().wait().unwrap().mean(), Some(3.0));
    x += 1.0;
    x.upload().wait().unwrap();
    assert_eq!(calls(&ctx, || x.max().wait()), (Ok(4.0), [1, 0]));
}

#[test]
fn a_stream_that_has_chosen_the_gpu_stays_there() {
    let ctx = auto();
    for (lens, sides) in [([SMALL; 3], [3, 0]), ([SMALL, LARGE, SMALL], [1, 2]), ([LARGE, SMALL, SMALL], [0, 3])] {
        let mut stream = ctx.stats_stream(DType::F32);
        let pushes = || {
            stream.push_all(lens[..2].iter().map(|&len| vec![1f32; len])).wait().unwrap();
            stream.push_array(ctx.array(vec![1f32; lens[2]]).unwrap(), None).wait().unwrap();
        };
        assert_eq!(calls(&ctx, pushes).1, sides);
        assert_eq!(stream.finish().wait().unwrap().sum(), lens.iter().sum::<usize>() as f64);
    }
}

#[test]
fn a_job_keeps_its_side_for_calls_of_any_size() {
    let ctx = auto();
    for (len, sides) in [(SMALL, [2, 0]), (LARGE, [0, 2])] {
        let mut job = Workload::default();
        (job.bytes, job.reads) = (4 * len as u64, 1);
        let job = ctx.for_job(job);
        let sums = || [SMALL, LARGE].map(|len| job.array(vec![1f32; len]).unwrap().sum().wait().unwrap());
        assert_eq!(calls(&ctx, sums), ([SMALL as f64, LARGE as f64], sides));
    }
}
