//! What raster and vector files hold, and the files that are written.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use treefold_raster::{Band, LayerInfo, WriteOptions};

use crate::context::Context;
use crate::convert::Number;
use crate::error::{Result, invalid};
use crate::jobs::{Source, job};
use crate::raster::Raster;
use crate::wait::run;

/// A dict of values of any types.
macro_rules! record {
    ($py:expr, $($key:literal: $value:expr),* $(,)?) => {{
        let record = PyDict::new($py);
        $(record.set_item($key, $value)?;)*
        record
    }};
}

#[pyfunction]
pub fn raster_info<'py>(py: Python<'py>, raster: &Raster) -> Result<Bound<'py, PyDict>> {
    let (raster, grid, copy) = (&raster.0, raster.0.grid(), raster.0.clone());
    let band = |(number, band): (usize, Band)| {
        Ok(record!(py,
            "band": number,
            "name": band.name,
            "nodata": band.nodata.map(Number),
            "scale": band.scale,
            "offset": band.offset,
            "unit": band.unit,
        ))
    };
    Ok(record!(py,
        "path": raster.name(),
        "width": grid.width(),
        "height": grid.height(),
        "dtype": raster.dtype().name(),
        "crs": grid.crs().map(ToString::to_string),
        "bounds": grid.bounds(),
        "pixel_size": grid.pixel_size(),
        "transform": grid.transform().map(|transform| transform.to_gdal()),
        "placed_by": grid.unwarped(),
        "has_mask": raster.has_mask(),
        "overviews": run(py, move |_| copy.overview_sizes())?,
        "bands": (1..).zip(raster.bands()).map(band).collect::<PyResult<Vec<_>>>()?,
    ))
}

/// The layers of a file of zones, or none if it is no such file.
#[pyfunction]
pub fn vector_info(py: Python<'_>, path: PathBuf) -> Result<Option<Vec<Bound<'_, PyDict>>>> {
    if !LayerInfo::is_vector(&path) {
        return Ok(None);
    }
    let field = |(name, kind): &(String, &str)| Ok(record!(py, "field": name, "type": kind));
    let layer = |layer: &LayerInfo| {
        let count = |count: usize| layer.problem.is_none().then_some(count);
        Ok(record!(py,
            "layer": &layer.name,
            "features": count(layer.features),
            "zones": count(layer.zones),
            "crs": &layer.crs,
            "bounds": layer.bounds,
            "problem": &layer.problem,
            "fields": layer.fields.iter().map(field).collect::<PyResult<Vec<_>>>()?,
        ))
    };
    let layers = run(py, move |_| LayerInfo::of_file(path).map_err(treefold_raster::Error::from))?;
    layers.iter().map(layer).collect::<Result<_>>().map(Some)
}

#[pyfunction]
pub fn raster_preview(
    py: Python<'_>,
    context: &Context,
    raster: &Raster,
    bands: Vec<usize>,
    path: PathBuf,
    overwrite: bool,
    threads: Option<usize>,
) -> Result<()> {
    let (context, raster) = (context.0.get()?.clone(), raster.0.clone());
    run(py, move |interrupted| job(&context, threads, interrupted).write_preview(&raster, &bands, path, overwrite))
}

/// The keywords of `calc` that say how the file is stored.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Storing {
    dtype: Option<String>,
    output_nodata: Option<Number>,
    compress: String,
    cog: bool,
    overviews: Option<String>,
    overwrite: bool,
    bigtiff: bool,
}

/// Writes the layers of all sources. Gives a description of the file, and the warnings.
#[pyfunction]
pub fn raster_calc<'py>(
    py: Python<'py>,
    context: &Context,
    sources: Vec<PyRef<'py, Source>>,
    bounds: Option<[f64; 4]>,
    path: PathBuf,
    storing: Storing,
    threads: Option<usize>,
) -> Result<(Bound<'py, PyDict>, Vec<String>)> {
    let options = WriteOptions::new()
        .dtype(storing.dtype.map(|name| name.parse()).transpose()?)
        .nodata(storing.output_nodata.map(|nodata| nodata.0))
        .compression(storing.compress.parse()?)
        .cog(storing.cog)
        .overviews(storing.overviews.map(|name| name.parse()).transpose()?)
        .overwrite(storing.overwrite)
        .bigtiff(storing.bigtiff);
    let sources = Vec::from_iter(sources.iter().map(|source| source.0.clone()));
    let source = py.detach(|| treefold_raster::Source::join_all(&sources))?;
    let size = |source: &treefold_raster::Source| source.grid().extent();
    if let Some(coarse) = sources
        .iter()
        .map(|it| (it, &it.layers()[0]))
        .find(|(it, layer)| layer.band().is_some() && size(it) != size(&source))
    {
        let name = coarse.1.name();
        return Err(invalid(format!(
            "{name} has coarser pixels than the others; expr and resample say how to split them"
        )));
    }
    let source = bounds.into_iter().try_fold(source, treefold_raster::Source::within)?;
    let (context, name) = (context.0.get()?.clone(), treefold_raster::Raster::name_of(&path));
    let written = run(py, move |interrupted| job(&context, threads, interrupted).write(&source, path, &options))?;
    let record = record!(py,
        "path": name,
        "dtype": written.dtype.name(),
        "width": written.grid.width(),
        "height": written.grid.height(),
        "nodata": written.nodata.map(Number),
        "altered": written.altered,
    );
    Ok((record, written.warnings))
}
