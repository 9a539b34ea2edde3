//! Rasters by path or URL, with the files beside them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::raster::Contents;
#[cfg(feature = "http")]
use crate::storage::{HttpOptions, RemoteFile};
use crate::storage::{LocalFile, is_url};
use crate::{Problem, Raster, Result, tiff};

/// How much of an `.aux.xml` file is searched for a nodata value.
const SIDECAR_BYTES: u64 = 1 << 20;

impl Raster {
    /// Opens a GeoTIFF by path, or by an `http` or `https` URL, together with a `.msk` file beside it.
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if it is missing, truncated, damaged or of an unsupported kind.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        #[cfg(feature = "http")]
        return Self::open_with(location, &HttpOptions::new());
        #[cfg(not(feature = "http"))]
        Self::open_file(location.as_ref())
    }

    /// As [`Self::open`], with options for a URL. Its server must answer range requests.
    #[cfg(feature = "http")]
    pub fn open_with(location: impl AsRef<Path>, options: &HttpOptions) -> Result<Self> {
        let is_http =
            |url: &&str| ["http://", "https://"].iter().any(|scheme| url.to_ascii_lowercase().starts_with(scheme));
        match location.as_ref().to_str().filter(is_http) {
            Some(url) => Self::open_url(url, options),
            None => Self::open_file(location.as_ref()),
        }
    }

    fn open_file(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        if is_url(&name) {
            let cause =
                if cfg!(feature = "http") { "only http and https URLs are read" } else { "URLs need the http feature" };
            return Err(Problem::Http(cause.to_owned()).of(&name));
        }
        let opened = LocalFile::open(path).map_err(Problem::from).and_then(|file| tiff::open(&name, Arc::new(file)));
        let mut contents = opened.map_err(|problem| problem.of(&name))?;
        if let Some(mask) = [".msk", ".MSK"].map(|suffix| beside(path, suffix)).iter().find(|mask| mask.exists()) {
            let opened = LocalFile::open(mask).map_err(Problem::from);
            let opened = opened.and_then(|file| tiff::open_mask(Arc::new(file), &*contents.image));
            contents.masks.push(opened.map_err(|problem| problem.of(&mask.to_string_lossy()))?);
        }
        if names_nodata(&beside(path, ".aux.xml")).unwrap_or(false) {
            contents.warnings.push("the nodata value in the .aux.xml file beside it is not read".to_owned());
        }
        Ok(Self::at_rest(contents))
    }

    #[cfg(feature = "http")]
    fn open_url(url: &str, options: &HttpOptions) -> Result<Self> {
        let opened = RemoteFile::open(url, options).and_then(|file| tiff::open(url, Arc::new(file)));
        let mut contents = opened.map_err(|problem| problem.of(url))?;
        let (path, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
        let mask = RemoteFile::open(&format!("{path}.msk{query}"), options);
        match mask.and_then(|file| tiff::open_mask(Arc::new(file), &*contents.image)) {
            Ok(mask) => contents.masks.push(mask),
            Err(Problem::Io(_)) => {}
            // Some servers answer every path with a page of their own.
            Err(problem) => contents.warnings.push(format!("no .msk file could be read beside it: {problem}")),
        }
        Ok(Self::at_rest(contents))
    }

    fn at_rest(contents: Contents) -> Self {
        let raster = Self(Arc::new(contents));
        raster.rest();
        raster
    }
}

/// The files that exist beside `path`, and would describe any raster that is written there.
pub(crate) fn side_files(path: &Path) -> Vec<PathBuf> {
    [".msk", ".ovr", ".aux.xml"].iter().map(|suffix| beside(path, suffix)).filter(|file| file.exists()).collect()
}

pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn names_nodata(sidecar: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    if sidecar.is_file() {
        File::open(sidecar)?.take(SIDECAR_BYTES).read_to_end(&mut head)?;
    }
    Ok(String::from_utf8_lossy(&head).contains("<NoDataValue"))
}
