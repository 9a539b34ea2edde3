//! Polygons as zones of a raster.
//!
//! A [`Layer`] is read from GeoJSON, a Shapefile or a GeoPackage. [`Layer::place`] puts it on a [`PixelGrid`],
//! reprojecting where needed, and a [`Rasterizer`] gives the share of each pixel that a zone covers.
//!
//! Reprojection is PROJ's. Without the `proj` feature, which is on by default, only equal systems meet.
//!
//! ```
//! use treefold_zones::{Layer, PixelGrid, PixelRule, Rasterizer};
//!
//! let layer = Layer::from_geojson(r#"{"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 2], [0, 0]]]}"#)?;
//! let placement = layer.place(&PixelGrid::new(4, 4, [0.0, 1.0, 0.0, 4.0, 0.0, -1.0]))?;
//!
//! let mut rasterizer = Rasterizer::new(PixelRule::Fraction);
//! let spans = rasterizer.cover(&placement.outlines()[0], 0..4, 0..4);
//! let area: f64 = spans.iter().map(|span| span.columns.len() as f64 * span.fraction).sum();
//! assert_eq!(area, 2.0);
//! # Ok::<(), treefold_zones::Error>(())
//! ```

mod attribute;
mod coverage;
mod crs;
mod error;
mod geometry;
mod info;
mod layer;
mod outline;
mod place;
mod read;
mod sweep;

pub use attribute::{Attribute, Properties};
pub use coverage::{PixelRule, Rasterizer, Span};
pub use crs::{Crs, GeoKey};
pub use error::{Error, Result};
pub use info::LayerInfo;
pub use layer::{Feature, Layer};
pub use outline::Outline;
pub use place::{PixelGrid, Placement};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
