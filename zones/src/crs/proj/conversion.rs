//! Moves points between two systems. For each point PROJ takes the most accurate operation that is valid there.

use std::f64::consts::TAU;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::ffi::Transformer;
use super::json;
use crate::crs::{Axes, Crs};
use crate::geometry::{Bounds, Point};

/// Finding the operations takes many milliseconds, so this many finds are kept for later files and other threads.
const MOST_IDLE: usize = 32;
/// A shift that is good to this many metres is as good as WGS 84 itself.
const GOOD_SHIFT: f64 = 2.0;
const EARTH_RADII: std::ops::Range<f64> = 6.35e6..6.39e6;
/// The meridians, in degrees from the central one, that bound the lobes of Goode's homolosine: north, then south.
const HOMOLOSINE_CUTS: [&[f64]; 2] = [&[-180.0, -40.0, 180.0], &[-180.0, -100.0, -20.0, 80.0, 180.0]];
const OCEANIC_HOMOLOSINE_CUTS: [&[f64]; 2] = [&[-180.0, -90.0, 60.0, 180.0], &[-180.0, -60.0, 90.0, 180.0]];

struct Found {
    ends: [Value; 2],
    /// One, or two that meet in WGS 84.
    legs: Vec<Leg>,
}

struct Leg {
    transformer: Transformer,
    ends_on_a_sphere: bool,
}

impl Found {
    fn new(ends: [Value; 2]) -> Result<Self, String> {
        let mut files = ends.iter().flat_map(|end| json::parameters(&end["transformation"])).map(|it| &it["value"]);
        if let Some(grid) = files.find(|file| file.as_str().is_some_and(|name| name.trim_start_matches('@') != "null"))
        {
            return Err(format!("one of them needs the grid {grid}, and no grids are used"));
        }
        // Maps on a sphere, such as MODIS's, take the longitudes and latitudes of WGS 84 as they are. Left to itself,
        // PROJ would give them those of any other datum too.
        let wgs84 = Crs::wgs84();
        let hub = &wgs84.system()?.json;
        let is_elsewhere = |end| !is_on_a_sphere(end) && json::datum_name(json::unbound(end)) != json::datum_name(hub);
        let needs_hub = ends.iter().any(is_on_a_sphere) && ends.iter().any(is_elsewhere);
        let stops = if needs_hub { vec![&ends[0], hub, &ends[1]] } else { vec![&ends[0], &ends[1]] };
        let leg = |pair: &[&Value]| {
            let ends_on_a_sphere = pair.iter().any(|end| is_on_a_sphere(end));
            Ok::<_, String>(Leg { transformer: Transformer::new(pair[0], pair[1])?, ends_on_a_sphere })
        };
        Ok(Self { legs: stops.windows(2).map(leg).collect::<Result<_, _>>()?, ends })
    }
}

fn idle() -> MutexGuard<'static, Vec<Found>> {
    static IDLE: Mutex<Vec<Found>> = Mutex::new(Vec::new());
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The way from the system of the zones to that of the raster, and back. Each thread needs its own.
pub(crate) struct Conversion {
    pub source: Axes,
    pub target: Axes,
    /// Whether both are longitudes and latitudes about the true poles.
    pub keeps_longitudes: bool,
    /// The longitude of the source opposite which the target's projection cuts the globe, if both are known.
    pub central_meridian: Option<f64>,
    /// The pieces into which that projection tears the globe, in turns from the central meridian. Mostly none.
    pub lobes: Vec<Bounds>,
    /// Taken only to be given back.
    found: Option<Found>,
}

impl Conversion {
    pub fn new(source: &Crs, target: &Crs) -> Result<Self, String> {
        let (source, target) = (source.system()?, target.system()?);
        let ends = [source.json.clone(), target.json.clone()];
        let kept = idle().extract_if(.., |found| found.ends == ends).next();
        let found = kept.map_or_else(|| Found::new(ends), Ok)?;
        let [from, to] = [source, target].map(|system| json::unbound(&system.json));
        let is_plain = |crs: &Value| crs.get("conversion").is_none();
        let meridian = longitude_of_origin(to).filter(|_| is_plain(from) && target.axes.full_turn().is_none());
        let in_turns =
            meridian.map(|meridian| (meridian + json::prime_meridian(to) - json::prime_meridian(from)) / TAU);
        Ok(Self {
            source: source.axes,
            target: target.axes,
            keeps_longitudes: is_plain(from) && is_plain(to),
            central_meridian: in_turns.zip(source.axes.full_turn()).map(|(turns, turn)| turns * turn),
            lobes: lobes(to),
            found: Some(found),
        })
    }

    fn legs(&self) -> &[Leg] {
        self.found.as_ref().map_or(&[], |found| &found.legs)
    }

    pub fn forward(&self, point: Point) -> Option<Point> {
        self.legs().iter().try_fold(point, |point, leg| leg.transformer.forward(point))
    }

    pub fn backward(&self, point: Point) -> Option<Point> {
        self.legs().iter().try_rfold(point, |point, leg| leg.transformer.backward(point))
    }

    pub fn changes_nothing(&self) -> bool {
        self.legs().iter().all(|leg| leg.transformer.changes_nothing())
    }

    /// What the registry leaves open about the shift between the datums at a point of the source, if that shows on
    /// pixels of so many metres.
    pub fn doubt_at(&self, point: Point, pixel: f64) -> Option<String> {
        let Found { ends, legs } = self.found.as_ref()?;
        self.forward(point)?;
        let operation = legs.iter().find(|leg| !leg.ends_on_a_sphere)?.transformer.last_operation()?;
        let [ours, theirs] = ends.each_ref().map(|end| &json::datum(json::unbound(end))["name"]);
        match operation.accuracy() {
            _ if operation.is_ballpark() => Some(format!(
                "no shift is known here between the datums {ours} of the zones and {theirs} of the raster, so they \
                 are taken as equal"
            )),
            metres if metres > pixel.max(GOOD_SHIFT) => Some(format!(
                "the shift between the datums {ours} of the zones and {theirs} of the raster is known to {metres} m, \
                 which is more than a pixel"
            )),
            _ => None,
        }
    }
}

impl Drop for Conversion {
    fn drop(&mut self) {
        let mut idle = idle();
        idle.splice(..0, self.found.take());
        idle.truncate(MOST_IDLE);
    }
}

fn is_on_a_sphere(crs: &Value) -> bool {
    let size = json::ellipsoid(&json::datum(crs)["ellipsoid"]);
    size.is_some_and(|[radius, inverse_flattening]| inverse_flattening == 0.0 && EARTH_RADII.contains(&radius))
}

/// In radians from the prime meridian.
pub(super) fn longitude_of_origin(crs: &Value) -> Option<f64> {
    let is_it = |name: &str| name == "lon_0" || name.starts_with("Longitude of") && !name.contains("point");
    let mut parameters = json::parameters(crs.get("conversion")?).iter();
    json::measure(parameters.find(|parameter| parameter["name"].as_str().is_some_and(is_it))?, json::DEGREE)
}

fn lobes(crs: &Value) -> Vec<Bounds> {
    let cuts = match crs["conversion"]["method"]["name"].as_str() {
        Some("Interrupted Goode Homolosine") => HOMOLOSINE_CUTS,
        Some("Interrupted Goode Homolosine Ocean") => OCEANIC_HOMOLOSINE_CUTS,
        _ => return Vec::new(),
    };
    let hemisphere = |(cuts, [south, north]): (&'static [f64], [f64; 2])| {
        cuts.windows(2).map(move |pair| Bounds { min: [pair[0] / 360.0, south], max: [pair[1] / 360.0, north] })
    };
    cuts.into_iter().zip([[0.0, 0.25], [-0.25, 0.0]]).flat_map(hemisphere).collect()
}
