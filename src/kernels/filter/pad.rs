//! Arrays that go on beyond their ends: padding and rolling.

use std::ops::Range;

use crate::array::{Layout, resolve_axis};
use crate::exec::{Call, Target, write};
use crate::{Array, DynArray, Edge, Element, Error, Result, Scalar};

/// Consecutive places of an extended axis that have consecutive elements, or one element, or the constant.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    /// The first place, counted from the start of the range.
    pub(super) at: usize,
    pub(super) len: usize,
    /// The first element and the step to the next, unless it has the constant.
    pub(super) from: Option<(usize, isize)>,
    /// How often it comes, each time a `period` later.
    pub(super) repeats: usize,
    pub(super) period: usize,
}

/// The few spans that make up a range of an axis of `len` elements, which are some unless the edge is constant.
pub(super) fn spans(edge: Edge, range: Range<isize>, len: usize) -> Vec<Span> {
    let edge = if len == 1 && edge != Edge::Constant { Edge::Clamp } else { edge };
    let (mut spans, mut index) = (Vec::new(), range.start);
    while index < range.end {
        let left = range.end.abs_diff(index);
        let mut push = |first: isize, count: usize, step: isize, repeats: usize, period: usize| {
            let from = edge.fold(first, len).map(|position| (position, step));
            spans.push(Span { at: first.abs_diff(range.start), len: count.min(left), from, repeats, period });
            count.min(left) * repeats
        };
        let covered = match (edge, usize::try_from(index)) {
            (Edge::Constant | Edge::Clamp, Err(_)) => push(index, index.unsigned_abs(), 0, 1, 0),
            (Edge::Constant | Edge::Clamp, Ok(inside)) if inside < len => push(index, len - inside, 1, 1, 0),
            (Edge::Constant | Edge::Clamp, _) => push(index, left, 0, 1, 0),
            _ => {
                // A period is one leg forward and, unless the axis wraps, one back.
                let (leg, legs) = (len - usize::from(edge == Edge::Mirror), if edge == Edge::Wrap { 1 } else { 2 });
                let step = |first: isize| if first.div_euclid(leg as isize) % legs as isize == 0 { 1 } else { -1 };
                match (index.rem_euclid(leg as isize) as usize, left / (legs * leg)) {
                    (0, periods @ 2..) => {
                        let firsts = (0..legs).map(|earlier| index + (earlier * leg) as isize);
                        firsts.map(|first| push(first, leg, step(first), periods, legs * leg)).sum()
                    }
                    (within, _) => push(index, leg - within, step(index), 1, 0),
                }
            }
        };
        index += covered as isize;
    }
    spans
}

/// Writes a range of each axis of the extended array to the target, in row-major order. It has no mask.
pub(super) async fn write_extended(
    mut target: Target<'_>,
    array: &DynArray,
    ranges: &[Range<isize>],
    edge: Edge,
    fill: Scalar,
) -> Result<()> {
    if ranges.iter().any(Range::is_empty) {
        return Ok(());
    }
    let whole = Layout::row_major(&Vec::from_iter(ranges.iter().map(|range| range.len())));
    let by_axis = Vec::from_iter(ranges.iter().zip(array.shape()).map(|(range, &len)| spans(edge, range.clone(), len)));
    for mut choice in 0..by_axis.iter().map(Vec::len).product() {
        let piece = Vec::from_iter(by_axis.iter().map(|spans| {
            let (rest, span) = (choice / spans.len(), spans[choice % spans.len()]);
            choice = rest;
            span
        }));
        let view = layout_of(&piece, &whole, &|span| (span.at, 1, span.period));
        let elements = match piece.iter().all(|span| span.from.is_some()) {
            true => array.with_layouts(view.shape.clone(), |layout| {
                layout_of(&piece, layout, &|span| span.from.map_or((0, 0, 0), |(first, step)| (first, step, 0)))
            }),
            false => array.context().constant(array.dtype(), &view.shape, fill)?,
        };
        write(target.reborrow(), view, &elements).await?;
    }
    Ok(())
}

/// A piece's elements in a layout. `place` gives a span's first, and the steps to its next and to its repeat.
fn layout_of(piece: &[Span], layout: &Layout, place: &dyn Fn(&Span) -> (usize, isize, usize)) -> Layout {
    let (mut axes, mut offset) = (Vec::new(), layout.offset);
    for (span, &stride) in piece.iter().zip(&layout.strides) {
        let (first, step, period) = place(span);
        offset = offset.wrapping_add_signed(first as isize * stride);
        let own = [(span.repeats, period as isize * stride), (span.len, step * stride)];
        axes.extend(own.into_iter().filter(|&(extent, _)| extent > 1));
    }
    Layout::from_axes(axes, offset)
}

/// A range of each axis of the array, which goes on beyond its ends. A constant edge without a `fill` has no values.
pub(super) fn extended(
    array: &DynArray,
    ranges: Vec<Range<isize>>,
    edge: Edge,
    fill: Option<Scalar>,
) -> Result<DynArray> {
    array.check()?;
    let shape = Vec::from_iter(ranges.iter().map(|range| range.len()));
    if edge != Edge::Constant && array.is_empty() && !shape.contains(&0) {
        return Err(Error::Shape(format!(
            "the edge `{edge}` needs elements, and the shape {:?} has none",
            array.shape()
        )));
    }
    let extend = |part: &DynArray, fill: Scalar| {
        let (ranges, fill) = (ranges.clone(), part.dtype().admit(fill)?);
        Call::new("pad", &[part]).create(part.context(), part.dtype(), &shape, move |target, inputs| {
            let ranges = ranges.clone();
            Box::pin(async move { write_extended(target, &inputs[0], &ranges, edge, fill).await })
        })
    };
    if edge != Edge::Constant {
        return array.map_parts(&|part| extend(part, false.into()));
    }
    let mask = (array.is_masked() || fill.is_none()).then(|| extend(&array.has_value()?.into(), fill.is_some().into()));
    extend(&array.unmasked(), fill.unwrap_or(false.into()))?.with_joint_mask(mask.transpose()?)
}

impl DynArray {
    /// The array with so many more elements before and after each of its last axes: `numpy.pad`. Those of a constant
    /// edge are 0.
    ///
    /// ```
    /// use treefold::{Context, Device, Edge, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[1u8, 2, 3])?;
    /// assert_eq!(x.pad(&[[2, 1]], Edge::Mirror)?.to_vec().wait()?, [3, 2, 1, 2, 3, 2]);
    /// assert_eq!(x.pad_with(&[[0, 2]], 9)?.roll(1, 0)?.to_vec().wait()?, [9, 1, 2, 3, 9]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn pad(&self, widths: &[[usize; 2]], edge: Edge) -> Result<DynArray> {
        extended(self, self.padded_ranges(widths)?, edge, Some(false.into()))
    }

    /// As [`DynArray::pad`], with `value` for every new element.
    pub fn pad_with(&self, widths: &[[usize; 2]], value: impl Into<Scalar>) -> Result<DynArray> {
        extended(self, self.padded_ranges(widths)?, Edge::Constant, Some(value.into()))
    }

    /// The elements moved `shift` places on along an axis. Those that pass its end come in at its start.
    pub fn roll(&self, shift: isize, axis: isize) -> Result<DynArray> {
        let (mut ranges, axis) = (self.padded_ranges(&[])?, resolve_axis(axis, self.ndim())?);
        let len = ranges[axis].end;
        let shift = shift.rem_euclid(len.max(1));
        ranges[axis] = -shift..len - shift;
        extended(self, ranges, Edge::Wrap, None)
    }

    fn padded_ranges(&self, widths: &[[usize; 2]]) -> Result<Vec<Range<isize>>> {
        let Some(unpadded) = self.ndim().checked_sub(widths.len()) else {
            return Err(Error::Shape(format!(
                "{} axes cannot be padded in the shape {:?}",
                widths.len(),
                self.shape()
            )));
        };
        let range = |(&len, [before, after]): (&usize, [usize; 2])| {
            let total = len.checked_add(before).and_then(|sum| isize::try_from(sum.checked_add(after)?).ok());
            let too_large =
                || Error::TooLarge(format!("an axis padded by {before} and {after} exceeds the address space"));
            total.map(|total| -(before as isize)..total - before as isize).ok_or_else(too_large)
        };
        self.shape()
            .iter()
            .zip(std::iter::repeat_n([0, 0], unpadded).chain(widths.iter().copied()))
            .map(range)
            .collect()
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::pad`].
    pub fn pad(&self, widths: &[[usize; 2]], edge: Edge) -> Result<Array<T>> {
        self.untyped.pad(widths, edge).map(Array::wrap)
    }

    /// See [`DynArray::pad_with`].
    pub fn pad_with(&self, widths: &[[usize; 2]], value: T) -> Result<Array<T>> {
        self.untyped.pad_with(widths, value).map(Array::wrap)
    }

    /// See [`DynArray::roll`].
    pub fn roll(&self, shift: isize, axis: isize) -> Result<Array<T>> {
        self.untyped.roll(shift, axis).map(Array::wrap)
    }
}
