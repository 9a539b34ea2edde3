//! Windows of a raster's bands, with the rule for which pixels count.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use treefold::DType;

use crate::formats::image::Image;
use crate::pixels::cache::Cache;
use crate::pixels::nodata::Nodata;
use crate::sources::assemble::{Assembler, BlockCache};
#[cfg(feature = "threads")]
use crate::sources::mosaic::MosaicReader;
use crate::{Error, Plane, Problem, Raster, Result, Window};

/// The decoded blocks that a reader on its own keeps for windows that cut them.
const CACHE_BYTES: usize = 32 << 20;

/// Decodes windows of some bands of a raster on the calling thread.
pub struct BandReader {
    raster: Raster,
    /// For each band of `samples`.
    nodata: Vec<Nodata>,
    /// For each band of the raster.
    nodata_pixel: Option<Vec<Nodata>>,
    /// The bands that were asked for come first. Those that hide their pixels follow.
    wanted: usize,
    samples: Bands,
    masks: Vec<Bands>,
    /// It gives the samples, if the raster is a mosaic.
    #[cfg(feature = "threads")]
    tiles: Option<MosaicReader>,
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
    fn new(image: &Arc<dyn Image>, cache: &BlockCache, indices: Vec<usize>, fills: Vec<[u8; 8]>) -> Self {
        let planes = vec![Plane::new(image.layout().dtype, None); indices.len()];
        Self { assembler: Assembler::new(image, cache, fills), indices, planes }
    }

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
        let mut is_listed = vec![false; self.band_count()];
        bands.iter().for_each(|&band| is_listed[band] = true);
        let hides = |band: usize| self.0.nodata_pixel.is_some() || Some(band) == self.alpha();
        let hiding = (0..self.band_count()).filter(|&band| !is_listed[band] && hides(band));
        let of_masks = self.0.masks.iter().map(|mask| {
            let sorted: BTreeSet<_> = bands.iter().filter_map(|&band| mask.bands[band]).collect();
            sorted.into_iter().collect()
        });
        [bands.iter().copied().chain(hiding).collect()].into_iter().chain(of_masks).collect()
    }

    pub(crate) fn alpha(&self) -> Option<usize> {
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
        let mut needed = raster.needed_bands(bands);
        let indices = needed.remove(0);
        let shared = raster.shared_nodata();
        let nodata: Vec<_> = indices.iter().map(|&band| shared.unwrap_or_else(|| raster.nodata_of(band))).collect();
        let mut samples = Bands::new(&raster.0.image, cache, indices, nodata.iter().map(|rule| rule.fill).collect());
        samples.planes.iter_mut().for_each(|plane| plane.nodata = shared.and_then(|shared| shared.range));
        let masks = raster.0.masks.iter().zip(needed).map(|(mask, indices)| {
            let fills = vec![[0; 8]; indices.len()];
            Bands::new(&mask.image, cache, indices, fills)
        });
        Self {
            raster: raster.clone(),
            nodata,
            nodata_pixel: raster.nodata_pixel(),
            wanted: bands.len(),
            #[cfg(feature = "threads")]
            tiles: MosaicReader::of(raster, &samples.indices, cache),
            samples,
            masks: masks.collect(),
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
        let read = self.decode(window);
        // A change to the file explains any damage, so it is reported first.
        if self.verifies_each_window || read.is_err() {
            self.raster.verify()?;
        }
        read?;
        let differing = self.differing_from_nodata_pixel();
        let Bands { indices, planes, .. } = &mut self.samples;
        for ((plane, &band), nodata) in planes[..self.wanted].iter_mut().zip(&*indices).zip(&self.nodata) {
            nodata.gather_strays(plane);
            // Streams take one range for all bands, so a band's own nodata is masked instead.
            if nodata.range != plane.nodata {
                plane.hide(&plane.outside(nodata.range));
            }
            for (mask, read) in self.raster.0.masks.iter().zip(&self.masks) {
                if let Some(index) = mask.bands[band].and_then(|band| read.indices.binary_search(&band).ok()) {
                    plane.hide(read.planes[index].bytes());
                }
            }
            if let Some(differing) = &differing {
                plane.hide(differing);
            }
        }
        self.hide_transparent();
        Ok(self.planes())
    }

    fn decode(&mut self, window: Window) -> Result<()> {
        let failed = |problem: Problem| problem.of(self.raster.name());
        self.masks.iter_mut().try_for_each(|mask| mask.read(window)).map_err(failed)?;
        #[cfg(feature = "threads")]
        if let Some(tiles) = &mut self.tiles {
            return tiles.read(window, &mut self.samples.planes);
        }
        self.samples.planes.iter_mut().for_each(|plane| plane.mask.clear());
        self.samples.read(window).map_err(failed)
    }

    /// A byte for each pixel: 0 where all bands have their value of `NODATA_VALUES`.
    fn differing_from_nodata_pixel(&self) -> Option<Vec<u8>> {
        let (Bands { indices, planes, .. }, values) = (&self.samples, self.nodata_pixel.as_ref()?);
        let bands = planes.iter().zip(indices).map(|(plane, &band)| plane.outside(values[band].range));
        bands.reduce(|mut any, band| {
            any.iter_mut().zip(band).for_each(|(any, differs)| *any |= differs);
            any
        })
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
