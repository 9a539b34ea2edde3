//! Rasters, from files and from NumPy's memory.

use std::path::PathBuf;

use pyo3::prelude::*;
use treefold_raster::{Crs, Source, Transform};

use crate::convert::{Bytes, Number};
use crate::error::{Result, invalid};
use crate::wait::run;

#[pyclass(frozen, from_py_object, module = "treefold._native")]
#[derive(Clone)]
pub struct Raster(pub treefold_raster::Raster);

/// A dtype's name, bands by rows by columns, the values, and a byte for each that is 0 if it does not count.
type Samples = (String, [usize; 3], Bytes, Option<Bytes>);

impl Raster {
    fn new(raster: treefold_raster::Raster, nodata: Option<Number>) -> Raster {
        Raster(nodata.into_iter().fold(raster, |raster, nodata| raster.with_nodata(nodata.0)))
    }
}

#[pymethods]
impl Raster {
    #[staticmethod]
    fn of_file(py: Python<'_>, location: PathBuf, nodata: Option<Number>) -> Result<Raster> {
        Ok(Raster::new(run(py, move |_| treefold_raster::Raster::open(location))?, nodata))
    }

    /// The files that each pattern matches, as tiles of one raster.
    #[staticmethod]
    fn of_tiles(py: Python<'_>, patterns: Vec<PathBuf>, nodata: Option<Number>) -> Result<Raster> {
        use treefold_raster::Raster as Inner;
        let open = move |_| {
            let paths = patterns.iter().map(Inner::matching).collect::<treefold_raster::Result<Vec<_>>>()?;
            // All share one pool of connections.
            let http = treefold_raster::HttpOptions::new();
            Inner::mosaic(
                &paths
                    .iter()
                    .flatten()
                    .map(|path| Inner::open_with(path, &http))
                    .collect::<treefold_raster::Result<Vec<_>>>()?,
            )
        };
        Ok(Raster::new(run(py, open)?, nodata))
    }

    fn without_nodata(&self) -> Raster {
        Raster(self.0.clone().with_nodata(None))
    }

    /// `scalings` has a scale and an offset for each band, or is empty. `transform` is in GDAL's order.
    #[staticmethod]
    #[pyo3(signature = (name, samples, nodata, scalings = Vec::new(), transform = None, crs = None))]
    fn of_array(
        name: &str,
        samples: Samples,
        nodata: Option<Number>,
        scalings: Vec<(f64, f64)>,
        transform: Option<[f64; 6]>,
        crs: Option<String>,
    ) -> Result<Raster> {
        use treefold_raster::Raster as Inner;
        let (dtype, shape, values, mask) = samples;
        let raster = Inner::from_array(name, dtype.parse()?, shape, values)?;
        let mut raster = mask.into_iter().try_fold(raster, Inner::with_mask)?;
        for (band, (scale, offset)) in (1..).zip(scalings) {
            raster = raster.with_scaling(band, scale, offset)?;
        }
        let raster = transform.into_iter().map(Transform::from_gdal).fold(raster, Inner::with_transform);
        Ok(Raster::new(crs.into_iter().map(Crs::Text).fold(raster, Inner::with_crs), nodata))
    }

    /// A path or URL without its secrets.
    #[staticmethod]
    fn name_of(location: PathBuf) -> String {
        treefold_raster::Raster::name_of(location)
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        self.0.dtype().name()
    }

    #[getter]
    fn shape(&self) -> (usize, usize, usize) {
        (self.0.band_count(), self.0.grid().height(), self.0.grid().width())
    }

    #[getter]
    fn transform(&self) -> Option<[f64; 6]> {
        self.0.grid().transform().map(Transform::to_gdal)
    }

    #[getter]
    fn nodata(&self) -> Option<Number> {
        self.0.nodata().map(Number)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn nodata_ranges(&self) -> Vec<(Number, Number)> {
        self.0.nodata_ranges().into_iter().map(|[low, high]| (Number(low), Number(high))).collect()
    }

    /// The scale and offset of each of `bands`, or of all.
    pub fn scalings(&self, bands: Vec<usize>) -> Result<Vec<(f64, f64)>> {
        let source = Source::bands(&self.0, &bands)?;
        Ok(source.layers().iter().map(|layer| layer.unapplied_scaling().unwrap_or([1.0, 0.0]).into()).collect())
    }

    /// Fills fresh arrays with a band, and with whether each pixel is neither nodata nor masked.
    fn read(&self, py: Python<'_>, band: usize, mut values: Bytes, mut present: Bytes) -> Result<()> {
        let (values, present) = (values.fresh()?, present.fresh()?);
        let (grid, size) = (self.0.grid(), self.0.dtype().size());
        if present.len() != grid.extent().len() || values.len() != present.len() * size {
            return Err(invalid("the arrays are not of the raster's size"));
        }
        let mut reader = self.0.reader(&[band])?;
        for window in self.0.tiling().windows() {
            let plane = &py.detach(|| reader.read(window))?[0];
            let presence: Vec<u8> = plane.presence().into_iter().map(u8::from).collect();
            let rows = plane.bytes().chunks(window.width * size).zip(presence.chunks(window.width));
            for (y, (row, shown)) in (window.y..).zip(rows) {
                let start = y * grid.width() + window.x;
                values[start * size..][..row.len()].copy_from_slice(row);
                present[start..][..shown.len()].copy_from_slice(shown);
            }
            py.check_signals()?;
        }
        Ok(())
    }
}
