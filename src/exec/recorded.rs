//! Giving a view, a clone or an expression the memory that makes it an input or an output of a recording.

use crate::gpu::Buffer;
use crate::{DynArray, Result};

impl DynArray {
    /// Within a [recording](crate::Context::record), gives a view, clone or expression from outside it memory of its
    /// own, now. Writes to it then reach the recording, and writes to the arrays that it came from do not.
    ///
    /// Any other array stays as it is, and so does one that reads what the caller or a recording can change.
    pub fn make_input(&mut self) -> Result<()> {
        if !(self.is_before_recording() && self.context().is_recording()) || self.own_input().is_some() {
            return Ok(());
        }
        if self.parts().all(|part| !part.is_volatile() && part.buffers_from_outside().all(|is_so| is_so)) {
            *self = self.context().gpu()?.unrecorded(|| self.copy())?;
        }
        Ok(())
    }

    /// Within a [recording](crate::Context::record), makes an array that was made there one that every run fills. An
    /// expression is evaluated for that, and a view or clone of an input is copied. Any other array stays as it is.
    pub fn make_output(&mut self) -> Result<()> {
        // An input that was written is a new handle, which must stay on its buffer.
        let is_own = self.own_input().is_some() && !self.is_masked();
        if self.context().is_recording() && !self.is_before_recording() && !is_own {
            let is_input = |part: &DynArray| part.buffers_from_outside().any(|is_so| is_so);
            *self = self.map_parts(&|part| if is_input(part) { part.copy() } else { part.in_memory() })?;
        }
        Ok(())
    }

    /// For each storage that it reads, whether that was there before this thread's recording.
    fn buffers_from_outside(&self) -> impl Iterator<Item = bool> {
        let inputs = self.program().into_iter().flat_map(|program| &program.inputs);
        inputs.map(|input| input.storage.resident().is_none_or(Buffer::is_anchored))
    }
}
