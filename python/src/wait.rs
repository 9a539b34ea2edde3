//! Waiting without the GIL, and with an eye on Ctrl-C.

use std::io;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::error::{Error, Result};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

struct Unpark(std::thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

thread_local! {
    static WAKER: Waker = Arc::new(Unpark(std::thread::current())).into();
}

/// Runs a future on this thread until it ends, or until it is time to look for signals.
pub fn poll_briefly<F: Future>(mut future: Pin<&mut F>) -> Option<F::Output> {
    let mut deadline = None;
    loop {
        if let Poll::Ready(outcome) = WAKER.with(|waker| future.as_mut().poll(&mut Context::from_waker(waker))) {
            return Some(outcome);
        }
        let now = Instant::now();
        std::thread::park_timeout(deadline.get_or_insert(now + SIGNAL_INTERVAL).checked_duration_since(now)?);
    }
}

/// Runs a future on this thread. An interrupt drops it, which ends its work.
pub fn wait<T: Send, E: Into<Error> + Send>(
    py: Python<'_>,
    future: impl Future<Output = std::result::Result<T, E>> + Send,
) -> Result<T> {
    let mut future = pin!(future);
    loop {
        match py.detach(|| poll_briefly(future.as_mut())) {
            Some(outcome) => return outcome.map_err(Into::into),
            None => py.check_signals()?,
        }
    }
}

/// Runs a blocking job on a thread of its own. An interrupt raises at once, and sets the flag that ends the job.
pub fn run<T: Send + 'static, E: Into<Error> + Send + 'static>(
    py: Python<'_>,
    call: impl FnOnce(Arc<AtomicBool>) -> std::result::Result<T, E> + Send + 'static,
) -> Result<T> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = interrupted.clone();
    let (sender, mut receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(call(flag)))).map_err(PyErr::from)?;
    loop {
        let inbox = &mut receiver;
        match py.detach(move || inbox.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(outcome) => return outcome.map_err(Into::into),
            Err(mpsc::RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| interrupted.store(true, Ordering::Relaxed))?;
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Err(pyo3::exceptions::PyRuntimeError::new_err("the call's thread panicked").into());
            }
        }
    }
}

/// A reader that fails once the flag of its job is set.
pub struct Interruptible<R>(pub R, pub Arc<AtomicBool>);

impl<R: io::Read> io::Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.load(Ordering::Relaxed) { Err(io::Error::other("interrupted")) } else { self.0.read(buffer) }
    }
}
