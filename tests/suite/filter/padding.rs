use treefold::{DType, Edge};

use super::*;
use crate::support::both_sides;

/// The elements of a range of each axis.
fn extended(grid: &Grid, firsts: [isize; 3], shape: [usize; 3], beyond: Beyond) -> Vec<Option<f64>> {
    let [_, rows, columns] = grid.shape;
    let element = |at: usize| {
        let place = [at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2]];
        match [0, 1, 2].map(|axis| beyond.index(firsts[axis] + place[axis] as isize, grid.shape[axis])) {
            [Some(plane), Some(row), Some(column)] => grid.values[(plane * rows + row) * columns + column],
            _ => Some(3.0),
        }
    };
    (0..shape.iter().product()).map(element).collect()
}

#[test]
fn every_edge_by_less_and_more_than_the_array() {
    for (shape, widths) in [([2, 120, 171], [[1, 0], [3, 5], [0, 2]]), ([1, 2, 3], [[2, 3], [9, 14], [31, 7]])] {
        let grid = Grid::random(shape, 0..100).with_gaps(None);
        let padded = [0, 1, 2].map(|axis| shape[axis] + widths[axis][0] + widths[axis][1]);
        for (beyond, dtype) in EDGES.into_iter().zip([DType::F32, DType::U8, DType::F64, DType::I16, DType::F32]) {
            let expected = extended(&grid, widths.map(|[before, _]| -(before as isize)), padded, beyond);
            for ctx in both_sides() {
                let x = grid.array(ctx, dtype);
                let actual =
                    if let Beyond::Edge(edge) = beyond { x.pad(&widths, edge) } else { x.pad_with(&widths, 3) };
                assert_eq!(actual.as_ref().unwrap().shape(), padded);
                assert_close(actual, &expected, 0.0, (shape, beyond));
            }
        }
    }
}

#[test]
fn a_constant_has_a_value_even_if_it_is_the_nodata() {
    for ctx in both_sides() {
        assert_eq!(ctx.zeros::<f32>([0, 0]).unwrap().pad(&[[1, 1], [0, 0]], Edge::Wrap).unwrap().shape(), [2, 0]);
        let x = ctx.array(&[0u8, 5]).unwrap().with_nodata(0).unwrap();
        assert_eq!(read(&x.pad(&[[1, 0]], Edge::Constant).unwrap()), [Some(0.0), None, Some(5.0)]);
        assert_eq!(read(&ctx.zeros::<f32>([0]).unwrap().pad_with(&[[1, 1]], 2.0).unwrap()), [Some(2.0); 2]);
    }
}

#[test]
fn rolling_by_any_shift() {
    let grid = Grid::random([3, 14, 25], 0..100).with_gaps(None);
    for (shift, axis) in [(1, 0), (-3, 1), (25, 2), (1003, 2), (-14 * 9 - 1, 1)] {
        let firsts = [0, 1, 2].map(|other| if other == axis { -shift } else { 0 });
        let expected = extended(&grid, firsts, grid.shape, Beyond::Edge(Edge::Wrap));
        for ctx in both_sides() {
            assert_close((grid.array(ctx, DType::I16) + 0).roll(shift, axis), &expected, 0.0, (shift, axis));
        }
    }
}
