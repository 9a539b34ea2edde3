//! The cutter: work of any shape, halved into dense boxes until each is within some limit.

use std::ops::Range;

use crate::array::Layout;
use crate::{DynArray, Result};

/// Long axes are cut at multiples of this, which keeps packed inputs aligned.
pub(crate) const CUT_ALIGNMENT: usize = 256;

/// A dense box of a shape: a range of each axis.
#[derive(Debug, Clone)]
pub(crate) struct Region(pub(crate) Vec<Range<usize>>);

impl Region {
    pub(crate) fn whole(shape: &[usize]) -> Region {
        Region(shape.iter().map(|&extent| 0..extent).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(Range::len).product()
    }

    /// The first of `axes` that can be cut. Halves along it are ranges of those axes in row-major order.
    pub(crate) fn outermost(&self, mut axes: Range<usize>) -> Option<usize> {
        axes.find(|&axis| self.0[axis].len() > 1)
    }

    pub(crate) fn halves(&self, axis: usize) -> [Region; 2] {
        let Range { start, end } = self.0[axis];
        let half = (end - start) / 2;
        let middle = start + if half > CUT_ALIGNMENT { half.next_multiple_of(CUT_ALIGNMENT) } else { half };
        let mut halves = [self.clone(), self.clone()];
        (halves[0].0[axis].end, halves[1].0[axis].start) = (middle, middle);
        halves
    }

    /// This part of a layout of the whole shape.
    pub(crate) fn of(&self, layout: &Layout) -> Layout {
        let mut layout = layout.clone();
        self.0.iter().enumerate().for_each(|(axis, range)| layout.narrow(axis, range.clone()));
        layout
    }
}

impl DynArray {
    pub(crate) fn within(&self, region: &Region) -> Result<DynArray> {
        self.viewed(&|layout| Ok(region.of(layout)))
    }
}

/// The regions that cover a shape, lower halves first. `axis_to_cut` names an axis longer than 1 while a region is too
/// large. An empty shape has none.
pub(crate) fn cut<F>(shape: &[usize], mut axis_to_cut: F) -> impl Iterator<Item = Region> + use<F>
where
    F: FnMut(&Region) -> Option<usize>,
{
    let mut pending = Vec::from_iter(Some(Region::whole(shape)).filter(|whole| whole.len() > 0));
    std::iter::from_fn(move || {
        let mut region = pending.pop()?;
        while let Some(axis) = axis_to_cut(&region) {
            let [lower, upper] = region.halves(axis);
            pending.push(upper);
            region = lower;
        }
        Some(region)
    })
}
