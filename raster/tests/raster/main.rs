//! The crate as its users call it.

mod decoding;
mod expressions;
mod grids;
mod http;
mod jobs;
mod order;
mod pixel_rule;
mod refusals;
mod support;
mod writing;
mod zonal;
