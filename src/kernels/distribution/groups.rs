//! Any domain as rows of elements: each row is one group, or the only row has all the segments one after another.

use super::weights;
use crate::exec::cut;
use crate::kernels::index::{NOWHERE, added_at, gathered, run_bounds};
use crate::kernels::sort::{Direction, counts_before, missing_last, positions_in_order, then_by};
use crate::{Context, DType, DynArray, Error, ReductionOp, Result, SearchSide, Segments};

/// Rows are taken so many elements at a time, which bounds the memory of the steps between.
const SLAB: usize = 1 << 23;

/// What is known of each element has the shape `[rows, len]`, and of each group `[rows, groups]`. No axis but the first is empty.
#[derive(Clone)]
pub(super) struct Groups {
    /// NaNs have no value.
    pub(super) values: DynArray,
    /// As `f64`.
    pub(super) weights: Option<DynArray>,
    members: Option<Members>,
}

/// Which segment each element of the only row belongs to.
#[derive(Clone)]
struct Members {
    numbers: DynArray,
    starts: DynArray,
    ranges: Segments,
}

/// How the elements of some segments make one row. It serves any number of arrays.
pub(super) struct Gathering {
    /// Where each element comes from, if there are any.
    positions: Option<DynArray>,
    /// That of each element's run, unless all are 1.
    weights: Option<DynArray>,
    members: Members,
}

impl Gathering {
    /// For arrays of at most `reach` elements. There is at least one segment.
    pub(super) fn new(context: &Context, reach: usize, segments: &Segments) -> Result<Gathering> {
        let runs = segments.runs();
        let (mut offsets, mut ends, mut shifts, mut len) = (vec![0; segments.len() + 1], Vec::new(), Vec::new(), 0);
        for run in runs {
            shifts.push((run.elements.start as u64).wrapping_sub(len as u64));
            len += run.elements.len();
            if len >= NOWHERE as usize {
                return Err(Error::TooLarge("order statistics take fewer than 2^32 - 1 elements of segments".into()));
            }
            ends.push(len as u32);
            offsets[run.segment as usize + 1] = len;
        }
        (1..offsets.len()).for_each(|at| offsets[at] = offsets[at].max(offsets[at - 1]));
        let starts = context.array(Vec::from_iter(offsets[..segments.len()].iter().map(|&start| start as u32)))?;
        let (starts, ranges) = (starts.unsqueeze(0)?.into_dyn(), Segments::from_offsets(&offsets)?);
        if len == 0 {
            let members = Members { numbers: context.constant(DType::U32, &[1, 1], 0.into())?, starts, ranges };
            return Ok(Gathering { positions: None, weights: None, members });
        }
        let places = context.positions_along(len, 1, 2)?;
        let run_of_each = counts_before(&context.array(ends)?.into(), &places, SearchSide::Right)?;
        let of_run = |table: DynArray| gathered(&table.unsqueeze(0)?, &run_of_each, 1);
        let positions = places + of_run(context.array(shifts)?.into())?;
        let positions = if reach < NOWHERE as usize { positions.cast_to(DType::U32)? } else { positions }.copy()?;
        let weights = match segments.is_weighted() {
            true => Some(of_run(context.array(Vec::from_iter(runs.iter().map(|run| run.weight())))?.into())?),
            false => None,
        };
        let numbers = of_run(context.array(Vec::from_iter(runs.iter().map(|run| run.segment)))?.into())?.copy()?;
        Ok(Gathering { positions: Some(positions), weights, members: Members { numbers, starts, ranges } })
    }

    pub(super) fn groups(&self, array: &DynArray, weights: Option<DynArray>) -> Result<Groups> {
        let members = Some(self.members.clone());
        let Some(positions) = &self.positions else {
            return Groups::new(array.slice_axis(0, ..0)?.unsqueeze(0)?, weights, members);
        };
        let row = |array: &DynArray| gathered(&array.unsqueeze(0)?, positions, 1)?.copy();
        let weights = match (weights.as_ref().map(row).transpose()?, &self.weights) {
            (Some(weights), Some(of_runs)) => Some(weights::checked(&weights::product(&weights, of_runs)?)?),
            (weights, of_runs) => weights.or(of_runs.clone()),
        };
        Groups::new(row(array)?, weights, members)
    }
}

impl Groups {
    /// `weights` have the array's shape.
    pub(super) fn along(array: &DynArray, weights: Option<DynArray>, axes: &[usize]) -> Result<Groups> {
        let kept = Vec::from_iter((0..array.ndim()).filter(|axis| !axes.contains(axis)));
        let shape: [usize; 2] = [&kept[..], axes].map(|axes| axes.iter().map(|&axis| array.shape()[axis]).product());
        let order = Vec::from_iter(kept.iter().chain(axes).map(|&axis| axis as isize));
        let rows = |array: &DynArray| array.permute(&order)?.reshape(shape);
        Groups::new(rows(array)?, weights.as_ref().map(rows).transpose()?, None)
    }

    /// There is at least one segment.
    pub(super) fn by_segments(array: &DynArray, weights: Option<DynArray>, segments: &Segments) -> Result<Groups> {
        Gathering::new(array.context(), array.len(), segments)?.groups(array, weights)
    }

    /// Rows without elements get one that has no value.
    fn new(values: DynArray, mut weights: Option<DynArray>, members: Option<Members>) -> Result<Groups> {
        let mut values = values.with_nodata(f64::NAN)?;
        if let &[rows, 0] = values.shape() {
            let zeros = |dtype| values.context().constant(dtype, &[rows, 1], 0.into());
            weights = weights.map(|_| zeros(DType::F64)).transpose()?;
            values = zeros(values.dtype())?.with_mask(zeros(DType::Bool)?)?;
        }
        Ok(Groups { values, weights, members })
    }

    /// What `work` gives for slabs of the rows, joined along the first axis.
    pub(super) fn in_slabs<const N: usize>(
        &self,
        work: &dyn Fn(&Groups) -> Result<[DynArray; N]>,
    ) -> Result<[DynArray; N]> {
        let (rows, len) = (self.values.shape()[0], self.values.shape()[1]);
        if rows * len <= SLAB || rows == 1 {
            return work(self);
        }
        let mut parts = [const { Vec::new() }; N];
        for slab in cut(&[rows, len], |slab| slab.outermost(0..1).filter(|_| slab.len() > SLAB)) {
            let weights = self.weights.as_ref().map(|weights| weights.within(&slab)).transpose()?;
            for (parts, result) in
                parts.iter_mut().zip(work(&Groups { values: self.values.within(&slab)?, weights, members: None })?)
            {
                parts.push(result.in_memory()?);
            }
        }
        let joined =
            parts.iter().map(|parts| DynArray::concat(&Vec::from_iter(parts), 0)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|at| joined[at].clone()))
    }

    /// The same groups, in which exactly the elements that weigh nothing have no value.
    pub(super) fn without_weightless(&self) -> Result<Groups> {
        let Some(weights) = &self.weights else { return Ok(self.clone()) };
        let weights = self.values.has_value()?.into_dyn().select(weights, 0.0)?.copy()?;
        let values = self.values.unmasked().with_mask(weights.greater(0.0)?)?;
        Ok(Groups { values, weights: Some(weights), ..self.clone() })
    }

    /// An operator's result for each group of `array`. It means nothing where the operator has none.
    pub(super) fn reduced(&self, array: &DynArray, op: ReductionOp) -> Result<DynArray> {
        match &self.members {
            Some(members) => array.squeeze(0)?.by_segments(&members.ranges).apply(op, 0.0)?.unmasked().unsqueeze(0),
            None => array.along([1]).keepdims().apply(op, 0.0),
        }
    }

    /// How many values each group has, as `i64`.
    pub(super) fn counts(&self) -> Result<DynArray> {
        self.reduced(&self.values.has_value()?.into(), ReductionOp::CountNonzero)
    }

    /// The bits of each group's greatest weight, which order as weights do.
    pub(super) fn greatest(&self, weights: &DynArray) -> Result<DynArray> {
        self.reduced(&weights.bitcast_to(DType::U64)?, ReductionOp::Max)
    }

    /// For each element, what is known of its group.
    pub(super) fn spread(&self, of_groups: &DynArray) -> Result<DynArray> {
        match &self.members {
            Some(members) => gathered(of_groups, &members.numbers, 1),
            None => of_groups.broadcast_to(self.values.shape()),
        }
    }

    /// Where each group starts in its row, as `u32`.
    pub(super) fn starts(&self) -> Result<DynArray> {
        match &self.members {
            Some(members) => Ok(members.starts.clone()),
            None => self.values.context().constant(DType::U32, &[self.values.shape()[0], 1], 0.into()),
        }
    }

    /// Whether each element starts a segment, if the groups are segments.
    pub(super) fn restarts(&self) -> Result<Option<DynArray>> {
        self.members.as_ref().map(|members| run_bounds(&members.numbers, 1)?.slice_axis(1, ..-1)).transpose()
    }

    /// The values of each group in ascending order, and their weights. What follows those of a group has none.
    pub(super) fn sorted(&self) -> Result<(DynArray, Option<DynArray>)> {
        let filled = missing_last(&self.values, Direction::Ascending)?;
        if self.weights.is_none() && self.members.is_none() {
            return Ok((filled.sort(1)?, None));
        }
        // A missing integer may come among the greatest values, which it equals, and adds nothing to their weight.
        let filled = filled.in_memory()?;
        let order = self.order_by(&filled)?;
        let in_order = |array: &DynArray| gathered(array, &order, 1)?.copy();
        Ok((in_order(&filled)?, self.weights.as_ref().map(in_order).transpose()?))
    }

    /// The positions that put each group in the order of some `keys`, with the missing ones last.
    pub(super) fn order_by(&self, keys: &DynArray) -> Result<DynArray> {
        let order = positions_in_order(keys, 1, Direction::Ascending)?;
        match &self.members {
            Some(members) => then_by(&order, &members.numbers, members.ranges.len(), 1),
            None => Ok(order),
        }
    }

    /// Whether each place of a sorted row starts a group, or differs from the one before.
    pub(super) fn changes(&self, sorted: &DynArray) -> Result<DynArray> {
        let changes = run_bounds(sorted, 1)?.slice_axis(1, ..-1)?;
        self.restarts()?.map_or(Ok(changes.clone()), |restarts| changes.logical_or(restarts))
    }

    /// For each group and each of so many `bins`, the sum of the `terms` of its elements in that bin. Others are left out.
    pub(super) fn binned(&self, bin_of_each: &DynArray, bins: usize, terms: &DynArray) -> Result<DynArray> {
        let (rows, groups) = (self.values.shape()[0], self.members.as_ref().map_or(1, |members| members.ranges.len()));
        let Some(cells) = groups.checked_mul(bins).filter(|&cells| cells < NOWHERE as usize) else {
            return Err(Error::TooLarge(format!("{groups} segments with {bins} results each have 2^32 or more")));
        };
        let cell =
            self.members.as_ref().map_or(bin_of_each.clone(), |members| &members.numbers * bins as u32 + bin_of_each);
        let zeros = terms.context().constant(terms.dtype(), &[rows, cells], 0.into())?;
        added_at(&zeros, &bin_of_each.less(bins as u32)?.select(cell, NOWHERE)?, terms, 1)?
            .reshape([rows, groups, bins])
    }

    /// A 1 of `u32` for each element.
    pub(super) fn ones(&self) -> Result<DynArray> {
        self.values.context().constant(DType::U32, self.values.shape(), 1.into())
    }
}
