//! The values that a pixel has from its place on the globe.

use treefold::{DynArray, Result};

use super::frame::{Frame, Site};

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Longitude,
    Latitude,
    PixelArea,
}

impl Place {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Longitude, Self::Latitude, Self::PixelArea].into_iter().find(|place| place.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Longitude => "lon",
            Self::Latitude => "lat",
            Self::PixelArea => "pixel_area",
        }
    }

    /// In f64.
    pub fn of(self, frame: &Frame, site: &Site) -> Result<DynArray> {
        let (ground, size) = (site.ground(), frame.pixel.map(|pixels| pixels as f64));
        let [values] = match self {
            Self::Longitude => site.tabulate(frame, ground.longitudes_vary(), |at| [ground.longitude(at)]),
            Self::Latitude => site.tabulate(frame, ground.latitudes_vary(), |at| [ground.latitude_in_degrees(at)]),
            Self::PixelArea => site.tabulate(frame, ground.latitudes_vary(), |at| [ground.area(at, size)]),
        }?;
        values.broadcast_to(frame.area.shape())
    }
}
