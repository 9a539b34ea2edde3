//! Errors that a driver reports late.
//!
//! A browser answers an error scope only after the call has returned. So each allocation, compile and submit has an
//! error status that is filled in later, a buffer carries the status of the submit that last wrote it, and a
//! submit fails when any that it read from does. Natively the answers come at once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::task::lock;
use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub(super) struct ErrorStatus(Arc<OnceLock<Result<()>>>);

impl ErrorStatus {
    #[cfg(feature = "wgpu-31")]
    pub(super) fn good() -> ErrorStatus {
        ErrorStatus(Arc::new(OnceLock::from(Ok(()))))
    }

    /// The failure, if one is known by now.
    pub(super) fn known(&self) -> Result<()> {
        self.0.get().cloned().unwrap_or(Ok(()))
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.get().is_none()
    }

    pub(super) fn is(&self, other: &ErrorStatus) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn close(&self, outcome: Result<()>) {
        self.0.get_or_init(|| outcome);
    }
}

type Answer = Shared<BoxFuture<'static, Result<()>>>;

struct Open {
    status: ErrorStatus,
    answer: Answer,
    /// Earlier statuses whose failure is this one's too.
    dependencies: Vec<ErrorStatus>,
}

/// The statuses still open, oldest first. Closing them in order needs no recursion, however long the chain.
#[derive(Default)]
pub(super) struct ErrorScopes(Mutex<VecDeque<Open>>);

impl ErrorScopes {
    /// Runs `calls` in error scopes, whose answer closes `status`.
    pub(super) fn watch<R>(
        &self,
        device: &wgpu::Device,
        status: ErrorStatus,
        dependencies: Vec<ErrorStatus>,
        calls: impl FnOnce() -> R,
    ) -> (R, ErrorStatus) {
        self.watch_blaming(Error::Driver, device, status, dependencies, calls)
    }

    /// As [`ErrorScopes::watch`], for calls whose refusal need not be the driver's fault.
    pub(super) fn watch_blaming<R>(
        &self,
        blame: fn(String) -> Error,
        device: &wgpu::Device,
        status: ErrorStatus,
        dependencies: Vec<ErrorStatus>,
        calls: impl FnOnce() -> R,
    ) -> (R, ErrorStatus) {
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
                Some(Error::Driver(message)) => Err(blame(message)),
                Some(error) => Err(error),
                None => Ok(()),
            }
        };
        lock(&self.0).push_back(Open { status: status.clone(), answer: answer.boxed().shared(), dependencies });
        self.close_answered();
        (result, status)
    }

    /// Closes the statuses whose answers have come, and returns the answer that the next one waits for.
    fn close_answered(&self) -> Option<Answer> {
        let mut open = lock(&self.0);
        while let Some(first) = open.front() {
            let Some(answer) = first.answer.clone().now_or_never() else { return Some(first.answer.clone()) };
            first.status.close(first.dependencies.iter().try_for_each(ErrorStatus::known).and(answer));
            open.pop_front();
        }
        None
    }

    /// Waits for a status that has been through [`ErrorScopes::watch`].
    pub(super) async fn outcome(&self, status: &ErrorStatus) -> Result<()> {
        while let Some(answer) = self.close_answered().filter(|_| status.is_open()) {
            // Its failure belongs to its own status.
            let _ = answer.await;
        }
        status.known()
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
