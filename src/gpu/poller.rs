//! Waiting for the device, and noticing its loss.

use std::sync::{Arc, Mutex, OnceLock};
#[cfg(not(target_arch = "wasm32"))]
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{Either, Shared, select};

use super::driver::OpenDevice;
use crate::task::lock;
use crate::{Error, Result};

/// `None` in a browser, and for a submit that failed; waiting for that waits for all earlier ones.
pub(super) type Submission = Option<wgpu::SubmissionIndex>;

/// Whether the device is lost, and a signal for those who wait on it.
pub(super) struct Loss {
    cause: OnceLock<String>,
    /// Dropped to raise the signal.
    alarm: Mutex<Option<oneshot::Sender<()>>>,
    signal: Shared<oneshot::Receiver<()>>,
}

impl Loss {
    fn new() -> Loss {
        let (alarm, signal) = oneshot::channel();
        Loss { cause: OnceLock::new(), alarm: Mutex::new(Some(alarm)), signal: signal.shared() }
    }

    pub(super) fn report(&self, cause: String) {
        self.cause.get_or_init(|| cause);
        let alarm = lock(&self.alarm).take();
        drop(alarm);
    }

    pub(super) fn check(&self) -> Result<()> {
        self.cause.get().map_or(Ok(()), |cause| Err(Error::DeviceLost(cause.clone())))
    }

    /// Waits for a callback of wgpu's, unless the device is lost first.
    pub(super) async fn wait_for<T>(&self, callback: oneshot::Receiver<T>) -> Result<T> {
        let outcome = select(callback, self.signal.clone()).await;
        self.check()?;
        match outcome {
            Either::Left((Ok(value), _)) => Ok(value),
            _ => Err(Error::DeviceLost("the driver dropped a request".into())),
        }
    }
}

/// Natively, wgpu runs callbacks only while someone polls the device: one thread does that for a context, so that no
/// reader blocks. A browser polls by itself.
pub(super) struct Poller {
    pub(super) loss: Arc<Loss>,
    #[cfg(not(target_arch = "wasm32"))]
    thread: Option<(std::sync::mpsc::Sender<Request>, std::thread::JoinHandle<()>)>,
    #[cfg(target_arch = "wasm32")]
    queue: wgpu::Queue,
}

/// A submit to wait for, and what to do then.
#[cfg(not(target_arch = "wasm32"))]
type Request = (Submission, Box<dyn FnOnce() + Send>);

#[cfg(target_arch = "wasm32")]
impl Poller {
    pub(super) fn new(_: &wgpu::Device, queue: &wgpu::Queue, _: &Arc<OpenDevice>) -> Result<Poller> {
        Ok(Poller { loss: Arc::new(Loss::new()), queue: queue.clone() })
    }

    pub(super) fn drive(&self, _: Submission) {}

    pub(super) fn after(&self, _: Submission, then: impl FnOnce() + Send + 'static) {
        self.queue.on_submitted_work_done(then);
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Poller {
    pub(super) fn new(device: &wgpu::Device, _: &wgpu::Queue, open: &Arc<OpenDevice>) -> Result<Poller> {
        // A waiting poll holds OpenGL's one context, which other threads need in order to submit.
        let patience = Duration::from_millis(if device.adapter_info().backend == wgpu::Backend::Gl { 1 } else { 100 });
        let loss = Arc::new(Loss::new());
        let (requests, inbox) = std::sync::mpsc::channel::<Request>();
        let (seen_loss, device, open) = (loss.clone(), device.clone(), open.clone());
        let work = move || {
            for (index, then) in inbox {
                poll_until(&seen_loss, || is_done(&device, &index, patience));
                then();
            }
            // A context may be dropped on this thread, and then these are the last handles.
            drop((device, open));
        };
        let thread = std::thread::Builder::new()
            .name("treefold-poll".into())
            .spawn(work)
            .map_err(|error| Error::OutOfMemory(format!("cannot start a thread: {error}")))?;
        Ok(Poller { loss, thread: Some((requests, thread)) })
    }

    /// Sees to it that the mappings requested so far for a submit's buffers are answered when it is done.
    pub(super) fn drive(&self, index: Submission) {
        self.after(index, || {});
    }

    /// Calls `then` once a submit is done or the device is lost.
    ///
    /// wgpu's `on_submitted_work_done` would first submit any thread's pending uploads, and wait for those under an index
    /// that it does not tell, so that nobody would poll for it.
    pub(super) fn after(&self, index: Submission, then: impl FnOnce() + Send + 'static) {
        if self.thread.as_ref().is_none_or(|(requests, _)| requests.send((index, Box::new(then))).is_err()) {
            self.loss.report("its polling thread has ended".into());
        }
    }

    /// Runs the callbacks that are due, without waiting.
    pub(super) fn look(&self, device: &wgpu::Device) {
        poll_until(&self.loss, || {
            _ = device.poll(wgpu::PollType::Poll);
            true
        });
    }

    /// Polls on the calling thread, which may be the polling thread itself, running a task that it woke.
    pub(super) fn block_until(&self, device: &wgpu::Device, index: &Submission) {
        poll_until(&self.loss, || is_done(device, index, Duration::from_millis(1)));
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn is_done(device: &wgpu::Device, index: &Submission, patience: Duration) -> bool {
    let status = device.poll(wgpu::PollType::Wait { submission_index: index.clone(), timeout: Some(patience) });
    !matches!(status, Err(wgpu::PollError::Timeout))
}

/// wgpu's `poll` panics when the device is lost.
#[cfg(not(target_arch = "wasm32"))]
fn poll_until(loss: &Loss, is_done: impl Fn() -> bool) {
    let polling = std::panic::AssertUnwindSafe(|| while loss.check().is_ok() && !is_done() {});
    if let Err(panic) = std::panic::catch_unwind(polling) {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        loss.report(text.unwrap_or("polling it failed").into());
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Drop for Poller {
    fn drop(&mut self) {
        // Drivers crash when a process exits while a thread is still inside them.
        if let Some((requests, thread)) = self.thread.take() {
            drop(requests);
            if thread.thread().id() != std::thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::Wait;

    #[test]
    fn a_panic_while_polling_fails_every_waiter() {
        let loss = Loss::new();
        let (_first_sender, first) = oneshot::channel::<()>();
        let (_second_sender, second) = oneshot::channel::<()>();
        let outcomes = std::thread::scope(|scope| {
            scope.spawn(|| poll_until(&loss, || panic!("the driver was reset")));
            futures_util::future::join(loss.wait_for(first), loss.wait_for(second)).wait()
        });
        let lost = Err(Error::DeviceLost("the driver was reset".into()));
        assert_eq!(outcomes, (lost.clone(), lost));
    }
}
