//! Which of the arrays on one storage is the original, and so stays on a buffer that others hold too.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{DynArray, Input};
use crate::gpu::Epoch;

/// How a handle came to be.
pub(super) struct Lineage {
    is_clone: AtomicBool,
    epoch: Epoch,
}

impl Lineage {
    pub(super) fn new(is_clone: bool) -> Lineage {
        Lineage { is_clone: is_clone.into(), epoch: Epoch::now() }
    }
}

impl Clone for DynArray {
    fn clone(&self) -> DynArray {
        self.sharing(self.validity.clone())
    }
}

impl DynArray {
    pub(super) fn sharing(&self, validity: Option<Arc<super::Validity>>) -> DynArray {
        // A clone that has outlived all others has become the original.
        if Arc::strong_count(&self.inner) == 1 {
            self.lineage.is_clone.store(false, Ordering::Relaxed);
        }
        DynArray { inner: self.inner.clone(), validity, lineage: Lineage::new(true) }
    }

    /// What a stored array loads, unless it is a clone or a view of an array that is still alive, or has an element twice.
    pub(crate) fn own_input(&self) -> Option<&Input> {
        let is_clone = self.lineage.is_clone.load(Ordering::Relaxed) && Arc::strong_count(&self.inner) > 1;
        let input = self.inner.program.as_ref().ok()?.as_load()?;
        let repeats = input.layout.axes().any(|(extent, stride)| extent > 1 && stride == 0);
        (!is_clone && self.inner.viewed.strong_count() == 0 && !repeats).then_some(input)
    }

    /// Whether it is stored, and no other array reads its storage.
    pub(crate) fn is_alone(&self) -> bool {
        Arc::strong_count(&self.inner) == 1 && self.stored().is_ok_and(|input| Arc::strong_count(&input.storage) == 1)
    }

    /// Whether this thread is making a recording, and the array is from outside it.
    pub(crate) fn is_before_recording(&self) -> bool {
        self.lineage.epoch.is_before_recording()
    }

    /// As [`DynArray::is_before_recording`], for the array that this one may be a clone of.
    pub(crate) fn was_built_before_recording(&self) -> bool {
        self.inner.epoch.is_before_recording()
    }

    /// Whether any storage that its values read is [volatile](super::Storage::is_volatile).
    pub(crate) fn is_volatile(&self) -> bool {
        self.values_program().is_ok_and(|program| program.inputs.iter().any(|input| input.storage.is_volatile()))
    }
}
