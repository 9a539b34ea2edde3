//! The first few of each line in the order of a sort, without sorting the rest.
//!
//! A line is cut into groups. The best `k` elements lie in the `k` groups with the best extremes, so only those are sorted.

use super::cpu::LONGEST_ALONE;
use super::{Direction, Wanted, positions_in_order, run};
use crate::array::resolve_axis;
use crate::kernels::index::{gathered, is_for_gpu};
use crate::{Array, DynArray, Element, Error, Result};

/// Shorter groups would save less than their extremes cost.
const SHORTEST_GROUP: usize = 8;
/// Up to this many elements, one sort takes less time than the steps that would spare it.
const FEW: usize = 4096;
/// Up to this many, the CPU keeps the best so far in order as it goes through a line.
const MOST_INSERTED: usize = 32;

fn first_in_order(array: &DynArray, k: usize, axis: isize, direction: Direction) -> Result<(DynArray, Array<i64>)> {
    let axis = resolve_axis(axis, array.ndim())?;
    let (len, last) = (array.shape()[axis], array.ndim() - 1);
    super::check_len(len)?;
    if k > len {
        return Err(Error::Argument(format!("k is {k}, but the axis has only {len} elements")));
    }
    // It is read twice, and a GPU may round an expression differently in two kernels.
    let lines = array.in_memory()?.swap_axes(axis as isize, -1)?;
    let positions = first_positions(&lines, k, direction)?.contiguous()?;
    let values = gathered(&lines, &positions, last)?.copy()?;
    Ok((values.swap_axes(axis as isize, -1)?, positions.swap_axes(axis as isize, -1)?.cast()?))
}

/// Along the last axis.
fn first_positions(lines: &DynArray, k: usize, direction: Direction) -> Result<DynArray> {
    let (last, context) = (lines.ndim() - 1, lines.context());
    let (outer, len) = (&lines.shape()[..last], lines.shape()[last]);
    let is_shared_out = len <= LONGEST_ALONE && (len <= FEW || lines.len() >= 8 * len);
    if (1..=MOST_INSERTED).contains(&k) && is_shared_out && !lines.is_masked() && !is_for_gpu(&[lines]) {
        return run(lines, last, direction, Wanted::FirstPositions(k));
    }
    let group = (len / k.max(1)).isqrt() / 4 * 4;
    if group < SHORTEST_GROUP || lines.len() <= FEW || k == 0 {
        return positions_in_order(lines, last, direction)?.slice_axis(-1, ..k);
    }
    let (groups, shape) = (len / group, |inner: &[usize]| [outer, inner].concat());
    let in_groups = lines.slice_axis(-1, ..groups * group)?.reshape(shape(&[groups, group]))?.along([-1]).skip_nan();
    let extremes = if direction == Direction::Descending { in_groups.max()? } else { in_groups.min()? };
    // In the order of their positions, candidates that tie stay so.
    let best = first_positions(&extremes, k, direction)?.sort(-1)?;
    let members = best.unsqueeze(-1)? * group as u32 + context.positions_along(group, 0, 1)?;
    let rest =
        (context.positions_along(len % group, 0, 1)? + (groups * group) as u32).broadcast_to(shape(&[len % group]))?;
    let candidates = DynArray::concat(&[&members.reshape(shape(&[k * group]))?, &rest], -1)?;
    let chosen = positions_in_order(&gathered(lines, &candidates, last)?, last, direction)?.slice_axis(-1, ..k)?;
    gathered(&candidates, &chosen, last)
}

impl DynArray {
    /// The `k` greatest elements along an axis, the greatest first, and their indices.
    ///
    /// Of equal elements the one with the lowest index comes first. NaNs come after all numbers, and missing elements last.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the axis is shorter than `k`.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let (scores, indices) = ctx.array(&[0.5f32, 0.9, f32::NAN, 0.5])?.top_k(2, -1)?;
    /// assert_eq!((scores.to_vec().wait()?, indices.to_vec().wait()?), (vec![0.9, 0.5], vec![1, 0]));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn top_k(&self, k: usize, axis: isize) -> Result<(DynArray, Array<i64>)> {
        first_in_order(self, k, axis, Direction::Descending)
    }

    /// As [`DynArray::top_k`], for the least elements, the least first.
    pub fn bottom_k(&self, k: usize, axis: isize) -> Result<(DynArray, Array<i64>)> {
        first_in_order(self, k, axis, Direction::Ascending)
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::top_k`].
    pub fn top_k(&self, k: usize, axis: isize) -> Result<(Array<T>, Array<i64>)> {
        self.untyped.top_k(k, axis).map(|(values, indices)| (Array::wrap(values), indices))
    }

    /// See [`DynArray::bottom_k`].
    pub fn bottom_k(&self, k: usize, axis: isize) -> Result<(Array<T>, Array<i64>)> {
        self.untyped.bottom_k(k, axis).map(|(values, indices)| (Array::wrap(values), indices))
    }
}
