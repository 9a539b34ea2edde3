//! Bad arguments give an error with the numbers, and nothing is written.

use treefold::{Error, MatMulOperand, Wait};

use crate::support::{both_sides, cpu, gpu};

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: treefold::Result<T>, code: &str, part: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code() == code && error.to_string().contains(part), "{error}");
}

#[test]
fn operands_that_do_not_fit() {
    for ctx in both_sides() {
        let ones = |shape: &[usize]| ctx.full(shape, 1f32).unwrap();
        let (a, b, flat, mut c) = (ones(&[2, 3]), ones(&[3, 4]), ones(&[12]), ones(&[2, 4]));
        let within = || MatMulOperand::new(&flat);
        assert_fails(ctx.gemm(&a, &a).run(&mut c), "shape", "A is 2 x 3 and B is 2 x 3");
        assert_fails(ctx.gemm(&a, &flat).run(&mut c), "shape", "shape(m, n, k)");
        assert_fails(ctx.gemm(&a, &b).shape(2, 4, 2).run(&mut c), "shape", "A is 2 x 3, and the product needs 2 x 2");
        assert_fails(ctx.gemm(&a, &b).run(MatMulOperand::new(&mut c).transposed()), "shape", "C is 4 x 2");
        assert_fails(
            ctx.gemm(&a, within().ld(3)).shape(2, 4, 3).run(&mut c),
            "shape",
            "of B is 3, and must be at least 4",
        );
        assert_fails(
            ctx.gemm(&a, within().offset(1)).shape(2, 4, 3).run(&mut c),
            "shape",
            "B needs 13 elements and its array has 12",
        );
        assert_fails(ctx.gemm(&a, within().ld(usize::MAX)).shape(2, 4, 3).run(&mut c), "shape", "B needs");
        assert_fails(ctx.gemm(&a, &b).run(MatMulOperand::new(&mut c).ld(5)), "shape", "C needs 9 elements");
        assert_fails(ctx.gemm(&a, &b).batch(2).run(&mut c), "shape", "overlap at a stride of 0");
        assert_fails(
            ctx.gemm(&a, &b).batch(2).run(MatMulOperand::new(&mut ones(&[99])).stride(7)),
            "shape",
            "stride of 7",
        );
        assert_fails(
            ctx.gemm(&ones(&[5, 2, 3]), &ones(&[2, 3, 4])).run(&mut ones(&[5, 2, 4])),
            "shape",
            "B has 2 matrices",
        );
        let huge = usize::MAX;
        assert_fails(
            ctx.gemm(within(), within()).shape(huge, huge, huge).batch(huge).run(&mut ones(&[9])),
            "shape",
            "C needs",
        );
        let nothing = ctx.gemm(within(), within()).shape(huge, 0, 0).batch(huge);
        assert_fails(nothing.run(&mut ones(&[9])), "too_large", "address space");
        assert_eq!(c.to_vec().wait().unwrap(), [1.0; 8]);

        assert_fails(a.matmul(&a), "shape", "3 columns meet 2 rows");
        assert_fails(a.matmul(&ones(&[])), "shape", "no axes");
        assert_fails(ones(&[5, 2, 3]).matmul(&ones(&[2, 3, 4])), "shape", "[5] and [2] do not broadcast");
    }
}

#[test]
fn types_that_do_not_go_together() {
    let ctx = cpu();
    let (float, double) = (ctx.full([2, 2], 1f32).unwrap(), ctx.full([2, 2], 1f64).unwrap());
    let (byte, integer) = (ctx.full([2, 2], 1u8).unwrap(), ctx.full([2, 2], 1i32).unwrap());
    assert_fails(ctx.gemm(&float, &double).run(&mut float.clone()), "type", "float32 and float64");
    assert_fails(ctx.gemm(&float, &float).run(&mut double.clone()), "type", "an output of float64");
    assert_fails(byte.matmul(&byte), "type", "uint8");
    assert_fails(ctx.gemm(&integer, &integer).alpha(0.5).run(&mut integer.clone()), "argument", "alpha is 0.5");
}

#[test]
fn arrays_of_another_context() {
    let (here, there) = (gpu().full([2, 2], 1f32).unwrap(), cpu().full([2, 2], 1f32).unwrap());
    assert_eq!(here.matmul(&there).unwrap_err(), Error::ContextMismatch);
    assert_eq!(gpu().gemm(&here, &there).run(&mut here.clone()), Err(Error::ContextMismatch));
    assert_eq!(gpu().gemm(&here, &here).run(&mut there.clone()), Err(Error::ContextMismatch));
    assert_eq!(cpu().gemm(&here, &here).run(&mut here.clone()), Err(Error::ContextMismatch));
}

#[test]
fn masked_arrays() {
    for ctx in both_sides() {
        let plain = ctx.array(&[1f32, 2., 3., 4.]).unwrap().reshape([2, 2]).unwrap();
        let mut c = plain.clone();
        for masked in [plain.with_nodata(2.0).unwrap(), plain.with_mask(plain.greater(1.0).unwrap()).unwrap()] {
            for masked in [masked.clone(), &masked * 2.0f32, masked.transpose().unwrap()] {
                assert_fails(masked.matmul(&plain), "argument", "`filled`");
                assert_fails(plain.matmul(&masked), "argument", "`filled`");
                assert_fails(ctx.gemm(&masked, &plain).run(&mut c), "argument", "`filled`");
                assert_fails(ctx.gemm(&plain, MatMulOperand::new(&masked).ld(2)).run(&mut c), "argument", "`filled`");
                assert_fails(ctx.gemm(&plain, &plain).beta(1).run(&mut masked.clone()), "argument", "`filled`");
            }
        }
        assert_eq!(c.to_vec().wait().unwrap(), [1., 2., 3., 4.]);
        let filled = plain.with_nodata(2.0).unwrap().filled(0.0).unwrap();
        assert_eq!(filled.matmul(&plain).unwrap().to_vec().wait().unwrap(), [1., 2., 15., 22.]);
    }
}
