//! What a slicing keeps of each axis.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::Layout;
use super::view::resolve_index;
use crate::{Error, Result};

/// One entry of a slicing, with NumPy's meaning. [`s!`](crate::s) makes a list of them from ranges and integers.
///
/// Negative positions count from the end. The bounds of a range are clamped to the axis; an index must lie within it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slice(Selection);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Selection {
    Range { start: Option<isize>, end: Option<isize>, inclusive: bool, step: isize },
    Index(isize),
    NewAxis,
    Ellipsis,
}

/// A list of [`Slice`]s: each a range, a range with `; step`, an index, or any `Slice`.
///
/// `s![1..-1, ..;-2, 0]` is NumPy's `[1:-1, ::-2, 0]`. With a negative step a range starts at its higher position.
///
/// ```
/// use treefold::{Context, Device, Wait, s};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.range(0, 12, 1)?.reshape([3, 4])?;
/// assert_eq!(x.slice(s![-1, ..;-2])?.to_vec().wait()?, [11, 9]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($entry:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let slices = [$($crate::Slice::from($entry)$(.step($step))?),*];
        slices
    }};
}

impl Slice {
    /// Inserts an axis of length 1.
    pub const NEW_AXIS: Slice = Slice(Selection::NewAxis);
    /// Keeps as many whole axes as the other entries leave.
    pub const ELLIPSIS: Slice = Slice(Selection::Ellipsis);

    /// Python's `start:end:step`.
    pub const fn range(start: Option<isize>, end: Option<isize>, step: isize) -> Slice {
        Slice(Selection::Range { start, end, inclusive: false, step })
    }

    /// One position. The axis goes.
    pub const fn index(index: isize) -> Slice {
        Slice(Selection::Index(index))
    }

    /// The same range with another step, which must not be 0. Any other entry stays as it is.
    #[must_use]
    pub const fn step(self, step: isize) -> Slice {
        match self.0 {
            Selection::Range { start, end, inclusive, .. } => Slice(Selection::Range { start, end, inclusive, step }),
            _ => self,
        }
    }

    fn inclusive(start: Option<isize>, end: isize) -> Slice {
        Slice(Selection::Range { start, end: Some(end), inclusive: true, step: 1 })
    }

    fn takes_an_axis(&self) -> bool {
        matches!(self.0, Selection::Range { .. } | Selection::Index(_))
    }
}

impl From<RangeFull> for Slice {
    fn from(_: RangeFull) -> Slice {
        Slice::range(None, None, 1)
    }
}

/// No axis is as long as `isize::MAX`, so a larger position means the same.
fn position(value: impl TryInto<isize>) -> isize {
    value.try_into().unwrap_or(isize::MAX)
}

macro_rules! slice_from {
    ($($integer:ty),*) => {$(
        slice_from!($integer: |index| Slice::index(position(index)));
        slice_from!(Range<$integer>: |range| Slice::range(Some(position(range.start)), Some(position(range.end)), 1));
        slice_from!(RangeFrom<$integer>: |range| Slice::range(Some(position(range.start)), None, 1));
        slice_from!(RangeTo<$integer>: |range| Slice::range(None, Some(position(range.end)), 1));
        slice_from!(RangeToInclusive<$integer>: |range| Slice::inclusive(None, position(range.end)));
        slice_from!(RangeInclusive<$integer>: |range| {
            Slice::inclusive(Some(position(*range.start())), position(*range.end()))
        });
    )*};
    ($type:ty: |$value:ident| $slice:expr) => {
        impl From<$type> for Slice {
            fn from($value: $type) -> Slice {
                $slice
            }
        }
    };
}

slice_from!(usize, isize, i32);

/// The first position of a range on an axis, and how many it takes.
fn resolve_range(
    start: Option<isize>,
    end: Option<isize>,
    inclusive: bool,
    step: isize,
    extent: usize,
) -> (isize, usize) {
    let extent = extent as isize;
    let (lowest, highest) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let bound = |position: isize, beyond: isize| {
        let position = if position < 0 { position + extent } else { position };
        position.saturating_add(beyond).clamp(lowest, highest)
    };
    let start = start.map_or(first, |start| bound(start, 0));
    let end = end.map_or(last, |end| bound(end, if inclusive { step.signum() } else { 0 }));
    let distance = ((end - start) * step.signum()).max(0).unsigned_abs();
    (start, distance.div_ceil(step.unsigned_abs()))
}

impl Layout {
    /// Axes that the entries do not reach stay whole.
    pub(crate) fn sliced(&self, slices: &[Slice]) -> Result<Layout> {
        let taken = slices.iter().filter(|slice| slice.takes_an_axis()).count();
        let Some(left_whole) = self.shape.len().checked_sub(taken) else {
            return Err(Error::Shape(format!("{taken} slices are too many for the shape {:?}", self.shape)));
        };
        if slices.iter().filter(|&&slice| slice == Slice::ELLIPSIS).count() > 1 {
            return Err(Error::Argument("a slicing can have only one ellipsis".into()));
        }
        let mut axes = self.axes();
        let mut kept = Vec::new();
        let mut offset = self.offset;
        for slice in slices {
            let (extent, stride) = if slice.takes_an_axis() { axes.next().unwrap_or_default() } else { (1, 0) };
            match slice.0 {
                Selection::Range { step: 0, .. } => {
                    return Err(Error::Argument("the step of a slice must not be 0".into()));
                }
                Selection::Range { start, end, inclusive, step } => {
                    let (first, count) = resolve_range(start, end, inclusive, step, extent);
                    offset = offset.wrapping_add_signed(if count > 0 { first * stride } else { 0 });
                    kept.push((count, if count > 1 { step * stride } else { stride }));
                }
                Selection::Index(index) => {
                    offset = offset.wrapping_add_signed(resolve_index(index, extent)? as isize * stride);
                }
                Selection::NewAxis => kept.push((1, 0)),
                Selection::Ellipsis => kept.extend(axes.by_ref().take(left_whole)),
            }
        }
        Ok(Layout::from_axes(kept.into_iter().chain(axes), offset))
    }
}
