//! The methods that pick a value, as gathers by positions that the host computes.

use super::Change;
use crate::array::Host;
use crate::kernels::index::{gathered, position_type};
use crate::{DType, DynArray, Result};

/// `count` positions on an axis, as the only long axis of the array's.
fn positions(array: &DynArray, axis: usize, count: usize, position: &dyn Fn(usize) -> usize) -> Result<DynArray> {
    let (context, mut shape) = (array.context(), vec![1; array.ndim()]);
    shape[axis] = count;
    let positions = if position_type(array.shape()[axis]) == DType::U32 {
        let mut positions = Host::zeroed_vec::<u32>(count)?;
        positions.iter_mut().enumerate().for_each(|(index, it)| *it = position(index) as u32);
        DynArray::from(context.array(positions)?)
    } else {
        let mut positions = Host::zeroed_vec::<u64>(count)?;
        positions.iter_mut().enumerate().for_each(|(index, it)| *it = position(index) as u64);
        DynArray::from(context.array(positions)?)
    };
    positions.reshape(shape)
}

/// The element under the centre of a cell, where `from` elements become `to`.
fn under_centre(cell: usize, from: usize, to: usize) -> usize {
    ((2 * cell as u128 + 1) * from as u128 / (2 * to as u128)) as usize
}

pub(super) fn nearest(array: &DynArray, changes: &[Change]) -> Result<DynArray> {
    changes.iter().try_fold(array.clone(), |array, &(axis, to)| {
        gathered(&array, &positions(&array, axis, to, &|cell| under_centre(cell, array.shape()[axis], to))?, axis)
    })
}

/// Each axis that shrinks becomes two, of cells and of their voters. Along one that grows a cell has one voter.
pub(super) fn mode(array: &DynArray, changes: &[Change]) -> Result<DynArray> {
    let (mut shrinking, growing): (Vec<_>, Vec<_>) = changes.iter().partition(|&&(axis, to)| to < array.shape()[axis]);
    if shrinking.is_empty() {
        return nearest(array, &growing);
    }
    shrinking.sort_unstable();
    let votes = shrinking.iter().rev().try_fold(array.clone(), |votes, &change| by_cells(&votes, change))?;
    let voters = shrinking.iter().zip(1..).map(|(&(axis, _), added)| axis as isize + added);
    let (modes, _) = votes.along(Vec::from_iter(voters)).mode()?;
    nearest(&if array.is_masked() { modes } else { modes.unmasked() }, &growing)
}

fn by_cells(array: &DynArray, (axis, to): Change) -> Result<DynArray> {
    let from = array.shape()[axis];
    let (most, mut shape) = (from.div_ceil(to), array.shape().to_vec());
    shape.splice(axis..=axis, [to, most]);
    if from.is_multiple_of(to) {
        return array.reshape(shape);
    }
    let first = |cell: usize| ((2 * cell as u128 * from as u128 + to as u128) / (2 * to as u128)) as usize;
    let voter = |index: usize| Some(first(index / most) + index % most).filter(|&it| it < first(index / most + 1));
    let voters = positions(array, axis, to * most, &|index| voter(index).unwrap_or(from))?;
    gathered(array, &voters.with_nodata(from as u64)?, axis)?.reshape(shape)
}
