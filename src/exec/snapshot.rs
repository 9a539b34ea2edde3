//! Reading arrays whose memory the caller or a recording holds too.

use crate::array::{Input, Layout, Program, Storage};
use crate::gpu::Epoch;
use crate::{DynArray, Result};

impl DynArray {
    /// The same array, on copies of the anchored elements that it reads, for whatever reads them after its call returns.
    ///
    /// Within a recording nothing may do so, and nothing is copied.
    pub(crate) fn snapshot(&self) -> DynArray {
        if self.context().is_recording() || !self.parts().any(|part| part.reads_anchored()) {
            return self.clone();
        }
        self.carrying(self.map_parts(&|part| match part.is_quicker_to_evaluate()? {
            true => part.copy(),
            false => part.reading_copies(&Storage::is_anchored),
        }))
    }

    /// Whether its elements can be computed now, and take fewer bytes than the anchored ones that they come from.
    fn is_quicker_to_evaluate(&self) -> Result<bool> {
        let program @ Program { inputs, pinned, .. } = self.program()?;
        let anchored = inputs.iter().filter(|input| input.storage.is_anchored() && !input.layout.repeats());
        let outreaches = |(index, input): (usize, &Input)| {
            input.storage.is_anchored()
                && program.reach(index).is_some_and(|[before, after]| self.len() < before + after)
        };
        let is_smaller = self.dtype().size() < anchored.map(|input| input.dtype.size()).sum()
            || inputs.iter().enumerate().any(outreaches);
        Ok(is_smaller && !pinned && inputs.iter().all(|input| input.storage.has_buffer()))
    }

    pub(crate) fn reads_anchored(&self) -> bool {
        self.program().is_ok_and(|program| program.inputs.iter().any(|input| input.storage.is_anchored()))
    }

    /// The same program, on copies of its inputs from some storages.
    pub(super) fn reading_copies(&self, is_copied: &dyn Fn(&Storage) -> bool) -> Result<DynArray> {
        let mut program = self.program()?.clone();
        for index in 0..program.inputs.len() {
            let input = &program.inputs[index];
            program.inputs[index] = match program.reach(index) {
                _ if !is_copied(&input.storage) => continue,
                Some(reach) => self.copy_of_span(input, reach)?,
                None => self.copy_of(input)?,
            };
        }
        Ok(DynArray::new(self.context(), self.dtype(), self.shape().to_vec(), Ok(program)))
    }

    /// One of the array's inputs in new storage, which has all that a gather can reach, as it lies.
    fn copy_of_span(&self, input: &Input, [before, after]: [usize; 2]) -> Result<Input> {
        let span = input.layout.span();
        let span = if span.is_empty() { span } else { span.start - before..span.end + after };
        let copy =
            self.copy_of(&Input { layout: Layout::from_axes([(span.len(), 1)], span.start), ..input.clone() })?;
        Ok(Input { layout: Layout { offset: input.layout.offset - span.start, ..input.layout.clone() }, ..copy })
    }

    /// One of the array's inputs in new storage, where an element that is broadcast stands once.
    fn copy_of(&self, input: &Input) -> Result<Input> {
        let once = |(extent, stride): (usize, isize)| (if stride == 0 { extent.min(1) } else { extent }, stride);
        let layout = Layout::from_axes(input.layout.axes().map(once), input.layout.offset);
        let shape = layout.shape.clone();
        let elements = Program::load(Input { layout, ..input.clone() });
        let copy = DynArray::new(self.context(), input.dtype, shape, Ok(elements)).copy()?;
        Ok(copy.broadcast_to(&input.layout.shape)?.stored()?.clone())
    }

    /// The same array, for a call that may [remember](DynArray::remember) it. The caller's own expression must go on
    /// reading storage that others hold, and must not come to depend on a recording.
    pub(crate) fn for_remembering(&self) -> Option<DynArray> {
        let program = self.program().ok().filter(|program| program.as_load().is_none())?;
        let is_held = if Epoch::is_within_recording() { self.is_volatile() } else { self.reads_anchored() };
        (is_held || self.was_built_before_recording() || self.is_remembered())
            .then(|| DynArray::new(self.context(), self.dtype(), self.shape().to_vec(), Ok(program.clone())))
    }
}
