//! Results whose length the data decides.

use rand::Rng;
use treefold::DType::*;
use treefold::{Error, Result, Wait};

use super::plain::{Cell, Draw, Plain, TYPES, compare};
use crate::support::{all_contexts, both_sides, cpu, rng};

#[test]
fn a_condition_keeps_its_elements_in_order() -> Result<()> {
    let mut rng = rng(1);
    for (shape, share) in
        [([300, 7, 101], 0.5), ([9, 2, 9001], 0.001), ([3, 4, 5], 1.0), ([3, 4, 5], 0.0), ([3, 0, 5], 0.5)]
    {
        let x = Plain::random(&mut rng, F32, &shape, Draw::Masked);
        let keeps: Vec<bool> = x.cells.iter().map(|_| rng.random_bool(share)).collect();
        let kept = Vec::from_iter((0..keeps.len()).filter(|&at| keeps[at]));
        for ctx in all_contexts() {
            let (array, condition) = (x.turned_on(ctx)?, ctx.array(&keeps)?.reshape(shape)?);
            let cells = kept.iter().map(|&at| x.cells[at]).collect();
            Plain { dtype: F32, shape: vec![kept.len()], cells }.check(array.filter(&condition).wait()?, (ctx, shape));
            assert!(condition.flat_nonzero().wait()?.to_vec().wait()?.into_iter().eq(kept.iter().map(|&at| at as i64)));
            for (axis, found) in condition.cast::<f32>()?.nonzero().wait()?.iter().enumerate() {
                let inner: usize = shape[axis + 1..].iter().product();
                assert!(
                    found.to_vec().wait()?.into_iter().eq(kept.iter().map(|&at| (at / inner % shape[axis]) as i64))
                );
            }
            for axis in (0..3).filter(|_| !keeps.is_empty()) {
                let along = &keeps[..shape[axis]];
                let keep =
                    |_, line: &[Cell]| line.iter().zip(along).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
                let expected = x.map_lines(axis, F32, along.iter().filter(|&&keeps| keeps).count(), keep);
                expected.check(array.compress(ctx.array(along)?, axis as isize).wait()?, (ctx, shape, axis));
            }
        }
    }
    let x = cpu().array(&[1, 2, 3, 4, 5, 6])?.reshape([3, 2])?;
    assert_eq!(x.filter(cpu().array(&[7, 0, 9])?).nodata(9).wait()?.to_vec().wait()?, [1, 2]);
    assert!(matches!(x.compress(cpu().array(&[true])?, 0).wait(), Err(Error::Shape(_))));
    Ok(())
}

#[test]
fn with_a_room_the_count_stays_on_the_device() -> Result<()> {
    for ctx in all_contexts() {
        let x = ctx.array(&[0, 5, 5, 0, 2, 9])?;
        for (room, expected) in [(0, &[][..]), (2, &[1, 2]), (5, &[1, 2, 4, 5, -1]), (99, &[1, 2, 4, 5, -1, -1])] {
            let (indices, count) = x.flat_nonzero().at_most(room)?;
            assert_eq!((&indices.filled(-1)?.to_vec().wait()?[..], count.get(&[]).wait()?), (expected, 4));
        }
        let ((values, counts), count) = x.unique().at_most(5)?;
        assert_eq!(values.filled(-1)?.to_vec().wait()?, [0, 2, 5, 9, -1]);
        assert_eq!((counts.filled(0)?.to_vec().wait()?, count.get(&[]).wait()?), (vec![2, 1, 2, 1, 0], 4));
    }
    Ok(())
}

#[test]
fn distinct_values_come_with_their_counts() -> Result<()> {
    let mut rng = rng(2);
    let cases = TYPES.into_iter().flat_map(|dtype| [(dtype, 900, Draw::Ties), (dtype, 900, Draw::Masked)]);
    for (dtype, len, draw) in cases.chain([(U16, 50_000, Draw::Bits), (F64, 0, Draw::Bits), (I8, 1, Draw::Bits)]) {
        let x = Plain::random(&mut rng, dtype, &[len, 1], draw);
        let mut sorted = Vec::from_iter(x.cells.iter().copied().filter(Option::is_some));
        sorted.sort_by(|&a, &b| compare(dtype, a, b, false));
        let runs = Vec::from_iter(sorted.chunk_by(|&a, &b| compare(dtype, a, b, false).is_eq()));
        for ctx in both_sides() {
            let (values, counts) = x.on(ctx)?.unique().wait()?;
            assert_eq!(
                counts.to_vec().wait()?,
                Vec::from_iter(runs.iter().map(|run| run.len() as i64)),
                "{dtype} on {ctx:?}"
            );
            let values = Plain::read(values)?;
            assert!(values.cells.iter().zip(&runs).all(|(&found, run)| compare(dtype, found, run[0], false).is_eq()));
        }
    }
    Ok(())
}
