//! The calls of a context that are put off, and the bounds on them.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use futures_util::future::BoxFuture;

use crate::Result;
use crate::task::{block, lock};

/// With so many calls put off, the next finds them done.
const MAX_CALLS: usize = 256;
/// What they may keep alive beyond one and a half times the inputs of the largest.
const SPARE_BYTES: usize = 64 << 20;

/// The address and the size of some memory.
pub(crate) type Held = (usize, usize);

/// A call that is put off.
pub(crate) trait Item: Any + Send + Sync {
    /// Its inputs that take memory by now.
    fn held(&self) -> Vec<Held>;

    /// Runs it. It fails only if memory runs out; any other failure is its result.
    fn run(self: Arc<Self>) -> BoxFuture<'static, Result<()>>;
}

/// The oldest comes first. Whoever holds the result owns a call, so dropping that ends it.
#[derive(Default)]
pub(crate) struct Agenda(Mutex<Vec<Weak<dyn Item>>>);

impl Agenda {
    pub(crate) fn add(&self, item: Weak<dyn Item>) {
        lock(&self.0).push(item);
    }

    pub(crate) fn remove(&self, item: &dyn Item) {
        let mut items = lock(&self.0);
        if let Some(at) = items.iter().position(|known| std::ptr::addr_eq(known.as_ptr(), item)) {
            items.remove(at);
        }
    }

    pub(crate) fn items(&self) -> Vec<Weak<dyn Item>> {
        let mut items = lock(&self.0);
        items.retain(|item| item.strong_count() > 0);
        items.clone()
    }

    /// Runs the calls that are put off by now.
    pub(crate) async fn finish(&self) -> Result<()> {
        for item in self.items() {
            // A handle that outlived the call would make the next write copy its result.
            let Some(item) = { item }.upgrade() else { continue };
            item.run().await?;
        }
        Ok(())
    }

    /// Runs them now if one more, which holds `inputs`, would pass the bounds.
    pub(crate) fn make_room(&self, inputs: Vec<Held>) -> Result<()> {
        let items = self.items();
        let total = |held: &[Held]| held.iter().fold(0, |total: usize, held| total.saturating_add(held.1));
        let (mut all, mut largest, count) = (Vec::<Held>::new(), 0, items.len());
        let earlier = items.into_iter().take(MAX_CALLS).filter_map(|item| item.upgrade()).map(|item| item.held());
        for held in earlier.chain([inputs]) {
            largest = total(&held).max(largest);
            for held in held {
                if !all.contains(&held) {
                    all.push(held);
                }
            }
        }
        match count < MAX_CALLS && total(&all) <= largest.saturating_add(largest / 2 + SPARE_BYTES) {
            true => Ok(()),
            false => block(Box::pin(self.finish())).unwrap_or(Ok(())),
        }
    }
}
