//! Polygons as zones of a raster: vector readers, coordinate systems and exact pixel coverage.
