//! The crate as its users call it.

mod decoding;
mod http;
mod jobs;
mod refusals;
mod support;
