//! What the pixels of a grid measure on the ground, and where on the globe they lie.

mod ellipsoid;
mod lattice;
mod projection;
mod units;

use std::f64::consts::{FRAC_PI_2, TAU};
use std::sync::OnceLock;

use self::ellipsoid::Ellipsoid;
use self::lattice::Lattice;
use crate::geo::lengths::FOOT;
use crate::{Crs, Grid, Transform};

/// Distances on a map stand for those on the ground, as in gdaldem, unless they are off by more than this share.
const MOST_DISTORTION: f64 = 0.05;
const WEB_MERCATOR: [u32; 4] = [3857, 3785, 900_913, 102_100];

/// The metres to the east and to the north of a step to the next column, and of one to the next row. North is where y
/// grows.
pub(crate) type Steps = [[f64; 2]; 2];

/// Positions are in the columns and rows of its grid. All that is measured of one off the globe is NaN.
#[derive(Debug)]
pub(crate) struct Ground {
    grid: Grid,
    transform: Transform,
    surface: Surface,
    period: Option<usize>,
    lattice: OnceLock<Result<Lattice, String>>,
    map_unit: OnceLock<Option<f64>>,
}

#[derive(Clone, Copy, Debug)]
enum Surface {
    /// Nothing says what the coordinates are.
    Unknown,
    /// Longitudes and latitudes, in units of so many radians.
    Angles(Ellipsoid, f64),
    WebMercator,
    Projected,
}

impl Ground {
    pub fn of(grid: &Grid) -> Self {
        let surface = match (grid.transform, grid.full_turn(), grid.crs()) {
            (None, ..) | (_, None, None) => Surface::Unknown,
            (_, Some(turn), crs) => Surface::Angles(crs.map_or(Ellipsoid::WGS84, Crs::ellipsoid), TAU / turn),
            // Metres are sometimes labelled as degrees.
            (.., Some(crs)) if crs.full_turn().is_some() => Surface::Unknown,
            (.., Some(crs)) if crs.epsg().is_some_and(|code| WEB_MERCATOR.contains(&code)) => Surface::WebMercator,
            _ => Surface::Projected,
        };
        let transform = grid.transform.unwrap_or(Transform::from_gdal([0.0, 1.0, 0.0, 0.0, 0.0, -1.0]));
        let period = if matches!(surface, Surface::Angles(..)) { grid.period() } else { None };
        Self { grid: grid.clone(), transform, surface, period, lattice: OnceLock::new(), map_unit: OnceLock::new() }
    }

    /// After how many pixels, each so many columns wide, longitudes repeat, if they do after a whole number.
    pub fn period(&self, columns: usize) -> Option<usize> {
        self.period.filter(|period| period.is_multiple_of(columns)).map(|period| period / columns)
    }

    /// Why pixels have no [size](Self::steps), if they have none.
    pub fn check_steps(&self) -> Result<(), String> {
        let [_, a, b, _, c, d] = self.transform.to_gdal();
        match self.grid.unwarped() {
            Some(means) => Err(format!("only {means} place the raster; warp it first, as with gdalwarp")),
            None if (a * d - b * c).is_normal() => Ok(()),
            None => Err("its pixels have no area".to_owned()),
        }
    }

    /// Why pixels have no [place on the globe](Self::longitude) and no [area](Self::area), if they have none.
    pub fn check_globe(&self) -> Result<(), String> {
        self.check_steps()?;
        match self.surface {
            Surface::Unknown if self.grid.transform.is_none() => Err("the raster is not georeferenced".to_owned()),
            Surface::Unknown if self.grid.crs.is_none() => Err("the raster has no CRS".to_owned()),
            Surface::Unknown => Err("its CRS is in degrees, but its coordinates cannot be".to_owned()),
            Surface::Projected => self.lattice().map(drop).map_err(str::to_owned),
            _ => Ok(()),
        }
    }

    /// As [`Self::check_globe`], which also takes degrees that are not those of Greenwich and the true poles.
    pub fn check_meridians(&self) -> Result<(), String> {
        self.check_globe()?;
        match (self.surface, self.grid.crs()) {
            (Surface::Angles(..), Some(crs)) if crs.has_own_meridians() => {
                Err("its degrees have a prime meridian or a pole of their own; warp it first, as with gdalwarp".into())
            }
            _ => Ok(()),
        }
    }

    /// What is assumed about the size of pixels, and might be wrong.
    pub fn doubt(&self) -> Option<&'static str> {
        match self.surface {
            Surface::Unknown if self.grid.transform.is_none() => {
                Some("the raster is not georeferenced, so a pixel is one unit of height wide, and the top is north")
            }
            Surface::Unknown if self.grid.crs.is_some() || self.grid.stays_within([360.0, 90.0]) => {
                Some("the raster has no CRS that fits it, so x and y are taken to be in the unit of its heights")
            }
            Surface::Projected if !self.is_utm() && self.lattice().is_err() => Some(match self.crs().stated_unit() {
                Some(_) => "the distortion of the map is not known, so its distances are taken to be true",
                None => "the unit and the distortion of the map are not known, so x and y are taken to be true metres",
            }),
            _ => None,
        }
    }

    /// Whether steps are in metres, and not in the unit of heights, whichever that is.
    pub fn is_measured(&self) -> bool {
        !matches!(self.surface, Surface::Unknown)
    }

    /// Whether x and y are lengths in another unit than the metre.
    pub fn has_other_unit(&self) -> bool {
        matches!(self.surface, Surface::Projected) && self.map_unit().is_some_and(|metres| metres != 1.0)
    }

    /// Whether columns run due east or west, and rows due north or south.
    pub fn is_upright(&self) -> bool {
        !(self.transform.is_rotated() || self.steps_vary()[0])
    }

    /// Whether steps change with the column, and with the row.
    pub fn steps_vary(&self) -> [bool; 2] {
        match self.surface {
            Surface::Unknown => [false; 2],
            Surface::Projected => [self.map_unit().is_none(); 2],
            _ => self.latitudes_vary(),
        }
    }

    /// As [`Self::steps_vary`]. Areas change as latitudes do.
    pub fn latitudes_vary(&self) -> [bool; 2] {
        [matches!(self.surface, Surface::Projected) || self.transform.is_rotated(), true]
    }

    /// As [`Self::steps_vary`].
    pub fn longitudes_vary(&self) -> [bool; 2] {
        [true, self.latitudes_vary()[0]]
    }

    pub fn steps(&self, position: [f64; 2]) -> Steps {
        let [east, north] = match self.surface {
            Surface::Unknown => [1.0; 2],
            Surface::Angles(ellipsoid, unit) => ellipsoid.lengths_at(self.latitude(position)).map(|it| it * unit),
            Surface::WebMercator => {
                let latitude = self.latitude(position);
                let [east, north] = Ellipsoid::WGS84.lengths_at(latitude).map(|it| it / Ellipsoid::WGS84.radius);
                [east, north * latitude.cos()]
            }
            Surface::Projected => match (self.map_unit(), self.lattice.get()) {
                (None, Some(Ok(lattice))) => return self.true_steps(lattice, position),
                (metres, _) => [metres.unwrap_or(1.0); 2],
            },
        };
        let [_, a, b, _, c, d] = self.transform.to_gdal();
        [[a * east, c * north], [b * east, d * north]]
    }

    /// From -180° to 180°.
    pub fn longitude(&self, position: [f64; 2]) -> f64 {
        let x = self.transform.apply(position[0], position[1])[0];
        let degrees = match self.surface {
            Surface::Angles(_, unit) => x * (unit / 1f64.to_radians()),
            Surface::WebMercator => (x / Ellipsoid::WGS84.radius).to_degrees(),
            _ => self.lattice().map(|it| it.point(position)).map_or(f64::NAN, |[x, y, _]| y.atan2(x).to_degrees()),
        };
        if degrees.abs() <= 180.0 { degrees } else { degrees - 360.0 * (degrees / 360.0).round() }
    }

    /// In degrees.
    pub fn latitude_in_degrees(&self, position: [f64; 2]) -> f64 {
        match self.surface {
            // A round number stays one.
            Surface::Angles(_, unit) => self.transform.apply(position[0], position[1])[1] * (unit / 1f64.to_radians()),
            _ => self.latitude(position).to_degrees(),
        }
    }

    /// The square metres on the ellipsoid of so many columns and rows around a position.
    pub fn area(&self, [column, row]: [f64; 2], [columns, rows]: [f64; 2]) -> f64 {
        let (ellipsoid, radians) = match self.surface {
            Surface::Angles(ellipsoid, unit) if !self.transform.is_rotated() => (ellipsoid, unit),
            Surface::WebMercator if !self.transform.is_rotated() => (Ellipsoid::WGS84, 1.0 / Ellipsoid::WGS84.radius),
            _ => {
                let [[a, c], [b, d]] = match self.lattice.get() {
                    Some(Ok(lattice)) => self.true_steps(lattice, [column, row]),
                    _ => self.steps([column, row]),
                };
                return (a * d - b * c).abs() * columns * rows;
            }
        };
        let [top, bottom] = [-0.5, 0.5].map(|side| ellipsoid.area_below(self.latitude([column, row + side * rows])));
        ((top - bottom) * self.transform.to_gdal()[1] * radians * columns).abs()
    }

    fn latitude(&self, position: [f64; 2]) -> f64 {
        let y = self.transform.apply(position[0], position[1])[1];
        match self.surface {
            Surface::Angles(_, unit) => (y * unit).clamp(-FRAC_PI_2, FRAC_PI_2),
            Surface::WebMercator => (y / Ellipsoid::WGS84.radius).sinh().atan(),
            _ => self.lattice().map_or(f64::NAN, |lattice| Ellipsoid::WGS84.latitude_of(lattice.point(position))),
        }
    }

    fn crs(&self) -> &Crs {
        self.grid.crs().expect("a projected grid has a CRS")
    }

    fn lattice(&self) -> Result<&Lattice, &str> {
        let new = || Lattice::new(&self.grid, self.crs(), self.crs().stated_unit().unwrap_or(1.0));
        self.lattice.get_or_init(new).as_ref().map_err(String::as_str)
    }

    fn is_utm(&self) -> bool {
        matches!(self.crs().epsg(), Some(32601..=32660 | 32701..=32760))
    }

    /// The metres in a unit of a projected grid, unless its map is too distorted for any one number.
    fn map_unit(&self) -> Option<f64> {
        *self.map_unit.get_or_init(|| {
            let stated = self.crs().stated_unit();
            // The most common maps are known to be true, and need not wait for PROJ.
            let Some(lattice) = (!self.is_utm()).then(|| self.lattice().ok()).flatten() else {
                return stated.or(Some(1.0));
            };
            let [_, a, b, _, c, d] = self.transform.to_gdal();
            let is_true = |metres: &f64| {
                lattice.positions().all(|position| {
                    let mut steps = self.true_steps(lattice, position).into_iter().zip([[a, c], [b, d]]);
                    steps.all(|([east, north], [x, y])| {
                        (east / metres - x).hypot(north / metres - y) <= MOST_DISTORTION * x.hypot(y)
                    })
                })
            };
            stated.map_or(vec![1.0, FOOT], |metres| vec![metres]).into_iter().find(is_true)
        })
    }

    fn true_steps(&self, lattice: &Lattice, position: [f64; 2]) -> Steps {
        let dot = |u: [f64; 3], v: [f64; 3]| u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
        let ([across, down], [_, a, b, _, c, d]) = (lattice.tangents(position), self.transform.to_gdal());
        let along = |of_across: f64, of_down: f64| {
            std::array::from_fn(|axis| (of_across * across[axis] + of_down * down[axis]) / (a * d - b * c))
        };
        let (x, y) = (along(d, -c), along(-b, a));
        let length_of_y = dot(y, y).sqrt();
        let north_of_x = dot(x, y) / length_of_y;
        let east_of_x = (dot(x, x) - north_of_x * north_of_x).sqrt();
        [[a, c], [b, d]].map(|[x, y]| [x * east_of_x, x * north_of_x + y * length_of_y])
    }
}
