//! Quotients and roots on a model of a GPU's arithmetic, against the processor's. Mesa itself rounds both correctly.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::{Array, Context, Device, Element, Wait};

/// Divides by multiplying with a rounded reciprocal, and takes roots through their reciprocals, as GPUs do. Those
/// reciprocals are also up to `ULPS` off, in the last place of an `f32`.
fn model<const ULPS: u32>(mut text: String) -> String {
    for (bits, ulps) in [(32, u64::from(ULPS)), (64, u64::from(ULPS) << 29)] {
        let (real, word) = (format!("vec4<f{bits}>"), format!("vec4<u{bits}>"));
        let quotient = format!("fn estimate_quotient_{bits}(a: {real}, b: {real}) -> {real}");
        let root = format!("fn estimate_root_{bits}(x: {real}) -> {real}");
        if text.contains(&format!("fn divide_{bits}(")) {
            text = redefined(&text, &quotient, &format!("a * reciprocal_{bits}(b)"));
            text = redefined(&text, &root, &format!("x * reciprocal_{bits}(sqrt(x))"));
            text += &format!(
                "fn reciprocal_{bits}(x: {real}) -> {real} {{
                    return bitcast<{real}>(bitcast<{word}>(1.0 / x) + bitcast<{word}>(x) % (2 * {ulps} + 1) - {ulps});
                }}"
            );
        }
    }
    text
}

fn model_without_the_step(text: String) -> String {
    let quotient = "bitcast<vec4<u32>>(estimate_quotient_32(bitcast<vec4<f32>>(a), bitcast<vec4<f32>>(b)))";
    let root = "bitcast<vec4<u32>>(estimate_root_32(bitcast<vec4<f32>>(a)))";
    let text = redefined(&model::<0>(text), "fn divide_32(a: vec4<u32>, b: vec4<u32>) -> vec4<u32>", quotient);
    redefined(&text, "fn square_root_32(a: vec4<u32>) -> vec4<u32>", root)
}

fn redefined(text: &str, signature: &str, value: &str) -> String {
    assert!(text.contains(signature), "no `{signature}`");
    text.replace(signature, &format!("{signature} {{ return {value}; }}\nfn replaced_{}", &signature[3..]))
}

fn modelled(rewrite: fn(String) -> String) -> Context {
    let context = Context::new(Device::Gpu).poison(true).wait().expect("the tests need a GPU adapter");
    context.gpu().unwrap().rewrite_shaders(rewrite);
    context
}

fn read<T: Element>(array: crate::Result<Array<T>>) -> Vec<T> {
    array.unwrap().to_vec().wait().unwrap()
}

macro_rules! check_rounding {
    ($context:expr, $float:ident, $bits:ident) => {{
        let (context, mut rng) = ($context, StdRng::seed_from_u64(1));
        let (least, normal) = ($float::from_bits(1), $float::MIN_POSITIVE);
        // The last two are where the short way through `divide` ends.
        let moderate = (2.0 as $float).powi($float::MAX_EXP / 2 - 1);
        let edges = [least, 3.0 * least, normal, 1.0, 2.0, 3.0, 4.0, $float::MAX, 1.0 / moderate, moderate];
        let edges = edges.into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]).chain([$float::NAN]);
        let edges: Vec<_> = edges.flat_map(|x| [x, -x]).collect();
        // Each four times, since the lanes of a quad take the same way.
        let mut pairs: Vec<_> = edges.iter().flat_map(|&a| edges.iter().flat_map(move |&b| [(a, b); 4])).collect();
        let mut any = || $float::from_bits(rng.random::<$bits>() >> rng.random_range(0..3) * 5);
        pairs.extend((0..100_000).map(|_| (any(), any())));
        pairs.extend((0..100_000).map(|_| (rng.random_range(-4.0..4.0), rng.random_range(-4.0..4.0))));
        for n in (1..10_000).map(|n| n as $float) {
            pairs.extend([(n, n), (n, 2.0 * n), (n * n, n), (0.0, n)]);
        }
        // Subnormal quotients that lie halfway.
        pairs.extend((1..1000).map(|n| (n as $float * least, 6.0)));
        let (a, b): (Vec<$float>, Vec<$float>) = pairs.iter().copied().unzip();
        let (x, y) = (context.array(&a).unwrap(), context.array(&b).unwrap());
        let same =
            |found: $float, exact: $float| found.to_bits() == exact.to_bits() || found.is_nan() && exact.is_nan();
        for ((&(a, b), quotient), root) in pairs.iter().zip(read(Ok(&x / &y))).zip(read(x.sqrt())) {
            assert!(same(quotient, a / b), "{a:e} / {b:e} gives {quotient:e}");
            assert!(same(root, a.sqrt()), "the root of {a:e} gives {root:e}");
        }
    }};
}

#[test]
fn quotients_and_roots_are_correctly_rounded() {
    for context in [modelled(model::<0>), modelled(model::<14>)] {
        check_rounding!(&context, f32, u32);
        if context.gpu().unwrap().caps.f64 {
            check_rounding!(&context, f64, u64);
        }
    }
}

#[test]
fn floored_quotients_and_remainders_are_exact() {
    let (context, mut rng) = (modelled(model::<14>), StdRng::seed_from_u64(2));
    // Multiples of the divisor and their neighbours, whose quotients round to whole numbers from either side.
    let mut pairs = Vec::new();
    for _ in 0..20_000 {
        let b = rng.random_range(-9.0f32..9.0);
        let a = b * (rng.random_range(-8_000_000..8_000_000) >> rng.random_range(0..22) | 1) as f32;
        pairs.extend([a.next_down(), a, a.next_up()].map(|a| (a, b)));
    }
    let (a, b): (Vec<f32>, Vec<f32>) = pairs.iter().copied().unzip();
    let (x, y) = (context.array(&a).unwrap(), context.array(&b).unwrap());
    for ((&(a, b), quotient), rest) in pairs.iter().zip(read(x.floor_div(&y))).zip(read(Ok(&x % &y))) {
        // Both are exact in an f64.
        let floor = (f64::from(a) / f64::from(b)).floor();
        assert_eq!((quotient, rest), (floor as f32, (f64::from(a) - floor * f64::from(b)) as f32), "{a:e}, {b:e}");
    }
}

/// For each call whose answers here are floats exactly, its name and how many of them are wrong.
fn wrong_answers(context: &Context) -> [(&'static str, usize); 8] {
    let numbers: Vec<f32> = (1..=400).map(|n| n as f32).collect();
    let wrong = |found: Vec<f32>, exact: fn(f32) -> f32| {
        found.iter().zip(&numbers).filter(|&(&found, &n)| found != exact(n)).count()
    };
    let rows = |len: usize, row: fn(f32, usize) -> f32| {
        let values: Vec<_> = numbers.iter().flat_map(|&n| (0..len).map(move |at| row(n, at))).collect();
        context.array(&values).unwrap().reshape([numbers.len(), len]).unwrap()
    };
    let n = context.array(&numbers).unwrap();
    let (nir, red) = (&n * 3.0, &n);
    let ndvi = (&nir - red) / (&nir + red);
    let lone = read(rows(2, |n, at| [n, 0.0][at]).l2_normalize().run());
    [
        ("n / n", wrong(read(Ok(&n / &n.eval().unwrap())), |_| 1.0)),
        ("ndvi >= 0.5", read(ndvi.greater_equal(0.5)).iter().filter(|&&counted| !counted).count()),
        ("sqrt", wrong(read((&n * &n).sqrt()), |n| n)),
        ("hypot", wrong(read((&n * 3.0).hypot(&n * 4.0)), |n| 5.0 * n)),
        ("mean", wrong(read(rows(41, |n, _| n).mean_axis(1)), |n| n)),
        ("std", wrong(read(rows(2, |n, at| [n, -n][at]).std_axis(1, 0)), |n| n)),
        ("norm", wrong(read(rows(2, |n, at| [3.0, 4.0][at] * n).norm_axis(1, 2.0)), |n| 5.0 * n)),
        ("l2_normalize", wrong(lone.into_iter().step_by(2).collect(), |_| 1.0)),
    ]
}

#[test]
fn whole_answers_are_exact_with_the_step_and_only_with_it() {
    for (name, wrong) in wrong_answers(&modelled(model::<0>)) {
        assert_eq!(wrong, 0, "{name}");
    }
    let without = wrong_answers(&modelled(model_without_the_step));
    assert!(without.iter().all(|&(_, wrong)| wrong > 0), "{without:?}");
}
