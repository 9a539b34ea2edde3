//! Acting at the moments of a call: the crate's `tracing` spans and events on this thread.

use std::cell::RefCell;
use std::sync::Once;

use tracing::{Event, Metadata, Subscriber, span, subscriber::Interest};

type Watcher = Box<dyn FnMut(String)>;

thread_local! {
    /// Hears of each moment on this thread.
    static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) };
    /// The names of this thread's spans, by their ids from 1.
    static SPANS: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

pub fn reach(moment: String) {
    WATCHER.with_borrow_mut(|watcher| watcher.as_mut().map(|watcher| watcher(moment)));
}

fn span_name(id: &span::Id) -> &'static str {
    SPANS.with_borrow(|names| names[id.into_u64() as usize - 1])
}

struct Moments;

impl Subscriber for Moments {
    fn register_callsite(&self, _: &Metadata<'_>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        WATCHER.try_with(|watcher| watcher.try_borrow().is_ok_and(|watcher| watcher.is_some())).unwrap_or(false)
    }

    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        SPANS.with_borrow_mut(|names| {
            names.push(span.metadata().name());
            span::Id::from_u64(names.len() as u64)
        })
    }

    fn enter(&self, id: &span::Id) {
        reach(format!("before {}", span_name(id)));
    }

    fn exit(&self, id: &span::Id) {
        reach(format!("after {}", span_name(id)));
    }

    fn event(&self, event: &Event<'_>) {
        let is_dispatch = event.fields().any(|field| field.name() == "workgroups");
        reach(if is_dispatch { "dispatch" } else { "event" }.into());
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
}

/// Runs `job`, and tells `watcher` of each of its moments.
pub fn watched<T>(watcher: impl FnMut(String) + 'static, job: impl FnOnce() -> T) -> T {
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| tracing::subscriber::set_global_default(Moments).unwrap());
    WATCHER.set(Some(Box::new(watcher)));
    let outcome = job();
    WATCHER.set(None);
    outcome
}
