//! Where the elements of a view lie in their storage.

use std::ops::Range;

use crate::{DType, Error, Result};

/// As in NumPy 1, and far beyond use.
const MAX_AXES: usize = 32;

/// The elements in a shape, or an error if no array can have it.
pub(crate) fn element_count(shape: &[usize], dtype: DType) -> Result<usize> {
    if shape.len() > MAX_AXES {
        return Err(Error::Shape(format!("{} axes are more than the limit of {MAX_AXES}", shape.len())));
    }
    // Empty axes are left out, so that strides cannot overflow either.
    let bytes = shape.iter().try_fold(dtype.size(), |bytes, &extent| bytes.checked_mul(extent.max(1)));
    match bytes.filter(|&bytes| bytes <= isize::MAX as usize) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Error::TooLarge(format!("the shape {shape:?} of {dtype} exceeds the address space"))),
    }
}

/// The element at index `i` is at `offset + Σ i[axis] × strides[axis]`, all counted in elements.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) shape: Vec<usize>,
    pub(crate) strides: Vec<isize>,
    pub(crate) offset: usize,
}

impl Layout {
    pub(crate) fn row_major(shape: &[usize]) -> Layout {
        let mut strides = vec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
        }
        Layout { shape: shape.to_vec(), strides, offset: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The extent and stride of each axis.
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + use<'_> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements follow each other in memory, in order.
    pub(crate) fn is_row_major(&self) -> bool {
        let mut axes = self.axes().rev().filter(|&(extent, _)| extent > 1);
        let follows = |next: isize, (extent, stride): (usize, isize)| (stride == next).then(|| next * extent as isize);
        self.len() == 0 || axes.try_fold(1, follows).is_some()
    }

    /// Whether an element stands at several positions, as it does when it is broadcast.
    pub(crate) fn repeats(&self) -> bool {
        self.axes().any(|(extent, stride)| extent > 1 && stride == 0)
    }

    /// From the lowest position of an element to just past the highest.
    pub(crate) fn span(&self) -> Range<usize> {
        if self.shape.contains(&0) {
            return 0..0;
        }
        self.axes().fold(self.offset..self.offset + 1, |span, (extent, stride)| {
            let reach = (extent - 1) * stride.unsigned_abs();
            if stride < 0 { span.start - reach..span.end } else { span.start..span.end + reach }
        })
    }

    /// The position of the element that is `index`th in row-major order.
    pub(crate) fn position(&self, mut index: usize) -> usize {
        self.axes().rev().fold(self.offset, |position, (extent, stride)| {
            let coordinate = index % extent;
            index /= extent;
            position.wrapping_add_signed(coordinate as isize * stride)
        })
    }

    /// Calls `run(index, position, stride, count)` for each stretch of `indices` along the last axis.
    pub(crate) fn runs(&self, indices: Range<usize>, mut run: impl FnMut(usize, usize, isize, usize)) {
        let (extent, stride) = self.axes().next_back().unwrap_or((1, 1));
        let (rows, row_stride) = self.axes().nth_back(1).unwrap_or((1, 0));
        let mut index = indices.start;
        while index < indices.end {
            // Dividing once for each matrix, and not for each row, matters when rows are short.
            let mut column = index % extent;
            let mut row_start = self.position(index - column);
            for _ in index / extent % rows..rows {
                let count = (extent - column).min(indices.end - index);
                run(index, row_start.wrapping_add_signed(column as isize * stride), stride, count);
                (index, column, row_start) = (index + count, 0, row_start.wrapping_add_signed(row_stride));
                if index == indices.end {
                    return;
                }
            }
        }
    }

    /// Keeps `range` of one axis.
    pub(crate) fn narrow(&mut self, axis: usize, range: Range<usize>) {
        if !range.is_empty() {
            self.offset = self.offset.wrapping_add_signed(range.start as isize * self.strides[axis]);
        }
        self.shape[axis] = range.len();
    }

    /// Reverses one axis.
    pub(crate) fn flip(&mut self, axis: usize) {
        self.offset = self.offset.wrapping_add_signed(self.shape[axis].saturating_sub(1) as isize * self.strides[axis]);
        self.strides[axis] = -self.strides[axis];
    }

    /// Puts axis `order[i]` in place `i`.
    pub(crate) fn permuted(&self, order: &[usize]) -> Layout {
        let (shape, strides) = order.iter().map(|&axis| (self.shape[axis], self.strides[axis])).unzip();
        Layout { shape, strides, offset: self.offset }
    }

    /// Flips and permutes the axes so that `lead`, of the same shape, would go forward through its memory.
    pub(crate) fn in_memory_order_of(&self, lead: &Layout) -> Layout {
        // Broadcast axes go outermost.
        let pace = |axis: usize| lead.strides[axis].unsigned_abs().wrapping_sub(1);
        let mut flipped = self.clone();
        let mut order = Vec::new();
        for axis in 0..self.shape.len() {
            order.insert(order.partition_point(|&outer| pace(outer) >= pace(axis)), axis);
            if lead.strides[axis] < 0 {
                flipped.flip(axis);
            }
        }
        flipped.permuted(&order)
    }

    /// The axis along which neighbours lie closest in memory, if that is not the last and the last skips far.
    pub(crate) fn crossing_axis(&self) -> Option<usize> {
        const NEAR: usize = 8;
        let pace = |axis: &usize| self.strides[*axis].unsigned_abs();
        let mut axes = (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1);
        axes.next_back().filter(|last| pace(last) > NEAR)?;
        axes.filter(|axis| (1..=NEAR).contains(&pace(axis))).min_by_key(pace)
    }

    /// Whether each element lies after the one before it.
    pub(crate) fn is_ascending(&self) -> bool {
        let mut axes = self.axes().rev().filter(|&(extent, _)| extent > 1);
        let clears = |reach: isize, (extent, stride): (usize, isize)| {
            (stride > reach).then(|| reach + (extent as isize - 1) * stride)
        };
        axes.try_fold(0, clears).is_some()
    }

    /// Rewrites layouts of one shape with the fewest axes, at least one, that visit the same elements in the same order.
    pub(crate) fn collapse(layouts: &mut [Layout]) {
        let Some(shape) = layouts.first().map(|layout| layout.shape.clone()) else { return };
        let mut kept: Vec<(usize, usize)> = Vec::new();
        for (axis, &extent) in shape.iter().enumerate().filter(|&(_, &extent)| extent != 1) {
            let continues = |outer: usize| {
                layouts
                    .iter()
                    .all(|layout| layout.strides[axis].checked_mul(extent as isize) == Some(layout.strides[outer]))
            };
            match kept.last_mut() {
                Some((outer, outer_extent)) if continues(*outer) => {
                    (*outer, *outer_extent) = (axis, *outer_extent * extent)
                }
                _ => kept.push((axis, extent)),
            }
        }
        for layout in layouts {
            (layout.shape, layout.strides) = match kept.is_empty() {
                true => (vec![1], vec![1]),
                false => kept.iter().map(|&(axis, extent)| (extent, layout.strides[axis])).unzip(),
            };
        }
    }
}
