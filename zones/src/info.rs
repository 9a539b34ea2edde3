//! What a vector file holds.

use std::collections::HashMap;
use std::path::Path;

use crate::geometry::{Bounds, points};
use crate::{Attribute, Layer, Result, read};

/// A layer of a vector file, without its features.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LayerInfo {
    /// The name by which it is chosen, in a GeoPackage or a zip file.
    pub name: Option<String>,
    /// Why it cannot be read, which leaves the rest empty.
    pub problem: Option<String>,
    /// The number of its features.
    pub features: usize,
    /// The number of those that have a polygon, and so can be zones.
    pub zones: usize,
    /// The EPSG code of its coordinate reference system, or else a description of that, if the file names one.
    pub crs: Option<String>,
    /// Left, bottom, right and top of the polygons.
    pub bounds: Option<[f64; 4]>,
    /// The name of each attribute, and the kind of its values: `integer`, `real`, `text`, `boolean`, `list` or
    /// `object`; `mixed` if they differ, and `empty` if it has none.
    pub fields: Vec<(String, &'static str)>,
}

impl LayerInfo {
    /// Whether a file starts as one that [`Layer::open`] reads. A pipe is taken to, since a look would consume it.
    pub fn is_vector(path: impl AsRef<Path>) -> bool {
        read::is_vector(path.as_ref())
    }

    /// Reads each layer of a file.
    ///
    /// # Errors
    /// If the file cannot be read, or its only layer cannot.
    pub fn of_file(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let (path, names) = (path.as_ref(), read::layer_names(path.as_ref())?);
        if names.len() < 2 {
            return Ok(vec![Self { name: names.into_iter().next(), ..Self::of(&Layer::open(path)?) }]);
        }
        let describe = |name: String| match Layer::open_named(path, &name) {
            Ok(layer) => Self { name: Some(name), ..Self::of(&layer) },
            Err(error) => Self { name: Some(name), problem: Some(error.to_string()), ..Self::default() },
        };
        Ok(names.into_iter().map(describe).collect())
    }

    fn of(layer: &Layer) -> Self {
        let features = layer.features();
        let Bounds { min, max } = Bounds::of(features.iter().flat_map(|feature| points(&feature.polygons)));
        let (mut fields, mut positions) = (Vec::new(), HashMap::new());
        for (name, value) in features.iter().flat_map(|feature| feature.properties.iter()) {
            let position = *positions.entry(name).or_insert_with(|| {
                fields.push((name.to_owned(), "empty"));
                fields.len() - 1
            });
            fields[position].1 = joint_kind(fields[position].1, kind_of(value));
        }
        Self {
            features: features.len(),
            zones: features.iter().filter(|feature| !feature.polygons.is_empty()).count(),
            crs: layer.crs().map(|crs| crs.epsg().map_or_else(|| crs.to_string(), |code| format!("EPSG:{code}"))),
            bounds: (min[0] <= max[0]).then_some([min[0], min[1], max[0], max[1]]),
            fields,
            ..Self::default()
        }
    }
}

fn kind_of(value: &Attribute) -> &'static str {
    match value {
        Attribute::Null => "empty",
        Attribute::Bool(_) => "boolean",
        Attribute::Integer(_) => "integer",
        Attribute::Real(_) => "real",
        Attribute::Text(_) => "text",
        Attribute::List(_) => "list",
        Attribute::Object(_) => "object",
    }
}

fn joint_kind(ours: &'static str, theirs: &'static str) -> &'static str {
    match (ours, theirs) {
        ("empty", kind) | (kind, "empty") => kind,
        ("integer", "real") | ("real", "integer") => "real",
        _ if ours == theirs => ours,
        _ => "mixed",
    }
}
