//! Normalising rows.

mod softmax;

use rand::Rng;
use treefold::{Context, DType, Device, DynArray, Error, Normalize, Wait};

use crate::support::{all_contexts, both_sides, cpu, gpu, request, rng};
use crate::untyped::{array_of, assert_near, epsilon, floats, is_near};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Unit,
    Rms,
    Layer,
}

const KINDS: [Kind; 3] = [Kind::Unit, Kind::Rms, Kind::Layer];

impl Kind {
    fn of(self, x: &DynArray) -> Normalize<DynArray> {
        match self {
            Kind::Unit => x.l2_normalize(),
            Kind::Rms => x.rms_norm(),
            Kind::Layer => x.layer_norm(),
        }
    }

    fn reference(self, row: &[f64], epsilon: f64) -> Vec<f64> {
        let len = row.len() as f64;
        let mean = if self == Kind::Layer { row.iter().sum::<f64>() / len } else { 0.0 };
        let squares: f64 = row.iter().map(|value| (value - mean).powi(2)).sum();
        let divisor = if self == Kind::Unit { squares.sqrt().max(epsilon) } else { (squares / len + epsilon).sqrt() };
        row.iter().map(|value| (value - mean) / divisor).collect()
    }
}

fn random(ctx: &Context, dtype: DType, shape: &[usize], centre: f64, seed: u64) -> DynArray {
    let mut rng = rng(seed);
    let values: Vec<f64> = (0..shape.iter().product()).map(|_| centre + rng.random_range(-2.0..2.0)).collect();
    array_of(ctx, dtype, shape, &values)
}

/// Results, which are of the order of 1, are within 32 ulp of 1 in the type computed in, and then rounded.
fn check(x: &DynArray, kind: Kind, vectors: Option<DType>) {
    let len = x.shape()[x.ndim() - 1];
    let vectors = vectors
        .map(|dtype| [2, 3].map(|seed| random(x.context(), dtype, &[len + 1], 0.0, seed).slice_axis(0, 1..).unwrap()));
    let (call, [weight, bias]) = match &vectors {
        Some([weight, bias]) => (kind.of(x).weight(weight).bias(bias), [floats(weight), floats(bias)]),
        None => (kind.of(x), [vec![1.0; len], vec![0.0; len]]),
    };
    let result = call.epsilon(0.01).run().unwrap();
    assert_eq!((result.shape(), result.dtype()), (x.shape(), x.dtype()));
    let tolerance = epsilon(x.dtype()) * if x.dtype().size() == 2 { 4.0 } else { 32.0 };
    for (row, (found, values)) in floats(&result).chunks(len).zip(floats(x).chunks(len)).enumerate() {
        for (column, unit) in kind.reference(values, 0.01).into_iter().enumerate() {
            let (found, expected) = (found[column], unit * weight[column] + bias[column]);
            assert!(
                is_near(found, expected, tolerance),
                "{:?} {x:?} {kind:?}: {found} at {row}, {column}, not {expected}",
                x.context()
            );
        }
    }
}

#[test]
fn rows_of_any_length_agree_with_the_formulas() {
    for ctx in all_contexts() {
        KINDS.into_iter().for_each(|kind| check(&random(ctx, DType::F32, &[3, 5, 768], 0.5, 1), kind, None));
        for shape in [[1, 1], [20_000, 3], [67, 1001], [2, 300_001]] {
            check(&random(ctx, DType::F32, &shape, 0.5, 1), Kind::Layer, Some(DType::F32));
        }
    }
}

#[test]
fn other_types_views_and_expressions_are_normalised() {
    for ctx in both_sides() {
        check(&random(ctx, DType::F16, &[9, 512], 0.5, 1), Kind::Rms, Some(DType::F16));
        check(&random(ctx, DType::BF16, &[9, 33], 0.5, 1), Kind::Layer, Some(DType::F32));
        check(&random(ctx, DType::F32, &[150, 200], 0.5, 1).transpose().unwrap(), Kind::Unit, Some(DType::I8));
        let terms = (1..=6).map(|seed| random(ctx, DType::F32, &[4, 40], 0.0, seed));
        check(&terms.reduce(|sum, term| sum + term).unwrap(), Kind::Rms, Some(DType::F32));
    }
    for (ctx, kinds) in [(cpu(), &KINDS[..]), (gpu(), &[Kind::Layer])] {
        kinds.iter().for_each(|&kind| check(&random(ctx, DType::F64, &[5, 100], 0.5, 1), kind, Some(DType::F64)));
    }
}

#[test]
fn extreme_rows_stay_accurate() {
    for ctx in both_sides() {
        check(&random(ctx, DType::F32, &[4, 500], 1e6, 1), Kind::Layer, None);
        let run = |kind: Kind, row: [f64; 2]| {
            floats(&kind.of(&array_of(ctx, DType::F32, &[2], &row)).epsilon(0.0).run().unwrap())
        };
        for scale in [1e-30, 1e-20, 1e20, 8e37] {
            for kind in KINDS {
                let row = [3.0 * scale, -4.0 * scale];
                assert_near(&run(kind, row), &kind.reference(&row, 0.0), 1e-6, (ctx, kind, scale));
            }
        }
        for kind in KINDS {
            assert_eq!(run(kind, [0.0, 0.0]), [0.0, 0.0]);
            assert!(run(kind, [1.0, f64::NAN]).iter().all(|value| value.is_nan()), "{ctx:?} {kind:?}");
        }
        let short = array_of(ctx, DType::F32, &[2], &[3e-14, 4e-14]);
        assert_near(&floats(&short.l2_normalize().run().unwrap()), &[0.03, 0.04], 1e-6, ctx);
    }
    let huge = array_of(cpu(), DType::F64, &[2], &[3e300, 4e300]);
    assert_near(&floats(&huge.l2_normalize().run().unwrap()), &[0.6, 0.8], 1e-15, "f64");
}

#[test]
fn each_is_one_kernel() {
    let ctx = request(Device::Gpu).wait().unwrap();
    let (x, vector) = (random(&ctx, DType::F32, &[64, 4096], 0.0, 1), random(&ctx, DType::F32, &[4096], 0.0, 2));
    for kind in KINDS {
        let before = ctx.counters().dispatches;
        kind.of(&(&x + &x)).weight(&vector).bias(&vector).run().unwrap();
        assert_eq!(ctx.counters().dispatches - before, 1, "{kind:?}");
    }
}

#[test]
fn bad_arguments_are_named() {
    let x = random(cpu(), DType::F32, &[2, 3], 0.0, 1);
    let message = |call: Normalize<DynArray>| call.run().unwrap_err().to_string();
    assert!(message(x.rms_norm().weight(&x)).contains("a weight of shape [2, 3] does not match the rows"));
    assert!(message(x.rms_norm().epsilon(-1.0)).contains("not negative, not -1.0"));
    assert!(message(random(cpu(), DType::I32, &[3], 0.0, 1).layer_norm()).contains("not of int32"));
    assert!(message(random(cpu(), DType::F32, &[], 0.0, 1).layer_norm()).contains("a scalar has no rows"));
    assert_eq!(x.layer_norm().bias(random(gpu(), DType::F32, &[3], 0.0, 1)).run().unwrap_err(), Error::ContextMismatch);
    for ctx in both_sides() {
        assert_eq!(random(ctx, DType::F32, &[4, 0], 0.0, 1).layer_norm().run().unwrap().shape(), [4, 0]);
    }
}
