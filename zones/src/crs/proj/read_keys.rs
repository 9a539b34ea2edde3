//! From the keys of a GeoTIFF to a system, as GDAL reads them.

use std::f64::consts::FRAC_PI_2;

use serde_json::{Value, json};

use super::ffi::{Category, Context};
use super::json::{self, DEGREE, angular_unit, linear_unit};
use super::keys::*;
use super::methods::{self, METHODS, Measure, Method};
use super::{from_code, from_text};

/// In degrees. GDAL garbles the number when the unit is grads, which only this meridian is used with.
const PARIS: f64 = 2.337_229_17;
/// What GDAL assumes where the keys give no ellipsoid.
const WGS84_DATUM: u16 = 6326;
/// How citations name Web Mercator where the keys say Mercator.
const WEB_MERCATOR_NAMES: [&str; 3] = ["Pseudo-Mercator", "Web_Mercator", "Google Maps Global Mercator"];

pub(super) fn system(context: &Context, keys: &GeoKeys) -> Result<Value, String> {
    let reader = Reader { context, keys };
    match (keys.system_code(), keys.esri_string()) {
        (Some(code), _) if keys.is_geographic() => from_code(context, code.into()),
        (Some(code), _) if let Ok(listed) = from_code(context, code.into()) => reader.amended(listed),
        (_, Some(wkt)) => from_text(context, wkt),
        _ if keys.is_geographic() => reader.geographic(),
        _ if keys.code(METHOD).or(keys.code(PROJECTION)).is_some() => reader.projected(),
        (Some(code), None) => from_code(context, code.into()),
        _ if keys.code(MODEL_TYPE).is_some() && keys.has_datum() => Err("the raster's keys give no projection".into()),
        _ => Ok(json!({
            "type": "EngineeringCRS",
            "name": reader.name(),
            "datum": {"name": "unknown"},
            "coordinate_system": plane(["east", "north"], reader.metres()?.unwrap_or(1.0)),
        })),
    }
}

struct Reader<'a> {
    context: &'a Context,
    keys: &'a GeoKeys,
}

impl Reader<'_> {
    fn name(&self) -> &str {
        let mut names = [CITATION, PROJECTED_CITATION].into_iter().filter_map(|key| self.keys.text(key));
        self.cited("PCS Name").or_else(|| names.find(|name| !name.contains(" = "))).unwrap_or("unknown")
    }

    /// A part of a citation such as `GCS Name = …|Datum = …|Primem = …`.
    fn cited(&self, label: &str) -> Option<&str> {
        let mut parts = self.keys.citations().flat_map(|citation| citation.split(['|', '\n']));
        parts.find_map(|part| part.strip_prefix(label)?.strip_prefix(" = "))
    }

    /// The size of a unit that is given by its code, or else by a number.
    fn unit(&self, code_key: u16, size_key: u16) -> Result<Option<f64>, String> {
        let listed = self.keys.code(code_key).map(|code| self.context.unit_size(code)).transpose()?;
        Ok(listed.or(self.keys.number(size_key)).filter(|size| *size != 0.0))
    }

    fn metres(&self) -> Result<Option<f64>, String> {
        // ERDAS states the unit of the coordinates only in its citation.
        let is_from_erdas = self.keys.citations().any(|citation| citation.starts_with("IMAGINE GeoTIFF Support"));
        match self.cited("Units").filter(|_| is_from_erdas) {
            Some("feet" | "us_survey_feet") => Ok(Some(1200.0 / 3937.0)),
            Some("international_feet") => Ok(Some(0.3048)),
            _ => self.unit(LINEAR_UNIT, LINEAR_UNIT_SIZE),
        }
    }

    /// A projected system of the registry, but for the unit, the datum or the projection where the keys state others.
    fn amended(&self, listed: Value) -> Result<Value, String> {
        let mut crs = json::horizontal(listed.clone());
        let own_metres = json::axis_unit(&crs);
        let metres = self.metres()?.filter(|metres| (metres / own_metres - 1.0).abs() > 1e-9);
        let base = match (self.keys.code(GEOGRAPHIC_CRS), self.keys.code(DATUM)) {
            (Some(code), _) if json::epsg(&crs["base_crs"]) == Some(code.into()) => None,
            (None, None) => None,
            _ => Some(json::horizontal(self.geographic()?)).filter(|it| json::datum_name(it) != json::datum_name(&crs)),
        };
        let radians = self.unit(ANGULAR_UNIT, ANGULAR_UNIT_SIZE)?.unwrap_or_else(|| json::axis_unit(&crs["base_crs"]));
        let method = self.keys.code(METHOD).map(|number| self.method(number, radians)).transpose()?;
        if crs["type"] != "ProjectedCRS" || (metres.is_none() && base.is_none() && method.is_none()) {
            return Ok(listed);
        }
        if let Some(metres) = metres {
            (0..2).for_each(|axis| crs["coordinate_system"]["axis"][axis]["unit"] = linear_unit(metres));
        }
        let name = format!("{}, as the keys amend it", crs["name"].as_str().unwrap_or_default());
        let conversion = method.map(|method| self.conversion(method, radians, metres.unwrap_or(own_metres)));
        let [own_base, own_conversion, axes] =
            ["base_crs", "conversion", "coordinate_system"].map(|part| crs[part].take());
        Ok(projected(&name, base.unwrap_or(own_base), conversion.unwrap_or(own_conversion), axes))
    }

    fn geographic(&self) -> Result<Value, String> {
        if let Some(code) = self.keys.code(GEOGRAPHIC_CRS) {
            return from_code(self.context, code.into());
        }
        let radians = self.unit(ANGULAR_UNIT, ANGULAR_UNIT_SIZE)?.unwrap_or(DEGREE);
        let mut crs = match self.keys.code(DATUM).or((!self.keys.has_datum()).then_some(WGS84_DATUM)) {
            Some(code) => json!({"type": "GeographicCRS", "datum": self.context.look_up(Category::Datum, code)?}),
            None => self.on_unlisted_datum(radians)?,
        };
        let own = if crs.get("source_crs").is_some() { &mut crs["source_crs"] } else { &mut crs };
        own["name"] = self.cited("GCS Name").unwrap_or("unknown").into();
        own["coordinate_system"] = json!({"subtype": "ellipsoidal", "axis": [
            {"name": "Latitude", "abbreviation": "lat", "direction": "north", "unit": angular_unit(radians)},
            {"name": "Longitude", "abbreviation": "lon", "direction": "east", "unit": angular_unit(radians)},
        ]});
        Ok(crs)
    }

    /// By way of WKT, in which PROJ knows the other names of datums, and reads a shift to WGS 84.
    fn on_unlisted_datum(&self, radians: f64) -> Result<Value, String> {
        let keys = self.keys;
        let listed = |category, key| keys.code(key).map(|code| self.context.look_up(category, code)).transpose();
        let [major, inverse] = match [SEMI_MAJOR, INVERSE_FLATTENING, SEMI_MINOR].map(|key| keys.number(key)) {
            [Some(major), Some(inverse), _] => [major, inverse],
            [Some(major), None, Some(minor)] => [major, json::inverse_flattening(major, minor)],
            [Some(radius), None, None] if keys.code(ELLIPSOID).is_none() => [radius, 0.0],
            _ => {
                let ellipsoid = listed(Category::Ellipsoid, ELLIPSOID)?;
                ellipsoid.as_ref().and_then(json::ellipsoid).ok_or("the raster's keys give no ellipsoid")?
            }
        };
        let meridian = match listed(Category::PrimeMeridian, PRIME_MERIDIAN)? {
            Some(listed) => json::measure(&listed["longitude"], DEGREE).unwrap_or(0.0) / DEGREE,
            None if self.cited("Primem") == Some("Paris") => PARIS,
            None => keys.number(PRIME_MERIDIAN_LONGITUDE).unwrap_or(0.0) * (radians / DEGREE),
        };
        let [datum, ellipsoid] =
            ["Datum", "Ellipsoid"].map(|part| self.cited(part).unwrap_or("unknown").replace('"', ""));
        let shift = keys.numbers(TO_WGS84).map(|shift| shift.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
        let shift = shift.map(|shift| format!(",TOWGS84[{shift}]")).unwrap_or_default();
        let meridian_name = if meridian == 0.0 { "Greenwich" } else { "unknown" };
        let wkt = format!(
            r#"GEOGCS["unknown",DATUM["{datum}",SPHEROID["{ellipsoid}",{major},{inverse}]{shift}],
               PRIMEM["{meridian_name}",{meridian}],UNIT["degree",{DEGREE}]]"#
        );
        self.context.create(wkt)?.to_json()
    }

    fn projected(&self) -> Result<Value, String> {
        let (mut crs, metres) = (self.geographic()?, self.metres()?.unwrap_or(1.0));
        let own = if crs.get("source_crs").is_some() { &mut crs["source_crs"] } else { &mut crs };
        let radians = self.unit(ANGULAR_UNIT, ANGULAR_UNIT_SIZE)?.unwrap_or_else(|| json::axis_unit(own));
        let conversion = match (self.keys.code(METHOD), self.keys.code(PROJECTION)) {
            (None, Some(code)) => self.context.look_up(Category::Operation, code)?,
            (number, _) => self.conversion(self.method(number.unwrap_or_default(), radians)?, radians, metres),
        };
        let faces_south =
            METHODS.iter().any(|it| it.number == methods::SOUTH_ORIENTATED && it.is(&conversion["method"]));
        let axes = plane(if faces_south { ["west", "south"] } else { ["east", "north"] }, metres);
        *own = projected(self.name(), own.take(), conversion, axes);
        Ok(crs)
    }

    fn first_number(&self, keys: &[u16]) -> Option<f64> {
        keys.iter().find_map(|&key| self.keys.number(key))
    }

    fn method(&self, number: u16, radians: f64) -> Result<&'static Method, String> {
        let latitude = self.first_number(methods::LATITUDE_KEYS).unwrap_or(0.0) * radians;
        let is_unscaled = self.first_number(methods::SCALE_KEYS).is_none_or(|scale| scale == 1.0);
        let is_for_the_web = || WEB_MERCATOR_NAMES.iter().any(|name| self.name().contains(name));
        Ok(match number {
            methods::MERCATOR if is_for_the_web() => &methods::PSEUDO_MERCATOR,
            methods::MERCATOR if self.keys.number(methods::FIRST_PARALLEL_KEY).is_some() => &methods::MERCATOR_B,
            methods::MERCATOR if is_unscaled && latitude != 0.0 => &methods::OLD_MERCATOR_B,
            methods::POLAR if is_unscaled && (latitude.abs() - FRAC_PI_2).abs() > 1e-10 => {
                &methods::POLAR_STEREOGRAPHIC_B
            }
            _ => {
                let listed = METHODS.iter().find(|method| method.number == number);
                listed.ok_or_else(|| format!("GeoTIFF's projection method {number} is not supported"))?
            }
        })
    }

    fn conversion(&self, method: &Method, radians: f64, metres: f64) -> Value {
        let parameter = |(term, key): &(methods::Term, u16)| {
            let (unit, default) = match term.measure {
                Measure::Angle => (angular_unit(radians), 0.0),
                Measure::Bearing => (angular_unit(DEGREE), 0.0),
                Measure::Length => (linear_unit(metres), 0.0),
                Measure::Scale => (json!("unity"), 1.0),
            };
            let value = self.keys.number(*key).or_else(|| self.first_number(term.keys)).unwrap_or(default);
            json!({"name": term.name, "value": value, "unit": unit, "id": {"authority": "EPSG", "code": term.code}})
        };
        let parameters: Vec<_> = method.terms.iter().map(parameter).collect();
        json!({"name": "unknown", "method": method.to_json(), "parameters": parameters})
    }
}

fn projected(name: &str, base: Value, conversion: Value, axes: Value) -> Value {
    json!({"type": "ProjectedCRS", "name": name, "base_crs": base, "conversion": conversion, "coordinate_system": axes})
}

fn plane(directions: [&str; 2], metres: f64) -> Value {
    let axis =
        |direction| json!({"name": direction, "abbreviation": "", "direction": direction, "unit": linear_unit(metres)});
    json!({"subtype": "Cartesian", "axis": directions.map(axis)})
}
