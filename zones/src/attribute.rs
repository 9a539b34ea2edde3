//! What a vector file says of a feature besides its shape.

use serde::{Serialize, Serializer};
use serde_json::Value;

/// An id or an attribute of a feature. It serialises as the JSON value that it stands for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Attribute {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number of up to 64 bits, signed or not.
    Integer(i128),
    /// Any other number.
    Real(f64),
    /// Text. Dates are written `2024-06-11`, and binary data in hexadecimal.
    Text(String),
    /// An array of GeoJSON.
    List(Vec<Attribute>),
    /// An object of GeoJSON.
    Object(Properties),
}

/// Attributes by name, in the order of their file. They serialise as a map.
///
/// ```
/// use treefold_zones::{Attribute, Layer};
///
/// let layer = Layer::from_geojson(r#"{"type": "Feature", "properties": {"crop": "rye", "year": 2024}}"#)?;
/// let properties = layer.features()[0].properties();
/// assert_eq!(properties.get("year"), Some(&Attribute::Integer(2024)));
/// assert!(properties.iter().map(|(name, _)| name).eq(["crop", "year"]));
/// # Ok::<(), treefold_zones::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties(pub(crate) Vec<(String, Attribute)>);

impl Attribute {
    pub(crate) fn from_json(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) => match number.as_i128() {
                Some(integer) => Self::Integer(integer),
                None => number.as_f64().map_or(Self::Null, Self::Real),
            },
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from_json).collect()),
            Value::Object(members) => {
                Self::Object(members.into_iter().map(|(name, value)| (name, Self::from_json(value))).collect())
            }
        }
    }
}

impl Properties {
    /// The attribute of this name.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.iter().find(|(found, _)| *found == name).map(|(_, attribute)| attribute)
    }

    /// The names and the attributes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Attribute)> + Clone {
        self.0.iter().map(|(name, attribute)| (name.as_str(), attribute))
    }
}

impl FromIterator<(String, Attribute)> for Properties {
    fn from_iter<I: IntoIterator<Item = (String, Attribute)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Serialize for Attribute {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Integer(integer) => integer.serialize(serializer),
            Self::Real(real) => real.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(members) => members.serialize(serializer),
        }
    }
}

impl Serialize for Properties {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
