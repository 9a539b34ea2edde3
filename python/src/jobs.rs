//! Sources and zones, and the jobs that run on them.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use treefold_raster::{
    Crs, Grid, Input, Job, Layer, PixelRule, Resampling, Statistic, Statistics, StatsOptions, Transform, ZonalOptions,
    ZonalReport, ZoneValue,
};

use crate::context::Context;
use crate::convert::Number;
use crate::error::{Result, invalid};
use crate::raster::Raster;
use crate::summaries::{Histogram, stored};
use crate::wait::run;

/// Bands of a raster, or an expression over several.
#[pyclass(frozen, module = "treefold._native")]
pub struct Source(pub treefold_raster::Source);

/// A layer's name, band and dtype, and the scale and offset that were not applied to it.
type LayerLabel<'a> = (&'a str, Option<usize>, &'static str, Option<[f64; 2]>);

#[pymethods]
impl Source {
    #[staticmethod]
    fn bands(raster: &Raster, bands: Vec<usize>) -> Result<Source> {
        Ok(Source(treefold_raster::Source::bands(&raster.0, &bands)?))
    }

    /// Each input is a name, a raster and a band.
    #[staticmethod]
    fn expression(inputs: Vec<(String, Raster, usize)>, text: &str, condition: Option<&str>) -> Result<Source> {
        let inputs: Vec<_> = inputs.iter().map(|(name, raster, band)| Input::new(name, &raster.0, *band)).collect();
        Ok(Source(treefold_raster::Source::expression(&inputs, text, condition)?))
    }

    /// Each resampling is the name of an input, or none for all, and a method.
    fn adjusted(
        &self,
        unscale: bool,
        bounds: Option<[f64; 4]>,
        resamplings: Vec<(Option<String>, String)>,
    ) -> Result<Source> {
        let mut source = if unscale { self.0.clone().unscaled()? } else { self.0.clone() };
        for (input, method) in resamplings {
            let method = method.parse::<Resampling>().map_err(|error| invalid(error.to_string()))?;
            source = source.resampled(input.as_deref(), method)?;
        }
        Ok(Source(bounds.into_iter().try_fold(source, treefold_raster::Source::within)?))
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn used_inputs(&self) -> Vec<&str> {
        self.0.layers().iter().flat_map(Layer::used_inputs).collect()
    }

    fn indexed_inputs(&self) -> Vec<&str> {
        self.0.layers().iter().flat_map(Layer::indexed_inputs).collect()
    }

    fn needs_georeferencing(&self) -> bool {
        self.0.layers().iter().any(Layer::needs_georeferencing)
    }

    fn layers(&self) -> Vec<LayerLabel<'_>> {
        fn label(layer: &Layer) -> LayerLabel<'_> {
            (layer.name(), layer.band(), layer.dtype().name(), layer.unapplied_scaling())
        }
        self.0.layers().iter().map(label).collect()
    }
}

#[pyclass(frozen, module = "treefold._native")]
pub struct Zones(treefold_raster::Zones);

#[pymethods]
impl Zones {
    /// From a path, or else from GeoJSON.
    #[new]
    fn new(
        py: Python<'_>,
        path: Option<PathBuf>,
        geojson: &str,
        layer: Option<&str>,
        crs: Option<&str>,
    ) -> Result<Zones> {
        py.detach(|| {
            let zones = match (path, layer) {
                (Some(path), Some(layer)) => treefold_raster::Zones::open_layer(path, layer)?,
                (Some(path), None) => treefold_raster::Zones::open(path)?,
                (None, _) => treefold_raster::Zones::from_geojson(geojson)?,
            };
            Ok(Zones(crs.into_iter().try_fold(zones, treefold_raster::Zones::with_crs)?))
        })
    }

    #[staticmethod]
    fn of_labels(labels: &Raster) -> Result<Zones> {
        Ok(Zones(treefold_raster::Zones::from_labels(&labels.0)?))
    }

    #[staticmethod]
    fn is_raster(location: PathBuf) -> bool {
        treefold_raster::Zones::is_raster(location)
    }

    /// The zones for the chunks of a grid of so many rows and columns.
    fn placed_on(
        &self,
        py: Python<'_>,
        shape: [usize; 2],
        transform: Option<[f64; 6]>,
        crs: Option<String>,
    ) -> Result<Zones> {
        let grid = Grid::new(shape[1], shape[0]);
        let grid = transform.into_iter().map(Transform::from_gdal).fold(grid, Grid::with_transform);
        let grid = crs.into_iter().map(Crs::Text).fold(grid, Grid::with_crs);
        Ok(Zones(py.detach(|| self.0.placed_on(&grid))?))
    }
}

pub fn job(context: &treefold::Context, threads: Option<usize>, interrupted: Arc<AtomicBool>) -> Job {
    let job = threads.into_iter().fold(Job::new(context), Job::threads);
    job.on_progress(move |_| {
        if interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

/// The percentiles, a histogram's bins and range, and the ddof.
type StatsChoices = (Vec<f64>, Option<usize>, Option<(f64, f64)>, u64);
/// A layer's columns, percentiles and histogram.
type LayerStatistics<'py> = (Bound<'py, PyDict>, Option<Vec<f64>>, Option<Histogram>);

fn columns<'py>(py: Python<'py>, layer: &Statistics, ddof: u64) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    columns.set_item("count", Number(layer.count()))?;
    columns.set_item("nodata_count", Number(layer.nodata_count()))?;
    columns.set_item("nan_count", Number(layer.nan_count()))?;
    columns.set_item("min", layer.min().map(Number))?;
    columns.set_item("max", layer.max().map(Number))?;
    match layer.integer_sum() {
        Some(sum) => columns.set_item("sum", sum)?,
        None => columns.set_item("sum", layer.sum())?,
    }
    columns.set_item("mean", layer.mean())?;
    columns.set_item("std", layer.std(ddof))?;
    Ok(columns)
}

#[pyfunction]
pub fn raster_stats<'py>(
    py: Python<'py>,
    context: &Context,
    source: &Source,
    choices: StatsChoices,
    threads: Option<usize>,
) -> Result<Vec<LayerStatistics<'py>>> {
    let (percentiles, bins, range, ddof) = choices;
    let options = bins.into_iter().fold(StatsOptions::default().percentiles(&percentiles), StatsOptions::histogram);
    let options = range.into_iter().fold(options, |options, (low, high)| options.range(low, high));
    let (context, source) = (context.0.get()?.clone(), source.0.clone());
    let layers = run(py, move |interrupted| job(&context, threads, interrupted).stats(&source, &options))?;
    let convert = |layer: &Statistics| {
        Ok((columns(py, layer, ddof)?, layer.percentiles().map(Vec::from), layer.histogram().cloned().map(Histogram)))
    };
    layers.iter().map(convert).collect()
}

/// The statistics' names, which pixels count, the ddof, and the threads.
type ZonalChoices = (Vec<String>, String, u64, Option<usize>);
/// A zone's position, its id and properties as JSON, and its statistics.
type ZoneRow<'py> = (usize, String, Vec<Bound<'py, PyAny>>);

/// The rows, layer by layer, and the warnings.
type ZonalRows<'py> = (Vec<ZoneRow<'py>>, Vec<String>);

/// Runs one of the zonal calls of a job.
fn run_zonal<R: Send + 'static>(
    py: Python<'_>,
    call: fn(&Job, &treefold_raster::Source, &treefold_raster::Zones, &ZonalOptions) -> treefold_raster::Result<R>,
    (context, source, zones, weights): (&Context, &Source, &Zones, Option<&Source>),
    (names, pixels, ddof, threads): ZonalChoices,
) -> Result<R> {
    let parse = |name: &String| name.parse::<Statistic>().map_err(|error| invalid(error.to_string()));
    let rule = pixels.parse::<PixelRule>().map_err(|error| invalid(error.to_string()))?;
    let options =
        ZonalOptions::new().statistics(names.iter().map(parse).collect::<Result<Vec<_>>>()?).pixels(rule).ddof(ddof);
    let options = weights.into_iter().fold(options, |options, weights| options.weights(&weights.0));
    let (context, source, zones) = (context.0.get()?.clone(), source.0.clone(), zones.0.clone());
    run(py, move |interrupted| call(&job(&context, threads, interrupted), &source, &zones, &options))
}

#[pyfunction]
pub fn raster_zonal<'py>(
    py: Python<'py>,
    context: &Context,
    source: &Source,
    zones: &Zones,
    weights: Option<&Source>,
    choices: ZonalChoices,
) -> Result<ZonalRows<'py>> {
    zonal_rows(py, &run_zonal(py, Job::zonal, (context, source, zones, weights), choices)?)
}

/// The zonal results of some chunks of a raster.
#[pyclass(frozen, module = "treefold._native")]
pub struct ZonalPartial(treefold_raster::ZonalPartial);

stored!(ZonalPartial {
    #[staticmethod]
    fn of(
        py: Python<'_>,
        context: &Context,
        source: &Source,
        zones: &Zones,
        weights: Option<&Source>,
        choices: ZonalChoices,
    ) -> Result<Self> {
        run_zonal(py, Job::zonal_partial, (context, source, zones, weights), choices).map(Self)
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> Result<Self> {
        Ok(Self(py.detach(|| self.0.clone().merge(other.0.clone()))?))
    }

    /// The source and the zones are those of any chunk.
    fn rows<'py>(&self, py: Python<'py>, source: &Source, zones: &Zones) -> Result<ZonalRows<'py>> {
        zonal_rows(py, &py.detach(|| self.0.clone().into_report(&source.0, &zones.0))?)
    }
});

fn zonal_rows<'py>(py: Python<'py>, report: &ZonalReport) -> Result<ZonalRows<'py>> {
    let value = |(_, value): (Statistic, &ZoneValue)| match value {
        ZoneValue::Number(number) => Number(*number).into_bound_py_any(py),
        ZoneValue::Fractions(shares) => {
            shares.iter().map(|&(class, share)| (Number(class), share)).collect::<Vec<_>>().into_bound_py_any(py)
        }
        _ => Ok(py.None().into_bound(py)),
    };
    let row = |record: treefold_raster::ZoneRecord<'_>| {
        let identity = serde_json::json!([record.id(), record.properties()]).to_string();
        Ok((record.zone(), identity, record.values().map(value).collect::<PyResult<_>>()?))
    };
    Ok((report.records().map(row).collect::<Result<_>>()?, report.warnings().to_vec()))
}
