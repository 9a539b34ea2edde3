//! The calls of a context that are put off, and the bounds on them.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use futures_util::future::BoxFuture;

use crate::Result;
use crate::task::{IS_IN_STEP, block, lock};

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
        if let Some(at) = position(&items, item) {
            items.remove(at);
        }
    }

    pub(crate) fn items(&self) -> Vec<Weak<dyn Item>> {
        let mut items = lock(&self.0);
        items.retain(|item| item.strong_count() > 0);
        items.clone()
    }

    /// Runs the calls that are put off by now.
    pub(crate) fn finish(&self) -> BoxFuture<'static, Result<()>> {
        run(self.items())
    }

    /// Runs them now if one more, which holds `inputs`, would pass the bounds.
    pub(crate) fn make_room(&self, inputs: Vec<Held>) -> Result<()> {
        if has_room(&self.items(), inputs) { Ok(()) } else { block(self.finish()).unwrap_or(Ok(())) }
    }

    /// The running of the calls before `next`, which gives `bytes`, if the bounds are passed. They get so when one
    /// reader computes results that the calls of another array have yet to use.
    pub(crate) fn make_way(&self, next: &dyn Item, bytes: usize) -> Option<BoxFuture<'static, Result<()>>> {
        // Within a step, one of the earlier calls is the very one that asks.
        if bytes <= SPARE_BYTES / MAX_CALLS || IS_IN_STEP.get() {
            return None;
        }
        let mut items = self.items();
        let earlier = position(&items, next).filter(|&earlier| earlier > 0 && !has_room(&items, Vec::new()))?;
        items.truncate(earlier);
        Some(run(items))
    }
}

fn position(items: &[Weak<dyn Item>], item: &dyn Item) -> Option<usize> {
    items.iter().position(|known| std::ptr::addr_eq(known.as_ptr(), item))
}

fn run(items: Vec<Weak<dyn Item>>) -> BoxFuture<'static, Result<()>> {
    Box::pin(async move {
        for item in items {
            // A handle that outlived the call would make the next write copy its result.
            let Some(item) = { item }.upgrade() else { continue };
            item.run().await?;
        }
        Ok(())
    })
}

/// Whether the calls and one more, which holds `inputs`, are within the bounds.
fn has_room(items: &[Weak<dyn Item>], inputs: Vec<Held>) -> bool {
    let total = |held: &[Held]| held.iter().fold(0, |total: usize, held| total.saturating_add(held.1));
    let (mut all, mut largest) = (Vec::<Held>::new(), 0);
    for held in items.iter().take(MAX_CALLS).filter_map(Weak::upgrade).map(|item| item.held()).chain([inputs]) {
        largest = total(&held).max(largest);
        for held in held {
            if !all.contains(&held) {
                all.push(held);
            }
        }
    }
    items.len() < MAX_CALLS && total(&all) <= largest.saturating_add(largest / 2 + SPARE_BYTES)
}
