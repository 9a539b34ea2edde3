//! From stored bytes to decoded blocks, and back.

pub(crate) mod image;
pub(crate) mod tiff;
