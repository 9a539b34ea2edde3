//! The shader's side of an operator.

use std::hash::{Hash, Hasher};

/// The type of a field of a state, in each of four slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Unsigned,
    Signed,
    /// A number of elements.
    Count,
    /// An element's place in its line, or all ones for none.
    Row,
    /// The bits of an element.
    Quad,
    /// A float of the elements' lane, with `shaders/lib/real.wgsl`.
    Real,
}

/// A monoid in WGSL: `identity`, `lift`, `merge` and `finish`. Each is a `static`, and is told from others by its address.
pub(crate) struct Text {
    /// Its file of `shaders/reduce/operators/`, and those that it calls.
    pub(crate) files: &'static [&'static str],
    pub(crate) flags: &'static [(&'static str, bool)],
    /// What it asks of `State`.
    pub(crate) fields: &'static [(&'static str, Field)],
    /// Roughly, for each element.
    pub(crate) operations: u64,
    /// 1, 2 or 4, so that results never straddle an alignment.
    pub(crate) outputs: usize,
    /// Whether it has the `take` and `taken` of `shaders/reduce/flat.wgsl`.
    pub(crate) takes_runs: bool,
    /// What stands in for it on `f64`, on a GPU that has none. Its fields mean the same.
    pub(crate) without_f64: Option<&'static Text>,
    /// Why no GPU can run it on `f64`, if none can.
    pub(crate) refusal_of_f64: Option<&'static str>,
}

impl Text {
    pub(crate) const fn new(files: &'static [&'static str], fields: &'static [(&'static str, Field)]) -> Text {
        let (without_f64, refusal_of_f64) = (None, None);
        Text { files, flags: &[], fields, operations: 4, outputs: 1, takes_runs: false, without_f64, refusal_of_f64 }
    }

    fn has(&self, wanted: Field) -> bool {
        self.fields.iter().any(|&(_, field)| field == wanted)
    }

    /// Whether its result depends on where the elements are.
    pub(crate) fn has_rows(&self) -> bool {
        self.has(Field::Row)
    }

    pub(super) fn counts_rows(&self) -> bool {
        self.has_rows() || self.has(Field::Count)
    }

    pub(super) fn is_real(&self) -> bool {
        self.has(Field::Real)
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
