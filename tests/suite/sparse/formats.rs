//! Making matrices, and converting them.

use rand::Rng;
use treefold::{DType, Result, SparseData, Wait};

use super::reference::{Triplets, assert_refused, integers};
use crate::support::{both_sides, cpu, rng, tiny_gpu};
use crate::untyped::floats;

#[test]
fn every_format_gives_the_same_matrix() -> Result<()> {
    let dense = [1.0f32, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 4.0, 0.0, 0.0];
    let misaligned = [&[0][..], bytemuck::cast_slice(&[1.0f32, 2.0, 3.0, 4.0])].concat();
    for ctx in both_sides() {
        let matrices = [
            ctx.sparse_csr(
                [2, 6],
                &[0u8, 2, 4],
                &[0i64, 1, 1, 3],
                SparseData::from_bytes(DType::F32, &misaligned[1..])?,
            )?,
            ctx.sparse_csr([2, 6], &[0usize, 3, 5], &[1u16, 0, 1, 3, 1], &[0.5f32, 1.0, 1.5, 4.0, 3.0])?,
            ctx.sparse_csc([2, 6], &[0, 1, 3, 3, 4, 4, 4], &[0, 1, 0, 1], &[1.0f32, 3.0, 2.0, 4.0])?,
            ctx.sparse_coo([2, 6], &vec![1u64, 0, 1, 0], &[3, 1, 1, 0][..], &[4u8, 2, 3, 1])?,
            ctx.array(&dense)?.reshape([2, 6])?.to_sparse().wait()?,
        ];
        for a in matrices {
            assert_eq!((a.shape(), a.nnz(), a.dtype()), ([2, 6], 4, DType::F32));
            assert_eq!(a.to_dense()?.typed::<f32>()?.to_vec().wait()?, dense);
            assert_eq!(floats(&a.transpose().to_dense()?.transpose()?), dense.map(f64::from));
            let (offsets, columns, values) = a.to_csr()?;
            assert_eq!((offsets.to_vec().wait()?, columns.to_vec().wait()?), (vec![0, 2, 4], vec![0, 1, 1, 3]));
            assert_eq!(floats(&values), [1.0, 2.0, 3.0, 4.0]);
        }
    }
    Ok(())
}

#[test]
fn blocks_in_any_order_and_repeated() -> Result<()> {
    let (offsets, columns, values) = ([0, 3, 3, 4], [2, 0, 2, 1], integers(&mut rng(1), 24));
    let mut expected = Triplets::new([6, 9]);
    for (at, &value) in values.iter().enumerate() {
        expected.push([0, 0, 0, 2][at / 6] * 2 + at % 6 / 3, columns[at / 6] * 3 + at % 3, value);
    }
    let a = cpu().sparse_bsr([6, 9], [2, 3], &offsets, &columns, &values)?;
    assert_eq!((a.nnz(), floats(&a.to_dense()?)), (18, expected.dense()));
    Ok(())
}

#[test]
fn random_triplets_with_duplicates() -> Result<()> {
    let (mut matrix, mut rng) = (Triplets::new([37, 23]), rng(2));
    for value in integers(&mut rng, 1000) {
        matrix.push(rng.random_range(0..37), rng.random_range(0..23), value);
    }
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        let dense = matrix.on(cpu(), dtype)?.to_dense()?;
        assert_eq!((dense.dtype(), floats(&dense)), (dtype, matrix.dense()));
        assert_eq!(floats(&dense.to_sparse().wait()?.to_dense()?), matrix.dense());
    }
    Ok(())
}

#[test]
fn values_are_not_lost() -> Result<()> {
    let wide = cpu().sparse_coo([1, 1], &[0], &[0], &[16_777_217])?;
    assert_eq!((wide.dtype(), floats(&wide.to_dense()?)), (DType::F64, vec![16_777_217.0]));
    let cancelling = cpu().sparse_coo([1, 1], &[0; 3], &[0; 3], &[1e8f32, 1.5, -1e8])?;
    assert_eq!(floats(&cancelling.to_dense()?), [1.5]);
    assert_eq!(cpu().array(&[f32::NAN, -0.0, 1e-45, 0.0])?.reshape([2, 2])?.to_sparse().wait()?.nnz(), 2);
    Ok(())
}

#[test]
fn wrong_arrays_are_named_with_their_position() -> Result<()> {
    let (ctx, values) = (cpu(), &[1.0f32; 3]);
    let csr = |offsets: &[i64], columns: &[i64]| ctx.sparse_csr([3, 4], offsets, columns, values);
    assert_refused(csr(&[0, 1, 2, 3], &[0, 4, 1]), "shape", "columns[1] is 4, outside 0..4");
    assert_refused(csr(&[0, 1, 2, 3], &[0, 1, -1]), "shape", "columns[2] is -1");
    assert_refused(csr(&[0, 1, 2, 3], &[1 << 32, 1, 1]), "shape", "columns[0] is 4294967296");
    assert_refused(csr(&[0, 2, 1, 3], &[0, 1, 2]), "shape", "offsets[2] is 1, less than the 2 before it");
    assert_refused(csr(&[1, 1, 2, 3], &[0, 1, 2]), "shape", "offsets[0] is 1");
    assert_refused(csr(&[0, 1, 2, 2], &[0, 1, 2]), "shape", "offsets[3], the last, is 2, but there are 3");
    assert_refused(csr(&[0, 1, 9, 3], &[0, 1, 2]), "shape", "offsets[2] is 9");
    assert_refused(csr(&[0, 1, 3], &[0, 1, 2]), "shape", "3 rows take 4 offsets, not 3");
    assert_refused(csr(&[0, 1, 2, 3], &[0, 1]), "shape", "2 columns for 3 values");
    assert_refused(ctx.sparse_csc([3, 1], &[0, 3], &[0, 1, 3], values), "shape", "rows[2] is 3");
    assert_refused(ctx.sparse_coo([3, 4], &[0, 3, 0], &[0; 3], values), "shape", "rows[1] is 3");
    assert_refused(ctx.sparse_coo([3, 4], &[0; 2], &[0; 3], values), "shape", "2 rows for 3 values");
    assert_refused(ctx.sparse_coo([3, 4], values, &[0; 3], values), "type", "rows must be integers");
    assert_refused(ctx.sparse_coo([usize::MAX, 4], &[0; 3], &[0; 3], values), "too_large", "rows");
    assert_refused(ctx.sparse_bsr([3, 4], [3, 3], &[0, 1], &[0], values), "shape", "do not tile");
    assert_refused(ctx.sparse_bsr([3, 4], [0, 1], &[0, 1], &[0], values), "shape", "do not tile");
    assert_refused(ctx.sparse_bsr([3, 4], [3, 2], &[0, 1], &[0], values), "shape", "take 6 values, not 3");
    assert_refused(ctx.sparse_bsr([3, 4], [3, 1], &[0, 1], &[4], values), "shape", "columns[0] is 4");
    assert_refused(SparseData::from_bytes(DType::F32, &[0; 7]), "shape", "7 bytes");
    assert_refused(csr(&[0, 1, 2, 3], &[0, 1, 2])?.cast(DType::I32), "type", "not int32");
    assert_refused(ctx.array(values)?.to_sparse().wait(), "shape", "2 axes");
    Ok(())
}

#[test]
fn what_exceeds_a_buffer_is_refused() -> Result<()> {
    let make = |shape| tiny_gpu().sparse_coo(shape, &[0], &[0], &[1.0f32]);
    assert_refused(make([5_000_000, 1]), "too_large", "`Device::Auto`");
    assert_refused(make([100_000, 100_000])?.to_dense(), "too_large", "40000000000 bytes");
    Ok(())
}
