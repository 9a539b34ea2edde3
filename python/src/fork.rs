//! A forked process inherits a context's memory but not its threads, nor a working driver.

use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::exceptions::PyRuntimeError;
use treefold::Device;

use crate::error::Result;

/// A value that only the process that made it may use, or even drop.
pub struct Local<T> {
    process: u32,
    value: Option<T>,
}

fn inherited<T>(what: &str) -> Result<T> {
    let advice = "make a new Context here, or start processes with `spawn` or `forkserver`";
    Err(PyRuntimeError::new_err(format!("{what} before this process was forked; {advice}")).into())
}

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Local { process: std::process::id(), value: Some(value) }
    }

    pub fn get(&self) -> Result<&T> {
        self.value
            .as_ref()
            .filter(|_| self.process == std::process::id())
            .map_or_else(|| inherited("this object was made"), Ok)
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}

/// The device that this process may open for `wanted`: after a parent has loaded a driver, only the CPU.
pub fn usable(wanted: Device) -> Result<Device> {
    static DRIVER_PROCESS: AtomicU32 = AtomicU32::new(0);
    if wanted == Device::Cpu {
        return Ok(wanted);
    }
    let process = std::process::id();
    match DRIVER_PROCESS.compare_exchange(0, process, Ordering::Relaxed, Ordering::Relaxed) {
        Err(other) if other != process && wanted == Device::Auto => Ok(Device::Cpu),
        Err(other) if other != process => Err(PyRuntimeError::new_err(
            "a GPU driver was loaded before this process was forked; use the CPU, or start processes with `spawn`",
        )
        .into()),
        _ => Ok(wanted),
    }
}
