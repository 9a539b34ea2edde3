//! Rectangles of pixels that may reach off a raster.

use std::ops::Range;

use crate::Window;

/// Like a [`Window`], but it may start before the first row and column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Area {
    pub columns: Range<i64>,
    pub rows: Range<i64>,
}

impl From<Window> for Area {
    fn from(window: Window) -> Self {
        Self { columns: window.x as i64..window.right() as i64, rows: window.y as i64..window.bottom() as i64 }
    }
}

impl Area {
    /// Its height and width.
    pub fn shape(&self) -> [usize; 2] {
        [&self.rows, &self.columns].map(|range| (range.end - range.start).max(0) as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// With so many more pixels on both sides, across and down.
    pub fn grown(&self, by: [usize; 2]) -> Self {
        self.map(by, |range, by| range.start - by..range.end + by)
    }

    /// The same area on a grid that has so many pixels, across and down, for each of ours.
    pub fn scaled(&self, factors: [usize; 2]) -> Self {
        self.map(factors, |range, factor| range.start * factor..range.end * factor)
    }

    /// The pixels that it touches on a grid that has one for so many of ours.
    pub fn covered_by(&self, factors: [usize; 2]) -> Self {
        self.map(factors, |range, factor| range.start.div_euclid(factor)..(range.end + factor - 1).div_euclid(factor))
    }

    /// The part that lies on a raster of this width and height. If that `wraps`, all columns do.
    pub fn clipped_to(&self, size: [usize; 2], wraps: bool) -> Self {
        let clipped = self.map(size, |range, len| range.start.max(0)..range.end.min(len));
        if wraps { Self { columns: self.columns.clone(), ..clipped } } else { clipped }
    }

    /// Its rows and columns, counted from the corner of an area that holds it.
    pub fn within(&self, outer: &Self) -> [Range<usize>; 2] {
        [(&self.rows, &outer.rows), (&self.columns, &outer.columns)]
            .map(|(ours, theirs)| (ours.start - theirs.start) as usize..(ours.end - theirs.start) as usize)
    }

    fn map(&self, [across, down]: [usize; 2], change: impl Fn(&Range<i64>, i64) -> Range<i64>) -> Self {
        Self { columns: change(&self.columns, across as i64), rows: change(&self.rows, down as i64) }
    }
}
