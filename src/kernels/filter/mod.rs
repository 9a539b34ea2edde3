//! Filters over the neighbourhood of each element.
