//! Streams: input of any total length, pushed piece by piece in bounded memory.

mod counting;
mod feed;
mod stats;

pub use counting::{HistogramStream, QuantileStream};
pub(crate) use feed::Feed;
pub use stats::StatsStream;
