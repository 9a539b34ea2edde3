//! Long calls on the CPU, which are put off until their results are needed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{self, Poll, Wake};

use futures_util::FutureExt;
use rayon::prelude::*;
use treefold::{Array, Context, DType, Device, DynArray, ReductionOp, Result, Wait, s};

use crate::support::request;

/// Elements for several steps of one thread.
const LONG: usize = 18 << 20;

fn one_thread() -> Context {
    request(Device::Cpu).threads(1).wait().unwrap()
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// How often the future yields. Each time it must ask to be polled again.
fn yields(future: impl Future<Output = Result<()>>) -> usize {
    let (mut future, wakes) = (Box::pin(future), Arc::new(Wakes::default()));
    for yields in 0.. {
        match future.poll_unpin(&mut task::Context::from_waker(&wakes.clone().into())) {
            Poll::Ready(outcome) => return outcome.map(|()| yields).unwrap(),
            Poll::Pending => assert!(wakes.0.swap(0, Ordering::Relaxed) > 0),
        }
    }
    unreachable!()
}

fn ones(ctx: &Context, shape: &[usize]) -> Array<f32> {
    ctx.array(vec![1f32; shape.iter().product()]).unwrap().reshape(shape).unwrap()
}

fn last(array: &DynArray) -> f64 {
    array.get(&vec![-1; array.ndim()]).wait().unwrap().to_f64()
}

#[test]
fn every_long_call_yields_and_a_short_one_is_done_at_once() {
    type Make = fn(&Context, usize) -> Result<DynArray>;
    type Last = fn(usize) -> usize;
    let calls: [(&str, Make, Last); 13] = [
        ("full", |ctx, len| ctx.full_dyn(DType::U8, &[len], 7), |_| 7),
        ("range", |ctx, len| ctx.range_dyn(DType::U32, 0, len as u64, 1), |len| len - 1),
        ("float range", |ctx, len| ctx.range_dyn(DType::F64, 0, len as u64, 1), |len| len - 1),
        ("linspace", |ctx, len| ctx.linspace_dyn(DType::F32, 0.0, 5.0, len), |_| 5),
        ("a broadcast", |ctx, len| Ok(ctx.array(&[3u8])?.broadcast_to([len])?.copy()?.into()), |_| 3),
        (
            "a long formula of few elements",
            |ctx, len| Ok((0..40).try_fold(ones(ctx, &[len / 32]), |x, _| x.sqrt())?.eval()?.into()),
            |_| 1,
        ),
        ("row sums", |ctx, len| Ok(ones(ctx, &[len / 64, 64]).sum_axis(1)?.into()), |_| 64),
        ("column sums", |ctx, len| Ok(ones(ctx, &[64, len / 64]).sum_axis(0)?.into()), |_| 64),
        ("normalising", |ctx, len| Ok((ones(ctx, &[len / 64, 64]) * 3.0).layer_norm().run()?.into()), |_| 0),
        (
            "a product and its sums",
            |ctx, len| Ok(ones(ctx, &[len / 256, 256]).matmul(&ones(ctx, &[256, 64]))?.sum_axis(1)?.into()),
            |_| 256 * 64,
        ),
        ("concat of small parts", |ctx, len| DynArray::concat(&[&*ones(ctx, &[len / 64]); 64], 0), |_| 1),
        (
            "a write",
            |ctx, len| {
                let mut x = ctx.array(vec![1u8; len])?;
                x += 2;
                Ok(x.into())
            },
            |_| 3,
        ),
        (
            "a sparse product",
            |ctx, len| {
                let (rows, columns): (Vec<_>, Vec<_>) = (0..len / 64).map(|entry| (entry % 2, entry / 2)).unzip();
                let matrix = ctx.sparse_coo([2, len / 128], &rows, &columns, &vec![1f32; len / 64])?;
                matrix.matmul(ones(ctx, &[len / 128, 256]))
            },
            |len| len / 128,
        ),
    ];
    let ctx = one_thread();
    for (name, make, expected) in calls {
        for (len, steps) in [(1 << 10, 0..1), (LONG, 3..200)] {
            let result = make(&ctx, len).unwrap();
            let yields = yields(result.ready());
            assert!(steps.contains(&yields), "{name} of {len} yielded {yields} times");
            assert_eq!(last(&result), expected(len) as f64, "{name} of {len}");
        }
    }
}

#[test]
fn calls_on_a_result_that_is_put_off_do_not_run_it() {
    let ctx = one_thread();
    let x = ctx.array(vec![1u8; 5 * LONG]).unwrap().reshape([4, -1]).unwrap();
    let doubled = (&x + &x).eval().unwrap();
    let mut sums = doubled.slice(s![.., ..8]).unwrap().sum_axis(0).unwrap();
    sums.set(&[0], 1).unwrap();
    assert!(yields(sums.ready()) >= 15);
    assert_eq!(sums.to_vec().wait().unwrap(), [1, 8, 8, 8, 8, 8, 8, 8]);
}

#[test]
fn a_write_whose_readers_are_dropped_goes_on_where_it_was_and_is_never_seen_half_done() {
    let mut x = one_thread().array(vec![1u8; LONG]).unwrap();
    let before = x.clone();
    x += 1;
    x *= 3;
    let dropped = (0..100).take_while(|_| x.get(&[0]).now_or_never().is_none()).count();
    assert!((8..100).contains(&dropped), "{dropped}");
    assert_eq!((x.min().wait(), x.max().wait(), before.max().wait()), (Ok(6), Ok(6), Ok(1)));
}

#[test]
fn a_reader_that_stops_polling_holds_up_no_other() {
    let x = one_thread().full([LONG], 2u8).unwrap();
    let mut stalled = Box::pin(x.ready());
    assert_eq!((&mut stalled).now_or_never(), None);
    assert_eq!(x.sum().wait(), Ok(2 * LONG as u64));
    assert_eq!(stalled.now_or_never(), Some(Ok(())));
}

struct Watched(Arc<Vec<u8>>);

impl AsRef<[u8]> for Watched {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[test]
fn dropping_the_result_ends_its_call_and_frees_the_inputs() {
    let (ctx, bytes) = (one_thread(), Arc::new(vec![1; LONG]));
    let result = (ctx.array_from_owner(DType::U8, &[LONG], Watched(bytes.clone())).unwrap() + 1).eval().unwrap();
    assert_eq!((result.ready().now_or_never(), Arc::strong_count(&bytes)), (None, 2));
    drop(result);
    assert_eq!((Arc::strong_count(&bytes), yields(ctx.synchronize())), (1, 0));
}

#[test]
fn synchronize_does_what_is_put_off() {
    let ctx = one_thread();
    let results = [1u8, 2].map(|value| ctx.full([LONG], value).unwrap());
    assert!(yields(ctx.synchronize()) >= 6);
    assert_eq!(results.map(|result| result.get(&[-1]).now_or_never()), [Some(Ok(1)), Some(Ok(2))]);
}

#[test]
fn many_small_writes_behind_a_long_call_do_not_pile_up() {
    let mut x = one_thread().zeros::<u8>([LONG]).unwrap();
    (0..1000).for_each(|index| x.set(&[index], 1).unwrap());
    assert_eq!((yields(x.ready()), x.sum().wait()), (0, Ok(1000)));
}

#[test]
fn threads_and_the_tasks_of_a_rayon_pool_read_one_result_together() {
    for ctx in [request(Device::Cpu).wait().unwrap(), request(Device::Cpu).threads(3).wait().unwrap()] {
        for round in 0..5 {
            let mut x = ctx.full([64, LONG / 64], round as u8).unwrap();
            x += 1;
            let check = |row: isize| {
                assert_eq!(x.slice(s![row]).unwrap().sum().wait(), Ok((round + 1) * LONG as u64 / 64));
            };
            std::thread::scope(|scope| {
                scope.spawn(|| check(0));
                scope.spawn(|| x.ready().now_or_never());
                (0..64).into_par_iter().for_each(check);
            });
        }
    }
}

#[test]
fn a_call_on_a_thread_of_a_rayon_pool_runs_there_at_once() {
    let (ctx, pool) = (request(Device::Cpu).wait().unwrap(), rayon::ThreadPoolBuilder::new().build().unwrap());
    assert_eq!(yields(pool.install(|| ctx.full([LONG], 1u8)).unwrap().ready()), 0);

    let put_off = || ctx.full([2, LONG], 1u8).unwrap();
    let (x, y) = (put_off(), put_off());
    let sums = pool.install(|| x.sum_axis(0)).unwrap();
    assert_eq!((yields(sums.ready()), last(&sums)), (0, 2.0));
    let exact = pool.install(|| y.cast::<f32>()?.along([1]).exact().apply(ReductionOp::Sum, 0.0)).unwrap();
    assert_eq!((yields(exact.ready()), last(&exact)), (0, LONG as f64));
}

#[test]
fn the_callers_writes_to_a_buffer_come_after_the_calls_made_before() {
    let ctx = request(Device::Gpu).threads(1).wait().unwrap();
    let on_buffer = |buffer| ctx.array_from_wgpu(DType::F32, &[1], buffer).unwrap();
    let x = ones(&ctx, &[1]);
    let sum = (ctx.linspace::<f32>(0.0, 4.0, LONG / 8).unwrap() + &x).eval().unwrap();
    let mut shared = on_buffer(x.to_wgpu().unwrap());
    shared += 10;
    let exact = shared.along([0]).exact().apply(ReductionOp::Sum, 0.0).unwrap();
    shared += 10;
    assert_eq!([last(&sum), last(&exact), last(&shared)], [5.0, 11.0, 21.0]);
}

#[test]
fn what_the_host_computes_for_a_gpu_yields_and_ends_up_there() {
    let ctx = request(Device::Gpu).threads(1).wait().unwrap();
    let line = ctx.linspace::<f32>(0.0, 4.0, LONG / 2).unwrap();
    let end = (line.slice(s![-1..]).unwrap() * 2.0).eval().unwrap();
    assert!(yields(end.ready()) >= 2 && line.is_on_gpu());
    assert_eq!(end.to_vec().wait().unwrap(), [8.0]);

    // The caller's buffers cannot wait.
    let line = || ctx.linspace::<f32>(0.0, 4.0, LONG / 8).unwrap();
    let mut shared = ctx.array_from_wgpu(DType::F32, &[LONG / 8], line().to_wgpu().unwrap()).unwrap();
    shared += line();
    assert_eq!(last(&shared), 8.0);
}
