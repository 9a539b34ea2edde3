//! What PROJ makes of a system's name. Systems are kept as PROJJSON, which threads can share and we can read.

mod conversion;
mod ffi;
mod json;
mod keys;
mod methods;
mod read_keys;
mod write_keys;

use std::f64::consts::FRAC_PI_2;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

pub(crate) use self::conversion::Conversion;
use self::ffi::{Context, Object};
use self::keys::{GeoKey, GeoKeys, VERTICAL_CRS};
use super::{Axes, Name};

const LONGEST_TEXT: usize = 1 << 20;

/// A system of two axes.
#[derive(Debug)]
pub(super) struct System {
    /// Its name, or its PROJ string where it has none.
    pub title: Option<String>,
    pub epsg: Option<u32>,
    pub axes: Axes,
    json: Value,
    /// The code of the heights that were dropped, which a written file names again.
    vertical: Option<u16>,
}

/// Runs `work` in the context that serves for all but converting points, whose caches stay warm.
fn with_context<T>(work: impl FnOnce(&Context) -> Result<T, String>) -> Result<T, String> {
    static CONTEXT: Mutex<Option<Context>> = Mutex::new(None);
    let mut held = CONTEXT.lock().unwrap_or_else(PoisonError::into_inner);
    let context = held.take().map_or_else(Context::new, Ok)?;
    work(held.insert(context))
}

impl System {
    pub fn new(name: &Name) -> Result<Self, String> {
        with_context(|context| Self::read(context, name))
    }

    fn read(context: &Context, name: &Name) -> Result<Self, String> {
        let whole = match name {
            Name::Epsg(code) => from_code(context, *code)?,
            Name::Text(text) => from_text(context, text)?,
            Name::Keys(keys) => read_keys::system(context, keys)?,
        };
        let vertical = json::vertical_code(&whole);
        let object = context.create(json::horizontal(whole))?;
        let object = object.flattened().unwrap_or(object);
        let json = object.to_json()?;
        let own = json::unbound(&json);
        let name = own["name"].as_str().filter(|name| !matches!(*name, "" | "unknown" | "unnamed"));
        Ok(Self {
            title: name
                .map(str::to_owned)
                .or_else(|| Some(object.to_proj_string().ok()?.replace(" +no_defs +type=crs", ""))),
            epsg: json::epsg(own),
            axes: match json::axes(own)? {
                Axes::Lengths { metres, .. } => {
                    Axes::Lengths { metres, circumference: circumference(context, own, metres) }
                }
                axes => axes,
            },
            vertical,
            json,
        })
    }

    /// As PROJJSON.
    pub fn geographic(&self) -> Option<String> {
        json::unbound(&self.json).get("base_crs").map(|_| json::geographic_system(&self.json).to_string())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.json == other.json || with_context(|context| self.compare(context, other)).unwrap_or(false)
    }

    fn compare(&self, context: &Context, other: &Self) -> Result<bool, String> {
        let (ours, theirs) = (self.east_first(context)?, other.east_first(context)?);
        // Spellings differ in how they describe axes and name an unlisted datum, which a PROJ string leaves out.
        let datums = [self, other].map(|system| json::datum_name(json::unbound(&system.json)));
        let may_share_datum = datums[0] == datums[1] || datums.contains(&None);
        let [our_axes, their_axes] = [self, other].map(|system| json::reversed_axes(json::unbound(&system.json)));
        let may_be_alike = may_share_datum && our_axes == their_axes;
        Ok(ours.is_equivalent_to(&theirs) || may_be_alike && ours.to_proj_string()? == theirs.to_proj_string()?)
    }

    fn east_first<'a>(&self, context: &'a Context) -> Result<Object<'a>, String> {
        let object = context.create(&self.json)?;
        Ok(object.east_first().unwrap_or(object))
    }

    pub fn to_geo_keys(&self) -> Result<GeoKeys, String> {
        let mut keys = with_context(|context| write_keys::keys(context, self))?;
        keys.0.extend(self.vertical.map(|code| (VERTICAL_CRS, GeoKey::Short(code))));
        Ok(keys)
    }
}

/// The length of the equator on a cylindrical map, in units of so many metres.
fn circumference(context: &Context, crs: &Value, metres: f64) -> Option<f64> {
    let method = crs["conversion"]["method"]["name"].as_str()?;
    let is_cylindrical =
        method.contains("Cylindrical") || method.starts_with("Mercator") || method.contains("Pseudo Mercator");
    let text = is_cylindrical.then(|| context.create(crs).ok()?.to_proj_string().ok())??;
    // As an operation, that string takes radians.
    let projection = context.create(text.replace("+type=crs", "").replace("+nadgrids=@null", "")).ok()?;
    let meridian = conversion::longitude_of_origin(crs)? + json::prime_meridian(crs);
    let [middle, east] = [0.0, FRAC_PI_2].map(|angle| projection.project([meridian + angle, 0.0]));
    Some(4.0 * (east?[0] - middle?[0]).abs()).filter(|length| length * metres > 1.0)
}

fn from_code(context: &Context, code: u32) -> Result<Value, String> {
    // Programs write ESRI's codes where EPSG's belong. The two do not overlap above 32767.
    let esri = || context.create(format!("ESRI:{code}")).ok().filter(|_| code > 32767);
    let found = context.create(format!("EPSG:{code}")).ok().or_else(esri);
    found.ok_or_else(|| format!("EPSG:{code} is not in PROJ's database"))?.to_json()
}

fn from_text(context: &Context, text: &str) -> Result<Value, String> {
    if text.len() > LONGEST_TEXT {
        return Err("it is longer than 1 MiB".into());
    }
    if text.starts_with('{') {
        // PROJ sets no limit to its nesting.
        serde_json::from_str::<Value>(text).map_err(|error| error.to_string())?;
    }
    let is_proj_string = text.starts_with('+') || text.starts_with("proj=");
    let json = context.create(if is_proj_string { format!("{text} +type=crs") } else { text.to_owned() })?.to_json()?;
    // PROJ takes bare words for a search, and would settle for a name that is only similar.
    let is_named_so = json["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(text));
    if !(is_named_so || text.contains(['[', '{', ':', '=']) || text.contains("CS(")) {
        return Err("it is no code, WKT or PROJ string".into());
    }
    Ok(json)
}
