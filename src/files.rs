//! Writing the crate's own files.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, Result};

/// Replaces a file by a rename, so that no reader ever sees half of it and a failure leaves the old one.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let temporary =
        path.with_extension(format!("{}-{}.tmp", std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed)));
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(&temporary, contents)?;
        std::fs::rename(&temporary, path)
    };
    write().map_err(|error| {
        _ = std::fs::remove_file(&temporary);
        Error::Io(format!("{}: {error}", path.display()))
    })
}
