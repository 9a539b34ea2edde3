//! Whether two arrays read the same memory.

use std::sync::Arc;

use super::{DynArray, Storage};

impl DynArray {
    /// Whether the two read some of the same storage, so that a write to one of them would first copy it.
    pub fn shares_storage(&self, other: &DynArray) -> bool {
        let theirs = other.storages();
        self.storages().iter().any(|ours| theirs.contains(ours))
    }

    fn storages(&self) -> Vec<*const Storage> {
        let mut storages = Vec::new();
        for part in self.parts() {
            let inputs = part.program().into_iter().flat_map(|program| &program.inputs);
            storages.extend(inputs.map(|input| Arc::as_ptr(&input.storage)));
        }
        storages
    }
}
