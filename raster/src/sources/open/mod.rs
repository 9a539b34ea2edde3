//! Rasters by path or URL.

mod aux_xml;
mod beside;
mod erdas;
mod folder;
#[cfg(feature = "threads")]
mod pattern;
mod rpc_text;
#[cfg(feature = "http")]
mod server;
#[cfg(feature = "threads")]
pub(crate) mod vrt;
mod world;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::beside::Neighbours;
use self::folder::Folder;
#[cfg(feature = "threads")]
pub(crate) use self::folder::side_files;
use crate::formats::tiff;
use crate::sources::raster::Contents;
#[cfg(feature = "http")]
use crate::storage::{HttpOptions, RemoteFile};
use crate::storage::{LocalFile, SharedStorage, is_url};
use crate::{Problem, Raster, Result};

/// How files are reached.
#[derive(Clone, Default)]
struct Access {
    #[cfg(feature = "http")]
    http: HttpOptions,
}

/// Where an open file is, by which those beside it are found.
#[derive(Clone)]
enum Site {
    Disk(PathBuf),
    #[cfg(feature = "http")]
    Server(Arc<RemoteFile>),
}

impl Raster {
    /// Opens a GeoTIFF by path, or by an `http` or `https` URL, together with the files beside it that GDAL would
    /// read, such as `.aux.xml`, `.msk` and world files. With the `threads` feature it also opens the VRT files of
    /// `gdalbuildvrt`, as mosaics.
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if it is missing, or it or such a file is unreadable, truncated, damaged or
    /// of an unsupported kind.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Access::default().open(location.as_ref())
    }

    /// As [`Self::open`], with options for a URL. Its server must answer range requests.
    #[cfg(feature = "http")]
    pub fn open_with(location: impl AsRef<Path>, options: &HttpOptions) -> Result<Self> {
        Access { http: options.clone() }.open(location.as_ref())
    }
}

impl Access {
    fn open(&self, location: &Path) -> Result<Raster> {
        let (name, (file, site)) = (location.to_string_lossy(), self.reach(location)?);
        #[cfg(feature = "threads")]
        if vrt::is_vrt(&*file).map_err(|problem| problem.of(&name))? {
            // As in GDAL, the sources of a link lie beside its target.
            let target = location.is_symlink().then(|| location.canonicalize().ok().map(Site::Disk)).flatten();
            let (access, of_vrt, vrt_name) =
                (self.clone(), target.unwrap_or(site.clone().absolute()), name.to_string());
            let open_source = Arc::new(move |source: &str, is_relative| {
                let location = of_vrt.location_of(source, is_relative).map_err(|problem| problem.of(&vrt_name))?;
                let (file, site) = access.reach(&location)?;
                site.open_tiff(&location.to_string_lossy(), file)
            });
            let mut contents = vrt::open(&name, &*file, open_source)?;
            beside::apply_mask(&mut contents, &*site.neighbours())?;
            return Ok(site.finish(contents));
        }
        site.open_tiff(&name, file)
    }

    fn reach(&self, location: &Path) -> Result<(SharedStorage, Site)> {
        let name = location.to_string_lossy();
        #[cfg(feature = "http")]
        if ["http://", "https://"].iter().any(|scheme| name.to_ascii_lowercase().starts_with(scheme)) {
            let file = Arc::new(RemoteFile::open(&name, &self.http).map_err(|problem| problem.of(&name))?);
            return Ok((file.clone(), Site::Server(file)));
        }
        if is_url(&name) {
            let cause =
                if cfg!(feature = "http") { "only http and https URLs are read" } else { "URLs need the http feature" };
            return Err(Problem::Http(cause.to_owned()).of(&name));
        }
        let file = LocalFile::open(location).map_err(|error| Problem::from(error).of(&name))?;
        Ok((Arc::new(file), Site::Disk(location.to_owned())))
    }
}

impl Site {
    fn neighbours(&self) -> Box<dyn Neighbours + '_> {
        match self {
            Self::Disk(path) => Box::new(Folder::new(path)),
            #[cfg(feature = "http")]
            Self::Server(file) => Box::new(server::Server::new(file)),
        }
    }

    fn open_tiff(self, name: &str, file: SharedStorage) -> Result<Raster> {
        let mut contents = tiff::open(name, file).map_err(|problem| problem.of(name))?;
        beside::apply(&mut contents, &*self.neighbours())?;
        Ok(self.finish(contents))
    }

    fn finish(self, contents: Contents) -> Raster {
        #[cfg(feature = "threads")]
        let contents = {
            let (mut contents, site) = (contents, self.absolute());
            let full = *contents.image.layout();
            contents.overviews.push(Arc::new(move || beside::overviews(&*site.neighbours(), &full)));
            contents
        };
        let raster = Raster(Arc::new(contents));
        raster.rest();
        raster
    }

    /// The same place, also once the process works in another folder.
    #[cfg(feature = "threads")]
    fn absolute(self) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(std::path::absolute(&path).unwrap_or(path)),
            #[cfg(feature = "http")]
            server => server,
        }
    }

    /// Where a source lies that a VRT file here names.
    #[cfg(feature = "threads")]
    fn location_of(&self, source: &str, is_relative: bool) -> Result<PathBuf, Problem> {
        let source = source.strip_prefix("/vsicurl/").filter(|url| is_url(url)).unwrap_or(source);
        match self {
            _ if is_url(source) && !source.starts_with("/vsi") => Ok(source.into()),
            _ if source.starts_with("/vsi") => {
                let system = source.split(['/', '?']).nth(1).unwrap_or_default();
                Err(Problem::Unsupported(format!("a VRT file with a source in GDAL's /{system}/")))
            }
            Self::Disk(path) if is_relative => Ok(path.with_file_name(source)),
            Self::Disk(_) => Ok(source.into()),
            #[cfg(feature = "http")]
            Self::Server(file) if is_relative => {
                let mut url = file.url().clone();
                let folder = url.path().rsplit_once('/').map_or("", |(folder, _)| folder);
                url.set_path(&format!("{folder}/{}", source.replace('%', "%25")));
                Ok(url.as_str().into())
            }
            #[cfg(feature = "http")]
            Self::Server(_) => Err(Problem::Unsupported("a VRT file on a server that names a file on disk".to_owned())),
        }
    }
}
