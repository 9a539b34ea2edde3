//! Seeing an array as a box of shape `[outer, reduced, inner]`, and cutting that box.

use std::ops::Range;

use crate::array::Layout;
use crate::exec::middle_of;
use crate::{DynArray, Result};

/// One of the three runs of a [`Piece`]'s axes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Outer,
    Reduced,
    Inner,
}

/// A box has `outer` slabs, each of `reduced` rows and `inner` columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extents {
    pub(crate) outer: usize,
    pub(crate) reduced: usize,
    pub(crate) inner: usize,
}

impl Extents {
    pub(crate) fn results(self) -> usize {
        self.outer * self.inner
    }
}

/// An array whose reduced axes follow each other, or a part of such an array.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) array: DynArray,
    pub(crate) reduced: Range<usize>,
    /// The place of its first row among the rows of the whole.
    pub(crate) first_row: usize,
}

impl Piece {
    pub(crate) fn new(array: &DynArray, reduced: Range<usize>) -> Piece {
        Piece { array: array.clone(), reduced, first_row: 0 }
    }

    fn axes(&self, group: Group) -> Range<usize> {
        match group {
            Group::Outer => 0..self.reduced.start,
            Group::Reduced => self.reduced.clone(),
            Group::Inner => self.reduced.end..self.array.ndim(),
        }
    }

    pub(crate) fn extents(&self) -> Extents {
        let extent = |group| self.array.shape()[self.axes(group)].iter().product();
        Extents { outer: extent(Group::Outer), reduced: extent(Group::Reduced), inner: extent(Group::Inner) }
    }

    pub(crate) fn group_of(&self, axis: usize) -> Group {
        [Group::Outer, Group::Reduced].into_iter().find(|&group| axis < self.axes(group).end).unwrap_or(Group::Inner)
    }

    /// Cuts a group of more than one element in two, and says how many of them the first half has.
    ///
    /// It is the group's first long axis that is cut, so each half is a range of the group in row-major order.
    pub(crate) fn halves(&self, group: Group) -> (Piece, Piece, usize) {
        let (shape, axes) = (self.array.shape(), self.axes(group));
        let axis = axes.clone().find(|&axis| shape[axis] > 1).unwrap_or(axes.start);
        let middle = middle_of(shape[axis]);
        let count = middle * shape[axis + 1..axes.end].iter().product::<usize>();
        let half = |range: Range<usize>, rows_before: usize| {
            let mut shape = shape.to_vec();
            shape[axis] = range.len();
            let array = self.array.with_layouts(shape, |layout| {
                let mut layout = layout.clone();
                layout.narrow(axis, range.clone());
                layout
            });
            Piece { array, reduced: self.reduced.clone(), first_row: self.first_row + rows_before }
        };
        (half(0..middle, 0), half(middle..shape[axis], if group == Group::Reduced { count } else { 0 }), count)
    }
}

/// An order of an array's axes that follows its memory as closely as it can with the reduced axes together.
pub(super) struct Arrangement {
    order: Vec<usize>,
    /// The places in `order` of the reduced axes.
    reduced: Range<usize>,
}

impl Arrangement {
    pub(super) fn new(array: &DynArray, reduced: &[usize]) -> Result<Arrangement> {
        let layouts = array.program()?.inputs.iter().map(|input| &input.layout);
        let row_major = Layout::row_major(array.shape());
        let lead = layouts.max_by_key(|layout| layout.span().len()).unwrap_or(&row_major);
        // Axes that move nothing in memory go outermost.
        let pace = |axis: usize| match (lead.shape[axis], lead.strides[axis]) {
            (0 | 1, _) | (_, 0) => usize::MAX,
            (_, stride) => stride.unsigned_abs(),
        };
        let fastest_reduced = reduced.iter().map(|&axis| pace(axis)).min().unwrap_or(usize::MAX);
        let mut groups: [Vec<usize>; 3] = Default::default();
        for axis in 0..array.ndim() {
            let group = match reduced.contains(&axis) {
                true => &mut groups[1],
                false if pace(axis) >= fastest_reduced => &mut groups[0],
                false => &mut groups[2],
            };
            group.insert(group.partition_point(|&slower| pace(slower) >= pace(axis)), axis);
        }
        Ok(Arrangement { reduced: groups[0].len()..groups[0].len() + reduced.len(), order: groups.concat() })
    }

    pub(super) fn piece(&self, array: &DynArray) -> Piece {
        let shape = self.order.iter().map(|&axis| array.shape()[axis]).collect();
        Piece::new(&array.with_layouts(shape, |layout| layout.permuted(&self.order)), self.reduced.clone())
    }

    /// Sees the results, which a kernel writes in this order, in the axes of the array of `shape` that they come from.
    pub(super) fn view(&self, results: &DynArray, shape: &[usize], keepdims: bool) -> DynArray {
        let is_kept = |place: &usize| !self.reduced.contains(place);
        let extent = |(place, &axis): (usize, &usize)| if is_kept(&place) { shape[axis] } else { 1 };
        let written = Layout::row_major(&self.order.iter().enumerate().map(extent).collect::<Vec<_>>());
        let places = (0..shape.len()).filter_map(|axis| self.order.iter().position(|&other| other == axis));
        let layout = written.permuted(&places.filter(|place| keepdims || is_kept(place)).collect::<Vec<_>>());
        results.with_layouts(layout.shape.clone(), |_| layout.clone())
    }
}
