//! The tuner: it times each kernel's candidates on this device, and keeps the fastest that gives the right answer.

#[cfg(any(feature = "gemm", feature = "sparse"))]
mod products;
mod report;
mod search;
mod workload;

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

pub use report::{TuneProgress, TuneReport, TunedKernel};

use crate::task::Task;
use crate::{Context, Result};

type Observer = Arc<dyn Fn(&TuneProgress) + Send + Sync>;

impl Context {
    /// Finds the best shapes of the reductions, statistics, GEMM and SpMM on this GPU, and measures the speeds by which
    /// `Device::Auto` decides. Nothing else ever runs the tuner. A family whose cargo feature is off keeps
    /// what it had.
    ///
    /// This context uses the results at once. Natively they are also stored, by adapter and driver, for later contexts;
    /// in a browser, keep [`TuneReport::tunings`] and pass it to [`ContextRequest::tunings`](crate::ContextRequest::tunings).
    /// A context without a GPU gives [`Error::NoAdapter`](crate::Error::NoAdapter).
    pub fn tune(&self) -> TuneRequest {
        TuneRequest {
            context: self.clone(),
            budget: Duration::from_secs(60),
            save: true,
            observer: Arc::new(|_| {}),
            task: Task::new(),
        }
    }
}

/// The future of [`Context::tune`], whose methods set options.
#[must_use = "a future does nothing until it is awaited"]
pub struct TuneRequest {
    context: Context,
    budget: Duration,
    save: bool,
    observer: Observer,
    task: Task<TuneReport>,
}

impl TuneRequest {
    /// Starts no candidate after this time; 60 seconds by default. The built-in choices are timed in any case.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.budget = budget;
        self
    }

    /// Calls `observer` before each candidate.
    pub fn on_progress(mut self, observer: impl Fn(&TuneProgress) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(observer);
        self
    }

    /// Whether the results are stored for later contexts, as they are by default outside a browser.
    pub fn save(mut self, save: bool) -> Self {
        self.save = save;
        self
    }
}

impl Future for TuneRequest {
    type Output = Result<TuneReport>;

    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let TuneRequest { context, budget, save, observer, task } = self.get_mut();
        task.poll(cx, || tune(context.clone(), *budget, *save, observer.clone()))
    }
}

impl std::fmt::Debug for TuneRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TuneRequest").field("budget", &self.budget).field("save", &self.save).finish_non_exhaustive()
    }
}

async fn tune(context: Context, budget: Duration, save: bool, observer: Observer) -> Result<TuneReport> {
    let (kernels, tunings) = search::search(&context, budget, &*observer).await?;
    let report =
        TuneReport { kernels, cost: tunings.cost, tunings: tunings.to_text(context.device_info()), path: None };
    context.apply_tunings(tunings);
    if save { store(&context, report) } else { Ok(report) }
}

#[cfg(not(target_arch = "wasm32"))]
fn store(context: &Context, report: TuneReport) -> Result<TuneReport> {
    let nowhere = || crate::Error::Io("there is no folder for the tunings; set TREEFOLD_TUNINGS".into());
    let path = context.tunings_path(context.device_info()).ok_or_else(nowhere)?;
    crate::files::replace(&path, report.tunings.as_bytes())?;
    Ok(TuneReport { path: Some(path), ..report })
}

#[cfg(target_arch = "wasm32")]
fn store(_: &Context, report: TuneReport) -> Result<TuneReport> {
    Ok(report)
}
