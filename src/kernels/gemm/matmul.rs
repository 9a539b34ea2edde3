//! The NumPy form of a product.

use super::gpu;
use super::product::{Product, Types};
use crate::array::{Layout, broadcast_shapes, element_count};
use crate::exec::Call;
use crate::{Array, DynArray, Element, Error, Result};

impl DynArray {
    /// The matrix product, as NumPy's `matmul`: the last two axes are matrices, and those before them broadcast. A
    /// factor with one axis is a row on the left and a column on the right, and the result lacks that axis.
    ///
    /// Views are read in place. The types are those of [`Context::gemm`](crate::Context::gemm).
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
        let operations = (element_count(&shape, types.output)? as u64).saturating_mul(2 * k as u64);

        let (a, b) = (self.eval()?, other.eval()?);
        let c = Layout::row_major(&[&batch[..], &[m, n]].concat());
        let (left, right) = (as_matrices(&a.stored()?.layout, 0), as_matrices(&b.stored()?.layout, 1));
        let batches = Batches::new(&batch, [left, right, c]);
        Call::new("matmul", &[&a, &b]).operations(operations).gpu_can(&|device| gpu::supports(device, types)).create(
            self.context(),
            types.output,
            &shape,
            crate::exec::in_one_step(move |mut target, factors| {
                (0..batches.runs()).try_for_each(|run| {
                    let [a, b, c] = batches.run(run);
                    super::multiply(target.reborrow(), factors, Product::new(types, &a, &b, &c))
                })
            }),
        )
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

/// Gives a vector an axis of one element at `position`.
fn as_matrices(layout: &Layout, position: usize) -> Layout {
    let mut layout = layout.clone();
    if layout.shape.len() == 1 {
        layout.shape.insert(position, 1);
        layout.strides.insert(position, 0);
    }
    layout
}

/// The matrices of A, B and C as runs, within each of which one stride leads from matrix to matrix.
struct Batches {
    /// The first run of each operand, with the axes batch, rows and columns.
    first: [Layout; 3],
    /// The offset of each run.
    starts: [Layout; 3],
}

impl Batches {
    fn new(batch: &[usize], operands: [Layout; 3]) -> Batches {
        let mut starts = operands.each_ref().map(|operand| {
            let mut strides = vec![0; batch.len()];
            for (stride, (extent, own)) in strides.iter_mut().rev().zip(operand.axes().rev().skip(2)) {
                *stride = if extent == 1 { 0 } else { own };
            }
            Layout { shape: batch.to_vec(), strides, offset: operand.offset }
        });
        Layout::collapse(&mut starts);
        let longest = (0..starts[0].shape.len()).max_by_key(|&axis| starts[0].shape[axis]).unwrap_or(0);
        let first = std::array::from_fn(|index| {
            let (operand, starts) = (&operands[index], &mut starts[index]);
            let run = (starts.shape.remove(longest), starts.strides.remove(longest));
            Layout::from_axes([run].into_iter().chain(operand.axes().skip(operand.shape.len() - 2)), operand.offset)
        });
        Batches { first, starts }
    }

    fn runs(&self) -> usize {
        if self.first[2].len() == 0 { 0 } else { self.starts[0].len() }
    }

    fn run(&self, run: usize) -> [Layout; 3] {
        std::array::from_fn(|index| Layout { offset: self.starts[index].position(run), ..self.first[index].clone() })
    }
}
