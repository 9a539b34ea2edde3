//! The crate as its users call it.

mod boxes;
mod changes;
mod decoding;
mod expressions;
mod focal;
mod grids;
mod halos;
mod http;
mod jobs;
mod looking;
mod order;
mod pixel_rule;
mod places;
mod pyramids;
mod refusals;
mod scales;
mod side_files;
mod support;
mod systems;
mod terrain;
mod tiles;
mod totals;
mod uploads;
mod world_maps;
mod writing;
mod zonal;
