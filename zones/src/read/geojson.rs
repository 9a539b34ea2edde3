//! GeoJSON (RFC 7946), its 2008 `crs` member, and sequences of features.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::error::excerpt;
use crate::geometry::{Point, Polygon};
use crate::layer::LayerCrs;
use crate::{Attribute, Crs, Feature, Layer, Properties};

/// Comes before each text of an RFC 8142 sequence.
const RECORD_SEPARATOR: char = '\u{1e}';
/// JSON lacks them, but Python and GDAL write them, mostly for missing attributes.
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Any GeoJSON object. serde_json refuses to nest these more than 128 deep.
#[derive(Deserialize)]
#[serde(expecting = "a GeoJSON object")]
struct Object<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    features: Option<Vec<Object<'a>>>,
    geometry: Option<Box<Object<'a>>>,
    geometries: Option<Vec<Object<'a>>>,
    /// Left as text until the type, which may come later, says how deep it nests.
    #[serde(borrow)]
    coordinates: Option<&'a RawValue>,
    id: Option<Box<Value>>,
    properties: Option<Box<Value>>,
    crs: Option<Box<Value>>,
}

pub(super) fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}' | RECORD_SEPARATOR)
}

pub(crate) fn parse(text: &str) -> Result<Layer, String> {
    let mut text = Cow::Borrowed(text.trim_start_matches('\u{feff}').trim_end_matches(is_padding));
    if text.starts_with(RECORD_SEPARATOR) {
        text = text.replace(RECORD_SEPARATOR, " ").into();
    }
    if NOT_FINITE.iter().any(|word| text.contains(word)) {
        text = with_nulls(&text).into();
    }
    let objects: serde_json::Result<Vec<Object>> = match text.trim_start().chars().next() {
        None => return Err("there is no text".into()),
        Some('[') => serde_json::from_str(&text),
        Some(_) => serde_json::Deserializer::from_str(&text).into_iter().collect(),
    };
    let mut features = Vec::new();
    let mut crs = None;
    for mut object in objects.map_err(|error| format!("not valid GeoJSON: {}", excerpt(&error.to_string())))? {
        note_crs(&mut crs, &mut object)?;
        let members = match object.kind.eq_ignore_ascii_case("FeatureCollection") {
            true => object.features.ok_or("the FeatureCollection has no \"features\"")?,
            false => vec![object],
        };
        features.reserve(members.len());
        for mut member in members {
            let feature = note_crs(&mut crs, &mut member).and_then(|()| feature(member));
            features.push(feature.map_err(|reason| format!("feature {}: {reason}", features.len()))?);
        }
    }
    Layer::new(features, crs.map_or(LayerCrs::GeoJsonDefault, |crs| LayerCrs::from(named_crs(&crs))))
}

/// The text with null for each number that is not finite.
fn with_nulls(mut text: &str) -> String {
    let (mut plain, mut is_quoted, mut is_escaped) = (String::with_capacity(text.len()), false, false);
    while let Some(character) = text.chars().next() {
        if !is_quoted && let Some(rest) = NOT_FINITE.iter().find_map(|word| text.strip_prefix(word)) {
            plain.push_str("null");
            text = rest;
            continue;
        }
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        plain.push(character);
        text = &text[character.len_utf8()..];
    }
    plain
}

/// Keeps the one `crs` member that the text may have, at any level.
fn note_crs(known: &mut Option<Box<Value>>, object: &mut Object) -> Result<(), String> {
    let of_geometry = object.geometry.as_mut().and_then(|geometry| geometry.crs.take());
    for crs in [object.crs.take(), of_geometry].into_iter().flatten() {
        if let Some(first) = known.as_ref().filter(|first| **first != crs) {
            return Err(format!("two systems are named: {} and {}", named_crs(first), named_crs(&crs)));
        }
        *known = Some(crs);
    }
    Ok(())
}

fn named_crs(member: &Value) -> Crs {
    let properties = &member["properties"];
    match (member.as_str().or(properties["name"].as_str()), &properties["code"]) {
        (Some(name), _) => Crs::as_named(name),
        (None, Value::Number(code)) => Crs::as_named(&format!("EPSG:{code}")),
        (None, Value::String(code)) => Crs::as_named(&format!("EPSG:{code}")),
        (None, _) => Crs::as_named(&member.to_string()),
    }
}

fn feature(object: Object) -> Result<Feature, String> {
    let mut polygons = Vec::new();
    if !object.kind.eq_ignore_ascii_case("Feature") {
        collect_polygons(&object, &mut polygons)?;
    } else if let Some(geometry) = &object.geometry {
        collect_polygons(geometry, &mut polygons)?;
    }
    let properties = match object.properties.map(|properties| Attribute::from_json(*properties)) {
        Some(Attribute::Object(properties)) => properties,
        // PHP writes an empty object so.
        Some(Attribute::List(items)) if items.is_empty() => Properties::default(),
        None => Properties::default(),
        Some(other) => return Err(format!("\"properties\" is not an object: {}", excerpt(&json!(other).to_string()))),
    };
    Ok(Feature { id: object.id.map(|id| Attribute::from_json(*id)), properties, polygons })
}

fn collect_polygons(geometry: &Object, polygons: &mut Vec<Polygon>) -> Result<(), String> {
    let polygon = |rings: Vec<Vec<Position>>| -> Polygon {
        rings.into_iter().map(|ring| ring.into_iter().map(|position| position.0).collect()).collect()
    };
    match geometry.kind.to_ascii_lowercase().as_str() {
        "polygon" => polygons.push(polygon(coordinates(geometry)?)),
        "multipolygon" => polygons.extend(coordinates::<Vec<_>>(geometry)?.into_iter().map(polygon)),
        "geometrycollection" => {
            for member in geometry.geometries.iter().flatten() {
                collect_polygons(member, polygons)?;
            }
        }
        "point" | "multipoint" | "linestring" | "multilinestring" => {}
        _ => return Err(format!("{:?} is not a GeoJSON geometry", excerpt(&geometry.kind))),
    }
    Ok(())
}

fn coordinates<T: DeserializeOwned>(geometry: &Object) -> Result<T, String> {
    let text = geometry.coordinates.ok_or_else(|| format!("the {} has no \"coordinates\"", geometry.kind))?;
    serde_json::from_str(text.get())
        .map_err(|error| format!("in the coordinates of its {}: {}", geometry.kind, excerpt(&error.to_string())))
}

/// x and y; what follows them is dropped.
struct Position(Point);

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(PositionVisitor)
    }
}

struct PositionVisitor;

impl<'de> de::Visitor<'de> for PositionVisitor {
    type Value = Position;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a position [x, y]")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut numbers: A) -> Result<Position, A::Error> {
        let x = numbers.next_element()?.ok_or_else(|| de::Error::invalid_length(0, &self))?;
        let y = numbers.next_element()?.ok_or_else(|| de::Error::invalid_length(1, &self))?;
        while numbers.next_element::<IgnoredAny>()?.is_some() {}
        Ok(Position([x, y]))
    }
}
