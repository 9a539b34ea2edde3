//! What a source reads from one raster.

use std::sync::Arc;

use super::layer::Tap;
use crate::formats::image::Layout;
use crate::{Raster, Window};

/// The bands that a source reads from one raster. They are decoded together.
pub(crate) struct Feed {
    pub raster: Raster,
    pub bands: Vec<usize>,
    pub factors: [usize; 2],
}

impl Feed {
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
