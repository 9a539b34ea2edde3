//! The keys and codes of a GeoTIFF, with those that only PROJ can make sense of.

pub(super) use crate::crs::geo_keys::*;

pub const PRIME_MERIDIAN: u16 = 2051;
pub const ANGULAR_UNIT: u16 = 2054;
pub const ANGULAR_UNIT_SIZE: u16 = 2055;
pub const SEMI_MINOR: u16 = 2058;
pub const INVERSE_FLATTENING: u16 = 2059;
pub const PRIME_MERIDIAN_LONGITUDE: u16 = 2061;
pub const TO_WGS84: u16 = 2062;
pub const VERTICAL_CRS: u16 = 4096;
pub const MODEL_PROJECTED: u16 = 1;
