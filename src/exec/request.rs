//! The future of every call that gives a host value.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::BoxFuture;

use crate::numeric::Nodata;
use crate::task::Task;
use crate::{DynArray, Result};

/// An array, and what a caller has asked to leave out of it beside the elements that have no value.
#[derive(Debug, Clone)]
pub(crate) struct Subject {
    pub(crate) array: DynArray,
    pub(crate) nodata: Nodata,
    pub(crate) mask: Option<DynArray>,
}

impl Subject {
    pub(crate) fn of(array: &DynArray) -> Subject {
        Subject { array: array.clone(), nodata: Nodata::None, mask: None }
    }
}

/// The builder methods of a type that has a `subject`. `keep` gives its handle to a mask.
macro_rules! subject_options {
    ($keep:path) => {
        /// Leaves out the elements equal to `value`, as [`with_nodata`](crate::DynArray::with_nodata) does.
        pub fn nodata(mut self, value: impl Into<$crate::Scalar>) -> Self {
            self.subject.nodata = $crate::numeric::Nodata::Value(value.into());
            self
        }

        /// Leaves out the elements from `low` to `high`, both included, instead of a single value.
        pub fn nodata_range(mut self, low: impl Into<$crate::Scalar>, high: impl Into<$crate::Scalar>) -> Self {
            self.subject.nodata = $crate::numeric::Nodata::Range(low.into(), high.into());
            self
        }

        /// Keeps only the elements where `mask`, an array of `bool` or `u8` of the same shape, is not zero.
        /// The others count as nodata.
        pub fn mask(mut self, mask: impl AsRef<$crate::DynArray>) -> Self {
            self.subject.mask = Some($keep(mask.as_ref()));
            self
        }
    };
}
pub(crate) use subject_options;

type Run<R, O> = Arc<dyn Fn(Subject, O) -> BoxFuture<'static, Result<R>> + Send + Sync>;

/// The future of an `R` that is computed from an array. Its methods set options, of which `O` holds the call's own.
///
/// Elements that have no value never count. The work starts at the first poll, and dropping the request ends it.
/// It sees the array as it was at the call, even in memory that the caller or a recording changes.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1e8f32, 1.5, f32::NAN, -1e8, -9999.0])?;
/// assert!(x.max().wait()?.is_nan());
/// assert_eq!(x.sum().nodata(-9999).skip_nan().exact().wait()?, 1.5);
/// # Ok::<(), treefold::Error>(())
/// ```
#[must_use = "a future does nothing until it is awaited"]
pub struct Request<R, O = ()> {
    pub(crate) subject: Subject,
    pub(crate) options: O,
    run: Run<R, O>,
    task: Task<R>,
}

impl<R, O> Request<R, O> {
    /// `run` is called again if the context [falls back](crate::Context::falls_back).
    pub(crate) fn new(
        subject: Subject,
        options: O,
        run: impl Fn(Subject, O) -> BoxFuture<'static, Result<R>> + Send + Sync + 'static,
    ) -> Self {
        let subject =
            Subject { array: subject.array.snapshot(), mask: subject.mask.map(|it| it.snapshot()), ..subject };
        Request { subject, options, run: Arc::new(run), task: Task::new() }
    }

    subject_options!(DynArray::snapshot);
}

impl<R: Send + 'static, O: Clone + Send + Sync + Unpin + 'static> Future for Request<R, O> {
    type Output = Result<R>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Result<R>> {
        let Request { subject, options, run, task } = self.get_mut();
        task.poll(cx, || {
            let (subject, options, run) = (subject.clone(), options.clone(), run.clone());
            subject.array.context().clone().or_on_cpu(move || run(subject.clone(), options.clone()))
        })
    }
}

impl<R, O> fmt::Debug for Request<R, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request of {:?}, {:?}", self.subject.array, self.task)
    }
}
