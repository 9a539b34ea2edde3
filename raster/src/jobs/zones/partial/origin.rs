//! Which polygons and which pixels a partial result is of, so that foreign and overlapping parts do not merge.

use crate::jobs::zones::Zones;
use crate::{Error, Result, Window};

/// Labels have none of it, and polygons that were not placed only their checksum.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::jobs::zones) struct Origin {
    /// The checksum of the polygons.
    pub polygons: Option<u64>,
    /// That of the grid on which they were placed.
    pub grid: Option<u64>,
    /// What has been seen of that grid, in the finest pixels. They are disjoint, and in the order of their rows and columns.
    pub windows: Vec<Window>,
}

impl Origin {
    pub fn new(zones: &Zones, mut windows: Vec<Window>) -> Self {
        windows.sort_by_key(|window| (window.y, window.x));
        let grid = zones.placed().map(|placed| placed.grid_checksum());
        Self { polygons: zones.checksum(), grid, windows }
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        if (self.polygons, self.grid) != (other.polygons, other.grid) {
            let cause =
                if self.polygons == other.polygons { "zones that were placed differently" } else { "other zones" };
            return Err(Error::Invalid(format!("a zonal result does not merge with one of {cause}")));
        }
        other.windows.into_iter().try_for_each(|window| self.add(window))
    }

    /// Windows that share a whole side become one, which keeps them few.
    pub fn add(&mut self, mut window: Window) -> Result<()> {
        if self.windows.iter().any(|seen| !seen.intersection(&window).is_empty()) {
            let Window { x, y, width, height } = window;
            return Err(Error::Invalid(format!(
                "the parts overlap: some of the {width} by {height} pixels from column {x} and row {y} come twice"
            )));
        }
        while let Some((at, both)) = self
            .windows
            .iter()
            .enumerate()
            .find_map(|(at, &seen)| Some((at, joined(seen, window).or(joined(window, seen))?)))
        {
            self.windows.remove(at);
            window = both;
        }
        self.windows.insert(self.windows.partition_point(|seen| (seen.y, seen.x) < (window.y, window.x)), window);
        Ok(())
    }
}

/// Both as one, if `next` goes on to the right of `first` or below it.
fn joined(first: Window, next: Window) -> Option<Window> {
    if (first.x + first.width, first.y, first.height) == (next.x, next.y, next.height) {
        return Some(Window { width: first.width + next.width, ..first });
    }
    let is_below = (first.x, first.y + first.height, first.width) == (next.x, next.y, next.width);
    is_below.then(|| Window { height: first.height + next.height, ..first })
}
