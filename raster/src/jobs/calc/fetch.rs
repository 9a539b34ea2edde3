//! Read-backs that trail behind, so that a thread decodes its next window while a GPU computes the last.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use treefold::{DynArray, Result, Wait};

use crate::pixels::buffer::Buffer;

/// The samples of an array on their way to the host, and the number of them that have no value.
pub(super) struct Fetch {
    samples: Started<Buffer>,
    masked: Option<Started<u64>>,
}

impl Fetch {
    pub fn start(array: &DynArray, mut buffer: Buffer) -> Result<Self> {
        let count = array.is_masked().then(|| array.has_value()).transpose()?.map(|it| it.count_nonzero());
        let (len, values) = (array.len(), array.unmasked());
        Ok(Self {
            masked: count.map(|count| Started::new(async move { Ok(len as u64 - count.await?) })),
            samples: Started::new(async move {
                values.read_into(buffer.resized(len * values.dtype().size())).await.map(|()| buffer)
            }),
        })
    }

    /// Whether finishing takes no wait, as on the CPU.
    pub fn is_ready(&self) -> bool {
        matches!((&self.samples, &self.masked), (Started::Done(_), None | Some(Started::Done(_))))
    }

    pub fn finish(self) -> Result<(Buffer, u64)> {
        Ok((self.samples.finish()?, self.masked.map_or(Ok(0), Started::finish)?))
    }
}

/// A future that has run until it had to wait for something else than this thread.
enum Started<T> {
    Done(Result<T>),
    Waiting(Pin<Box<dyn Future<Output = Result<T>> + Send>>),
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl<T> Started<T> {
    fn new(future: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let (mut future, woken) = (Box::pin(future), Arc::new(Woken::default()));
        let waker = Waker::from(woken.clone());
        loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(outcome) => return Self::Done(outcome),
                Poll::Pending if woken.0.swap(false, Relaxed) => {}
                Poll::Pending => return Self::Waiting(future),
            }
        }
    }

    fn finish(self) -> Result<T> {
        match self {
            Self::Done(outcome) => outcome,
            Self::Waiting(future) => future.wait(),
        }
    }
}
