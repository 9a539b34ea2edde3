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
         If the zones are in another system, name it with --zones-crs; otherwise reproject them with ogr2ogr -t_srs"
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
    /// The raster's transform cannot be inverted.
    #[error("the raster's transform {0:?} gives its pixels no area")]
    DegenerateGrid([f64; 6]),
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
