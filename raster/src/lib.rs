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

mod assemble;
mod band_reader;
mod buffer;
mod cache;
mod crs;
mod error;
mod grid;
mod image;
mod nodata;
#[cfg(any(unix, windows))]
mod open;
mod plane;
mod raster;
mod sample;
mod storage;
mod tiff;
mod window;

#[cfg(feature = "threads")]
mod bbox;
#[cfg(feature = "threads")]
mod calc;
#[cfg(feature = "threads")]
mod expression;
#[cfg(feature = "threads")]
mod job;
#[cfg(feature = "threads")]
mod placement;
#[cfg(feature = "threads")]
mod reader;
#[cfg(feature = "threads")]
mod source;
#[cfg(feature = "threads")]
mod stats;
#[cfg(feature = "zones")]
mod zones;

#[cfg(feature = "http")]
pub use crate::storage::HttpOptions;
pub use crate::{
    band_reader::BandReader,
    crs::{Crs, GeoKeys},
    error::{Error, Problem, Result},
    grid::{Grid, Transform},
    nodata::parse_nodata,
    plane::Plane,
    raster::Raster,
    window::{Tiling, Window},
};
#[cfg(feature = "threads")]
pub use crate::{
    calc::{WriteOptions, Written},
    expression::SyntaxError,
    job::{Job, Progress},
    source::{Input, Layer, Resampling, Source},
    stats::{Statistics, StatsOptions},
};
#[cfg(feature = "zones")]
pub use {
    crate::zones::{Statistic, ZonalOptions, ZonalReport, ZoneRecord, ZoneValue, Zones},
    treefold_zones::{Attribute, Error as ZonesError, PixelRule, Properties},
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
