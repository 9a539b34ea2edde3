//! Which arrays the recordings that are alive read or fill.
//!
//! A mark belongs to one handle, not to its clones. It lapses with its last recording, even if the handle goes first.

use std::sync::{Arc, Mutex, Weak};

use super::{DynArray, Input, Storage};
use crate::Error;
use crate::gpu::Life;
use crate::task::lock;

/// The recordings that use one handle.
#[derive(Default)]
pub(super) struct Mark(Mutex<Vec<Weak<Life>>>);

impl Mark {
    fn holds(&self) -> bool {
        lock(&self.0).iter().any(|life| life.strong_count() > 0)
    }

    fn fail(&self, error: &Error) {
        lock(&self.0).iter().filter_map(Weak::upgrade).for_each(|life| _ = life.set(error.clone()));
    }
}

/// The marks of the handles that read one storage.
pub(super) type Marks = Mutex<Vec<Arc<Mark>>>;

impl DynArray {
    /// Whether a [recording](crate::Recording) that is alive reads or fills this very array, as opposed to a clone.
    /// Another array in its place would be lost to that recording.
    pub fn is_recorded(&self) -> bool {
        self.lineage.mark.get().is_some_and(|mark| mark.holds())
    }

    /// Notes that the recording which this thread is making, if there is one, uses this handle.
    pub(crate) fn mark_recorded(&self) {
        let Some(life) = self.context().gpu().ok().and_then(|gpu| gpu.life_of_recording()) else { return };
        let mark = self.lineage.mark.get_or_init(Arc::default);
        if !mark.holds() {
            // It may have got memory of its own since its last recording.
            for input in self.original_inputs() {
                lock(&input.storage.marks).retain(|known| known.holds());
            }
        }
        let mut lives = lock(&mark.0);
        lives.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&life));
        lives.push(Arc::downgrade(&life));
        drop(lives);
        self.show_mark();
    }

    /// Becomes `successor`, which is on the same buffer, for the same recordings.
    pub(crate) fn go_on_as(&mut self, successor: DynArray) {
        // The storage that it leaves keeps the old mark, which must hold no longer.
        if let Some(mark) = self.lineage.mark.get() {
            let lives = std::mem::take(&mut *lock(&mark.0));
            successor.lineage.mark.get_or_init(|| Arc::new(Mark(lives.into())));
        }
        *self = successor;
        self.show_mark();
    }

    /// What it read before it got any memory of its own.
    fn original_inputs(&self) -> impl Iterator<Item = &Input> {
        self.inner.program.iter().flat_map(|program| &program.inputs)
    }

    fn bears(&self, mark: &Arc<Mark>) -> bool {
        self.lineage.mark.get().is_some_and(|own| Arc::ptr_eq(own, mark))
    }

    fn show_mark(&self) {
        let (Some(mark), Ok(program)) = (self.lineage.mark.get(), self.inner.present_program()) else { return };
        for input in &program.inputs {
            let mut marks = lock(&input.storage.marks);
            marks.retain(|known| known.holds() && !Arc::ptr_eq(known, mark));
            marks.push(mark.clone());
        }
    }

    /// Whether it has got other memory since a recording took it, as through a clone.
    pub(crate) fn has_left_recording(&self) -> bool {
        let is_listed = |input: &Input| lock(&input.storage.marks).iter().any(|mark| self.bears(mark));
        self.is_recorded() && self.is_remembered() && self.original_inputs().any(is_listed)
    }

    /// Whether a recording reads `storage` through another handle.
    pub(super) fn shares_with_recorded(&self, storage: &Storage) -> bool {
        lock(&storage.marks).iter().any(|mark| !self.bears(mark) && mark.holds())
    }

    /// Fails the later runs of the recordings that a write to this array was to reach, for a caller that cannot return
    /// its error.
    pub(crate) fn fail_runs(&self, error: &Error) {
        self.lineage.mark.get().inspect(|mark| mark.fail(error));
        self.own_input().inspect(|input| lock(&input.storage.marks).iter().for_each(|mark| mark.fail(error)));
    }
}
