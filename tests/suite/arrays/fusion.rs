//! What fusion promises, by a context's counters: one pass, no temporaries, no needless compiles, any size.

use rand::Rng;
use treefold::{Array, Context, Counters, Device, Limits, Segments, Wait};

use crate::support::{both_sides, request, rng};

/// A context that no other test moves the counters of, with 8 storage bindings.
fn own_gpu() -> Context {
    request(Device::Gpu).limits(Limits::WebGpu).wait().unwrap()
}

fn growth(ctx: &Context, counter: fn(Counters) -> u64, work: impl FnOnce()) -> u64 {
    let before = counter(ctx.counters());
    work();
    counter(ctx.counters()) - before
}

#[test]
fn ndvi_into_stats_reads_its_inputs_once_and_allocates_nothing_of_their_size() {
    const LEN: usize = 1 << 20;
    let mut rng = rng(1);
    let [nir, red]: [Vec<u16>; 2] = [(); 2].map(|()| (0..LEN).map(|_| rng.random_range(0..200)).collect());
    let ratios = nir.iter().zip(&red).map(|(&nir, &red)| (f64::from(nir) - f64::from(red)) / f64::from(nir + red));
    let valid: Vec<f64> = ratios.filter(|ratio| !ratio.is_nan()).collect();
    assert!(valid.len() < LEN);

    for ctx in [own_gpu(), request(Device::Cpu).wait().unwrap()] {
        let [nir, red] = [&nir, &red].map(|band| ctx.array(band).unwrap());
        let stored = ctx.zeros::<f32>([LEN]).unwrap();
        let one_pass = growth(&ctx, |counters| counters.dispatches, || drop(stored.stats().wait().unwrap()));

        let before = ctx.counters();
        let (nir, red) = (nir.cast::<f32>().unwrap(), red.cast::<f32>().unwrap());
        let summary = ((&nir - &red) / (&nir + &red)).stats().wait().unwrap();
        let after = ctx.counters();
        assert_eq!(after.gpu_calls + after.cpu_calls, before.gpu_calls + before.cpu_calls + 1);
        assert_eq!(after.dispatches - before.dispatches, one_pass);
        assert!(after.bytes_requested - before.bytes_requested < LEN as u64 / 16);
        assert!(after.bytes_downloaded - before.bytes_downloaded < LEN as u64 / 16);

        assert_eq!((summary.count(), summary.nan_count()), (valid.len() as u64, (LEN - valid.len()) as u64));
        assert!((summary.mean().unwrap() - valid.iter().sum::<f64>() / valid.len() as f64).abs() < 1e-7);
    }
}

#[test]
fn ndvi_of_zeros_has_no_value() {
    for ctx in both_sides() {
        let [nir, red] = [[1u16, 1, 1, 0], [0, 1, 2, 0]].map(|band| ctx.array(&band).unwrap().cast::<f32>().unwrap());
        let ndvi = ((&nir - &red) / (&nir + &red)).to_vec().wait().unwrap();
        assert_eq!(ndvi[..2], [1.0, 0.0]);
        assert!((f64::from(ndvi[2]) + 1.0 / 3.0).abs() <= 2.5 * 2f64.powi(-25) && ndvi[3].is_nan());
    }
}

#[test]
fn changing_a_scalar_or_a_size_compiles_nothing() {
    let ctx = own_gpu();
    let compiles = growth(
        &ctx,
        |counters| counters.pipeline_misses,
        || {
            for (len, scale, offset) in [(10, 2.0, 3.0), (1, 2.0, 2.0), (70_001, 0.0, 1.0), (256, 1.0, f32::INFINITY)] {
                let x = ctx.array(vec![4f32; len]).unwrap();
                assert_eq!((x * scale + offset).to_vec().wait().unwrap(), vec![4.0 * scale + offset; len]);
            }
        },
    );
    assert_eq!(compiles, 1);
}

#[test]
fn more_inputs_than_bindings() {
    for ctx in both_sides() {
        let arrays: Vec<Array<i32>> = (0..40).map(|value| ctx.full([1000], value).unwrap()).collect();
        let sum = |part: &[Array<i32>]| part[1..].iter().fold(part[0].clone(), |sum, next| sum + next);
        assert_eq!(sum(&arrays).to_vec().wait().unwrap(), [780; 1000]);
        // Each of these fits the bindings alone.
        let (values, others, mask) = (sum(&arrays[..6]), sum(&arrays[6..12]), sum(&arrays[12..18]).greater(0).unwrap());
        assert_eq!(values.stats().mask(&mask).wait().unwrap().sum(), 15_000.0);
        let mask = sum(&arrays[18..24]).less(0).unwrap();
        assert_eq!(mask.select(sum(&arrays[24..30]), others).unwrap().to_vec().wait().unwrap(), [51; 1000]);

        // Each call gets new expressions, since evaluating one changes it for good.
        let pair = || (sum(&arrays[..6]), sum(&arrays[6..12]).greater(0).unwrap());
        assert_eq!(sum(&arrays[..6]).dot(&sum(&arrays[6..12])).wait().unwrap() as f64, 15.0 * 51.0 * 1000.0);
        let (values, mask) = pair();
        assert_eq!(values.median().mask(mask).wait(), Ok(15.0));
        let (values, mask) = pair();
        let whole = Segments::from_offsets(&[0, 1000]).unwrap();
        assert_eq!(values.segmented_stats(&whole).mask(mask).wait().unwrap()[0].sum(), 15_000.0);
        let (values, mask) = pair();
        let mut stream = values.context().stats_stream(values.dtype());
        stream.push_array(values, Some(&mask)).wait().unwrap();
        assert_eq!(stream.finish().wait().unwrap().sum(), 15_000.0);
    }
}

#[test]
fn a_chain_ten_thousand_deep_needs_no_stack_and_few_compiles() {
    let chain = |ctx: &Context| {
        let (mut x, mut expected) = (ctx.array(&[1u32, 2, 3]).unwrap(), [1u32, 2, 3]);
        for step in 0..5000 {
            x = x * 3 + step;
            expected = expected.map(|value| value.wrapping_mul(3).wrapping_add(step));
        }
        assert_eq!(x.to_vec().wait().unwrap(), expected);
    };
    let ctx = own_gpu();
    chain(&ctx);
    assert!(ctx.counters().pipeline_misses <= 4 && ctx.counters().dispatches < 250, "{:?}", ctx.counters());
    std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(move || chain(crate::support::cpu()))
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn a_shared_subexpression_is_computed_once() {
    let ctx = own_gpu();
    // As a tree this has 2^40 leaves.
    let doubled = (0..40).fold(ctx.array(&[1u64, 3]).unwrap(), |x, _| &x + &x);
    assert_eq!(
        growth(
            &ctx,
            |counters| counters.dispatches,
            || assert_eq!(doubled.to_vec().wait().unwrap(), [1 << 40, 3 << 40])
        ),
        1
    );

    // Once an operand has been evaluated to make room, every use of it reads that result.
    let arrays: Vec<_> = (0..7).map(|value| ctx.array(&[value]).unwrap()).collect();
    let full = arrays[1..6].iter().fold(arrays[0].clone(), |sum, next| sum + next);
    let mut uses = Vec::new();
    assert_eq!(growth(&ctx, |counters| counters.dispatches, || uses = (0..5).map(|_| &full * &arrays[6]).collect()), 1);
    assert!(uses.iter().all(|product| product.to_vec().wait().unwrap() == [90]));
}

#[test]
fn a_costly_operand_is_evaluated_before_it_is_broadcast() {
    let ctx = request(Device::Cpu).wait().unwrap();
    let (matrix, row) = (ctx.full([300, 300], 1f32).unwrap(), ctx.full([300], 3f32).unwrap());
    let calls = |row: Array<f32>| {
        growth(&ctx, |counters| counters.cpu_calls, || assert_eq!((&matrix * &row).sum().wait(), Ok(720_000.0)))
    };
    assert_eq!((calls(&row + 5.0), calls(row.exp2().unwrap())), (1, 2));
}
