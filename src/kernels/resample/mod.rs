//! Resizing, and sampling at given coordinates.
