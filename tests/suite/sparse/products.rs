//! The kernels, on matrices of every kind.

use rand::Rng;
use treefold::{DType, Device, Result, TransposeMode, Wait};

use super::reference::{Triplets, assert_refused, assert_same, contexts, fractions, has_float64, integers};
use crate::support::{all_contexts, cpu, discrete_gpu, gpu, request, rng, tiny_gpu};
use crate::untyped::{array_of, floats};

const MODES: [TransposeMode; 2] = [TransposeMode::None, TransposeMode::Transpose];

fn check_everywhere(matrix: &Triplets, modes: &[TransposeMode], widths: &[usize]) -> Result<()> {
    for ctx in contexts() {
        let a = matrix.on(ctx, DType::F32)?;
        for &mode in modes {
            widths.iter().try_for_each(|&width| matrix.check_exactly(&a, mode, width))?;
        }
    }
    Ok(())
}

#[test]
fn shuffled_triangle_of_ones() -> Result<()> {
    for ctx in all_contexts() {
        let ones = ctx.full([3], 1.0f32)?;
        let triangle = ctx.sparse_coo([3, 3], &[2, 0, 1, 2, 1, 2], &[1, 0, 1, 2, 0, 0], &[1.0f32; 6])?;
        assert_eq!(floats(&triangle.matmul(&ones)?), [1.0, 2.0, 3.0]);
        let duplicates = ctx.sparse_coo([3, 3], &[2, 0, 2, 2], &[1, 0, 0, 1], &[1.0f32, 2.0, 4.0, 8.0])?;
        assert_eq!(floats(&duplicates.matmul(&ones)?), [2.0, 0.0, 13.0]);
    }
    Ok(())
}

#[test]
fn even_rows() -> Result<()> {
    check_everywhere(&Triplets::even([701, 333], 5), &MODES, &[1, 3, 32, 132])?;
    check_everywhere(&Triplets::even([301, 290], 70), &MODES, &[1, 3])
}

#[test]
fn skewed_and_empty_rows() -> Result<()> {
    let matrix = Triplets::skewed([1500, 2100]);
    check_everywhere(&matrix, &[TransposeMode::None], &[1, 3, 32, 132])?;
    check_everywhere(&matrix.transposed(), &[TransposeMode::Transpose, TransposeMode::ConjugateTranspose], &[1, 32])
}

#[test]
fn the_rows_choose_the_kernel() -> Result<()> {
    for ctx in [gpu(), discrete_gpu()] {
        for (matrix, merges) in [(Triplets::even([701, 333], 5), false), (Triplets::skewed([701, 333]), true)] {
            let (a, b) = (matrix.on(ctx, DType::F32)?, ctx.zeros::<f32>([333, 32])?);
            assert_eq!(ctx.spmm(&a, &b).plan()?.is_merge_path(), merges);
        }
    }
    Ok(())
}

#[test]
fn no_entries_and_empty_axes() -> Result<()> {
    for shape in [[5, 7], [0, 7], [5, 0], [0, 0]] {
        check_everywhere(&Triplets::new(shape), &MODES, &[0, 1, 32])?;
    }
    Ok(())
}

#[test]
fn long_stretches_of_empty_rows() -> Result<()> {
    let lengths =
        |row, _: &mut _| [(0, 3), (35_000, 900), (35_001, 1)].iter().find(|at| at.0 == row).map_or(0, |at| at.1);
    check_everywhere(&Triplets::random([70_000, 1000], 5, lengths), &MODES, &[1, 3])
}

/// Mesa 22.3 would end a plain loop over this row early, without a word.
#[test]
fn a_row_of_a_million_entries() -> Result<()> {
    let matrix = Triplets::random([3, 1_000_003], 6, |row, _| [2, 1_000_000, 5][row]);
    check_everywhere(&matrix, &MODES, &[1])?;
    for ctx in [cpu(), gpu(), discrete_gpu()] {
        matrix.check_exactly(&matrix.on(ctx, DType::F32)?, TransposeMode::None, 3)?;
    }
    Ok(())
}

/// Under the tiny limits a binding holds 16,384 elements.
#[test]
fn operands_beyond_a_binding() -> Result<()> {
    check_everywhere(&Triplets::even([20_000, 40_000], 3), &[TransposeMode::None], &[1])?;
    check_everywhere(&Triplets::skewed([900, 40_000]), &[TransposeMode::None], &[1, 3])?;
    let few_long_rows = Triplets::random([4, 50], 7, |row, _| [50, 0, 1, 30][row]);
    check_everywhere(&few_long_rows, &[TransposeMode::None], &[17_000, 17_001])
}

#[test]
fn fractions_round_within_the_bound() -> Result<()> {
    let mut matrix = Triplets::skewed([900, 700]);
    matrix.values = fractions(&mut rng(8), matrix.values.len());
    for ctx in contexts() {
        let a = matrix.on(ctx, DType::F32)?;
        [1, 32].into_iter().try_for_each(|width| matrix.check_within_rounding(&a, TransposeMode::None, width))?;
    }
    Ok(())
}

#[test]
fn every_run_and_thread_count_gives_the_same_bits() -> Result<()> {
    let mut matrix = Triplets::skewed([3000, 40_000]).transposed();
    matrix.values = fractions(&mut rng(9), matrix.values.len());
    let x = fractions(&mut rng(10), 40_000);
    let product = |ctx| {
        let a = matrix.on(ctx, DType::F32)?.transpose();
        a.matmul(array_of(ctx, DType::F32, &[40_000], &x))?.to_bytes().wait()
    };
    for ctx in all_contexts() {
        assert!(product(ctx)? == product(ctx)?);
    }
    let [one, three] = [1, 3].map(|threads| request(Device::Cpu).threads(threads).wait());
    let (one, three) = (one?, three?);
    assert!(product(&one)? == product(&three)?);
    Ok(())
}

#[test]
fn a_nan_reaches_only_the_rows_that_name_it() -> Result<()> {
    for matrix in [Triplets::even([701, 333], 5), Triplets::skewed([701, 333])] {
        let mut x = integers(&mut rng(11), 333);
        (x[0], x[100], x[332]) = (f64::NAN, f64::INFINITY, f64::NAN);
        let old = integers(&mut rng(12), 701);
        for ctx in contexts() {
            let (a, x_array) = (matrix.on(ctx, DType::F32)?, array_of(ctx, DType::F32, &[333], &x));
            assert_same(&floats(&a.matmul(&x_array)?), &matrix.product(1.0, &x, 0.0, &old, 1), &format!("{ctx:?}"));

            let mut y = array_of(ctx, DType::F32, &[701], &old);
            ctx.spmv(&a, &x_array).alpha(0).beta(1).run(&mut y)?;
            assert_same(&floats(&y), &old, "an alpha of 0 hides them");
        }
    }
    Ok(())
}

#[test]
fn float64_where_the_device_has_it() -> Result<()> {
    for mut matrix in [Triplets::even([701, 333], 5), Triplets::skewed([701, 333])] {
        let mut rng = rng(13);
        matrix.values.fill_with(|| rng.random_range(-1e100..1e100));
        for ctx in contexts().into_iter().filter(|ctx| has_float64(ctx)) {
            let a = matrix.on(ctx, DType::F64)?;
            [1, 32].into_iter().try_for_each(|width| matrix.check_within_rounding(&a, TransposeMode::None, width))?;
        }
        assert_refused(
            matrix.on(tiny_gpu(), DType::F64)?.matmul(&tiny_gpu().zeros::<f64>([333])?),
            "unsupported",
            "float64",
        );
    }
    Ok(())
}

/// The long row gives each split row a whole workgroup, and the others then need more than one dispatch.
#[test]
fn more_split_rows_than_workgroups() -> Result<()> {
    let matrix = Triplets::random([400, 16_000], 9, |row, _| if row == 0 { 14_000 } else { 100 });
    matrix.check_exactly(&matrix.on(tiny_gpu(), DType::F32)?, TransposeMode::None, 1)
}
