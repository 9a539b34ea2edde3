use std::io;

use crate::storage::{is_url, without_secrets};

/// The result of a call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A raster could not be read or written.
    #[error("{name}: {problem}{}", remedy(name, problem))]
    #[non_exhaustive]
    File {
        /// Its path, or its URL without any password or query.
        name: String,
        /// What is wrong with it.
        problem: Problem,
    },
    /// An expression is malformed, or makes no sense for its inputs.
    #[error(transparent)]
    #[cfg(feature = "threads")]
    Expression(#[from] crate::SyntaxError),
    /// Two rasters that must share a grid do not. The message shows both.
    #[error("{0}")]
    GridMismatch(String),
    /// An argument is out of range, or does not suit the raster.
    #[error("{0}")]
    Invalid(String),
    /// Zones could not be read, or brought onto the raster.
    #[error(transparent)]
    #[cfg(feature = "zones")]
    Zones(#[from] treefold_zones::Error),
    /// The progress callback stopped the job.
    #[error("the job was cancelled")]
    Cancelled,
    /// A kernel or its device failed.
    #[error(transparent)]
    Compute(#[from] treefold::Error),
}

/// What is wrong with a file or URL.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The operating system refused to read or write it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It ends before data that it points to.
    #[error("the file is truncated: it has {len} bytes, but its data reaches byte {needed}")]
    #[non_exhaustive]
    Truncated {
        /// The size of the file.
        len: u64,
        /// The size that it would need.
        needed: u64,
    },
    /// Its structure or its compressed data is invalid.
    #[error("the file is damaged: {0}")]
    Damaged(String),
    /// It uses a format or a feature that this crate does not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// Its samples are complex numbers.
    #[error("complex samples are not supported")]
    Complex,
    /// The server failed, or does not answer range requests properly.
    #[error("{0}")]
    Http(String),
    /// The output exists, and overwriting was not asked for.
    #[error("the file exists")]
    Exists,
}

impl Problem {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(crate) fn of(self, name: &str) -> Error {
        Error::File { name: without_secrets(name), problem: self }
    }
}

/// The command that turns a file that we do not read into one that we do.
fn remedy(name: &str, problem: &Problem) -> String {
    let source = if is_url(name) { format!("/vsicurl/{name}") } else { name.to_owned() };
    let (verb, source) = match problem {
        Problem::Unsupported(_) => ("convert it", source),
        Problem::Complex => ("take their amplitude", format!("DERIVED_SUBDATASET:AMPLITUDE:{source}")),
        _ => return String::new(),
    };
    format!("; {verb} with: gdal_translate -of COG {} converted.tif", shell_word(&source))
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:+".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
