//! Keeping the sort out of the npm package's first download, in which a GPU collects the candidates for the mode.

use std::sync::OnceLock;

use futures_util::future::BoxFuture;

use super::mode::{Mode, by_sorting};
use crate::{DynArray, Result};

type BySorting = fn(&DynArray) -> BoxFuture<'_, Result<Mode>>;

const BY_SORTING: BySorting = |array| Box::pin(by_sorting(array));

static LINKED: OnceLock<BySorting> = OnceLock::new();

/// [`by_sorting`], unless its code is yet to be fetched.
pub(super) fn linked() -> Option<BySorting> {
    if cfg!(all(target_arch = "wasm32", feature = "__split")) { LINKED.get().copied() } else { Some(BY_SORTING) }
}

/// Says that the part of the wasm which holds this function has been fetched.
#[cfg(feature = "__split")]
#[doc(hidden)]
pub fn link_sorting() {
    LINKED.get_or_init(|| BY_SORTING);
}
