//! Element-wise functions and reductions that a user writes in WGSL.

mod functions;
mod loops;
mod mistakes;
mod reductions;

use rand::Rng;
use treefold::{Context, CostModel, Device, DynArray, Element, Error, Result, Segments, Wait};
use treefold::{WgslFunction, WgslReduction};

use crate::support::{cpu, request, rng};

fn function(text: &str, name: &str) -> WgslFunction {
    cpu().wgsl_function(text, name).wait().unwrap()
}

fn reduction(text: &str) -> WgslReduction {
    cpu().wgsl_reduction(text).wait().unwrap()
}

fn read<T: Element>(array: Result<DynArray>) -> Vec<T> {
    array.unwrap().typed::<T>().unwrap().to_vec().wait().unwrap()
}

fn words(seed: u64, len: usize, end: u32) -> Vec<u32> {
    let mut rng = rng(seed);
    (0..len).map(|_| rng.random_range(0..end)).collect()
}

const SCRAMBLE: &str = "
    const ODD = 2654435761u;
    fn helper(x: u32) -> u32 { return x ^ (x >> 15u); }
    fn scramble(x: u32, salt: u32) -> u32 { return helper(x * ODD + salt); }";

fn scramble(x: u32, salt: u32) -> u32 {
    let product = x.wrapping_mul(2_654_435_761).wrapping_add(salt);
    product ^ (product >> 15)
}

const XOR: &str = "
    fn identity() -> u32 { return 0u; }
    fn lift(x: u32) -> u32 { return x; }
    fn merge(a: u32, b: u32) -> u32 { return a ^ b; }
    fn finish(all: u32) -> u32 { return ~all; }";

fn xor(values: impl IntoIterator<Item = u32>) -> u32 {
    !values.into_iter().fold(0, |all, x| all ^ x)
}

fn xor_of_scrambled(values: &[u32], salt: u32) -> u32 {
    xor(values.iter().map(|&x| scramble(x, salt)))
}

#[test]
fn equal_texts_share_their_pipelines_and_one_dispatch_does_it_all() {
    let (ctx, values) = (request(Device::Gpu).wait().unwrap(), words(1, 1001, u32::MAX));
    let x = ctx.array(&values).unwrap();
    let run = |function_text: &str, reduction_text: &str, salt: u32| {
        let before = ctx.counters();
        let scrambled = function(function_text, "scramble").apply((&x, salt)).unwrap();
        let total = scrambled.reduce_with(&reduction(reduction_text)).wait().unwrap().cast::<u32>();
        let after = ctx.counters();
        (total, after.pipeline_misses - before.pipeline_misses, after.dispatches - before.dispatches)
    };
    // One sweep, and one pass that merges its states.
    assert_eq!(run(SCRAMBLE, XOR, 1), (xor_of_scrambled(&values, 1), 2, 2));
    assert_eq!(run(SCRAMBLE, XOR, 2), (xor_of_scrambled(&values, 2), 0, 2));
    assert_eq!(run(&SCRAMBLE.replace("+ salt", "+ salt + 1u"), XOR, 2), (xor_of_scrambled(&values, 3), 1, 2));
    assert_eq!(run(SCRAMBLE, &XOR.replace('~', ""), 2), (!xor_of_scrambled(&values, 2), 2, 2));
}

#[test]
fn a_recording_runs_both_on_the_inputs_of_the_moment() {
    let ctx = request(Device::Gpu).wait().unwrap();
    let (f, r) = (function(SCRAMBLE, "scramble"), reduction(XOR));
    let (mut x, mut salt) = (ctx.full([6, 50], 0u32).unwrap(), ctx.full([1], 0u32).unwrap());
    let mut written = ctx.full([1], 0u32).unwrap();
    let segments = Segments::from_offsets(&[0, 50, 100, 150, 200, 250, 300]).unwrap();
    let recording = ctx.record(|| {
        f.apply((&x, &salt))?.reduce_with(&r).write_to(written.view_mut())?;
        let by_segments = f.apply((&x, &salt))?.reshape([300])?.by_segments(&segments).reduce_with(&r)?;
        Ok(vec![f.apply((&x, &salt))?.along([1]).reduce_with(&r)?, by_segments])
    });
    let recording = recording.unwrap();
    for run in 1..4 {
        let values = words(run.into(), 300, u32::MAX);
        x.view_mut().assign(ctx.array(&values).unwrap().reshape([6, 50]).unwrap()).unwrap();
        salt += 1;
        recording.run().unwrap();
        assert_eq!(written.to_vec().wait().unwrap(), [xor_of_scrambled(&values, run)]);
        let rows = Vec::from_iter(values.chunks(50).map(|row| xor_of_scrambled(row, run)));
        recording.output().iter().for_each(|output| assert_eq!(read::<u32>(output.copy()), rows));
    }
}

/// It would keep all work on the CPU. A model of its own lets it take a software driver.
fn reluctant() -> Context {
    let mut model = CostModel::default();
    model.compiling = 1e6;
    request(Device::Auto).cost_model(model).wait().unwrap()
}

#[test]
fn without_a_closure_auto_takes_the_gpu_and_the_cpu_refuses() {
    let values = words(2, 99, u32::MAX);
    let (f, r) = (function(SCRAMBLE, "scramble"), reduction(XOR));
    let scrambled = |ctx: &Context| f.apply((ctx.array(&values)?, 7));
    type Call<'a> = &'a dyn Fn(&Context) -> Result<DynArray>;
    let calls: [(Call<'_>, u32, &str); 4] = [
        (&|ctx| scrambled(ctx)?.eval()?.slice(treefold::s![..1]), scramble(values[0], 7), "`scramble` has WGSL but no"),
        (&|ctx| scrambled(ctx)?.max_axis(0), values.iter().map(|&x| scramble(x, 7)).max().unwrap(), "`scramble` has"),
        (&|ctx| ctx.array(&values)?.reduce_with(&r).to_array(), xor(values.clone()), "the reduction has WGSL but no"),
        (&|ctx| ctx.array(&values)?.along([0]).reduce_with(&r), xor(values.clone()), "the reduction has WGSL but no"),
    ];
    for (call, expected, refusal) in calls {
        let ctx = reluctant();
        let result = call(&ctx).unwrap();
        assert_eq!((ctx.counters().gpu_calls, ctx.counters().cpu_calls), (1, 0));
        assert_eq!(read::<u32>(Ok(result)), [expected]);
        assert!(matches!(call(cpu()), Err(Error::Unsupported(message)) if message.contains(refusal)), "{refusal}");
    }
}

#[test]
fn auto_cuts_an_expression_that_needs_both_sides() {
    let (ctx, values) = (reluctant(), words(4, 99, u32::MAX));
    let (f, x) = (function(SCRAMBLE, "scramble"), DynArray::from(ctx.array(&values).unwrap()));
    // No shader has the remainder of an `f64`.
    let on_cpu = |array: DynArray| (array.cast::<f64>().unwrap() % 1000.0).cast::<u32>().unwrap();
    let after = on_cpu(f.apply((&x, 7)).unwrap());
    assert_eq!(after.to_vec().wait().unwrap(), Vec::from_iter(values.iter().map(|&x| scramble(x, 7) % 1000)));
    let before = f.apply((on_cpu(x.clone()), 7));
    assert_eq!(read::<u32>(before), Vec::from_iter(values.iter().map(|&x| scramble(x % 1000, 7))));
    let (low, y) = (|| on_cpu(x.clone()).less(500).unwrap(), || f.apply((&x, 7)).unwrap());
    let kept = || values.iter().filter(|&&x| x % 1000 < 500).map(|&x| scramble(x, 7));
    assert_eq!(y().stats().mask(low()).wait().unwrap().count(), kept().count() as u64);
    assert_eq!(
        read::<u32>(y().max().mask(low()).to_array().and_then(|max| max.filled(0)?.cast_to(treefold::DType::U32))),
        Vec::from_iter(kept().max())
    );
    assert_eq!(on_cpu(x).reduce_with(&reduction(XOR)).wait(), Ok(xor(values.iter().map(|x| x % 1000)).into()));
}

#[test]
fn with_closures_auto_chooses_as_ever() {
    let (ctx, values) = (reluctant(), words(3, 99, u32::MAX));
    let f = function(SCRAMBLE, "scramble").with_cpu(scramble).unwrap();
    let r = reduction(XOR).with_cpu(0, |x: u32| x, |a, b| a ^ b, |all: u32| !all).unwrap();
    let total = f.apply((ctx.array(&values).unwrap(), 7)).unwrap().reduce_with(&r).wait();
    assert_eq!((total, ctx.counters().gpu_calls), (Ok(xor_of_scrambled(&values, 7).into()), 0));
}

#[test]
fn a_panic_in_a_closure_fails_only_its_call() {
    let ctx = request(Device::Cpu).threads(2).wait().unwrap();
    let picky = |x: u32| if x == 13 { panic!("{x} is unlucky") } else { x };
    let f = function(SCRAMBLE, "helper").with_cpu(picky).unwrap();
    let r = reduction(XOR).with_cpu(0, picky, |a, b| a ^ b, |all: u32| !all).unwrap();
    // The longer calls are put off, and run on several threads.
    for len in [20, 3 << 20] {
        let mut values = vec![1u32; len];
        values[len - 2] = 13;
        let x = ctx.array(values).unwrap();
        let y = f.apply(&x).unwrap();
        let stored = y.eval();
        for (outcome, name) in [
            (y.to_bytes().wait().map(drop), "helper"),
            (y.sum().wait().map(drop), "helper"),
            (y.histogram(4).wait().map(drop), "helper"),
            (stored.clone().and_then(|stored| stored.ready().wait()), "helper"),
            (stored.and_then(|stored| stored.max().wait().map(drop)), "helper"),
            (x.reduce_with(&r).wait().map(drop), "lift"),
        ] {
            assert_eq!(outcome, Err(Error::Argument(format!("the CPU closure of `{name}` panicked: 13 is unlucky"))));
        }
        assert_eq!((x.sum().wait(), ctx.synchronize().wait()), (Ok(len as u64 + 12), Ok(())));
    }
}
