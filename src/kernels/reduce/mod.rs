//! Whole-array reductions.
