//! Zones as RFC 7946 wants them.

use super::cut::within_longitudes;
use super::reading::fits;
use super::reproject::Reprojector;
use super::wrap::shifts;
use super::{PixelGrid, describe, unplaceable};
use crate::crs::Conversion;
use crate::geometry::{Bounds, Point, Polygon, map_points, signed_area};
use crate::{Crs, Error, Layer, Result};

const WORLD: Bounds = Bounds { min: [-180.0, -90.0], max: [180.0, 90.0] };
/// Sides are followed as on pixels of this many degrees, which is to about 10 cm.
const PIXEL: f64 = 1e-4;
/// Converted coordinates are rounded to this part of a degree, a tenth of a millimetre.
const STEPS: f64 = 1e9;

impl Layer {
    /// The polygons of each feature in longitude and latitude on WGS 84, cut at the antimeridian, with closed rings,
    /// and with shells anticlockwise and holes clockwise. Zones that name no system are read as they are on `grid`.
    ///
    /// # Errors
    /// [`Error::NotLonLat`] if their system is not known, or cannot be converted.
    #[expect(clippy::type_complexity, reason = "it nests as GeoJSON does")]
    pub fn to_lon_lat(&self, grid: &PixelGrid) -> Result<Vec<Vec<Vec<Vec<[f64; 2]>>>>> {
        let (wgs84, bounds) = (Crs::wgs84(), self.bounds());
        let failure = |zones: String, reason| Error::NotLonLat { zones, reason };
        let reading = (!bounds.is_empty()).then(|| self.reading_on(grid, bounds)).transpose()?;
        let (systems, period) = reading.map_or((None, None), |reading| (reading.systems, reading.period));
        let is_known = systems.is_some() || period.is_some();
        let Some([source, _]) = systems.filter(|[source, _]| !source.is_same_as(&wgs84)) else {
            if !(WORLD.contains(&bounds) || is_known && fits(bounds, 360.0)) {
                return Err(failure("an unnamed system".into(), format!("their coordinates are {}", describe(bounds))));
            }
            return Ok(self.features.iter().map(|feature| conforming(&feature.polygons)).collect());
        };
        let failure = |reason| failure(source.to_string(), reason);
        let globe = PixelGrid::of_globe(PIXEL, 360.0);
        let conversion = Conversion::new(&source, &wgs84).map_err(failure)?;
        let reprojector = Reprojector::new(&conversion, &globe);
        let convert = |(index, polygons): (usize, &[Polygon])| {
            let converted = reprojector.convert(&conversion, polygons).ok_or_else(|| failure(unplaceable(&[index])))?;
            let round = |polygon| map_points(polygon, |point| point.map(|degrees| (degrees * STEPS).round() / STEPS));
            Ok(conforming(&converted.polygons.iter().map(round).collect::<Vec<_>>()))
        };
        self.features.iter().map(|feature| &feature.polygons[..]).enumerate().map(convert).collect()
    }
}

fn conforming(polygons: &[Polygon]) -> Vec<Polygon> {
    let mut conforming = Vec::new();
    let has_three_corners = |ring: &Vec<Point>| ring.len() >= 3 + usize::from(ring.first() == ring.last());
    for polygon in polygons.iter().filter(|polygon| polygon.first().is_some_and(has_three_corners)) {
        for shift in shifts(Bounds::of(polygon.iter().flatten().copied()), WORLD, Some(360.0)) {
            let mut moved = map_points(polygon, |[x, y]| [x + shift, y.clamp(-90.0, 90.0)]);
            moved.retain(has_three_corners);
            for (index, ring) in moved.iter_mut().enumerate() {
                if ring.first() != ring.last() {
                    ring.push(ring[0]);
                }
                if (signed_area(ring) < 0.0) == (index == 0) {
                    ring.reverse();
                }
            }
            conforming.extend(within_longitudes(moved, WORLD.max[0]));
        }
    }
    conforming
}
