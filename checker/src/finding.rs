//! What the checker reports.

use std::fmt;

/// A kind of finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Two invocations use one location, one of them changes it, and no barrier orders them.
    Race,
    /// Workgroup memory is read before it is written.
    Uninitialised,
    /// An index is outside its array or vector, or an access is outside its binding.
    OutOfBounds,
    /// A shift by the width of its operand, or more.
    WideShift,
    /// Only some invocations reach a barrier, or a subgroup's operation on matrices.
    Divergence,
    /// A subgroup makes so many loop turns that Mesa 22.3 would stop it.
    LongLoop,
    /// naga refuses the text, or the bindings do not match it.
    Invalid,
    /// The shader uses something that the interpreter lacks.
    Unsupported,
}

/// The first fault of a shader or a dispatch.
#[derive(Debug, Clone)]
pub struct Finding {
    /// Its kind.
    pub fault: Fault,
    /// Who did what, with the lines of the shader.
    pub message: String,
}

impl Finding {
    pub(crate) fn new(fault: Fault, message: impl Into<String>) -> Finding {
        Finding { fault, message: message.into() }
    }

    pub(crate) fn unsupported(what: impl fmt::Debug) -> Finding {
        Finding::new(Fault::Unsupported, format!("the interpreter lacks {what:?}"))
    }

    /// Adds the line of `text` in which `span` starts.
    pub(crate) fn at(mut self, text: &str, span: naga::Span) -> Finding {
        let number = span.location(text).line_number as usize;
        let line = text.lines().nth(number - 1).unwrap_or_default().trim();
        self.message += &format!("\n  line {number}: {line}");
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.fault, self.message)
    }
}

pub(crate) type Result<T> = std::result::Result<T, Finding>;
