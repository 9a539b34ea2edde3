//! Futures that JavaScript polls, so that it decides when they pause and when they end.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};

use js_sys::Function;
use wasm_bindgen::prelude::*;

use crate::convert::Result;

/// Work that has yet to give its value. Freeing it ends the work.
#[wasm_bindgen]
pub struct Job(Pin<Box<dyn Future<Output = Result<JsValue>>>>);

pub fn job(work: impl Future<Output = Result<JsValue>> + 'static) -> Job {
    Job(Box::pin(work))
}

/// The job of a call of the crate, whose result `convert` turns into a JavaScript value.
pub fn job_of<T: 'static>(call: impl Future<Output = treefold::Result<T>> + 'static, convert: fn(T) -> JsValue) -> Job {
    // Less code for each kind of call than an async block.
    let mut call = Box::pin(call);
    job(poll_fn(move |cx| call.as_mut().poll(cx).map(|outcome| Ok(convert(outcome?)))))
}

#[wasm_bindgen]
impl Job {
    /// Gives the value, or else the rest of the work, and then calls `wake` when that can go on.
    pub fn step(mut self, wake: JsValue) -> Result<JsValue> {
        match self.0.as_mut().poll(&mut Context::from_waker(&Arc::new(Callback(wake)).into())) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => Ok(self.into()),
        }
    }
}

struct Callback(JsValue);

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        // It only resolves a promise, which cannot fail.
        let _ = self.0.unchecked_ref::<Function>().call0(&JsValue::UNDEFINED);
    }
}
