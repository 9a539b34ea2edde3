//! How a source is stored, and what follows from that for a file.

use treefold::{DType, Resampling, Scalar};

use super::{nodata, tiles};
use crate::expression::Program;
use crate::formats::tiff::write::{BandLabel, Compression, Description};
use crate::pixels::sample::{Sample, with_sample};
use crate::{Crs, Error, Layer, Result, Source};

const MOST_TILES: usize = 1 << 24;

/// How [`Job::write`](crate::Job::write) stores a source.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    dtype: Option<DType>,
    pub(super) nodata: Option<Scalar>,
    pub(super) overwrite: bool,
    cog: bool,
    overviews: Option<Resampling>,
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

    /// Whether the file is a cloud-optimised GeoTIFF: square tiles, overviews down to 512 pixels a side, and all
    /// directories at its start. While it is written, the disk needs room for it twice.
    pub fn cog(self, cog: bool) -> Self {
        Self { cog, ..self }
    }

    /// How those overviews are made: by `Nearest`, `Average` or `Mode`. The default is `Nearest`, which invents no value,
    /// and so is right for classes and directions too.
    pub fn overviews(self, method: impl Into<Option<Resampling>>) -> Self {
        Self { overviews: method.into(), ..self }
    }

    /// None if the file has no overviews.
    pub(super) fn overview_method(&self) -> Result<Option<Resampling>> {
        let refuse = |cause: String| Err(Error::Invalid(cause));
        match self.overviews {
            Some(_) if !self.cog => refuse("only a cloud-optimised file has overviews; ask for that too".to_owned()),
            None => Ok(self.cog.then_some(Resampling::Nearest)),
            Some(Resampling::Average | Resampling::Nearest | Resampling::Mode) => Ok(self.overviews),
            Some(method) => refuse(format!("overviews are made by average, nearest or mode, not by {method}")),
        }
    }

    pub(super) fn describe(&self, source: &Source, memory: usize) -> Result<Description> {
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
        let label = |layer: &Layer| BandLabel {
            name: layer.band_name(),
            scaling: layer.unapplied_scaling(),
            unit: layer.unit_in(grid.crs()),
        };
        let labels = source.layers().iter().map(label).collect();
        let keys = grid.crs().map(Crs::to_geo_keys);
        let tile = tiles::size_for(source, memory);
        let (keys, compression, big) = (keys.transpose()?, self.compression, self.bigtiff);
        let description =
            Description { keys, grid, bands, dtype, nodata, labels, is_overview: false, tile, compression, big };
        if bands > u16::MAX.into() || description.tiling().len().saturating_mul(bands) > MOST_TILES {
            return Err(Error::Invalid(format!("{bands} bands of {} are too many for one file", description.grid)));
        }
        Ok(description)
    }
}
