//! From an operand's description to the checked layout of its matrices.

use crate::array::Layout;
use crate::{Error, Result};

/// The options of a [`MatMulOperand`](super::MatMulOperand).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Addressing {
    pub(super) transposed: bool,
    pub(super) column_major: bool,
    pub(super) offset: Option<usize>,
    pub(super) ld: Option<usize>,
    pub(super) stride: Option<usize>,
}

impl Addressing {
    /// Swaps rows and columns if consecutive elements run down a column of the matrix that the product uses.
    fn oriented<T>(&self, [batch, rows, columns]: [T; 3]) -> [T; 3] {
        if self.transposed != self.column_major { [batch, columns, rows] } else { [batch, rows, columns] }
    }

    /// Whether the array is plain memory, and its own axes only give defaults.
    fn is_flat(&self, shape: &[usize]) -> bool {
        shape.len() < 2 || self.offset.is_some() || self.ld.is_some() || self.stride.is_some()
    }

    pub(super) fn extents(&self, shape: &[usize]) -> Option<[usize; 3]> {
        let [batch @ .., lines, length] = shape else { return None };
        Some(self.oriented([batch.iter().product(), *lines, *length]))
    }

    /// Whether strides can express the matrices within this view.
    pub(super) fn can_view(&self, view: &Layout) -> bool {
        if self.is_flat(&view.shape) { element_step(view).is_some() } else { batch_stride(view).is_some() }
    }

    /// The layout of `extents`, which are the batch, rows and columns, within `view`.
    pub(super) fn locate(&self, name: &str, view: &Layout, extents: [usize; 3]) -> Result<Layout> {
        let (offset, strides) = match self.is_flat(&view.shape) {
            true => self.in_memory(name, view, extents)?,
            false => (view.offset, self.along_axes(name, view, extents)?),
        };
        Ok(Layout { shape: extents.to_vec(), strides: self.oriented(strides).to_vec(), offset })
    }

    /// As [`Addressing::locate`], for matrices that are written and so may not overlap.
    pub(super) fn locate_output(&self, name: &str, view: &Layout, extents: [usize; 3]) -> Result<Layout> {
        let layout = self.locate(name, view, extents)?;
        if !extents.contains(&0) && overlaps(&layout) {
            let ([batch, rows, columns], stride) = (extents, layout.strides[0]);
            return Err(Error::Shape(format!(
                "the {batch} matrices of {name}, {rows} x {columns} each, overlap at a stride of {stride}"
            )));
        }
        Ok(layout)
    }

    fn along_axes(&self, name: &str, view: &Layout, [batch, rows, columns]: [usize; 3]) -> Result<[isize; 3]> {
        let [own_batch, own_rows, own_columns] = self.extents(&view.shape).unwrap_or_default();
        if (own_rows, own_columns) != (rows, columns) {
            return Err(Error::Shape(format!(
                "{name} is {own_rows} x {own_columns}, and the product needs {rows} x {columns}"
            )));
        }
        if own_batch != batch && own_batch != 1 {
            return Err(Error::Shape(format!("{name} has {own_batch} matrices, and the batch has {batch}")));
        }
        let stride = batch_stride(view).ok_or_else(|| irregular(name, view))?;
        let last = view.strides.len() - 1;
        Ok([if own_batch == 1 { 0 } else { stride }, view.strides[last - 1], view.strides[last]])
    }

    fn in_memory(&self, name: &str, view: &Layout, extents: [usize; 3]) -> Result<(usize, [isize; 3])> {
        let step = element_step(view).ok_or_else(|| irregular(name, view))?;
        let [batch, lines, length] = self.oriented(extents);
        let (own_ld, own_stride) = match view.shape[..] {
            [_, .., before, last] => (last, Some(before * last)),
            [_, length] => (length, None),
            _ => (length, None),
        };
        let (offset, ld) = (self.offset.unwrap_or(0), self.ld.unwrap_or(own_ld));
        let stride = self.stride.or(own_stride).unwrap_or(lines.saturating_mul(ld));
        if ld < length {
            return Err(Error::Shape(format!(
                "the leading dimension of {name} is {ld}, and must be at least {length}"
            )));
        }
        if extents.contains(&0) {
            return Ok((0, [0; 3]));
        }
        let axes = [(batch, stride), (lines, ld), (length, 1)];
        let reach = axes.map(|(extent, stride)| (extent as u128 - 1) * stride as u128);
        let needed = reach.into_iter().fold(offset as u128 + 1, u128::saturating_add);
        if needed > view.len() as u128 {
            let [_, rows, columns] = extents;
            return Err(Error::Shape(format!(
                "{name} needs {needed} elements and its array has {}: {batch} x {rows} x {columns} from offset \
                 {offset}, with leading dimension {ld} and stride {stride}",
                view.len()
            )));
        }
        // A stride that is never taken may be any number.
        let strides = axes.map(|(extent, stride)| if extent == 1 { 0 } else { stride as isize * step });
        Ok((view.position(offset), strides))
    }
}

fn irregular(name: &str, view: &Layout) -> Error {
    let Layout { shape, strides, .. } = view;
    Error::Shape(format!("{name} is a view of shape {shape:?} and strides {strides:?}, too irregular for its operand"))
}

/// The one stride that leads from each element of a view to the next, if there is one.
fn element_step(view: &Layout) -> Option<isize> {
    let mut layouts = [view.clone()];
    Layout::collapse(&mut layouts);
    (layouts[0].shape.len() == 1 || view.len() == 0).then(|| layouts[0].strides[0])
}

/// Likewise from each matrix to the next.
fn batch_stride(view: &Layout) -> Option<isize> {
    let axes: Vec<_> = (0..view.shape.len() - 2).collect();
    element_step(&view.permuted(&axes))
}

/// Whether some axis fails to step over all the elements of the finer ones.
fn overlaps(layout: &Layout) -> bool {
    let axes = || layout.axes().map(|(extent, stride)| (extent, stride.unsigned_abs())).enumerate();
    axes().any(|(axis, (extent, stride))| {
        let finer = axes().filter(|&(other, (_, other_stride))| other != axis && other_stride <= stride);
        extent > 1 && stride <= finer.map(|(_, (extent, stride))| (extent - 1) * stride).sum()
    })
}
