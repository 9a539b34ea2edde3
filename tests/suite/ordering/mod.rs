//! Gathers, scatters, sorts, compaction and order statistics, against plain loops.

mod compaction;
mod faults;
mod indexing;
mod plain;
mod sorting;
mod statistics;
