use std::fmt;
use std::ops::Range;

/// The characters of a long expression that are shown on each side of a mistake.
const CONTEXT: usize = 40;

/// A mistake in an expression. Its message shows the text, with the place marked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    text: String,
    fault: Fault,
}

/// A mistake, apart from the text that it is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Fault {
    span: Range<usize>,
    message: String,
}

pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn at<T>(span: &Range<usize>, message: impl Into<String>) -> Parsed<T> {
        Err(Self { span: span.clone(), message: message.into() })
    }

    /// The same mistake, blamed on another place.
    pub fn moved(self, span: &Range<usize>) -> Self {
        Self { span: span.clone(), ..self }
    }

    pub fn of(self, text: &str) -> SyntaxError {
        SyntaxError { text: text.to_owned(), fault: self }
    }
}

impl SyntaxError {
    /// The bytes of the text that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.fault.span.clone()
    }

    /// What is wrong, without the text.
    pub fn message(&self) -> &str {
        &self.fault.message
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.fault.span;
        let shown = |text: &str| -> Vec<char> { text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect() };
        let (before, rest) = (shown(&self.text[..start]), shown(&self.text[start..]));
        let before = &before[before.len().saturating_sub(CONTEXT)..];
        let marked = self.text[start..end].chars().count().clamp(1, CONTEXT);
        let line: String = before.iter().chain(rest.iter().take(marked + CONTEXT)).collect();
        write!(f, "{}\n  {line}\n  {}{}", self.fault.message, " ".repeat(before.len()), "^".repeat(marked))
    }
}

impl std::error::Error for SyntaxError {}
