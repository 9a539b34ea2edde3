//! Resizing, one axis after the other.

mod cpu;
mod gpu;
mod pass;
mod picks;

use self::pass::Pass;
use super::real::{check_gpu, with_real};
use super::{Outside, Resampling, empty_result, no_elements, result_type};
use crate::array::element_count;
use crate::cpu::TOUCH;
use crate::exec::{Call, Target};
use crate::kernels::filter::real_type;
use crate::{BinaryOp, DynArray, Edge, Error, Result, Scalar};

/// An array at another size. [`DynArray::resize`] makes it, and [`Resize::to_array`] computes it.
#[derive(Debug, Clone)]
#[must_use = "it does nothing until `to_array` is called"]
pub struct Resize {
    array: DynArray,
    extents: Vec<usize>,
    method: Resampling,
    outside: Outside,
}

/// An axis, and its new length.
type Change = (usize, usize);

impl DynArray {
    /// Prepares to give the last axis, or the last two, the lengths in `shape`. The axes before them are a batch.
    ///
    /// Both grids cover the same extent, with values at the centres of their cells, and the weights widen along an axis
    /// that shrinks, as in GDAL and Pillow. Missing values are skipped, and the other weights renormalised.
    ///
    /// ```
    /// use treefold::{Context, Device, Resampling, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let people = ctx.array(&[1u16, 2, 3, 4, 5, 6, 7, 8])?.reshape([2, 4])?;
    /// let coarse = people.resize([1, 2], Resampling::Sum).to_array()?;
    /// assert_eq!(coarse.typed::<f32>()?.to_vec().wait()?, [14.0, 22.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn resize(&self, shape: impl AsRef<[usize]>, method: Resampling) -> Resize {
        Resize { array: self.clone(), extents: shape.as_ref().to_vec(), method, outside: Outside::MISSING }
    }
}

impl Resize {
    /// Says what lies beyond the array. Without an edge nothing there has a value, so the weights within are renormalised.
    pub fn edge(mut self, edge: Edge) -> Resize {
        self.outside.edge = Some(edge);
        self
    }

    /// Makes the edge [`Edge::Constant`], with this value.
    pub fn constant(self, value: impl Into<Scalar>) -> Resize {
        Resize { outside: Outside { edge: Some(Edge::Constant), fill: value.into() }, ..self }
    }

    /// The resized array, which is masked if the source is. [`Resampling`] says what type it has.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless the shape has one or two lengths and the array as many axes, and if an axis without
    /// elements is to get some.
    pub fn to_array(&self) -> Result<DynArray> {
        let Resize { array, extents, method, .. } = self;
        array.check()?;
        let Some(batch) = array.ndim().checked_sub(extents.len()).filter(|_| matches!(extents.len(), 1 | 2)) else {
            let shape = array.shape();
            return Err(Error::Shape(format!(
                "{extents:?} is not the last one or two lengths of a shape like {shape:?}"
            )));
        };
        let dtype = result_type(*method, array.dtype());
        let shape = [&array.shape()[..batch], extents].concat();
        if element_count(&shape, dtype)? == 0 {
            return empty_result(array.context(), dtype, &shape, array.is_masked());
        }
        if array.is_empty() {
            return Err(no_elements(array.shape()));
        }
        let changes = (batch..).zip(extents.iter().copied()).filter(|&(axis, extent)| extent != array.shape()[axis]);
        let mut changes = Vec::from_iter(changes);
        // A pass along rows is the slower one, so it gets the fewer rows.
        if changes.first().is_some_and(|&(axis, extent)| extent > array.shape()[axis]) {
            changes.reverse();
        }
        match method {
            Resampling::Nearest => picks::nearest(array, &changes),
            Resampling::Mode => picks::mode(array, &changes),
            _ if changes.is_empty() => array.cast_to(dtype),
            _ => self.weighted(&changes)?.cast_to(dtype),
        }
    }

    fn weighted(&self, changes: &[Change]) -> Result<DynArray> {
        let dtype = real_type(self.array.dtype());
        let values = self.array.cast_to(dtype)?;
        let sums_of = |terms: DynArray, fill: Scalar| {
            let outside = Outside { fill, ..self.outside };
            changes.iter().try_fold(terms, |terms, &change| along(&terms, change, self.method, outside))
        };
        if !values.is_masked() {
            return sums_of(values, self.outside.fill);
        }
        let sums = sums_of(values.filled(0)?, self.outside.fill)?;
        let shares = sums_of(values.has_value()?.cast_to(dtype)?, 1.into())?;
        let results = if self.method == Resampling::Sum { sums } else { BinaryOp::Divide.apply(sums, &shares)? };
        results.with_joint_mask(Some(shares.greater(self.method.least_share())?))
    }
}

/// An array of a working type, which is not masked, resized along one axis.
fn along(array: &DynArray, (axis, extent): Change, method: Resampling, outside: Outside) -> Result<DynArray> {
    let pass = Pass::new(method, array.shape(), axis, extent, outside.edge.is_some());
    let widths = &[[pass.margin; 2], [0; 2]][..array.ndim() - axis];
    let array = &match outside.edge.filter(|_| pass.margin > 0) {
        Some(Edge::Constant) => array.pad_with(widths, outside.fill)?,
        Some(edge) => array.pad(widths, edge)?,
        None => array.clone(),
    };
    let (dtype, mut shape, is_whole) = (array.dtype(), array.shape().to_vec(), pass.runs() == extent);
    shape[axis] = pass.runs();
    let len = element_count(&shape, dtype)?;
    let sums = Call::new("resize", &[array])
        .operations((len as u64).saturating_mul(TOUCH + pass.width as u64))
        .gpu_can(&|gpu| check_gpu(gpu, dtype, len.max(array.len())))
        .create(array.context(), dtype, &shape, move |target, inputs| {
            let pass = pass.for_job();
            Box::pin(async move {
                match target {
                    Target::Gpu(gpu, out) => gpu::run(gpu, &pass, &inputs[0], out).await,
                    Target::Cpu(cpu, out) => with_real!(dtype, R => cpu::run::<R>(cpu, &pass, &inputs[0], out).await),
                }
            })
        })?;
    if is_whole { Ok(sums) } else { along(&sums, (axis, extent), Resampling::Sum, Outside::MISSING) }
}
