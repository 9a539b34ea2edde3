//! The keys of a GeoTIFF, including the systems that have no EPSG code.

use super::datum::{Datum, Ellipsoid, geographic_systems, padded};
use super::method::Parameters;
use super::wkt::Node;
use super::{Crs, Definition, from_wkt};
use crate::error::excerpt;

/// The value of a GeoTIFF key.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum GeoKey<'a> {
    /// A code.
    Short(u16),
    /// Real numbers.
    Doubles(&'a [f64]),
    /// Text.
    Text(&'a str),
}

const MODEL_TYPE: u16 = 1024;
const CITATION: u16 = 1026;
const GEOGRAPHIC_CRS: u16 = 2048;
const GEOGRAPHIC_CITATION: u16 = 2049;
const DATUM: u16 = 2050;
const PRIME_MERIDIAN: u16 = 2051;
const ANGULAR_UNIT: u16 = 2054;
const ELLIPSOID: u16 = 2056;
const SEMI_MAJOR: u16 = 2057;
const SEMI_MINOR: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PRIME_MERIDIAN_LONGITUDE: u16 = 2061;
const TO_WGS84: u16 = 2062;
const PROJECTED_CRS: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const PROJECTION: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const LAST_HORIZONTAL_KEY: u16 = 3096;

const MODEL_PROJECTED: u16 = 1;
const MODEL_GEOGRAPHIC: u16 = 2;
const USER_DEFINED: u16 = 32767;
const GREENWICH: u16 = 8901;
const ESRI_PREFIX: &str = "ESRI PE String = ";

/// The parameters in degrees or without unit. Where several keys give one, the first that is there counts.
const PLAIN_PARAMETERS: [(&str, &[u16]); 7] = [
    ("lat_1", &[3078]),
    ("lat_2", &[3079]),
    ("lon_0", &[3095, 3080, 3084, 3088]),
    ("lat_0", &[3081, 3085, 3089]),
    ("k_0", &[3092, 3093]),
    ("alpha", &[3094]),
    ("gamma", &[3096]),
];
const LENGTH_PARAMETERS: [(&str, &[u16]); 2] = [("x_0", &[3082, 3086, 3090]), ("y_0", &[3083, 3087, 3091])];

struct Keys<'a, 'k>(&'k dyn Fn(u16) -> Option<GeoKey<'a>>);

impl<'a> Keys<'a, '_> {
    /// A code that is neither "undefined" nor "user-defined".
    fn code(&self, key: u16) -> Option<u16> {
        let GeoKey::Short(code) = self.0(key)? else { return None };
        (1..USER_DEFINED).contains(&code).then_some(code)
    }

    fn numbers(&self, key: u16) -> Option<&'a [f64]> {
        let GeoKey::Doubles(numbers) = self.0(key)? else { return None };
        Some(numbers)
    }

    fn number(&self, key: u16) -> Option<f64> {
        self.numbers(key)?.first().copied()
    }

    fn text(&self, key: u16) -> Option<&'a str> {
        let GeoKey::Text(text) = self.0(key)? else { return None };
        Some(text)
    }
}

pub(super) fn crs<'a>(lookup: &dyn Fn(u16) -> Option<GeoKey<'a>>) -> Crs {
    let keys = Keys(lookup);
    let is_projected = match keys.code(MODEL_TYPE) {
        Some(MODEL_GEOGRAPHIC) => false,
        model => {
            model == Some(MODEL_PROJECTED)
                || [PROJECTED_CRS, PROJECTION, METHOD].map(lookup).iter().any(Option::is_some)
        }
    };
    if let Some(code) = keys.code(if is_projected { PROJECTED_CRS } else { GEOGRAPHIC_CRS }) {
        return with_stated_unit(Crs::from_epsg(code.into()), &keys);
    }
    let citations = [PROJECTED_CITATION, CITATION, GEOGRAPHIC_CITATION].map(|key| keys.text(key));
    if let Some((_, wkt)) = citations.iter().flatten().find_map(|text| text.split_once(ESRI_PREFIX)) {
        return Crs::as_named(wkt);
    }
    let definition = if is_projected { projected(&keys) } else { geographic(&keys) };
    let name = format!("{:?}", excerpt(citations.into_iter().flatten().next().unwrap_or("unnamed")));
    let label = match &definition {
        Ok(Definition { projection: Some(projection), .. }) => format!("{name} ({projection})"),
        _ => name,
    };
    let values: Vec<_> = (GEOGRAPHIC_CRS..=LAST_HORIZONTAL_KEY).filter_map(|key| Some((key, lookup(key)?))).collect();
    Crs { label, epsg: None, source: format!("{values:?}"), definition }
}

/// Some files name a system in metres and then give its coordinates in feet.
fn with_stated_unit(crs: Crs, keys: &Keys) -> Crs {
    match (&crs.definition, linear_unit(keys)) {
        (Ok(listed), Ok(Some(unit))) if listed.projection.is_some() && (listed.unit / unit - 1.0).abs() > 1e-9 => {
            let label = format!("{} in units of {unit} m", crs.label);
            Crs { source: label.clone(), label, epsg: None, definition: Ok(Definition { unit, ..listed.clone() }) }
        }
        _ => crs,
    }
}

fn linear_unit(keys: &Keys) -> Result<Option<f64>, String> {
    Ok(match (keys.code(LINEAR_UNIT), keys.number(LINEAR_UNIT_SIZE)) {
        (Some(9001), _) => Some(1.0),
        (Some(9002), _) => Some(0.3048),
        (Some(9003), _) => Some(1200.0 / 3937.0),
        (Some(9036), _) => Some(1000.0),
        (Some(code), None) => return Err(format!("the unit EPSG:{code} is not supported")),
        (_, size) => size,
    })
}

fn geographic(keys: &Keys) -> Result<Definition, String> {
    if let Some(code) = keys.code(GEOGRAPHIC_CRS) {
        return Crs::from_epsg(code.into()).definition;
    }
    let unit = match keys.code(ANGULAR_UNIT) {
        None | Some(9102 | 9122) => 1.0,
        Some(9101) => 1f64.to_degrees(),
        Some(9105) => 0.9,
        Some(code) => return Err(format!("the unit EPSG:{code} is not supported")),
    };
    let has_code = |node: &Node, code: u16| node.epsg() == Some(code.into());
    let listed_datum = keys.code(DATUM).and_then(|code| {
        geographic_systems().find(|system| system.child(&["DATUM"]).is_some_and(|datum| has_code(datum, code)))
    });
    if let Some(system) = listed_datum {
        return Ok(Definition { unit, ..from_wkt::geographic(&system)? });
    }

    let listed_ellipsoid = |code| {
        geographic_systems().find_map(|system| {
            Ellipsoid::from_wkt(system.child(&["DATUM"])?.child(&["SPHEROID"]).filter(|node| has_code(node, code))?)
        })
    };
    let ellipsoid = match (keys.number(SEMI_MAJOR), keys.number(INVERSE_FLATTENING), keys.number(SEMI_MINOR)) {
        (Some(major), Some(inverse_flattening), _) => Ellipsoid::flattened(major, inverse_flattening),
        (Some(major), None, Some(minor)) => Ellipsoid { major, minor },
        _ => keys.code(ELLIPSOID).and_then(listed_ellipsoid).ok_or("the raster's keys give no ellipsoid")?,
    };
    let prime_meridian = match (keys.number(PRIME_MERIDIAN_LONGITUDE), keys.code(PRIME_MERIDIAN)) {
        (Some(longitude), _) => longitude * unit,
        (None, None | Some(GREENWICH)) => 0.0,
        (None, Some(code)) => return Err(format!("the prime meridian EPSG:{code} is not supported")),
    };
    // GDAL's citation reads "GCS Name = …|Datum = …|Ellipsoid = …".
    let name =
        keys.text(GEOGRAPHIC_CITATION).and_then(|text| text.split('|').find_map(|part| part.strip_prefix("Datum = ")));
    let datum = Datum::new(name, None, ellipsoid, keys.numbers(TO_WGS84).map(padded));
    Ok(Definition { datum, prime_meridian, projection: None, unit })
}

fn projected(keys: &Keys) -> Result<Definition, String> {
    let unit = linear_unit(keys)?.unwrap_or(1.0);
    let projection = match (keys.code(PROJECTION), keys.code(METHOD)) {
        (Some(code @ 16001..=16060), _) => format!("+proj=utm +zone={}", code - 16000),
        (Some(code @ 16101..=16160), _) => format!("+proj=utm +zone={} +south", code - 16100),
        (_, Some(method)) => {
            let mut parameters = Parameters::default();
            let plain = PLAIN_PARAMETERS.iter().map(|parameter| (parameter, 1.0));
            for (&(name, candidates), scale) in plain.chain(LENGTH_PARAMETERS.iter().map(|length| (length, unit))) {
                if let Some(value) = candidates.iter().find_map(|&key| keys.number(key)) {
                    parameters.set(name, value * scale);
                }
            }
            parameters.into_projection(method_name(method)?)?
        }
        (Some(code), None) => return Err(format!("the projection EPSG:{code} is not supported")),
        (None, None) => return Err("the raster's keys give no projection".into()),
    };
    Ok(Definition { projection: Some(projection), unit, ..geographic(keys)? })
}

fn method_name(code: u16) -> Result<&'static str, String> {
    Ok(match code {
        1 => "Transverse_Mercator",
        3 => "Hotine_Oblique_Mercator",
        7 => "Mercator",
        8 | 9 => "Lambert_Conformal_Conic",
        10 => "Lambert_Azimuthal_Equal_Area",
        11 => "Albers",
        12 => "Azimuthal_Equidistant",
        13 => "Equidistant_Conic",
        14 => "Stereographic",
        15 => "Polar_Stereographic",
        16 => "Oblique_Stereographic",
        17 => "Equirectangular",
        18 => "Cassini",
        22 => "Polyconic",
        23 => "Robinson",
        24 => "Sinusoidal",
        27 => "Transverse_Mercator_South_Orientated",
        28 => "Cylindrical_Equal_Area",
        9815 => "Hotine_Oblique_Mercator_Azimuth_Center",
        _ => return Err(format!("GeoTIFF's projection method {code} is not supported")),
    })
}
