//! Filters: for each element, a function of those around it.
//!
//! `correlate.rs` and `focal.rs` turn a call into passes over planes. A pass reads through a source and stores through
//! a sink, so what comes before and after it fuses.

mod correlate;
mod cpu;
mod focal;
mod gpu;
mod large;
mod neighbourhood;
mod pad;
mod pass;
mod planes;
mod staged;

use self::correlate::Weights;
pub use self::focal::Focal;
pub use self::neighbourhood::{Neighbourhood, PerAxis};
use self::pass::Frame;
use self::planes::Planes;
use crate::array::resolve_axis;
use crate::kernels::elementwise::both;
use crate::kernels::reduce::placed_by;
use crate::{DType, DynArray, Edge, Error, Result, Scalar};

/// Far beyond use. Coordinates in a shader then cannot overflow.
const MAX_SIDE: usize = 1 << 28;
/// Of a window that is taken element by element.
const MAX_AREA: u64 = 1 << 24;

/// An array, and what to compute of the window around each element: from [`DynArray::correlate`], [`DynArray::focal`]
/// and their kin. Nothing waits.
///
/// The window lies along the last two axes, or the last one, and the others are a batch. A window of even length has
/// one more element before its centre than after it. Elements without a value are left out, and stay without one.
///
/// ```
/// use treefold::{Context, Device, Edge, ReductionOp, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1.0f32, 3.0, -9999.0, 8.0, 2.0])?.with_nodata(-9999)?;
/// let means = x.focal(ReductionOp::Mean, 3).edge(Edge::Wrap).to_array()?;
/// assert_eq!(means.filled(0)?.typed::<f32>()?.to_vec().wait()?, [2.0, 2.0, 0.0, 5.0, 11.0 / 3.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "it does nothing until `to_array` or `map` is called"]
pub struct Filter {
    array: DynArray,
    operation: Operation,
    axes: Option<Vec<isize>>,
    edge: Edge,
    /// What a constant edge has, unless that is nothing.
    fill: Option<Scalar>,
    inside: bool,
    skip_nan: bool,
    fills_gaps: bool,
    parameter: Option<f64>,
}

#[derive(Debug, Clone)]
enum Operation {
    Weigh(Weights),
    Focal(Focal, Neighbourhood),
}

/// A filter's array as planes, with all that is to be left out masked, and the windows on them.
struct Job {
    planes: DynArray,
    frame: Frame,
}

impl DynArray {
    /// The sum of each window's elements times the `kernel`, which has one axis or two: `scipy.ndimage.correlate`.
    ///
    /// Floats keep their type. Integers of up to 16 bits give `f32`, and wider ones `f64`. Where elements are missing,
    /// the positive weights of the others are scaled up to the sum of all positive weights, and the negative alike.
    pub fn correlate(&self, kernel: impl AsRef<DynArray>) -> Filter {
        Filter::new(self, Operation::Weigh(Weights::given(&[kernel.as_ref()], false)))
    }

    /// As [`DynArray::correlate`] with the kernel reversed: `scipy.ndimage.convolve`.
    pub fn convolve(&self, kernel: impl AsRef<DynArray>) -> Filter {
        Filter::new(self, Operation::Weigh(Weights::given(&[kernel.as_ref()], true)))
    }

    /// As [`DynArray::correlate`] with the outer product of two kernels of one axis, in time that grows with the sum of
    /// their lengths. The `first` lies along the window's first axis.
    pub fn correlate_separable(&self, first: impl AsRef<DynArray>, second: impl AsRef<DynArray>) -> Filter {
        Filter::new(self, Operation::Weigh(Weights::given(&[first.as_ref(), second.as_ref()], false)))
    }

    /// As [`DynArray::correlate_separable`] with both kernels reversed.
    pub fn convolve_separable(&self, first: impl AsRef<DynArray>, second: impl AsRef<DynArray>) -> Filter {
        Filter::new(self, Operation::Weigh(Weights::given(&[first.as_ref(), second.as_ref()], true)))
    }

    /// The [correlation](DynArray::correlate) with a Gaussian of this standard deviation, or of one for each axis of the
    /// window. It reaches 4 deviations far, as `scipy.ndimage.gaussian_filter` does.
    pub fn gaussian(&self, sigma: impl Into<PerAxis<f64>>) -> Filter {
        Filter::new(self, Operation::Weigh(Weights::Gaussian(sigma.into())))
    }

    /// The [correlation](DynArray::correlate) with `[-1, 0, 1]` along `axis`, and `[1, 2, 1]` along the window's other
    /// axis: `scipy.ndimage.sobel`.
    pub fn sobel(&self, axis: isize) -> Filter {
        Filter::new(self, Operation::Weigh(Weights::Sobel(axis)))
    }

    /// A reduction, the median or the majority of each element's neighbourhood: a box of some size, or a
    /// [footprint](Neighbourhood::footprint). The minimum is an erosion, and the maximum a dilation.
    ///
    /// A result has the type that [`Along`](crate::Along) gives, but a float of integers is `f32` if they have up to 16
    /// bits. An index counts through the window in row-major order.
    pub fn focal(&self, op: impl Into<Focal>, neighbourhood: impl Into<Neighbourhood>) -> Filter {
        Filter::new(self, Operation::Focal(op.into(), neighbourhood.into()))
    }
}

impl Filter {
    fn new(array: &DynArray, operation: Operation) -> Filter {
        Filter {
            array: array.clone(),
            operation,
            axes: None,
            edge: Edge::Reflect,
            fill: Some(0.into()),
            inside: false,
            skip_nan: false,
            fills_gaps: false,
            parameter: None,
        }
    }

    /// The one or two axes along which the window lies, such as `[0, 1]` of an image with channels.
    pub fn axes(self, axes: impl AsRef<[isize]>) -> Self {
        Filter { axes: Some(axes.as_ref().to_vec()), ..self }
    }

    /// What lies beyond the array; [`Edge::Reflect`] by default.
    pub fn edge(self, edge: Edge) -> Self {
        Filter { edge, fill: self.fill.or(Some(0.into())), ..self }
    }

    /// Makes the edge [`Edge::Constant`], with this value.
    pub fn constant(self, value: impl Into<Scalar>) -> Self {
        Filter { edge: Edge::Constant, fill: Some(value.into()), ..self }
    }

    /// Treats what lies beyond the array as missing, so that windows shrink at the edges.
    pub fn skip_outside(self) -> Self {
        Filter { edge: Edge::Constant, fill: None, ..self }
    }

    /// Keeps only the results whose window lies within the array. An axis of length n then has n - size + 1.
    pub fn inside(self) -> Self {
        Filter { inside: true, ..self }
    }

    /// Leaves NaNs out of each window. Otherwise a NaN makes its result NaN, but for the median and the majority.
    pub fn skip_nan(self) -> Self {
        Filter { skip_nan: true, ..self }
    }

    /// Gives a result to each element whose window has values, also if it has none itself.
    pub fn fill_gaps(self) -> Self {
        Filter { fills_gaps: true, ..self }
    }

    /// The [parameter](crate::ReductionOp::parameter) of a reduction that takes one, in place of its default.
    pub fn parameter(self, parameter: f64) -> Self {
        Filter { parameter: Some(parameter), ..self }
    }

    /// The results.
    pub fn to_array(&self) -> Result<DynArray> {
        self.map(|results| Ok(results.clone()))
    }

    /// An expression of the results and of other arrays. If it is element-wise, the filter's kernel computes it as it stores.
    ///
    /// `expression` first gets a stand-in for the results, which cannot be read. If it fails on that, or gives what one
    /// kernel cannot compute, it is called again with the results in memory.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let image = ctx.full([64, 64], 0.5f32)?.into_dyn();
    /// let sharpened = image.gaussian(1.5).map(|blurred| (&image * 2.0 - blurred).clamp(0.0, 1.0))?;
    /// assert!((sharpened.mean().wait()? - 0.5).abs() < 1e-6);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn map(&self, expression: impl Fn(&DynArray) -> Result<DynArray>) -> Result<DynArray> {
        let (planes, staged) = self.staged()?;
        let mapped = staged.evaluate_mapped(&planes, &|results| expression(&placed_by(self.array.context(), results)?));
        placed_by(self.array.context(), &mapped?)
    }

    fn staged(&self) -> Result<(Planes, staged::Staged)> {
        self.array.check()?;
        let takes_one =
            matches!(&self.operation, Operation::Focal(Focal::Reduction(op), _) if op.parameter().is_some());
        if self.parameter.is_some() && !takes_one {
            return Err(Error::Argument("this filter takes no parameter".into()));
        }
        let axes = self.window_axes()?;
        let planes = Planes::new(self.array.shape(), &axes);
        let array = planes.arrange(&self.array)?;
        let (centre, (staged, has_values)) = match &self.operation {
            Operation::Weigh(weights) => {
                let kernel = weights.kernel(&self.array, &axes, &planes)?;
                (kernel.centre(), kernel.apply(&self.job(&array, kernel.size(), kernel.centre())?)?)
            }
            Operation::Focal(op, neighbourhood) => {
                let size = planes.window(&neighbourhood.size.on(axes.len()));
                let centre = size.map(|side| side / 2);
                (centre, focal::apply(&self.job(&array, size, centre)?, op, neighbourhood, self)?)
            }
        };
        let mut own = array.mask_at_call()?.filter(|_| !self.fills_gaps);
        if let Some(mask) = own.as_mut().filter(|_| self.inside) {
            let output = &staged.values.shape()[staged.values.ndim() - 2..];
            *mask = mask.slice(crate::s![.., centre[0]..centre[0] + output[0], centre[1]..centre[1] + output[1]])?;
        }
        // Of an array that is not masked, a float without values is NaN instead.
        let is_masked = array.is_masked() || (self.fill.is_none() && !staged.values.dtype().is_float());
        let mask = both(own, has_values.filter(|_| is_masked))?;
        Ok((planes, staged.map(|values| values.clone().with_joint_mask(mask))?))
    }

    fn window_axes(&self) -> Result<Vec<usize>> {
        let ndim = self.array.ndim();
        let own = match &self.operation {
            Operation::Weigh(weights) => weights.ndim()?,
            Operation::Focal(_, neighbourhood) => neighbourhood.size.ndim(),
        };
        let count = self.axes.as_ref().map(Vec::len).or(own).unwrap_or(ndim.clamp(1, 2));
        if !(1..=2).contains(&count) {
            return Err(Error::Shape(format!("a window has one axis or two, not {count}")));
        }
        if let Some(own) = own.filter(|&own| own != count) {
            return Err(Error::Shape(format!("the window has {own} axes, and `axes` names {count}")));
        }
        if count > ndim {
            return Err(Error::Shape(format!(
                "a window of {count} axes does not suit the shape {:?}",
                self.array.shape()
            )));
        }
        let named = self.axes.clone().unwrap_or_else(|| Vec::from_iter(-(count as isize)..0));
        match named.iter().map(|&axis| resolve_axis(axis, ndim)).collect::<Result<Vec<_>>>()? {
            axes if axes.get(1) == Some(&axes[0]) => {
                Err(Error::Shape(format!("{named:?} names axis {} twice", axes[0])))
            }
            axes => Ok(axes),
        }
    }

    fn job(&self, array: &DynArray, size: [usize; 2], centre: [usize; 2]) -> Result<Job> {
        check_sides(&size)?;
        let mut output = [array.shape()[1], array.shape()[2]];
        let mut frame =
            Frame { size, start: centre.map(|at| -(at as isize)), output, edge: self.edge, fill: self.fill };
        if self.inside {
            for (extent, side) in output.iter_mut().zip(size) {
                let too_short = || Error::Shape(format!("no window of length {side} lies inside an axis of {extent}"));
                *extent =
                    (*extent + 1).checked_sub(side).filter(|&left| left > 0 || side == 1).ok_or_else(too_short)?;
            }
            frame = Frame::inside(size, output);
        } else if self.edge != Edge::Constant {
            frame.fill = Some(0.into());
        }
        let is_nan = |value: &Scalar| value.to_f64().is_nan();
        frame.fill = frame.fill.filter(|value| !(self.skip_nan && is_nan(value)));
        let mut planes = if self.skip_nan { array.with_nodata(f64::NAN)? } else { array.clone() };
        if frame.fill.is_none() && !planes.is_masked() {
            planes = planes.with_mask(planes.has_value()?)?;
        }
        Ok(Job { planes, frame })
    }
}

fn check_sides(sides: &[usize]) -> Result<()> {
    match sides.iter().find(|side| !(1..=MAX_SIDE).contains(side)) {
        Some(side) => Err(Error::Argument(format!("a window's length is from 1 to {MAX_SIDE}, not {side}"))),
        None => Ok(()),
    }
}

fn check_area(area: u64) -> Result<()> {
    match area <= MAX_AREA {
        true => Ok(()),
        false => Err(Error::TooLarge(format!("the window of this filter has at most {MAX_AREA} elements, not {area}"))),
    }
}

/// The type in which floats are computed from elements of `dtype`.
pub(super) fn real_type(dtype: DType) -> DType {
    if dtype.size() <= 2 || dtype == DType::F32 { DType::F32 } else { DType::F64 }
}

/// The type of the floats that a filter gives for elements of `dtype`.
fn float_result(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { real_type(dtype) }
}
