//! Each operation and cast, on edge cases and random values, against the reference.

use rand::Rng;
use treefold::DType::{self, *};
use treefold::{BinaryOp, Context, Device, Error, UnaryOp, Wait};

use super::plain::{self, Plain, Value, format_of, integer_range, spacing};
use crate::support::{both_sides, cpu, gpu, rng, tiny_gpu};

/// On a GPU each case costs a compile, so it gets one type of each lane, and one narrow type.
const GPU_INTEGERS: &[DType] = &[I8, U32, I32, U64, I64];

fn edge_cases(dtype: DType) -> Vec<Value> {
    let values: Vec<Value> = if dtype.is_float() {
        let (digits, least_exponent, greatest) = format_of(dtype);
        let (normal, whole, epsilon) = (2f64.powi(least_exponent), 2f64.powi(digits - 1), spacing(dtype, 1.0));
        let limits =
            [normal, normal * epsilon, normal * 0.75, greatest, whole - 0.5, whole, whole + 1.0, f64::INFINITY];
        let near_one = [0.5 - epsilon / 4.0, 0.5, 1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 1.5, std::f64::consts::PI];
        let others =
            [0.0, 0.1, 2.0, 2.5, 3.0, 10.0, 31.0, 33.0, 88.5, 89.2, 100.0, 127.9, 255.5, 65_519.9, 1e22, f64::NAN];
        let powers = [31, 32, 63, 64].map(|power| 2f64.powi(power));
        let magnitudes = limits.into_iter().chain(near_one).chain(others).chain(powers);
        magnitudes.flat_map(|x| [x, -x]).map(Value::Real).collect()
    } else {
        let (least, greatest) = integer_range(dtype);
        let small = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65];
        let ties = [(1 << 24) + 1, (1 << 24) + (1 << 16) + 1, 1 << 32, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1];
        let limits = [least, least + 1, greatest - 1, greatest];
        small.into_iter().chain(ties).flat_map(|a| [a, -a]).chain(limits).map(Value::Int).collect()
    };
    values.into_iter().map(|value| value.cast(dtype)).collect()
}

/// Any bit patterns, and as many values of moderate size.
fn random_values(dtype: DType, len: usize, seed: u64) -> Vec<Value> {
    let mut rng = rng(seed);
    let value = |_| match rng.random_range(0..4) {
        0 | 1 if dtype != Bool => Value::from_bits(rng.random(), dtype),
        2 => Value::Real(rng.random_range(-2.0..2.0)).cast(dtype),
        _ => Value::Real(rng.random_range(-100.0..100.0)).cast(dtype),
    };
    (0..len).map(value).collect()
}

fn vector(dtype: DType, values: Vec<Value>) -> Plain {
    Plain { dtype, shape: vec![values.len()], values }
}

fn singles(dtype: DType) -> Plain {
    vector(dtype, [edge_cases(dtype), random_values(dtype, 8001, 1)].concat())
}

fn pairs(left: DType, right: DType) -> [Plain; 2] {
    let (lefts, rights) = (edge_cases(left), edge_cases(right));
    let (a, b): (Vec<_>, Vec<_>) = lefts.iter().flat_map(|&a| rights.iter().map(move |&b| (a, b))).unzip();
    [(left, a, 2), (right, b, 3)]
        .map(|(dtype, edges, seed)| vector(dtype, [edges, random_values(dtype, 4001, seed)].concat()))
}

/// The error that docs/arrays.md allows, in units in the last place. `None` means that subnormals are exact too.
fn allowed_ulps(name: &str, ctx: &Context, dtype: DType, operands: &[Value]) -> Option<f64> {
    let on_gpu = ctx.device() == Device::Gpu;
    let ulps = match name {
        "add" | "subtract" | "multiply" | "remainder" => 0.0,
        "divide" | "sqrt" => return None,
        "floor_divide" => 1.0,
        "power" if on_gpu => 4.0 + operands[1].real().abs().min(400.0),
        _ if !needs_reals(name) && name != "power" => return None,
        // The reference is no better than this.
        _ if dtype == F64 => 4.0,
        _ => {
            if on_gpu {
                5.0
            } else {
                1.0
            }
        }
    };
    Some(if dtype.size() == 2 { f64::min(ulps, 1.0) } else { ulps })
}

fn needs_reals(name: &str) -> bool {
    let starts = ["sqrt", "exp", "sin", "cos", "tan", "arc", "hypot", "divide", "erf", "gelu", "sigmoid"];
    starts.iter().any(|start| name.starts_with(start)) || (name.starts_with("log") && !name.starts_with("logical"))
}

/// The worst disagreement, if there is one.
fn mismatch(
    name: &str,
    ctx: &Context,
    operands: &[Plain],
    found: &Plain,
    exact: impl Fn(&[Value]) -> Value,
) -> Option<String> {
    let dtype = found.dtype;
    let least_normal = 2f64.powi(format_of(if dtype == F64 { F64 } else { F32 }).1);
    let excess = |at: usize| {
        let arguments: Vec<_> = operands.iter().map(|operand| operand.values[at]).collect();
        let (found, expected) = (found.values[at], exact(&arguments).cast(dtype));
        let ulps = allowed_ulps(name, ctx, dtype, &arguments).filter(|_| dtype.is_float());
        // A GPU may take a subnormal argument, intermediate value or result for zero.
        let is_subnormal = |value: &Value| value.real() != 0.0 && value.real().abs() < least_normal;
        let flushed = arguments.iter().any(is_subnormal) || (found.real() - expected.real()).abs() <= least_normal;
        let error = (found.real() - expected.real()).abs() / spacing(dtype, expected.real());
        let agrees =
            found == expected || ulps.is_some_and(|ulps| error <= ulps || (flushed && ctx.device() == Device::Gpu));
        (!agrees).then(|| (error.abs(), format!("{arguments:?} gives {found:?}, not {expected:?} ({error} ulp)")))
    };
    let (_, worst) = (0..found.values.len()).filter_map(excess).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("{name} of {} on {}: {worst}", operands[0].dtype, ctx.device()))
}

/// What no GPU does, and then what only those with 64-bit types do.
fn is_unsupported(name: &str, dtype: DType, ctx: &Context) -> bool {
    let native = ["add", "subtract", "multiply", "divide", "sqrt"].contains(&name);
    let divides = ["floor_divide", "remainder"].contains(&name);
    let bare = std::ptr::eq(ctx, tiny_gpu());
    match dtype {
        _ if ctx.device() != Device::Gpu => false,
        F64 => {
            if native {
                bare
            } else {
                needs_reals(name) || divides || name == "power"
            }
        }
        U64 | I64 => name == "power" || (divides && bare),
        _ => false,
    }
}

/// Checks the operations that keep to `dtype` or give truth values; the others are these after a cast.
fn check_operations(ctx: &Context, dtype: DType, wanted: impl Fn(&str) -> bool) {
    let is_bitwise = |name: &str| name.starts_with("bitwise") || name.ends_with("shift") || name == "invert";
    let applies = |name: &str| wanted(name) && if dtype.is_float() { !is_bitwise(name) } else { !needs_reals(name) };
    let mut failures = Vec::new();
    let mut check = |name: &str, operands: &[Plain], result: treefold::DynArray, exact: &dyn Fn(&[Value]) -> Value| {
        assert!([dtype, Bool].contains(&result.dtype()), "{name} of {dtype} gives {}", result.dtype());
        match result.eval() {
            Err(Error::Unsupported(_)) if is_unsupported(name, dtype, ctx) => {}
            Err(error) => failures.push(format!("{name} of {dtype}: {error}")),
            Ok(result) => failures.extend(mismatch(name, ctx, operands, &Plain::read(&result), exact)),
        }
    };
    let (single, pair) = ([singles(dtype)], pairs(dtype, dtype));
    let (x, a, b) = (single[0].on(ctx), pair[0].on(ctx), pair[1].on(ctx));
    for &op in UnaryOp::ALL.iter().filter(|op| applies(op.name())) {
        check(op.name(), &single, op.apply(&x).unwrap(), &|values| plain::unary(op, values[0]));
    }
    for &op in BinaryOp::ALL.iter().filter(|op| applies(op.name())) {
        check(op.name(), &pair, op.apply(&a, &b).unwrap(), &|values| plain::binary(op, values[0], values[1]));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_operation_of_every_type_on_the_cpu() {
    DType::ALL[1..].iter().for_each(|&dtype| check_operations(cpu(), dtype, |_| true));
}

#[test]
fn integer_operations_on_a_gpu_without_wide_types() {
    GPU_INTEGERS.iter().for_each(|&dtype| {
        check_operations(tiny_gpu(), dtype, |name| !name.starts_with("logical") && !name.starts_with("is"))
    });
    check_operations(tiny_gpu(), U16, |name| ["subtract", "multiply", "power", "left_shift", "invert"].contains(&name));
}

#[test]
fn f32_operations_on_a_gpu() {
    check_operations(tiny_gpu(), F32, |_| true);
}

#[test]
fn activations_keep_their_accuracy_across_their_pieces_and_in_their_tails() {
    for (ctx, dtype) in [(cpu(), F32), (cpu(), F64), (tiny_gpu(), F32)] {
        let mut rng = rng(4);
        let reaches = [0.4, 1.2, 4.0, 16.0, 40.0].into_iter().cycle().take(200_000);
        let values = reaches.map(|reach: f64| Value::Real(rng.random_range(-reach..reach)).cast(dtype));
        let operand = [vector(dtype, values.collect())];
        for op in [UnaryOp::Erf, UnaryOp::Gelu, UnaryOp::Sigmoid] {
            let found = Plain::read(&op.apply(operand[0].on(ctx)).unwrap());
            assert_eq!(mismatch(op.name(), ctx, &operand, &found, |values| plain::unary(op, values[0])), None);
        }
    }
}

#[test]
fn half_precision_operations_on_a_gpu() {
    for dtype in [F16, BF16] {
        check_operations(tiny_gpu(), dtype, |name| {
            ["add", "multiply", "divide", "exp", "less", "round"].contains(&name)
        });
    }
}

#[test]
fn f64_operations_on_a_gpu_without_f64() {
    check_operations(tiny_gpu(), F64, |_| true);
}

#[test]
fn wide_arithmetic_on_a_gpu_that_has_it() {
    // An adapter may lack the types, and must then say so.
    if matches!((gpu().array(&[1f64]).unwrap() + 1.0).eval(), Err(Error::Unsupported(why)) if why.contains("lacks")) {
        return;
    }
    for dtype in [F64, U64, I64] {
        check_operations(gpu(), dtype, |name| is_unsupported(name, dtype, tiny_gpu()));
    }
}

#[test]
fn casts_wrap_round_and_saturate() {
    for ctx in both_sides() {
        for &from in DType::ALL {
            let plain = singles(from);
            let array = plain.on(ctx);
            // A narrow type is in its lane by the time that it is converted, so two targets cover it.
            let wanted = |to: &&DType| ctx.device() == Device::Cpu || from.size() >= 4 || [I64, F16].contains(to);
            for &to in DType::ALL.iter().filter(wanted) {
                let expected = Plain::from_fn(to, &plain.shape, |index| plain.at(index));
                expected.assert_is(&array.cast_to(to).unwrap(), &format!("{from} to {to}"));
            }
        }
    }
}

#[test]
fn types_are_promoted_as_in_numpy() {
    // numpy.promote_types, in NumPy's codes.
    let table = "b1 u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8  u1 u1 i2 u2 i2 u4 i4 u8 i8 f2 f4 f8  i1 i2 i1 i4 i2 i8 i4 f8 i8 f2 f4 f8
                 u2 u2 i4 u2 i4 u4 i4 u8 i8 f4 f4 f8  i2 i2 i2 i4 i2 i8 i4 f8 i8 f4 f4 f8  u4 u4 i8 u4 i8 u4 i8 u8 i8 f8 f8 f8
                 i4 i4 i4 i4 i4 i8 i4 f8 i8 f8 f8 f8  u8 u8 f8 u8 f8 u8 f8 u8 f8 f8 f8 f8  i8 i8 i8 i8 i8 i8 i8 f8 i8 f8 f8 f8
                 f2 f2 f2 f4 f4 f8 f8 f8 f8 f2 f4 f8  f4 f4 f4 f4 f4 f8 f8 f8 f8 f4 f4 f8  f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8";
    let types = || DType::ALL.iter().copied().filter(|&dtype| dtype != BF16);
    let code = |dtype: DType| format!("{}{}", &dtype.name()[..1], dtype.size());
    let array = |dtype| cpu().full_dyn(dtype, &[1], 1).unwrap();
    let found: Vec<_> = types().flat_map(|a| types().map(move |b| code((array(a) + array(b)).dtype()))).collect();
    assert_eq!(found, table.split_whitespace().collect::<Vec<_>>());
    assert_eq!([F16, U8, I16, F64].map(|other| BF16.promote(other)), [F32, BF16, F32, F64]);

    assert_eq!([Bool, U8, F16].map(|dtype| (array(dtype) + 1).dtype()), [I64, U8, F16]);
    assert_eq!([Bool, U8, F16].map(|dtype| (0.5 * array(dtype)).dtype()), [F64, F64, F16]);
    assert_eq!([U8, I32, F32].map(|dtype| (array(dtype) / 1000).dtype()), [F64, F64, F32]);
    assert_eq!([I8, U16, I32].map(|dtype| array(dtype).sqrt().unwrap().dtype()), [F16, F32, F64]);
    assert_eq!(array(I8).atan2(array(U8)).unwrap().dtype(), F16);
    assert_eq!(array(Bool).floor_div(true).unwrap().dtype(), I8);
    assert_eq!(array(F32).select(array(I8), 2).unwrap().dtype(), I8);
}

#[test]
fn integers_compare_exactly_whatever_their_types() {
    use BinaryOp::*;
    let operands = pairs(I64, U64);
    for ctx in both_sides() {
        let (signed, unsigned) = (operands[0].on(ctx), operands[1].on(ctx));
        for op in [Equal, NotEqual, Less, GreaterEqual] {
            let found = Plain::read(&op.apply(&signed, &unsigned).unwrap());
            assert_eq!(
                mismatch(op.name(), ctx, &operands, &found, |values| plain::binary(op, values[0], values[1])),
                None
            );
        }
        let bytes = ctx.array(&[0u8, 255]).unwrap().into_dyn();
        for op in [Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual] {
            for scalar in [-1, 256] {
                let expected = |at: &[usize]| plain::binary(op, Value::Int([0, 255][at[0]]), Value::Int(scalar.into()));
                Plain::from_fn(Bool, &[2], expected).assert_is(&op.apply(&bytes, scalar).unwrap(), op.name());
            }
        }
    }
}

#[test]
fn typed_operators_and_methods() {
    for ctx in both_sides() {
        let x = ctx.array(&[-2f32, 0.0, 1.0, 8.0]).unwrap();
        assert_eq!((1.0 - &x * 2.0 + &x / 4.0).to_vec().wait().unwrap(), [4.5, 1.0, -0.75, -13.0]);
        assert_eq!((-&x).clamp(-1.0, 1.0).unwrap().to_vec().wait().unwrap(), [1.0, 0.0, -1.0, -1.0]);
        assert_eq!(x.pow(2.0).unwrap().to_vec().wait().unwrap(), [4.0, 0.0, 1.0, 64.0]);
        assert_eq!(x.log(0.5).unwrap().to_vec().wait().unwrap()[1..], [f32::INFINITY, 0.0, -3.0]);
        let inside = x.greater(-1.0).unwrap() & !x.greater_equal(8.0).unwrap();
        assert_eq!(inside.select(7u8, 9).unwrap().to_vec().wait().unwrap(), [9, 7, 7, 9]);
        assert_eq!((&inside + &x.less(0.0).unwrap()).to_vec().wait().unwrap(), [true, true, true, false]);
        let n = ctx.array(&[-7i16, 7]).unwrap();
        assert_eq!((&n % 3).to_vec().wait().unwrap(), [2, 1]);
        assert_eq!(((1 << &n) | (n >> 1)).to_vec().wait().unwrap(), [-4, 131]);
    }
}

#[test]
fn the_signs_of_zeros_are_kept_where_bits_decide() {
    for ctx in both_sides() {
        let (x, y) = (ctx.array(&[0f32, -0.0]).unwrap(), ctx.array(&[-0f32, 0.0]).unwrap());
        let signs = |array: treefold::Array<f32>| {
            array.to_vec().wait().unwrap().iter().map(|x| x.is_sign_negative()).collect::<Vec<_>>()
        };
        assert_eq!(signs(x.minimum(&y).unwrap()), [true, true]);
        assert_eq!(signs(x.maximum(&y).unwrap()), [false, false]);
        assert_eq!(signs(-&x), [true, false]);
        assert_eq!(signs(x.sqrt().unwrap()), [false, true]);
    }
}

#[test]
fn an_operator_carries_its_error_to_the_first_read() {
    let (a, b) = (cpu().zeros::<f32>([2, 3]).unwrap(), cpu().zeros::<f32>([4]).unwrap());
    let error = ((&a + &b) * 2.0 - &a).to_vec().wait().unwrap_err();
    assert_eq!(error.to_string(), "wrong shape: the shapes [2, 3] and [4] do not broadcast together");
    assert_eq!((&a + &b).sum().wait().unwrap_err(), error);
    assert_eq!((&a + &b).transpose().unwrap_err(), error);
    assert_eq!((&b + gpu().zeros::<f32>([4]).unwrap()).check(), Err(Error::ContextMismatch));

    let bytes = cpu().array(&[1u8]).unwrap().into_dyn();
    let truths = cpu().array(&[true]).unwrap();
    assert_eq!(
        (&bytes + 300).check().unwrap_err().to_string(),
        "integer overflow: 300 is outside the range of uint8, 0 to 255"
    );
    assert!(matches!(bytes.pow(-1), Err(Error::Argument(_))));
    assert!(matches!(BinaryOp::Add.apply(1, 2), Err(Error::Argument(_))));
    for refused in
        [(&a & &a).check(), (!&a).check(), (-&truths).check(), (&truths - &truths).check(), (&truths % &truths).check()]
    {
        assert!(matches!(refused, Err(Error::Type(_))), "{refused:?}");
    }
}

#[test]
fn operations_parse_from_their_names() {
    assert!(UnaryOp::ALL.iter().all(|op| op.to_string().parse() == Ok(*op)));
    assert!(BinaryOp::ALL.iter().all(|op| op.to_string().parse() == Ok(*op)));
    assert!("plus".parse::<BinaryOp>().unwrap_err().to_string().contains("`plus` is not one of add, subtract"));
}
