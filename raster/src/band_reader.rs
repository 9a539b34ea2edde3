//! Windows of a raster's bands, with the rule for which pixels count.

use std::fmt;
use std::sync::Arc;

use treefold::DType;

use crate::assemble::{Assembler, BlockCache};
use crate::cache::Cache;
use crate::nodata::Nodata;
use crate::{Error, Plane, Problem, Raster, Result, Window};

/// The decoded blocks that a reader on its own keeps for windows that cut them.
const CACHE_BYTES: usize = 32 << 20;

/// Decodes windows of some bands of a raster on the calling thread.
pub struct BandReader {
    raster: Raster,
    nodata: Nodata,
    /// The bands that were asked for come first; alpha may follow.
    wanted: usize,
    samples: Bands,
    masks: Vec<Bands>,
    /// A job verifies the raster once, at its end.
    verifies_each_window: bool,
}

/// Some bands of one image, and their last window.
struct Bands {
    assembler: Assembler,
    indices: Vec<usize>,
    planes: Vec<Plane>,
}

impl Bands {
    fn read(&mut self, window: Window) -> Result<(), Problem> {
        self.assembler.read(window, &self.indices, &mut self.planes)
    }
}

impl Raster {
    /// A reader of `bands`, counted from 1. No bands stand for all.
    ///
    /// ```
    /// # use treefold_raster::Raster;
    /// # let raster = Raster::from_array("ramp", treefold::DType::U8, [1, 2, 3], vec![0, 1, 2, 3, 4, 5])?;
    /// let mut reader = raster.reader(&[1])?;
    /// for window in raster.tiling().windows() {
    ///     let planes = reader.read(window)?;
    ///     assert_eq!(planes[0].bytes(), [0, 1, 2, 3, 4, 5]);
    /// }
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    pub fn reader(&self, bands: &[usize]) -> Result<BandReader> {
        let reader = BandReader::new(self, &self.band_indices(bands)?, &Arc::new(Cache::new(CACHE_BYTES)));
        Ok(BandReader { verifies_each_window: true, ..reader })
    }

    /// For the image and each mask, the bands that must be decoded to read `bands`. All count from 0.
    pub(crate) fn needed_bands(&self, bands: &[usize]) -> Vec<Vec<usize>> {
        let alpha = self.alpha().filter(|alpha| !bands.contains(alpha));
        let of_masks = self.0.masks.iter().map(|mask| if mask.layout().bands == 1 { vec![0] } else { bands.to_vec() });
        [bands.iter().copied().chain(alpha).collect()].into_iter().chain(of_masks).collect()
    }

    fn alpha(&self) -> Option<usize> {
        self.0.has_alpha.then(|| self.band_count() - 1)
    }
}

impl fmt::Debug for BandReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BandReader").field("raster", &self.raster).finish_non_exhaustive()
    }
}

impl BandReader {
    /// `bands` count from 0.
    pub(crate) fn new(raster: &Raster, bands: &[usize], cache: &BlockCache) -> Self {
        let nodata = raster.matching();
        let rules = [nodata].into_iter().chain(std::iter::repeat(Nodata::default()));
        let images = raster.0.images().zip(raster.needed_bands(bands)).zip(rules);
        let mut masks: Vec<_> = images
            .map(|((image, indices), nodata)| Bands {
                assembler: Assembler::new(image, cache, nodata.fill),
                planes: vec![Plane::new(image.layout().dtype, nodata.range); indices.len()],
                indices,
            })
            .collect();
        Self {
            raster: raster.clone(),
            nodata,
            wanted: bands.len(),
            samples: masks.remove(0),
            masks,
            verifies_each_window: false,
        }
    }

    /// The pixels of `window`, in a plane for each band.
    ///
    /// # Errors
    /// If the window is empty or reaches outside the raster, or a block cannot be read or decoded.
    pub fn read(&mut self, window: Window) -> Result<&[Plane]> {
        let (grid, name) = (self.raster.grid(), self.raster.name());
        let fits = |start: usize, len: usize, limit: usize| len > 0 && start < limit && len <= limit - start;
        if !(fits(window.x, window.width, grid.width) && fits(window.y, window.height, grid.height)) {
            return Err(Error::Invalid(format!("{name}: {window:?} is not within {grid}")));
        }
        let read = [&mut self.samples].into_iter().chain(&mut self.masks).try_for_each(|bands| bands.read(window));
        // A change to the file explains any damage, so it is reported first.
        if self.verifies_each_window || read.is_err() {
            self.raster.verify()?;
        }
        read.map_err(|problem| problem.of(name))?;
        for (index, plane) in self.samples.planes[..self.wanted].iter_mut().enumerate() {
            self.nodata.gather_strays(&mut plane.samples);
            plane.mask.clear();
            for mask in &self.masks {
                plane.hide(mask.planes[index.min(mask.planes.len() - 1)].bytes());
            }
        }
        self.hide_transparent();
        Ok(self.planes())
    }

    fn hide_transparent(&mut self) {
        let Bands { indices, planes, .. } = &mut self.samples;
        let Some(position) = indices.iter().position(|&band| Some(band) == self.raster.alpha()) else { return };
        let alpha = std::mem::take(&mut planes[position].samples);
        for (plane, _) in planes.iter_mut().zip(&*indices).filter(|(_, band)| **band != indices[position]) {
            match plane.dtype {
                DType::U16 => plane.hide::<u16>(bytemuck::cast_slice(&alpha)),
                _ => plane.hide::<u8>(&alpha),
            }
        }
        planes[position].samples = alpha;
    }

    /// The planes of the last window.
    pub(crate) fn planes(&self) -> &[Plane] {
        &self.samples.planes[..self.wanted]
    }
}
