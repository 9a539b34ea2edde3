//! The rows of a result, and their JSON form.

use serde::{Serialize, Serializer};
use treefold::Scalar;
use treefold_raster::{Attribute, Layer};

/// Unlike a JSON value, it keeps integers past 64 bits and floats that are not finite.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    List(Vec<Value>),
    Row(Row),
}

/// Named values, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row(Vec<(String, Value)>);

impl Row {
    /// The columns that say which layer a result is of.
    pub fn of_layer(layer: &Layer) -> Self {
        let row = Self::default().with("path", layer.band().map(|_| layer.name())).with("band", layer.band());
        let row = if layer.band().is_none() { row.with("expr", layer.name()) } else { row };
        row.with("dtype", layer.dtype().name()).with_scaling(layer.unapplied_scaling())
    }

    /// Adds the columns of a scale and offset that were not applied, if there are any.
    pub fn with_scaling(self, scaling: Option<[f64; 2]>) -> Self {
        scaling.into_iter().fold(self, |row, [scale, offset]| row.with("scale", scale).with("offset", offset))
    }

    /// Adds a value, or replaces the one of that name.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let (name, value) = (name.into(), value.into());
        match self.0.iter_mut().find(|entry| entry.0 == name) {
            Some(entry) => entry.1 = value,
            None => self.0.push((name, value)),
        }
        self
    }

    /// The values that are not rows themselves, under names such as `percentiles.50`.
    pub fn flattened(&self) -> Vec<(String, &Value)> {
        let mut cells = Vec::new();
        self.visit(&mut |name, value| cells.push((name.to_owned(), value)));
        cells
    }

    /// Calls `visit` with each of [those](Self::flattened).
    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(&str, &'a Value)) {
        for (name, value) in &self.0 {
            match value {
                Value::Row(row) => row.visit(&mut |inner, cell| visit(&[name, ".", inner].concat(), cell)),
                _ => visit(name, value),
            }
        }
    }
}

impl<N: Into<String>, V: Into<Value>> FromIterator<(N, V)> for Row {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

macro_rules! value_from {
    ($($type:ty => $convert:expr,)*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from! {
    bool => Value::Bool,
    i128 => Value::Integer,
    u64 => |value: u64| Value::Integer(value.into()),
    usize => |value| Value::Integer(value as i128),
    f64 => Value::Float,
    String => Value::Text,
    &str => |text: &str| Value::Text(text.to_owned()),
    Row => Value::Row,
    Scalar => |value: Scalar| value.to_integer().map_or(Value::Float(value.to_f64()), Value::Integer),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<[f64; 2]> for Value {
    fn from(point: [f64; 2]) -> Self {
        point.to_vec().into()
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

impl From<&Attribute> for Value {
    fn from(attribute: &Attribute) -> Self {
        match attribute {
            Attribute::Bool(value) => Self::Bool(*value),
            Attribute::Integer(value) => Self::Integer(*value),
            Attribute::Real(value) => Self::Float(*value),
            Attribute::Text(text) => text.as_str().into(),
            Attribute::List(items) => Self::List(items.iter().map(Self::from).collect()),
            Attribute::Object(members) => Self::Row(members.iter().collect()),
            _ => Self::Null,
        }
    }
}

/// `inf`, `-inf` or `nan`, or else the shortest digits that read back to the same bits.
pub fn exact_text(value: f64) -> String {
    format!("{value:?}").to_lowercase()
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Integer(value) => value.serialize(serializer),
            Self::Float(value) if value.is_finite() => value.serialize(serializer),
            Self::Float(value) => exact_text(*value).serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(values) => values.serialize(serializer),
            Self::Row(row) => row.serialize(serializer),
        }
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}
