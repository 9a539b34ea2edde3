//! Expressions around a filter, recordings, and the same bits however an array is cut.

use treefold::ReductionOp::*;
use treefold::{Context, DType, Device, DynArray, Error, Filter, Focal, Limits, Neighbourhood, Wait, s, wgpu};

use super::*;
use crate::support::{all_contexts, both_sides, cpu, device_within, request};

#[test]
fn an_expression_before_and_after_takes_one_dispatch() {
    let (ctx, grid) = (request(Device::Gpu).limits(Limits::WebGpu).wait().unwrap(), Grid::random([1, 50, 70], -50..50));
    let x = grid.array(&ctx, DType::F32);
    let before = ctx.counters().dispatches;
    let result = (&x * 2.0 + 1.0).focal(Max, 3).map(|greatest| (greatest - &x).greater(90.0));
    assert_eq!(ctx.counters().dispatches - before, 1);
    let expected = grid.filtered(centred([3, 3]), REFLECT, |own, window| {
        Some((window.iter().flatten().fold(f64::MIN, |a, &b| a.max(b)) * 2.0 + 1.0 - own? > 90.0).into())
    });
    assert_close(result, &expected, 0.0, "fused");
}

#[test]
fn any_expression_gives_what_it_gives_of_the_array() {
    let grid = Grid::random([3, 130, 141], -50..50).with_gaps(None);
    let expressions: [fn(&DynArray, &DynArray) -> Result<DynArray>; 9] = [
        |sums, _| Ok(sums - sums.max_axis(0)?),
        |sums, x| (0..20).try_fold(sums.clone(), |total, row| Ok(total + x.slice(s![0, row])?.unmasked())),
        |sums, _| Ok((0..200).fold(sums.clone(), |total, step| total + step)),
        |sums, x| Ok(sums - x.flip(0)? * x.flip(1)?),
        |sums, x| Ok((0..4).fold(sums.clone(), |total, row| total + x.slice(s![row % 3, row]).unwrap().unmasked())),
        |sums, _| Ok(sums - sums.flip(-1)?),
        |sums, _| sums.slice(s![1, 2..]),
        |sums, _| sums.with_mask(sums.greater(0)?),
        |sums, _| sums.with_nodata(7),
    ];
    for ctx in both_sides() {
        let x = grid.array(ctx, DType::F32);
        for filter in [x.focal(Sum, 3), x.focal(Sum, 3).axes([0])] {
            for (case, expression) in expressions.iter().enumerate() {
                let expected = read(&expression(&filter.to_array().unwrap(), &x).unwrap());
                assert_close(filter.map(|sums| expression(sums, &x)), &expected, 0.0, case);
            }
        }
    }
}

#[test]
fn a_stand_in_that_is_kept_cannot_be_read() {
    for ctx in both_sides() {
        let kept = std::cell::OnceCell::new();
        let filter = ctx.full([9, 9], 1.0f32).unwrap().focal(Sum, 3);
        filter.map(|sums| Ok(kept.get_or_init(|| sums.clone()).clone())).unwrap();
        let read = kept.get().unwrap().to_bytes().wait();
        assert!(matches!(&read, Err(Error::Argument(message)) if message.contains("to_array")), "{read:?}");
    }
}

#[test]
fn four_bindings_and_small_buffers_are_enough() {
    let limits = wgpu::Limits {
        max_storage_buffers_per_shader_stage: 4,
        max_buffer_size: 1 << 18,
        max_storage_buffer_binding_size: 1 << 18,
        ..Default::default()
    };
    let (device, queue) = device_within(limits);
    let small = Context::from_wgpu(device, queue).unwrap();
    let (grid, larger) = (Grid::random([1, 256, 256], 0..100).with_gaps(None), Grid::random([1, 400, 601], 0..100));
    let results = |ctx: &Context| {
        let x = grid.array(cpu(), DType::F32).to_context(ctx).wait().unwrap();
        let bytes = ctx.array(Vec::from_iter(larger.values.iter().flatten().map(|&value| value as u8))).unwrap();
        [
            x.sobel(-1).map(|slopes| Ok(slopes + &x + x.flip(1)?)),
            x.focal(Mean, 9).constant(1).to_array(),
            x.focal(Std, Neighbourhood::footprint([1, 3], &[true, true, false]).unwrap()).to_array(),
            bytes.reshape(larger.shape).unwrap().focal(Sum, 9).map(|sums| (sums >> 6).cast_to(DType::U8)),
        ]
    };
    for (case, (actual, expected)) in results(&small).into_iter().zip(results(cpu())).enumerate() {
        let filled = |array: Result<DynArray>| array?.filled(0);
        let (actual, expected) = (filled(actual).unwrap().to_bytes().wait().unwrap(), filled(expected).unwrap());
        assert_close(cpu().array_from_bytes(expected.dtype(), expected.shape(), &actual), &read(&expected), 1e-4, case);
    }
}

#[test]
fn no_cut_and_no_idle_mask_changes_a_bit() {
    let filters: [fn(&DynArray) -> Filter; 5] =
        [|x| x.focal(Mean, 5), |x| x.focal(Mean, [23, 37]), |x| x.gaussian(1.3), |x| x.sobel(0), |x| x.focal(Std, 5)];
    for ctx in all_contexts() {
        let x = Grid::random([1, 150, 201], -1_000_000..1_000_000).array(ctx, DType::F32).squeeze(0).unwrap() / 7.0;
        for (case, filter) in filters.iter().enumerate() {
            let whole = filter(&x).inside().to_array().unwrap();
            let part = filter(&x.slice(s![13.., 50..]).unwrap()).inside().to_array();
            assert_close(part, &read(&whole.slice(s![13.., 50..]).unwrap()), 0.0, ("cut", case));
            assert_close(filter(&x.with_nodata(0.5).unwrap()).inside().to_array(), &read(&whole), 0.0, ("mask", case));
        }
    }
}

#[test]
fn a_recording_filters_each_new_input() -> Result<()> {
    let ctx = request(Device::Gpu).limits(Limits::WebGpu).wait()?;
    let grids = [Grid::random([1, 20, 30], 0..50), Grid::random([1, 20, 30], -90..0)];
    let mut x = grids[0].array(&ctx, DType::F32);
    let (mut means, mut medians) =
        (ctx.zeros::<f32>([1, 20, 30])?.into_dyn(), ctx.zeros::<f32>([1, 20, 30])?.into_dyn());
    let recording = ctx.record(|| {
        means.view_mut().assign(x.with_nodata(99)?.focal(Mean, 7).map(|means| means.filled(0))?)?;
        medians.view_mut().assign(x.gaussian(0.0).to_array()?.roll(30, -1)?.focal(Focal::Median, 1).to_array()?)
    })?;
    for grid in grids.iter().rev() {
        x.view_mut().assign(grid.array(&ctx, DType::F32))?;
        recording.run()?;
        assert_close(Ok(means.clone()), &grid.focal([7, 7], REFLECT, mean), 1e-6, "means");
        assert_close(Ok(medians.clone()), &grid.values, 0.0, "medians");
    }
    Ok(())
}

#[test]
fn empty_arrays_give_empty_ones() {
    for ctx in both_sides() {
        for shape in [[0, 4, 5], [2, 0, 5], [2, 4, 0]] {
            let x = ctx.zeros::<f32>(shape).unwrap().with_nodata(1).unwrap();
            for filter in
                [x.gaussian(1.0), x.focal(Mean, 3), x.focal(Sum, 2000), x.focal(Focal::Median, 3), x.focal(Std, 50)]
            {
                let filtered = filter.to_array().unwrap();
                assert_eq!((filtered.shape(), read(&filtered)), (&shape[..], vec![]));
            }
        }
    }
}
