//! The integration tests, in one binary so that they link once.

mod faults;
mod arrays;
mod reduce;
mod runtime;
mod selftest;
mod reference;
mod gemm;
mod histogram;
mod quantile;
mod segmented;
mod stats;
mod support;
