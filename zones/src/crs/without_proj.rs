//! What a build without PROJ knows of a system: whether another is written alike, and mostly whether it is in degrees.

use super::geo_keys::{LINEAR_UNIT, LINEAR_UNIT_SIZE};
use super::{Axes, Crs, Name, WGS84};
use crate::geometry::{Bounds, Point};

const METRE: u16 = 9001;

#[derive(Debug)]
pub(super) struct System {
    pub title: Option<String>,
    pub epsg: Option<u32>,
    pub axes: Axes,
}

impl System {
    pub fn new(name: &Name) -> Result<Self, String> {
        let (epsg, is_geographic) = match name {
            Name::Epsg(code) => (Some(*code), *code == WGS84),
            Name::Text(text) => (None, text.starts_with("GEOG") || text.contains("proj=longlat")),
            Name::Keys(keys) => {
                // A stated unit may not be the code's own, which only PROJ could tell.
                let is_plain = keys.code(LINEAR_UNIT).is_none_or(|unit| unit == METRE);
                let code = keys.system_code().filter(|_| is_plain && keys.number(LINEAR_UNIT_SIZE).is_none());
                (code.map(u32::from), keys.is_geographic())
            }
        };
        let axes = if is_geographic {
            Axes::Angles { full_turn: 360.0 }
        } else {
            Axes::Lengths { metres: 1.0, circumference: None }
        };
        Ok(Self { title: None, epsg, axes })
    }

    pub fn geographic(&self) -> Option<String> {
        None
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.epsg.is_some() && self.epsg == other.epsg
    }
}

/// There never is one.
pub(crate) struct Conversion {
    pub source: Axes,
    pub target: Axes,
    pub keeps_longitudes: bool,
    pub central_meridian: Option<f64>,
    pub lobes: Vec<Bounds>,
    never: std::convert::Infallible,
}

impl Conversion {
    pub fn new(_: &Crs, _: &Crs) -> Result<Self, String> {
        Err("this build lacks the proj feature, so only equal systems meet".into())
    }

    pub fn forward(&self, _: Point) -> Option<Point> {
        match self.never {}
    }

    pub fn backward(&self, _: Point) -> Option<Point> {
        match self.never {}
    }

    pub fn changes_nothing(&self) -> bool {
        match self.never {}
    }

    pub fn doubt_at(&self, _: Point, _: f64) -> Option<String> {
        match self.never {}
    }
}
