//! The warnings that the kernels' crate gives through `tracing`, such as of a damaged file of tunings.

use std::fmt::Debug;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::text;

pub fn print_from_now() {
    // It fails only if they are printed already.
    let _ = tracing::subscriber::set_global_default(Printer);
}

struct Printer;

impl Subscriber for Printer {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN && metadata.target().starts_with("treefold")
    }

    fn event(&self, event: &Event) {
        let mut parts = Vec::new();
        event.record(&mut |_: &Field, value: &dyn Debug| parts.push(format!("{value:?}")));
        text::to_stderr("warning", &parts.join(": "));
    }

    // No span is enabled.
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
