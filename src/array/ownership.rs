//! Which of the arrays on one storage stays on a buffer that the caller or a recording holds too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use super::mark::Mark;
use super::{DynArray, Inner, Input};
use crate::gpu::Epoch;

/// What happens to an array from outside a recording when that reads it. It takes a kernel, so a recording sets it.
pub(crate) static ADMIT_INPUT: OnceLock<fn(&DynArray)> = OnceLock::new();

/// How a handle came to be.
pub(super) struct Lineage {
    is_clone: AtomicBool,
    epoch: Epoch,
    pub(super) mark: OnceLock<Arc<Mark>>,
}

impl Lineage {
    pub(super) fn new(is_clone: bool) -> Lineage {
        Lineage { is_clone: is_clone.into(), epoch: Epoch::now(), mark: OnceLock::new() }
    }
}

/// How an array and its clones stand to the others on their storage.
#[derive(Default)]
pub(super) struct Kin {
    /// The stored array that this one is a view of, and a token of its `views`.
    viewed: Option<(Weak<Inner>, Arc<()>)>,
    views: OnceLock<Arc<()>>,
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
        self.note_use();
        DynArray { inner: self.inner.clone(), validity, lineage: Lineage::new(true) }
    }

    /// A clone to which a [recording](crate::Context::record) can give memory of its own, so that it and this array
    /// can both be inputs that change. It costs a view, where `clone` only counts a reference.
    pub fn separable_clone(&self) -> DynArray {
        // Nothing is separated from the caller's memory, and of several views of that none could be written.
        let is_callers =
            self.values_program().is_ok_and(|program| program.inputs.iter().any(|input| input.storage.is_callers()));
        if is_callers { self.clone() } else { self.carrying(self.broadcast_to(self.shape())) }
    }

    /// Notes that this new array loads the storage of `original`, if that is stored.
    pub(crate) fn viewing(mut self, original: &DynArray) -> DynArray {
        if let Some(inner) = Arc::get_mut(&mut self.inner).filter(|_| original.stored().is_ok()) {
            let earlier = original.inner.kin.viewed.as_ref().filter(|_| original.is_view());
            let own = || (Arc::downgrade(&original.inner), original.inner.kin.views.get_or_init(Arc::default).clone());
            inner.kin.viewed = Some(earlier.cloned().unwrap_or_else(own));
        }
        self
    }

    /// Whether it is a view of an array that is alive, or whose other views are. The last one inherits the storage.
    pub(crate) fn is_view(&self) -> bool {
        let viewed = self.inner.kin.viewed.as_ref().filter(|_| self.inner.evaluated.get().is_none());
        viewed.is_some_and(|(_, token)| Arc::strong_count(token) > 1)
    }

    /// Called whenever it is cloned or its program is read.
    pub(super) fn note_use(&self) {
        if self.is_before_recording() {
            ADMIT_INPUT.get().inspect(|admit| admit(self));
        }
    }

    /// What a stored array loads, unless it is a mere clone or view of another, or has an element twice.
    pub(crate) fn own_input(&self) -> Option<&Input> {
        let input = self.values_program().ok()?.as_load()?;
        let is_clone = match input.storage.is_recorded_input() {
            true => !self.is_recorded(),
            false => self.lineage.is_clone.load(Ordering::Relaxed) && Arc::strong_count(&self.inner) > 1,
        };
        (!is_clone && !self.is_view() && !input.layout.repeats()).then_some(input)
    }

    /// Whether another array has as good a right to its buffer: one that a recording reads, or, where the elements can
    /// change under it, another view of an array that is gone. `own` is its [own input](DynArray::own_input).
    pub(crate) fn has_rival(&self, own: Option<&Input>) -> bool {
        let is_orphan = self.inner.kin.viewed.as_ref().is_some_and(|(original, _)| original.strong_count() == 0);
        match own {
            Some(input) => self.shares_with_recorded(&input.storage),
            None => is_orphan && self.is_view() && self.is_volatile(),
        }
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

impl Inner {
    /// Lets go of what an evaluated array was computed from.
    pub(super) fn forget_origin(&mut self) {
        if let Some(evaluated) = self.evaluated.take() {
            (self.program, self.kin.viewed) = (Ok(evaluated), None);
        }
    }
}
