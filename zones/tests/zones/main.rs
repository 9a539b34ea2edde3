//! Tests of the zone crate, through its public calls.

mod coverage;
mod geo_keys;
mod geojson;
mod geopackage;
mod longitudes;
mod reprojection;
mod shapefile;
mod support;
mod unnamed;
