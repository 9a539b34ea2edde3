//! treefold
