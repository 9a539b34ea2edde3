//! What a source reads from one raster.

use std::sync::Arc;

use super::layer::Tap;
use crate::expression::Reach;
use crate::formats::image::Layout;
use crate::geo::area::Area;
use crate::{Raster, Window};

/// The bands that a source reads from one raster, and holds on one grid: the finest, or that of a neighbourhood. They
/// are decoded together.
pub(crate) struct Feed {
    pub raster: Raster,
    pub bands: Vec<usize>,
    /// The pixels of the finest grid, across and down, in one of the raster's.
    pub factors: [usize; 2],
    /// The grid on which the bands are held, and how far around a window.
    pub reach: Reach,
    /// The columns of that grid after which the halo comes round again, if it does.
    pub period: Option<usize>,
}

impl Feed {
    /// That of a tap's raster, with no band yet.
    pub(super) fn new(tap: &Tap, reach: Reach) -> Self {
        Self { raster: tap.raster.clone(), bands: Vec::new(), factors: tap.factors, reach, period: None }
    }

    pub(super) fn add(&mut self, band: usize, halo: [usize; 2]) {
        if !self.bands.contains(&band) {
            self.bands.push(band);
        }
        self.reach.halo = [0, 1].map(|axis| self.reach.halo[axis].max(halo[axis]));
    }

    /// The held pixels, across and down, in one of the raster's.
    pub fn repeats(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.factors[axis].div_ceil(self.reach.pixel[axis]))
    }

    /// What is held for a window of the finest grid.
    pub fn around(&self, window: Window) -> Area {
        let (extent, touched) = (self.extent(), window.covered_by(self.reach.pixel));
        let size = [extent.width.max(touched.right()), extent.height.max(touched.bottom())];
        self.reach.around(window).clipped_to(size, self.period.is_some())
    }

    /// The windows of the held grid that, side by side, make that.
    pub fn pieces_around(&self, window: Window) -> impl Iterator<Item = Window> + Clone + use<> {
        let (area, period) = (self.around(window), self.period.map(|period| period as i64));
        let (width, mut next) = (self.extent().width as i64, area.columns.start);
        std::iter::from_fn(move || {
            let left = (next < area.columns.end).then_some(area.columns.end - next)?;
            let (x, len) = match period {
                None => (next, left),
                Some(_) if (0..width).contains(&next) => (next, left.min(width - next)),
                Some(period) => (next.rem_euclid(period), left.min(period - next.rem_euclid(period))),
            };
            next += len;
            Some(Window { x: x as usize, y: area.rows.start as usize, width: len as usize, height: area.shape()[0] })
        })
    }

    pub fn reads(&self, raster: &Raster) -> bool {
        Arc::ptr_eq(&self.raster.0, &raster.0)
    }

    /// Whether it holds a tap's raster on the grid of this pixel.
    pub fn serves(&self, tap: &Tap, pixel: [usize; 2]) -> bool {
        self.reads(&tap.raster) && self.reach.pixel == pixel
    }

    /// The layout of its image and of each mask, with the bytes that a whole row of it decodes to.
    pub fn images(&self) -> impl Iterator<Item = (Layout, usize)> {
        self.raster.0.images().map(|image| {
            let layout = *image.layout();
            let bands = if layout.planar { self.bands.len() } else { layout.bands };
            (layout, layout.size[0] * bands * layout.dtype.size())
        })
    }

    /// The raster's rows that are read for so many of the finest grid, with the halo in whole blocks of a layout.
    pub fn rows_read(&self, rows: usize, layout: &Layout) -> usize {
        let halo = self.reach.halo[1].div_ceil(self.repeats()[1]);
        rows.div_ceil(self.factors[1]) + 2 * halo.next_multiple_of(layout.block[1])
    }

    /// The part of a window of the held grid that the raster reaches.
    pub fn reached(&self, window: Window) -> Window {
        window.intersection(&self.extent())
    }

    fn extent(&self) -> Window {
        self.raster.grid().extent().scaled(self.repeats())
    }

    /// The raster's own windows that are read for one of the finest grid.
    fn windows_read(&self, window: Window) -> impl Iterator<Item = Window> {
        let windows = self.pieces_around(window).map(|piece| self.reached(piece));
        windows.filter(|window| !window.is_empty()).map(|window| window.covered_by(self.repeats()))
    }

    /// Tells each raster which windows of the finest grid will be read, so that it can fetch them ahead. The feeds of a
    /// raster follow each other.
    pub fn expect(feeds: &[Self], windows: impl Iterator<Item = Window> + Clone) {
        for feeds in feeds.chunk_by(|a, b| a.reads(&b.raster)) {
            let raster = &feeds[0].raster;
            let bands: Vec<_> = feeds.iter().map(|feed| raster.needed_bands(&feed.bands)).collect();
            // An internal mask shares the image's storage, which keeps one plan. So the image comes last.
            for (index, image) in Vec::from_iter(raster.0.images().enumerate()).into_iter().rev() {
                let layout = *image.layout();
                let blocks = |window| {
                    feeds.iter().zip(&bands).flat_map(move |(feed, bands)| {
                        feed.windows_read(window).flat_map(move |window| blocks_in(layout, &bands[index], window))
                    })
                };
                image.expect(&mut windows.clone().flat_map(blocks));
            }
        }
    }
}

/// The numbers of the blocks that hold `bands` (from 0) in `window`.
fn blocks_in(layout: Layout, bands: &[usize], window: Window) -> impl Iterator<Item = usize> {
    let tiling = layout.tiling();
    let planes = if layout.planar { bands } else { &[0] };
    tiling.touching(window).flat_map(move |tile| planes.iter().map(move |band| band * tiling.len() + tile))
}
