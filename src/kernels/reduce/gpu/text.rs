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

impl Field {
    /// Its type in WGSL, and the functions that choose between two, make one from bits, and give its bits.
    pub(super) fn wgsl(self) -> [&'static str; 4] {
        match self {
            Field::Unsigned | Field::Count | Field::Row => ["vec4<u32>", "select", "", ""],
            Field::Signed => ["vec4<i32>", "select", "bitcast<vec4<i32>>", "bitcast<vec4<u32>>"],
            Field::Quad => ["Quad", "choose", "", ""],
            Field::Real => ["Real", "select", "real", "bits_of"],
        }
    }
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
    /// Whether it has the `take_ascending` and `state_taken` of `shaders/reduce/flat.wgsl`.
    pub(crate) sweeps_faster: bool,
    /// What stands in for it on `f64`, on a GPU that has none. Its fields mean the same.
    pub(crate) without_f64: Option<&'static Text>,
    /// Why no GPU can run it on `f64`, if none can.
    pub(crate) refusal_of_f64: Option<&'static str>,
}

/// A [`Text`]: its file and the fields of its state, then any files that it calls, and what else is not as usual.
macro_rules! text {
    ($file:literal { $($name:ident: $field:ident),+ } $(+ $calls:literal)* $(, $setting:ident: $value:expr)*) => {
        Text {
            files: &[include_wgsl!(concat!("reduce/operators/", $file)) $(, include_wgsl!($calls))*],
            fields: &[$((stringify!($name), Field::$field)),+],
            $($setting: $value,)*
            ..Text::USUAL
        }
    };
}
pub(crate) use text;

impl Text {
    pub(crate) const USUAL: Text = Text {
        files: &[],
        flags: &[],
        fields: &[],
        operations: 4,
        outputs: 1,
        sweeps_faster: false,
        without_f64: None,
        refusal_of_f64: None,
    };

    pub(super) fn has(&self, wanted: Field) -> bool {
        self.fields.iter().any(|&(_, field)| field == wanted)
    }

    /// Whether it only describes the state of a user's operator, whose code the key of each kernel adds.
    pub(super) fn is_users(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether its result depends on where the elements are.
    pub(crate) fn has_rows(&self) -> bool {
        self.has(Field::Row)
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
