use std::path::Path;

use crate::error::about_features;
use crate::geometry::{Polygon, points};
use crate::{Attribute, Crs, Error, Properties, Result, read};

/// One zone: its polygons, id and attributes.
#[derive(Clone, Debug, Default)]
pub struct Feature {
    pub(crate) id: Option<Attribute>,
    pub(crate) properties: Properties,
    pub(crate) polygons: Vec<Polygon>,
}

impl Feature {
    /// The GeoJSON `id` or the GeoPackage's primary key.
    pub fn id(&self) -> Option<&Attribute> {
        self.id.as_ref()
    }

    /// The attributes, in the file's order.
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// The polygons, in the layer's own coordinates. Each is a shell and then its holes, and each of those a ring of
    /// `[x, y]`, as in a GeoJSON `MultiPolygon`.
    pub fn polygons(&self) -> &[Vec<Vec<[f64; 2]>>] {
        &self.polygons
    }
}

/// What a file says of its coordinates.
#[derive(Clone, Debug)]
pub(crate) enum LayerCrs {
    Named(Crs),
    /// GeoJSON with no `crs`: longitude and latitude by its standard, though many programs write other coordinates.
    GeoJsonDefault,
    Unknown,
}

impl From<Crs> for LayerCrs {
    fn from(crs: Crs) -> Self {
        Self::Named(crs)
    }
}

/// The features of a vector file, in the file's order.
#[derive(Clone, Debug)]
pub struct Layer {
    pub(crate) features: Vec<Feature>,
    pub(crate) crs: LayerCrs,
    pub(crate) warnings: Vec<String>,
}

impl Layer {
    /// Reads GeoJSON, a Shapefile, a zip file of either, or a GeoPackage, with one layer of features. The content
    /// decides the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read::open(path.as_ref(), None)
    }

    /// Reads the layer `name` of a GeoPackage, or the file of that name in a zip file.
    pub fn open_named(path: impl AsRef<Path>, name: &str) -> Result<Self> {
        read::open(path.as_ref(), Some(name))
    }

    /// Reads a GeoJSON feature collection, feature or geometry, or a sequence of them.
    pub fn from_geojson(text: &str) -> Result<Self> {
        read::geojson::parse(text).map_err(|reason| Error::Format { origin: "GeoJSON text".into(), reason })
    }

    /// Takes the coordinates to be in `crs`, whatever the file says.
    pub fn with_crs(mut self, crs: Crs) -> Self {
        self.crs = crs.into();
        self
    }

    /// The features.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The coordinate reference system, if one is named.
    pub fn crs(&self) -> Option<&Crs> {
        match &self.crs {
            LayerCrs::Named(crs) => Some(crs),
            LayerCrs::GeoJsonDefault | LayerCrs::Unknown => None,
        }
    }

    /// What was odd about the file. Features are named by their position, from 0.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Checks what a reader found.
    pub(crate) fn new(mut features: Vec<Feature>, crs: LayerCrs) -> Result<Self, String> {
        let mut without_area = Vec::new();
        for (index, feature) in features.iter_mut().enumerate() {
            if let Some([x, y]) = points(&feature.polygons).find(|point| !point.iter().all(|v| v.is_finite())) {
                return Err(format!("feature {index} has the point ({x}, {y}), which is not finite"));
            }
            feature.polygons.retain(|polygon| polygon.first().is_some_and(|shell| shell.len() >= 3));
            if feature.polygons.is_empty() {
                without_area.push(index);
            }
        }
        let mut warnings = Vec::from_iter(about_features(&without_area, "no polygon, so no pixels"));
        if features.is_empty() {
            warnings.push("the zones hold no features".into());
        }
        Ok(Self { features, crs, warnings })
    }
}
