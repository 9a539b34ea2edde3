//! The files beside a raster on disk.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::beside::{Name, Neighbours, SideFile, SideFileKind};
use crate::pixels::cache::lock;
use crate::storage::LocalFile;
use crate::{Problem, Result};

/// As in GDAL, a name is matched in any case among this many files. Past that, it is tried in lower and upper case.
const MOST_LISTED: usize = 1000;
/// The bytes by which the kind of a file is recognised.
const HEAD: u64 = 4096;

pub(super) struct Folder<'a> {
    raster: &'a Path,
    listing: OnceCell<Option<Arc<Listing>>>,
}

struct Listing {
    /// The folder, and when it last changed.
    version: (PathBuf, SystemTime),
    /// By their lower case.
    names: HashMap<OsString, OsString>,
}

/// The last listing is kept, since the rasters of one folder are mostly opened in turn.
fn list(folder: &Path) -> Option<Arc<Listing>> {
    static LAST: Mutex<Option<Arc<Listing>>> = Mutex::new(None);

    let version = (std::path::absolute(folder).ok()?, folder.metadata().ok()?.modified().ok()?);
    let known = lock(&LAST).clone().filter(|last| last.version == version);
    known.or_else(|| {
        let names = folder.read_dir().ok()?.flatten().take(MOST_LISTED).map(|entry| entry.file_name());
        let names = names.map(|name| (name.to_ascii_lowercase(), name)).collect();
        Some(lock(&LAST).insert(Arc::new(Listing { version, names })).clone())
    })
}

impl<'a> Folder<'a> {
    pub fn new(raster: &'a Path) -> Self {
        Self { raster, listing: OnceCell::new() }
    }

    fn names(&self, kind: SideFileKind) -> Vec<Name> {
        kind.names(&self.raster.extension().unwrap_or_default().to_string_lossy())
    }

    fn path(&self, name: &Name) -> PathBuf {
        let start = if name.replaces_extension { self.raster.file_stem() } else { self.raster.file_name() };
        let mut file = start.unwrap_or_default().to_owned();
        file.push(&name.ending);
        // Listing the folder would slow down every raster, and only these come from systems that ignore case.
        let ignores_case = matches!(name.kind, SideFileKind::World | SideFileKind::MapInfo | SideFileKind::Rpc);
        let listing = ignores_case.then(|| self.listing.get_or_init(|| list(&self.raster.with_file_name("."))));
        let listed = listing.and_then(|listing| listing.as_ref()?.names.get(&file.to_ascii_lowercase()));
        let path = self.raster.with_file_name(file);
        listed.filter(|_| !path.exists()).map_or(path, |listed| self.raster.with_file_name(listed))
    }

    fn open(&self, name: &Name) -> Result<Option<SideFile>> {
        let (path, kind) = (self.path(name), name.kind);
        let location = path.to_string_lossy().into_owned();
        let storage = match LocalFile::open(&path) {
            Ok(file) => Arc::new(file),
            // A link whose target is missing stands for a file that has not been fetched.
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
            // The name is too long to exist.
            Err(error) if error.kind() == ErrorKind::InvalidFilename => return Ok(None),
            Err(_) if kind.shares_its_names() && path.is_dir() => return Ok(None),
            Err(error) => return Err(Problem::from(error).of(&location)),
        };
        let file = SideFile { kind, location, storage };
        let head = file.start(HEAD).map_err(|problem| problem.of(&file.location))?;
        let is_foreign = kind.shares_its_names() && !kind.recognises(&head);
        // GDAL leaves an empty `.aux.xml` where it has nothing to say.
        let says_nothing = kind == SideFileKind::AuxXml && head.trim_ascii().is_empty() && file.storage.len() < HEAD;
        Ok((!is_foreign && !says_nothing).then_some(file))
    }

    /// Whether another raster would read this side file, as `a.tiff` reads the `a.tfw` of `a.tif`.
    #[cfg(feature = "threads")]
    fn is_shared(&self, name: &Name) -> bool {
        let is_side_file =
            |path: &Path| ALL.iter().flat_map(|&kind| self.names(kind)).any(|name| self.path(&name) == path);
        let reads_it = |path: &Path| {
            Folder::new(path).names(name.kind).iter().any(|theirs| theirs.ending.eq_ignore_ascii_case(&name.ending))
        };
        let Ok(entries) = self.raster.with_file_name(".").read_dir() else { return true };
        let paths = entries.flatten().map(|entry| self.raster.with_file_name(entry.file_name()));
        let stem = self.raster.file_stem().unwrap_or_default();
        let mut namesakes =
            paths.filter(|path| path.file_stem().is_some_and(|theirs| theirs.eq_ignore_ascii_case(stem)));
        namesakes.any(|path| path != self.raster && !is_side_file(&path) && reads_it(&path))
    }
}

#[cfg(feature = "threads")]
const ALL: [SideFileKind; 7] = [
    SideFileKind::AuxXml,
    SideFileKind::Mask,
    SideFileKind::MapInfo,
    SideFileKind::World,
    SideFileKind::Rpc,
    SideFileKind::ArcGisXml,
    SideFileKind::ErdasAux,
];

impl Neighbours for Folder<'_> {
    fn find(&self, kinds: &[SideFileKind]) -> Result<Vec<SideFile>> {
        kinds.iter().flat_map(|&kind| self.names(kind)).filter_map(|name| self.open(&name).transpose()).collect()
    }
}

/// The files that exist beside `path`, and would give any raster that is written there the facts of another.
/// Those that may belong to a neighbour are left out, and so are tables and descriptions that people edit.
#[cfg(feature = "threads")]
pub(crate) fn side_files(path: &Path) -> Vec<PathBuf> {
    let folder = Folder::new(path);
    let kinds =
        [SideFileKind::AuxXml, SideFileKind::Mask, SideFileKind::World, SideFileKind::Rpc, SideFileKind::Overviews];
    let mut files: Vec<PathBuf> = Vec::new();
    for name in kinds.into_iter().flat_map(|kind| folder.names(kind)) {
        let file = folder.path(&name);
        // Where case is ignored, two spellings are one file.
        let is_listed = || files.iter().any(|listed| listed.canonicalize().ok() == file.canonicalize().ok());
        let is_ours = || !name.replaces_extension || !folder.is_shared(&name);
        if file.is_file() && !is_listed() && is_ours() {
            files.push(file);
        }
    }
    files
}
