//! Sources written to GeoTIFF files.

mod ending;
mod fetch;
mod nodata;
mod options;
mod pyramid;
mod tiles;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::NamedTempFile;
use treefold::{DType, DynArray, Scalar};

use self::fetch::Fetch;
pub use self::options::WriteOptions;
use super::target::Target;
use crate::formats::tiff::write::cog::Level;
use crate::formats::tiff::write::{Description, TileEncoder, Writer};
use crate::pipeline::coarsening::Coarsening;
use crate::pipeline::placement::{Demand, Use};
use crate::pixels::buffer::Buffer;
use crate::pixels::cache::lock;
use crate::{Error, Grid, Job, Raster, Result, Source, Window};

/// What [`Job::write`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The size and place of the file.
    pub grid: Grid,
    /// The type of its samples.
    pub dtype: DType,
    /// Its nodata value.
    pub nodata: Option<Scalar>,
    /// The number of values that did not fit the type that was chosen, or came out as the nodata value that was.
    pub altered: u64,
    /// [Those of the source](Source::warnings), as it is on the grid of the file.
    pub warnings: Vec<String>,
}

/// A whole temporary file of one image.
struct Draft {
    file: NamedTempFile,
    level: Level,
    /// The number of values that it alters.
    altered: u64,
}

/// What a thread keeps from tile to tile.
struct Thread<'a> {
    encoder: TileEncoder<'a>,
    pending: Option<Pending>,
    spare: Vec<Buffer>,
    altered: u64,
}

/// A window whose bands are on their way from the GPU.
struct Pending {
    index: usize,
    width: usize,
    bands: Vec<Fetch>,
}

impl Job {
    /// Writes each layer as a band of a tiled GeoTIFF, with its name, the georeferencing of the source and
    /// any [scale that was not applied](crate::Layer::unapplied_scaling). The file lies on the finest grid that the
    /// expression or its condition uses; [`Source::resampled`] says how coarser inputs come onto that.
    ///
    /// The file is written under a temporary name and renamed when it is whole, so a failure or a cancellation
    /// leaves what was at `path` as it was.
    ///
    /// ```
    /// # use treefold::{Context, DType, Device, Wait};
    /// # use treefold_raster::{Input, Job, Raster, Source, WriteOptions};
    /// # let job = Job::new(&Context::new(Device::Cpu).wait()?);
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("doubled.tif");
    /// let raster = Raster::from_array("ramp", DType::U8, [1, 1, 3], vec![1, 2, 200])?;
    /// let doubled = Source::expression(&[Input::new("a", &raster, 1)], "2 * a", None)?;
    /// let written = job.write(&doubled, &path, &WriteOptions::new().dtype(DType::U8))?;
    /// assert_eq!(written.altered, 1); // 400 was clipped
    /// # Ok::<(), treefold_raster::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::File`] with [`Problem::Exists`](crate::Problem::Exists) if the file or a side file of it exists,
    /// unless the options allow overwriting, and with [`Problem::Io`](crate::Problem::Io) for a full disk and the
    /// like. [`Error::Invalid`] for a name that promises another format, such as `out.png`.
    pub fn write(&self, source: &Source, path: impl AsRef<Path>, options: &WriteOptions) -> Result<Written> {
        source.check()?;
        ending::check(path.as_ref())?;
        // A pattern would otherwise take the output of an earlier run for a tile.
        if source.feeds().iter().flat_map(|feed| &feed.raster.0.mosaic).any(|mosaic| mosaic.holds(path.as_ref())) {
            let name = Raster::name_of(path);
            return Err(Error::Invalid(format!("{name} is a tile of the input, so it cannot be the output too")));
        }
        let (target, source) = (Target::new(path.as_ref(), options.overwrite)?, source.on_finest_grid()?);
        self.placed(&[Demand::of_all(&source)], Use::Kept, |job| job.write_to(&target, &source, options))
    }

    fn write_to(&self, target: &Target, source: &Source, options: &WriteOptions) -> Result<Written> {
        let (method, mut description) = (options.overview_method()?, options.describe(source, self.memory)?);
        // Few results reach the usual nodata value, so it is tried before any pass is spent on a choice.
        let mut is_a_guess = options.nodata.is_none() && description.nodata.is_some() && !description.dtype.is_float();
        let draft = loop {
            let mut stored = source.clone();
            for layer in &mut stored.layers {
                layer.program = Some(Arc::new(layer.to_program().stored_as(description.dtype, description.nodata)));
            }
            match self.write_tiles(&stored, description.clone(), target, is_a_guess, |window, _| Ok(window))? {
                Some(draft) => break draft,
                None => (description.nodata, is_a_guess) = (self.free_nodata(source, description.dtype)?, false),
            }
        };
        let (Description { grid, dtype, nodata, .. }, altered) = (description, draft.altered);
        target.publish(match method {
            Some(method) => self.write_pyramid(source.name(), draft, method, target)?,
            None => draft.file,
        })?;
        Ok(Written { grid, dtype, nodata, altered, warnings: source.warnings() })
    }

    /// `samples` makes those of a tile from the window of a layer that it covers, and masks the ones that it has
    /// altered. If `gives_up`, there is no draft unless it alters none.
    fn write_tiles(
        &self,
        source: &Source,
        description: Description,
        target: &Target,
        gives_up: bool,
        samples: impl Fn(DynArray, Window) -> treefold::Result<DynArray> + Sync,
    ) -> Result<Option<Draft>> {
        let windows =
            Coarsening::new(source.grid(), [description.grid.width, description.grid.height], description.tile);
        let (file, gave_up) = (target.create()?, AtomicBool::new(false));
        let writer = Mutex::new(Writer::new(&description, file.as_file()).map_err(|error| target.failed(error))?);
        let store = |thread: &mut Thread, pending: Pending| {
            let tile = |fetch: Fetch| {
                let (samples, altered) = fetch.finish()?;
                let tile = thread.encoder.encode(&samples, pending.width);
                thread.altered += altered;
                thread.spare.push(samples);
                Ok(tile)
            };
            let tiles = pending.bands.into_iter().map(tile).collect::<Result<_>>()?;
            gave_up.fetch_or(gives_up && thread.altered > 0, Relaxed);
            lock(&writer).add(pending.index, tiles).map_err(|error| target.failed(error))
        };
        let start =
            || Ok(Thread { encoder: TileEncoder::new(&description), pending: None, spare: Vec::new(), altered: 0 });
        let mut threads = self.scan(source, &windows, start, |thread, index, window, reader| {
            if gave_up.load(Relaxed) {
                return Ok(());
            }
            reader.load(window)?;
            let tile = windows.tile(index);
            let fetch = |layer| {
                let samples = samples(reader.array(layer)?, tile)?;
                Ok(Fetch::start(&samples, thread.spare.pop().unwrap_or_default())?)
            };
            let bands = (0..description.bands).map(fetch).collect::<Result<_>>()?;
            let earlier = thread.pending.replace(Pending { index, width: tile.width, bands });
            let ready = thread.pending.take_if(|_| !self.context().keeps_to_gpu());
            earlier.into_iter().chain(ready).try_for_each(|pending| store(thread, pending))
        })?;
        threads.sort_by_key(|thread| thread.pending.as_ref().map(|pending| pending.index));
        for thread in &mut threads {
            thread.pending.take().map_or(Ok(()), |pending| store(thread, pending))?;
        }
        let writer = writer.into_inner().unwrap_or_else(PoisonError::into_inner);
        if gave_up.into_inner() {
            return Ok(None);
        }
        let extents = writer.finish().map_err(|error| target.failed(error))?;
        let altered = threads.into_iter().map(|thread| thread.altered).sum();
        Ok(Some(Draft { file, level: Level { description, extents }, altered }))
    }
}
