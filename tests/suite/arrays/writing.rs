//! Writes to views: only those elements change, and only in that array.

use rand::seq::IndexedRandom;
use treefold::DType::*;
use treefold::{BinaryOp, Context, Device, Error, Wait, s};

use super::plain::{self, Plain, Value};
use super::property::{View, random_operand, random_shape};
use crate::support::{both_sides, cpu, discrete_gpu, gpu, request, rng, tiny_gpu};

fn check_writes(ctx: &Context, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let rng = &mut rng(seed);
        let (shape, dtype) = (random_shape(rng), *[U8, I8, I16, F16, F32, I64].choose(rng).unwrap());
        let view = View::random(rng, &shape);
        let before = Plain::random(rng, dtype, &view.stored_shape, 50);
        let operand = random_operand(rng, ctx, dtype, &shape);
        let mut array = before.on(ctx);
        let clone = (seed % 4 == 0).then(|| array.clone());
        let target = array.view_mut().slice(view.slices()).unwrap().permute(view.axes()).unwrap();
        match seed % 3 {
            0 => target.fill(77),
            1 => target.assign(&operand.array),
            _ => target.update(|old| Ok(old - &operand.array)),
        }
        .unwrap();
        let mut after = before.clone();
        Plain::from_fn(dtype, &shape, |index| {
            let position = before.position(&view.stored_index(index));
            after.values[position] = match seed % 3 {
                0 => Value::Int(77).cast(dtype),
                1 => operand.plain.at(index),
                _ => plain::binary(BinaryOp::Subtract, before.values[position], operand.plain.at(index)).cast(dtype),
            };
            after.values[position]
        });
        after.assert_is(&array, &format!("seed {seed}"));
        clone.inspect(|clone| before.assert_is(clone, &format!("the clone of seed {seed}")));
    }
}

#[test]
fn random_writes_on_the_cpu() {
    check_writes(cpu(), 0..200);
}

#[test]
fn random_writes_on_a_gpu() {
    check_writes(tiny_gpu(), 200..236);
    check_writes(gpu(), 236..242);
    check_writes(discrete_gpu(), 242..248);
}

#[test]
fn updates_keep_the_neighbours_of_aligned_views() {
    for (ctx, dtype) in both_sides().into_iter().flat_map(|ctx| [I8, F16, F32, I64].map(|dtype| (ctx, dtype))) {
        // A stretch that ends within a word, and a block of whole quads.
        for (rows, columns) in [(1..2, 0..21), (1..3, 4..12)] {
            let before = Plain::random(&mut rng(1), dtype, &[4, 32], 50);
            let mut array = before.on(ctx);
            array.view_mut().slice(s![rows.clone(), columns.clone()]).unwrap().update(|old| Ok(old * 2)).unwrap();
            let factor = |at: &[usize]| if rows.contains(&at[0]) && columns.contains(&at[1]) { 2.0 } else { 1.0 };
            Plain::from_fn(dtype, &[4, 32], |at| Value::Real(before.at(at).real() * factor(at)))
                .assert_is(&array, "update");
        }
    }
}

#[test]
fn a_write_may_read_the_array_that_it_changes() {
    for ctx in both_sides() {
        let mut x = ctx.range(0, 5000, 1).unwrap();
        let (earlier, pending) = (x.slice(s![..-1]).unwrap(), &x + 1);
        x.view_mut().slice(s![1..]).unwrap().assign(earlier).unwrap();
        assert!(x.to_vec().wait().unwrap().into_iter().eq([0].into_iter().chain(0..4999)));
        assert!(pending.to_vec().wait().unwrap().into_iter().eq(1..5001));

        let mut y = ctx.range(0, 5000, 1).unwrap();
        y.view_mut().update(|old| Ok(old + old.flip(0)?)).unwrap();
        assert_eq!(y.to_vec().wait().unwrap(), [4999; 5000]);
    }
}

#[test]
fn writing_to_a_view_or_an_expression_gives_it_storage_of_its_own() {
    for ctx in both_sides() {
        let x = ctx.array(&[1, 2, 3]).unwrap();
        let (mut repeated, mut doubled, mut tail) =
            (x.broadcast_to([2, 3]).unwrap(), &x * 2, x.slice(s![1..]).unwrap());
        repeated.set(&[0, -1], 9).unwrap();
        doubled -= 1;
        tail *= &x.slice(s![..2]).unwrap();
        assert_eq!(repeated.to_vec().wait().unwrap(), [1, 2, 9, 1, 2, 3]);
        assert_eq!(doubled.to_vec().wait().unwrap(), [1, 3, 5]);
        assert_eq!(tail.to_vec().wait().unwrap(), [2, 6]);
        assert_eq!((x.get(&[-1]).wait(), (&x * 5).get(&[1]).wait()), (Ok(3), Ok(10)));
    }
}

#[test]
fn an_unshared_array_is_written_in_place() {
    let ctx = request(Device::Gpu).wait().unwrap();
    let (mut y, x) = (ctx.full([300, 300], 1f32).unwrap(), ctx.full([300], 2f32).unwrap());
    let before = ctx.counters();
    y += &x * 3.0;
    y.view_mut().slice(s![1..;2]).unwrap().update(|old| Ok(old * old)).unwrap();
    y.set(&[0, 0], 0.0).unwrap();
    let after = ctx.counters();
    assert_eq!((after.bytes_requested - before.bytes_requested, after.dispatches - before.dispatches), (0, 3));
    assert_eq!(y.sum().wait().unwrap(), 45_000.0 * (7.0 + 49.0) - 7.0);
}

#[test]
fn strided_views_take_blas_arguments() {
    for ctx in both_sides() {
        let mut x = ctx.zeros::<u8>([10]).unwrap();
        x.view_mut().strided(1, [2, 2], [4, 1]).unwrap().fill(1).unwrap();
        x.view_mut().strided(9, [3], [-3]).unwrap().assign(ctx.array(&[7, 8, 9]).unwrap()).unwrap();
        x.view_mut().reshape([2, 5]).unwrap().diagonal(3).unwrap().slice(s![1..]).unwrap().fill(4).unwrap();
        assert_eq!(x.to_vec().wait().unwrap(), [0, 1, 1, 9, 0, 1, 8, 0, 0, 4]);
    }
}

#[test]
fn a_refused_write_changes_nothing() {
    let mut x = cpu().array(&[1u8, 2, 3, 4, 5, 6]).unwrap().reshape([2, 3]).unwrap().into_dyn();
    assert!(matches!(x.set(&[0, 0], 256), Err(Error::Overflow(_))));
    assert!(matches!(x.set(&[0, 0], 1.5), Err(Error::Type(_))));
    assert!(matches!(x.view_mut().update(|old| Ok(old * 0.5)), Err(Error::Type(_))));
    assert_eq!(x.view_mut().assign(gpu().zeros::<u8>([3]).unwrap()), Err(Error::ContextMismatch));
    let misfits = [
        x.set(&[0], 1),
        x.set(&[2, 0], 1),
        x.get(&[0, 3]).wait().map(drop),
        x.view_mut().assign(cpu().zeros::<u8>([2]).unwrap()),
        x.view_mut().transpose().unwrap().reshape([6]).map(drop),
        x.view_mut().transpose().unwrap().strided(0, [1], [1]).map(drop),
        x.view_mut().strided(1, [2, 3], [3, 1]).map(drop),
        x.view_mut().strided(1, [3], [-1]).map(drop),
        x.view_mut().strided(0, [2, 3], [2, 1]).map(drop),
        x.view_mut().strided(0, [2], [0]).map(drop),
        x.view_mut().strided(0, [2], [1, 1]).map(drop),
        x.view_mut().strided(usize::MAX, [2, 2], [isize::MAX, isize::MIN]).map(drop),
    ];
    assert!(misfits.iter().all(|outcome| matches!(outcome, Err(Error::Shape(_)))), "{misfits:?}");
    x.view_mut().slice(s![1..1]).unwrap().fill(0).unwrap();
    assert_eq!(x.to_bytes().wait().unwrap(), [1, 2, 3, 4, 5, 6]);
}
