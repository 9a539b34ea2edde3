//! Which arrays the recordings that are alive read or fill.
//!
//! A mark belongs to one handle, not to its clones, and lapses with that handle or with its last recording.

use std::sync::{Arc, Mutex, Weak};

use super::{DynArray, Storage};
use crate::task::lock;

/// Adds to a list, from which the dead go.
fn enrol<T>(list: &Mutex<Vec<Weak<T>>>, member: &Arc<T>) {
    let mut list = lock(list);
    list.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(member));
    list.push(Arc::downgrade(member));
}

/// The lives of the recordings that use one handle.
#[derive(Default)]
pub(super) struct Mark(Mutex<Vec<Weak<()>>>);

impl Mark {
    fn holds(&self) -> bool {
        lock(&self.0).iter().any(|life| life.strong_count() > 0)
    }
}

/// The marks of the handles that read one storage.
pub(super) type Marks = Mutex<Vec<Weak<Mark>>>;

impl DynArray {
    /// Whether a [recording](crate::Recording) that is alive reads or fills this very array, as opposed to a clone.
    /// Another array in its place would be lost to that recording.
    pub fn is_recorded(&self) -> bool {
        self.lineage.mark.get().is_some_and(|mark| mark.holds())
    }

    /// Notes that the recording which this thread is making, if there is one, uses this handle.
    pub(crate) fn mark_recorded(&self) {
        if let Some(life) = self.context().gpu().ok().and_then(|gpu| gpu.life_of_recording()) {
            enrol(&self.lineage.mark.get_or_init(Arc::default).0, &life);
            self.show_mark();
        }
    }

    /// Becomes `successor`, which is on the same buffer, for the same recordings.
    pub(crate) fn go_on_as(&mut self, mut successor: DynArray) {
        successor.lineage.mark = std::mem::take(&mut self.lineage.mark);
        *self = successor;
        self.show_mark();
    }

    fn show_mark(&self) {
        if let (Some(mark), Ok(program)) = (self.lineage.mark.get(), self.inner.present_program()) {
            program.inputs.iter().for_each(|input| enrol(&input.storage.marks, mark));
        }
    }

    /// Whether a recording reads `storage` through another handle.
    pub(super) fn shares_with_recorded(&self, storage: &Storage) -> bool {
        let is_own = |mark: &Arc<Mark>| self.lineage.mark.get().is_some_and(|own| Arc::ptr_eq(own, mark));
        lock(&storage.marks).iter().filter_map(Weak::upgrade).any(|mark| !is_own(&mark) && mark.holds())
    }
}
