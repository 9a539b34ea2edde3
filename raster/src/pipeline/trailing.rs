//! Results that are read back while the next window is decoded.

use std::pin::Pin;
use std::task::{Poll, Waker};

use treefold::{Context, Wait};

/// The result of a call, which may still be on its way.
pub(crate) enum Trailing<T> {
    Here(treefold::Result<T>),
    OnGpu(Pin<Box<dyn Future<Output = treefold::Result<T>> + Send>>),
}

impl<T> Trailing<T> {
    /// A GPU is given the work and left to it. The CPU does it now, while the window is in its cache.
    pub fn start(context: &Context, call: impl Future<Output = treefold::Result<T>> + Send + 'static) -> Self {
        if !context.keeps_to_gpu() {
            return Self::Here(call.wait());
        }
        let mut call = Box::pin(call);
        match call.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Self::Here(result),
            Poll::Pending => Self::OnGpu(call),
        }
    }

    pub fn finish(self) -> treefold::Result<T> {
        match self {
            Self::Here(result) => result,
            Self::OnGpu(call) => call.wait(),
        }
    }
}
