//! Sorts, the first few, and searches.

use rand::Rng;
use treefold::DType::*;
use treefold::{Context, Device, DeviceClass, Error, Limits, Result, SearchSide, Wait, wgpu};

use super::plain::{Cell, Draw, Plain, TYPES, compare};
use crate::support::{all_contexts, both_sides, cpu, device_within, gpu, request, rng};

/// The first `len` of each line in order, and their indices.
fn in_order(x: &Plain, axis: usize, descending: bool, len: usize) -> (Plain, Plain) {
    let order = |line: &[Cell]| {
        let mut order = Vec::from_iter(0..line.len());
        order.sort_by(|&a, &b| compare(x.dtype, line[a], line[b], descending));
        order.into_iter()
    };
    (
        x.map_lines(axis, x.dtype, len, |_, line| order(line).map(|at| line[at]).collect()),
        x.map_lines(axis, I64, len, |_, line| order(line).map(|at| Some(at as u64)).collect()),
    )
}

fn check_sorts(contexts: &[&Context], x: &Plain, axis: usize, descending: bool) -> Result<()> {
    let (values, indices) = in_order(x, axis, descending, x.shape[axis]);
    for ctx in contexts {
        let (array, axis, case) = (x.on(ctx)?, axis as isize, (ctx, x.dtype, &x.shape, axis, descending));
        values.check(if descending { array.sort_descending(axis)? } else { array.sort(axis)? }, case);
        indices.check(if descending { array.argsort_descending(axis)? } else { array.argsort(axis)? }, case);
    }
    Ok(())
}

#[test]
fn every_type_sorts_stably_with_nans_last() -> Result<()> {
    let mut rng = rng(1);
    for dtype in TYPES {
        for (shape, draw) in
            [([1, 9001], Draw::Bits), ([3, 2111], Draw::Ties), ([70, 37], Draw::Bits), ([5, 300], Draw::Ties)]
        {
            check_sorts(&both_sides(), &Plain::random(&mut rng, dtype, &shape, draw), 1, rng.random())?;
        }
    }
    Ok(())
}

#[test]
fn lines_of_any_length_sort_along_any_axis() -> Result<()> {
    let mut rng = rng(2);
    let lens = [0, 1, 2, 3, 31, 33, 64, 65, 96, 97, 128, 129, 257, 1024, 1025, 2047, 2049, 4097];
    for (len, dtype) in lens.into_iter().flat_map(|len| [(len, F32), (len, I64)]) {
        let (mut shape, axis) = ([rng.random_range(1..8), 3, rng.random_range(1..4)], rng.random_range(0..3));
        shape[axis] = len;
        let draw = [Draw::Bits, Draw::Ties][rng.random_range(0..2)];
        check_sorts(&all_contexts(), &Plain::random(&mut rng, dtype, &shape, draw), axis, rng.random())?;
    }
    Ok(())
}

#[test]
fn the_shapes_for_hardware_sort_beyond_one_binding_too() -> Result<()> {
    let tiny = request(Device::Gpu).device_class(DeviceClass::Nvidia).limits(Limits::Tiny).wait()?;
    let mut rng = rng(3);
    for (dtype, shape) in [(F32, [2, 40_003]), (F64, [1, 20_001]), (U8, [90, 1100])] {
        check_sorts(&[&tiny, both_sides()[1]], &Plain::random(&mut rng, dtype, &shape, Draw::Bits), 1, false)?;
    }
    Ok(())
}

#[test]
fn more_workgroups_than_one_dimension_takes_sort_too() -> Result<()> {
    let (device, queue) =
        device_within(wgpu::Limits { max_compute_workgroups_per_dimension: 32, ..Default::default() });
    let narrow = request(Device::Gpu).device_class(DeviceClass::Nvidia).wgpu_device(device, queue).wait()?;
    let mut rng = rng(8);
    for shape in [[700, 33], [41, 1500]] {
        check_sorts(&[&narrow], &Plain::random(&mut rng, F32, &shape, Draw::Bits), 1, false)?;
    }
    Ok(())
}

#[test]
fn long_lines_sort_however_their_values_crowd() -> Result<()> {
    let mut rng = rng(4);
    for (dtype, draw) in
        [(F32, Draw::Bits), (F32, Draw::Ties), (F64, Draw::Bits), (I64, Draw::Small), (U16, Draw::Bits)]
    {
        check_sorts(&[cpu(), gpu()], &Plain::random(&mut rng, dtype, &[600_011], draw), 0, rng.random())?;
    }
    // One outlier puts all the others in one bucket, and they differ only in their lowest and their middle bits.
    let cells =
        (0..700_000).map(|at| Some(if at == 5 { u64::MAX } else { rng.random::<u64>() & 0x00ff_0000_0000_0fff }));
    check_sorts(&[cpu()], &Plain { dtype: U64, shape: vec![700_000], cells: cells.collect() }, 0, false)
}

#[test]
fn missing_elements_sort_last_and_views_and_expressions_as_their_copies() -> Result<()> {
    let mut rng = rng(5);
    for dtype in [I16, U32, Bool] {
        check_sorts(&all_contexts(), &Plain::random(&mut rng, dtype, &[7, 130], Draw::Masked), 1, dtype == I16)?;
    }
    for ctx in all_contexts() {
        let floats = ctx.array(&[f32::NAN, 2.0, -9.0, 1.0])?.with_nodata(-9)?;
        assert_eq!(floats.argsort(0)?.to_vec().wait()?, [3, 1, 0, 2]);
        assert_eq!(floats.sort(0)?.has_value()?.to_vec().wait()?, [true, true, true, false]);

        let (keys, values) =
            (Plain::random(&mut rng, I32, &[150, 9], Draw::Small), Plain::random(&mut rng, F64, &[150, 9], Draw::Bits));
        let (sorted, order) = in_order(&keys, 0, false, 150);
        let found = (-(-keys.turned_on(ctx)?)).sort_pairs(values.on(ctx)?, 0)?;
        sorted.check(found.0, ctx);
        let moved = |number: usize, line: &[Cell]| {
            (0..150).map(|at| line[order.cells[at * 9 + number].unwrap() as usize]).collect()
        };
        values.map_lines(0, F64, 150, moved).check(found.1, ctx);
    }
    Ok(())
}

#[test]
fn the_first_few_are_those_of_a_sort() -> Result<()> {
    let mut rng = rng(6);
    let cases = [
        (F32, [2, 70_001], 1, 10, Draw::Bits),
        (F32, [3, 9000], 1, 7, Draw::Ties),
        (I16, [5003, 3], 0, 1, Draw::Small),
        (I64, [2, 6000], 1, 40, Draw::Masked),
        (Bool, [1, 9000], 1, 3, Draw::Bits),
        (F16, [40, 11], 1, 11, Draw::Ties),
        (F64, [700, 130], 0, 5, Draw::Ties),
        (U8, [90, 900], 1, 32, Draw::Bits),
        (F64, [2, 5000], 1, 0, Draw::Bits),
    ];
    for (dtype, shape, axis, k, draw) in cases {
        let x = Plain::random(&mut rng, dtype, &shape, draw);
        for (ctx, greatest) in both_sides().into_iter().flat_map(|ctx| [(ctx, true), (ctx, false)]) {
            let (values, indices) = in_order(&x, axis, greatest, k);
            let found =
                if greatest { x.on(ctx)?.top_k(k, axis as isize)? } else { x.on(ctx)?.bottom_k(k, axis as isize)? };
            indices.check(found.1, (ctx, dtype, greatest));
            values.check(found.0, (ctx, dtype, greatest));
        }
    }
    for ctx in both_sides() {
        // Whole groups of NaNs, and of missing elements, rank below the least number.
        let mut values = vec![f32::NAN; 9000];
        values[..3000].fill(-1.0);
        (values[8000], values[4000]) = (f32::NEG_INFINITY, -5.0);
        let found = ctx.array(values)?.with_nodata(-1)?.top_k(4, 0)?;
        assert_eq!(found.1.to_vec().wait()?, [4000, 8000, 3000, 3001]);
        assert!(matches!(ctx.array(&[1, 2])?.top_k(3, 0), Err(Error::Argument(_))));
    }
    Ok(())
}

#[test]
fn a_search_counts_the_elements_before_each_value() -> Result<()> {
    let mut rng = rng(7);
    let cases = TYPES.map(|dtype| (dtype, 100, Draw::Ties)).into_iter();
    for (dtype, len, draw) in
        cases.chain([(F32, 20_001, Draw::Bits), (I64, 9000, Draw::Bits), (U8, 1, Draw::Bits), (I32, 0, Draw::Bits)])
    {
        let sorted = in_order(&Plain::random(&mut rng, dtype, &[len], draw), 0, false, len).0;
        let values = Plain::random(&mut rng, dtype, &[31, 43], if len == 100 { Draw::Masked } else { draw });
        for (ctx, side) in both_sides().into_iter().flat_map(|ctx| [(ctx, SearchSide::Left), (ctx, SearchSide::Right)])
        {
            let count = |value: u64| {
                let order = |&cell: &Cell| compare(dtype, cell, Some(value), false);
                sorted
                    .cells
                    .iter()
                    .map(order)
                    .filter(|order| order.is_lt() || (side == SearchSide::Right && order.is_eq()))
                    .count() as u64
            };
            let expected = Plain {
                dtype: I64,
                cells: values.cells.iter().map(|cell| cell.map(count)).collect(),
                ..values.clone()
            };
            expected.check(sorted.on(ctx)?.searchsorted(values.turned_on(ctx)?, side)?, (ctx, dtype, len, side));
        }
    }
    let matrix = cpu().zeros::<f32>([2, 2])?;
    assert!(matches!(matrix.searchsorted(&matrix, SearchSide::Left), Err(Error::Shape(_))));
    Ok(())
}
