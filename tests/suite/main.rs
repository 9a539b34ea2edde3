//! The integration tests, in one binary so that they link once.

mod adopted;
mod arrays;
mod axes;
mod domains;
mod examples;
mod faults;
mod formats;
mod gemm;
mod histogram;
mod layers;
mod missing;
mod names;
mod normalize;
mod quantile;
mod quantile_memory;
mod reduce;
mod reference;
mod runtime;
mod segmented;
mod selftest;
mod sparse;
mod stats;
mod support;
mod tune;
mod untyped;
mod vectors;
