//! Seeing an array as a box of shape `[outer, reduced, inner]`, and cutting that box.

use std::ops::Range;

use crate::array::Layout;
use crate::exec::{Region, Source};
use crate::{DynArray, Result};

/// What an axis is to a reduction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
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
pub(crate) struct Lines {
    pub(crate) array: DynArray,
    pub(crate) reduced: Range<usize>,
    /// The place of its first row among the rows of the whole.
    pub(crate) first_row: usize,
}

impl Lines {
    pub(crate) fn new(array: &DynArray, reduced: Range<usize>) -> Lines {
        Lines { array: array.clone(), reduced, first_row: 0 }
    }

    fn axes(&self, role: Role) -> Range<usize> {
        match role {
            Role::Outer => 0..self.reduced.start,
            Role::Reduced => self.reduced.clone(),
            Role::Inner => self.reduced.end..self.array.ndim(),
        }
    }

    pub(crate) fn extents(&self) -> Extents {
        let extent = |role| self.array.shape()[self.axes(role)].iter().product();
        Extents { outer: extent(Role::Outer), reduced: extent(Role::Reduced), inner: extent(Role::Inner) }
    }

    pub(crate) fn role_of(&self, axis: usize) -> Role {
        [Role::Outer, Role::Reduced].into_iter().find(|&role| axis < self.axes(role).end).unwrap_or(Role::Inner)
    }

    /// Any nodata has been put into the mask.
    pub(crate) fn source(&self) -> Result<Source> {
        Source::new(&[&self.array.unmasked()], self.array.validity().mask.as_ref())
    }

    /// Cuts the axes of a role, which have more than one element, in two, and says how many the first half has.
    pub(crate) fn halves(&self, role: Role) -> Result<(Lines, Lines, usize)> {
        let (whole, axes) = (Region::whole(self.array.shape()), self.axes(role));
        let [lower, upper] = whole.halves(whole.outermost(axes.clone()).unwrap_or(axes.start));
        let count = lower.0[axes].iter().map(Range::len).product();
        let half = |region, rows_before| -> Result<Lines> {
            let (array, reduced) = (self.array.within(region)?, self.reduced.clone());
            Ok(Lines { array, reduced, first_row: self.first_row + rows_before })
        };
        Ok((half(&lower, 0)?, half(&upper, if role == Role::Reduced { count } else { 0 })?, count))
    }
}

/// An order of an array's axes that follows its memory as closely as it can with the reduced axes together.
pub(crate) struct Arrangement {
    pub(crate) order: Vec<usize>,
    /// The places in `order` of the reduced axes.
    reduced: Range<usize>,
}

impl Arrangement {
    /// The reduced axes stay `in_order` for an operator that counts rows.
    pub(crate) fn new(array: &DynArray, reduced: &[usize], in_order: bool) -> Result<Arrangement> {
        let layouts = array.program()?.inputs.iter().map(|input| &input.layout);
        let row_major = Layout::row_major(array.shape());
        let lead = layouts.max_by_key(|layout| layout.span().len()).unwrap_or(&row_major);
        // Axes that move nothing in memory go outermost.
        let pace = |axis: usize| match (lead.shape[axis], lead.strides[axis]) {
            (0 | 1, _) | (_, 0) => usize::MAX,
            (_, stride) => stride.unsigned_abs(),
        };
        let fastest_reduced = reduced.iter().map(|&axis| pace(axis)).min().unwrap_or(usize::MAX);
        let mut roles: [Vec<usize>; 3] = Default::default();
        for axis in 0..array.ndim() {
            let role = match reduced.contains(&axis) {
                true => &mut roles[1],
                false if pace(axis) >= fastest_reduced => &mut roles[0],
                false => &mut roles[2],
            };
            role.insert(role.partition_point(|&slower| pace(slower) >= pace(axis)), axis);
        }
        if in_order {
            roles[1] = reduced.to_vec();
        }
        Ok(Arrangement { reduced: roles[0].len()..roles[0].len() + reduced.len(), order: roles.concat() })
    }

    pub(crate) fn lines(&self, array: &DynArray) -> Result<Lines> {
        Ok(Lines::new(&array.viewed(&|layout| Ok(layout.permuted(&self.order)))?, self.reduced.clone()))
    }

    /// Where the results, which a kernel writes in this order, lie in the axes of the array of `shape` that they come from.
    pub(super) fn result_layout(&self, shape: &[usize], keepdims: bool) -> Layout {
        let is_kept = |place: &usize| !self.reduced.contains(place);
        let extent = |(place, &axis): (usize, &usize)| if is_kept(&place) { shape[axis] } else { 1 };
        let written = Layout::row_major(&self.order.iter().enumerate().map(extent).collect::<Vec<_>>());
        let places = (0..shape.len()).filter_map(|axis| self.order.iter().position(|&other| other == axis));
        written.permuted(&places.filter(|place| keepdims || is_kept(place)).collect::<Vec<_>>())
    }
}
