use rand::Rng;
use treefold::{Context, DType, DynArray, Wait};

use super::*;
use crate::support::{all_contexts, both_sides, cpu, gpu};

fn weights(len: usize, range: std::ops::Range<i32>) -> Vec<f64> {
    let mut rng = rng(len as u64);
    (0..len).map(|_| rng.random_range(range.clone()).into()).collect()
}

fn kernel(ctx: &Context, weights: &[f64], shape: &[usize]) -> DynArray {
    ctx.array(weights).unwrap().reshape(shape.to_vec()).unwrap().into()
}

fn outer(column: &[f64], row: &[f64]) -> Vec<f64> {
    column.iter().flat_map(|a| row.iter().map(move |b| a * b)).collect()
}

/// The weights of each sign are scaled up to their total.
fn correlated(grid: &Grid, weights: &[f64], window: ([usize; 2], [usize; 2]), beyond: Beyond) -> Vec<Option<f64>> {
    grid.filtered(window, beyond, |own, window| {
        let part = |sign: f64| {
            let taps = || weights.iter().zip(window).filter(|(weight, _)| *weight * sign > 0.0);
            let total: f64 = taps().map(|(weight, _)| weight).sum();
            let present: f64 = taps().filter(|(_, value)| value.is_some()).map(|(weight, _)| weight).sum();
            let sum: f64 = taps().filter_map(|(weight, value)| Some(weight * (*value)?)).sum();
            if present == total { Some(sum) } else { (present != 0.0).then(|| sum * total / present) }
        };
        own.and(Some(part(1.0)? + part(-1.0)?))
    })
}

#[test]
fn every_edge_of_windows_smaller_and_larger_than_the_array() {
    for (shape, size) in [([2, 37, 70], [3, 4]), ([1, 3, 2], [9, 13]), ([3, 1, 1], [3, 4])] {
        let (grid, weights) = (Grid::random(shape, -50..50), weights(size[0] * size[1], -4..5));
        for beyond in EDGES {
            let expected = correlated(&grid, &weights, centred(size), beyond);
            for ctx in [cpu(), gpu()] {
                let filter = grid.array(ctx, DType::F32).correlate(kernel(ctx, &weights, &size));
                assert_close(beyond.of(filter).to_array(), &expected, 0.0, (shape, beyond));
            }
        }
    }
}

#[test]
fn planes_beyond_a_binding_a_tile_and_a_task() {
    for (shape, edges) in [([1, 301, 530], &EDGES[..]), ([1, 5, 40_003], &EDGES[3..]), ([700, 7, 9], &EDGES[..1])] {
        let (grid, weights) = (Grid::random(shape, -50..50), weights(15, -4..5));
        for &beyond in edges {
            let expected = correlated(&grid, &weights, centred([5, 3]), beyond);
            for ctx in all_contexts() {
                let filter = grid.array(ctx, DType::I16).correlate(kernel(ctx, &weights, &[5, 3]));
                assert_close(beyond.of(filter).to_array(), &expected, 0.0, (shape, beyond));
            }
        }
    }
}

#[test]
fn kernels_that_no_tile_holds() {
    for (shape, size) in [([1, 40, 50], [45, 38]), ([1, 2, 700], [1, 1501]), ([1, 90, 20], [601, 1])] {
        let (grid, weights) = (Grid::random(shape, -9..10), weights(size[0] * size[1], -4..5));
        let expected = correlated(&grid, &weights, centred(size), EDGES[0]);
        for ctx in [cpu(), gpu()] {
            let filter = grid.array(ctx, DType::F32).correlate(kernel(ctx, &weights, &size));
            assert_close(EDGES[0].of(filter).map(|sums| Ok(-(-sums))), &expected, 0.0, size);
        }
    }
}

#[test]
fn convolving_reverses_the_kernel_about_its_centre() {
    let (grid, weights) = (Grid::random([1, 9, 14], -50..50), weights(12, -4..5));
    let reversed = Vec::from_iter(weights.iter().rev().copied());
    let expected = correlated(&grid, &reversed, ([3, 4], [1, 1]), REFLECT);
    for ctx in both_sides() {
        assert_close(
            grid.array(ctx, DType::F32).convolve(kernel(ctx, &weights, &[3, 4])).to_array(),
            &expected,
            0.0,
            "",
        );
        // scipy.ndimage.convolve1d([2, 8, 0, 4, 1, 9, 9, 0], weights=[1, 3]), and correlate1d.
        let (line, kernel) = (ctx.array(&[2u8, 8, 0, 4, 1, 9, 9, 0]).unwrap(), ctx.array(&[1, 3]).unwrap());
        assert_close(
            line.convolve(&kernel).to_array(),
            &[14.0, 24.0, 4.0, 13.0, 12.0, 36.0, 27.0, 0.0].map(Some),
            0.0,
            "",
        );
        assert_close(
            line.correlate(&kernel).to_array(),
            &[8.0, 26.0, 8.0, 12.0, 7.0, 28.0, 36.0, 9.0].map(Some),
            0.0,
            "",
        );
    }
}

#[test]
fn separable_kernels_are_their_outer_product() {
    let (grid, column, row) = (Grid::random([2, 150, 133], -50..50), weights(6, -3..4), weights(19, -3..4));
    for beyond in [EDGES[0], EDGES[4]] {
        let expected = correlated(&grid, &outer(&column, &row), centred([6, 19]), beyond);
        for (ctx, dtype) in
            [(cpu(), DType::F32), (cpu(), DType::F64), (both_sides()[1], DType::F32), (gpu(), DType::I32)]
        {
            let filter =
                grid.array(ctx, dtype).correlate_separable(kernel(ctx, &column, &[6]), kernel(ctx, &row, &[19]));
            assert_close(beyond.of(filter).to_array(), &expected, 0.0, (beyond, dtype));
        }
    }
}

#[test]
fn a_window_lies_along_any_axes() {
    let (grid, weights) = (Grid::random([5, 6, 20], -50..50), weights(6, -4..5));
    for ctx in both_sides() {
        let x = grid.array(ctx, DType::F32);
        // Channels last, with the window's axes the other way round.
        let image = x.permute([2, 1, 0]).unwrap().copy().unwrap();
        let filtered = image.correlate(kernel(ctx, &weights, &[2, 3])).axes([1, 0]).to_array().unwrap();
        assert_close(filtered.permute([2, 1, 0]), &correlated(&grid, &weights, centred([2, 3]), REFLECT), 0.0, "two");

        for (axis, shape, size) in [(0, [1, 5, 120], [6, 1]), (1, [5, 6, 20], [6, 1]), (-1, [5, 6, 20], [1, 6])] {
            let expected = correlated(&Grid { shape, ..grid.clone() }, &weights, centred(size), REFLECT);
            assert_close(x.correlate(kernel(ctx, &weights, &[6])).axes([axis]).to_array(), &expected, 0.0, axis);
        }
        let narrow = x.reshape([200, 3]).unwrap().correlate(kernel(ctx, &weights, &[6])).axes([0]).to_array();
        let expected = correlated(&Grid { shape: [1, 200, 3], ..grid.clone() }, &weights, centred([6, 1]), REFLECT);
        assert_close(narrow, &expected, 0.0, "narrow");
    }
}

#[test]
fn gaussian_and_sobel() {
    let grid = Grid::random([1, 40, 33], 0..200);
    let bell = |sigma: f64, radius: i32| {
        let heights = Vec::from_iter((-radius..=radius).map(|at| (-f64::from(at * at) / (2.0 * sigma * sigma)).exp()));
        Vec::from_iter(heights.iter().map(|height| height / heights.iter().sum::<f64>()))
    };
    for ctx in both_sides() {
        let x = grid.array(ctx, DType::U8);
        let expected = correlated(&grid, &outer(&bell(0.9, 4), &bell(2.6, 10)), centred([9, 21]), REFLECT);
        assert_close(x.gaussian([0.9, 2.6]).to_array(), &expected, 1e-6, "gaussian");
        assert_close(x.gaussian(0.0).to_array(), &grid.values, 0.0, "no blur");
        for (axis, weights) in
            [(-2, outer(&[-1.0, 0.0, 1.0], &[1.0, 2.0, 1.0])), (2, outer(&[1.0, 2.0, 1.0], &[-1.0, 0.0, 1.0]))]
        {
            assert_close(x.sobel(axis).to_array(), &correlated(&grid, &weights, centred([3, 3]), REFLECT), 0.0, axis);
        }
    }
}

#[test]
fn missing_elements_are_skipped_and_the_weights_of_each_sign_renormalised() {
    let grid = Grid::random([2, 30, 41], -50..50).with_gaps(None);
    for (range, beyond) in [(0..4, Beyond::Nothing), (-3..4, EDGES[0]), (-3..4, Beyond::Nothing)] {
        let (column, row) = (weights(4, range.clone()), weights(5, range));
        let expected = correlated(&grid, &outer(&column, &row), centred([4, 5]), beyond);
        for ctx in both_sides() {
            let x = grid.array(ctx, DType::F32);
            let dense = x.correlate(kernel(ctx, &outer(&column, &row), &[4, 5]));
            assert_close(beyond.of(dense).to_array(), &expected, 2e-4, ("dense", beyond));
            let separable = x.correlate_separable(kernel(ctx, &column, &[4]), kernel(ctx, &row, &[5]));
            assert_close(beyond.of(separable).to_array(), &expected, 2e-4, ("separable", beyond));
        }
    }
}

#[test]
fn a_nan_reaches_only_the_windows_that_weigh_it() {
    for ctx in both_sides() {
        let (x, kernel) =
            (ctx.array(&[1.0, 2.0, f32::NAN, 4.0, 5.0, 7.0]).unwrap(), ctx.array(&[1.0f32, 0.0, 1.0]).unwrap());
        assert_close(
            x.correlate(&kernel).to_array(),
            &[3.0, f64::NAN, 6.0, f64::NAN, 11.0, 12.0].map(Some),
            0.0,
            "kept",
        );
        let skipped = x.correlate(&kernel).skip_nan().to_array().unwrap();
        assert_eq!(skipped.typed::<f32>().unwrap().to_vec().wait().unwrap(), [3.0, 2.0, 6.0, 10.0, 11.0, 12.0]);
    }
}

#[test]
fn a_tiny_weight_that_is_left_alone_cancels_nothing() {
    for ctx in both_sides() {
        let x = ctx.array(&[-9999.0f32, 5.0, 3.0]).unwrap().with_nodata(-9999).unwrap();
        let filtered = x.correlate(ctx.array(&[-1.0f32, 1.0, -1e-8]).unwrap()).inside().to_array();
        assert_close(filtered, &[Some(2.0)], 1e-6, "5 - 3");
    }
}

#[test]
fn a_separable_kernel_far_taller_than_its_planes() {
    let (grid, column, row) = (Grid::random([3, 6, 7], -50..50), weights(61, -3..4), weights(18, -3..4));
    for beyond in EDGES {
        let expected = correlated(&grid, &outer(&column, &row), centred([61, 18]), beyond);
        for ctx in [cpu(), gpu()] {
            let (x, column, row) = (grid.array(ctx, DType::F32), kernel(ctx, &column, &[61]), kernel(ctx, &row, &[18]));
            assert_close(beyond.of(x.correlate_separable(column, row)).to_array(), &expected, 0.0, beyond);
        }
    }
    let flat = cpu().full([8, 8], 2.0f64).unwrap().gaussian(1e4).to_array();
    assert_close(flat, &[Some(2.0); 64], 1e-9, "80,001 rows");
}
