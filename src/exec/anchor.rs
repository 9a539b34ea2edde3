//! Writing an array whose buffer is anchored: the caller or a recording holds it too, so the array cannot move.
//!
//! Elsewhere a write to shared storage moves the written array to a copy. Here the others move.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use super::call::Job;
use super::{Call, write};
use crate::array::{Input, Layout, Storage};
use crate::gpu::Buffer;
use crate::{Context, DType, DynArray, Error, Result};

thread_local! {
    /// The storages that have moved within the recording that this thread is making, each with the buffer that it left.
    static MOVED: RefCell<Vec<(Weak<Storage>, Buffer)>> = const { RefCell::new(Vec::new()) };
    /// The first error of an operator that wrote within it.
    static REFUSAL: RefCell<Option<Error>> = const { RefCell::new(None) };
}

pub(super) fn shared_with_recording() -> Error {
    Error::Argument(
        "a recording cannot use a clone, view or expression from outside of an array that it has written; \
         make that inside the closure, or give it a `copy()`"
            .into(),
    )
}

fn has_rival() -> Error {
    Error::Argument(
        "a write cannot keep this array apart from another on its memory; if a recording reads a clone, view or \
         expression of it, make that inside the closure or record a `copy()`, and if the array that it comes from \
         is gone, keep that and write that one's `view_mut()`"
            .into(),
    )
}

fn borrows_memory() -> Error {
    Error::Argument(
        "a write to this array would not reach the recording that uses it, since it is broadcast or reads another's \
         memory; write the array that it comes from and derive it inside the closure, or record a `copy()`"
            .into(),
    )
}

impl DynArray {
    /// Whether a write must go to the buffer that the array is on.
    pub(crate) fn is_anchored(&self) -> Result<bool> {
        let on_anchor = |input: &&Input| input.storage.resident().is_some_and(Buffer::is_anchored);
        let own = self.own_input();
        if self.has_rival(own) && self.unmasked().stored().is_ok_and(|input| on_anchor(&input)) {
            return Err(has_rival());
        }
        match own {
            _ if self.is_before_recording() && self.has_moved() => Err(shared_with_recording()),
            None if self.is_recorded() => Err(borrows_memory()),
            Some(_) if self.has_left_recording() => Err(borrows_memory()),
            input => Ok(input.filter(on_anchor).is_some()),
        }
    }

    /// Whether its values read storage that a write within this thread's recording has moved.
    pub(super) fn has_moved(&self) -> bool {
        let is_moved = |input: &Input| {
            MOVED.with_borrow(|moved| moved.iter().any(|(storage, _)| storage.as_ptr() == Arc::as_ptr(&input.storage)))
        };
        self.unmasked().program().is_ok_and(|program| program.inputs.iter().any(is_moved))
    }

    /// Makes an anchored array the only one on its storage.
    fn move_others_away(&mut self) -> Result<()> {
        if self.is_alone() {
            return Ok(());
        }
        let (context, input) = (self.context().clone(), self.stored()?.clone());
        let buffer = input.storage.buffer(context.gpu()?)?.clone();
        let copy = copy_of(&context, &buffer, input.storage.bytes())?;
        context.gpu()?.keep_from_other_threads(&copy);
        input.storage.move_to(copy);
        context.gpu()?.wait_for_issuers();
        if context.is_recording() {
            MOVED.with_borrow_mut(|moved| moved.push((Arc::downgrade(&input.storage), buffer.clone())));
        }
        let storage = Arc::new(Storage::on_gpu(buffer, input.storage.bytes()));
        self.stay_on(input.layout, storage);
        Ok(())
    }

    fn stay_on(&mut self, layout: Layout, storage: Arc<Storage>) {
        self.go_on_as(DynArray::on_storage(self.context(), self.dtype(), layout, storage));
    }
}

/// By a shader, since the caller's buffer may not allow copies.
fn copy_of(context: &Context, buffer: &Buffer, bytes: usize) -> Result<Buffer> {
    let storage = Arc::new(Storage::on_gpu(buffer.clone(), bytes));
    let words = DynArray::from_storage(context, DType::U32, &[bytes.div_ceil(4)], storage).copy()?;
    words.stored()?.storage.buffer(context.gpu()?).cloned()
}

/// Fails the recording that this thread is making.
pub(crate) fn fail_recording(error: Error) {
    REFUSAL.with_borrow_mut(|refusal| _ = refusal.get_or_insert(error));
}

/// Ends a recording. Storage that moved within it would change with every run, so it gets the elements that it had.
pub(crate) fn end_recording(context: &Context) -> Result<()> {
    let refusal = REFUSAL.take();
    for (storage, left) in MOVED.take() {
        if let Some(storage) = storage.upgrade() {
            storage.move_to(copy_of(context, &left, storage.bytes())?);
        }
    }
    refusal.map_or(Ok(()), Err)
}

impl Call<'_> {
    /// [`Call::update`] of an anchored array.
    pub(super) fn update_anchored(mut self, array: &mut DynArray, job: Job) -> Result<()> {
        let (context, dtype, layout) = (array.context().clone(), array.dtype(), array.stored()?.layout.clone());
        if !layout.is_row_major() || layout.offset > 0 {
            // A job writes from the start of a buffer, so it works on a copy, which is then put in its place.
            let mut elements = array.copy()?;
            self.place_update(&mut elements, job)?;
            array.move_others_away()?;
            let storage = array.stored()?.storage.clone();
            array.stay_on(Layout::row_major(&[storage.bytes() / dtype.size()]), storage);
            let view = layout.clone();
            let outcome = Call::new("assign", &[&elements])
                .update(array, move |target, inputs| write(target, view.clone(), &inputs[0]));
            array.stay_on(layout, array.stored()?.storage.clone());
            return outcome;
        }
        array.move_others_away()?;
        // The caller may have adopted one buffer twice, and no dispatch can both read and write a buffer.
        let written = array.stored()?.storage.buffer(context.gpu()?)?.clone();
        for input in &mut self.inputs {
            *input =
                input.reading_copies(&|storage| storage.resident().is_some_and(|it| it.shares_memory(&written)))?;
        }
        self.place_update(array, job)
    }
}
