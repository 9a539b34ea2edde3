//! Statistics of one part of the data: an array, host memory, or bands of a raster.

use pyo3::prelude::*;
use treefold::{Bins, DType, Stream};
use treefold_raster::Plane;

use crate::cell::Handle;
use crate::convert::{Bytes, Number};
use crate::error::Result;
use crate::raster::Raster;

#[derive(FromPyObject)]
pub enum Part {
    Array(Handle),
    /// A dtype's name, the values, and a byte for each that is 0 if it does not count.
    Memory(String, Bytes, Option<Bytes>),
    /// A raster, its bands from 1 or none for all, and whether their scales and offsets apply.
    Bands(Raster, Vec<usize>, bool),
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

pub fn leaving_out<R>(stream: Stream<R>, nodata: Option<Nodata>) -> Stream<R> {
    match nodata {
        None => stream,
        Some(Nodata::Value(value)) => stream.nodata(value.0),
        Some(Nodata::Range(low, high)) => stream.nodata_range(low.0, high.0),
    }
}

impl Part {
    /// Pushes the part into the stream that `start` makes for its type. `nodata` replaces that of a raster.
    pub async fn summarise<R>(
        self,
        nodata: Option<Nodata>,
        start: impl FnOnce(DType) -> treefold::Result<Stream<R>>,
    ) -> Result<R> {
        let (dtype, nodata) = match &self {
            Part::Array(values) => (values.0.dtype(), nodata),
            Part::Memory(dtype, ..) => (dtype.parse()?, nodata),
            Part::Bands(_, _, true) => (DType::F64, None),
            Part::Bands(raster, _, false) => {
                let own = raster.0.nodata_range().map(|[low, high]| Nodata::Range(Number(low), Number(high)));
                (raster.0.dtype(), nodata.or(own))
            }
        };
        let mut stream = leaving_out(start(dtype)?, nodata);
        match &self {
            Part::Array(values) => stream.push_array(&values.0, None).await?,
            Part::Memory(_, values, mask) => {
                stream.push_bytes(values.as_ref(), mask.as_ref().map(Bytes::as_ref)).await?;
            }
            Part::Bands(raster, bands, unscale) => push_bands(&mut stream, raster, bands, *unscale).await?,
        }
        Ok(stream.finish().await?)
    }
}

async fn push_bands<R>(stream: &mut Stream<R>, raster: &Raster, bands: &[usize], unscale: bool) -> Result<()> {
    let scalings = raster.scalings(bands.to_vec())?;
    let mut reader = raster.0.reader(bands)?;
    for window in raster.0.tiling().windows() {
        for (plane, &scaling) in reader.read(window)?.iter().zip(&scalings) {
            match unscale {
                true => stream.push_masked(&unscaled(plane, scaling), &plane.presence()).await?,
                false => stream.push_bytes(plane.bytes(), plane.mask()).await?,
            }
        }
    }
    Ok(())
}

fn unscaled(plane: &Plane, (scale, offset): (f64, f64)) -> Vec<f64> {
    plane.to_f64().into_iter().map(|value| value * scale + offset).collect()
}
