//! Faults that only a kernel can find, such as an index out of range, on their way to whoever reads a result.
//!
//! A kernel that checks its data raises a record in device memory. The buffer that it fills carries that record, and so
//! does every buffer that is computed from that one. A read fetches the records with the data, so nothing waits earlier.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::command::Use;
use super::{Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::task::lock;
use crate::{Error, Result};

/// Its first word is 0 until it is raised. The others are the kernel's.
pub(crate) type FaultRecord = [u32; 8];

/// Beyond so many on one buffer they are joined, so that a loop that never reads does not gather them without end.
const MAX_APART: usize = 8;

#[derive(Debug)]
pub(super) struct Fault {
    pub(super) record: Buffer,
    explain: fn(&FaultRecord) -> Error,
    /// Whether it has been read, was not raised, and never will be.
    is_cleared: AtomicBool,
    /// A pointer, so that a program that checks nothing has none of that code.
    join: Join,
}

type Join = fn(&Gpu, &[Arc<Fault>]) -> Result<Arc<Fault>>;

impl Fault {
    /// A recording raises its records whenever it runs, and they stay raised.
    pub(super) fn may_change(&self) -> bool {
        self.record.is_volatile()
    }

    pub(super) fn judge(&self, record: &FaultRecord, is_final: bool) -> Result<()> {
        if record[0] != 0 {
            return Err((self.explain)(record));
        }
        self.is_cleared.fetch_or(is_final, Ordering::Relaxed);
        Ok(())
    }
}

impl Buffer {
    /// For a buffer all of whose contents are about to be replaced.
    pub(crate) fn forget_faults(&self) {
        lock(&self.0.faults).clear();
    }

    /// Those that are not known to be harmless.
    pub(super) fn faults(&self) -> Vec<Arc<Fault>> {
        let mut faults = lock(&self.0.faults);
        faults.retain(|fault| !fault.is_cleared.load(Ordering::Relaxed));
        faults.clone()
    }
}

/// The faults of some buffers, each once.
fn faults_of<'a>(buffers: impl Iterator<Item = &'a Buffer>, mut faults: Vec<Arc<Fault>>) -> Vec<Arc<Fault>> {
    buffers.flat_map(Buffer::faults).for_each(|fault| add_once(&mut faults, &fault));
    faults
}

pub(super) fn add_once(faults: &mut Vec<Arc<Fault>>, fault: &Arc<Fault>) {
    if !faults.iter().any(|known| Arc::ptr_eq(known, fault)) {
        faults.push(fault.clone());
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct JoinFaults;

impl Kernel for JoinFaults {
    const NAME: &'static str = "join_faults";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        shader.include(include_wgsl!("lib/join_faults"));
        shader
    }
}

impl Gpu {
    /// Lets `check` issue a kernel that fills `out` and may raise a record. All records must mean the same to `explain`.
    #[cfg_attr(not(feature = "sort"), expect(dead_code))]
    pub(crate) fn checking(
        &self,
        out: &Buffer,
        explain: fn(&FaultRecord) -> Error,
        check: &dyn Fn(&Buffer) -> Result<()>,
    ) -> Result<()> {
        // Any fault fails all that a recording writes, so its checks share one.
        let new = || self.new_fault(explain);
        let fault = self.capture().map_or_else(new, |capture| capture.own_fault(&new))?;
        let outcome = check(&fault.record);
        // It would keep every earlier record alive.
        fault.record.forget_faults();
        let faults = faults_of([out].into_iter(), vec![fault]);
        *lock(&out.0.faults) = faults;
        outcome
    }

    fn new_fault(&self, explain: fn(&FaultRecord) -> Error) -> Result<Arc<Fault>> {
        let record = self.unrecorded(|| {
            let record = self.allocate(size_of::<FaultRecord>() as u64)?;
            self.clear(&record).map(|()| record)
        })?;
        Ok(Arc::new(Fault { record, explain, is_cleared: false.into(), join: Gpu::join_faults }))
    }

    fn join_faults(&self, faults: &[Arc<Fault>]) -> Result<Arc<Fault>> {
        let joint = self.new_fault(faults[0].explain)?;
        for fault in faults {
            let bindings = vec![fault.record.read_range(0..32), joint.record.write_range(0..32)];
            self.dispatch(&JoinFaults, Launch { bindings, workgroups: [1; 3], work: 1 })?;
        }
        Ok(joint)
    }

    /// Gives the buffers that commands write the faults of all that they use, and those that they may `raise`.
    pub(super) fn spread_faults(&self, buffers: &[(Buffer, Use)], raise: &[Arc<Fault>]) -> Result<()> {
        let is_record = |buffer: &Buffer| raise.iter().any(|fault| fault.record.is(buffer));
        let used = buffers.iter().filter(|(_, used)| *used != Use::Makes).map(|(buffer, _)| buffer);
        let mut faults = faults_of(used, raise.to_vec());
        if faults.len() > MAX_APART && !self.is_recording() {
            let settled = Vec::from_iter(faults.extract_if(.., |fault| !fault.may_change()));
            match &settled[..] {
                [first, _, ..] => faults.push((first.join)(self, &settled)?),
                _ => faults.extend(settled),
            }
        }
        for (buffer, _) in buffers.iter().filter(|(buffer, used)| *used != Use::Reads && !is_record(buffer)) {
            lock(&buffer.0.faults).clone_from(&faults);
        }
        Ok(())
    }
}
