//! Windows of a mosaic, on one thread.

use std::collections::VecDeque;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use treefold::Scalar;

use super::{Mosaic, TileBand};
use crate::pixels::buffer::with_word;
use crate::pixels::cache::lock;
use crate::sources::assemble::BlockCache;
use crate::{BandReader, Error, Plane, Raster, Result, Window};

/// A thread keeps the tiles of a window open, within these numbers. Four meet at a corner.
const FEWEST_OPEN: usize = 4;
const MOST_OPEN: usize = 12;

pub(crate) struct MosaicReader {
    whole: Raster,
    mosaic: Arc<Mosaic>,
    cache: BlockCache,
    /// Those of the mosaic, from 0.
    bands: Vec<usize>,
    /// The one that was read last comes last.
    open: VecDeque<OpenTile>,
}

struct OpenTile {
    index: usize,
    raster: Raster,
    reader: BandReader,
    readers: Arc<()>,
    /// For each plane of the reader, its position among ours, and its band of the raster.
    targets: Vec<(usize, usize)>,
}

impl Drop for OpenTile {
    fn drop(&mut self) {
        // The tile holds one, and we another.
        if Arc::strong_count(&self.readers) == 2 {
            self.raster.rest();
        }
    }
}

impl MosaicReader {
    pub fn of(whole: &Raster, bands: &[usize], cache: &BlockCache) -> Option<Self> {
        let (mosaic, cache) = (whole.0.mosaic.clone()?, cache.clone());
        Some(Self { whole: whole.clone(), mosaic, cache, bands: bands.to_vec(), open: VecDeque::new() })
    }

    /// Fills a plane for each band, and masks what no tile has a value for, unless the plane's nodata says so.
    pub fn read(&mut self, window: Window, planes: &mut [Plane]) -> Result<()> {
        for (plane, &band) in planes.iter_mut().zip(&self.bands) {
            let (fill, size) = (self.whole.nodata_of(band).fill, plane.dtype.size());
            with_word!(size, W => {
                plane.samples_mut().resized::<W>(window.len()).fill(bytemuck::pod_read_unaligned(&fill[..size]));
            });
            plane.mask.clear();
            plane.mask.resize(window.len(), 0);
        }
        let mosaic = self.mosaic.clone();
        let near = mosaic.near(window);
        let kept_open = near.len().clamp(FEWEST_OPEN, MOST_OPEN);
        for index in near {
            let (tile, part) = (&mosaic.tiles[index], mosaic.tiles[index].place.intersection(&window));
            if part.is_empty() {
                continue;
            }
            let Some(OpenTile { raster, reader, targets, .. }) = self.opened(index, kept_open)? else { continue };
            let (x, y) = (part.x - tile.place.x + tile.start[0], part.y - tile.place.y + tile.start[1]);
            let at = Window { x: part.x - window.x, y: part.y - window.y, ..part };
            for (from, &(position, band)) in reader.read(Window { x, y, ..part })?.iter().zip(&*targets) {
                lay(from, Some(band) == raster.alpha(), &mut planes[position], at, window.width);
            }
            lock(&mosaic.unverified).insert(index);
        }
        // The kernels are faster without a mask.
        planes.iter_mut().filter(|plane| !plane.mask.contains(&0)).for_each(|plane| plane.mask.clear());
        Ok(())
    }

    /// None if the tile has none of our bands.
    fn opened(&mut self, index: usize, kept_open: usize) -> Result<Option<&mut OpenTile>> {
        let kept = self.open.iter().position(|open| open.index == index).and_then(|at| self.open.remove(at));
        let Some(open) = kept.map_or_else(|| self.open_tile(index), |open| Ok(Some(open)))? else { return Ok(None) };
        self.open.drain(..self.open.len().saturating_sub(kept_open - 1));
        self.open.push_back(open);
        Ok(self.open.back_mut())
    }

    fn open_tile(&self, index: usize) -> Result<Option<OpenTile>> {
        let tile = &self.mosaic.tiles[index];
        let find = |(position, band): (usize, &usize)| {
            Some((position, tile.bands[tile.bands.binary_search_by_key(band, |it| it.of_mosaic).ok()?]))
        };
        let wanted: Vec<(usize, TileBand)> = self.bands.iter().enumerate().filter_map(find).collect();
        if wanted.is_empty() {
            return Ok(None);
        }
        let mut raster = tile.raster()?;
        let (grid, whole) = (raster.grid(), &self.whole);
        let is_within =
            tile.start[0] + tile.place.width <= grid.width && tile.start[1] + tile.place.height <= grid.height;
        let has_bands = wanted.iter().all(|(_, band)| band.of_raster < raster.band_count());
        if !is_within || !has_bands || raster.dtype() != whole.dtype() {
            let (name, bands, dtype) = (raster.name(), raster.band_count(), raster.dtype());
            return Err(Error::Invalid(format!(
                "{name}: its {bands} bands of {} x {} {dtype} do not hold the {} pixels that {} takes from it",
                grid.width,
                grid.height,
                whole.dtype(),
                whole.name()
            )));
        }
        wanted
            .iter()
            .try_for_each(|(_, band)| raster.require_unit(band.of_raster, &self.mosaic.units[band.of_mosaic]))?;
        if whole.0.has_given_nodata {
            raster = raster.with_nodata(whole.nodata());
        } else if wanted.iter().any(|(_, band)| raster.0.nodata[band.of_raster] != band.nodata) {
            let nodata = &mut Arc::make_mut(&mut raster.0).nodata;
            wanted.iter().for_each(|(_, band)| nodata[band.of_raster] = band.nodata);
        }
        let targets = Vec::from_iter(wanted.iter().map(|&(position, band)| (position, band.of_raster)));
        let reader = BandReader::new(&raster, &Vec::from_iter(targets.iter().map(|&(_, band)| band)), &self.cache);
        Ok(Some(OpenTile { index, raster, reader, readers: tile.readers.clone(), targets }))
    }
}

/// Lays the pixels of a tile over the part `at` of a plane whose rows have `width` pixels.
fn lay(tile: &Plane, is_alpha: bool, plane: &mut Plane, at: Window, width: usize) {
    let is_bare = rows(&mut plane.mask, at, width).all(|row| row.iter().fold(0, |any, shown| any | shown) == 0);
    if !is_bare {
        let mut valid = if is_alpha { tile.outside(Some([Scalar::UInt(0); 2])) } else { tile.validity() };
        // NaN and transparency hide nothing, but they do lie on bare ground.
        let (present, shown) = (tile.presence(), rows(&mut plane.mask, at, width));
        for ((valid, present), shown) in valid.chunks_mut(at.width).zip(present.chunks(at.width)).zip(shown) {
            for ((valid, &present), &shown) in valid.iter_mut().zip(present).zip(&*shown) {
                *valid |= u8::from(present & (shown == 0));
            }
        }
        with_word!(plane.dtype.size(), W => {
            copy_valid::<W>(cast_slice(tile.bytes()), &valid, rows(cast_slice_mut(plane.samples_mut()), at, width));
        });
        return copy_valid(&valid, &valid, rows(&mut plane.mask, at, width));
    }
    with_word!(plane.dtype.size(), W => {
        copy::<W>(cast_slice(tile.bytes()), rows(cast_slice_mut(plane.samples_mut()), at, width));
    });
    let hides_itself = tile.nodata.is_none() || tile.nodata == plane.nodata;
    match (tile.mask(), rows(&mut plane.mask, at, width)) {
        (_, rows) if !hides_itself => copy(cast_slice(&tile.presence()), rows),
        (Some(mask), rows) => copy(mask, rows),
        (None, rows) => rows.for_each(|row| row.fill(1)),
    }
}

fn rows<W>(plane: &mut [W], at: Window, width: usize) -> impl Iterator<Item = &mut [W]> {
    plane.chunks_mut(width).skip(at.y).take(at.height).map(move |row| &mut row[at.x..at.right()])
}

fn copy<'a, W: Pod>(from: &[W], rows: impl Iterator<Item = &'a mut [W]>) {
    rows.enumerate().for_each(|(y, row)| row.copy_from_slice(&from[y * row.len()..][..row.len()]));
}

fn copy_valid<'a, W: Pod>(from: &[W], valid: &[u8], rows: impl Iterator<Item = &'a mut [W]>) {
    for (y, row) in rows.enumerate() {
        let start = y * row.len();
        for ((to, &from), &valid) in row.iter_mut().zip(&from[start..]).zip(&valid[start..]) {
            *to = if valid != 0 { from } else { *to };
        }
    }
}
