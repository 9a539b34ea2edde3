//! Streams: input of any total length, pushed piece by piece in bounded memory.

mod feed;
mod stats;

pub(crate) use feed::Feed;
pub use stats::StatsStream;
