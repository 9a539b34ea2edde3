//! The native half of the Python package. It binds the untyped API and no more; `treefold/` gives it Python's manners.

mod array;
mod cell;
mod context;
mod convert;
mod distribution;
mod error;
mod files;
mod filter;
mod fork;
mod indexing;
mod jobs;
mod operand;
mod part;
mod raster;
mod recording;
mod reduce;
mod resample;
mod scan;
mod segments;
mod sort;
mod sparse;
mod stream;
mod summaries;
mod wait;
mod wgsl;
mod worker;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        array::operations,
        cell::Array,
        context::{Context, adapters, distinct_adapters},
        distribution::{histograms, medians, modes, quantiles},
        files::{raster_calc, raster_info, raster_preview, vector_info},
        filter::{correlate, focal, gaussian, pad, roll, sobel},
        indexing::{compress, flat_nonzero, nonzero, ravel_indices, scatter, scatter_add, take, unique},
        jobs::{Source, ZonalPartial, Zones, raster_stats, raster_zonal},
        raster::Raster,
        recording::Recording,
        reduce::reductions,
        resample::{resize, sample},
        scan::scan,
        segments::{Segments, WeightedSummary},
        sort::{argsort, first_k, searchsorted, sort, sort_pairs},
        sparse::Sparse,
        stream::SegmentedStream,
        summaries::{Histogram, QuantileSearch, QuantileTally, Summary},
        wgsl::{WgslFunction, WgslReduction},
        worker::WorkerNumber,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
