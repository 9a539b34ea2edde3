//! A written image and its overviews, each made from the one before, joined into a cloud-optimised file.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use tempfile::NamedTempFile;
use treefold::{DynArray, Resampling, Scalar};

use super::Draft;
use super::tiles::SIDE;
use crate::formats::tiff;
use crate::formats::tiff::write::{Description, cog};
use crate::jobs::target::Target;
use crate::pipeline::coarsening::shrunk;
use crate::pixels::nodata::Nodata;
use crate::storage::LocalFile;
use crate::{Grid, Job, Progress, Raster, Result, Source, Window};

impl Job {
    pub(super) fn write_pyramid(
        &self,
        name: &str,
        mut full: Draft,
        method: Resampling,
        target: &Target,
    ) -> Result<NamedTempFile> {
        // Low, wide tiles suit inputs in strips, but not a reader that wants a small part.
        if full.level.description.tile[0] != full.level.description.tile[1] {
            let squares = Description { tile: [SIDE; 2], ..full.level.description.clone() };
            full = self.redrawn(name, &full, squares, method, target)?;
        }
        // A tile is made from four times its area, in all bands.
        let Description { bands, dtype, .. } = full.level.description;
        let side = if 4 * SIDE * SIDE * dtype.size() * bands > self.memory / 2 { SIDE / 2 } else { SIDE };
        let mut drafts = vec![full];
        while let Some(last) = drafts.last()
            && let Grid { width, height, .. } = last.level.description.grid
            && width.max(height) > SIDE
        {
            let half = last.level.description.overview([width.div_ceil(2), height.div_ceil(2)], [side; 2]);
            drafts.push(self.redrawn(name, last, half, method, target)?);
        }
        self.joined(name, &drafts, target)
    }

    /// The pixels of a draft, in another size or other tiles.
    fn redrawn(
        &self,
        name: &str,
        draft: &Draft,
        description: Description,
        method: Resampling,
        target: &Target,
    ) -> Result<Draft> {
        let file = LocalFile::open(draft.file.path()).map_err(|error| target.failed(error))?;
        let raster = Raster(Arc::new(tiff::open(name, Arc::new(file)).map_err(|problem| target.failed(problem))?));
        let nodata = description.nodata.and_then(|nodata| Nodata::new(nodata, description.dtype)?.range);
        let samples = |window: DynArray, tile| overview_samples(&window, tile, method, nodata);
        let draft = self.write_tiles(&Source::bands(&raster, &[])?, description, target, false, samples)?;
        Ok(draft.expect("it was not told to give up"))
    }

    fn joined(&self, name: &str, drafts: &[Draft], target: &Target) -> Result<NamedTempFile> {
        let failed = |error: io::Error| target.failed(error);
        let (file, levels) = (target.create()?, Vec::from_iter(drafts.iter().map(|draft| &draft.level)));
        let parts = drafts.iter().map(|draft| File::open(draft.file.path()));
        let mut parts = parts.collect::<io::Result<Vec<_>>>().map_err(failed)?;
        let mut out = BufWriter::new(file.as_file());
        out.write_all(&cog::head(&levels)).map_err(failed)?;

        let pixels_of = |level: usize, tile: usize| {
            let tiling = levels[level].description.tiling();
            tiling.window(tile % tiling.len()).len() as u64
        };
        let total = cog::order(&levels).map(|(level, tile)| pixels_of(level, tile)).sum();
        let (mut bytes, mut done) = (Vec::new(), 0);
        for (level, tile) in cog::order(&levels) {
            let (extent, part) = (&levels[level].extents[tile], &mut parts[level]);
            bytes.resize((extent.end - extent.start) as usize, 0);
            part.seek(SeekFrom::Start(extent.start)).and_then(|_| part.read_exact(&mut bytes)).map_err(failed)?;
            cog::write_tile(&mut out, &bytes).map_err(failed)?;
            done += pixels_of(level, tile);
            self.report(Progress { name, done, total })?;
        }
        out.flush().map_err(failed)?;
        drop(out);
        Ok(file)
    }
}

/// The samples of a tile, from a window whose samples in the range `nodata` have no value.
fn overview_samples(
    window: &DynArray,
    tile: Window,
    method: Resampling,
    nodata: Option<[Scalar; 2]>,
) -> treefold::Result<DynArray> {
    let (dtype, shape) = (window.dtype(), [tile.height, tile.width]);
    if window.shape() == shape {
        return Ok(window.unmasked());
    }
    let nearest = window.unmasked().resize(shape, Resampling::Nearest).to_array()?;
    if method == Resampling::Nearest {
        return Ok(nearest);
    }
    let values = shrunk(window, tile, method)?;
    let mut values = if values.dtype() == dtype { values } else { values.round()?.cast_to(dtype)? };
    // A mean may come out as the nodata value. The nearest sample stands in for it, as for a cell without values.
    if let Some([low, high]) = nodata {
        values = values.with_nodata_range(low, high)?;
    }
    values.filled(&nearest)
}
