//! Rasters and zones.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use treefold_raster::{
    Crs, Input, Job, PixelRule, Raster, Statistic, StatsOptions, Transform, ZonalOptions, ZoneValue,
};

use crate::context::Context;
use crate::convert::{Bytes, Number};
use crate::error::{Result, invalid};
use crate::summaries::{Histogram, Summary};
use crate::wait::run;

/// A path or URL; or a name, a dtype, bands by rows by columns, the samples, GDAL's transform and a CRS.
#[derive(FromPyObject)]
enum Location {
    File(PathBuf),
    Memory(String, String, [usize; 3], Bytes, Option<[f64; 6]>, Option<String>),
}

fn open(location: Location, nodata: Option<Number>) -> Result<Raster> {
    let raster = match location {
        Location::File(path) => Raster::open(path)?,
        Location::Memory(name, dtype, shape, samples, transform, crs) => {
            let raster = Raster::from_array(&name, dtype.parse()?, shape, samples)?;
            let raster = transform.into_iter().map(Transform::from_gdal).fold(raster, Raster::with_transform);
            crs.into_iter().map(Crs::Text).fold(raster, Raster::with_crs)
        }
    };
    Ok(nodata.into_iter().fold(raster, |raster, nodata| raster.with_nodata(nodata.0)))
}

/// Bands of a raster, or an expression over several, with the warnings of opening them.
#[pyclass(frozen, module = "treefold._native")]
pub struct Source {
    source: treefold_raster::Source,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn bands(py: Python<'_>, location: Location, nodata: Option<Number>, bands: Vec<usize>) -> Result<Source> {
        run(py, usize::MAX, move |_| {
            let raster = open(location, nodata)?;
            Ok::<_, crate::error::Error>(Source {
                source: treefold_raster::Source::bands(&raster, &bands)?,
                warnings: raster.warnings(),
            })
        })
    }

    /// Each input is a name, a raster, its nodata and a band.
    #[staticmethod]
    fn expression(
        py: Python<'_>,
        inputs: Vec<(String, Location, Option<Number>, usize)>,
        text: String,
        condition: Option<String>,
    ) -> Result<Source> {
        run(py, usize::MAX, move |_| {
            let (mut opened, mut warnings) = (Vec::new(), Vec::new());
            for (name, location, nodata, band) in inputs {
                let raster = open(location, nodata)?;
                warnings.extend(raster.warnings());
                opened.push(Input::new(&name, &raster, band));
            }
            Ok::<_, crate::error::Error>(Source {
                source: treefold_raster::Source::expression(&opened, &text, condition.as_deref())?,
                warnings,
            })
        })
    }

    fn adjusted(&self, unscale: bool, bounds: Option<[f64; 4]>) -> Result<Source> {
        let source = if unscale { self.source.clone().unscaled()? } else { self.source.clone() };
        Ok(Source {
            source: bounds.into_iter().try_fold(source, treefold_raster::Source::within)?,
            warnings: self.warnings.clone(),
        })
    }

    /// The name, band and dtype of each layer.
    fn layers(&self) -> Vec<(&str, Option<usize>, &'static str)> {
        self.source.layers().iter().map(|layer| (layer.name(), layer.band(), layer.dtype().name())).collect()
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
}

fn job(context: &treefold::Context, threads: Option<usize>, interrupted: Arc<AtomicBool>) -> Job {
    let job = threads.into_iter().fold(Job::new(context), Job::threads);
    job.on_progress(move |_| {
        if interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

type LayerStatistics = (Summary, Option<Vec<f64>>, Option<Histogram>);

#[pyfunction]
pub fn raster_stats(
    py: Python<'_>,
    context: &Context,
    source: &Source,
    percentiles: Vec<f64>,
    bins: Option<usize>,
    range: Option<(f64, f64)>,
    threads: Option<usize>,
) -> Result<Vec<LayerStatistics>> {
    let options = bins.into_iter().fold(StatsOptions::default().percentiles(&percentiles), StatsOptions::histogram);
    let options = range.into_iter().fold(options, |options, (low, high)| options.range(low, high));
    let (context, source) = (context.0.get()?.clone(), source.source.clone());
    let layers = run(py, usize::MAX, move |interrupted| job(&context, threads, interrupted).stats(&source, &options))?;
    let convert = |layer: &treefold_raster::Statistics| {
        (
            Summary(layer.summary().clone()),
            layer.percentiles().map(Vec::from),
            layer.histogram().cloned().map(Histogram),
        )
    };
    Ok(layers.iter().map(convert).collect())
}

/// The statistics' names, which pixels count, the ddof, and the threads.
type ZonalChoices = (Vec<String>, String, u64, Option<usize>);
/// A zone's position, its id and properties as JSON, and its statistics.
type ZoneRow<'py> = (usize, String, Vec<Bound<'py, PyAny>>);

/// The rows, layer by layer, and the warnings.
#[pyfunction]
pub fn raster_zonal<'py>(
    py: Python<'py>,
    context: &Context,
    source: &Source,
    zones: &Zones,
    weights: Option<&Source>,
    choices: ZonalChoices,
) -> Result<(Vec<ZoneRow<'py>>, Vec<String>)> {
    let (names, pixels, ddof, threads) = choices;
    let parse = |name: &String| name.parse::<Statistic>().map_err(|error| invalid(error.to_string()));
    let rule = pixels.parse::<PixelRule>().map_err(|error| invalid(error.to_string()))?;
    let options =
        ZonalOptions::new().statistics(names.iter().map(parse).collect::<Result<Vec<_>>>()?).pixels(rule).ddof(ddof);
    let options = weights.into_iter().fold(options, |options, weights| options.weights(&weights.source));
    let (context, source, zones) = (context.0.get()?.clone(), source.source.clone(), zones.0.clone());
    let report =
        run(py, usize::MAX, move |interrupted| job(&context, threads, interrupted).zonal(&source, &zones, &options))?;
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
