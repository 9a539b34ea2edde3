//! Tests of the zone crate, through its public calls.

mod coverage;
mod geojson;
mod geopackage;
mod reprojection;
mod shapefile;
mod support;
