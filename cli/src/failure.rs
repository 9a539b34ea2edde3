//! How the command ends when it fails.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use treefold_raster::{Error, Problem, ZonesError};

use crate::text;

pub type Outcome<T = ()> = Result<T, Failure>;

/// A message and an exit status.
#[derive(Debug)]
pub struct Failure {
    message: String,
    status: u8,
    /// Whether other inputs would fail alike.
    general: bool,
}

impl Failure {
    /// An input or an output failed.
    pub fn input(message: impl Display) -> Self {
        Self { message: message.to_string(), status: 1, general: false }
    }

    /// The command line is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self { message: message.to_string(), status: 2, general: true }
    }

    /// A signal stopped the work. The status is the one that shells give.
    pub fn interrupted(signal: usize) -> Self {
        Self { message: "interrupted".to_owned(), status: 128 + signal as u8, general: true }
    }

    /// Whether `--keep-going` may pass over it.
    pub fn concerns_one_input(&self) -> bool {
        !self.general
    }

    pub fn print(&self) {
        text::to_stderr("error", &self.message);
    }

    pub fn exit(self) -> ExitCode {
        self.print();
        self.status.into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Expression(_) => Self::usage(error),
            Error::Compute(error) => error.into(),
            Error::File { problem: Problem::Exists, .. } => Self::input(format!("{error}; --overwrite replaces it")),
            Error::Zones(ZonesError::Reprojection { .. }) => Self::input(format!("{error} with --zones-crs")),
            Error::Zones(ZonesError::NotLonLat { .. }) => {
                Self::input(format!("{error}; name their system with --zones-crs"))
            }
            Error::Zones(ZonesError::LayerChoice { .. }) => Self::input(format!("{error} with --layer")),
            _ => Self::input(error),
        }
    }
}

impl From<treefold::Error> for Failure {
    fn from(error: treefold::Error) -> Self {
        match error {
            treefold::Error::DeviceLost(_) => Self { general: true, ..Self::input(error) },
            _ => Self::input(error),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::input(error)
    }
}
