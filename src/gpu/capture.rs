//! Taking down a thread's commands for a recording, in place of running them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::batch::{Batch, mark_written};
use super::command::{Command, Needs, Use};
use super::error_status::ErrorStatus;
use super::fault::{Fault, add_once};
use super::{Buffer, Gpu, Replay};
use crate::{Error, Result};

thread_local! {
    static CAPTURE: RefCell<Option<Rc<dyn Capture>>> = const { RefCell::new(None) };
    /// The address of the `Gpu` that `CAPTURE` is for, and when it began.
    static CURRENT: Cell<(usize, Epoch)> = const { Cell::new((0, Epoch::OUTSIDE)) };
}

/// Tells what was made within one recording from all else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

impl Epoch {
    const OUTSIDE: Epoch = Epoch(0);

    pub(crate) fn now() -> Epoch {
        CURRENT.get().1
    }

    /// Whether this thread is making a recording, on any context.
    pub(crate) fn is_within_recording() -> bool {
        Epoch::now() != Epoch::OUTSIDE
    }

    /// Whether this thread is making a recording, which what has this epoch comes from outside of.
    pub(crate) fn is_before_recording(self) -> bool {
        ![Epoch::OUTSIDE, self].contains(&Epoch::now())
    }
}

/// It lasts as long as a recording's commands can run, and holds the error of a write that failed to reach them.
pub(crate) type Life = OnceLock<Error>;

/// A trait, so that a program that never records has none of its code.
pub(super) trait Capture {
    fn add(&self, gpu: &Gpu, needs: Needs<'_>, work: u64, command: &dyn Fn(&mut Vec<u8>) -> Command) -> Result<()>;
    /// A buffer of this size that earlier commands used for themselves, and no longer need.
    fn spare(&self, size: u64) -> Option<Buffer>;
    fn note_upload(&self, buffer: &Buffer);
    fn is_upload(&self, buffer: &Buffer) -> bool;
    /// The one that all its checks raise.
    fn own_fault(&self, new: &dyn Fn() -> Result<Arc<Fault>>) -> Result<Arc<Fault>>;
    /// Adds that of a recording that runs within this one.
    fn note_fault(&self, fault: &Arc<Fault>);
    fn life(&self) -> Arc<Life>;
    /// Makes the lives of a recording that runs within this one last as long.
    fn prolong(&self, lives: &[Arc<Life>]);
}

/// The commands of a recording so far.
#[derive(Default)]
pub(super) struct Draft {
    /// It holds the parameters, and the statuses that the commands rely on.
    pub(super) batch: Batch,
    /// Each with its work.
    pub(super) commands: Vec<(Command, u64)>,
    pub(super) buffers: Vec<(Buffer, Use)>,
    pub(super) has_texture: bool,
    /// Its own, and those of the recordings that run within.
    pub(super) lives: Vec<Arc<Life>>,
    pub(super) faults: Vec<Arc<Fault>>,
    own_fault: Option<Arc<Fault>>,
    /// Positions in `buffers`, by address.
    positions: HashMap<usize, usize>,
    /// Those that the host filled, and that no command has written yet.
    uploads: Vec<Buffer>,
}

impl Draft {
    fn note(&mut self, buffer: &Buffer, used: Use) {
        let is_own = !buffer.0.epoch.is_before_recording();
        let used = if is_own && used == Use::Changes { Use::Makes } else { used };
        let position = *self.positions.entry(address(buffer)).or_insert(self.buffers.len());
        match self.buffers.get_mut(position) {
            Some((_, known @ Use::Reads)) => *known = used,
            Some(_) => {}
            None => self.buffers.push((buffer.clone(), used)),
        }
    }

    /// Lets every run start from what the host put in a buffer that commands go on to change.
    fn restore_first(&mut self, gpu: &Gpu, buffer: &Buffer) -> Result<()> {
        let original = gpu.unrecorded(|| {
            let original = gpu.allocate(buffer.size())?;
            gpu.copy(buffer, &original, buffer.size()).map(|()| original)
        })?;
        self.commands.insert(0, (Command::copy(&original, 0..buffer.size(), buffer), 0));
        self.note(&original, Use::Reads);
        Ok(())
    }
}

fn address(buffer: &Buffer) -> usize {
    Arc::as_ptr(&buffer.0).addr()
}

impl Capture for RefCell<Draft> {
    fn add(&self, gpu: &Gpu, needs: Needs<'_>, work: u64, command: &dyn Fn(&mut Vec<u8>) -> Command) -> Result<()> {
        let draft = &mut *self.borrow_mut();
        let unseen = needs.buffers.iter().filter(|(buffer, _)| !draft.positions.contains_key(&address(buffer)));
        draft.batch.rely_on_all(Needs { buffers: &Vec::from_iter(unseen.cloned()), ..needs })?;
        for (buffer, used) in needs.buffers {
            let upload = draft.uploads.iter().position(|upload| *used != Use::Reads && upload.is(buffer));
            if let Some(upload) = upload {
                draft.restore_first(gpu, buffer)?;
                draft.uploads.swap_remove(upload);
            }
            draft.note(buffer, *used);
        }
        draft.has_texture |= needs.has_texture;
        draft.commands.push((command(&mut draft.batch.uniforms), work));
        Ok(())
    }

    fn spare(&self, size: u64) -> Option<Buffer> {
        let draft = self.borrow();
        let is_spare = |buffer: &Buffer| {
            let is_own = !buffer.0.epoch.is_before_recording() && !buffer.is_external();
            buffer.size() == size && is_own && Arc::strong_count(&buffer.0) == 1
        };
        draft.buffers.iter().find(|(buffer, used)| *used == Use::Makes && is_spare(buffer)).map(|found| found.0.clone())
    }

    fn note_upload(&self, buffer: &Buffer) {
        self.borrow_mut().uploads.push(buffer.clone());
    }

    fn is_upload(&self, buffer: &Buffer) -> bool {
        self.borrow().uploads.iter().any(|upload| upload.is(buffer))
    }

    fn note_fault(&self, fault: &Arc<Fault>) {
        add_once(&mut self.borrow_mut().faults, fault);
    }

    fn own_fault(&self, new: &dyn Fn() -> Result<Arc<Fault>>) -> Result<Arc<Fault>> {
        let known = self.borrow().own_fault.clone();
        let fault = known.map_or_else(new, Ok)?;
        self.note_fault(&fault);
        Ok(self.borrow_mut().own_fault.insert(fault).clone())
    }

    fn life(&self) -> Arc<Life> {
        self.borrow().lives[0].clone()
    }

    fn prolong(&self, lives: &[Arc<Life>]) {
        self.borrow_mut().lives.extend_from_slice(lives);
    }
}

/// Puts back this thread's capture, even after a panic.
struct Restore(Option<Rc<dyn Capture>>, (usize, Epoch));

impl Restore {
    fn after(capture: Option<Rc<dyn Capture>>, current: (usize, Epoch)) -> Restore {
        Restore(CAPTURE.replace(capture), CURRENT.replace(current))
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        CAPTURE.set(self.0.take());
        CURRENT.set(self.1);
    }
}

/// Until a run fills these buffers, reading one fails with this message.
fn mark_unfilled(buffers: &[(Buffer, Use)], message: &str) {
    let status = ErrorStatus::default();
    status.close(Err(Error::Argument(message.into())));
    mark_written(buffers, &status);
}

/// Marks what the commands were to make, however the recording ends.
struct Unrun(Rc<RefCell<Draft>>);

impl Drop for Unrun {
    fn drop(&mut self) {
        let draft = self.0.borrow();
        let made = draft.buffers.iter().filter(|(buffer, used)| *used == Use::Makes && buffer.0.epoch == Epoch::now());
        mark_unfilled(&Vec::from_iter(made.cloned()), "the array comes from a recording that has not run");
    }
}

impl Gpu {
    /// Takes down the commands that `calls` issues on this thread.
    pub(crate) fn record(&self, calls: &mut dyn FnMut() -> Result<()>) -> Result<Replay> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        if Epoch::is_within_recording() {
            return Err(Error::Argument("a recording cannot be made within another; make it first, and run it".into()));
        }
        let draft = Rc::new(RefCell::new(Draft { lives: vec![Arc::default()], ..Draft::default() }));
        let epoch = Epoch(COUNT.fetch_add(1, Ordering::Relaxed));
        {
            let _restore = Restore::after(Some(draft.clone()), (std::ptr::from_ref(self).addr(), epoch));
            let _unrun = Unrun(draft.clone());
            calls()?;
        }
        Replay::new(self, draft.take())
    }

    pub(super) fn capture(&self) -> Option<Rc<dyn Capture>> {
        self.is_recording().then(|| CAPTURE.with_borrow(Clone::clone)).flatten()
    }

    /// Whether this thread's commands go to a recording.
    pub(crate) fn is_recording(&self) -> bool {
        CURRENT.get().0 == std::ptr::from_ref(self).addr()
    }

    /// That of the recording that this thread is making.
    pub(crate) fn life_of_recording(&self) -> Option<Arc<Life>> {
        self.capture().map(|capture| capture.life())
    }

    /// Whether the host filled the buffer within this thread's recording, and no run would.
    pub(crate) fn is_recorded_upload(&self, buffer: &Buffer) -> bool {
        self.capture().is_some_and(|capture| capture.is_upload(buffer))
    }

    /// Fails other threads' reads of a buffer that only a run of this thread's recording would fill.
    pub(crate) fn keep_from_other_threads(&self, buffer: &Buffer) {
        if self.is_recording() {
            mark_unfilled(
                &[(buffer.clone(), Use::Makes)],
                "another thread is recording a write to this array's memory",
            );
        }
    }

    /// Refuses what a recording cannot hold.
    pub(crate) fn check_not_recording(&self, what: &str) -> Result<()> {
        match self.is_recording() {
            true => Err(Error::Argument(format!("a recording cannot wait for the host, as {what} would"))),
            false => Ok(()),
        }
    }

    /// Does `work` now, even while this thread makes a recording.
    pub(crate) fn unrecorded<T>(&self, work: impl FnOnce() -> T) -> T {
        let _restore = Restore::after(None, (0, Epoch::OUTSIDE));
        work()
    }
}
