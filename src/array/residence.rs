//! The buffer of a storage, which can move while arrays share the storage.

use std::sync::OnceLock;

use crate::gpu::Buffer;

/// Earlier buffers stay, since another thread may still have a reference to one.
#[derive(Default)]
pub(super) struct Residence(OnceLock<(Buffer, Box<Residence>)>);

impl Residence {
    pub(super) fn get(&self) -> Option<&Buffer> {
        self.0.get().map(|(buffer, later)| later.get().unwrap_or(buffer))
    }

    /// The buffer, which is this one unless there is one already.
    pub(super) fn get_or_set(&self, buffer: Buffer) -> &Buffer {
        let (first, later) = self.0.get_or_init(|| (buffer, Box::default()));
        later.get().unwrap_or(first)
    }

    pub(super) fn move_to(&self, buffer: Buffer) {
        match self.0.get() {
            Some((_, later)) => later.move_to(buffer),
            None => _ = self.get_or_set(buffer),
        }
    }

    pub(super) fn take(&mut self) -> Option<Buffer> {
        self.0.take().map(|(buffer, mut later)| later.take().unwrap_or(buffer))
    }
}
