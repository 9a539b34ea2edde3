//! Giving a view, a clone or an expression the memory that makes it an input or an output of a recording.

use super::anchor::{fail_recording, shared_with_recording};
use crate::array::{ADMIT_INPUT, Input};
use crate::{DynArray, Result};

/// Makes each run of a recording read what its calls would, were they made again.
pub(crate) fn admit_inputs() {
    ADMIT_INPUT.get_or_init(|| admit);
}

/// Gives a view or an expression from outside the recording memory of its own, now. Writes to it then reach the
/// recording, and writes to the arrays that it came from do not.
///
/// It stays as it is if it must follow volatile storage, or if a recording has taken it as it is. What is broadcast
/// from less gets a copy of just that.
fn admit(array: &DynArray) {
    let Some(gpu) = array.context().gpu().ok().filter(|gpu| gpu.is_recording()) else { return };
    let outcome = gpu.unrecorded(|| {
        let values = array.unmasked();
        let Ok(program) = values.program() else { return Ok(()) };
        if values.has_moved() {
            return Err(shared_with_recording());
        }
        if values.is_volatile() || array.is_recorded() {
            return Ok(());
        }
        let repeats = !program.inputs.is_empty() && program.inputs.iter().all(|input| input.layout.repeats());
        let is_broadcast = repeats && program.picked_axes.is_empty();
        match program.as_load().filter(|_| !values.is_view()) {
            Some(input) if input.storage.has_host() => input.storage.buffer(gpu).map(drop),
            Some(_) => Ok(()),
            None if values.is_remembered() => Ok(()),
            None if is_broadcast => values.remember_as(&values.reading_copies(&|_| true)?),
            None => values.remember_as(&values.copy()?),
        }
    });
    array.mark_recorded();
    outcome.unwrap_or_else(fail_recording);
}

impl DynArray {
    /// Within a [recording](crate::Context::record), makes an array that was made there one that every run fills. An
    /// expression is evaluated for that, and a view or clone is copied. Any other array stays as it is.
    ///
    /// A recording does this to the arrays that its closure returns.
    pub fn make_output(&mut self) -> Result<()> {
        if !self.context().is_recording() || self.is_before_recording() {
            return Ok(());
        }
        let gpu = self.context().gpu()?;
        let is_constant = |input: &Input| input.storage.resident().is_none_or(|buffer| gpu.is_recorded_upload(buffer));
        // An input that was written is a new handle, which must stay on its buffer.
        if self.own_input().is_none_or(is_constant) || self.is_masked() || self.has_moved() {
            *self = self.copy()?;
        }
        self.mark_recorded();
        Ok(())
    }
}
