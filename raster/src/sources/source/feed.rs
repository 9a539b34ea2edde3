//! What a source reads from one raster.

use std::sync::Arc;

use super::layer::Tap;
use crate::formats::image::Layout;
use crate::geo::area::Area;
use crate::{Raster, Window};

/// The bands that a source reads from one raster. They are decoded together.
pub(crate) struct Feed {
    pub raster: Raster,
    pub bands: Vec<usize>,
    pub factors: [usize; 2],
    /// The pixels of the finest grid, across and down, that are read on each side of a window.
    pub halo: [usize; 2],
    /// The columns of the finest grid after which the halo comes round again, if it does.
    pub period: Option<usize>,
}

impl Feed {
    /// That of a tap's raster, with no band yet.
    pub(super) fn new(tap: &Tap) -> Self {
        Self { raster: tap.raster.clone(), bands: Vec::new(), factors: tap.factors, halo: [0, 0], period: None }
    }

    pub(super) fn add(&mut self, band: usize, halo: [usize; 2]) {
        if !self.bands.contains(&band) {
            self.bands.push(band);
        }
        self.halo = [0, 1].map(|axis| self.halo[axis].max(halo[axis]));
    }

    /// What is read for a window of the finest grid.
    pub fn around(&self, window: Window) -> Area {
        let extent = self.raster.grid().extent().scaled(self.factors);
        let size = [extent.width.max(window.right()), extent.height.max(window.bottom())];
        Area::from(window).grown(self.halo).clipped_to(size, self.period.is_some())
    }

    /// The windows of the finest grid that, side by side, make that.
    pub fn pieces_around(&self, window: Window) -> impl Iterator<Item = Window> + Clone + use<> {
        let (area, period) = (self.around(window), self.period.map(|period| period as i64));
        let (width, mut next) = ((self.raster.grid().width * self.factors[0]) as i64, area.columns.start);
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

    pub fn serves(&self, tap: &Tap) -> bool {
        Arc::ptr_eq(&self.raster.0, &tap.raster.0)
    }

    /// The layout of its image and of each mask, with the bytes that a whole row of it decodes to.
    pub fn images(&self) -> impl Iterator<Item = (Layout, usize)> {
        self.raster.0.images().map(|image| {
            let layout = *image.layout();
            let bands = if layout.planar { self.bands.len() } else { layout.bands };
            (layout, layout.size[0] * bands * layout.dtype.size())
        })
    }

    /// The part of a window of the finest grid that the raster reaches.
    pub fn reached(&self, window: Window) -> Window {
        window.intersection(&self.raster.grid().extent().scaled(self.factors))
    }

    /// Tells the raster which windows of the finest grid will be read, so that it can fetch them ahead.
    pub fn expect(&self, windows: impl Iterator<Item = Window> + Clone) {
        let windows = windows.flat_map(|window| self.pieces_around(window));
        let windows = windows.map(|window| self.reached(window)).filter(|window| !window.is_empty());
        let windows = windows.map(|window| window.covered_by(self.factors));
        // An internal mask shares the image's storage, which keeps one plan. So the image comes last.
        let images: Vec<_> = self.raster.0.images().zip(self.raster.needed_bands(&self.bands)).collect();
        for (image, bands) in images.into_iter().rev() {
            let layout = *image.layout();
            image.expect(&mut windows.clone().flat_map(|window| blocks_in(layout, &bands, window)));
        }
    }
}

/// The numbers of the blocks that hold `bands` (from 0) in `window`.
fn blocks_in(layout: Layout, bands: &[usize], window: Window) -> impl Iterator<Item = usize> {
    let tiling = layout.tiling();
    let planes = if layout.planar { bands } else { &[0] };
    tiling.touching(window).flat_map(move |tile| planes.iter().map(move |band| band * tiling.len() + tile))
}
