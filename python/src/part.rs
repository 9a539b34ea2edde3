//! Statistics of one part of the data: an array, host memory, or a band of a raster file.

use std::path::PathBuf;

use pyo3::prelude::*;
use treefold::{Bins, DType, DynArray, Stream};
use treefold_raster::Raster;

use crate::array::Handle;
use crate::convert::{Bytes, Number};
use crate::error::Result;

#[derive(FromPyObject)]
pub enum Part {
    /// The values, and which of them count.
    Array(Handle, Option<Handle>),
    /// A dtype's name, the values, and a byte for each that is 0 if it does not count.
    Memory(String, Bytes, Option<Bytes>),
    /// A path or URL, and a band from 1.
    File(PathBuf, usize),
}

#[derive(FromPyObject, Clone, Copy)]
pub enum Nodata {
    Range(Number, Number),
    Value(Number),
}

/// Bins: a count with or without a range, or the edges.
#[derive(FromPyObject)]
pub enum BinsArgument {
    Even(usize, Option<(f64, f64)>),
    Edges((Vec<f64>,)),
}

impl From<BinsArgument> for Bins {
    fn from(bins: BinsArgument) -> Bins {
        match bins {
            BinsArgument::Even(count, None) => Bins::even(count),
            BinsArgument::Even(count, Some((low, high))) => Bins::even_in(count, low, high),
            BinsArgument::Edges((edges,)) => Bins::edges(edges),
        }
    }
}

/// A part with its file opened.
enum Opened<'a> {
    Array(&'a DynArray, Option<&'a DynArray>),
    Memory(&'a [u8], Option<&'a [u8]>),
    Band(Raster, usize),
}

impl Part {
    /// The part, its type, and its nodata: that given, or else its file's.
    fn open(&self, nodata: Option<Nodata>) -> Result<(Opened<'_>, DType, Option<Nodata>)> {
        Ok(match self {
            Part::Array(values, mask) => {
                (Opened::Array(&values.0, mask.as_ref().map(|mask| &mask.0)), values.0.dtype(), nodata)
            }
            Part::Memory(dtype, values, mask) => {
                (Opened::Memory(values.as_ref(), mask.as_ref().map(Bytes::as_ref)), dtype.parse()?, nodata)
            }
            Part::File(path, band) => {
                let raster = match nodata {
                    Some(Nodata::Value(value)) => Raster::open(path)?.with_nodata(value.0),
                    _ => Raster::open(path)?,
                };
                let of_file = raster.nodata_range().map(|[low, high]| Nodata::Range(Number(low), Number(high)));
                let (dtype, given_range) =
                    (raster.dtype(), nodata.filter(|nodata| matches!(nodata, Nodata::Range(..))));
                (Opened::Band(raster, *band), dtype, given_range.or(of_file))
            }
        })
    }
}

/// Sets the nodata of a request or a stream.
macro_rules! leaving_out {
    ($builder:expr, $nodata:expr) => {
        match ($builder, $nodata) {
            (builder, None) => builder,
            (builder, Some(Nodata::Value(value))) => builder.nodata(value.0),
            (builder, Some(Nodata::Range(low, high))) => builder.nodata_range(low.0, high.0),
        }
    };
}
pub(crate) use leaving_out;

impl Part {
    /// Pushes the part into the stream that `start` makes for its type.
    pub async fn summarise<R>(
        self,
        nodata: Option<Nodata>,
        start: impl FnOnce(DType) -> treefold::Result<Stream<R>>,
    ) -> Result<R> {
        let (opened, dtype, nodata) = self.open(nodata)?;
        let mut stream = leaving_out!(start(dtype)?, nodata);
        match opened {
            Opened::Array(values, mask) => stream.push_array(values, mask).await?,
            Opened::Memory(values, mask) => stream.push_bytes(values, mask).await?,
            Opened::Band(raster, band) => {
                let mut reader = raster.reader(&[band])?;
                for window in raster.tiling().windows() {
                    let plane = &reader.read(window)?[0];
                    stream.push_bytes(plane.bytes(), plane.mask()).await?;
                }
            }
        }
        Ok(stream.finish().await?)
    }
}
