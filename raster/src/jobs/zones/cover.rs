//! Which pixels of a window belong to which zone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use treefold_zones::{Outline, Placement, Rasterizer};

use super::areas::key_of;
use crate::pixels::sample::{Sample, with_sample};
use crate::{Plane, Source, Tiling, Window};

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
    const ENOUGH_PIXELS: usize = 1 << 19;
    const ENOUGH_ZONES: usize = 1 << 12;

    pub fn push(&mut self, zone: u64, runs: impl IntoIterator<Item = Run>) {
        let start = self.runs.len();
        self.runs.extend(runs);
        self.pixels += self.runs[start..].iter().map(|run| run.pixels.len()).sum::<usize>();
        self.zones.push((zone, start..self.runs.len()));
    }

    pub fn zones(&self) -> impl Iterator<Item = (u64, &[Run])> + Clone {
        self.zones.iter().map(|(zone, runs)| (*zone, &self.runs[runs.clone()]))
    }

    pub fn has_pixels(&self) -> bool {
        self.pixels > 0
    }

    pub fn is_full(&self) -> bool {
        self.pixels >= Self::ENOUGH_PIXELS || self.zones.len() >= Self::ENOUGH_ZONES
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

    /// How many windows a zone's bounding box meets. A label may turn up in any.
    pub fn window_count(&self, zone: u64) -> usize {
        match self {
            Self::Labels(_) => usize::MAX,
            Self::Polygons(polygons) => {
                polygons.parts(zone as usize).map(|(_, bounds)| polygons.tiling.touching(bounds).count()).sum()
            }
        }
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

/// The stretches of equal labels among the `valid` pixels, by key and then by position.
pub(super) fn label_runs(labels: &Plane, valid: &[u8]) -> Vec<(u64, Run)> {
    let mut runs: Vec<(u64, Run)> = Vec::new();
    with_sample!(labels.dtype(), T => {
        for (pixel, label) in labels.values::<T>().iter().enumerate().filter(|(pixel, _)| valid[*pixel] != 0) {
            let key = key_of(label.to_scalar());
            match runs.last_mut() {
                Some((last, run)) if *last == key && run.pixels.end == pixel => run.pixels.end += 1,
                _ => runs.push((key, Run { pixels: pixel..pixel + 1, weight: 1.0 })),
            }
        }
    });
    runs.sort_by_key(|(key, _)| *key);
    runs
}
