//! The integration tests, in one binary so that they link once.

mod reduce;
mod reference;
mod segmented;
mod stats;
mod support;
