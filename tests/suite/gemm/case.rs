//! One BLAS call on seeded data, checked against sums in `f64` or wrapping integers.

use rand::Rng;
use rand::rngs::StdRng;
use treefold::{Context, Element, MatMulOperand, Scalar, Wait};

use crate::support::rng;

/// How the matrices of one operand lie in its memory.
#[derive(Debug, Clone, Copy, Default)]
pub struct Storage {
    pub transposed: bool,
    pub column_major: bool,
    pub offset: usize,
    /// Elements after each row or column, and after each matrix.
    pub padding: usize,
    pub broadcast: bool,
}

impl Storage {
    pub const TRANSPOSED: Storage =
        Storage { transposed: true, column_major: false, offset: 0, padding: 0, broadcast: false };

    /// The leading dimension, the stride, and the elements that the array needs.
    fn measures(&self, [batch, rows, columns]: [usize; 3]) -> [usize; 3] {
        let (lines, length) = if self.transposed != self.column_major { (columns, rows) } else { (rows, columns) };
        let ld = length + self.padding;
        let size = lines * ld + self.padding;
        let stride = if self.broadcast { 0 } else { size };
        [ld, stride, self.offset + batch.saturating_sub(1) * stride + size]
    }

    /// The position of each element, in row-major order.
    fn positions(&self, extents: [usize; 3]) -> Vec<usize> {
        let ([ld, stride, _], [batch, rows, columns]) = (self.measures(extents), extents);
        let position = |index: usize| {
            let (matrix, i, j) = (index / columns / rows, index / columns % rows, index % columns);
            let (i, j) = if self.transposed { (j, i) } else { (i, j) };
            self.offset + matrix * stride + if self.column_major { i + j * ld } else { i * ld + j }
        };
        (0..batch * rows * columns).map(position).collect()
    }

    fn operand<P>(&self, handle: P, extents: [usize; 3]) -> MatMulOperand<P> {
        let [ld, stride, _] = self.measures(extents);
        let operand = MatMulOperand::new(handle).offset(self.offset).ld(ld).stride(stride);
        let operand = if self.transposed { operand.transposed() } else { operand };
        if self.column_major { operand.column_major() } else { operand }
    }

    /// Poisoned memory with random matrices in it, unless `filled` is false.
    fn memory<T: Number>(&self, extents: [usize; 3], filled: bool, rng: &mut StdRng) -> Vec<T> {
        let poison = bytemuck::pod_read_unaligned(&[0xff; 8][..size_of::<T>()]);
        let mut memory = vec![poison; self.measures(extents)[2]];
        for position in self.positions(extents).into_iter().filter(|_| filled) {
            let value = if T::DTYPE.is_float() {
                Scalar::Float(rng.random_range(-1.0..1.0))
            } else {
                Scalar::Int(rng.random())
            };
            memory[position] = value.cast();
        }
        memory
    }
}

pub trait Number: Element + bytemuck::Pod {}

impl<T: Element + bytemuck::Pod> Number for T {}

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub batch: usize,
    /// m, n and k.
    pub shape: [usize; 3],
    pub storage: [Storage; 3],
    /// Doubled for integers, which makes them whole.
    pub alpha: f64,
    pub beta: f64,
}

impl Case {
    pub fn new(m: usize, n: usize, k: usize) -> Case {
        Case { batch: 1, shape: [m, n, k], storage: Default::default(), alpha: 1.0, beta: 0.0 }
    }

    /// Runs the case with factors of `T` and an output of `C`.
    pub fn check<T: Number, C: Number>(&self, ctx: &Context) {
        let (batch, [m, n, k], [a_storage, b_storage, c_storage]) = (self.batch, self.shape, self.storage);
        let (a_extents, b_extents, c_extents) = ([batch, m, k], [batch, k, n], [batch, m, n]);
        let [alpha, beta] = [self.alpha, self.beta].map(|value| if T::DTYPE.is_float() { value } else { 2.0 * value });
        // What BLAS does not read stays NaN.
        let rng = &mut rng((m * 1_000_003 + n * 1009 + k) as u64);
        let a = a_storage.memory::<T>(a_extents, alpha != 0.0, rng);
        let b = b_storage.memory::<T>(b_extents, alpha != 0.0, rng);
        let before = c_storage.memory::<C>(c_extents, beta != 0.0, rng);

        let (a_array, b_array, mut c_array) =
            (ctx.array(&a).unwrap(), ctx.array(&b).unwrap(), ctx.array(&before).unwrap());
        let gemm = ctx.gemm(a_storage.operand(&a_array, a_extents), b_storage.operand(&b_array, b_extents));
        let outcome =
            gemm.shape(m, n, k).batch(batch).alpha(alpha).beta(beta).run(c_storage.operand(&mut c_array, c_extents));
        let label = format!("{} to {} on {ctx:?}: {self:?}", T::DTYPE, C::DTYPE);
        let mut after =
            outcome.and_then(|()| c_array.to_vec().wait()).unwrap_or_else(|error| panic!("{error}, {label}"));

        let gather = |memory: &[T], positions: Vec<usize>| positions.into_iter().map(|at| memory[at].into()).collect();
        let a: Vec<Scalar> = gather(&a, a_storage.positions(a_extents));
        let b: Vec<Scalar> = gather(&b, b_storage.positions(b_extents));
        for (index, position) in c_storage.positions(c_extents).into_iter().enumerate() {
            let (line, j) = (index / n, index % n);
            let depths = 0..if alpha == 0.0 { 0 } else { k };
            let terms = depths.map(|p| (a[line * k + p], b[(line / m * k + p) * n + j]));
            let old = if beta == 0.0 { Scalar::Int(0) } else { before[position].into() };
            let got = std::mem::replace(&mut after[position], before[position]);
            if T::DTYPE.is_float() {
                let (expected, bound) = float_reference::<T, C>(terms, [alpha, beta], old.to_f64());
                let got = got.into().to_f64();
                assert!((got - expected).abs() <= bound, "element {index} is {got}, not {expected} ± {bound}; {label}");
            } else {
                let sum = terms.fold(0i64, |sum, (a, b)| sum.wrapping_add(a.cast::<i64>().wrapping_mul(b.cast())));
                let expected = sum.wrapping_mul(alpha as i64).wrapping_add(old.cast::<i64>().wrapping_mul(beta as i64));
                assert_eq!(got, Scalar::Int(expected).cast::<C>(), "element {index}; {label}");
            }
        }
        assert!(
            bytemuck::cast_slice::<C, u8>(&after) == bytemuck::cast_slice::<C, u8>(&before),
            "padding changed; {label}"
        );
    }
}

/// The answer, and the bound of docs/gemm.md. Long sums are held to that of 256 terms, so that no lost term can hide.
fn float_reference<T: Number, C: Number>(
    terms: impl ExactSizeIterator<Item = (Scalar, Scalar)>,
    [alpha, beta]: [f64; 2],
    old: f64,
) -> (f64, f64) {
    let roundings = terms.len().min(256) as f64 + 3.0;
    let products = terms.map(|(a, b)| a.to_f64() * b.to_f64());
    let (sum, magnitude) = products.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
    let expected = alpha * sum + beta * old;
    // The reference is itself rounded, which matters for f64.
    let unit = if size_of::<T>() == 8 { 2f64.powi(-52) } else { 2f64.powi(-24) };
    let summing = roundings * unit * (alpha.abs() * magnitude + (beta * old).abs());
    let narrowing = match C::DTYPE {
        treefold::DType::F16 => (expected.abs() + summing) * 2f64.powi(-11) + 2f64.powi(-25),
        treefold::DType::BF16 => (expected.abs() + summing) * 2f64.powi(-8),
        _ => 0.0,
    };
    (expected, summing + narrowing)
}
