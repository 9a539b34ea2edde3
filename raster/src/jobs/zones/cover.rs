//! Which pixels of a window belong to which zone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use treefold_zones::{Outline, Placement, Rasterizer};

use crate::{Source, Tiling, Window};

/// Adjacent pixels of a window, counted row by row, that weigh the same.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub pixels: Range<usize>,
    pub weight: f64,
}

/// The runs of some zones in one window. A zone is the position of a feature, or the key of a label.
#[derive(Default)]
pub(super) struct Batch {
    runs: Vec<Run>,
    /// Each zone, and where its runs are.
    zones: Vec<(u64, Range<usize>)>,
    pixels: usize,
}

impl Batch {
    /// So many overlapping zones may share a window that they must be taken a part at a time.
    const ENOUGH_VALUES: usize = 1 << 19;
    const ENOUGH_ZONES: usize = 1 << 12;

    pub fn push(&mut self, zone: u64, runs: impl IntoIterator<Item = Run>) {
        let start = self.runs.len();
        // Nested iterators run much faster from within than through `extend`.
        runs.into_iter().for_each(|run| {
            self.pixels += run.pixels.len();
            self.runs.push(run);
        });
        self.zones.push((zone, start..self.runs.len()));
    }

    pub fn zones(&self) -> impl Iterator<Item = (u64, &[Run])> + Clone {
        self.zones.iter().map(|(zone, runs)| (*zone, &self.runs[runs.clone()]))
    }

    /// Those of all zones together.
    pub fn pixels(&self) -> usize {
        self.pixels
    }

    /// Whether it is as much as should be taken at once, if so many values of each pixel are held.
    pub fn is_full(&self, values: usize) -> bool {
        self.pixels * values >= Self::ENOUGH_VALUES || self.zones.len() >= Self::ENOUGH_ZONES
    }

    pub fn clear(&mut self) {
        self.runs.clear();
        self.zones.clear();
        self.pixels = 0;
    }
}

/// The zones, on the windows of a source.
pub(super) enum Cover {
    Polygons(Box<Polygons>),
    /// The last layer of the source holds them.
    Labels(Tiling),
}

/// Outlines on the finest grid of a source that has no box.
pub(super) struct Polygons {
    placement: Arc<Placement>,
    /// Where the source lies among the pixels of the outlines.
    origin: [usize; 2],
    /// The pixels of the source, across and down, in one of those.
    zoom: [usize; 2],
    /// The parts of the source that are wanted.
    pieces: Vec<Window>,
    /// The bounding box of each zone.
    bounds: Vec<Window>,
    tiling: Tiling,
    blocks: Tiling,
    /// For each row of windows, the zones whose bounding boxes reach it.
    by_row: Vec<Vec<usize>>,
}

impl Cover {
    /// The windows in which the zones that are `wanted` may have pixels, each cut to the blocks that they may touch.
    pub fn windows(&self, wanted: impl Fn(u64) -> bool) -> Vec<Window> {
        let polygons = match self {
            Self::Labels(tiling) => return tiling.windows().collect(),
            Self::Polygons(polygons) => polygons,
        };
        let mut windows = BTreeMap::new();
        for zone in (0..polygons.bounds.len()).filter(|&zone| wanted(zone as u64)) {
            for (piece, bounds) in polygons.parts(zone) {
                for index in polygons.tiling.touching(bounds) {
                    let part = polygons.tiling.window(index).intersection(&bounds);
                    windows.entry((index, piece)).and_modify(|window| *window = hull(window, &part)).or_insert(part);
                }
            }
        }
        // Part of a block would be kept in the cache, for other parts that nobody reads.
        let block_at = |x, y| {
            polygons.blocks.window(polygons.blocks.row_of(y) * polygons.blocks.columns() + polygons.blocks.column_of(x))
        };
        let blocks = |part: Window| hull(&block_at(part.x, part.y), &block_at(part.right() - 1, part.bottom() - 1));
        windows.into_iter().map(|((_, piece), part)| blocks(part).intersection(&polygons.pieces[piece])).collect()
    }
}

impl Polygons {
    /// `source` is the `window` of the placement's grid, with `zoom` pixels for each of that.
    pub fn new(
        placement: Arc<Placement>,
        window: Window,
        zoom: [usize; 2],
        source: &Source,
        pieces: Vec<Window>,
    ) -> Self {
        let on_source = |outline: &Outline| {
            let (columns, rows) = (outline.columns(), outline.rows());
            let bounds = Window { x: columns.start, y: rows.start, width: columns.len(), height: rows.len() };
            let bounds = bounds.intersection(&window);
            Window { x: bounds.x - window.x, y: bounds.y - window.y, ..bounds }.scaled(zoom)
        };
        let (bounds, tiling): (Vec<_>, _) = (placement.outlines().iter().map(on_source).collect(), source.tiling());
        let mut by_row = vec![Vec::new(); tiling.rows()];
        for (zone, bounds) in bounds.iter().enumerate().filter(|(_, bounds)| !bounds.is_empty()) {
            let rows = tiling.row_of(bounds.y)..=tiling.row_of(bounds.bottom() - 1);
            by_row[rows].iter_mut().for_each(|zones| zones.push(zone));
        }
        let (origin, blocks) = ([window.x, window.y], source.blocks_grouped(1));
        Self { placement, origin, zoom, pieces, bounds, tiling, blocks, by_row }
    }

    pub fn warnings(&self) -> &[String] {
        self.placement.warnings()
    }

    /// The pieces that a zone's bounding box meets, each with what they share.
    fn parts(&self, zone: usize) -> impl Iterator<Item = (usize, Window)> {
        let parts = self.pieces.iter().map(move |piece| piece.intersection(&self.bounds[zone]));
        parts.enumerate().filter(|(_, part)| !part.is_empty())
    }

    /// The pixels of a zone's bounding box that are wanted.
    pub fn extent(&self, zone: u64) -> u64 {
        self.parts(zone as usize).map(|(_, part)| part.len() as u64).sum()
    }

    /// Those of them that lie in one of [`Cover::windows`].
    pub fn extent_in(&self, zone: u64, window: Window) -> u64 {
        self.bounds[zone as usize].intersection(&window).len() as u64
    }

    /// The pixels of a zone's bounding box on the whole grid, of which the source may be a part.
    pub fn whole_extent(&self, zone: u64) -> u64 {
        let outline = &self.placement.outlines()[zone as usize];
        [outline.columns().len(), outline.rows().len(), self.zoom[0], self.zoom[1]]
            .map(|len| len as u64)
            .iter()
            .product()
    }

    /// The zones whose bounding boxes meet one of [`Cover::windows`].
    pub fn near(&self, window: Window) -> impl Iterator<Item = u64> {
        let meets = move |zone: &&usize| !self.bounds[**zone].intersection(&window).is_empty();
        self.by_row[self.tiling.row_of(window.y)].iter().filter(meets).map(|&zone| zone as u64)
    }

    pub fn runs<'a>(
        &self,
        zone: u64,
        window: Window,
        rasterizer: &'a mut Rasterizer,
    ) -> impl Iterator<Item = Run> + use<'a> {
        let (outline, [x, y], zoom) = (&self.placement.outlines()[zone as usize], self.origin, self.zoom);
        let asked = window.covered_by(zoom);
        let spans = rasterizer.cover(outline, x + asked.x..x + asked.right(), y + asked.y..y + asked.bottom());
        spans.iter().flat_map(move |span| {
            let covered = Window { x: span.columns.start - x, y: span.row - y, width: span.columns.len(), height: 1 };
            let covered = covered.scaled(zoom).intersection(&window);
            (covered.y..covered.bottom()).map(move |row| {
                let start = (row - window.y) * window.width + covered.x - window.x;
                Run { pixels: start..start + covered.width, weight: span.fraction }
            })
        })
    }
}

fn hull(a: &Window, b: &Window) -> Window {
    let (x, y) = (a.x.min(b.x), a.y.min(b.y));
    Window { x, y, width: a.right().max(b.right()) - x, height: a.bottom().max(b.bottom()) - y }
}
