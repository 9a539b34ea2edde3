//! From a system to the keys of a GeoTIFF, as GDAL writes them.

use serde_json::Value;

use super::System;
use super::ffi::{Context, Dialect};
use super::json::{self, DEGREE};
use super::keys::*;
use super::methods::{METHODS, Measure};
use crate::crs::{Axes, Name};

/// The units that have a code, with their sizes.
const LINEAR_UNITS: [(u16, f64); 3] = [(9001, 1.0), (9002, 0.3048), (9003, 1200.0 / 3937.0)];
const ANGULAR_UNITS: [(u16, f64); 2] = [(9102, DEGREE), (9105, 0.9 * DEGREE)];

/// The first spelling that reads back as the same system: its code, user-defined keys, or WKT in a citation.
pub(super) fn keys(context: &Context, system: &System) -> Result<GeoKeys, String> {
    let object = context.create(&system.json)?;
    let cited = |dialect| {
        let citation = GeoKey::Text(format!("{ESRI_PREFIX}{}", object.to_wkt(dialect).ok()?));
        Some(GeoKeys::from_iter([(MODEL_TYPE, GeoKey::Short(USER_DEFINED)), (PROJECTED_CITATION, citation)]))
    };
    let reads_back = |keys: &GeoKeys| {
        let read = System::read(context, &Name::Keys(keys.clone()));
        read.is_ok_and(|read| read.compare(context, system).unwrap_or(false))
    };
    let spellings = [coded(system), user_defined(system)].into_iter();
    let mut spellings = spellings.chain([Dialect::Esri, Dialect::Gdal, Dialect::Wkt2].into_iter().map(cited)).flatten();
    spellings.find(reads_back).ok_or_else(|| "no keys of a GeoTIFF stand for it".to_owned())
}

fn code(object: &Value) -> Option<u16> {
    u16::try_from(json::epsg(object)?).ok().filter(|code| *code < USER_DEFINED)
}

/// The model of a system, and the key of its code.
fn model(system: &System) -> Option<(u16, u16)> {
    match system.axes {
        Axes::Angles { .. } => Some((MODEL_GEOGRAPHIC, GEOGRAPHIC_CRS)),
        Axes::Lengths { .. } => Some((MODEL_PROJECTED, PROJECTED_CRS)),
        Axes::Local => None,
    }
}

fn coded(system: &System) -> Option<GeoKeys> {
    let ((model, key), mut keys) = (model(system)?, GeoKeys::default());
    keys.set_code(MODEL_TYPE, Some(model));
    keys.set_code(key, Some(code(&system.json)?));
    Some(keys)
}

fn user_defined(system: &System) -> Option<GeoKeys> {
    let ((model, _), crs, mut keys) = (model(system)?, json::unbound(&system.json), GeoKeys::default());
    keys.set_code(MODEL_TYPE, Some(model));
    let radians = keys.set_geographic(json::geographic(crs), model == MODEL_PROJECTED)?;
    if let Some(shift) = system.json.get("transformation") {
        let values = json::parameters(shift).iter().map(|parameter| parameter["value"].as_f64());
        keys.0.insert(TO_WGS84, GeoKey::Doubles(values.collect::<Option<_>>()?));
    }
    if let Axes::Lengths { metres, .. } = system.axes {
        keys.set_projection(crs, radians, metres)?;
    }
    Some(keys)
}

impl GeoKeys {
    fn set_code(&mut self, key: u16, code: Option<u16>) {
        self.0.insert(key, GeoKey::Short(code.unwrap_or(USER_DEFINED)));
    }

    fn set_number(&mut self, key: u16, number: f64) {
        self.0.insert(key, GeoKey::Doubles(vec![number]));
    }

    fn set_unit(&mut self, [code_key, size_key]: [u16; 2], listed: &[(u16, f64)], size: f64) {
        let code = listed.iter().find(|(_, listed)| (listed / size - 1.0).abs() < 1e-12).map(|(code, _)| *code);
        self.set_code(code_key, code);
        if code.is_none() {
            self.set_number(size_key, size);
        }
    }

    /// Gives the radians in the unit of angles.
    fn set_geographic(&mut self, crs: &Value, is_base: bool) -> Option<f64> {
        // Versions of GDAL disagree on the parameters of a projection unless they are in degrees.
        let radians = if is_base { DEGREE } else { json::axis_unit(crs) };
        self.set_unit([ANGULAR_UNIT, ANGULAR_UNIT_SIZE], &ANGULAR_UNITS, radians);
        let listed = code(crs).filter(|_| json::axis_unit(crs) == radians);
        self.set_code(GEOGRAPHIC_CRS, listed);
        if listed.is_some() {
            return Some(radians);
        }
        let datum = json::datum(crs);
        let [major, inverse_flattening] = json::ellipsoid(&datum["ellipsoid"])?;
        self.set_code(DATUM, code(datum));
        self.set_code(ELLIPSOID, None);
        self.set_number(SEMI_MAJOR, major);
        match inverse_flattening {
            0.0 => self.set_number(SEMI_MINOR, major),
            _ => self.set_number(INVERSE_FLATTENING, inverse_flattening),
        }
        self.set_number(PRIME_MERIDIAN_LONGITUDE, json::prime_meridian(crs) / radians);
        let [name, datum, ellipsoid] = [crs, datum, &datum["ellipsoid"]].map(|part| part["name"].as_str());
        let citation = format!("GCS Name = {}|Datum = {}|Ellipsoid = {}|", name?, datum?, ellipsoid?);
        self.0.insert(GEOGRAPHIC_CITATION, GeoKey::Text(citation));
        Some(radians)
    }

    fn set_projection(&mut self, crs: &Value, radians: f64, metres: f64) -> Option<()> {
        let conversion = &crs["conversion"];
        let method = METHODS.iter().find(|method| method.is(&conversion["method"]))?;
        self.0.insert(CITATION, GeoKey::Text(crs["name"].as_str()?.to_owned()));
        self.set_code(PROJECTED_CRS, None);
        self.set_code(PROJECTION, None);
        self.set_code(METHOD, Some(method.number));
        self.set_unit([LINEAR_UNIT, LINEAR_UNIT_SIZE], &LINEAR_UNITS, metres);
        for (term, key) in method.terms {
            let found = json::parameters(conversion).iter().find(|parameter| json::epsg(parameter) == Some(term.code));
            let unit = match term.measure {
                Measure::Angle => radians,
                Measure::Bearing => DEGREE,
                Measure::Length => metres,
                Measure::Scale => 1.0,
            };
            if let Some(parameter) = found {
                self.set_number(*key, json::measure(parameter, unit)? / unit);
            }
        }
        Some(())
    }
}
