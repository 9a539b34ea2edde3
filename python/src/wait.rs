//! Waiting without the GIL, and with an eye on Ctrl-C.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::error::{Error, Result};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// Below this many operations a call ends before Ctrl-C could matter, and a thread would cost more than it does.
const BRIEF_WORK: usize = 1 << 24;

struct Unpark(std::thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs a future on this thread. An interrupt drops it, which ends its work.
pub fn wait<T: Send, E: Into<Error> + Send>(
    py: Python<'_>,
    future: impl Future<Output = std::result::Result<T, E>> + Send,
) -> Result<T> {
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    let mut future = pin!(future);
    loop {
        let outcome = py.detach(|| {
            let deadline = Instant::now() + SIGNAL_INTERVAL;
            loop {
                if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                    return Some(outcome);
                }
                std::thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
            }
        });
        match outcome {
            Some(outcome) => return outcome.map_err(Into::into),
            None => py.check_signals()?,
        }
    }
}

/// Runs a blocking call of about `work` operations. An interrupt raises at once: it sets the call's flag, and leaves
/// the call to end on a thread of its own.
pub fn run<T: Send + 'static, E: Into<Error> + Send + 'static>(
    py: Python<'_>,
    work: usize,
    call: impl FnOnce(Arc<AtomicBool>) -> std::result::Result<T, E> + Send + 'static,
) -> Result<T> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = interrupted.clone();
    if work < BRIEF_WORK {
        return py.detach(|| call(flag)).map_err(Into::into);
    }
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
