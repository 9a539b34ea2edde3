//! The inverse of a projection, point by point. Points are kept in three dimensions, where neither a pole nor the
//! antimeridian is special.

use std::fmt;

use super::ellipsoid::Ellipsoid;
use crate::{Crs, Transform};

/// The metres on the map over which a derivative is taken.
const STEP: f64 = 1.0;
/// The differences to both sides of a point are this near in length, unless the map is torn between them.
const EVENNESS: f64 = 0.5;

/// Metres from the Earth's centre, or NaN off the globe.
pub(super) type Point = [f64; 3];

type ToLonLat = Box<dyn Fn([f64; 2]) -> Option<[f64; 2]> + Send + Sync>;

/// From the pixel positions of a grid onto the globe.
pub(super) struct Projection {
    to_lon_lat: ToLonLat,
    transform: Transform,
    /// The metres on the map from one column to the next, and from one row to the next.
    pub pixel: [f64; 2],
}

impl Projection {
    /// The coordinates are in units of about so many metres.
    pub fn new(transform: Transform, crs: &Crs, metres: f64) -> Result<Self, String> {
        let [_, a, b, _, c, d] = transform.to_gdal();
        Ok(Self { to_lon_lat: to_lon_lat(crs)?, transform, pixel: [a.hypot(c) * metres, b.hypot(d) * metres] })
    }

    pub fn point(&self, [column, row]: [f64; 2]) -> Point {
        let degrees = (self.to_lon_lat)(self.transform.apply(column, row)).unwrap_or([f64::NAN; 2]);
        let [(east, front), (north, out)] = degrees.map(|angle| angle.to_radians().sin_cos());
        Ellipsoid::WGS84.point_facing([out * front, out * east, north])
    }

    /// How that point moves with the column, and with the row.
    pub fn tangents(&self, position: [f64; 2]) -> [Point; 2] {
        let here = self.point(position);
        if here[0].is_nan() {
            return [here; 2];
        }
        [0, 1].map(|along| {
            let [ahead, behind] = [STEP, -STEP].map(|metres| {
                let (mut beside, pixels) = (position, metres / self.pixel[along]);
                beside[along] += pixels;
                let there = self.point(beside);
                [0, 1, 2].map(|axis| (there[axis] - here[axis]) / pixels)
            });
            match [ahead, behind].map(|[x, y, z]| (x * x + y * y + z * z).sqrt()) {
                [a, b] if (a - b).abs() <= EVENNESS * a => [0, 1, 2].map(|axis| 0.5 * (ahead[axis] + behind[axis])),
                // The other side lies across a tear, or off the globe.
                [a, b] if a < b || b.is_nan() => ahead,
                _ => behind,
            }
        })
    }
}

impl fmt::Debug for Projection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Projection").field("transform", &self.transform).finish_non_exhaustive()
    }
}

#[cfg(feature = "proj")]
fn to_lon_lat(crs: &Crs) -> Result<ToLonLat, String> {
    match crs.interpreted().to_lon_lat() {
        Ok(convert) => Ok(Box::new(convert)),
        Err(treefold_zones::Error::Crs { reason, .. }) => Err(reason),
        Err(error) => Err(error.to_string()),
    }
}

#[cfg(not(feature = "proj"))]
fn to_lon_lat(_: &Crs) -> Result<ToLonLat, String> {
    Err("this build lacks the proj feature".to_owned())
}
