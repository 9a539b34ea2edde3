//! The names by which other languages, flags and stored files choose among an enum's variants.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use treefold::{DType, Device, Error, MatrixNorm, QuantileMethod, ReductionOp, TransposeMode, Wait};

use crate::support::cpu;
use crate::untyped::floats;

fn check<T: Display + FromStr<Err = Error> + PartialEq + Debug>(all: &[T], names: &str) {
    assert_eq!(all.iter().map(T::to_string).collect::<Vec<_>>().join(", "), names);
    for variant in all {
        assert_eq!(format!(" {variant}\n").to_uppercase().parse().as_ref(), Ok(variant));
    }
    for wrong in ["", ",", names] {
        assert!(wrong.parse::<T>().unwrap_err().to_string().ends_with(&format!("`{wrong}` is not one of {names}")));
    }
}

#[test]
fn names_stay_and_parse_in_any_letter_case() {
    check(Device::ALL, "auto, gpu, cpu");
    check(
        ReductionOp::ALL,
        "sum, product, min, max, min_max, argmin, argmax, all, any, count_nonzero, mean, variance, std, norm",
    );
    check(MatrixNorm::ALL, "frobenius, one, infinity");
    check(TransposeMode::ALL, "none, transpose, conjugate_transpose");
    check(
        DType::ALL,
        "bool, uint8, int8, uint16, int16, uint32, int32, uint64, int64, float16, bfloat16, float32, float64",
    );
    assert_eq!("median_unbiased".parse(), Ok(QuantileMethod::MedianUnbiased));
}

#[test]
fn the_manual_has_the_results_of_each_reduction() {
    let table = include_str!("../../docs/reductions.md").split("| Reduction |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|line| line.starts_with('|'));
    let names: Vec<_> = rows.flat_map(|row| row.split('|').nth(1).unwrap().split(['`', '('])).collect();
    assert!(ReductionOp::ALL.iter().all(|op| names.contains(&op.name())), "{names:?}");
}

#[test]
fn each_reduction_along_axes_is_reached_by_its_name() {
    let along = cpu().array(&[6.0f64, -2.0, 0.0, 8.0, 3.0]).unwrap().along([0]);
    let results: Vec<_> = ReductionOp::ALL.iter().map(|&op| floats(&along.apply(op, 1.0).unwrap())[0]).collect();
    let expected = [15.0, 0.0, -2.0, 8.0, -2.0, 1.0, 3.0, 0.0, 1.0, 4.0, 3.0, 17.0, 17f64.sqrt(), 19.0];
    crate::untyped::assert_near(&results, &expected, 1e-15, "by name");
    for ddof in [-1.0, 0.5, f64::NAN, 1e10] {
        assert!(matches!(along.apply(ReductionOp::Std, ddof), Err(Error::Argument(_))), "{ddof}");
    }
}

/// That it compiles is most of the test: `&typed?` does not coerce to a `&DynArray`.
#[test]
fn an_untyped_call_takes_a_typed_result_directly() -> treefold::Result<()> {
    let x = cpu().array(&[3.0f32, -4.0])?;
    let untyped = x.clone().into_dyn();
    assert_eq!(untyped.dot(x.abs()?).wait()?.to_f64(), -7.0);
    assert_eq!(floats(&untyped.matmul(&x.abs()?)?), [-7.0]);
    assert_eq!(floats(&treefold::UnaryOp::Negate.apply(&x.abs()?)?), [-3.0, -4.0]);
    let whole = treefold::Segments::from_offsets(&[0, 2])?;
    assert_eq!(x.segmented_stats(&whole).mask(&x.less(0.0)?).wait()?[0].sum(), -4.0);
    let mut stream = cpu().stats_stream(DType::F32);
    stream.push_array(&x.abs()?, None).wait()?;
    assert_eq!(stream.finish().wait()?.sum(), 7.0);
    Ok(())
}
