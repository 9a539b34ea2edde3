//! Gathers and scatters.

use rand::Rng;
use treefold::DType::*;
use treefold::{DynArray, Error, Result, Wait, s};

use super::plain::{Cell, Draw, Plain, TYPES, bits_of, value};
use crate::support::{all_contexts, both_sides, cpu, gpu, rng};

/// `take`, with the indices' axes as one.
fn taken(x: &Plain, indices: &Plain, axis: usize) -> Plain {
    let (count, extent) = (indices.cells.len(), x.shape[axis]);
    let flat =
        x.map_lines(axis, x.dtype, count, |_, line| (0..count).map(|at| line[indices.position(at, extent)?]).collect());
    Plain { shape: [&x.shape[..axis], &indices.shape, &x.shape[axis + 1..]].concat(), ..flat }
}

/// `x` after `join` has met each value and the element that it is for, in order.
fn scattered(x: &Plain, indices: &Plain, values: &Plain, axis: usize, join: impl Fn(Cell, Cell) -> Cell) -> Plain {
    let lines = Plain::lines(&values.shape, axis);
    x.map_lines(axis, x.dtype, x.shape[axis], |number, line| {
        let mut line = line.to_vec();
        for (step, &at) in lines[number].iter().enumerate() {
            if let Some(position) = indices.position(if indices.shape == values.shape { at } else { step }, line.len())
            {
                line[position] = join(line[position], values.cells[at]);
            }
        }
        line
    })
}

#[test]
fn every_type_is_taken_by_every_type_of_index() -> Result<()> {
    let mut rng = rng(1);
    for (dtype, index) in TYPES.into_iter().zip([I64, U8, I8, U16, I16, U32, I32, U64].into_iter().cycle()) {
        let (x, axis) = (Plain::random(&mut rng, dtype, &[5, 300, 7], Draw::Bits), rng.random_range(0..3));
        let indices = Plain::indices(&mut rng, index, &[3, 11], x.shape[axis]);
        for ctx in both_sides() {
            taken(&x, &indices, axis)
                .check(x.turned_on(ctx)?.take(indices.on(ctx)?, axis as isize)?, (ctx, dtype, index));
        }
    }
    Ok(())
}

#[test]
fn gathers_reach_beyond_a_binding_and_carry_what_is_missing() -> Result<()> {
    let mut rng = rng(2);
    let cases: [(&[usize], usize, &[usize], _); 7] = [
        (&[150_001], 0, &[40_003], Draw::Bits),
        (&[3000, 32], 0, &[700], Draw::Bits),
        (&[4, 30_000], 0, &[2, 3], Draw::Bits),
        (&[900, 50], 1, &[64], Draw::Masked),
        (&[6, 4], 1, &[], Draw::Masked),
        (&[6, 4], 0, &[0, 2], Draw::Bits),
        (&[0, 4], 1, &[3], Draw::Bits),
    ];
    for (shape, axis, index_shape, draw) in cases {
        let (x, mut indices) =
            (Plain::random(&mut rng, I32, shape, draw), Plain::indices(&mut rng, I64, index_shape, shape[axis]));
        indices.cells.iter_mut().skip(5).step_by(50).take(2).for_each(|cell| *cell = None);
        for ctx in all_contexts() {
            taken(&x, &indices, axis).check(x.on(ctx)?.take(indices.on(ctx)?, axis as isize)?, (ctx, shape));
        }
    }
    Ok(())
}

#[test]
fn each_line_is_taken_by_its_own_indices() -> Result<()> {
    let mut rng = rng(3);
    for (shape, axis, count) in [([40, 3, 900], 0, 7), ([40, 3, 900], 2, 1001), ([2, 5, 3], 1, 1)] {
        let (x, mut index_shape) = (Plain::random(&mut rng, F64, &shape, Draw::Bits), shape);
        index_shape[axis] = count;
        let (indices, lines) =
            (Plain::indices(&mut rng, I32, &index_shape, shape[axis]), Plain::lines(&index_shape, axis));
        let pick = |number: usize, line: &[Cell]| {
            lines[number].iter().map(|&at| line[indices.position(at, line.len())?]).collect()
        };
        for ctx in all_contexts() {
            x.map_lines(axis, F64, count, pick)
                .check(x.on(ctx)?.take_along_axis(indices.on(ctx)?, axis as isize)?, (ctx, axis));
        }
    }
    let (x, indices) = (cpu().array(&[1, 2, 3, 4, 5, 6])?.reshape([2, 3])?, cpu().array(&[2u8, 0])?);
    assert_eq!(x.take_along_axis(indices.unsqueeze(0)?, 1)?.to_vec().wait()?, [3, 1, 6, 4]);
    assert!(matches!(x.take_along_axis(&indices, 1), Err(Error::Shape(_))));
    let points = DynArray::ravel_indices(&[&cpu().array(&[-1, 0])?.into(), &indices], &[2, 3])?;
    assert_eq!(x.reshape([6])?.take(&points, 0)?.to_vec().wait()?, [6, 1]);
    Ok(())
}

#[test]
fn a_gather_fuses_with_what_it_reads_and_what_reads_it() -> Result<()> {
    let mut rng = rng(4);
    let table: Vec<f32> = (0..1024).map(|_| f32::from(rng.random::<i8>())).collect();
    let picks: Vec<u8> = (0..600).map(|_| rng.random()).collect();
    let expected: Vec<f32> = picks.iter().map(|&pick| 2.0 * table[usize::from(pick)] + 1.0).collect();
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let (x, indices) = (ctx.array(&table)?, ctx.array(&picks)?);
    let before = ctx.counters().dispatches;
    assert_eq!(((&x * 2.0).take(&indices, 0)? + 1.0).to_vec().wait()?, expected);
    assert_eq!(ctx.counters().dispatches, before + 1);

    for ctx in all_contexts() {
        let rows = (ctx.array(&table)?.take(ctx.array(&picks)?, 0)? * 2.0 + 1.0).reshape([30, 20])?;
        assert_eq!(rows.sum().wait()?, expected.iter().map(|&value| f64::from(value)).sum::<f64>());
        let sums: Vec<f32> = expected.chunks(20).map(|row| row.iter().sum()).collect();
        assert_eq!(rows.sum_axis(1)?.to_vec().wait()?, sums);
        assert_eq!(rows.matmul(&ctx.full([20], 1.0f32)?)?.to_vec().wait()?, sums);
        assert_eq!(
            rows.slice(s![1..;7, -1])?.to_vec().wait()?,
            Vec::from_iter(expected[39..].iter().step_by(140).copied())
        );
        assert_eq!(rows.take(ctx.array(&[29, 0])?, 0)?.to_vec().wait()?, [&expected[580..], &expected[..20]].concat());

        // A write to the table, or from a gather of itself, is not seen too early.
        let mut x = ctx.array(&[1, 2, 3])?;
        let turned = x.take(ctx.array(&[2, 0, 1])?, 0)?;
        x.view_mut().assign(&turned)?;
        assert_eq!((x.to_vec().wait()?, turned.to_vec().wait()?), (vec![3, 1, 2], vec![3, 1, 2]));
    }
    Ok(())
}

#[test]
fn the_last_value_for_an_element_stays() -> Result<()> {
    let mut rng = rng(5);
    let cases = TYPES.map(|dtype| (dtype, [5, 40, 3], 1, 90, Draw::Bits)).into_iter();
    let large = [
        (F32, [1, 50_001, 1], 1, 20_000, Draw::Bits),
        (U8, [3000, 1, 50], 0, 300, Draw::Bits),
        (I16, [6, 2, 9], 2, 30, Draw::Masked),
    ];
    for (dtype, shape, axis, count, draw) in cases.chain(large) {
        let (x, mut lines) = (Plain::random(&mut rng, dtype, &shape, draw), shape);
        lines[axis] = count;
        let values = Plain::random(&mut rng, dtype, &lines, draw);
        let [mut shared, own] = [&[count][..], &lines].map(|of| Plain::indices(&mut rng, I32, of, shape[axis]));
        shared.cells[3] = None;
        for ctx in both_sides() {
            let [mut first, mut second] = [x.on(ctx)?, x.turned_on(ctx)?];
            first.put(shared.on(ctx)?, values.on(ctx)?, axis as isize)?;
            scattered(&x, &shared, &values, axis, |_, new| new).check(first, (ctx, dtype, shape));
            second.put_along_axis(own.on(ctx)?, values.on(ctx)?, axis as isize)?;
            scattered(&x, &own, &values, axis, |_, new| new).check(second, (ctx, dtype, shape));
        }
    }
    for ctx in all_contexts() {
        let mut x = ctx.array(&[0u8, 1, 2, 3, 4, 5, 6, 7])?;
        let (before, own) = (x.clone(), x.slice(s![..2])?);
        x.view_mut().slice(s![..;-2])?.put(ctx.array(&[0, -1])?, own, 0)?;
        x.put(ctx.array(&[4])?.squeeze(0)?, 9, 0)?;
        assert_eq!((x.to_vec().wait()?, before.get(&[7]).wait()?), (vec![0, 1, 2, 3, 9, 5, 6, 0], 7));
    }
    Ok(())
}

#[test]
fn values_are_added_at_their_indices() -> Result<()> {
    let mut rng = rng(6);
    let cases = TYPES.map(|dtype| (dtype, [9, 5], 0, if dtype == BF16 { 1 } else { 20 })).into_iter();
    for (dtype, shape, axis, count) in
        cases.chain([(F32, [10, 33], 0, 3001), (I64, [2, 20_000], 1, 9000), (U32, [1, 300], 1, 70_000)])
    {
        let (x, mut lines) = (Plain::random(&mut rng, dtype, &shape, Draw::Small), shape);
        lines[axis] = count;
        let mut values = Plain::random(&mut rng, dtype, &lines, Draw::Small);
        values.cells[1] = None;
        let add = |sum: Cell, term: Cell| {
            Some(bits_of(dtype, value(dtype, sum?) + term.map_or(0.0, |bits| value(dtype, bits))))
        };
        let [shared, own] = [&[count][..], &lines].map(|of| Plain::indices(&mut rng, I64, of, shape[axis]));
        for ctx in [cpu(), if dtype == F64 { gpu() } else { both_sides()[1] }] {
            let (array, terms, case) = (x.on(ctx)?, values.on(ctx)?, (ctx, dtype, shape));
            scattered(&x, &shared, &values, axis, add)
                .check(array.scatter_add(shared.on(ctx)?, &terms, axis as isize)?, case);
            scattered(&x, &own, &values, axis, add)
                .check(array.scatter_add_along_axis(own.on(ctx)?, &terms, axis as isize)?, case);
            x.check(array, case);
        }
    }
    Ok(())
}

#[test]
fn sums_at_indices_are_accurate_and_the_same_in_every_run() -> Result<()> {
    let mut rng = rng(7);
    let (terms, labels): (Vec<f32>, Vec<u8>) =
        (0..400_000).map(|_| (rng.random::<f32>(), rng.random_range(0..3))).unzip();
    let total = |label: usize| {
        terms
            .iter()
            .zip(&labels)
            .filter(|pair| usize::from(*pair.1) == label)
            .map(|pair| f64::from(*pair.0))
            .sum::<f64>()
    };
    for ctx in [cpu(), gpu(), all_contexts()[3]] {
        let run = || ctx.zeros::<f32>([3])?.scatter_add(ctx.array(&labels)?, ctx.array(&terms)?, 0)?.to_vec().wait();
        let sums = run()?;
        assert!((0..3).all(|label| (f64::from(sums[label]) / total(label) - 1.0).abs() < 1e-6), "{sums:?} on {ctx:?}");
        assert_eq!(run()?, sums);
    }
    Ok(())
}
