//! The BLAS form of a product.

use super::product::{Types, operations};
use super::sink::Sink;
use super::steps::{Steps, step_methods};
use super::{MatMulInput, MatMulOperand, MatMulOutput, gpu};
use crate::exec::Call;
use crate::{Context, DynArray, DynViewMut, Error, Result, Scalar};

/// The product C = alpha × op(A) × op(B) + beta × C, described and not yet [run](Gemm::run).
#[derive(Debug, Clone)]
#[must_use = "a product does nothing until it is run"]
pub struct Gemm {
    context: Context,
    a: MatMulOperand<DynArray>,
    b: MatMulOperand<DynArray>,
    shape: Option<[usize; 3]>,
    batch: Option<usize>,
    alpha: Scalar,
    beta: Scalar,
    steps: Steps,
}

impl Context {
    /// Starts a strided, batched matrix product with the meaning that BLAS gives it.
    ///
    /// Factors of one type are floats, or integers of 32 or 64 bits, whose arithmetic wraps. `f16` and `bf16`
    /// are summed in `f32`, and mix with each other and with `f32`. `u8` and `i8` mix too, and are summed in `i32`. The
    /// output of any of those five may be any float of up to 32 bits.
    ///
    /// [Steps](Gemm::then) follow `alpha` and `beta`, and their operands broadcast to `[batch, m, n]`.
    ///
    /// ```
    /// use treefold::{Context, Device, MatMulOperand, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// // A is stored as 3 rows of 2, with one element of padding after each.
    /// let a = ctx.array(&[1f32, 4., 0., 2., 5., 0., 3., 6., 0.])?;
    /// let b = ctx.array(&[1f32, 1., 1.])?;
    /// let mut c = ctx.array(&[100f32, 200.])?;
    /// ctx.gemm(MatMulOperand::new(&a).transposed().ld(3), &b).shape(2, 1, 3).alpha(2.0).beta(1.0).run(&mut c)?;
    /// assert_eq!(c.to_vec().wait()?, [112., 230.]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn gemm(&self, a: impl MatMulInput, b: impl MatMulInput) -> Gemm {
        Gemm {
            context: self.clone(),
            a: a.into_input(),
            b: b.into_input(),
            shape: None,
            batch: None,
            alpha: Scalar::Int(1),
            beta: Scalar::Int(0),
            steps: Steps::default(),
        }
    }
}

impl Gemm {
    /// op(A) is `m` x `k`, op(B) is `k` x `n`, and C is `m` x `n`. By default the factors' last two axes tell.
    pub fn shape(mut self, m: usize, n: usize, k: usize) -> Self {
        self.shape = Some([m, n, k]);
        self
    }

    /// The number of products. By default the factors' other axes tell, and it is 1 if they have none.
    pub fn batch(mut self, count: usize) -> Self {
        self.batch = Some(count);
        self
    }

    /// Scales the product; 1 by default. With 0 the factors are not read.
    pub fn alpha(mut self, alpha: impl Into<Scalar>) -> Self {
        self.alpha = alpha.into();
        self
    }

    /// Scales what C holds; 0 by default. With 0, C is not read, so a NaN in it does not spread.
    pub fn beta(mut self, beta: impl Into<Scalar>) -> Self {
        self.beta = beta.into();
        self
    }

    step_methods!();

    /// Writes the product to `output`, whose elements outside the matrices keep their values. It does not wait.
    ///
    /// # Errors
    ///
    /// Nothing is written after any of these:
    /// - [`Error::Shape`] if the shapes disagree, a leading dimension is too small, an operand runs past its array,
    ///   or the matrices of the output overlap;
    /// - [`Error::Type`] for types that do not go together, and [`Error::Argument`] for a fractional `alpha` or `beta`
    ///   with integers;
    /// - [`Error::ContextMismatch`];
    /// - [`Error::Unsupported`] under `Device::Gpu`, for a 64-bit type that the GPU lacks.
    pub fn run<'a>(&self, output: impl MatMulOutput<'a>) -> Result<()> {
        self.run_into(output.into_output())
    }

    fn run_into(&self, output: MatMulOperand<DynViewMut<'_>>) -> Result<()> {
        let [batch, m, n, k] = self.extents()?;
        let (array, c) = output.resolve("C", [batch, m, n])?;
        let contexts = [self.a.handle(), self.b.handle(), array].map(DynArray::context);
        if !contexts.iter().all(|context| context.is(&self.context)) {
            return Err(Error::ContextMismatch);
        }
        let types = Types::checked(self.a.handle().dtype(), self.b.handle().dtype(), Some(array.dtype()))?;
        let prepared = self.steps.preparation([self.a.handle(), self.b.handle()]);
        let resolved = |factor: &MatMulOperand<DynArray>, name, extents| {
            let array = prepared(factor.handle())?;
            factor.clone().map(|_| array).resolve(name, extents)
        };
        let (a, b) = (resolved(&self.a, "A", [batch, m, k])?, resolved(&self.b, "B", [batch, k, n])?);
        let (alpha, beta) = (types.coefficient("alpha", self.alpha)?, types.coefficient("beta", self.beta)?);
        // As in BLAS, the factors are then not read, and an infinite alpha has nothing to multiply.
        let (depth, alpha) = if alpha.to_f64() == 0.0 || k == 0 { (0, Scalar::Int(0)) } else { (k, alpha) };
        let sink = Sink::scaled(types, c, [alpha, beta]);
        let steps =
            self.steps.after(&self.context, &sink, &|operand| prepared(operand)?.broadcast_to([batch, m, n]))?;
        let inputs: Vec<_> = [&a, &b].into_iter().chain(&steps).collect();
        Call::new("gemm", &inputs)
            .read_apart()
            .operations(operations(sink.view.len(), depth))
            .gpu_can(&|device| gpu::supports(device, &inputs))
            .update(array, super::job(sink, depth))
    }

    /// The batch, m, n and k.
    fn extents(&self) -> Result<[usize; 4]> {
        self.a.handle().check().and(self.b.handle().check())?;
        let (a, b) = (self.a.extents(), self.b.extents());
        let [m, n, k] = match (self.shape, a, b) {
            (Some(shape), ..) => shape,
            (None, Some([_, m, k]), Some([_, rows, n])) if k == rows => [m, n, k],
            (None, Some([_, m, k]), Some([_, rows, n])) => {
                return Err(Error::Shape(format!("A is {m} x {k} and B is {rows} x {n}: {k} and {rows} differ")));
            }
            _ => {
                let (a, b) = (self.a.handle().shape(), self.b.handle().shape());
                return Err(Error::Shape(format!("factors of the shapes {a:?} and {b:?} need `shape(m, n, k)`")));
            }
        };
        let own_batch = [a, b].into_iter().flatten().map(|[batch, ..]| batch).find(|&batch| batch != 1);
        Ok([self.batch.or(own_batch).unwrap_or(1), m, n, k])
    }
}
