//! Band math, pixel by pixel against plain Rust, on the GPU and the CPU.

use treefold::{DType, Scalar};
use treefold_raster::{Error, Input, Job, Raster, Source, WriteOptions};

use crate::support::{assert_says, band, jobs, message, random, samples, summaries_on};

const NONE: f64 = f64::NAN;

/// Expressions, each with the function that it must equal.
type Cases<F, const N: usize> = [(&'static str, F); N];

fn compile(inputs: &[(&str, &Raster)], expression: &str, condition: Option<&str>) -> treefold_raster::Result<Source> {
    let inputs: Vec<_> = inputs.iter().map(|(name, raster)| Input::new(name, raster, 1)).collect();
    Source::expression(&inputs, expression, condition)
}

fn pixels(job: &Job, source: &Source) -> Vec<f64> {
    let folder = tempfile::tempdir().unwrap();
    job.write(source, folder.path().join("out.tif"), &WriteOptions::new().dtype(DType::F64)).unwrap();
    samples(&Raster::open(folder.path().join("out.tif")).unwrap())
}

/// `tolerance` is relative, or absolute below 1.
#[track_caller]
fn check_within(tolerance: f64, inputs: &[(&str, &Raster)], expression: &str, expected: &[f64]) {
    let source = compile(inputs, expression, None).unwrap();
    for job in jobs() {
        let (got, device) = (pixels(&job, &source), job.context().device_info().kind());
        assert_eq!(got.len(), expected.len());
        for (index, (&got, &want)) in got.iter().zip(expected).enumerate() {
            let right =
                got == want || (got.is_nan() && want.is_nan()) || (got - want).abs() <= tolerance * want.abs().max(1.0);
            assert!(right, "{expression} on the {device}, pixel {index}: {got}, expected {want}");
        }
    }
}

#[track_caller]
fn check(inputs: &[(&str, &Raster)], expression: &str, expected: &[f64]) {
    check_within(0.0, inputs, expression, expected);
}

#[test]
fn ndvi_of_unsigned_bands() {
    let (nir, red) = (band(4, &[1u16, 1, 1, 0]), band(4, &[0u16, 1, 2, 0]));
    let inputs = [("nir", &nir), ("red", &red)];
    for spelling in ["(nir-red)/(nir+red)", "ndvi", "NDVI(nir, red)"] {
        check_within(7.5e-8, &inputs, spelling, &[1.0, 0.0, -1.0 / 3.0, NONE]);
    }
    for job in jobs() {
        let summary = &summaries_on(&job, &compile(&inputs, "ndvi", None).unwrap()).unwrap()[0];
        assert_eq!((summary.dtype(), summary.count(), summary.nan_count()), (DType::F32, 3, 1));
    }
}

#[test]
fn indices_follow_their_definitions() {
    let [nir, red, blue, green, swir2] = [0.5f32, 0.125, 0.0625, 0.25, 0.375].map(|value| band(1, &[value]));
    let inputs = [("nir", &nir), ("red", &red), ("blue", &blue), ("green", &green), ("swir2", &swir2)];
    let evi = 2.5 * 0.375 / (0.5 + 0.75 - 0.46875 + 1.0);
    for (index, expected) in [("evi", evi), ("ndwi", -1.0 / 3.0), ("nbr", 1.0 / 7.0), ("savi", 0.5)] {
        check_within(3e-7, &inputs, index, &[expected]);
    }
}

#[test]
fn integer_arithmetic_is_pythons_and_never_wraps() {
    let (mut a, mut b) = (random::<u16>(1, 300), random::<i8>(2, 300));
    a[..4].copy_from_slice(&[u16::MAX, u16::MAX, 0, 7]);
    b[..4].copy_from_slice(&[i8::MIN, i8::MAX, -1, 0]);
    let floor_div = |a: i128, b: i128| (b != 0).then(|| (a as f64 / b as f64).floor() as i128);
    let cases: Cases<&dyn Fn(i128, i128) -> Option<i128>, 12> = [
        ("b - a * a", &|a, b| Some(b - a * a)),
        ("a * a + 1", &|a, _| Some(a * a + 1)),
        ("-a ** 3 + 2 ** 3 ** 2", &|a, _| Some(-a.pow(3) + 512)),
        ("a // b", &floor_div),
        ("a % b + b % 7", &|a, b| Some(a - b * floor_div(a, b)? + b.rem_euclid(7))),
        ("abs(b) - ~b", &|_, b| Some(b.abs() + b + 1)),
        ("a << 20 | 0b11", &|a, _| Some(a << 20 | 3)),
        ("(b >> 2) + (a ^ b) + (a & ~0xF0)", &|a, b| Some((b >> 2) + (a ^ b) + (a & !0xF0))),
        ("bit(a, 15) + 2 * bits(a, 2, 4)", &|a, _| Some((a >> 15) + 2 * (a >> 2 & 7))),
        ("-5 < b <= 60 and not a % 3 or b in (-128, 127)", &|a, b| {
            Some((-5 < b && b <= 60 && a % 3 == 0 || b == -128 || b == 127).into())
        }),
        ("np.where((a > 9) & (b not in [0, -1]), clip(a, 100, 30_000), b)", &|a, b| {
            Some(if a > 9 && b != 0 && b != -1 { a.clamp(100, 30_000) } else { b })
        }),
        ("isin(b % 4, (1, 3)) * 7", &|_, b| Some(7 * (b & 1))),
    ];
    for (expression, reference) in cases {
        let expected =
            a.iter().zip(&b).map(|(&a, &b)| reference(a.into(), b.into()).map_or(NONE, |value| value as f64));
        check(&[("a", &band(300, &a)), ("b", &band(300, &b))], expression, &expected.collect::<Vec<_>>());
    }
    let wide = band(2, &[u64::MAX, (1 << 53) + 1]);
    check(&[("a", &wide)], "a + a", &[2f64.powi(65), 2f64.powi(54)]);
    check(&[("a", &wide)], "(a == 9007199254740992) + 2 * (a & 1)", &[2.0, 2.0]);
}

#[test]
fn real_functions() {
    let values: Vec<_> = random::<u16>(3, 100).iter().map(|&value| f32::from(value) / 70_000.0 + 0.01).collect();
    let cases: Cases<fn(f64) -> f64, 6> = [
        ("sqrt(x) + exp(x) + log(x) + log2(x) + 10 * log10(x)", |x| {
            x.sqrt() + x.exp() + x.ln() + x.log2() + 10.0 * x.log10()
        }),
        ("sin(x) + 2 * cos(x) + 3 * tan(x)", |x| x.sin() + 2.0 * x.cos() + 3.0 * x.tan()),
        ("arcsin(x) + 2 * arccos(x) + degrees(arctan(x))", |x| x.asin() + 2.0 * x.acos() + x.atan().to_degrees()),
        ("sinh(x) + 2 * cosh(x) + 3 * tanh(x) + arctan2(x, -2)", |x| {
            x.sinh() + 2.0 * x.cosh() + 3.0 * x.tanh() + x.atan2(-2.0)
        }),
        ("floor(4 * x) + 4 * ceil(4 * x) + 16 * round(4 * x) + trunc(-4 * x) * sign(-x)", |x| {
            2.0 * (4.0 * x).floor() + 4.0 * (4.0 * x).ceil() + 16.0 * (4.0 * x).round_ties_even()
        }),
        ("x ** 1.5 + 2 ** -x + hypot(x, .5) + -x % 0.25 + x // 0.125", |x| {
            x.powf(1.5) + (-x).exp2() + x.hypot(0.5) + (-x).rem_euclid(0.25) + (x * 8.0).floor()
        }),
    ];
    for (expression, reference) in cases {
        let expected: Vec<_> = values.iter().map(|&value| reference(value.into())).collect();
        check_within(1e-3, &[("x", &band(100, &values))], expression, &expected);
    }
    check(&[("x", &band(3, &[-1.0f32, 0.0, 1.0]))], "x / 0", &[f64::NEG_INFINITY, NONE, f64::INFINITY]);
}

#[test]
fn precision_follows_the_inputs() {
    let [byte, int, single, double] = [band(1, &[1u8]), band(1, &[1i32]), band(1, &[1f32]), band(1, &[1f64])];
    let inputs = [("byte", &byte), ("int", &int), ("single", &single), ("double", &double)];
    let cases = [
        ("byte", DType::U8),
        ("byte > 0", DType::U8),
        ("byte - 1", DType::I32),
        ("int + 1", DType::I64),
        ("byte * 0.1 + single", DType::F32),
        ("int / 2", DType::F64),
        ("single + double", DType::F64),
        ("single * 1e100", DType::F64),
        ("float64(byte) / 3", DType::F64),
    ];
    for (expression, dtype) in cases {
        assert_eq!(compile(&inputs, expression, None).unwrap().layers()[0].dtype(), dtype, "{expression}");
    }
}

#[test]
fn what_has_no_value_stays_so() {
    let a = band(4, &[1u8, 9, 3, 4]).with_nodata(Scalar::Int(9));
    let b = band(4, &[f32::NAN, 2.0, -1.0, 8.0]).with_nodata(Scalar::Int(-1));
    let inputs = [("a", &a), ("b", &b)];
    check(&inputs, "a + 0 * b", &[NONE, NONE, NONE, 4.0]);
    check(&inputs, "(b > 3) + b ** 0", &[NONE, 1.0, NONE, 2.0]);
    check(&inputs, "where(a < 4, a, b)", &[1.0, NONE, 3.0, 8.0]);
    check(&inputs, "where(isnan(b), a, b)", &[1.0, 2.0, 3.0, 8.0]);
    check(&inputs, "where(a > 1, 5, nan)", &[NONE, NONE, 5.0, 5.0]);
    for job in jobs() {
        for (expression, mean) in [("a", 4.0), ("7", 7.0)] {
            let summary = &summaries_on(&job, &compile(&inputs, expression, Some("b != 2")).unwrap()).unwrap()[0];
            assert_eq!((summary.count(), summary.nodata_count(), summary.mean()), (1, 3, Some(mean)));
        }
        assert_eq!(pixels(&job, &compile(&inputs, "1 / 4", None).unwrap()), [0.25; 4]);
    }
}

#[test]
fn composites_skip_what_has_no_value() {
    // Few values and much nodata give ties, and pixels with every count.
    let dates: Vec<Vec<i16>> = (0..6)
        .map(|seed| random::<u8>(seed, 400).iter().map(|&value| (i16::from(value) % 12 - 5).max(0)).collect())
        .collect();
    let as_floats = |date: &Vec<i16>| {
        date.iter().map(|&value| if value == 0 { f32::NAN } else { value.into() }).collect::<Vec<_>>()
    };
    let integers: Vec<_> = dates.iter().map(|date| band(400, date).with_nodata(Scalar::Int(0))).collect();
    let floats: Vec<_> = dates.iter().map(|date| band(400, &as_floats(date))).collect();
    type Reference = fn(&mut [f64]) -> Option<f64>;
    let cases: Cases<Reference, 6> = [
        ("count", |values| Some(values.len() as f64)),
        ("first", |values| values.first().copied()),
        ("min", |values| values.iter().copied().reduce(f64::min)),
        ("max", |values| values.iter().copied().reduce(f64::max)),
        ("mean", |values| Some(values.iter().sum::<f64>() / values.len() as f64)),
        ("median", |values| {
            values.sort_by(f64::total_cmp);
            Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
        }),
    ];
    for (statistic, reference) in cases {
        let present = |pixel: usize| {
            dates.iter().map(|date| f64::from(date[pixel])).filter(|&value| value != 0.0).collect::<Vec<_>>()
        };
        let expected: Vec<_> = (0..400).map(|pixel| reference(&mut present(pixel)).unwrap_or(NONE)).collect();
        for (rasters, arguments) in [(&integers, "a, b, c, d, e, f"), (&floats, "[a, b, c, d, e, f]")] {
            let inputs: Vec<_> = ["a", "b", "c", "d", "e", "f"].into_iter().zip(rasters).collect();
            check_within(3e-7, &inputs, &format!("{statistic}({arguments})"), &expected);
        }
    }
}

#[test]
fn mistakes_are_pointed_at() {
    let (integer, float) = (band(1, &[1u8]), band(1, &[1f32]));
    let inputs = [("a", &integer), ("x", &float)];
    let cases = [
        ("(a + x", "", "expected an operator or ), but the expression ends"),
        ("a + * x", "*", "expected a number"),
        ("a x", "x", "expected an operator"),
        ("", "", "the expression ends"),
        ("a + nir", "nir", "the inputs are a, x"),
        ("1 + ndvi", "ndvi", "needs inputs named nir, red"),
        ("foo(a)", "foo", "no function"),
        ("sqrt(a, x)", "sqrt", "takes 1 argument, not 2"),
        ("a = 1", "=", "=="),
        ("a − 1", "−", "plain -"),
        ("1.2.3 + a", "1.2.3", "not a number"),
        ("a > 1 & a < 5", "&", "(a > 1) & (b < 2)"),
        ("x & 1", "&", "need integers"),
        ("bit(x, 1)", "bit", "only integers"),
        ("a >> a", ">>", "from 0 to 63"),
        ("a in 4", "4", "a list"),
    ];
    for (expression, place, cause) in cases {
        let Err(Error::Expression(error)) = compile(&inputs, expression, None) else {
            panic!("{expression} was accepted")
        };
        assert_eq!(&expression[error.span()], place, "{error}");
        assert_says(error.message(), &[cause]);
    }
    assert_says(&message(compile(&inputs, "a", Some("x > > 1"))), &["\n  x > > 1\n      ^"]);
    assert_says(&message(compile(&[("a", &integer), ("a", &float)], "a", None)), &["two inputs"]);
    assert_says(&message(compile(&[("2a", &integer)], "1", None)), &["name is a letter"]);
}

#[test]
fn long_expressions_work_and_absurd_ones_are_refused() {
    let raster = band(2, &[1u8, 2]);
    let inputs = [("a", &raster)];
    check(&inputs, &format!("{}a{}", "(".repeat(90), ")".repeat(90)), &[1.0, 2.0]);
    check(&inputs, &vec!["a"; 200].join("+"), &[200.0, 400.0]);
    for opening in ["(", "-", "not ", "abs(", "a**", "min([", "a in ("] {
        assert_says(&message(compile(&inputs, &format!("{}a", opening.repeat(5000)), None)), &["nested more than 100"]);
    }
    assert_says(&message(compile(&inputs, &"a+".repeat(40_000), None)), &["the limit is 65536"]);
    assert_says(&message(compile(&inputs, &format!("min({})", "a,".repeat(2000)), None)), &["at most 1024"]);
    let medians = vec![format!("median({})", "a,".repeat(1000)); 30].join("+");
    assert_says(&message(compile(&inputs, &medians, None)), &["more than 200000 operations"]);
}

#[test]
fn random_text_never_panics() {
    let (integer, float) = (band(1, &[1u64]), band(1, &[1f32]));
    let words = "a x a x 0 1 63 1e400 18446744073709551615 2.5 nan ( ( ) ) [ ] , + - * / // % ** << >> & | ^ ~ < == in not and é \
                 median( where( bits( ndvi( abs(";
    let words: Vec<_> = words.split(' ').collect();
    let picks = random::<u8>(7, 400_000);
    let accepted = picks.chunks(8).filter(|picks| {
        let text: Vec<_> = picks[1..2 + usize::from(picks[0]) % 7]
            .iter()
            .map(|&pick| words[usize::from(pick) % words.len()])
            .collect();
        compile(&[("a", &integer), ("x", &float)], &text.join(" "), None).map_err(|error| error.to_string()).is_ok()
    });
    assert!(accepted.count() > 1000);
}
