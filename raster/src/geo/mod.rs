//! Where pixels lie on the map.

#[cfg(feature = "threads")]
pub(crate) mod area;
#[cfg(feature = "threads")]
pub(crate) mod bbox;
pub(crate) mod crs;
pub(crate) mod grid;
#[cfg(feature = "threads")]
pub(crate) mod ground;
#[cfg(feature = "threads")]
pub(crate) mod lengths;
