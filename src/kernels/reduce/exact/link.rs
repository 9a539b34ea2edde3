//! Keeping the code of exact arrays out of the npm package's first download, in which the host finishes them.

use std::sync::OnceLock;

use super::{Figures, Terms, to_array};
use crate::kernels::reduce::results::Domain;
use crate::{DynArray, Result};

type ToArray = fn(&[DynArray], Terms, &Domain, usize, Figures) -> Result<DynArray>;

static LINKED: OnceLock<ToArray> = OnceLock::new();

/// [`to_array`], unless its code is yet to be fetched.
pub(crate) fn linked() -> Option<ToArray> {
    if cfg!(all(target_arch = "wasm32", feature = "__split")) { LINKED.get().copied() } else { Some(to_array) }
}

/// Says that the part of the wasm which holds this function has been fetched.
#[cfg(feature = "__split")]
#[doc(hidden)]
pub fn link_exact_arrays() {
    LINKED.get_or_init(|| to_array);
}
