//! Exact statistics.
