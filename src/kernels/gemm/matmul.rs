//! The NumPy form of a product.

use super::factor::fusable;
use super::gpu;
use super::product::{Types, operations};
use super::sink::Sink;
use crate::array::{Layout, broadcast_shapes, element_count};
use crate::exec::Call;
use crate::{Array, DynArray, Element, Error, Result};

impl DynArray {
    /// The matrix product, as NumPy's `matmul`: the last two axes are matrices, and those before them broadcast. A
    /// factor with one axis is a row on the left and a column on the right, and the result lacks that axis.
    ///
    /// Views are read in place, and so are light expressions on a GPU. The types are those of
    /// [`Context::gemm`](crate::Context::gemm).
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
        self.times(other.as_ref())
    }

    fn times(&self, other: &DynArray) -> Result<DynArray> {
        self.check().and(other.check()).and(self.check_context(&[other]))?;
        let types = Types::checked(self.dtype(), other.dtype(), self.dtype())?;
        let (batch, [m, n, k]) = extents(self.shape(), other.shape())?;
        let mut shape = batch.clone();
        shape.extend((self.ndim() > 1).then_some(m));
        shape.extend((other.ndim() > 1).then_some(n));
        let outputs = element_count(&shape, types.output)?;

        let (a, b) = (fusable(self)?, fusable(other)?);
        let a = if a.ndim() == 1 { a.unsqueeze(0)? } else { a };
        let b = if b.ndim() == 1 { b.unsqueeze(1)? } else { b };
        let sink = Sink::plain(types, Layout::row_major(&[&batch[..], &[m, n]].concat()));
        Call::new("matmul", &[&a, &b])
            .read_apart()
            .operations(operations(outputs, k))
            .gpu_can(&|device| gpu::supports(device, [&a, &b]))
            .create(self.context(), types.output, &shape, super::job(sink, k))
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::matmul`].
    pub fn matmul(&self, other: &Array<T>) -> Result<Array<T>> {
        self.untyped.times(other).map(Array::wrap)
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
