//! Sources written to GeoTIFF files.

mod fetch;
mod nodata;
mod target;
mod tiles;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::NamedTempFile;
use treefold::{DType, Scalar};

use self::fetch::Fetch;
use self::target::Target;
use crate::expression::Program;
use crate::formats::tiff::write::{Compression, Description, TileEncoder, Writer};
use crate::pipeline::placement::{Demand, Use};
use crate::pixels::buffer::Buffer;
use crate::pixels::cache::lock;
use crate::pixels::sample::{Sample, with_sample};
use crate::{Crs, Error, Grid, Job, Layer, Result, Source};

const MOST_TILES: usize = 1 << 24;

/// How [`Job::write`] stores a source.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    dtype: Option<DType>,
    nodata: Option<Scalar>,
    overwrite: bool,
    bigtiff: bool,
    compression: Compression,
}

impl WriteOptions {
    /// A new file that loses no value.
    pub fn new() -> Self {
        Self::default()
    }

    /// The type of the samples. For an integer type, values are rounded to the nearest and clipped.
    ///
    /// The default holds every result that the types of the inputs allow: f32 where that does, else f64 or an integer
    /// type of 32 or 64 bits.
    pub fn dtype(self, dtype: impl Into<Option<DType>>) -> Self {
        Self { dtype: dtype.into(), ..self }
    }

    /// What pixels with no value are stored as. The default is NaN, or the end of an integer type that is furthest
    /// from 0; integers of which every pixel must have a value get none. If a pixel has that default as its value, a
    /// further pass finds one that none has.
    pub fn nodata(self, nodata: impl Into<Option<Scalar>>) -> Self {
        Self { nodata: nodata.into(), ..self }
    }

    /// Whether an existing file is replaced. The new one gets its permissions, and the side files that describe the
    /// old one, such as `.aux.xml`, `.msk` and world files, are removed.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Whether even a file below 4 GiB is a BigTIFF.
    pub fn bigtiff(self, bigtiff: bool) -> Self {
        Self { bigtiff, ..self }
    }

    /// How the tiles are compressed. The default is Deflate.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    fn describe(&self, source: &Source, memory: usize) -> Result<Description> {
        let (name, grid, bands) = (source.name(), source.grid().clone(), source.layers().len());
        if !source.is_continuous() {
            return Err(Error::Invalid(format!(
                "{name}: the box holds both ends of the raster, which do not meet at the edge of a pixel, so \
                 no one grid places its pixels"
            )));
        }
        let programs: Vec<_> = source.layers().iter().map(Layer::to_program).collect();
        let dtype = self.dtype.or_else(|| Program::type_for(&programs, self.nodata));
        let dtype = dtype.ok_or_else(|| Error::Invalid(format!("{name}: no one type holds all layers; choose one")))?;
        if matches!(dtype, DType::Bool | DType::BF16) {
            return Err(Error::Invalid(format!("a GeoTIFF cannot hold {}", dtype.name())));
        }
        let nodata = match self.nodata {
            Some(nodata) => {
                let held = with_sample!(dtype, T => T::holding(nodata).map(Sample::to_scalar));
                Some(held.ok_or_else(|| Error::Invalid(format!("{dtype} cannot hold the nodata value {nodata}")))?)
            }
            None => (dtype.is_float() || programs.iter().any(|it| it.has_gaps())).then(|| nodata::usual(dtype)),
        };
        let scalings = source.layers().iter().map(Layer::unapplied_scaling).collect();
        let units = source.layers().iter().map(|layer| layer.unit_in(grid.crs())).collect();
        let keys = grid.crs().map(Crs::to_geo_keys);
        let tile = tiles::size_for(source, memory);
        let (keys, compression, big) = (keys.transpose()?, self.compression, self.bigtiff);
        let description = Description { keys, grid, bands, dtype, nodata, scalings, units, tile, compression, big };
        if bands > u16::MAX.into() || description.tiling().len().saturating_mul(bands) > MOST_TILES {
            return Err(Error::Invalid(format!("{bands} bands of {} are too many for one file", description.grid)));
        }
        Ok(description)
    }
}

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
    /// Writes each layer as a band of a tiled GeoTIFF, with the georeferencing of the source and
    /// any [scale that was not applied](Layer::unapplied_scaling). The file lies on the finest grid that the expression
    /// or its condition uses; [`Source::resampled`] says how coarser inputs come onto that.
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
        let (target, source) = (Target::new(path.as_ref(), options.overwrite)?, source.on_finest_grid()?);
        self.placed(&[Demand::of_all(&source)], Use::Kept, |job| job.write_to(&target, &source, options))
    }

    fn write_to(&self, target: &Target, source: &Source, options: &WriteOptions) -> Result<Written> {
        let mut description = options.describe(source, self.memory)?;
        // Few results reach the usual nodata value, so it is tried before any pass is spent on a choice.
        let mut is_a_guess = options.nodata.is_none() && description.nodata.is_some() && !description.dtype.is_float();
        loop {
            if let Some((file, altered)) = self.write_tiles(source, &description, target, is_a_guess)? {
                target.publish(file)?;
                let Description { grid, dtype, nodata, .. } = description;
                return Ok(Written { grid, dtype, nodata, altered, warnings: source.warnings() });
            }
            (description.nodata, is_a_guess) = (self.free_nodata(source, description.dtype)?, false);
        }
    }

    /// A whole temporary file, and the number of values that it alters. If `gives_up`, there is none unless that is 0.
    fn write_tiles(
        &self,
        source: &Source,
        description: &Description,
        target: &Target,
        gives_up: bool,
    ) -> Result<Option<(NamedTempFile, u64)>> {
        let mut source = source.clone();
        for layer in &mut source.layers {
            layer.program = Some(Arc::new(layer.to_program().stored_as(description.dtype, description.nodata)));
        }
        let (file, gave_up) = (target.create()?, AtomicBool::new(false));
        let writer = Mutex::new(Writer::new(description, file.as_file()).map_err(|error| target.failed(error))?);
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
            || Ok(Thread { encoder: TileEncoder::new(description), pending: None, spare: Vec::new(), altered: 0 });
        let mut threads = self.scan(&source, &description.tiling(), start, |thread, index, window, reader| {
            if gave_up.load(Relaxed) {
                return Ok(());
            }
            reader.load(window)?;
            let fetch = |layer| Ok(Fetch::start(&reader.array(layer)?, thread.spare.pop().unwrap_or_default())?);
            let bands = (0..description.bands).map(fetch).collect::<Result<_>>()?;
            let earlier = thread.pending.replace(Pending { index, width: window.width, bands });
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
        writer.finish().map_err(|error| target.failed(error))?;
        Ok(Some((file, threads.iter().map(|thread| thread.altered).sum())))
    }
}
