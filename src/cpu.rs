//! Threads and SIMD for the CPU twins.

use std::ops::Range;
#[cfg(not(target_arch = "wasm32"))]
use std::sync::LazyLock;

use futures_util::future::BoxFuture;
#[cfg(not(target_arch = "wasm32"))]
use rayon::prelude::*;

use crate::task::{IS_IN_STEP, yield_now};
use crate::{DType, Result};

/// Elements in one thread's unit of work. It is fixed, so results do not depend on the number of threads.
pub(crate) const CHUNK: usize = 1 << 16;
/// Chunks for each thread between two yields to the executor: a few milliseconds of work.
const CHUNKS_PER_STEP: usize = 64;
/// Up to this many chunks, waking other threads costs about as much as it saves.
const INLINE_CHUNKS: usize = 4;
/// What an element's way from memory and back counts for, in operations.
pub(crate) const TOUCH: u64 = 4;
/// The operations of each thread between two yields.
pub(crate) const STEP: u64 = (CHUNKS_PER_STEP * CHUNK) as u64 * TOUCH;
const INLINE_OPERATIONS: u64 = (INLINE_CHUNKS * CHUNK) as u64 * TOUCH;

/// Runs `work` compiled for the widest vectors of this processor.
///
/// Only inlined code benefits: mark the closure, and what it calls, `#[inline(always)]`.
#[inline(always)]
pub(crate) fn simd<R>(work: impl FnOnce() -> R) -> R {
    // WebAssembly's vectors are chosen when it is compiled, so a dispatch would only multiply the code.
    if cfg!(target_arch = "wasm32") { hot(work) } else { pulp::Arch::new().dispatch(work) }
}

/// As [`simd`], for work on elements of `dtype`. WebAssembly keeps that of rare types small instead.
#[inline(always)]
pub(crate) fn simd_on<R>(dtype: DType, work: impl FnOnce() -> R) -> R {
    let is_rare = matches!(dtype, DType::I8 | DType::U64 | DType::I64);
    if cfg!(target_arch = "wasm32") && is_rare { work() } else { simd(work) }
}

/// Evaluates an expression through [`simd_on`], for elements of the type given.
#[cfg(feature = "reduce")]
macro_rules! vectorised {
    ($type:ty, $work:expr) => {
        $crate::cpu::simd_on(
            <$type as $crate::Element>::DTYPE,
            #[inline(always)]
            || $work,
        )
    };
}
#[cfg(feature = "reduce")]
pub(crate) use vectorised;

/// Runs `work`, a loop over elements that needs no copy for each instruction set.
///
/// The npm package is compiled for size, but for the instances of this function, which `wasm/rustc-wrapper` finds by
/// name. As with [`simd`], only inlined code benefits.
#[cfg_attr(target_arch = "wasm32", inline(never))]
#[cfg_attr(not(target_arch = "wasm32"), inline(always))]
pub(crate) fn hot<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The threads that a context computes on.
#[derive(Debug)]
pub(crate) enum Cpu {
    /// The calling thread alone.
    Inline,
    /// The rayon pool of the calling thread, which is the global one unless the caller installed another.
    #[cfg(not(target_arch = "wasm32"))]
    Ambient,
    #[cfg(not(target_arch = "wasm32"))]
    Own(rayon::ThreadPool),
}

impl Cpu {
    pub(crate) fn new(threads: Option<usize>) -> Result<Self> {
        match threads {
            Some(0) => Err(crate::Error::Argument("a context needs at least 1 thread, not 0".into())),
            #[cfg(not(target_arch = "wasm32"))]
            None => Ok(Cpu::Ambient),
            #[cfg(not(target_arch = "wasm32"))]
            Some(count @ 2..) => rayon::ThreadPoolBuilder::new()
                .num_threads(count)
                .build()
                .map(Cpu::Own)
                .map_err(|error| crate::Error::OutOfMemory(format!("cannot start {count} threads: {error}"))),
            _ => Ok(Cpu::Inline),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        match self {
            Cpu::Inline => 1,
            #[cfg(not(target_arch = "wasm32"))]
            Cpu::Ambient => rayon::current_num_threads(),
            #[cfg(not(target_arch = "wasm32"))]
            Cpu::Own(pool) => pool.current_num_threads(),
        }
    }

    /// The threads that a twin keeps busy with so many elements.
    pub(crate) fn busy_threads(&self, elements: u64) -> usize {
        match elements.div_ceil(CHUNK as u64) {
            // Asking for the number of threads starts the pool, which small inputs never need.
            chunks if chunks <= INLINE_CHUNKS as u64 => 1,
            chunks => chunks.min(self.threads() as u64) as usize,
        }
    }

    /// Runs `work` where rayon calls use this context's threads.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self {
            Cpu::Own(pool) => pool.install(work),
            _ => work(),
        }
    }

    /// The same future, for work that other threads may wait for.
    ///
    /// Those may be all the threads of the caller's rayon pool, or a task that rayon starts on top of the work itself.
    /// So its steps run in a pool that has none of the caller's tasks.
    pub(crate) fn apart<'a, T: Send + 'a>(&'a self, mut future: BoxFuture<'a, T>) -> BoxFuture<'a, T> {
        Box::pin(std::future::poll_fn(move |cx| {
            let waker = cx.waker();
            let mut step = || {
                let _restore = Restore(IS_IN_STEP.replace(true));
                future.as_mut().poll(&mut std::task::Context::from_waker(waker))
            };
            match self {
                #[cfg(not(target_arch = "wasm32"))]
                Cpu::Own(pool) if !IS_IN_STEP.get() => outside_rayon(|| pool.install(step)),
                #[cfg(not(target_arch = "wasm32"))]
                Cpu::Ambient if !IS_IN_STEP.get() => outside_rayon(|| SPARE.install(step)),
                _ => step(),
            }
        }))
    }

    /// Applies `work` to the items in parallel and returns the results in order.
    ///
    /// `work` is a trait object so that rayon is compiled once for each pair of types, not for each caller.
    pub(crate) fn map<I: Send, R: Send>(&self, items: Vec<I>, work: &(dyn Fn(I) -> R + Sync)) -> Vec<R> {
        #[cfg(not(target_arch = "wasm32"))]
        if items.len() > 1 && !matches!(self, Cpu::Inline) {
            return self.install(|| items.into_par_iter().map(work).collect());
        }
        items.into_iter().map(work).collect()
    }

    /// Runs `work` on each task in parallel and joins the results in order, yielding between steps. A task takes about
    /// `operations`, in the units of [`UnaryOp::cost`](crate::UnaryOp::cost), and should take no more than a [`STEP`].
    pub(crate) async fn run<I: Send, R: Send>(
        &self,
        tasks: impl Iterator<Item = I>,
        operations: u64,
        work: &(dyn Fn(I) -> R + Sync),
        mut join: impl FnMut(R),
    ) {
        let (mut tasks, for_each_thread) = (tasks.peekable(), (STEP / operations.max(1)).max(1) as usize);
        loop {
            let mut step = Vec::from_iter(tasks.by_ref().take(for_each_thread));
            let is_last = tasks.peek().is_none();
            let is_small = is_last && operations.saturating_mul(step.len() as u64) <= INLINE_OPERATIONS;
            if !is_last {
                step.extend(tasks.by_ref().take(for_each_thread.saturating_mul(self.threads() - 1)));
            }
            let cpu = if is_small { &Cpu::Inline } else { self };
            cpu.map(step, work).into_iter().for_each(&mut join);
            if tasks.peek().is_none() {
                return;
            }
            yield_now().await;
        }
    }
}

/// Where a context without threads of its own runs work [apart](Cpu::apart).
#[cfg(not(target_arch = "wasm32"))]
static SPARE: LazyLock<Cpu> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build().map_or(Cpu::Inline, Cpu::Own)
});

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        IS_IN_STEP.set(self.0);
    }
}

/// Runs `work` on a thread that takes up no tasks while it waits for a pool.
#[cfg(not(target_arch = "wasm32"))]
fn outside_rayon<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    match rayon::current_thread_index() {
        None => work(),
        Some(_) => std::thread::scope(|scope| scope.spawn(work).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
    }
}

/// Whether the calling thread is one of the caller's rayon pool, which is there to be held by computing.
pub(crate) fn is_worker() -> bool {
    #[cfg(not(target_arch = "wasm32"))]
    return rayon::current_thread_index().is_some() && !IS_IN_STEP.get();
    #[cfg(target_arch = "wasm32")]
    false
}

/// Cuts a range into consecutive pieces of at most `piece` elements.
pub(crate) fn split(range: Range<usize>, piece: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(piece).map(move |start| start..end.min(start.saturating_add(piece)))
}
