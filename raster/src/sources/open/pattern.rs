//! Files by a pattern.

use std::io;
use std::path::{Component, Path, PathBuf};

use crate::storage::is_url;
use crate::{Error, Problem, Raster, Result};

impl Raster {
    /// The paths that match a pattern such as `tiles/**/*.tif`, in the order of their names. As in a shell, a name that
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
        let dotted = Vec::from_iter(hidden_names(path).filter_map(|name| glob::Pattern::new(name.to_str()?).ok()));
        let is_meant = |found: &Path| {
            hidden_names(found).count() <= dotted.len()
                && hidden_names(found).all(|name| dotted.iter().any(|it| it.matches_path(name)))
        };
        let paths = paths.filter(|found| is_meant(found.as_deref().unwrap_or_else(|error| error.path())));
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

fn hidden_names(path: &Path) -> impl Iterator<Item = &Path> {
    let is_hidden =
        |part: &Component| matches!(part, Component::Normal(name) if name.as_encoded_bytes().starts_with(b"."));
    path.components().filter(is_hidden).map(|part| Path::new(part.as_os_str()))
}
