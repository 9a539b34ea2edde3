//! The file that is written, which takes its name only when it is whole.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::sources::open::side_files;
use crate::storage::is_url;
use crate::{Error, Problem, Raster, Result};

pub(super) struct Target {
    /// As it was given.
    path: PathBuf,
    /// Past any link.
    real: PathBuf,
    overwrite: bool,
}

impl Target {
    pub fn new(path: &Path, overwrite: bool) -> Result<Self> {
        let name = Raster::name_of(path);
        if path.to_str().is_some_and(is_url) {
            return Err(Error::Invalid(format!("{name}: a raster is written to a file, not to a URL")));
        }
        let real = match path.metadata() {
            Ok(metadata) if !metadata.is_file() => Err(io::Error::other("this is not a regular file")),
            Ok(_) if !overwrite => return Err(Problem::Exists.of(&name)),
            Ok(_) => path.canonicalize(),
            Err(_) => std::path::absolute(path),
        };
        let real = real.map_err(|error| Problem::from(error).of(&name))?;
        let target = Self { path: path.to_owned(), real, overwrite };
        // Readers would take what is left of an earlier raster for facts about the new one.
        match target.side_files().first() {
            Some(stale) if !overwrite => Err(Problem::Exists.of(&Raster::name_of(stale))),
            _ => Ok(target),
        }
    }

    pub fn failed(&self, problem: impl Into<Problem>) -> Error {
        problem.into().of(&Raster::name_of(&self.path))
    }

    /// A temporary file in the same folder. It is private if it is to replace one, which may be.
    pub fn create(&self) -> Result<NamedTempFile> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if let Ok(old) = self.real.metadata() {
            use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
            options.mode(old.mode() & 0o600);
        }
        // Unlike the library's own, a file made so gets the usual permissions, and errors do not name it.
        let folder = self.real.parent().unwrap_or(&self.path);
        let file = tempfile::Builder::new().prefix(".treefold-").suffix(".tmp").make_in(folder, |it| options.open(it));
        file.map_err(|error| self.failed(error))
    }

    pub fn publish(&self, file: NamedTempFile) -> Result<()> {
        if let Ok(old) = self.real.metadata() {
            inherit_access(file.as_file(), &old).map_err(|error| self.failed(error))?;
        }
        // A full disk may show only now.
        file.as_file().sync_all().map_err(|error| self.failed(error))?;
        match if self.overwrite { file.persist(&self.real) } else { file.persist_noclobber(&self.real) } {
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Err(self.failed(Problem::Exists)),
            outcome => outcome.map_err(|failure| self.failed(failure.error)),
        }?;
        for stale in self.side_files().iter().filter(|stale| self.overwrite && stale.exists()) {
            std::fs::remove_file(stale).map_err(|error| Problem::from(error).of(&Raster::name_of(stale)))?;
        }
        Ok(())
    }

    /// Readers look beside the name that they are given, which may be the link's or the file's.
    fn side_files(&self) -> Vec<PathBuf> {
        [side_files(&self.path), side_files(&self.real)].concat()
    }
}

/// Gives `file` the permissions of the one that it replaces, and its owner and group as far as we may.
fn inherit_access(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        let has_group = [Some(old.uid()), None].into_iter().any(|owner| fchown(file, owner, Some(old.gid())).is_ok());
        // Another group gets no more than everybody had.
        let mode = if has_group { old.mode() & 0o777 } else { old.mode() & (0o707 | (old.mode() & 0o7) << 3) };
        if file.metadata()?.mode() & 0o777 == mode {
            // Some file systems have one mode for all files, and refuse to set even that.
            return Ok(());
        }
        file.set_permissions(PermissionsExt::from_mode(mode))
    }
    #[cfg(not(unix))]
    file.set_permissions(old.permissions())
}
