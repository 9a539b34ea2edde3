//! Sources written to GeoTIFF files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::NamedTempFile;
use treefold::{DType, Scalar};

use crate::cache::lock;
use crate::job::Windows;
use crate::open::beside;
use crate::reader::Pixels;
use crate::sample::{Sample, with_sample};
use crate::tiff::write::{Description, TileEncoder, Writer};
use crate::{Crs, Error, Job, Problem, Result, Source};

const TILE_SIDE: usize = 512;
const MOST_TILES: usize = 1 << 24;
/// Files that would describe the new raster with facts about the one that it replaces.
const SIDECARS: [&str; 3] = [".msk", ".ovr", ".aux.xml"];

/// How [`Job::write`] stores a source.
#[derive(Clone, Debug)]
pub struct WriteOptions {
    dtype: DType,
    nodata: Option<Scalar>,
    overwrite: bool,
    bigtiff: bool,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self { dtype: DType::F32, nodata: None, overwrite: false, bigtiff: false }
    }
}

impl WriteOptions {
    /// A new file of f32, with NaN as its nodata value.
    pub fn new() -> Self {
        Self::default()
    }

    /// The type of the samples, f32 by default. For an integer type, values are rounded to the nearest and clipped.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// What pixels with no value are stored as. The default is NaN, or the end of an integer type that is furthest
    /// from 0; integers of which every pixel must have a value get none.
    pub fn nodata(self, nodata: impl Into<Option<Scalar>>) -> Self {
        Self { nodata: nodata.into(), ..self }
    }

    /// Whether an existing file is replaced. Its `.msk`, `.ovr` and `.aux.xml` files go with it.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Whether even a file below 4 GiB is a BigTIFF.
    pub fn bigtiff(self, bigtiff: bool) -> Self {
        Self { bigtiff, ..self }
    }

    fn describe(&self, source: &Source) -> Result<Description> {
        let (dtype, grid, bands) = (self.dtype, source.grid().clone(), source.layers().len());
        if matches!(dtype, DType::Bool | DType::BF16) {
            return Err(Error::Invalid(format!("a GeoTIFF cannot hold {}", dtype.name())));
        }
        let has_gaps = source.layers().iter().any(|layer| layer.to_program().has_gaps());
        let nodata = with_sample!(dtype, T => match (self.nodata, T::ALL) {
            (Some(nodata), _) => {
                let unheld = || Error::Invalid(format!("{} cannot hold the nodata value {nodata}", dtype.name()));
                Some(T::holding(nodata).ok_or_else(unheld)?.to_scalar())
            }
            _ if dtype.is_float() => Some(Scalar::Float(f64::NAN)),
            (None, [least, greatest]) => has_gaps.then(|| if least.as_f64() < 0.0 { least } else { greatest }.to_scalar()),
        });
        let keys = grid.crs().map(Crs::to_geo_keys);
        let tile_side = grid.width().max(grid.height()).next_multiple_of(16).min(TILE_SIDE);
        let description =
            Description { keys: keys.transpose()?, grid, bands, dtype, nodata, tile_side, big: self.bigtiff };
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
    /// The nodata value of the file.
    pub nodata: Option<Scalar>,
    /// The number of values that were clipped to the range of the type, or came out equal to the nodata value.
    pub altered: u64,
}

impl Job {
    /// Writes each layer as a band of a tiled, Deflate-compressed GeoTIFF, with the CRS and transform of the source.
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
    /// [`Error::File`] with [`Problem::Exists`] unless the options allow overwriting, and with [`Problem::Io`] for a
    /// full disk and the like.
    pub fn write(&self, source: &Source, path: impl AsRef<Path>, options: &WriteOptions) -> Result<Written> {
        let path = path.as_ref();
        let failed = |problem: Problem| problem.of(&path.to_string_lossy());
        let description = options.describe(source)?;
        let mut source = source.clone();
        for layer in &mut source.layers {
            layer.program = Some(Arc::new(layer.to_program().stored_as(description.dtype, description.nodata)));
        }

        let (file, target) = create(path, options.overwrite).map_err(failed)?;
        let writer = Mutex::new(Writer::new(&description, file.as_file()).map_err(|error| failed(error.into()))?);
        let start = || Ok((TileEncoder::new(description.dtype, description.tile_side), 0));
        let states =
            self.scan(&source, Windows::Tiled(description.tiling()), start, |state, index, window, reader| {
                let (encoder, altered) = state;
                reader.load(window)?;
                let tile = |layer| {
                    let Pixels::Lazy(lazy) = reader.pixels(layer)? else { unreachable!("each layer has a program") };
                    *altered += lazy.count_invalid()?;
                    Ok(encoder.encode(&lazy.to_bytes()?, window.width))
                };
                let tiles = (0..description.bands).map(tile).collect::<Result<_>>()?;
                lock(&writer).add(index, tiles).map_err(|error| failed(error.into()))
            })?;
        let finished = writer.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
        finished.map_err(Problem::from).and_then(|()| publish(file, &target, options.overwrite)).map_err(failed)?;
        Ok(Written { nodata: description.nodata, altered: states.iter().map(|state| state.1).sum() })
    }
}

/// A temporary file, and the path that it is to have, past any link.
fn create(path: &Path, overwrite: bool) -> Result<(NamedTempFile, PathBuf), Problem> {
    let target = match path.metadata() {
        Ok(metadata) if !metadata.is_file() => return Err(io::Error::other("this is not a regular file").into()),
        Ok(_) if !overwrite => return Err(Problem::Exists),
        Ok(_) => path.canonicalize()?,
        Err(_) => std::path::absolute(path)?,
    };
    // Unlike the library's own, a file made so gets the usual permissions, and errors do not name it.
    let open = |path: &Path| std::fs::File::create_new(path);
    let file =
        tempfile::Builder::new().prefix(".treefold-").suffix(".tmp").make_in(target.parent().unwrap_or(path), open)?;
    Ok((file, target))
}

fn publish(file: NamedTempFile, target: &Path, overwrite: bool) -> Result<(), Problem> {
    // A full disk may show only now.
    file.as_file().sync_all()?;
    let replaces = overwrite && target.exists();
    match if overwrite { file.persist(target) } else { file.persist_noclobber(target) } {
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => return Err(Problem::Exists),
        outcome => outcome.map_err(|failure| failure.error)?,
    };
    let mut stale = SIDECARS.iter().map(|suffix| beside(target, suffix)).filter(|sidecar| replaces && sidecar.exists());
    Ok(stale.try_for_each(std::fs::remove_file)?)
}
