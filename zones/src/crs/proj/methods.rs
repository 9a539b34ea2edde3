//! GeoTIFF's projection methods in the terms of the EPSG registry, with the keys that GDAL uses for them.

use serde_json::{Value, json};

use super::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Angle,
    /// An angle that GDAL keeps in degrees, whatever the unit of the others.
    Bearing,
    Length,
    Scale,
}
use Measure::*;

/// A parameter of the registry.
#[derive(Clone, Copy)]
pub struct Term {
    pub code: u32,
    pub name: &'static str,
    pub measure: Measure,
    /// The keys that may hold it. Writers mix them up.
    pub keys: &'static [u16],
}

pub struct Method {
    /// The value of the key that names the method.
    pub number: u16,
    /// 0 for one that only PROJ lists.
    pub code: u32,
    pub name: &'static str,
    /// Each with the key that it is written to, and first looked for in.
    pub terms: &'static [(Term, u16)],
}

impl Method {
    pub fn to_json(&self) -> Value {
        match self.code {
            0 => json!({"name": self.name}),
            code => json!({"name": self.name, "id": {"authority": "EPSG", "code": code}}),
        }
    }

    pub fn is(&self, method: &Value) -> bool {
        json::epsg(method) == Some(self.code) || method["name"] == self.name
    }
}

const fn term(code: u32, name: &'static str, measure: Measure, keys: &'static [u16]) -> Term {
    Term { code, name, measure, keys }
}

pub const FIRST_PARALLEL_KEY: u16 = 3078;
pub const LATITUDE_KEYS: &[u16] = &[3081, 3085, 3089];
pub const SCALE_KEYS: &[u16] = &[3092, 3093];
const LONGITUDE_KEYS: &[u16] = &[3080, 3084, 3088, 3095];
const EASTING_KEYS: &[u16] = &[3082, 3090, 3086];
const NORTHING_KEYS: &[u16] = &[3083, 3091, 3087];

const LATITUDE: Term = term(8801, "Latitude of natural origin", Angle, LATITUDE_KEYS);
const LONGITUDE: Term = term(8802, "Longitude of natural origin", Angle, LONGITUDE_KEYS);
const SCALE: Term = term(8805, "Scale factor at natural origin", Scale, SCALE_KEYS);
const EASTING: (Term, u16) = (term(8806, "False easting", Length, EASTING_KEYS), 3082);
const NORTHING: (Term, u16) = (term(8807, "False northing", Length, NORTHING_KEYS), 3083);
const CENTRE_LATITUDE: (Term, u16) = (term(8811, "Latitude of projection centre", Angle, LATITUDE_KEYS), 3089);
const CENTRE_LONGITUDE: (Term, u16) = (term(8812, "Longitude of projection centre", Angle, LONGITUDE_KEYS), 3088);
const AZIMUTH: (Term, u16) = (term(8813, "Azimuth at projection centre", Bearing, &[]), 3094);
/// Files from before its key was defined leave it equal to the azimuth.
const SKEW: (Term, u16) = (term(8814, "Angle from Rectified to Skew Grid", Bearing, &[3094]), 3096);
const CENTRE_SCALE: (Term, u16) = (term(8815, "Scale factor at projection centre", Scale, SCALE_KEYS), 3093);
const CENTRE_EASTING: (Term, u16) = (term(8816, "Easting at projection centre", Length, EASTING_KEYS), 3082);
const CENTRE_NORTHING: (Term, u16) = (term(8817, "Northing at projection centre", Length, NORTHING_KEYS), 3083);
const FALSE_LATITUDE: Term = term(8821, "Latitude of false origin", Angle, LATITUDE_KEYS);
const FALSE_LONGITUDE: Term = term(8822, "Longitude of false origin", Angle, LONGITUDE_KEYS);
const FIRST_PARALLEL: (Term, u16) = (term(8823, "Latitude of 1st standard parallel", Angle, &[]), FIRST_PARALLEL_KEY);
const SECOND_PARALLEL: (Term, u16) = (term(8824, "Latitude of 2nd standard parallel", Angle, &[]), 3079);
const FALSE_EASTING: Term = term(8826, "Easting at false origin", Length, EASTING_KEYS);
const FALSE_NORTHING: Term = term(8827, "Northing at false origin", Length, NORTHING_KEYS);
const POLAR_PARALLEL: (Term, u16) = (term(8832, "Latitude of standard parallel", Angle, LATITUDE_KEYS), 3081);
const POLAR_LONGITUDE: (Term, u16) = (term(8833, "Longitude of origin", Angle, LONGITUDE_KEYS), 3095);

type Terms = &'static [(Term, u16)];
const ORIGIN: Terms = &[(LATITUDE, 3081), (LONGITUDE, 3080), EASTING, NORTHING];
const SCALED_ORIGIN: Terms = &[(LATITUDE, 3081), (LONGITUDE, 3080), (SCALE, 3092), EASTING, NORTHING];
const CENTRE: Terms = &[(LATITUDE, 3089), (LONGITUDE, 3088), EASTING, NORTHING];
const MERIDIAN: Terms = &[(LONGITUDE, 3088), EASTING, NORTHING];
const CYLINDER: Terms = &[FIRST_PARALLEL, (LONGITUDE, 3080), EASTING, NORTHING];
const CONE: Terms = &[
    (FALSE_LATITUDE, 3081),
    (FALSE_LONGITUDE, 3080),
    FIRST_PARALLEL,
    SECOND_PARALLEL,
    (FALSE_EASTING, 3082),
    (FALSE_NORTHING, 3083),
];
const LAMBERT_CONE: Terms = &[
    (FALSE_LATITUDE, 3085),
    (FALSE_LONGITUDE, 3084),
    FIRST_PARALLEL,
    SECOND_PARALLEL,
    (FALSE_EASTING, 3086),
    (FALSE_NORTHING, 3087),
];
const HOTINE_A: Terms = &[CENTRE_LATITUDE, CENTRE_LONGITUDE, AZIMUTH, SKEW, CENTRE_SCALE, EASTING, NORTHING];
const HOTINE_B: Terms =
    &[CENTRE_LATITUDE, CENTRE_LONGITUDE, AZIMUTH, SKEW, CENTRE_SCALE, CENTRE_EASTING, CENTRE_NORTHING];
const LABORDE: Terms = &[CENTRE_LATITUDE, CENTRE_LONGITUDE, AZIMUTH, CENTRE_SCALE, EASTING, NORTHING];
const STEREOGRAPHIC: Terms = &[(LATITUDE, 3089), (LONGITUDE, 3088), (SCALE, 3092), EASTING, NORTHING];
const POLAR_A: Terms = &[(LATITUDE, 3081), (LONGITUDE, 3095), (SCALE, 3092), EASTING, NORTHING];
const POLAR_B: Terms = &[POLAR_PARALLEL, POLAR_LONGITUDE, EASTING, NORTHING];
const EQUIRECTANGULAR: Terms = &[FIRST_PARALLEL, (LATITUDE, 3089), (LONGITUDE, 3088), EASTING, NORTHING];

pub const MERCATOR: u16 = 7;
pub const POLAR: u16 = 15;
pub const SOUTH_ORIENTATED: u16 = 27;

const fn method(number: u16, code: u32, name: &'static str, terms: Terms) -> Method {
    Method { number, code, name, terms }
}

pub const MERCATOR_B: Method = method(MERCATOR, 9805, "Mercator (variant B)", CYLINDER);
/// The same, as old writers store it: with the standard parallel for its origin.
pub const OLD_MERCATOR_B: Method =
    Method { terms: &[(FIRST_PARALLEL.0, 3081), (LONGITUDE, 3080), EASTING, NORTHING], ..MERCATOR_B };
/// Only a citation tells it from Mercator's own.
pub const PSEUDO_MERCATOR: Method = method(MERCATOR, 1024, "Popular Visualisation Pseudo Mercator", ORIGIN);
pub const POLAR_STEREOGRAPHIC_B: Method = method(POLAR, 9829, "Polar Stereographic (variant B)", POLAR_B);

/// Where two share a number, the parameters tell the second from the first.
pub const METHODS: &[Method] = &[
    method(1, 9807, "Transverse Mercator", SCALED_ORIGIN),
    method(3, 9812, "Hotine Oblique Mercator (variant A)", HOTINE_A),
    method(4, 9813, "Laborde Oblique Mercator", LABORDE),
    method(MERCATOR, 9804, "Mercator (variant A)", SCALED_ORIGIN),
    MERCATOR_B,
    method(8, 9802, "Lambert Conic Conformal (2SP)", LAMBERT_CONE),
    method(9, 9801, "Lambert Conic Conformal (1SP)", SCALED_ORIGIN),
    method(10, 9820, "Lambert Azimuthal Equal Area", CENTRE),
    method(11, 9822, "Albers Equal Area", CONE),
    method(12, 1125, "Azimuthal Equidistant", CENTRE),
    method(13, 1119, "Equidistant Conic", CONE),
    method(14, 0, "Stereographic", STEREOGRAPHIC),
    method(POLAR, 9810, "Polar Stereographic (variant A)", POLAR_A),
    POLAR_STEREOGRAPHIC_B,
    method(16, 9809, "Oblique Stereographic", SCALED_ORIGIN),
    method(17, 1028, "Equidistant Cylindrical", EQUIRECTANGULAR),
    method(18, 9806, "Cassini-Soldner", ORIGIN),
    method(19, 0, "Gnomonic", CENTRE),
    method(20, 0, "Miller Cylindrical", MERIDIAN),
    method(21, 9840, "Orthographic", CENTRE),
    method(22, 9818, "American Polyconic", ORIGIN),
    method(23, 0, "Robinson", MERIDIAN),
    method(24, 0, "Sinusoidal", MERIDIAN),
    method(25, 0, "Van Der Grinten", MERIDIAN),
    method(26, 9811, "New Zealand Map Grid", ORIGIN),
    method(SOUTH_ORIENTATED, 9808, "Transverse Mercator (South Orientated)", SCALED_ORIGIN),
    method(28, 9835, "Lambert Cylindrical Equal Area", CYLINDER),
    method(9815, 9815, "Hotine Oblique Mercator (variant B)", HOTINE_B),
];
