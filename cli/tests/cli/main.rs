//! The command as scripts call it.

mod calc;
mod geojson;
mod grids;
mod info;
mod interface;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod manual;
mod mosaics;
mod output;
mod stats;
mod support;
mod urls;
mod usage;
mod zonal;
