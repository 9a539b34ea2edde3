//! Raster statistics.
