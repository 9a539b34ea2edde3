//! Looking into PROJJSON.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use crate::crs::Axes;

pub const DEGREE: f64 = TAU / 360.0;

/// The system without its vertical part, and without a stated shift to WGS 84 where the registry knows better ones.
pub fn horizontal(mut crs: Value) -> Value {
    match crs["type"].as_str() {
        Some("CompoundCRS") => horizontal(crs["components"][0].take()),
        Some("BoundCRS") => {
            let source = horizontal(crs["source_crs"].take());
            if [&source, geographic(&source), datum(&source)].into_iter().any(|part| epsg(part).is_some()) {
                return source;
            }
            crs["source_crs"] = source;
            crs
        }
        _ => crs,
    }
}

/// The EPSG code of the system of heights that a system includes.
pub fn vertical_code(crs: &Value) -> Option<u16> {
    epsg(&crs["components"][1])?.try_into().ok()
}

/// The system without any shift to WGS 84.
pub fn unbound(crs: &Value) -> &Value {
    crs.get("source_crs").unwrap_or(crs)
}

/// The longitudes and latitudes that a system is made from.
pub fn geographic(crs: &Value) -> &Value {
    crs.get("base_crs").map_or(crs, geographic)
}

/// The same as a system of its own, with any shift to WGS 84.
pub fn geographic_system(crs: &Value) -> Value {
    let mut base = geographic(unbound(crs)).clone();
    base["type"] = "GeographicCRS".into();
    if crs.get("source_crs").is_none() {
        return base;
    }
    let mut bound = crs.clone();
    bound["source_crs"] = base;
    bound
}

pub fn datum(crs: &Value) -> &Value {
    let geographic = geographic(crs);
    geographic.get("datum").unwrap_or(&geographic["datum_ensemble"])
}

/// `None` for the names that programs make up where there is none.
pub fn datum_name(crs: &Value) -> Option<&str> {
    let name = datum(crs)["name"].as_str()?.trim_end_matches(" ensemble");
    let plain = name.to_ascii_lowercase().replace(['_', ' '], "");
    (!["unknown", "unnamed", "notspecified", "undefined"].iter().any(|word| plain.contains(word))).then_some(name)
}

pub fn epsg(object: &Value) -> Option<u32> {
    let id = object.get("id").unwrap_or(&object["ids"][0]);
    id["code"].as_u64().filter(|_| id["authority"] == "EPSG")?.try_into().ok()
}

pub fn axes(crs: &Value) -> Result<Axes, String> {
    let size = axis_unit(crs);
    match (crs["type"].as_str().unwrap_or_default(), crs["coordinate_system"]["subtype"].as_str()) {
        ("EngineeringCRS", _) => Ok(Axes::Local),
        _ if !(size > 0.0 && size.is_finite()) => Err(format!("{size} is not the size of a unit")),
        ("ProjectedCRS" | "DerivedProjectedCRS", _) => Ok(Axes::Lengths { metres: size, circumference: None }),
        // Files round the size of a degree or a grad.
        (_, Some("ellipsoidal" | "spherical")) => Ok(Axes::Angles { full_turn: (TAU / size * 1e6).round() / 1e6 }),
        (kind, _) => Err(format!("a {kind} is no system of a map")),
    }
}

/// Whether there is an axis that points west, and one that points south. Those of a polar map run along meridians.
pub fn reversed_axes(crs: &Value) -> [bool; 2] {
    let [first, second] = [0, 1].map(|axis| &crs["coordinate_system"]["axis"][axis]["direction"]);
    ["west", "south"].map(|reversed| first != second && (first == reversed || second == reversed))
}

/// The metres or radians in one unit of a system's coordinates.
pub fn axis_unit(crs: &Value) -> f64 {
    unit_size(&crs["coordinate_system"]["axis"][0]["unit"])
}

fn unit_size(unit: &Value) -> f64 {
    if unit == "degree" { DEGREE } else { unit["conversion_factor"].as_f64().unwrap_or(1.0) }
}

/// A parameter or another measure, in metres or radians. A bare number is in units of `default`.
pub fn measure(measure: &Value, default: f64) -> Option<f64> {
    match measure.as_f64() {
        Some(number) => Some(number * default),
        None => Some(measure["value"].as_f64()? * unit_size(&measure["unit"])),
    }
}

/// The radians east of Greenwich from which a system counts longitudes.
pub fn prime_meridian(crs: &Value) -> f64 {
    measure(&datum(crs)["prime_meridian"]["longitude"], DEGREE).unwrap_or(0.0)
}

/// The semi-major axis in metres, and the inverse flattening, which is 0 for a sphere.
pub fn ellipsoid(ellipsoid: &Value) -> Option<[f64; 2]> {
    let length = |name: &str| measure(&ellipsoid[name], 1.0);
    let major = length("semi_major_axis").or(length("radius"))?;
    let of_minor = length("semi_minor_axis").map(|minor| inverse_flattening(major, minor));
    Some([major, ellipsoid["inverse_flattening"].as_f64().or(of_minor).unwrap_or(0.0)])
}

pub fn inverse_flattening(major: f64, minor: f64) -> f64 {
    if major == minor { 0.0 } else { major / (major - minor) }
}

pub fn parameters(operation: &Value) -> &[Value] {
    operation["parameters"].as_array().map_or(&[], Vec::as_slice)
}

pub fn angular_unit(radians: f64) -> Value {
    let is_degree = (radians / DEGREE - 1.0).abs() < 1e-9;
    if is_degree {
        json!("degree")
    } else {
        json!({"type": "AngularUnit", "name": "unit", "conversion_factor": radians})
    }
}

pub fn linear_unit(metres: f64) -> Value {
    if metres == 1.0 {
        json!("metre")
    } else {
        json!({"type": "LinearUnit", "name": "unit", "conversion_factor": metres})
    }
}
