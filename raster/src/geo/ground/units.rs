//! What a coordinate system says of its units and its ellipsoid in so many words, which takes no PROJ.

use super::ellipsoid::Ellipsoid;
use crate::Crs;
use crate::geo::lengths::{FOOT, SURVEY_FOOT};

const PRIME_MERIDIAN: u16 = 2051;
const PRIME_MERIDIAN_LONGITUDE: u16 = 2061;
const CITATIONS: [u16; 3] = [1026, 2049, 3073];
const SEMI_MAJOR: u16 = 2057;
const SEMI_MINOR: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const VERTICAL_CRS: u16 = 4096;
const VERTICAL_UNIT: u16 = 4099;

/// EPSG's systems of heights in feet.
const HEIGHTS_IN_FEET: [(u16, f64); 6] =
    [(5702, SURVEY_FOOT), (5754, FOOT), (6130, FOOT), (6360, SURVEY_FOOT), (8052, SURVEY_FOOT), (8228, FOOT)];

impl Crs {
    /// The metres in a unit of x and y, if it states that.
    pub(super) fn stated_unit(&self) -> Option<f64> {
        match self {
            Self::GeoKeys(keys) => keys.short(LINEAR_UNIT).and_then(unit_of_code).or(keys.double(LINEAR_UNIT_SIZE)),
            // The last unit of the horizontal system is that of its axes.
            Self::Text(text) => numbers_of(split_heights(text).0.rsplit_once("UNIT[")?.1).next(),
        }
        .filter(|metres| metres.is_normal() && *metres > 0.0)
    }

    /// The metres in a unit of heights, if it includes a system of those.
    pub(crate) fn height_unit(&self) -> Option<f64> {
        let of_system = |code| HEIGHTS_IN_FEET.iter().find(|system| system.0 == code).map(|system| system.1);
        match self {
            Self::GeoKeys(keys) => {
                keys.short(VERTICAL_UNIT).and_then(unit_of_code).or_else(|| of_system(keys.short(VERTICAL_CRS)?))
            }
            Self::Text(text) if text.starts_with("EPSG:") => of_system(text.rsplit_once('+')?.1.parse().ok()?),
            Self::Text(text) => numbers_of(split_heights(text).1.split_once("UNIT[")?.1).next(),
        }
        .filter(|metres| metres.is_normal() && *metres > 0.0)
    }

    /// Whether a geographic system has another prime meridian than Greenwich, or a rotated pole.
    pub(super) fn has_own_meridians(&self) -> bool {
        let says_so = |text: &str| {
            let meridian = text.split_once("PRIMEM[").and_then(|(_, node)| numbers_of(node).next());
            let signs = ["ob_tran", "Pole rotation", "Rotated_Pole", "prime_meridian"];
            let names_another =
                |word: &str| word.strip_prefix("+pm=").is_some_and(|it| it != "greenwich" && it.parse() != Ok(0.0));
            meridian.is_some_and(|longitude| longitude != 0.0)
                || signs.iter().any(|sign| text.contains(sign))
                || text.split_whitespace().any(names_another)
        };
        matches!(self.epsg(), Some(4801..=4821 | 4901..=4904))
            || match self {
                Self::Text(text) => says_so(text),
                Self::GeoKeys(keys) => {
                    matches!(keys.short(PRIME_MERIDIAN), Some(8902..=8914))
                        || keys.double(PRIME_MERIDIAN_LONGITUDE).is_some_and(|longitude| longitude != 0.0)
                        || CITATIONS.iter().filter_map(|&key| keys.text(key)).any(says_so)
                }
            }
    }

    /// The one that it spells out, as the systems of other planets do, or else that of WGS 84.
    pub(super) fn ellipsoid(&self) -> Ellipsoid {
        let stated = || match self {
            Self::GeoKeys(keys) => {
                let radius = keys.double(SEMI_MAJOR)?;
                let of_minor = keys.double(SEMI_MINOR).map(|minor| radius / (radius - minor));
                Some([radius, keys.double(INVERSE_FLATTENING).or(of_minor)?])
            }
            Self::Text(text) => {
                let mut numbers = numbers_of(text.split_once("SPHEROID[").or(text.split_once("ELLIPSOID["))?.1);
                Some([numbers.next()?, numbers.next()?])
            }
        };
        stated().filter(|[radius, _]| radius.is_normal() && *radius > 0.0).map_or(
            Ellipsoid::WGS84,
            |[radius, inverse]| Ellipsoid { radius, flattening: if inverse > 1.0 { 1.0 / inverse } else { 0.0 } },
        )
    }
}

fn unit_of_code(code: u16) -> Option<f64> {
    match code {
        9001 => Some(1.0),
        9002 => Some(FOOT),
        9003 => Some(SURVEY_FOOT),
        _ => None,
    }
}

/// WKT before its system of heights, and from there on.
fn split_heights(text: &str) -> (&str, &str) {
    let start = ["VERT_CS[", "VERTCS[", "VERTCRS["].iter().find_map(|keyword| text.find(keyword));
    text.split_at(start.unwrap_or(text.len()))
}

/// The numbers that follow the quoted name at the start of a node of WKT.
fn numbers_of(node: &str) -> impl Iterator<Item = f64> {
    let rest = node.splitn(3, '"').nth(2).unwrap_or_default();
    rest.split([',', ']']).skip(1).map_while(|word| word.trim().parse().ok())
}
