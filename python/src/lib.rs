//! The native half of the Python package. It binds the untyped API and no more; `treefold/` gives it Python's manners.

mod array;
mod context;
mod convert;
mod error;
mod fork;
mod jobs;
mod operand;
mod part;
mod raster;
mod segments;
mod sparse;
mod summaries;
mod wait;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        array::{Array, operations},
        context::{Context, adapters},
        jobs::{Source, Zones, raster_stats, raster_zonal},
        raster::Raster,
        segments::{Segments, WeightedSummary},
        sparse::Sparse,
        summaries::{Histogram, QuantileSearch, QuantileTally, Summary},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
