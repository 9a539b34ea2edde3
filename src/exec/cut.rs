//! The cutter: work of any shape, halved into dense boxes until each is within some limit.

use std::ops::Range;

use crate::array::Layout;
use crate::gpu::{Buffer, Gpu};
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

    #[cfg(feature = "reduce")]
    pub(crate) fn halves(&self, axis: usize) -> [Region; 2] {
        self.parted(axis, self.lower_half(axis))
    }

    fn lower_half(&self, axis: usize) -> usize {
        let half = self.0[axis].len() / 2;
        if half > CUT_ALIGNMENT { half.next_multiple_of(CUT_ALIGNMENT) } else { half }
    }

    fn parted(&self, axis: usize, lower: usize) -> [Region; 2] {
        let middle = self.0[axis].start + lower;
        let mut parts = [self.clone(), self.clone()];
        (parts[0].0[axis].end, parts[1].0[axis].start) = (middle, middle);
        parts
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
    cut_at(shape, move |region| axis_to_cut(region).map(|axis| (axis, region.lower_half(axis))))
}

/// As [`cut`], for work with a grain of its own: `where_to_cut` also gives the length of the lower part, which leaves
/// neither part empty.
pub(crate) fn cut_at<F>(shape: &[usize], mut where_to_cut: F) -> impl Iterator<Item = Region> + use<F>
where
    F: FnMut(&Region) -> Option<(usize, usize)>,
{
    let mut pending = Vec::from_iter((!shape.contains(&0)).then(|| Region::whole(shape)));
    std::iter::from_fn(move || next_region(&mut pending, &mut where_to_cut))
}

/// Apart from [`cut_at`], so that it is not compiled again for each caller.
fn next_region(
    pending: &mut Vec<Region>,
    where_to_cut: &mut dyn FnMut(&Region) -> Option<(usize, usize)>,
) -> Option<Region> {
    let mut region = pending.pop()?;
    while let Some((axis, length)) = where_to_cut(&region) {
        let [lower, upper] = region.parted(axis, length);
        pending.push(upper);
        region = lower;
    }
    Some(region)
}

/// The bytes to bind for some elements of `size` bytes: from an aligned start to the end of a 16-byte word.
pub(crate) fn bytes_to_bind(gpu: &Gpu, buffer: &Buffer, elements: Range<usize>, size: usize) -> Range<u64> {
    let (size, alignment) = (size as u64, gpu.caps.alignment);
    elements.start as u64 * size / alignment * alignment
        ..(elements.end as u64 * size).next_multiple_of(16).min(buffer.size())
}
