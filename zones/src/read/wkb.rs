//! Well-known binary geometry, in its ISO and extended forms.

use super::bytes::Bytes;
use crate::geometry::{Polygon, Ring};

const MAX_DEPTH: usize = 32;
/// The byte order, the type and one count.
const LEAST_GEOMETRY_BYTES: usize = 9;
const EXTENDED_Z: u32 = 1 << 31;
const EXTENDED_M: u32 = 1 << 30;
const EXTENDED_SRID: u32 = 1 << 29;

/// The polygons of a geometry. Points and lines are passed over.
pub(super) fn polygons(bytes: &mut Bytes) -> Result<Vec<Polygon>, String> {
    let mut polygons = Vec::new();
    collect(bytes, MAX_DEPTH, &mut polygons)?;
    Ok(polygons)
}

fn collect(bytes: &mut Bytes, depth_left: usize, polygons: &mut Vec<Polygon>) -> Result<(), String> {
    let depth_left = depth_left.checked_sub(1).ok_or_else(|| format!("collections nest more than {MAX_DEPTH} deep"))?;
    bytes.big_endian = bytes.u8()? == 0;
    let code = bytes.u32()?;
    if code & EXTENDED_SRID != 0 {
        bytes.u32()?;
    }
    let iso = code & !(EXTENDED_Z | EXTENDED_M | EXTENDED_SRID);
    let extra_ordinates = match iso / 1000 {
        0 => (code & (EXTENDED_Z | EXTENDED_M)).count_ones() as usize,
        1 | 2 => 1,
        3 => 2,
        _ => return Err(format!("{code} is not a geometry type")),
    };
    let point_bytes = 8 * (2 + extra_ordinates);
    match iso % 1000 {
        1 => drop(bytes.take(point_bytes)?),
        2 => drop(ring(bytes, point_bytes)?),
        3 => {
            let rings = bytes.count("rings", 4)?;
            polygons.push((0..rings).map(|_| ring(bytes, point_bytes)).collect::<Result<_, _>>()?);
        }
        // The Multi types, GeometryCollection and MultiSurface.
        4..=7 | 12 => {
            for _ in 0..bytes.count("members", LEAST_GEOMETRY_BYTES)? {
                collect(bytes, depth_left, polygons)?;
            }
        }
        _ => return Err(format!("geometry of type {iso} is not read. Convert it with ogr2ogr -nlt CONVERT_TO_LINEAR")),
    }
    Ok(())
}

fn ring(bytes: &mut Bytes, point_bytes: usize) -> Result<Ring, String> {
    let count = bytes.count("points", point_bytes)?;
    let mut ring = Vec::with_capacity(count);
    for _ in 0..count {
        ring.push([bytes.f64()?, bytes.f64()?]);
        bytes.take(point_bytes - 16)?;
    }
    Ok(ring)
}
