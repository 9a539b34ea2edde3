//! Rasters by path or URL.

mod aux_xml;
mod beside;
mod erdas;
mod folder;
mod rpc_text;
#[cfg(feature = "http")]
mod server;
mod world;

use std::path::Path;
use std::sync::Arc;

use self::beside::Neighbours;
use self::folder::Folder;
#[cfg(feature = "threads")]
pub(crate) use self::folder::side_files;
#[cfg(feature = "threads")]
use crate::formats::image::{Layout, Overview};
use crate::formats::tiff;
#[cfg(feature = "http")]
use crate::storage::{HttpOptions, RemoteFile};
use crate::storage::{LocalFile, SharedStorage, is_url};
use crate::{Problem, Raster, Result};

impl Raster {
    /// Opens a GeoTIFF by path, or by an `http` or `https` URL, together with the files beside it that GDAL would
    /// read, such as `.aux.xml`, `.msk` and world files.
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if it is missing, or it or such a file is unreadable, truncated, damaged or
    /// of an unsupported kind.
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
        let Some(url) = location.as_ref().to_str().filter(is_http) else { return Self::open_file(location.as_ref()) };
        let file = Arc::new(RemoteFile::open(url, options).map_err(|problem| problem.of(url))?);
        let raster = Self::open_among(url, file.clone(), &server::Server::new(&file))?;
        #[cfg(feature = "threads")]
        let raster = raster.with_overviews(move |full| beside::overviews(&server::Server::new(&file), full));
        Ok(raster)
    }

    fn open_file(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        if is_url(&name) {
            let cause =
                if cfg!(feature = "http") { "only http and https URLs are read" } else { "URLs need the http feature" };
            return Err(Problem::Http(cause.to_owned()).of(&name));
        }
        let file = LocalFile::open(path).map_err(|error| Problem::from(error).of(&name))?;
        let raster = Self::open_among(&name, Arc::new(file), &Folder::new(path))?;
        #[cfg(feature = "threads")]
        let raster = {
            let path = std::path::absolute(path).map_err(|error| Problem::from(error).of(&name))?;
            raster.with_overviews(move |full| beside::overviews(&Folder::new(&path), full))
        };
        Ok(raster)
    }

    #[cfg(feature = "threads")]
    fn with_overviews(mut self, open: impl Fn(&Layout) -> Result<Vec<Overview>> + Send + Sync + 'static) -> Self {
        let full = *self.0.image.layout();
        Arc::make_mut(&mut self.0).overviews.push(Arc::new(move || open(&full)));
        self
    }

    fn open_among(name: &str, file: SharedStorage, neighbours: &dyn Neighbours) -> Result<Self> {
        let mut contents = tiff::open(name, file).map_err(|problem| problem.of(name))?;
        beside::apply(&mut contents, neighbours)?;
        let raster = Self(Arc::new(contents));
        raster.rest();
        Ok(raster)
    }
}
