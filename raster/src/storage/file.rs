use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::Storage;
use crate::Problem;
use crate::pixels::cache::lock;

/// A file read at explicit offsets. Unlike a memory map it keeps the process small, and a file that
/// shrinks while it is read gives an error instead of a signal.
pub(crate) struct LocalFile {
    path: PathBuf,
    version: Version,
    /// Open only while it is being read.
    file: Mutex<Option<Arc<File>>>,
}

/// What any write to a file alters.
struct Version {
    len: u64,
    modified: Option<SystemTime>,
    /// Unlike the time of modification, a program that copies files cannot put this back.
    #[cfg(unix)]
    status_changed: [i64; 2],
    #[cfg(unix)]
    inode: u64,
    /// The mode, owner, group and number of links. They move `status_changed` too, but leave the bytes alone.
    #[cfg(unix)]
    status: [u64; 4],
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            status_changed: [metadata.ctime(), metadata.ctime_nsec()],
            #[cfg(unix)]
            inode: metadata.ino(),
            #[cfg(unix)]
            status: [metadata.mode().into(), metadata.uid().into(), metadata.gid().into(), metadata.nlink()],
        }
    }

    fn has_the_bytes_of(&self, other: &Self) -> bool {
        #[cfg(unix)]
        if self.status_changed != other.status_changed && (self.inode != other.inode || self.status == other.status) {
            return false;
        }
        (self.len, self.modified) == (other.len, other.modified)
    }
}

impl LocalFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Checked before opening, which would wait for ever on a named pipe.
        let metadata = path.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "this is a directory, not a raster"));
        }
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::NotSeekable, "a raster cannot be read from a pipe or a device"));
        }
        // Until a file is opened, NFS may describe an older version of it.
        let file = File::open(path)?;
        let version = Version::of(&file.metadata()?);
        Ok(Self { path: std::path::absolute(path)?, version, file: Mutex::new(Some(Arc::new(file))) })
    }

    fn require_unchanged(&self, file: &File) -> io::Result<()> {
        if !Version::of(&file.metadata()?).has_the_bytes_of(&self.version) {
            return Err(io::Error::other("the file has changed since it was opened"));
        }
        Ok(())
    }

    fn file(&self) -> io::Result<Arc<File>> {
        let mut held = lock(&self.file);
        if let Some(file) = &*held {
            return Ok(file.clone());
        }
        let file = File::open(&self.path)?;
        self.require_unchanged(&file)?;
        Ok(held.insert(Arc::new(file)).clone())
    }
}

impl Storage for LocalFile {
    fn len(&self) -> u64 {
        self.version.len
    }

    fn fetch(&self, mut offset: u64, mut out: &mut [u8]) -> Result<(), Problem> {
        let file = self.file()?;
        while !out.is_empty() {
            #[cfg(unix)]
            let read = std::os::unix::fs::FileExt::read_at(&*file, out, offset);
            #[cfg(windows)]
            let read = std::os::windows::fs::FileExt::seek_read(&*file, out, offset);
            match read {
                Ok(0) => return Err(Problem::Truncated { len: offset, needed: offset + out.len() as u64 }),
                Ok(count) => (offset, out) = (offset + count as u64, &mut out[count..]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn verify(&self) -> Result<(), Problem> {
        Ok(self.require_unchanged(&*self.file()?)?)
    }

    fn rest(&self) {
        *lock(&self.file) = None;
    }
}
