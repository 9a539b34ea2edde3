//! Arrays: storage, layout, and the program that computes their elements. Nothing here knows a kernel.

mod create;
mod function;
mod host;
#[cfg(feature = "wgpu-31")]
mod interop;
mod layout;
mod mark;
mod new_shape;
mod op;
mod operand;
mod ownership;
mod pending;
mod program;
mod residence;
mod sharing;
mod slice;
mod storage;
mod typed;
mod validity;
mod view;
mod view_mut;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use create::IntoArray;
#[cfg(feature = "reduce")]
pub(crate) use function::needs_gpu;
pub(crate) use function::{Function, FunctionShader, OnBlocks};
pub(crate) use host::Host;
pub(crate) use layout::{Layout, element_count};
pub use new_shape::NewShape;
pub use op::{BinaryOp, UnaryOp};
pub(crate) use operand::Value;
pub use operand::{ExactOperandOf, Operand, OperandOf};
pub(crate) use ownership::ADMIT_INPUT;
pub(crate) use pending::{Computation, Failure};
pub(crate) use program::{Input, MAX_OPERANDS, Node, Op, PickedAxis, Program};
pub use slice::Slice;
pub(crate) use storage::Storage;
pub use typed::Array;
pub(crate) use validity::{NodataTest, Validity};
#[cfg(feature = "sort")]
pub(crate) use view::outside_axis;
pub(crate) use view::{broadcast_shapes, resolve_axis};
pub use view_mut::{DynViewMut, ViewMut};

use self::ownership::{Kin, Lineage};
use crate::gpu::Epoch;
use crate::{Context, DType, Error, Result};

/// An n-dimensional array whose element type is known at run time. [`Array<T>`] is the typed form.
///
/// An array is a value: clones and views are cheap and share storage, and a write copies shared storage first.
///
/// ```
/// use treefold::{Context, DType, Device, Scalar, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let dtype: DType = "uint8".parse()?;
/// let x = ctx.array_from_bytes(dtype, &[2, 2], &[1, 2, 3, 250])?;
/// assert_eq!(x.sum().wait()?, Scalar::UInt(256));
/// assert_eq!((&x / 2).dtype(), DType::F64); // NumPy's promotion
/// assert_eq!(x.typed::<u8>()?.get(&[1, 0]).wait()?, 3);
/// # Ok::<(), treefold::Error>(())
/// ```
pub struct DynArray {
    inner: Arc<Inner>,
    validity: Option<Arc<Validity>>,
    lineage: Lineage,
}

struct Inner {
    context: Context,
    dtype: DType,
    shape: Vec<usize>,
    /// An operator cannot return an error, so its result carries it.
    program: Result<Program>,
    /// The same elements in storage, once they had to be evaluated for a recording or to keep another expression small.
    evaluated: OnceLock<Program>,
    kin: Kin,
    epoch: Epoch,
}

impl Inner {
    fn present_program(&self) -> Result<&Program> {
        self.evaluated.get().map_or_else(|| self.program.as_ref().map_err(Error::clone), Ok)
    }
}

impl DynArray {
    /// `shape` has passed [`element_count`].
    pub(crate) fn new(context: &Context, dtype: DType, shape: Vec<usize>, program: Result<Program>) -> DynArray {
        let (context, evaluated, epoch) = (context.clone(), OnceLock::new(), Epoch::now());
        let inner = Inner { context, dtype, shape, program, evaluated, kin: Kin::default(), epoch };
        DynArray { inner: Arc::new(inner), validity: None, lineage: Lineage::new(false) }
    }

    /// All of `storage`, in row-major order.
    pub(crate) fn from_storage(context: &Context, dtype: DType, shape: &[usize], storage: Arc<Storage>) -> DynArray {
        DynArray::on_storage(context, dtype, Layout::row_major(shape), storage)
    }

    pub(crate) fn on_storage(context: &Context, dtype: DType, layout: Layout, storage: Arc<Storage>) -> DynArray {
        DynArray::new(context, dtype, layout.shape.clone(), Ok(Program::load(Input { storage, layout, dtype })))
    }

    /// The context that the array belongs to.
    pub fn context(&self) -> &Context {
        &self.inner.context
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.inner.dtype
    }

    /// The length of each axis. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.inner.shape
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// Whether all the data that the array reads is in GPU memory.
    pub fn is_on_gpu(&self) -> bool {
        self.parts().all(|part| {
            part.program().is_ok_and(|program| program.inputs.iter().all(|input| input.storage.has_buffer()))
        })
    }

    /// The error that the array carries, if one is known by now. Reading the array returns it too.
    pub fn check(&self) -> Result<()> {
        self.inner.program.as_ref().map(drop).map_err(Error::clone)
    }

    /// The outcome, or an array like this one that carries its error.
    pub(crate) fn carrying(&self, outcome: Result<DynArray>) -> DynArray {
        outcome.unwrap_or_else(|error| DynArray::new(self.context(), self.dtype(), self.shape().to_vec(), Err(error)))
    }

    /// Whether the two are clones, but for their validity.
    pub(crate) fn is(&self, other: &DynArray) -> bool {
        Arc::ptr_eq(&self.inner, &other.inner)
    }

    /// That of a masked array is an error; its [parts](DynArray::parts) have one each.
    pub(crate) fn program(&self) -> Result<&Program> {
        self.refuse_masked().and_then(|()| self.values_program())
    }

    fn values_program(&self) -> Result<&Program> {
        self.note_use();
        self.inner.present_program()
    }

    /// Makes this array and its clones read `stored`, which has the same elements.
    pub(crate) fn remember_as(&self, stored: &DynArray) -> Result<()> {
        let program = stored.program()?;
        self.inner.evaluated.get_or_init(|| program.clone());
        Ok(())
    }

    /// Whether [`DynArray::remember_as`] has taken effect, as it does only once.
    pub(crate) fn is_remembered(&self) -> bool {
        self.inner.evaluated.get().is_some()
    }

    /// The array as an input of a running call, which must not start another. See [`Program::pinned`].
    pub(crate) fn pinned(&self) -> DynArray {
        let program = self.program().map(|program| Program { pinned: true, ..program.clone() });
        DynArray::new(self.context(), self.dtype(), self.shape().to_vec(), program)
    }

    /// The storage and layout of an array that is no expression, as every result of `eval` is.
    pub(crate) fn stored(&self) -> Result<&Input> {
        self.program()?.as_load().ok_or_else(|| Error::Argument("the array must be evaluated first".into()))
    }

    /// The storage, if nothing else shares it and it holds exactly these elements from its start, in row-major order.
    pub(crate) fn exclusive_storage(&mut self) -> Option<&mut Storage> {
        let is_recorded = self.is_recorded();
        let inner = Arc::get_mut(&mut self.inner)?;
        inner.forget_origin();
        let program = inner.program.as_mut().ok()?;
        program.as_load().filter(|input| input.layout.is_row_major() && input.layout.offset == 0)?;
        Arc::get_mut(&mut program.inputs[0].storage).filter(|storage| is_recorded || !storage.is_recorded_input())
    }

    /// The same program over other layouts of its inputs, which is all that a view is.
    pub(crate) fn with_layouts(&self, shape: Vec<usize>, view: impl Fn(&Layout) -> Layout) -> DynArray {
        let program = self.program().cloned().map(|mut program| {
            program.inputs.iter_mut().for_each(|input| input.layout = view(&input.layout));
            program
        });
        DynArray::new(self.context(), self.dtype(), shape, program).viewing(self)
    }

    /// Checks that the arrays of one call can work together.
    pub(crate) fn check_context(&self, others: &[&DynArray]) -> Result<()> {
        match others.iter().all(|other| other.context().is(self.context())) {
            true => Ok(()),
            false => Err(Error::ContextMismatch),
        }
    }
}

impl AsRef<DynArray> for DynArray {
    fn as_ref(&self) -> &DynArray {
        self
    }
}

impl fmt::Debug for DynArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>{:?}{}", self.dtype(), self.shape(), if self.is_masked() { ", masked" } else { "" })?;
        self.check().err().map_or(Ok(()), |error| write!(f, " ({error})"))
    }
}
