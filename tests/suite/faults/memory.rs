//! Memory that runs out, and memory that must not grow. Both concern a whole process, so each test has its own.

use std::process::Command;

use futures_util::FutureExt;
use rlimit::Resource;
use treefold::{Array, Bins, Context, CostModel, DType, Device, DeviceInfo, Error, Result, Segments, Wait};

use crate::support::both_sides;

const MIB: u64 = 1 << 20;

/// Runs the calling test again, alone in a new process, and `body` there.
fn in_own_process(body: impl FnOnce()) {
    const MARK: &str = "TREEFOLD_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return body();
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", &test, "--nocapture"]).env(MARK, "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{printed}");
    assert!(output.status.success() && printed.contains(" 1 passed"), "{}", output.status);
}

/// A figure of `/proc/self/status`, in bytes.
fn process_bytes(figure: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(figure)).unwrap();
    1024 * line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<u64>().unwrap()
}

#[test]
fn an_impossible_size_is_an_error_and_the_context_goes_on() {
    for ctx in both_sides() {
        let outcome = ctx.zeros::<u8>([1 << 30, 1 << 30]);
        assert!(matches!(outcome, Err(Error::OutOfMemory(_) | Error::TooLarge(_))), "{outcome:?}");
        assert_eq!(ctx.array(&[1u8, 2]).unwrap().sum().wait(), Ok(3));
    }
}

/// Whether a cap on the address space makes the device report a lack of memory, as Debian 12's software driver does.
/// Mesa 26 uses a failed mapping and crashes; and filling a real GPU would take the machine's display or memory.
fn heeds_a_cap(device: &DeviceInfo) -> bool {
    device.kind() == "cpu"
        || (device.is_software() && device.backend() == "vulkan" && device.driver().contains("Mesa 22."))
}

/// Leaves the process 600 MiB more than it has, if that is safe on this device.
fn cap_memory_of(ctx: &Context) -> bool {
    let is_safe = heeds_a_cap(ctx.device_info());
    match is_safe {
        true => Resource::AS.set(process_bytes("VmSize") + 600 * MIB, Resource::AS.get().unwrap().1).unwrap(),
        false => println!("the memory of {} cannot be exhausted safely", ctx.device_info().name()),
    }
    is_safe
}

/// Caps the address space, and makes arrays until there is no room.
fn exhaust(device: Device, make: impl Fn(&Context, &[u32]) -> Result<Array<u32>>) {
    let ctx = Context::new(device).wait().unwrap();
    let values = vec![7; 24 << 20];
    let is_intact = |x: &Array<u32>| x.get(&[0]).wait() == Ok(7) && x.get(&[-1]).wait() == Ok(7);
    let mut arrays = vec![make(&ctx, &values).unwrap()];
    assert!(is_intact(&arrays[0]));
    if !cap_memory_of(&ctx) {
        return;
    }
    let error = loop {
        match make(&ctx, &values) {
            Ok(array) => arrays.push(array),
            Err(error) => break error,
        }
        ctx.synchronize().wait().unwrap();
    };
    assert!(matches!(&error, Error::OutOfMemory(message) if message.contains("bytes")), "{error}");
    assert!(arrays.iter().all(is_intact));
    arrays.pop();
    assert!(is_intact(&make(&ctx, &values).unwrap()));
}

#[test]
fn kernels_that_exhaust_the_gpu_get_an_error_and_lose_nothing() {
    in_own_process(|| exhaust(Device::Gpu, |ctx, values| ctx.full([values.len()], values[0])));
}

#[test]
fn uploads_that_exhaust_the_gpu_get_an_error_and_lose_nothing() {
    in_own_process(|| exhaust(Device::Gpu, |ctx, values| ctx.array(values)));
}

#[test]
fn arrays_that_exhaust_the_host_get_an_error_and_lose_nothing() {
    in_own_process(|| exhaust(Device::Cpu, |ctx, values| ctx.array(values)));
}

#[test]
fn under_auto_the_cpu_takes_a_call_whose_input_finds_no_room_on_the_gpu() {
    in_own_process(|| {
        let mut always_gpu = CostModel::default();
        (always_gpu.round_trip, always_gpu.cpu_bandwidth) = (0.0, 1.0);
        let ctx = Context::new(Device::Auto).cost_model(always_gpu).threads(1).wait().unwrap();
        let arrays: Vec<_> = (0..10).map(|value| ctx.array(vec![value; 24 << 20]).unwrap()).collect();
        let check = |value: u32| assert_eq!(arrays[value as usize].max().wait(), Ok(value.into()));
        check(0);
        if cap_memory_of(&ctx) {
            (1..10).for_each(check);
            assert!(arrays[1].is_on_gpu() && !arrays[9].is_on_gpu() && ctx.counters().cpu_calls > 0);
        }
    });
}

#[test]
fn uploads_that_nobody_reads_do_not_pile_up_even_behind_a_busy_gpu() {
    in_own_process(|| {
        let ctx = Context::new(Device::Gpu).wait().unwrap();
        let (values, ones) = (vec![7u32; 1 << 20], ctx.full([1024, 1024], 1f32).unwrap());
        assert_eq!(ones.matmul(&ones).unwrap().get(&[0, 0]).wait(), Ok(1024.0));
        let resident = || process_bytes("RssAnon") + process_bytes("RssShmem");
        let before = resident();
        for _ in 0..10 {
            ones.matmul(&ones).unwrap();
        }
        let after_upload = |_| ctx.array(&values).map(|_| resident()).unwrap();
        let grown = (0..250).map(after_upload).max().unwrap().saturating_sub(before);
        println!("grew by {} MiB", grown / MIB);
        assert!(grown < 250 * MIB);
        assert_eq!(ctx.array(&values).unwrap().sum().wait(), Ok(7 << 20));
    });
}

#[test]
fn a_write_that_finds_no_room_when_it_runs_loses_nothing_and_runs_once_there_is() {
    in_own_process(|| {
        let ctx = Context::new(Device::Cpu).threads(1).wait().unwrap();
        let mut x = ctx.array(vec![7u32; 50 << 20]).unwrap();
        let before = x.clone();
        x += 1;
        assert!(cap_memory_of(&ctx));
        let ballast = ctx.array(vec![0u8; 500 << 20]).unwrap();
        assert!(matches!(ctx.zeros::<u8>([200 << 20]), Err(Error::OutOfMemory(_))));
        x += 1;
        assert!(matches!(x.max().wait(), Err(Error::OutOfMemory(_))));
        drop(ballast);
        assert_eq!((x.min().wait(), x.max().wait(), before.max().wait()), (Ok(9), Ok(9), Ok(7)));
    });
}

#[test]
fn work_that_is_put_off_and_never_read_leaves_memory_flat() {
    const LEN: usize = 40 << 20;
    in_own_process(|| {
        let ctx = Context::new(Device::Cpu).wait().unwrap();
        let before = process_bytes("VmHWM");
        let mut total = ctx.zeros::<u8>([LEN]).unwrap();
        for round in 0..45 {
            let part = if round < 15 { ctx.array(vec![1; LEN]) } else { ctx.full([LEN], 1) }.unwrap();
            total += &part;
            if round >= 30 {
                part.ready().wait().unwrap();
            }
        }
        for index in 0..1_000_000 {
            total.set(&[index], 0).unwrap();
        }
        assert_eq!(total.sum().wait(), Ok(45 * (LEN as u64 - 1_000_000)));
        let grown = process_bytes("VmHWM") - before;
        println!("grew by {} MiB", grown / MIB);
        assert!(grown < 6 * LEN as u64);
    });
}

/// Calls of every family, with sizes and scalars that change, one that fails and one that is dropped.
fn mixed_calls(ctx: &Context, round: usize) -> Result<()> {
    let (side, value) = (2 + round % 13, (round % 1000) as f32);
    let ones = ctx.array(vec![1f32; side * side])?.reshape([side, side])?;
    let mut x = ctx.full([side], value)?;
    for _ in 0..4 {
        x = (&x + &ones.sum_axis(0)? - side as f32).eval()?;
        ctx.axpy(2.0, &ones.max_axis(1)?, &mut x)?;
        x -= 2.0;
    }
    let diagonal: Vec<usize> = (0..side).collect();
    let identity = ctx.sparse_coo([side, side], &diagonal, &diagonal, &vec![1f32; side])?;
    let sums = ones.matmul(&identity.matmul(&x)?.typed()?)?;
    assert_eq!(sums.to_vec().wait()?, vec![value * side as f32; side]);
    assert!(matches!(x.matmul(&ctx.zeros([side + 1])?), Err(Error::Shape(_))));
    _ = x.nrm2().now_or_never();

    let found = match round % 5 {
        0 => x.stats().nodata(-value - 1.0).wait()?.mean(),
        1 => Some(x.median().wait()?),
        2 => Some(
            x.histogram(Bins::integers(0, round as i64 % 7)).wait()?.count() as f64 / side as f64 * f64::from(value),
        ),
        3 => x.segmented_stats(&Segments::from_offsets(&[0, side])?).wait()?[0].mean(),
        _ => {
            let mut stream = ctx.stats_stream(DType::F32);
            stream.push(&[value; 3]).wait()?;
            stream.finish().wait()?.mean()
        }
    };
    assert_eq!(found, Some(value.into()));
    Ok(())
}

#[test]
fn reading_one_array_does_not_pile_up_what_the_calls_of_another_need() {
    in_own_process(|| {
        const ROUNDS: u8 = 30;
        let (ctx, len) = (Context::new(Device::Cpu).wait().unwrap(), 24 * MIB as usize);
        let before = process_bytes("VmHWM");
        let [mut sum, mut highest] = [(); 2].map(|()| ctx.zeros::<u8>([len]).unwrap());
        let mut ends = Vec::new();
        for round in 0..ROUNDS {
            let sample = ctx.full([len], round % 3).unwrap();
            sum += &sample;
            highest.view_mut().update(|old| old.maximum(&sample)).unwrap();
        }
        for round in 0..ROUNDS {
            let sample = ctx.full([len], round).unwrap();
            ends.push([0, len as isize - 1].map(|at| sample.slice_axis(0, at..at + 1).unwrap().copy().unwrap()));
        }
        assert_eq!(sum.get(&[-1]).wait(), Ok(ROUNDS));
        for end in 0..2 {
            assert!(ends.iter().map(|ends| ends[end].get(&[0]).wait().unwrap()).eq(0..ROUNDS));
        }
        assert_eq!(highest.get(&[-1]).wait(), Ok(2));
        let grown = process_bytes("VmHWM") - before;
        assert!(grown < 10 * len as u64, "{} MiB", grown / MIB);
    });
}

#[test]
fn a_hundred_thousand_mixed_calls_leave_memory_flat() {
    in_own_process(|| {
        for device in [Device::Cpu, Device::Gpu] {
            let ctx = Context::new(device).wait().unwrap();
            let mut rounds = 0..;
            let mut run_until = |calls: u64| {
                while ctx.counters().cpu_calls + ctx.counters().gpu_calls < calls {
                    mixed_calls(&ctx, rounds.next().unwrap()).unwrap();
                }
                ctx.synchronize().wait().unwrap();
                (ctx.counters(), process_bytes("RssAnon") + process_bytes("RssShmem"))
            };
            let (warm, warm_host) = run_until(15_000);
            let (last, last_host) = run_until(115_000);
            println!(
                "{device}: host {warm_host} then {last_host}, pool {} then {}",
                warm.bytes_pooled, last.bytes_pooled
            );
            assert_eq!((last.bytes_in_use, last.pipeline_misses), (0, warm.pipeline_misses), "{device}");
            assert!(last.bytes_pooled <= warm.bytes_pooled + MIB / 16, "{device}");
            // The least that an allocation takes, leaked in each call, would be 3 MiB.
            assert!(last_host < warm_host + 2 * MIB, "{device}");
        }
    });
}
