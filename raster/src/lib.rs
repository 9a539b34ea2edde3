//! Exact statistics, band math and zonal statistics of GeoTIFF rasters, on the kernels of [`treefold`].
//!
//! A [`Raster`] is a file, a URL or an array. A `Source` picks bands of it, or an expression over several rasters.
//! A `Job` runs over a source block by block, on all cores and in bounded memory.
//!
//! ```
//! # #[cfg(feature = "threads")] {
//! use treefold::{Context, Device, Wait};
//! use treefold_raster::{Job, Raster, Source, StatsOptions};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../data/sample.tif");
//! let raster = Raster::open(path)?;
//! let job = Job::new(&Context::new(Device::Auto).wait()?);
//! for band in job.stats(&Source::bands(&raster, &[])?, &StatsOptions::new())? {
//!     println!("{:?}", band.mean());
//! }
//! # }
//! # Ok::<(), treefold_raster::Error>(())
//! ```
//!
//! # Features
//!
//! With none, the crate is pure Rust, decodes on the calling thread ([`BandReader`]) and builds for wasm32.
//!
//! | Feature | What it adds |
//! | --- | --- |
//! | `c-codecs` | libdeflate and libzstd in place of the slower Rust decoders |
//! | `threads` | `Source` and `Job`: statistics, expressions and writing |
//! | `http` | rasters by URL |
//! | `zones` | zonal statistics, with readers for GeoJSON, Shapefiles and GeoPackages |

mod error;

// In the order of a pixel's way.
mod pixels;

mod geo;

mod storage;

mod formats;

mod sources;

#[cfg(feature = "threads")]
mod expression;

#[cfg(feature = "threads")]
mod pipeline;

#[cfg(feature = "threads")]
mod jobs;

#[cfg(feature = "http")]
pub use crate::storage::HttpOptions;
pub use crate::{
    error::{Error, Problem, Result},
    geo::crs::{Crs, GeoKeys},
    geo::grid::{Grid, Transform},
    pixels::nodata::parse_nodata,
    pixels::plane::Plane,
    pixels::window::{Tiling, Window},
    sources::band_reader::BandReader,
    sources::raster::Raster,
};
#[cfg(feature = "threads")]
pub use crate::{
    expression::SyntaxError,
    formats::tiff::write::Compression,
    jobs::calc::{WriteOptions, Written},
    jobs::preview::Preview,
    jobs::stats::{Statistics, StatsOptions},
    pipeline::job::{Job, Progress},
    sources::description::Band,
    sources::source::{Input, Layer, Resampling, Source},
};
#[cfg(feature = "zones")]
pub use {
    crate::jobs::zones::{Statistic, ZonalOptions, ZonalPartial, ZonalReport, ZoneRecord, ZoneValue, Zones},
    treefold_zones::{Attribute, Error as ZonesError, LayerInfo, PixelRule, Properties},
};

/// The manual's examples, run as tests.
#[cfg(all(doctest, feature = "zones"))]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../../docs/raster.md")]
    mod raster {}
    #[doc = include_str!("../../docs/zonal.md")]
    mod zonal {}
}
