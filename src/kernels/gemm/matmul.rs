//! The NumPy form of a product.

use super::gpu;
use super::product::{Types, operations};
use super::sink::Sink;
use super::steps::{Steps, step_methods};
use crate::array::{Layout, broadcast_shapes, element_count};
use crate::exec::Call;
use crate::{Array, DType, DynArray, Element, Error, Result};

impl DynArray {
    /// The matrix product, as NumPy's `matmul`: the last two axes are matrices, and those before them broadcast. A
    /// factor with one axis is a row on the left and a column on the right, and the result lacks that axis.
    ///
    /// Views are read in place, and so are light expressions on a GPU. The types are those of
    /// [`Context::gemm`](crate::Context::gemm): floats of two types give `f32`, and bytes `i32`.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let a = ctx.array(&[1f32, 2., 3., 4.])?.reshape([2, 2])?;
    /// assert_eq!(a.matmul(&a)?.to_vec().wait()?, [7., 10., 15., 22.]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn matmul(&self, other: impl AsRef<DynArray>) -> Result<DynArray> {
        self.matmul_with(other).run()
    }

    /// Starts a [`matmul`](DynArray::matmul) with element-wise steps or another output type.
    pub fn matmul_with(&self, other: impl AsRef<DynArray>) -> MatMul {
        MatMul { a: self.clone(), b: other.as_ref().clone(), output: None, steps: Steps::default() }
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::matmul`]. For factors of two types, or of bytes, there is [`DynArray::matmul_with`].
    pub fn matmul(&self, other: &Array<T>) -> Result<Array<T>> {
        if matches!(T::DTYPE, DType::U8 | DType::I8) {
            return Err(Error::Type(format!("a product of {} is of int32; use `matmul_with`", T::DTYPE)));
        }
        self.untyped.matmul(other).map(Array::wrap)
    }
}

/// A matrix product and the element-wise steps that follow it in the same kernel, described and not yet
/// [run](MatMul::run).
///
/// ```
/// use treefold::{Context, Device, UnaryOp, Wait, f16};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let (x, bias) = (ctx.full([1, 4], 5f32)?, ctx.array(&[0f32, -10.0])?);
/// let weights = ctx.full([4, 2], f16::from_f32(0.5))?;
/// let y = x.matmul_with(&weights).bias(&bias).then(UnaryOp::Gelu).run()?.typed::<f32>()?;
/// assert_eq!(y.to_vec().wait()?, [10.0, 0.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "a product does nothing until it is run"]
pub struct MatMul {
    a: DynArray,
    b: DynArray,
    output: Option<DType>,
    steps: Steps,
}

impl MatMul {
    step_methods!();

    /// The type of the result. A product of bytes, or of floats of up to 32 bits, can give any such float.
    pub fn output(self, dtype: DType) -> Self {
        MatMul { output: Some(dtype), ..self }
    }

    /// Computes the result. It does not wait.
    pub fn run(&self) -> Result<DynArray> {
        let MatMul { a, b, .. } = self;
        a.check().and(b.check()).and(a.check_context(&[b]))?;
        let (context, types) = (a.context(), Types::checked(a.dtype(), b.dtype(), self.output)?);
        let (batch, [m, n, k]) = extents(a.shape(), b.shape())?;
        let mut shape = batch.clone();
        shape.extend((a.ndim() > 1).then_some(m));
        shape.extend((b.ndim() > 1).then_some(n));
        let outputs = element_count(&shape, types.output)?;

        let prepared = self.steps.preparation([a, b]);
        let (a, b) = (prepared(a)?, prepared(b)?);
        let sink = Sink::plain(types, Layout::row_major(&[&batch[..], &[m, n]].concat()));
        let steps = self.steps.after(context, &sink, &|operand| {
            let operand = prepared(operand)?.broadcast_to(&shape)?;
            let operand = if b.ndim() == 1 { operand.unsqueeze(-1)? } else { operand };
            if a.ndim() == 1 { operand.unsqueeze(-2) } else { Ok(operand) }
        })?;
        let a = if a.ndim() == 1 { a.unsqueeze(0)? } else { a };
        let b = if b.ndim() == 1 { b.unsqueeze(1)? } else { b };
        let inputs: Vec<_> = [&a, &b].into_iter().chain(&steps).collect();
        Call::new("matmul", &inputs)
            .read_apart()
            .operations(operations(outputs, k))
            .gpu_can(&|device| gpu::supports(device, &inputs))
            .create(context, types.output, &shape, super::job(sink, k))
    }
}

/// The broadcast shape of the batch, and m, n and k.
fn extents(a: &[usize], b: &[usize]) -> Result<(Vec<usize>, [usize; 3])> {
    let mismatch =
        |reason: String| Error::Shape(format!("the shapes {a:?} and {b:?} have no matrix product: {reason}"));
    let (a_batch, m, k) = match a {
        [batch @ .., m, k] => (batch, *m, *k),
        [k] => (&[][..], 1, *k),
        [] => return Err(mismatch("the first has no axes".into())),
    };
    let (b_batch, rows, n) = match b {
        [batch @ .., rows, n] => (batch, *rows, *n),
        [rows] => (&[][..], *rows, 1),
        [] => return Err(mismatch("the second has no axes".into())),
    };
    if k != rows {
        return Err(mismatch(format!("{k} columns meet {rows} rows")));
    }
    let batch = broadcast_shapes(a_batch, b_batch)
        .map_err(|_| mismatch(format!("the batches {a_batch:?} and {b_batch:?} do not broadcast")))?;
    Ok((batch, [m, n, k]))
}
