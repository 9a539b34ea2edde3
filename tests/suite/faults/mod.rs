//! What must give a typed error, or no error, and lose nothing.

mod files;
mod futures;
mod loss;
#[cfg(target_os = "linux")]
mod memory;
mod moments;
mod put_off;
mod sharing;
