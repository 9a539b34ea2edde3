//! The keys of a GeoTIFF.

use std::collections::BTreeMap;

/// The value of a GeoTIFF key.
#[derive(Clone, Debug, PartialEq)]
pub enum GeoKey {
    /// A code.
    Short(u16),
    /// Real numbers.
    Doubles(Vec<f64>),
    /// Text.
    Text(String),
}

pub const MODEL_TYPE: u16 = 1024;
pub const CITATION: u16 = 1026;
pub const GEOGRAPHIC_CRS: u16 = 2048;
pub const GEOGRAPHIC_CITATION: u16 = 2049;
pub const DATUM: u16 = 2050;
pub const ELLIPSOID: u16 = 2056;
pub const SEMI_MAJOR: u16 = 2057;
pub const PROJECTED_CRS: u16 = 3072;
pub const PROJECTED_CITATION: u16 = 3073;
pub const PROJECTION: u16 = 3074;
pub const METHOD: u16 = 3075;
pub const LINEAR_UNIT: u16 = 3076;
pub const LINEAR_UNIT_SIZE: u16 = 3077;

pub const MODEL_GEOGRAPHIC: u16 = 2;
pub const USER_DEFINED: u16 = 32767;
/// In a citation, it comes before the WKT of a system that the keys cannot express.
pub const ESRI_PREFIX: &str = "ESRI PE String = ";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct GeoKeys(pub BTreeMap<u16, GeoKey>);

impl FromIterator<(u16, GeoKey)> for GeoKeys {
    fn from_iter<I: IntoIterator<Item = (u16, GeoKey)>>(keys: I) -> Self {
        Self(keys.into_iter().collect())
    }
}

impl GeoKeys {
    /// A code that is neither "undefined" nor "user-defined".
    pub fn code(&self, key: u16) -> Option<u16> {
        let &GeoKey::Short(code) = self.0.get(&key)? else { return None };
        (code != 0 && code != USER_DEFINED).then_some(code)
    }

    pub fn numbers(&self, key: u16) -> Option<&[f64]> {
        let GeoKey::Doubles(numbers) = self.0.get(&key)? else { return None };
        Some(numbers)
    }

    pub fn number(&self, key: u16) -> Option<f64> {
        self.numbers(key)?.first().copied()
    }

    pub fn text(&self, key: u16) -> Option<&str> {
        let GeoKey::Text(text) = self.0.get(&key)? else { return None };
        Some(text)
    }

    pub fn citations(&self) -> impl Iterator<Item = &str> {
        [PROJECTED_CITATION, CITATION, GEOGRAPHIC_CITATION].into_iter().filter_map(|key| self.text(key))
    }

    pub fn has_datum(&self) -> bool {
        [GEOGRAPHIC_CRS, DATUM, ELLIPSOID].iter().any(|&key| self.code(key).is_some())
            || self.number(SEMI_MAJOR).is_some()
    }

    pub fn is_geographic(&self) -> bool {
        match self.code(MODEL_TYPE) {
            Some(model) => model == MODEL_GEOGRAPHIC,
            None => {
                let has_projection = [PROJECTED_CRS, PROJECTION, METHOD].iter().any(|&key| self.code(key).is_some());
                self.has_datum() && !has_projection && self.esri_string().is_none()
            }
        }
    }

    /// The code of the whole system.
    pub fn system_code(&self) -> Option<u16> {
        self.code(if self.is_geographic() { GEOGRAPHIC_CRS } else { PROJECTED_CRS })
    }

    pub fn esri_string(&self) -> Option<&str> {
        let (_, wkt) = self.citations().find_map(|text| text.split_once(ESRI_PREFIX))?;
        Some(&wkt[..=wkt.rfind(']')?])
    }
}
