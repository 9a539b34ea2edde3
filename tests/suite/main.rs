//! The integration tests, in one binary so that they link once.

mod arrays;
mod axes;
mod faults;
mod gemm;
mod histogram;
mod normalize;
mod quantile;
mod reduce;
mod reference;
mod runtime;
mod segmented;
mod selftest;
mod stats;
mod sparse;
mod support;
mod untyped;
mod vectors;
mod tune;
