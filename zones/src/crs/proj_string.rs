//! PROJ strings: `+proj=utm +zone=33 +datum=WGS84`.

use super::datum::{Datum, Ellipsoid, padded};
use super::system::parse_proj;
use super::{Crs, Definition, code_in};
use crate::error::excerpt;

/// The values of `+datum`, and the EPSG code of a system on each.
const DATUMS: [(&str, u32); 10] = [
    ("WGS84", 4326),
    ("NAD83", 4269),
    ("NAD27", 4267),
    ("GGRS87", 4121),
    ("OSGB36", 4277),
    ("potsdam", 4314),
    ("carthage", 4223),
    ("hermannskogel", 4312),
    ("ire65", 4299),
    ("nzgd49", 4272),
];
/// The keys that say what the coordinates are measured on and in.
const FRAME_KEYS: &str = "ellps a b rf f e es R pm units to_meter";
/// The keys of the projection itself. Any other that is not known to be idle is refused, as proj4rs would ignore it.
const PROJECTION_KEYS: &str = "proj zone south lat_0 lon_0 lat_1 lat_2 lon_1 lon_2 lat_ts lonc alpha gamma no_uoff no_off no_rot k k_0 x_0 y_0 \
     h sweep axis czech approx over";
const OTHER_KEYS: &str = "datum towgs84 nadgrids no_defs wktext type vunits geoidgrids lon_wrap";

pub(super) fn definition(text: &str) -> Result<Definition, String> {
    let terms: Vec<_> = text.split_whitespace().map(|term| term.trim_start_matches('+')).collect();
    let value = |key: &str| terms.iter().find_map(|term| term.strip_prefix(key)?.strip_prefix('='));
    let is_among = |keys: &str, term: &str| keys.split_whitespace().any(|key| Some(key) == term.split('=').next());
    let select = |keys: &str| -> String {
        terms.iter().filter(|term| is_among(keys, term)).map(|term| format!("+{term} ")).collect()
    };

    if let Some(code) = value("init") {
        return Crs::from_epsg(code_in(code).ok_or("+init names no EPSG code")?).definition;
    }
    let known = [PROJECTION_KEYS, OTHER_KEYS, FRAME_KEYS];
    if let Some(term) = terms.iter().find(|term| !known.iter().any(|keys| is_among(keys, term))) {
        return Err(format!("+{} is not supported", excerpt(term)));
    }
    let frame = parse_proj(&format!("+proj=merc {}", select(FRAME_KEYS)))?;
    let (major, minor) = frame.ellipse_parameters();
    let mut datum = match value("datum") {
        Some(name) => {
            let known = DATUMS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            let (_, code) = known.ok_or_else(|| format!("+datum={} is not known", excerpt(name)))?;
            Crs::from_epsg(*code).definition?.datum
        }
        None => Datum::new(None, None, Ellipsoid { major, minor }, None),
    };
    if let Some(list) = value("towgs84") {
        let numbers = list.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>();
        datum = datum.with_shift(Some(padded(&numbers.map_err(|_| "+towgs84 is not a list of numbers")?)));
    }

    let mut projection = Some(select(PROJECTION_KEYS).trim_end().to_owned());
    match (value("proj").ok_or("it lacks +proj")?, value("nadgrids")) {
        ("merc", Some("@null")) if minor == Ellipsoid::WGS84.major => {
            datum = Datum::wgs84();
            projection = Some(format!("+proj=webmerc {}", select("lon_0 x_0 y_0")));
        }
        (_, Some(grid)) if grid != "@null" => return Err(format!("the grid {:?} is not available", excerpt(grid))),
        ("longlat" | "latlong" | "lonlat" | "latlon", _) => projection = None,
        ("geocent" | "cart", _) => return Err("a geocentric system has no place on the map".into()),
        _ => {}
    }
    let unit = if projection.is_some() { frame.to_meter() } else { 1.0 };
    Ok(Definition { datum, prime_meridian: frame.from_greenwich().to_degrees(), projection, unit })
}
