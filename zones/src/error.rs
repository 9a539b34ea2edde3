use std::path::PathBuf;

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why zones could not be read or placed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system reported.
        cause: std::io::Error,
    },
    /// The zones are damaged, or in a form that is not read.
    #[error("{origin}: {reason}")]
    #[non_exhaustive]
    Format {
        /// The file, or "GeoJSON text".
        origin: String,
        /// What is wrong.
        reason: String,
    },
    /// A GeoPackage or a zip file has several layers and none was named, or it lacks the one that was.
    #[error("{}: {}; name one of {layers:?}", path.display(), match wanted {
        Some(wanted) => format!("there is no layer {wanted:?}"),
        None => format!("it has {} layers", layers.len()),
    })]
    #[non_exhaustive]
    LayerChoice {
        /// The file.
        path: PathBuf,
        /// The name that was given.
        wanted: Option<String>,
        /// The names of its layers of features.
        layers: Vec<String>,
    },
    /// Text that should name a coordinate reference system does not.
    #[error("cannot read the CRS {text:?}: {reason}")]
    #[non_exhaustive]
    Crs {
        /// The start of the text.
        text: String,
        /// What is wrong.
        reason: String,
    },
    /// The zones cannot be brought into the raster's coordinate reference system faithfully.
    #[error(
        "cannot bring zones in {zones} onto a raster in {raster}: {reason}. \
         Reproject them with ogr2ogr -t_srs, or if they are in another system, name it"
    )]
    #[non_exhaustive]
    Reprojection {
        /// The system of the zones.
        zones: String,
        /// The system of the raster.
        raster: String,
        /// What stands in the way.
        reason: String,
    },
    /// The zones cannot be given in longitude and latitude.
    #[error("GeoJSON is in longitude and latitude, and zones in {zones} cannot be brought there: {reason}")]
    #[non_exhaustive]
    NotLonLat {
        /// The system of the zones.
        zones: String,
        /// What stands in the way.
        reason: String,
    },
    /// An argument is not one of those that the call takes.
    #[error("{0}")]
    Invalid(String),
    /// The raster's transform cannot be inverted.
    #[error("the raster's transform {transform:?} gives its pixels no area")]
    #[non_exhaustive]
    DegenerateGrid {
        /// Its coefficients, in GDAL's order.
        transform: [f64; 6],
    },
}

/// The start of a text from a user's file, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 160;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One warning for all `features` that share a problem, or none if there are no such features.
pub(crate) fn about_features(features: &[usize], problem: &str) -> Option<String> {
    const MAX_NAMED: usize = 20;
    let named: Vec<_> = features.iter().take(MAX_NAMED).map(usize::to_string).collect();
    let named = named.join(", ");
    match features.len() {
        0 => None,
        1 => Some(format!("feature {named}: {problem}")),
        2..=MAX_NAMED => Some(format!("features {named}: {problem}")),
        all => Some(format!("features {named} and {} more: {problem}", all - MAX_NAMED)),
    }
}
