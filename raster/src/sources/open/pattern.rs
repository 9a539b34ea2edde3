//! Files by a pattern.

use std::io;
use std::path::{Path, PathBuf};

use crate::storage::is_url;
use crate::{Error, Problem, Raster, Result};

impl Raster {
    /// The paths that match a pattern such as `tiles/**/*.tif`, in the order of their names. As in a shell, a file whose name
    /// starts with a dot matches only a pattern that does. A URL, and a path that exists, stand for themselves.
    ///
    /// # Errors
    /// If the pattern is malformed or matches nothing, or a folder cannot be listed.
    pub fn matching(pattern: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let path = pattern.as_ref();
        let Some(text) = path.to_str().filter(|text| !is_url(text) && text.contains(['*', '?', '[']) && !path.exists())
        else {
            return Ok(vec![path.to_owned()]);
        };
        let paths = glob::glob(text).map_err(|error| Error::Invalid(format!("{}: {error}", Self::name_of(text))))?;
        // The library's own option for this panics on a name that is not UTF-8.
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let paths = paths.filter(|found| is_hidden(path) || !found.as_ref().is_ok_and(|found| is_hidden(found)));
        let unlisted = |error: glob::GlobError| {
            let folder = Self::name_of(error.path());
            Problem::from(io::Error::from(error)).of(&folder)
        };
        match paths.collect::<Result<Vec<_>, _>>().map_err(unlisted)? {
            paths if paths.is_empty() => {
                Err(Problem::from(io::Error::new(io::ErrorKind::NotFound, "no file matches this pattern")).of(text))
            }
            paths => Ok(paths),
        }
    }
}
