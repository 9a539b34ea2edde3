//! How an input comes onto a grid that is not its own.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// What the pixels of a finer grid get from the pixel of an input that they lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resampling {
    /// Its value, as suits heights, reflectances and classes.
    Nearest,
    /// An even part of its value, which keeps the total, as suits people and tonnes.
    Sum,
}

impl Resampling {
    /// Every method.
    pub const ALL: &'static [Self] = &[Self::Nearest, Self::Sum];

    /// `nearest` or `sum`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Nearest => "nearest",
            Self::Sum => "sum",
        }
    }
}

impl fmt::Display for Resampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Resampling {
    type Err = Error;

    /// Reads a [name](Self::name) in any letter case.
    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|method| method.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|method| method.name()).collect();
            Error::Invalid(format!("{text:?} is not a method of resampling: use {}", known.join(" or ")))
        })
    }
}
