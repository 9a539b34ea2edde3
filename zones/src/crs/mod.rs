//! Coordinate reference systems, as files name them. What a name means is for PROJ to say.

mod geo_keys;
#[cfg_attr(feature = "proj", path = "proj/mod.rs")]
#[cfg_attr(not(feature = "proj"), path = "without_proj.rs")]
mod meaning;
#[cfg(feature = "proj")]
mod points;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

pub use geo_keys::GeoKey;
use geo_keys::GeoKeys;
pub(crate) use meaning::Conversion;
use meaning::System;

use crate::error::excerpt;
use crate::{Error, Result};

const WGS84: u32 = 4326;
/// About the length of the equator, in metres.
const EQUATOR: f64 = 4e7;

/// A coordinate reference system. Coordinates are always easting or longitude first, as the vector formats store them,
/// and heights are dropped. Clones are cheap.
///
/// Parse one from a code such as `EPSG:32633` or `ESRI:54009`, an OGC URN or URL, WKT (1, 2 or ESRI's), PROJJSON or a
/// PROJ string.
///
/// ```
/// let crs: treefold_zones::Crs = "urn:ogc:def:crs:EPSG::32633".parse()?;
/// assert_eq!(crs.epsg(), Some(32633));
/// # Ok::<(), treefold_zones::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Crs {
    name: Arc<Name>,
    /// Looked up when it is first needed. The error says why there is none.
    system: Arc<OnceLock<Result<System, String>>>,
}

#[derive(Debug, PartialEq)]
enum Name {
    Epsg(u32),
    Text(String),
    Keys(GeoKeys),
}

/// What the coordinates of a system measure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Axes {
    /// Longitude and latitude, with so many units in a full turn.
    Angles { full_turn: f64 },
    /// Lengths on a map, in units of so many metres. Around a cylindrical one, x repeats after its circumference.
    Lengths { metres: f64, circumference: Option<f64> },
    /// Lengths on a site that has no place on the globe.
    #[cfg(feature = "proj")]
    Local,
}

impl Axes {
    pub fn full_turn(self) -> Option<f64> {
        if let Self::Angles { full_turn } = self { Some(full_turn) } else { None }
    }

    /// After how many units x repeats.
    pub fn period(self) -> Option<f64> {
        if let Self::Lengths { circumference, .. } = self { circumference } else { self.full_turn() }
    }

    /// Roughly how long one unit is on the ground.
    pub fn metres(self) -> f64 {
        match self {
            Self::Angles { full_turn } => EQUATOR / full_turn,
            Self::Lengths { metres, .. } => metres,
            #[cfg(feature = "proj")]
            Self::Local => 1.0,
        }
    }
}

impl Crs {
    /// The system of an EPSG code. One that PROJ does not know still equals itself.
    pub fn from_epsg(code: u32) -> Self {
        Self::new(Name::Epsg(code))
    }

    /// The system that a file names. Unlike parsing this cannot fail: text that is not understood becomes an error
    /// only if zones must be reprojected from or to it.
    pub fn as_named(text: &str) -> Self {
        let text = text.trim_matches(|character: char| character.is_whitespace() || character == '\0');
        Self::new(code_in(text).map_or_else(|| Name::Text(text.to_owned()), Name::Epsg))
    }

    /// The system that the keys of a GeoTIFF define, each with its number.
    pub fn from_geo_keys(keys: impl IntoIterator<Item = (u16, GeoKey)>) -> Self {
        Self::new(Name::Keys(keys.into_iter().collect()))
    }

    fn new(name: Name) -> Self {
        Self { name: Arc::new(name), system: Arc::default() }
    }

    /// The keys from which GDAL reads this system, by ascending number.
    ///
    /// # Errors
    /// [`Error::Crs`] if the system is not understood.
    #[cfg(feature = "proj")]
    pub fn to_geo_keys(&self) -> Result<Vec<(u16, GeoKey)>> {
        let keys = self.system().and_then(System::to_geo_keys);
        Ok(keys.map_err(|reason| Error::Crs { text: self.to_string(), reason })?.0.into_iter().collect())
    }

    /// The EPSG code, where the system is named by one.
    pub fn epsg(&self) -> Option<u32> {
        match *self.name {
            Name::Epsg(code) => Some(code),
            _ => self.system().ok()?.epsg,
        }
    }

    /// The length of a parallel in units of x, if the coordinates are longitude and latitude.
    pub fn full_turn(&self) -> Option<f64> {
        self.axes()?.full_turn()
    }

    /// Whether the same coordinates are the same place in both, however they are spelled.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let are_equivalent = || self.system().ok().zip(other.system().ok()).is_some_and(|(a, b)| a.is_same_as(b));
        self.name == other.name || are_equivalent()
    }

    pub(crate) fn wgs84() -> Self {
        Self::from_epsg(WGS84)
    }

    /// The longitudes and latitudes that a map is made from.
    pub(crate) fn geographic(&self) -> Option<Self> {
        Some(Self::new(Name::Text(self.system().ok()?.geographic()?)))
    }

    pub(crate) fn is_understood(&self) -> bool {
        self.system().is_ok()
    }

    pub(crate) fn axes(&self) -> Option<Axes> {
        self.system().ok().map(|system| system.axes)
    }

    fn system(&self) -> Result<&System, String> {
        self.system.get_or_init(|| System::new(&self.name)).as_ref().map_err(String::clone)
    }
}

/// The code in `4326`, `EPSG:4326`, `+init=epsg:4326`, `urn:ogc:def:crs:EPSG::4326`, an OGC URL, or a name of CRS84.
fn code_in(text: &str) -> Option<u32> {
    let text = text.to_ascii_lowercase();
    if text.contains(['[', '(', '{', ' ', ',']) || text.matches("epsg").count() > 1 {
        return None;
    }
    let last = text.rsplit([':', '/', '#']).next()?;
    match last {
        "crs84" | "crs84h" | "wgs84" => Some(WGS84),
        _ => last.parse().ok().filter(|_| last == text || text.contains("epsg")),
    }
}

impl FromStr for Crs {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let crs = Self::as_named(text);
        match (&*crs.name, crs.system().err()) {
            (Name::Text(_), Some(reason)) => Err(Error::Crs { text: excerpt(text), reason }),
            _ => Ok(crs),
        }
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = self.system().ok().and_then(|system| system.title.as_deref());
        match (self.epsg(), title, &*self.name) {
            (Some(code), Some(title), _) => write!(f, "EPSG:{code} ({})", excerpt(title)),
            (Some(code), None, _) => write!(f, "EPSG:{code}"),
            (None, Some(title), _) => write!(f, "{:?}", excerpt(title)),
            (None, None, Name::Text(text)) => f.write_str(&excerpt(text)),
            (None, None, _) => f.write_str("a user-defined system"),
        }
    }
}
