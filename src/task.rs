//! What the crate's futures share.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;

use crate::{Error, Result};

/// Blocks on a future, for programs without an executor. Not available in a browser, where nothing may block.
#[cfg(not(target_arch = "wasm32"))]
pub trait Wait: IntoFuture + Sized {
    /// Blocks the calling thread until the result is there.
    fn wait(self) -> Self::Output {
        pollster::block_on(self.into_future())
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl<F: IntoFuture> Wait for F {}

/// The running half of a future with builder methods: the work starts at the first poll, with the options set by then.
pub(crate) struct Task<T>(Option<Pin<Box<dyn Future<Output = Result<T>> + Send>>>);

impl<T> Task<T> {
    pub(crate) fn new() -> Self {
        Task(None)
    }

    pub(crate) fn poll<F>(&mut self, cx: &mut Context<'_>, start: impl FnOnce() -> F) -> Poll<Result<T>>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.0.get_or_insert_with(|| Box::pin(start())).as_mut().poll(cx)
    }
}

impl<T> std::fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.0.is_some() { "started" } else { "not started" })
    }
}

/// Lets the executor run other tasks between two steps of CPU work.
pub(crate) async fn yield_now() {
    let mut yielded = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Locks without regard to poisoning: one thread's panic must not spread to every user of a context.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls the user's closure of this name. Its panic unwinds through the kernel as an error, which [`caught`] returns.
#[inline(always)]
pub(crate) fn guarded<R>(name: &str, closure: impl FnOnce() -> R) -> R {
    #[cold]
    fn unwind(name: &str, panic: Box<dyn Any + Send>) -> ! {
        let message = panic.downcast_ref().copied().or(panic.downcast_ref().map(String::as_str)).unwrap_or_default();
        resume_unwind(Box::new(Error::Argument(format!("the CPU closure of `{name}` panicked: {message}"))))
    }
    catch_unwind(AssertUnwindSafe(closure)).unwrap_or_else(|panic| unwind(name, panic))
}

/// The same work, which fails if a [`guarded`] closure panics. Others may be waiting for it, or doing it in passing.
#[cfg(panic = "unwind")]
pub(crate) fn caught<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    use futures_util::FutureExt;
    let error = |panic: Box<dyn Any + Send>| *panic.downcast().unwrap_or_else(|other| resume_unwind(other));
    AssertUnwindSafe(work).catch_unwind().map(move |outcome| outcome.unwrap_or_else(|panic| Err(error(panic))))
}

#[cfg(not(panic = "unwind"))]
pub(crate) use std::convert::identity as caught;

/// Runs a future that yields but waits for nothing to its end.
pub(crate) fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(std::task::Waker::noop())) {
            return output;
        }
    }
}

thread_local! {
    /// Whether this thread is within a step of work that others may be waiting for.
    pub(crate) static IS_IN_STEP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Holds the thread until the future ends, unless that could be waiting for this very thread.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn block<T>(future: BoxFuture<'_, T>) -> Option<T> {
    (!IS_IN_STEP.get()).then(|| future.wait())
}

/// Holds the thread until the future ends, unless it has to wait, which nothing may in a browser.
#[cfg(target_arch = "wasm32")]
pub(crate) fn block<T>(mut future: BoxFuture<'_, T>) -> Option<T> {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    struct Woken(AtomicBool);

    impl std::task::Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let woken = Arc::new(Woken(AtomicBool::new(true)));
    while woken.0.swap(false, Ordering::Relaxed) {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&woken.clone().into())) {
            return Some(output);
        }
    }
    None
}
