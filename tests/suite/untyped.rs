//! Arrays of any type from and to plain numbers, for sweeps over types that compile once.

use treefold::{Context, DType, DynArray, Element, Scalar, Wait, bf16, f16};

macro_rules! with_element {
    ($dtype:expr, $function:ident$arguments:tt) => {
        with_element!($dtype, $function$arguments; Bool: bool, U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32,
            U64: u64, I64: i64, F16: f16, BF16: bf16, F32: f32, F64: f64)
    };
    ($dtype:expr, $function:ident$arguments:tt; $($variant:ident: $type:ty),*) => {
        match $dtype {
            $(DType::$variant => $function::<$type>$arguments,)*
            other => panic!("the tests do not know {other}"),
        }
    };
}

/// An array of the values, converted as Rust's `as` does.
pub fn array_of<V: Copy + Into<Scalar>>(ctx: &Context, dtype: DType, shape: &[usize], values: &[V]) -> DynArray {
    fn typed<T: Element>(ctx: &Context, values: &[Scalar]) -> DynArray {
        ctx.array(values.iter().map(|value| value.cast()).collect::<Vec<T>>()).unwrap().into_dyn()
    }
    let values: Vec<Scalar> = values.iter().map(|&value| value.into()).collect();
    with_element!(dtype, typed(ctx, &values)).reshape(shape).unwrap()
}

/// The elements in row-major order.
pub fn scalars(array: &DynArray) -> Vec<Scalar> {
    fn typed<T: Element>(array: &DynArray) -> Vec<Scalar> {
        array.clone().typed::<T>().unwrap().to_vec().wait().unwrap().into_iter().map(Into::into).collect()
    }
    with_element!(array.dtype(), typed(array))
}

pub fn floats(array: &DynArray) -> Vec<f64> {
    scalars(array).into_iter().map(Scalar::to_f64).collect()
}

/// The distance from 1 to the next float of the type.
pub fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::EPSILON.into(),
        DType::BF16 => bf16::EPSILON.into(),
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

/// Whether a value is within `tolerance` of a finite one, or the same infinity, or NaN as well.
pub fn is_near(found: f64, expected: f64, tolerance: f64) -> bool {
    match expected.is_finite() {
        true => (found - expected).abs() <= tolerance,
        false => found == expected || (found.is_nan() && expected.is_nan()),
    }
}

/// Asserts that each value is within `relative` of the expected one.
#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], relative: f64, case: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len(), "{case:?}");
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            is_near(found, expected, relative * expected.abs()),
            "{case:?}: {found:e} at {index}, not {expected:e}"
        );
    }
}
