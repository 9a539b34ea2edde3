//! Futures as promises that leave the event loop room to run.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};

use crate::convert::Result;

#[wasm_bindgen(raw_module = "../host.js")]
extern "C" {
    /// Resolves at once, or in a later task if this one has run for long.
    fn breathe() -> Promise;
}

type Work = Pin<Box<dyn Future<Output = Result<JsValue>>>>;

pub fn promise(work: impl Future<Output = Result<JsValue>> + 'static) -> Promise {
    run(Box::pin(work))
}

/// The promise of a call of the crate, whose result `convert` turns into a JavaScript value.
pub fn promise_of<T: 'static>(
    call: impl Future<Output = treefold::Result<T>> + 'static,
    convert: fn(T) -> JsValue,
) -> Promise {
    promise(async move { Ok(convert(call.await?)) })
}

/// A CPU twin yields by waking itself. That alone would queue a microtask, which runs before any input or painting.
fn run(mut work: Work) -> Promise {
    future_to_promise(async move {
        loop {
            match poll_fn(|cx| poll_until_yield(&mut work, cx)).await {
                Some(outcome) => return outcome.map_err(JsValue::from),
                None => JsFuture::from(breathe()).await?,
            };
        }
    })
}

/// Gives `None` when the work has yielded.
fn poll_until_yield(work: &mut Work, cx: &mut Context<'_>) -> Poll<Option<Result<JsValue>>> {
    let watcher = Arc::new(Watcher { woken: AtomicBool::new(false), task: cx.waker().clone() });
    match work.as_mut().poll(&mut Context::from_waker(&watcher.clone().into())) {
        Poll::Pending if watcher.woken.load(Ordering::Relaxed) => Poll::Ready(None),
        outcome => outcome.map(Some),
    }
}

struct Watcher {
    woken: AtomicBool,
    task: Waker,
}

impl Wake for Watcher {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Relaxed);
        self.task.wake_by_ref();
    }
}
