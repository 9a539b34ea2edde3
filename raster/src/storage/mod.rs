//! Where the bytes of a file are: in memory, on disk or on a server.

#[cfg(any(unix, windows))]
mod file;
#[cfg(feature = "http")]
mod http;
mod location;
#[cfg(feature = "http")]
mod remote;

#[cfg(feature = "threads")]
use std::ops::Range;
use std::sync::Arc;

#[cfg(any(unix, windows))]
pub(crate) use file::LocalFile;
#[cfg(feature = "http")]
pub use http::HttpOptions;
pub(crate) use location::{is_url, without_secrets};
#[cfg(feature = "http")]
pub(crate) use remote::{Neighbour, RemoteFile};

use crate::Problem;

/// Bytes that many threads read at once.
pub(crate) trait Storage: Send + Sync {
    fn len(&self) -> u64;

    /// Fills `out` from `offset`. The range lies within the file.
    fn fetch(&self, offset: u64, out: &mut [u8]) -> Result<(), Problem>;

    /// Learns which ranges will be read next, in their order, so that it can fetch them in fewer requests.
    #[cfg(feature = "threads")]
    fn expect(&self, _ranges: &mut dyn Iterator<Item = Range<u64>>) {}

    /// Fails if the bytes read so far may come from two versions of the file.
    fn verify(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// Gives back descriptors and cached bytes, so that thousands of files can be held at once.
    fn rest(&self) {}

    /// Fails unless `len` bytes from `offset` lie within the file.
    fn check(&self, offset: u64, len: u64) -> Result<(), Problem> {
        match offset.saturating_add(len) {
            needed if needed > self.len() => Err(Problem::Truncated { len: self.len(), needed }),
            _ => Ok(()),
        }
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), Problem> {
        self.check(offset, out.len() as u64)?;
        self.fetch(offset, out)
    }
}

pub(crate) type SharedStorage = Arc<dyn Storage>;

pub(crate) struct InMemory<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync> Storage for InMemory<B> {
    fn len(&self) -> u64 {
        self.0.as_ref().len() as u64
    }

    fn fetch(&self, offset: u64, out: &mut [u8]) -> Result<(), Problem> {
        out.copy_from_slice(&self.0.as_ref()[offset as usize..][..out.len()]);
        Ok(())
    }
}
