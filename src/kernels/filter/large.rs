//! Windows that are too large for one pass, from other calls.

use super::pad::extended;
use super::pass::{Combiner, Frame, Pass, Taps, Task};
use super::planes::Planes;
use crate::array::Layout;
use crate::exec::{Region, cut};
use crate::{DType, DynArray, Edge, Result, Scalar};

/// Of a box that one pass folds.
pub(super) const LONGEST_SIDE: usize = 1024;
/// The elements of the windows that are in memory at once, unless one has more.
const ELEMENTS_AT_ONCE: usize = 1 << 22;

/// Reduces each row of a matrix. Several outputs lie along a new first axis.
pub(super) type OfLines<'a> = &'a dyn Fn(&DynArray) -> Result<DynArray>;

/// The planes with all that the frame's windows reach along some of their axes.
fn with_halo(planes: &DynArray, frame: &Frame, sides: &[usize]) -> Result<DynArray> {
    let mut ranges = Vec::from_iter(planes.shape().iter().map(|&extent| 0..extent as isize));
    for &side in sides.iter().filter(|&&side| frame.output[side] > 0) {
        let start = frame.start[side];
        ranges[1 + side] = start..start + (frame.output[side] + frame.size[side] - 1) as isize;
    }
    extended(planes, ranges, frame.edge, frame.fill)
}

/// The fold of a box of any size, one axis after the other.
pub(super) fn fold(pass: &Pass, fold: Combiner) -> Result<DynArray> {
    let (mut frame, dtype) = (pass.frame, pass.planes.dtype());
    if pass.result_shape().contains(&0) {
        return pass.planes.context().constant(dtype, &pass.result_shape(), 0.into());
    }
    let rows = along(&with_halo(&pass.planes, &frame, &[1])?, 2, frame.size[1], fold)?;
    if fold == Combiner::Sum {
        let times = |value: Scalar| match value.to_integer().filter(|_| !dtype.is_float()) {
            Some(integer) => Scalar::from((integer * frame.size[1] as i128) as u64),
            None => (value.to_f64() * frame.size[1] as f64).into(),
        };
        frame.fill = frame.fill.map(|value| times(value).cast_to(dtype));
    }
    along(&with_halo(&rows, &frame, &[0])?, 1, frame.size[0], fold)
}

/// The folds of the windows that lie inside an axis. A long one is whole blocks, whose folds are folded, and a rest.
fn along(array: &DynArray, axis: usize, len: usize, fold: Combiner) -> Result<DynArray> {
    if len <= LONGEST_SIDE {
        let arrangement = Planes::new(array.shape(), &[axis]);
        let (planes, size) = (arrangement.arrange(array)?, arrangement.window(&[len]));
        let frame = Frame::inside(size, [0, 1].map(|side| planes.shape()[1 + side] + 1 - size[side]));
        return arrangement
            .restore(&Pass { planes, frame, task: Task::Fold(fold), taps: Taps::Box }.staged()?.evaluate()?);
    }
    let (whole, rest, results) = (len / LONGEST_SIDE, len % LONGEST_SIDE, array.shape()[axis] + 1 - len);
    let blocks = along(array, axis, LONGEST_SIDE, fold)?;
    let (before, after) = (&array.shape()[..axis], &array.shape()[axis + 1..]);
    let rows = blocks.shape()[axis].div_ceil(LONGEST_SIDE);
    let ranges = [before, &[rows * LONGEST_SIDE], after].concat().into_iter().map(|extent| 0..extent as isize);
    let blocks = extended(&blocks, ranges.collect(), Edge::Clamp, None)?;
    let folds = along(&blocks.reshape([before, &[rows, LONGEST_SIDE], after].concat())?, axis, whole, fold)?;
    let folds = folds.reshape([before, &[(rows + 1 - whole) * LONGEST_SIDE], after].concat())?;
    let folds = folds.slice_axis(axis as isize, ..results)?;
    match rest {
        0 => Ok(folds),
        _ => fold.binary_op().apply(folds, along(&array.slice_axis(axis as isize, len - rest..)?, axis, rest, fold)?),
    }
}

/// Copies the windows to the rows of matrices, a few million elements at a time, and reduces those.
pub(super) fn by_lines(planes: &DynArray, frame: Frame, taps: &Taps, reduce: OfLines<'_>) -> Result<DynArray> {
    let shape = [planes.shape()[0], frame.output[0], frame.output[1]];
    let area = crate::array::element_count(&frame.size, planes.dtype())?;
    let all = with_halo(planes, &frame, &[0, 1])?;
    let too_large = |region: &Region| region.outermost(0..3).filter(|_| region.len() > ELEMENTS_AT_ONCE / area);
    let regions = cut(&shape, too_large).chain(shape.contains(&0).then(|| Region::whole(&shape)));
    let results = regions.map(|region| {
        let windows = all.viewed(&|layout| {
            let corners = region.of(layout);
            let within = frame.size.into_iter().zip(layout.strides[1..].iter().copied());
            Ok(Layout::from_axes(corners.axes().chain(within), corners.offset))
        })?;
        let mut lines = windows.reshape([region.len(), area])?;
        if let Taps::Footprint(flags) = taps {
            lines = lines.with_mask(flags.cast_to(DType::Bool)?.reshape([area])?.broadcast_to(lines.shape())?)?;
        }
        reduce(&lines)?.unmasked().in_memory()
    });
    let results = results.collect::<Result<Vec<_>>>()?;
    let joined = DynArray::concat(&Vec::from_iter(&results), -1)?;
    joined.reshape([&joined.shape()[..joined.ndim() - 1], &shape].concat())
}

/// The median or the majority, by sorting each window.
pub(super) fn rank(pass: &Pass) -> Result<DynArray> {
    by_lines(&pass.planes, pass.frame, &pass.taps, &|lines| match pass.task {
        Task::Median { averages: true } => lines.along([1]).median()?.cast_to(pass.result_type()),
        Task::Median { averages: false } => {
            let counts = lines.has_value()?.along([1]).keepdims().count_nonzero()?.into_dyn();
            lines.filled(Combiner::last(lines.dtype()))?.sort(1)?.take_along_axis(counts >> 1, 1)?.squeeze(1)
        }
        _ => Ok(lines.along([1]).mode()?.0),
    })
}
