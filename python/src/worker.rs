//! Numbers for the worker processes of a machine, which know nothing of each other.

use std::fs::{File, TryLockError};
use std::path::Path;

use pyo3::prelude::*;

/// The lowest number that no other holder has. It is a lock on an empty file, so it is free again however its process ends.
#[pyclass(frozen, module = "treefold._native")]
pub struct WorkerNumber {
    #[pyo3(get)]
    value: usize,
    _lock: Option<File>,
}

/// Reading is enough for a lock, so the file may be another user's. Opening a pipe would wait for ever.
fn open(path: &Path) -> Option<File> {
    File::create_new(path).ok().or_else(|| path.is_file().then(|| File::open(path).ok())?)
}

#[pymethods]
impl WorkerNumber {
    /// Where the temporary folder takes no locks, the process's id stands in.
    #[new]
    fn new() -> Self {
        let folder = std::env::temp_dir();
        for value in 0.. {
            let path = folder.join(format!("treefold-worker-{value}.lock"));
            let file = match open(&path) {
                Some(file) => file,
                // Such as another user's that is not for others to read.
                None if path.symlink_metadata().is_ok() => continue,
                None => break,
            };
            match file.try_lock() {
                Ok(()) => return WorkerNumber { value, _lock: Some(file) },
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(_)) => break,
            }
        }
        WorkerNumber { value: std::process::id() as usize, _lock: None }
    }
}
