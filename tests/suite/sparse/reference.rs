//! Matrices as plain triplets, and their products in `f64`.

use std::sync::LazyLock;

use rand::Rng;
use rand::rngs::StdRng;
use treefold::wgpu::Features;
use treefold::{Context, DType, Device, DeviceClass, Limits, Result, SparseMatrix, TransposeMode, Wait};

use crate::support::{all_contexts, request, rng};
use crate::untyped::{array_of, floats};

/// The shared contexts, and one in which the kernels for a discrete GPU meet small limits.
pub fn contexts() -> Vec<&'static Context> {
    static TINY_DISCRETE: LazyLock<Context> = LazyLock::new(|| {
        let request = request(Device::Gpu).limits(Limits::Tiny).device_class(DeviceClass::Nvidia);
        request.wait().expect("the tests need a GPU adapter")
    });
    all_contexts().into_iter().chain([&*TINY_DISCRETE]).collect()
}

#[derive(Clone, Default)]
pub struct Triplets {
    pub shape: [usize; 2],
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    pub values: Vec<f64>,
}

/// Small integers other than 0. Their sums are exact in any order, so a single lost or doubled term shows.
pub fn integers(rng: &mut StdRng, len: usize) -> Vec<f64> {
    (0..len).map(|_| [-2.0, -1.0, 1.0, 2.0, 3.0][rng.random_range(0..5)]).collect()
}

/// Values that `f32` holds exactly.
pub fn fractions(rng: &mut StdRng, len: usize) -> Vec<f64> {
    (0..len).map(|_| f64::from(rng.random_range(-1.0f32..1.0))).collect()
}

impl Triplets {
    pub fn new(shape: [usize; 2]) -> Triplets {
        Triplets { shape, ..Triplets::default() }
    }

    pub fn push(&mut self, row: usize, column: usize, value: f64) {
        self.rows.push(row);
        self.columns.push(column);
        self.values.push(value);
    }

    /// Small integers in distinct random columns, as many in each row as `length` says.
    pub fn random(shape: [usize; 2], seed: u64, length: impl Fn(usize, &mut StdRng) -> usize) -> Triplets {
        let (mut matrix, mut rng) = (Triplets::new(shape), rng(seed));
        for row in 0..shape[0] {
            let length = length(row, &mut rng).min(shape[1]);
            let columns = rand::seq::index::sample(&mut rng, shape[1], length);
            columns.iter().zip(integers(&mut rng, length)).for_each(|(column, value)| matrix.push(row, column, value));
        }
        matrix
    }

    pub fn even(shape: [usize; 2], length: usize) -> Triplets {
        Triplets::random(shape, 1, |_, rng| rng.random_range(length - 1..=length + 1))
    }

    /// Half the rows are empty, most others short, and a few full.
    pub fn skewed(shape: [usize; 2]) -> Triplets {
        Triplets::random(shape, 2, |row, rng| match row % 401 {
            7 => shape[1],
            _ => (0.5 / rng.random_range(1e-4..1.0)) as usize,
        })
    }

    pub fn transposed(&self) -> Triplets {
        let (rows, columns) = (self.columns.clone(), self.rows.clone());
        Triplets { shape: [self.shape[1], self.shape[0]], rows, columns, values: self.values.clone() }
    }

    pub fn on(&self, ctx: &Context, dtype: DType) -> Result<SparseMatrix> {
        ctx.sparse_coo(self.shape, &self.rows, &self.columns, &self.values)?.cast(dtype)
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.values.len()).map(|at| (self.rows[at], self.columns[at], self.values[at]))
    }

    pub fn dense(&self) -> Vec<f64> {
        let mut dense = vec![0.0; self.shape[0] * self.shape[1]];
        self.entries().for_each(|(row, column, value)| dense[row * self.shape[1] + column] += value);
        dense
    }

    /// `alpha × self × b + beta × c` for row-major `b` and `c` of `width` columns.
    pub fn product(&self, alpha: f64, b: &[f64], beta: f64, c: &[f64], width: usize) -> Vec<f64> {
        let mut product: Vec<_> = c.iter().map(|&old| if beta == 0.0 { 0.0 } else { beta * old }).collect();
        for (row, column, value) in self.entries() {
            (0..width).for_each(|at| product[row * width + at] += alpha * value * b[column * width + at]);
        }
        product
    }

    /// Checks `a`, in this mode, on integers: once into NaNs with beta 0, and then with other factors.
    pub fn check_exactly(&self, a: &SparseMatrix, mode: TransposeMode, width: usize) -> Result<()> {
        let (ctx, mut rng) = (a.context(), rng(3));
        let op = if mode == TransposeMode::None { self } else { &self.transposed() };
        let [rows, depth] = op.shape;
        let b = integers(&mut rng, depth * width);
        let b_array = array_of(ctx, a.dtype(), &[depth, width], &b);
        for (alpha, beta, c) in
            [(1.0, 0.0, vec![f64::NAN; rows * width]), (-0.5, 2.0, integers(&mut rng, rows * width))]
        {
            let mut c_array = array_of(ctx, a.dtype(), &[rows, width], &c);
            ctx.spmm(a, &b_array).mode_a(mode).alpha(alpha).beta(beta).run(&mut c_array)?;
            let case = format!("{a:?}, {mode:?}, {width} columns, beta {beta}, {ctx:?}");
            assert_same(&floats(&c_array), &op.product(alpha, &b, beta, &c, width), &case);
        }
        Ok(())
    }

    /// Checks `a`, in this mode, against the bound for a sum in any order: (terms + 4) ε Σ |a| |b|.
    pub fn check_within_rounding(&self, a: &SparseMatrix, mode: TransposeMode, width: usize) -> Result<()> {
        let op = if mode == TransposeMode::None { self } else { &self.transposed() };
        let (ctx, [rows, depth]) = (a.context(), op.shape);
        let b = fractions(&mut rng(4), depth * width);
        let zeros = vec![0.0; rows * width];
        let mut c = array_of(ctx, a.dtype(), &[rows, width], &vec![f64::NAN; rows * width]);
        ctx.spmm(a, &array_of(ctx, a.dtype(), &[depth, width], &b)).mode_a(mode).run(&mut c)?;

        let absolute = |values: &[f64]| values.iter().map(|value| value.abs()).collect::<Vec<_>>();
        let scales =
            Triplets { values: absolute(&op.values), ..op.clone() }.product(1.0, &absolute(&b), 0.0, &zeros, width);
        let mut terms = vec![0.0; rows];
        op.rows.iter().for_each(|&row| terms[row] += 1.0);
        let epsilon = if a.dtype() == DType::F64 { f64::EPSILON } else { f64::from(f32::EPSILON) / 2.0 };
        for (at, (found, expected)) in floats(&c).into_iter().zip(op.product(1.0, &b, 0.0, &zeros, width)).enumerate() {
            let bound = (terms[at / width] + 4.0) * epsilon * scales[at];
            assert!((found - expected).abs() <= bound, "{found}, not {expected}, at {at}: {a:?}, {mode:?}, {ctx:?}");
        }
        Ok(())
    }
}

/// NaN equals NaN, and a failure prints one element.
#[track_caller]
pub fn assert_same(found: &[f64], expected: &[f64], case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(found == expected || (found.is_nan() && expected.is_nan()), "{found}, not {expected}, at {at}: {case}");
    }
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T>, code: &str, words: &str) {
    let Err(error) = outcome else { panic!("there was no error about `{words}`") };
    assert!(error.code() == code && error.to_string().contains(words), "expected {code} `{words}`, found {error:?}");
}

pub fn has_float64(ctx: &Context) -> bool {
    ctx.wgpu_device()
        .is_none_or(|(device, _)| device.features().contains(Features::SHADER_F64 | Features::SHADER_INT64))
}
