//! Work on all cores, in bounded memory, with progress and cancellation.

use std::fmt;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use treefold::Context;

use crate::formats::image::Layout;
use crate::pipeline::reader::Reader;
use crate::pixels::cache::{Cache, lock};
use crate::sources::source::Feed;
use crate::{Error, Result, Source, Tiling, Window};

const DEFAULT_MEMORY: usize = 512 << 20;
/// A job that needs more than this on a single thread is refused, unless its budget allows it.
const LARGEST_THREAD: usize = 800 << 20;
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

type Observer = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

/// Runs work on rasters: where the kernels run, on how many threads and in how much memory.
///
/// No value depends on the threads or the memory.
#[derive(Clone)]
pub struct Job {
    context: Context,
    pub(crate) threads: usize,
    pub(crate) memory: usize,
    on_progress: Option<Arc<Observer>>,
    /// The kernels' own parallel work runs in this pool too, so it stays within `threads`.
    pool: Arc<Mutex<Option<Arc<ThreadPool>>>>,
}

/// How far a pass over the pixels has come. A call may make several passes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The name of the source's first layer.
    pub name: &'a str,
    /// The pixels that are done.
    pub done: u64,
    /// The pixels of the pass.
    pub total: u64,
}

/// The windows that a pass visits.
pub(crate) trait Windows: Sync {
    fn len(&self) -> usize;

    fn get(&self, index: usize) -> Window;

    /// The pixels of the largest window, and of all.
    fn pixels(&self) -> (usize, u64);
}

impl Windows for Tiling {
    fn len(&self) -> usize {
        Tiling::len(self)
    }

    fn get(&self, index: usize) -> Window {
        self.window(index)
    }

    fn pixels(&self) -> (usize, u64) {
        (self.max_pixels(), Tiling::pixels(self))
    }
}

impl Windows for &[Window] {
    fn len(&self) -> usize {
        <[Window]>::len(self)
    }

    fn get(&self, index: usize) -> Window {
        self[index]
    }

    fn pixels(&self) -> (usize, u64) {
        let lens = self.iter().map(Window::len);
        (lens.clone().max().unwrap_or(0), lens.map(|len| len as u64).sum())
    }
}

/// What the threads of a pass share.
#[derive(Default)]
struct Pass {
    next: AtomicUsize,
    done: AtomicU64,
    stopped: AtomicBool,
}

impl Job {
    /// A job on all cores.
    pub fn new(context: &Context) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { context: context.clone(), threads, memory: DEFAULT_MEMORY, on_progress: None, pool: Arc::default() }
    }

    /// The most threads that decode and compute. 0 counts as 1.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), pool: Arc::default(), ..self }
    }

    /// The budget in bytes for decoded pixels, 512 MiB by default. Fewer threads run where it would be exceeded.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Calls `report` at the start and end of each pass, and between them ten times a second or after each window,
    /// always on the thread that started the work. If it breaks, the work ends with [`Error::Cancelled`].
    pub fn on_progress(self, report: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(report)), ..self }
    }

    /// Where the kernels run.
    pub fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn with_context(&self, context: Context) -> Self {
        Self { context, ..self.clone() }
    }

    /// Visits each window once, on all threads and roughly in order. Gives the state of each thread.
    pub(crate) fn scan<S: Send>(
        &self,
        source: &Source,
        windows: &dyn Windows,
        start: impl Fn() -> Result<S> + Sync,
        visit: impl Fn(&mut S, usize, Window, &mut Reader) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        source.check()?;
        let (feeds, (_, total)) = (source.feeds(), windows.pixels());
        let (threads, cache_bytes) = self.share_memory(source, &feeds, windows)?;
        let (pool, cache, pass) = (self.pool()?, Arc::new(Cache::new(cache_bytes)), Pass::default());
        let report = || self.report(Progress { name: source.name(), done: pass.done.load(Relaxed), total });
        let work = || {
            let (mut state, mut reader) = (start()?, Reader::new(&self.context, source, &feeds, &cache));
            let indices = std::iter::repeat_with(|| pass.next.fetch_add(1, Relaxed));
            for index in indices.take_while(|&index| index < windows.len() && !pass.stopped.load(Relaxed)) {
                let window = windows.get(index);
                visit(&mut state, index, window, &mut reader)?;
                pass.done.fetch_add(window.len() as u64, Relaxed);
            }
            Ok(state)
        };

        report()?;
        Feed::expect(&feeds, (0..windows.len()).flat_map(|index| source.pieces_of(windows.get(index))));
        let states = pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for _ in 0..threads.min(windows.len()).max(1) {
                let (sender, work) = (sender.clone(), &work);
                scope.spawn(move |_| drop(sender.send(work())));
            }
            drop(sender);
            gather(&receiver, report).inspect_err(|_| pass.stopped.store(true, Relaxed))
        });
        let states = states.and_then(|states| feeds.iter().try_for_each(|feed| feed.raster.verify()).map(|()| states));
        feeds.iter().for_each(|feed| feed.raster.rest());
        states.and_then(|states| report().map(|()| states))
    }

    /// What each thread may use besides its blocks and windows.
    pub(crate) fn memory_per_thread(&self) -> usize {
        self.memory / 2 / self.threads
    }

    pub(crate) fn report(&self, progress: Progress) -> Result<()> {
        match self.on_progress.as_ref().map(|report| report(progress)) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// The number of threads and the size of the block cache.
    fn share_memory(&self, source: &Source, feeds: &[Feed], windows: &dyn Windows) -> Result<(usize, usize)> {
        // A thread holds a block as stored and as decoded, and the planes of a window.
        let blocks: usize = feeds.iter().flat_map(Feed::images).map(|(layout, _)| 2 * layout.block_bytes()).sum();
        let planes = (0..windows.len()).map(|index| windows.get(index)).map(source.window_bytes()).max().unwrap_or(0);
        let per_thread = blocks.saturating_add(planes).max(1);
        if per_thread > self.memory.max(LARGEST_THREAD) {
            let needed = per_thread >> 20;
            let name = source.name();
            return Err(Error::Invalid(format!(
                "{name}: its blocks need {needed} MiB, which the memory budget forbids"
            )));
        }
        // Windows go row by row, so a block that they share is needed for at most two rows of blocks or windows.
        let window_rows = source.tiling().step()[1].max(windows.pixels().0.isqrt());
        let rows = feeds.iter().flat_map(|feed| {
            let shared = move |layout: &Layout| layout.block[1] + feed.rows_read(2 * window_rows, layout);
            feed.images().map(move |(layout, row_bytes)| shared(&layout).saturating_mul(row_bytes))
        });
        let cache = rows.fold(0, usize::saturating_add).min(self.memory / 2);
        Ok((((self.memory - cache) / per_thread).clamp(1, self.threads), cache))
    }

    pub(crate) fn pool(&self) -> Result<Arc<ThreadPool>> {
        let mut pool = lock(&self.pool);
        if let Some(pool) = &*pool {
            return Ok(pool.clone());
        }
        let built = ThreadPoolBuilder::new().num_threads(self.threads).build();
        let built = built.map_err(|error| Error::Invalid(format!("cannot start {} threads: {error}", self.threads)))?;
        Ok(pool.insert(Arc::new(built)).clone())
    }
}

/// Waits for all threads, or for the first failure, and reports progress meanwhile.
fn gather<S>(receiver: &mpsc::Receiver<Result<S>>, report: impl Fn() -> Result<()>) -> Result<Vec<S>> {
    let mut states = Vec::new();
    loop {
        match receiver.recv_timeout(REPORT_INTERVAL) {
            Ok(state) => states.push(state?),
            Err(mpsc::RecvTimeoutError::Timeout) => report()?,
            Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(states),
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("threads", &self.threads).field("memory", &self.memory).finish_non_exhaustive()
    }
}
