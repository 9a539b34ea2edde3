//! Moves points between two systems, with proj4rs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proj4rs::Proj;
use proj4rs::transform::transform;

use super::datum::Shift;
use super::{Crs, Definition};
use crate::geometry::Point;

/// One end of a conversion.
pub(crate) struct System {
    proj: Proj,
    /// Longitude and latitude on the same datum and meridian.
    base: Proj,
    /// If the coordinates are longitude and latitude.
    degrees_per_unit: Option<f64>,
}

impl System {
    fn new(definition: &Definition, shift: Option<Shift>) -> Result<Self, String> {
        let Definition { datum, prime_meridian, projection, unit } = definition;
        let (major, minor) = (datum.ellipsoid.major, datum.ellipsoid.minor);
        if !(*unit > 0.0 && unit.is_finite()) {
            return Err(format!("{unit} is not the size of a unit"));
        }
        if major != minor && projection.as_ref().is_some_and(|text| text.contains("proj=eqc")) {
            return Err("programs differ by up to 20 km on the equirectangular projection of an ellipsoid".into());
        }
        let mut frame = format!("+a={major} +b={minor} +pm={prime_meridian}");
        if let Some(shift) = shift {
            frame += &format!(" +towgs84={}", shift.map(|parameter| parameter.to_string()).join(","));
        }
        let build = |text: String| parse_proj(&text).map_err(|error| format!("{error} in \"{text}\""));
        let base = build(format!("+proj=longlat {frame}"))?;
        Ok(match projection {
            None => Self { proj: base.clone(), base, degrees_per_unit: Some(*unit) },
            Some(text) => {
                Self { proj: build(format!("{text} {frame} +to_meter={unit}"))?, base, degrees_per_unit: None }
            }
        })
    }

    /// The length of a parallel in units of x, if the coordinates are longitude and latitude.
    pub fn full_turn(&self) -> Option<f64> {
        self.degrees_per_unit.map(|degrees| 360.0 / degrees)
    }

    /// The longitude from Greenwich, as a share of a full turn, opposite which a projection cuts the globe.
    pub fn central_meridian(&self) -> f64 {
        (self.proj.longitude_of_origin() + self.proj.from_greenwich()) / std::f64::consts::TAU
    }

    /// The longitude from Greenwich at which x is 0, as a share of a full turn.
    pub fn prime_meridian(&self) -> f64 {
        self.proj.from_greenwich() / std::f64::consts::TAU
    }

    /// What proj4rs takes for one unit: radians, or the unit itself.
    fn scale(&self) -> f64 {
        self.degrees_per_unit.map_or(1.0, f64::to_radians)
    }
}

/// The way from the system of the zones to that of the raster, and back.
pub(crate) struct Conversion {
    pub source: System,
    pub target: System,
    /// What was assumed about the datums.
    pub warning: Option<String>,
}

impl Conversion {
    pub fn new(source: &Crs, target: &Crs) -> Result<Self, String> {
        let (source, target) = (source.definition.as_ref()?, target.definition.as_ref()?);
        let passage = source.datum.passage_to(&target.datum)?;
        let [from, to] = passage.shifts.map_or([None; 2], |shifts| shifts.map(Some));
        Ok(Self { source: System::new(source, from)?, target: System::new(target, to)?, warning: passage.warning })
    }

    pub fn forward(&self, point: Point) -> Option<Point> {
        convert(&self.source.proj, &self.target.proj, point.map(|value| value * self.source.scale()))
            .map(|point| point.map(|value| value / self.target.scale()))
    }

    pub fn backward(&self, point: Point) -> Option<Point> {
        convert(&self.target.proj, &self.source.proj, point.map(|value| value * self.target.scale()))
            .map(|point| point.map(|value| value / self.source.scale()))
    }

    /// The coordinates, in the source and in the target, of the place near `point` of the target.
    ///
    /// Both come from forward formulas, so the error of an iterated inverse does not set equal systems apart.
    pub fn in_both(&self, point: Point) -> Option<[Point; 2]> {
        let place = convert(&self.target.proj, &self.target.base, point.map(|value| value * self.target.scale()))?;
        let project =
            |system: &System| Some(convert(&self.target.base, &system.proj, place)?.map(|v| v / system.scale()));
        Some([project(&self.source)?, project(&self.target)?])
    }
}

fn convert(from: &Proj, to: &Proj, [x, y]: Point) -> Option<Point> {
    let mut point = (x, y, 0.0);
    without_panics(|| transform(from, to, &mut point)).ok()?;
    (point.0.is_finite() && point.1.is_finite()).then_some([point.0, point.1])
}

pub(super) fn parse_proj(text: &str) -> Result<Proj, String> {
    without_panics(|| Proj::from_proj_string(text))
}

/// proj4rs gets its parameters and points from users' files.
fn without_panics<T>(call: impl FnOnce() -> proj4rs::errors::Result<T>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(call)).map_err(|_| "the projection library gave up")?;
    outcome.map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert_eq!(without_panics::<()>(|| panic!("out of range")).unwrap_err(), "the projection library gave up");
    }
}
