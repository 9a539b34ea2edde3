//! Errors that a driver reports late.
//!
//! A browser answers an error scope only after the call has returned. So each allocation, compile and submit has a
//! verdict that is filled in later, a buffer carries the verdict of the submit that last wrote it, and a submit fails
//! when any that it read from does. Natively the answers come at once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::task::lock;
use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub(super) struct Verdict(Arc<OnceLock<Result<()>>>);

impl Verdict {
    #[cfg(feature = "wgpu-31")]
    pub(super) fn good() -> Verdict {
        Verdict(Arc::new(OnceLock::from(Ok(()))))
    }

    /// The failure, if one is known by now.
    pub(super) fn known(&self) -> Result<()> {
        self.0.get().cloned().unwrap_or(Ok(()))
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.get().is_none()
    }

    pub(super) fn is(&self, other: &Verdict) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn close(&self, outcome: Result<()>) {
        self.0.get_or_init(|| outcome);
    }
}

type Answer = Shared<BoxFuture<'static, Result<()>>>;

struct Open {
    verdict: Verdict,
    answer: Answer,
    /// Earlier verdicts whose failure is this one's too.
    premises: Vec<Verdict>,
}

/// The verdicts still open, oldest first. Closing them in order needs no recursion, however long the chain.
#[derive(Default)]
pub(super) struct Verdicts(Mutex<VecDeque<Open>>);

impl Verdicts {
    /// Runs `calls` in error scopes, whose answer closes `verdict`.
    pub(super) fn watch<R>(
        &self,
        device: &wgpu::Device,
        verdict: Verdict,
        premises: Vec<Verdict>,
        calls: impl FnOnce() -> R,
    ) -> (R, Verdict) {
        let internal = device.push_error_scope(wgpu::ErrorFilter::Internal);
        let validation = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let memory = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let result = calls();
        let (memory, validation, internal) = (memory.pop(), validation.pop(), internal.pop());
        let device = device.clone();
        let answer = async move {
            match memory.await.map(convert).or(validation.await.map(convert)).or(internal.await.map(convert)) {
                Some(Error::Driver(_)) if !cfg!(target_arch = "wasm32") && is_lost(&device) => {
                    Err(Error::DeviceLost("it refuses all work".into()))
                }
                Some(error) => Err(error),
                None => Ok(()),
            }
        };
        lock(&self.0).push_back(Open { verdict: verdict.clone(), answer: answer.boxed().shared(), premises });
        self.close_answered();
        (result, verdict)
    }

    /// Closes the verdicts whose answers have come, and returns the answer that the next one waits for.
    fn close_answered(&self) -> Option<Answer> {
        let mut open = lock(&self.0);
        while let Some(first) = open.front() {
            let Some(answer) = first.answer.clone().now_or_never() else { return Some(first.answer.clone()) };
            first.verdict.close(first.premises.iter().try_for_each(Verdict::known).and(answer));
            open.pop_front();
        }
        None
    }

    /// Waits for a verdict that has been through [`Verdicts::watch`].
    pub(super) async fn outcome(&self, verdict: &Verdict) -> Result<()> {
        while let Some(answer) = self.close_answered().filter(|_| verdict.is_open()) {
            // Its failure belongs to its own verdict.
            let _ = answer.await;
        }
        verdict.known()
    }
}

fn convert(error: wgpu::Error) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory("the GPU has no room left".into()),
        wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
            Error::Driver(description)
        }
    }
}

/// wgpu tells of a loss only at the next poll, and only the device's owner. Until then it hands out invalid buffers.
fn is_lost(device: &wgpu::Device) -> bool {
    let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    let usage = wgpu::BufferUsages::COPY_DST;
    let probe =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false });
    device.queue().write_buffer(&probe, 0, &[0; 4]);
    scope.pop().now_or_never().flatten().is_some()
}
