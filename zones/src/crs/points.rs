//! Single points, brought onto the globe.

use std::sync::{Mutex, PoisonError};

use super::{Conversion, Crs};
use crate::geometry::Point;
use crate::{Error, Result};

/// The metres by which a point of the globe may miss its place on the way there and back.
const ROUND_TRIP: f64 = 500.0;

impl Crs {
    /// A function that gives the longitude and latitude of a point, in degrees on WGS 84. A point off the globe, as in
    /// the corner of a world map, has none. Threads can share the function.
    ///
    /// ```
    /// let to_lon_lat = "ESRI:54009".parse::<treefold_zones::Crs>()?.to_lon_lat()?;
    /// assert_eq!(to_lon_lat([0.0, 0.0]), Some([0.0, 0.0]));
    /// assert_eq!(to_lon_lat([17e6, 8e6]), None);
    /// # Ok::<(), treefold_zones::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Crs`] if the system is not understood, or is not on the Earth.
    pub fn to_lon_lat(&self) -> Result<impl Fn([f64; 2]) -> Option<[f64; 2]> + Send + Sync + use<>> {
        let (source, target) = (self.clone(), Self::wgs84());
        let first =
            Conversion::new(&source, &target).map_err(|reason| Error::Crs { text: self.to_string(), reason })?;
        let idle = Mutex::new(vec![first]);
        Ok(move |point| {
            let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
            // A thread that cannot make its own gets that of another in the end.
            let conversion = loop {
                let kept = idle().pop();
                if let Some(conversion) = kept.or_else(|| Conversion::new(&source, &target).ok()) {
                    break conversion;
                }
            };
            let degrees = on_globe(&conversion, point);
            idle().push(conversion);
            degrees
        })
    }
}

/// Many projections take a point beyond their rim round the globe, which only the way back shows.
fn on_globe(conversion: &Conversion, point: Point) -> Option<Point> {
    let degrees = conversion.forward(point)?;
    let back = conversion.backward(degrees)?;
    let across = back[0] - point[0];
    let across = conversion.source.period().map_or(across, |period| across - period * (across / period).round());
    (across.hypot(back[1] - point[1]) * conversion.source.metres() <= ROUND_TRIP).then_some(degrees)
}
