//! Storage whose call is put off. Whoever needs it runs that call; dropping the reader pauses it, and dropping the
//! storage ends it.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::{self, Poll, Wake, Waker};

use futures_util::future::BoxFuture;

use super::Storage;
use crate::context::{Held, Item};
use crate::task::lock;
use crate::{Context, Error, Result};

/// Computes a storage.
pub(crate) type Computation = BoxFuture<'static, Result<Storage, Failure>>;

/// An error, and how the next reader may try again if it need not last.
pub(crate) struct Failure(pub(crate) Error, pub(crate) Option<Computation>);

pub(super) struct Pending {
    context: Context,
    /// Higher than that of each input.
    number: u64,
    /// The storages that it reads, until it starts.
    inputs: Vec<Arc<Storage>>,
    /// Whether it changes the last of those.
    writes: bool,
    /// Absent while a reader polls it.
    computation: Option<Computation>,
    /// The readers that came meanwhile. That one may never poll again, so they are woken when it is done.
    turned_away: Arc<Readers>,
    readers: Arc<Readers>,
}

#[derive(Default)]
struct Readers(Mutex<Vec<Waker>>);

impl Readers {
    fn add(&self, waker: &Waker) {
        let mut wakers = lock(&self.0);
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
    }
}

impl Wake for Readers {
    fn wake(self: Arc<Self>) {
        let wakers = std::mem::take(&mut *lock(&self.0));
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// One reader's poll. It ends when dropped, so that a panic leaves no other reader waiting.
struct Turn<'a> {
    storage: &'a Storage,
    /// What is left to do.
    rest: Option<Computation>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut locked = lock(&self.storage.pending);
        let Some(pending) = locked.as_mut() else { return };
        let (turned_away, readers) = (pending.turned_away.clone(), pending.readers.clone());
        pending.computation = self.rest.take();
        let ended = locked.take_if(|pending| pending.computation.is_none());
        drop(locked);
        if let Some(ended) = ended {
            ended.context.agenda().remove(self.storage);
            readers.wake();
        }
        turned_away.wake();
    }
}

impl Storage {
    /// `bytes` that `computation` gives. It holds its own handles to `inputs`, and starts once none of them is pending.
    /// If it `writes`, it would like to do so in the last of them.
    pub(crate) fn pending(
        context: &Context,
        bytes: usize,
        inputs: Vec<Arc<Storage>>,
        writes: bool,
        computation: Computation,
    ) -> Arc<Storage> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let storage = Arc::new(Storage::empty(bytes));
        *lock(&storage.pending) = Some(Pending {
            context: context.clone(),
            number: COUNT.fetch_add(1, Ordering::Relaxed),
            inputs,
            writes,
            computation: Some(computation),
            turned_away: Arc::default(),
            readers: Arc::default(),
        });
        context.agenda().add(Arc::<Storage>::downgrade(&storage));
        storage
    }

    /// Those of the storages that take memory by now.
    pub(crate) fn held_of(storages: &[Arc<Storage>]) -> Vec<Held> {
        let computed = storages.iter().filter(|storage| storage.has_host() || storage.has_buffer());
        computed.map(|storage| (Arc::as_ptr(storage).addr(), storage.bytes())).collect()
    }

    /// Runs the call of this storage, if it is put off, after those that it needs. They run in the order in which they
    /// were made, and so do all others once the results that are kept for those pass the agenda's bounds.
    pub(super) async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let mut needed = self.needed();
        while let Some((_, storage)) = needed.pop() {
            let Some(storage) = { storage }.upgrade() else { continue };
            let context = lock(&storage.pending).as_ref().map(|pending| pending.context.clone());
            if let Some(earlier) = context.and_then(|context| context.agenda().make_way(&*storage, storage.bytes())) {
                // A call that lacks memory tells its own reader.
                _ = earlier.await;
            }
            std::future::poll_fn(|cx| storage.take_turn(cx)).await?;
        }
        Ok(())
    }

    /// The newest comes first.
    fn needed(self: &Arc<Self>) -> Vec<(u64, Weak<Storage>)> {
        let (mut needed, mut unseen) = (Vec::<(u64, Weak<Storage>)>::new(), vec![self.clone()]);
        while let Some(storage) = unseen.pop() {
            let locked = lock(&storage.pending);
            let Some(pending) = locked.as_ref() else { continue };
            let Err(at) = needed.binary_search_by(|known| pending.number.cmp(&known.0)) else { continue };
            needed.insert(at, (pending.number, Arc::downgrade(&storage)));
            // The call itself has two handles.
            let shared = pending.inputs.last().filter(|old| pending.writes && Arc::strong_count(old) > 2).cloned();
            unseen.extend(pending.inputs.iter().cloned());
            let (context, number) = (pending.context.clone(), pending.number);
            drop(locked);
            if let Some(old) = shared {
                // With the earlier calls that read it done, the write may need no copy.
                let items = context.agenda().items().into_iter().filter_map(|item| item.upgrade());
                let calls = items.filter_map(|item| (item as Arc<dyn Any + Send + Sync>).downcast::<Storage>().ok());
                let reads =
                    |call: &Pending| call.number < number && call.inputs.iter().any(|input| Arc::ptr_eq(input, &old));
                unseen.extend(calls.filter(|call| lock(&call.pending).as_ref().is_some_and(reads)));
            }
        }
        needed
    }

    fn take_turn(&self, cx: &mut task::Context<'_>) -> Poll<Result<()>> {
        let mut locked = lock(&self.pending);
        let Some(pending) = locked.as_mut() else { return Poll::Ready(Ok(())) };
        let Some(mut computation) = pending.computation.take() else {
            pending.turned_away.add(cx.waker());
            return Poll::Pending;
        };
        pending.readers.add(cx.waker());
        // A write finds out by the handles to its storage whether it may be in place.
        pending.inputs.clear();
        let (waker, context) = (Waker::from(pending.readers.clone()), pending.context.clone());
        drop(locked);

        let mut turn = Turn { storage: self, rest: None };
        match computation.as_mut().poll(&mut task::Context::from_waker(&waker)) {
            Poll::Pending => {
                turn.rest = Some(computation);
                return Poll::Pending;
            }
            Poll::Ready(Ok(result)) => self.settle(Ok(result)),
            Poll::Ready(Err(Failure(error, None))) => self.settle(Err(error)),
            Poll::Ready(Err(Failure(error, again))) => {
                turn.rest = again;
                // From now on it fails only those who need it.
                context.agenda().remove(self);
                drop(turn);
                waker.wake();
                return Poll::Ready(Err(error));
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl Item for Storage {
    fn held(&self) -> Vec<Held> {
        lock(&self.pending).as_ref().map_or(Vec::new(), |pending| Storage::held_of(&pending.inputs))
    }

    fn run(self: Arc<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move { self.catch_up().await })
    }
}

/// Takes a long chain of calls apart one by one; dropping it by recursion would overflow the stack.
impl Drop for Storage {
    fn drop(&mut self) {
        let mut chain: Vec<Pending> = lock(&self.pending).take().into_iter().collect();
        while let Some(Pending { inputs, computation, .. }) = chain.pop() {
            drop(computation);
            chain
                .extend(inputs.into_iter().filter_map(Arc::into_inner).filter_map(|input| lock(&input.pending).take()));
        }
    }
}
