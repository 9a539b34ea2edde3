//! Matrix products.

mod case;
mod covariance;
mod errors;
mod expressions;
mod layers;
mod matmul;
mod sweep;
