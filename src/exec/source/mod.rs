//! Sources: how a kernel gets its elements, whatever views and expressions stand between it and the storage.
//!
//! A shader's skeleton calls `visit_group`, which is generated here. That loads a group of elements with the
//! widest loads that their layouts allow, evaluates the program, and calls the skeleton's `visit` for each four of
//! them. A CPU twin asks a [`Reader`] for one block after another instead.

mod coordinates;
mod cpu;
mod gpu;
mod inputs;
#[cfg(feature = "reduce")]
mod placing;
mod side;
mod texture;
mod wgsl;
mod wgsl_op;
mod window;

pub(crate) use coordinates::ByCoordinates;
#[cfg(feature = "reduce")]
pub(crate) use cpu::{ALL_LIVE, Reader};
pub(crate) use cpu::{BLOCK, CpuSource, copy_strided};
pub(crate) use gpu::GpuSource;
pub(crate) use inputs::{KERNEL_BINDINGS, joint_program, max_inputs};
#[cfg(feature = "sort")]
pub(crate) use side::longest_picked_axis;
#[cfg(feature = "reduce")]
pub(crate) use side::{because, needs_cpu};
pub(crate) use side::{check_inputs, choose_side, suits_no_side};
#[cfg(feature = "reduce")]
pub(crate) use wgsl::declare_sink;
pub(crate) use wgsl::{SourceKey, declare_lane};
#[cfg(feature = "reduce")]
pub(crate) use window::Fit;
pub(crate) use window::{Indexing, Window, WindowPlan};

use crate::array::{Layout, PickedAxis, Program};
use crate::gpu::Gpu;
use crate::{Context, DType, DynArray, Error, Result};

/// The elements of one or more arrays of one shape, read together and only once.
#[derive(Clone)]
pub(crate) struct Source {
    #[cfg_attr(not(feature = "reduce"), expect(dead_code))]
    context: Context,
    shape: Vec<usize>,
    program: Program,
    /// The node of each array, and then that of the mask if `masked`.
    roots: Vec<usize>,
    masked: bool,
    /// The type of the sink's elements, if there is one.
    stored: DType,
    /// The axis along which a kernel moves its stores from the elements of the sink.
    scattered: Option<PickedAxis>,
}

impl Source {
    /// Elements where `mask` is 0 are not live. It has the arrays' shape and holds `bool` or `u8`.
    ///
    /// The caller sees to it that they read no more than [`max_inputs`] together, as any one array does.
    pub(crate) fn new(arrays: &[&DynArray], mask: Option<&DynArray>) -> Result<Source> {
        let first = arrays[0];
        if let Some(mask) = mask.filter(|mask| !matches!(mask.dtype(), DType::Bool | DType::U8)) {
            return Err(Error::Type(format!("a mask holds bool or uint8, not {}", mask.dtype())));
        }
        let arrays: Vec<_> = arrays.iter().copied().chain(mask).collect();
        first.check_context(&arrays)?;
        arrays.iter().try_for_each(|array| array.check())?;
        if let Some(other) = arrays.iter().find(|array| array.shape() != first.shape()) {
            return Err(Error::Shape(format!("the shapes {:?} and {:?} differ", first.shape(), other.shape())));
        }
        let (program, roots) = joint_program(&arrays)?;
        Ok(Source {
            context: first.context().clone(),
            shape: first.shape().to_vec(),
            program,
            roots,
            masked: mask.is_some(),
            stored: first.dtype(),
            scattered: None,
        })
    }

    /// The same arrays through a view.
    pub(crate) fn viewed(mut self, view: &dyn Fn(&Layout) -> Layout) -> Source {
        self.program.inputs.iter_mut().for_each(|input| input.layout = view(&input.layout));
        self.shape = view(&Layout::row_major(&self.shape)).shape;
        self
    }

    /// For a kernel that stores another type than its first array has.
    #[cfg(any(feature = "wgpu-31", feature = "sort"))]
    pub(crate) fn stored_as(self, stored: DType) -> Source {
        Source { stored, ..self }
    }

    /// For a kernel that adds steps of this axis to `op_sink_at` before it stores. The axis is within half a binding.
    #[cfg(feature = "sort")]
    pub(crate) fn scattered_along(self, axis: PickedAxis) -> Source {
        Source { scattered: Some(axis), ..self }
    }

    /// See [`UserCode::needs_few_steps`](crate::gpu::UserCode::needs_few_steps).
    pub(crate) fn needs_few_steps(&self, gpu: &Gpu) -> bool {
        self.program.functions.iter().any(|function| function.shader.code.needs_few_steps(gpu))
    }

    /// Whether one kernel can read it.
    #[cfg(feature = "reduce")]
    pub(crate) fn fits_kernel(&self) -> bool {
        self.program.inputs.len() <= max_inputs(&self.context, KERNEL_BINDINGS)
            && !suits_no_side(&self.context, &self.program)
    }

    /// The layout of each input.
    pub(crate) fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.program.inputs.iter().map(|input| &input.layout)
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The type of the `root`th array.
    #[cfg(feature = "reduce")]
    pub(crate) fn dtype(&self, root: usize) -> DType {
        self.program.nodes[self.roots[root]].dtype
    }
}
