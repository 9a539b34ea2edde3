//! Dot products, norms and BLAS's vector operations.

use num_rational::BigRational;
use rand::Rng;
use treefold::{Context, DType, DynArray, Error, MatrixNorm, Result, Scalar, Wait};

use crate::support::{all_contexts, both_sides, cpu, gpu, random_bits, rng, tiny_gpu};
use crate::untyped::{array_of, assert_near, epsilon, floats, is_near, scalars};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

fn vector_of(ctx: &Context, dtype: DType, values: &[f64]) -> DynArray {
    array_of(ctx, dtype, &[values.len()], values)
}

/// A vector as BLAS takes it, with NaNs in all the memory around its elements.
#[derive(Clone)]
struct Strided {
    values: Vec<f64>,
    increment: isize,
}

impl Strided {
    const OFFSET: usize = 3;

    /// Small whole numbers, on which arithmetic is exact.
    fn new(count: usize, increment: isize, seed: u64) -> Strided {
        let mut rng = rng(seed);
        Strided { values: (0..count).map(|_| rng.random_range(-9..=9).into()).collect(), increment }
    }

    fn memory(&self) -> Vec<f64> {
        let (count, pace) = (self.values.len(), self.increment.unsigned_abs());
        let mut memory = vec![NAN; Strided::OFFSET + count * pace + 2];
        for (index, &value) in self.values.iter().enumerate() {
            memory[Strided::OFFSET + pace * if self.increment < 0 { count - 1 - index } else { index }] = value;
        }
        memory
    }

    fn stored(&self, ctx: &Context) -> DynArray {
        vector_of(ctx, DType::F32, &self.memory())
    }

    fn view(&self, ctx: &Context) -> DynArray {
        self.stored(ctx).vector(self.values.len(), Strided::OFFSET, self.increment).unwrap()
    }

    fn output<'a>(&self, stored: &'a mut DynArray) -> treefold::DynViewMut<'a> {
        stored.view_mut().vector(self.values.len(), Strided::OFFSET, self.increment).unwrap()
    }

    /// Asserts that `stored` holds `combine` of this vector's and another's elements, and its padding still.
    #[track_caller]
    fn expect(&self, stored: &DynArray, other: &Strided, combine: fn(f64, f64) -> f64) {
        let values = self.values.iter().zip(&other.values).map(|(&own, &other)| combine(own, other)).collect();
        let case = (stored.context(), self.values.len(), self.increment, other.increment);
        assert_near(&floats(stored), &Strided { values, ..*self }.memory(), 0.0, case);
    }
}

fn strided_pairs() -> impl Iterator<Item = (Strided, Strided)> {
    let increments = [(1, 1), (2, -1), (-3, 2)];
    let pair = |count, (x, y)| (Strided::new(count, x, 1), Strided::new(count, y, 2));
    [0, 1, 7, 257, 20_011].into_iter().flat_map(move |count| increments.map(|both| pair(count, both)))
}

#[test]
fn totals_take_any_count_offset_and_increment() {
    for ctx in all_contexts() {
        for (x, y) in strided_pairs() {
            let (values, view, case) = (&x.values, x.view(ctx), (ctx, x.values.len(), x.increment));
            let dot: f64 = values.iter().zip(&y.values).map(|(x, y)| x * y).sum();
            let magnitudes: Vec<f64> = values.iter().map(|value| value.abs()).collect();
            let norm = values.iter().map(|value| value * value).sum::<f64>().sqrt();
            assert_eq!(view.dot(y.view(ctx)).wait().unwrap().to_f64(), dot, "{case:?}");
            assert_eq!(view.asum().wait().unwrap().to_f64(), magnitudes.iter().sum::<f64>(), "{case:?}");
            assert_eq!(view.nrm2().wait().unwrap(), norm, "{case:?}");
            let first =
                |best: Option<f64>| magnitudes.iter().position(|&one| Some(one) == best).map(|index| index as u64);
            assert_eq!(view.iamax().wait(), first(magnitudes.iter().copied().reduce(f64::max)).ok_or(Error::Empty));
            assert_eq!(view.iamin().wait(), first(magnitudes.iter().copied().reduce(f64::min)).ok_or(Error::Empty));
            assert_near(&floats(&view.nrm2().to_array().unwrap()), &[norm], 4e-7, case);
        }
        assert_eq!(ctx.array(&[1f32, -2.0]).unwrap().vector(5, 1, 0).unwrap().asum().wait(), Ok(10.0));
    }
}

#[test]
fn updates_write_their_elements_and_nothing_else() {
    for ctx in both_sides() {
        for (x, y) in strided_pairs() {
            let mut stored = y.stored(ctx);
            ctx.axpy(2.5, x.view(ctx), y.output(&mut stored)).unwrap();
            y.expect(&stored, &x, |y, x| 2.5 * x + y);
            ctx.copy(x.view(ctx), y.output(&mut stored)).unwrap();
            y.expect(&stored, &x, |_, x| x);
            ctx.scal(-3, y.output(&mut stored)).unwrap();
            y.expect(&stored, &x, |_, x| -3.0 * x);

            let (mut first, mut second) = (x.stored(ctx), y.stored(ctx));
            ctx.swap(x.output(&mut first), y.output(&mut second)).unwrap();
            x.expect(&first, &y, |_, y| y);
            y.expect(&second, &x, |_, x| x);
            ctx.rot(y.output(&mut second), x.output(&mut first), 0.5, 0.25).unwrap();
            y.expect(&second, &x, |y, x| 0.5 * x + 0.25 * y);
            x.expect(&first, &y, |x, y| 0.5 * y - 0.25 * x);
        }
    }
}

#[test]
fn ger_updates_a_padded_matrix_in_either_order() {
    let (x, y, ld) = (Strided::new(131, -2, 1), Strided::new(157, 1, 2), 160);
    for ctx in both_sides() {
        for strides in [[ld, 1], [1, ld]] {
            let mut expected = Strided::new(160 * 160, 1, 3).values;
            let mut stored = vector_of(ctx, DType::F32, &expected);
            let matrix = stored.view_mut().strided(5, [131, 157], strides.map(|stride| stride as isize)).unwrap();
            ctx.ger(0.5, x.view(ctx), y.view(ctx), matrix).unwrap();
            for (row, x) in x.values.iter().enumerate() {
                for (column, y) in y.values.iter().enumerate() {
                    expected[5 + row * strides[0] + column * strides[1]] += 0.5 * x * y;
                }
            }
            assert_near(&floats(&stored), &expected, 0.0, (ctx, strides));
        }
    }
}

#[test]
fn updates_serve_other_types_and_leave_clones_alone() {
    for ctx in both_sides() {
        for dtype in [DType::I16, DType::F16, DType::F32] {
            let (x, mut y) = (vector_of(ctx, dtype, &[1.0, -2.0, 3.0]), vector_of(ctx, dtype, &[10.0, 20.0, 30.0]));
            let before = y.clone();
            ctx.axpy(3, &x, &mut y).unwrap();
            ctx.axpy(-1, y.flip(0).unwrap(), &mut y).unwrap();
            assert_eq!(
                (floats(&y), floats(&before)),
                (vec![-26.0, 0.0, 26.0], vec![10.0, 20.0, 30.0]),
                "{ctx:?} {dtype}"
            );
        }
        // The product is beyond f16, and the result is not.
        let mut y = vector_of(ctx, DType::F16, &[-60_000.0]);
        ctx.axpy(2.0, vector_of(ctx, DType::F16, &[60_000.0]), &mut y).unwrap();
        assert_eq!(floats(&y), [60_000.0]);

        let (nans, mut y) = (vector_of(ctx, DType::F32, &[NAN, INF]), vector_of(ctx, DType::F32, &[1.0, 2.0]));
        ctx.axpy(0.0, &nans, &mut y).unwrap();
        ctx.axpy(ctx.zeros::<f32>([]).unwrap(), &nans, &mut y).unwrap();
        assert_eq!(floats(&y), [1.0, 2.0]);
    }
}

#[test]
fn an_iteration_reads_nothing_back_and_copies_no_vector() -> Result<()> {
    // Its own context, since the counters are a context's.
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let len = 1 << 16;
    let (mut x, mut y) =
        (ctx.full([len], 3f32)?, ctx.array((0..len).map(|index| (index % 4) as f32).collect::<Vec<_>>())?);
    let before = ctx.counters();
    ctx.scal(x.nrm2().to_array()?.pow(-1.0)?, &mut x)?;
    ctx.axpy(-&x.dot(&y).to_array()?, &x, &mut y)?;
    let after = ctx.counters();
    assert_eq!(after.bytes_downloaded, before.bytes_downloaded);
    assert!(after.bytes_requested - before.bytes_requested < len as u64);
    assert_near(&floats(&y)[..4], &[-1.5, -0.5, 0.5, 1.5], 1e-5, "y less its mean");
    Ok(())
}

#[test]
fn nrm2_neither_overflows_nor_underflows() {
    for ctx in both_sides() {
        // Every few binades, so that each of the kernel's three scales is used up to its edges.
        for scale in [1e20, 1e-25].into_iter().chain((-149..=125).step_by(2).map(|exponent| 2f64.powi(exponent))) {
            let x = vector_of(ctx, DType::F32, &[3.0 * scale, 0.0, 0.0, 0.0, -4.0 * scale]);
            let found = [x.nrm2().wait().unwrap(), floats(&x.nrm2().to_array().unwrap())[0]];
            assert_near(&found, &[5.0 * scale; 2], 3e-7, ctx);
        }
        for scale in [f64::from_bits(1), 1e-250, 1.0, 1e250, 3e307] {
            let x = vector_of(ctx, DType::F64, &[3.0 * scale, 4.0 * scale]);
            assert_near(&[x.nrm2().wait().unwrap()], &[5.0 * scale], 3e-16, ctx);
        }
        assert_near(&[vector_of(ctx, DType::F32, &[3e38; 4]).nrm2().wait().unwrap()], &[6e38], 3e-7, ctx);
    }
    for ctx in [cpu(), gpu()] {
        for scale in [f64::from_bits(1), 1e-250, 1e-90, 1e130, 1e250, 3e307] {
            let x = vector_of(ctx, DType::F64, &[3.0 * scale, 4.0 * scale]);
            assert_near(&floats(&x.nrm2().to_array().unwrap()), &[5.0 * scale], 1e-15, ctx);
        }
        assert_eq!(ctx.full([5000, 5000], 1f32).unwrap().nrm2().wait(), Ok(5000.0));
    }
}

#[test]
fn infinities_and_nans_decide_a_total() {
    for ctx in both_sides() {
        for (values, expected) in [([1.0, -INF, 2.0], INF), ([INF, NAN, 0.0], NAN), ([0.0, -0.0, 0.0], 0.0)] {
            let x = vector_of(ctx, DType::F32, &values);
            for p in [1.0, 2.0, 3.0, INF] {
                let found = [x.norm(p).wait().unwrap(), floats(&x.norm(p).to_array().unwrap())[0]];
                assert_near(&found, &[expected; 2], 0.0, (ctx, values, p));
            }
            assert!(is_near(x.dot(&x).wait().unwrap().to_f64(), expected, 0.0));
        }
        let [x, y] = [0.0, INF].map(|last| vector_of(ctx, DType::F32, &[1.0, 1.0, 1.0, last]));
        assert!(x.dot(&y).exact().wait().unwrap().to_f64().is_nan());
        let large = ctx.array(&[2f32.powi(100); 2]).unwrap();
        assert_eq!(large.dot(&large).wait(), Ok(2f64.powi(201)));
        assert_eq!(vector_of(ctx, DType::F32, &[-9.0, NAN, 1.0]).iamax().wait(), Ok(1));
    }
}

/// Whether `found` is the `f64` nearest to the value that `relation` maps to `exact`.
fn is_rounded(found: f64, exact: &BigRational, relation: fn(BigRational) -> BigRational) -> bool {
    let halfway = |other: f64| (rational(found) + rational(other)) / rational(2.0);
    (relation(halfway(found.next_down()))..=relation(halfway(found.next_up()))).contains(exact)
}

fn rational(value: f64) -> BigRational {
    BigRational::from_float(value).unwrap()
}

#[test]
fn exact_totals_are_correctly_rounded() {
    let finite = |seed| random_bits::<f32>(&mut rng(seed), 400).into_iter().filter(|value| value.is_finite()).take(300);
    let [x, y] = [1, 2].map(|seed| finite(seed).map(f64::from).collect::<Vec<_>>());
    let products =
        |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(&x, &y)| rational(x) * rational(y)).sum::<BigRational>();
    let (dot, squares, magnitudes) = (products(&x, &y), products(&x, &x), x.iter().map(|x| rational(x.abs())).sum());
    for ctx in both_sides() {
        for dtype in [DType::F32, DType::F64] {
            let (x, y) = (vector_of(ctx, dtype, &x), vector_of(ctx, dtype, &y));
            assert!(is_rounded(x.dot(&y).exact().wait().unwrap().to_f64(), &dot, |sum| sum));
            assert!(is_rounded(x.asum().exact().wait().unwrap().to_f64(), &magnitudes, |sum| sum));
            assert!(is_rounded(x.nrm2().exact().wait().unwrap(), &squares, |root| &root * &root));
        }
    }
}

#[test]
fn totals_serve_every_type_on_a_gpu_without_features() {
    // On the GPU, one type of each width and kind: every case is a compile.
    let some = [DType::U8, DType::I16, DType::I64, DType::F16, DType::F64];
    for (ctx, dtypes) in [(cpu(), &DType::ALL[1..]), (tiny_gpu(), &some[..])] {
        for &dtype in dtypes {
            let sign = if dtype.is_unsigned_integer() { 1.0 } else { -1.0 };
            let x = vector_of(ctx, dtype, &[100.0, 120.0 * sign, 0.0, 90.0 * sign, 120.0]);
            let totals = [x.dot(&x).wait(), x.asum().wait()].map(|total| total.unwrap().to_f64());
            assert_eq!(totals, [46_900.0, 430.0], "{ctx:?} {dtype}");
            assert_eq!((x.nrm2().wait(), x.iamax().wait()), (Ok(46_900f64.sqrt()), Ok(1)), "{ctx:?} {dtype}");
        }
        let extremes = ctx.array(&[i32::MAX, i32::MIN]).unwrap();
        assert_eq!((extremes.asum().wait(), extremes.iamax().wait()), (Ok((1 << 32) - 1), Ok(1)));
        assert_eq!(scalars(&extremes.asum().to_array().unwrap()), [Scalar::Int((1 << 32) - 1)]);
        let huge = ctx.array(&[i64::MIN, 1]).unwrap();
        assert!(matches!(huge.dot(&huge).wait(), Err(Error::Overflow(_))));
        assert_eq!((huge.norm(1.0).wait(), huge.norm(INF).wait()), (Ok(2f64.powi(63)), Ok(2f64.powi(63))));
    }
}

#[test]
fn vector_and_matrix_norms_agree_with_their_definitions() {
    let (rows, columns, values) = (37, 53, Strided::new(37 * 53, 1, 5).values);
    let sum = |line: &mut dyn Iterator<Item = &f64>, p: f64| line.map(|value| value.abs().powf(p)).sum::<f64>();
    let one = (0..columns).map(|column| sum(&mut values[column..].iter().step_by(columns), 1.0)).fold(0.0, f64::max);
    let infinity = values.chunks(columns).map(|row| sum(&mut row.iter(), 1.0)).fold(0.0, f64::max);
    let of_order = |p: f64| sum(&mut values.iter(), p).powf(p.recip());
    for ctx in [cpu(), gpu()] {
        for dtype in [DType::F32, DType::I8] {
            let matrix = array_of(ctx, dtype, &[rows, columns], &values);
            for (norm, expected) in
                [(MatrixNorm::One, one), (MatrixNorm::Infinity, infinity), (MatrixNorm::Frobenius, of_order(2.0))]
            {
                let found = [
                    matrix.matrix_norm(norm).wait().unwrap(),
                    floats(&matrix.matrix_norm(norm).to_array().unwrap())[0],
                ];
                assert_near(&found, &[expected; 2], 4.0 * epsilon(DType::F32), (ctx, dtype, norm));
            }
        }
        let matrix = array_of(ctx, DType::F32, &[rows, columns], &values);
        for (p, expected) in [(1.0, of_order(1.0)), (1.5, of_order(1.5)), (7.0, of_order(7.0)), (INF, 9.0)] {
            assert_near(&[matrix.norm(p).wait().unwrap()], &[expected], 16.0 * epsilon(DType::F32), (ctx, p));
        }
        let empty = ctx.zeros::<f32>([0, 4]).unwrap();
        assert_eq!((empty.matrix_norm(MatrixNorm::Infinity).wait(), empty.norm(3.0).wait()), (Ok(0.0), Ok(0.0)));
        assert_eq!(floats(&empty.norm(INF).to_array().unwrap()), [0.0]);
    }
}

#[test]
fn bad_arguments_are_named_and_nothing_is_written() {
    let ctx = tiny_gpu();
    let (x, mut y) = (vector_of(ctx, DType::F32, &[1.0; 3]), vector_of(ctx, DType::F32, &[7.0; 4]));
    let (mut foreign, mut integers) = (vector_of(cpu(), DType::F32, &[1.0; 4]), vector_of(ctx, DType::I32, &[1.0; 4]));
    for (outcome, message) in [
        (ctx.axpy(1.0, &x, &mut y), "an output of shape [4] needs an operand of [4], not [3]"),
        (ctx.copy(&integers, &mut y), "the operands hold int32 and float32"),
        (ctx.scal(&x, &mut y), "alpha is one number, not an array of shape [3]"),
        (ctx.scal(0.5, &mut integers), "0.5 is not a whole number"),
        (ctx.ger(1.0, &x, &x, &mut y), "needs a matrix, not the shape [4]"),
        (ctx.swap(&mut y, &mut foreign), "different contexts"),
        (ctx.rot(&mut y, &mut integers, 0, 1), "the operands hold float32 and int32"),
        (cpu().scal(2.0, &mut y), "different contexts"),
        (y.view_mut().vector(2, 0, 0).map(drop), "an output of 2 elements cannot have the increment 0"),
        (y.vector(3, 1, -2).map(drop), "3 elements from offset 1 at increment -2 reach position 5 of 4 elements"),
        (y.vector(usize::MAX, usize::MAX, isize::MIN).map(drop), "of 4 elements"),
        (x.dot(&y).wait().map(drop), "one shape, not [3] and [4]"),
        (y.dot(&foreign).wait().map(drop), "different contexts"),
        (x.matrix_norm(MatrixNorm::One).wait().map(drop), "needs 2 axes, not the shape [3]"),
        (x.norm(0.0).wait().map(drop), "at least 1, not 0.0"),
        (x.norm(3.0).exact().wait().map(drop), "an order but 1, 2 and ∞, has no exact form"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert_eq!((floats(&y), floats(&integers)), (vec![7.0; 4], vec![1.0; 4]));
}
