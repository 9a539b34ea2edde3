//! The one error type of the crate.

/// The result of a treefold call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the cause and the numbers involved.
///
/// ```
/// use treefold::{Context, Device, Error, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let wrong = ctx.array(&[1, 2])? + ctx.array(&[1, 2, 3])?; // an operator's result carries its error
/// let error = wrong.sum().wait().unwrap_err();
/// assert!(matches!(error, Error::Shape(_)));
/// assert_eq!(error.to_string(), "wrong shape: the shapes [2] and [3] do not broadcast together");
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A GPU was required and none could be opened.
    #[error("no GPU adapter: {0}")]
    NoAdapter(String),
    /// The device was reset, removed or destroyed. Its arrays are gone; a new `Context` works.
    #[error("the GPU device was lost: {0}")]
    DeviceLost(String),
    /// Host or GPU memory ran out.
    #[error("out of memory: {0}")]
    OutOfMemory(String),
    /// The driver refused a command or a shader.
    #[error("the GPU driver reported an error: {0}")]
    Driver(String),
    /// The device cannot do this; `Device::Auto` runs such work on the CPU.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The data exceeds what one array can hold.
    #[error("too large: {0}")]
    TooLarge(String),
    /// Shapes, lengths or indices do not fit together.
    #[error("wrong shape: {0}")]
    Shape(String),
    /// The element type does not suit the call.
    #[error("wrong element type: {0}")]
    Type(String),
    /// An argument is outside what the call accepts.
    #[error("invalid argument: {0}")]
    Argument(String),
    /// There is no value to take a minimum, a maximum or a rank of.
    #[error("the input has no values")]
    Empty,
    /// An integer result does not fit its type.
    #[error("integer overflow: {0}")]
    Overflow(String),
    /// The arrays of one call come from different contexts. [`to_context`](crate::DynArray::to_context) mends that.
    #[error("the arrays belong to different contexts; `to_context` copies one to another")]
    ContextMismatch,
    /// Stored or transmitted data is damaged, or of a format version that this release does not know.
    #[error("malformed data: {0}")]
    Format(String),
    /// A file could not be read or written.
    #[error("input or output failed: {0}")]
    Io(String),
    /// The text of an operator has a mistake. The message starts with its line and column, and ends with that line.
    #[error("invalid WGSL: {0}")]
    Wgsl(String),
}

impl Error {
    /// A stable name for the kind of error, such as `"device_lost"`, for logs and other languages.
    pub fn code(&self) -> &'static str {
        match self {
            Error::NoAdapter(_) => "no_adapter",
            Error::DeviceLost(_) => "device_lost",
            Error::OutOfMemory(_) => "out_of_memory",
            Error::Driver(_) => "driver",
            Error::Unsupported(_) => "unsupported",
            Error::TooLarge(_) => "too_large",
            Error::Shape(_) => "shape",
            Error::Type(_) => "type",
            Error::Argument(_) => "argument",
            Error::Empty => "empty",
            Error::Overflow(_) => "overflow",
            Error::ContextMismatch => "context_mismatch",
            Error::Format(_) => "format",
            Error::Io(_) => "io",
            Error::Wgsl(_) => "wgsl",
        }
    }
}
