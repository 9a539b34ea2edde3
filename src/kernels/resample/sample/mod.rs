//! Sampling at given coordinates.

mod cpu;
mod gpu;

use super::real::{Real, check_gpu, with_real};
use super::stencil::Stencil;
use super::{Outside, Resampling, empty_result, no_elements, result_type};
use crate::array::{broadcast_shapes, element_count};
use crate::cpu::split;
use crate::exec::{Call, Region, Target, beside_two_bindings};
use crate::gpu::Gpu;
use crate::kernels::filter::real_type;
use crate::kernels::index::{gathered, position_type};
use crate::{DType, DynArray, Edge, Error, Result, Scalar};

/// Coordinates and lengths are below this, so that the indices of taps fit an `i32`.
const FAR: f64 = (1 << 30) as f64;
/// Along each axis. The loops of one point then stay within the 65,535 turns of Mesa 22.3.
const MAX_TAPS: usize = 192;
/// The overlaps of a smaller cell would be lost in the rounding of an `f32`.
const MIN_CELL: f64 = 1e-4;
/// The voters of a mode that are gathered and sorted at once, unless one point has more in all its planes.
const MAX_VOTERS: usize = 1 << 21;

/// The values of an array at some points. [`DynArray::sample`] makes it, and [`Sampling::to_array`] computes them.
#[derive(Debug, Clone)]
#[must_use = "it does nothing until `to_array` is called"]
pub struct Sampling {
    array: DynArray,
    coordinates: [DynArray; 2],
    method: Resampling,
    outside: Outside,
    cell: [f64; 2],
}

/// What both twins need besides the arrays. Of each pair the first is for rows, and the second for columns.
#[derive(Clone, Copy)]
struct Plan {
    extents: [usize; 2],
    stencils: [Stencil; 2],
    outside: Outside,
    /// Whether [`Real::MISSING`] stands for a missing value among the elements, and among the results.
    reads_missing: bool,
    writes_missing: bool,
}

impl DynArray {
    /// Prepares to read the last two axes at points between their elements, as `scipy.ndimage.map_coordinates` does.
    ///
    /// The element `[i, j]` is at the row `i` and the column `j`, and reaches half a step to each side. The two arrays
    /// broadcast together, and their shape replaces the last two axes. Missing values are skipped, and the other weights
    /// renormalised.
    ///
    /// ```
    /// use treefold::{Context, Device, Edge, Resampling, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let heights = ctx.array(&[0.0f32, 10.0, 20.0, 30.0])?.reshape([2, 2])?;
    /// let (rows, columns) = (ctx.array(&[0.5, 1.0])?, ctx.array(&[0.5, 7.0])?);
    /// let found = heights.sample(&rows, &columns, Resampling::Bilinear).edge(Edge::Clamp).to_array()?;
    /// assert_eq!(found.typed::<f32>()?.to_vec().wait()?, [15.0, 30.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn sample(&self, rows: impl AsRef<DynArray>, columns: impl AsRef<DynArray>, method: Resampling) -> Sampling {
        let coordinates = [rows.as_ref().clone(), columns.as_ref().clone()];
        Sampling { array: self.clone(), coordinates, method, outside: Outside::MISSING, cell: [1.0; 2] }
    }
}

impl Sampling {
    /// Says what lies beyond the array. Without an edge nothing there has a value, and the result is masked.
    pub fn edge(mut self, edge: Edge) -> Sampling {
        self.outside.edge = Some(edge);
        self
    }

    /// Makes the edge [`Edge::Constant`], with this value.
    pub fn constant(self, value: impl Into<Scalar>) -> Sampling {
        Sampling { outside: Outside { edge: Some(Edge::Constant), fill: value.into() }, ..self }
    }

    /// The height and width, in elements, of the cell that each point stands for, in place of 1 by 1.
    ///
    /// It is the box of `Average`, `Sum` and `Mode`. Where it is more than 1 it widens the weights of the interpolating
    /// methods, as a [resize](DynArray::resize) does.
    pub fn cell(self, cell: [f64; 2]) -> Sampling {
        Sampling { cell, ..self }
    }

    /// The value at each point. [`Resampling`] says what type it has.
    ///
    /// It is masked unless there is an edge and no input is masked. A coordinate that is NaN, or 2^30 or more from 0,
    /// gives no value: in a result that is not masked, NaN or 0.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] for an array of fewer than two axes or without elements, and for coordinates that do not
    /// broadcast. [`Error::TooLarge`] if a point would draw on more than 192 rows or columns.
    pub fn to_array(&self) -> Result<DynArray> {
        let Sampling { array, coordinates: [rows, columns], method, .. } = self;
        array.check().and(rows.check()).and(columns.check()).and(array.check_context(&[rows, columns]))?;
        let Some((batch, &extents)) = array.shape().split_last_chunk() else {
            return Err(Error::Shape(format!("sampling needs 2 axes or more, not the shape {:?}", array.shape())));
        };
        let plan = self.plan(extents)?;
        let points = broadcast_shapes(rows.shape(), columns.shape())?;
        let shape = [batch, &points].concat();
        let dtype = result_type(*method, array.dtype());
        if element_count(&shape, dtype)? == 0 {
            return empty_result(array.context(), dtype, &shape, plan.writes_missing);
        }
        if array.is_empty() {
            return Err(no_elements(array.shape()));
        }
        let along = |axis: &DynArray| axis.cast_to(DType::F64)?.filled(f64::NAN)?.broadcast_to(&points);
        let coordinates = [along(rows)?, along(columns)?];
        let values = if method.picks() {
            picked_in_slabs(array, &coordinates, plan)?
        } else {
            weighted(array, &coordinates, plan)?
        };
        values.reshape(shape)?.cast_to(dtype)
    }

    fn plan(&self, extents: [usize; 2]) -> Result<Plan> {
        let Sampling { method, cell, outside, .. } = *self;
        if !cell.iter().all(|side| (MIN_CELL..f64::INFINITY).contains(side)) {
            return Err(Error::Argument(format!(
                "the sides of a cell are finite and at least {MIN_CELL}, not {cell:?}"
            )));
        }
        let stencils = cell.map(|cell| Stencil { method, pitch: 1.0, cell });
        if stencils.iter().any(|stencil| stencil.taps() > MAX_TAPS) {
            return Err(Error::TooLarge(format!(
                "with a cell of {cell:?}, `{method}` draws on more than {MAX_TAPS} rows or columns; resize the array first"
            )));
        }
        if extents.iter().any(|&extent| extent as f64 >= FAR) {
            return Err(Error::TooLarge(format!("sampled axes are shorter than 2^30, not {extents:?}")));
        }
        let reads_missing = self.array.is_masked();
        let writes_missing =
            reads_missing || outside.edge.is_none() || self.coordinates.iter().any(DynArray::is_masked);
        Ok(Plan { extents, stencils, outside, reads_missing, writes_missing })
    }
}

impl Plan {
    fn method(&self) -> Resampling {
        self.stencils[0].method
    }

    fn taps(&self) -> [usize; 2] {
        self.stencils.map(Stencil::taps)
    }

    /// The elements of the last two axes.
    fn plane(&self) -> usize {
        self.extents[0] * self.extents[1]
    }

    /// Whether a point beyond the array has no value, even though it has taps within.
    fn ends_at_border(&self) -> bool {
        self.outside.edge.is_none() && !self.method().is_by_area()
    }

    /// What a point without a value gives.
    fn nothing<R: Real>(&self) -> R {
        if self.writes_missing { R::MISSING } else { R::of(f64::NAN) }
    }

    /// In place of a position: for no element, and for the constant of the edge.
    fn stand_ins(&self) -> [u64; 2] {
        let most = position_type(self.plane() + 1).integer_range().1 as u64;
        [most, most - 1]
    }

    /// The radius of each stencil in units of 2^-32, in which both twins find the same taps.
    fn reaches(&self) -> [u64; 2] {
        self.stencils.map(|stencil| (stencil.radius() * 2f64.powi(32)) as u64)
    }
}

/// The numbers up to `count`, along one axis of a shape.
fn numbered(like: &DynArray, shape: &[usize], axis: usize) -> Result<DynArray> {
    match shape[axis] {
        1 => like.context().constant(DType::U32, shape, 0.into()),
        _ => like.context().positions_along(shape[axis], axis, shape.len())?.broadcast_to(shape),
    }
}

/// The sums by weight, with one axis for the batch and then those of the points.
fn weighted(array: &DynArray, coordinates: &[DynArray; 2], plan: Plan) -> Result<DynArray> {
    let coordinates = beside_two_bindings(coordinates.to_vec())?;
    let (rows, columns) = (&coordinates[0], &coordinates[1]);
    let dtype = real_type(array.dtype());
    let (values, missing) = (array.cast_to(dtype)?, with_real!(dtype, R => R::MISSING.bits()));
    let table = match values.joint_mask()? {
        Some(mask) => mask.select(values.unmasked().bitcast_to(dtype.unsigned())?, missing)?.bitcast_to(dtype)?,
        None => values,
    };
    let table = table.contiguous()?;
    let shape = [&[array.len() / plan.plane()], rows.shape()].concat();
    let (len, planes) = (element_count(&shape, dtype)?, numbered(array, &shape, 0)?);
    let gpu_can = |gpu: &Gpu| {
        check_gpu(gpu, dtype, table.len())?;
        if gpu::is_evaluated_first(gpu, rows)? || gpu::is_evaluated_first(gpu, columns)? {
            gpu.check_size(rows.len() as u64 * rows.dtype().size() as u64)?;
        }
        gpu.check_bindings("sampling a batch", if shape[0] > 1 { 5 } else { 4 })
    };
    let results = Call::new("sample", &[rows, columns, &planes, &table])
        .operations((len as u64).saturating_mul(cpu::operations(&plan)))
        .gpu_can(&gpu_can)
        .create(array.context(), dtype, &shape, move |target, inputs| {
            Box::pin(async move {
                match target {
                    Target::Gpu(gpu, out) => gpu::weigh(gpu, &plan, inputs, out).await,
                    Target::Cpu(cpu, out) => with_real!(dtype, R => cpu::weigh::<R>(cpu, &plan, inputs, out).await),
                }
            })
        })?;
    if !plan.writes_missing {
        return Ok(results);
    }
    // An ordinary NaN goes under the mask, or a later sample would take what `unmasked` shows for missing.
    let mask = results.bitcast_to(dtype.unsigned())?.not_equal(missing)?;
    mask.select(results, array.context().constant(dtype, &[], f64::NAN.into())?)?.with_joint_mask(Some(mask))
}

/// As [`picked`], for so many points at a time that their voters take little memory.
fn picked_in_slabs(array: &DynArray, coordinates: &[DynArray; 2], plan: Plan) -> Result<DynArray> {
    let (voters, points) = (plan.taps().iter().product::<usize>(), coordinates[0].len());
    let slab = (MAX_VOTERS / voters / (array.len() / plan.plane())).max(1);
    if voters == 1 || points <= slab {
        return picked(array, coordinates, plan);
    }
    // What would be copied for each slab is copied once.
    let (array, rows, columns) =
        (array.contiguous()?, coordinates[0].reshape([points])?, coordinates[1].reshape([points])?);
    let modes = split(0..points, slab).map(|range| {
        let region = Region(vec![range]);
        picked(&array, &[rows.within(&region)?, columns.within(&region)?], plan)?.eval()
    });
    DynArray::concat(&Vec::from_iter(&modes.collect::<Result<Vec<_>>>()?), 1)
}

/// The nearest elements or the modes, of the shape `[batch, points]`.
fn picked(array: &DynArray, [rows, columns]: &[DynArray; 2], plan: Plan) -> Result<DynArray> {
    let (context, dtype, voters) = (array.context(), array.dtype(), plan.taps().iter().product());
    let (shape, planes) = ([rows.shape(), &[voters]].concat(), array.len() / plan.plane());
    let position_type = position_type(plan.plane() + 1);
    let len = element_count(&shape, position_type)?;
    let positions = Call::new("sample", &[rows, columns, &numbered(array, &shape, rows.ndim())?])
        .operations((len as u64).saturating_mul(cpu::LOCATING))
        .gpu_can(&|gpu| check_gpu(gpu, position_type, plan.plane() + 2))
        .create(context, position_type, &shape, move |target, inputs| {
            Box::pin(async move {
                match target {
                    Target::Gpu(gpu, out) => gpu::locate(gpu, &plan, inputs, out),
                    Target::Cpu(cpu, out) => cpu::locate(cpu, &plan, inputs, out).await,
                }
            })
        })?
        .reshape([1, len])?;
    let [nowhere, beyond] = plan.stand_ins();
    let mut values = gathered(&array.reshape([planes, plan.plane()])?, &positions, 1)?;
    if plan.outside.edge == Some(Edge::Constant) {
        values = positions.equal(beyond)?.select(context.constant(dtype, &[], plan.outside.fill)?, values)?;
    }
    values = values.with_mask(positions.not_equal(nowhere)?.broadcast_to(values.shape())?)?;
    if voters > 1 {
        values = values.reshape([planes, rows.len(), voters])?.along([2]).mode()?.0;
    }
    let nothing = if dtype.is_float() { f64::NAN } else { 0.0 };
    if plan.writes_missing { Ok(values) } else { values.filled(context.constant(dtype, &[], nothing.into())?) }
}
