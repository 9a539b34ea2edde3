//! Gathers. Each is a node of an expression, so it runs within whatever kernel reads its result.

use super::is_for_gpu;
use super::positions::{Meaning, positions_of};
use crate::array::{Input, Layout, Node, Op, PickedAxis, Program, broadcast_shapes, element_count, resolve_axis};
use crate::cpu::split;
use crate::exec::{KERNEL_BINDINGS, longest_picked_axis, max_inputs};
use crate::kernels::elementwise::{MAX_NODES, both};
use crate::{Array, DType, DynArray, Element, Error, Result, Slice};

impl DynArray {
    /// The elements at some indices along an axis, which the axes of `indices` replace: `numpy.take`.
    ///
    /// Negative indices count from the end. The result is an expression, and fuses with what reads it. An element has a
    /// value if its index and the element that it names have.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] for an index out of range. Unless the CPU finds it at once, the result carries that error, as
    /// does all that is computed from it, and reading any of them returns it.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let colours = ctx.array(&[0u8, 0, 0, 255, 128, 0])?.reshape([2, 3])?;
    /// let picture = colours.take(&ctx.array(&[1, 0, -1])?, 0)?;
    /// assert_eq!(picture.to_vec().wait()?, [255, 128, 0, 0, 0, 0, 255, 128, 0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn take(&self, indices: impl AsRef<DynArray>, axis: isize) -> Result<DynArray> {
        let (indices, axis) = (indices.as_ref(), resolve_axis(axis, self.ndim())?);
        self.check().and(self.check_context(&[indices]))?;
        let positions = positions_of(indices, self.shape()[axis], Meaning::Index)?;
        // The table gets an axis for each of the indices', and the last of its own takes the place of the gathered one.
        let (new, inner) = (indices.ndim(), self.ndim() - axis - 1);
        let table = self.viewed(&|layout| Ok(with_unit_axes(layout, axis, new)))?;
        let positions =
            positions.viewed(&|layout| Ok(with_unit_axes(&with_unit_axes(layout, new, inner + 1), 0, axis)))?;
        gathered(&table, &positions, axis + new)?.squeeze((axis + new) as isize)
    }

    /// For each line along an axis, its elements at the indices in that line of `indices`: `numpy.take_along_axis`.
    ///
    /// The two have as many axes, and the others broadcast. All else is as for [`DynArray::take`].
    pub fn take_along_axis(&self, indices: impl AsRef<DynArray>, axis: isize) -> Result<DynArray> {
        let (indices, axis) = (indices.as_ref(), resolve_axis(axis, self.ndim())?);
        self.check().and(self.check_context(&[indices]))?;
        shape_along(self.shape(), indices.shape(), axis)?;
        gathered(self, &positions_of(indices, self.shape()[axis], Meaning::Index)?, axis)
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::take`].
    pub fn take(&self, indices: impl AsRef<DynArray>, axis: isize) -> Result<Array<T>> {
        self.untyped.take(indices, axis).map(Array::wrap)
    }

    /// See [`DynArray::take_along_axis`].
    pub fn take_along_axis(&self, indices: impl AsRef<DynArray>, axis: isize) -> Result<Array<T>> {
        self.untyped.take_along_axis(indices, axis).map(Array::wrap)
    }
}

fn with_unit_axes(layout: &Layout, at: usize, count: usize) -> Layout {
    let units = std::iter::repeat_n((1, 0), count);
    Layout::from_axes(layout.axes().take(at).chain(units).chain(layout.axes().skip(at)), layout.offset)
}

/// The shape of the elements that indices name along an axis of a table.
pub(super) fn shape_along(table: &[usize], indices: &[usize], axis: usize) -> Result<Vec<usize>> {
    let mut lines = table.to_vec();
    lines[axis] = 1;
    broadcast_shapes(&lines, indices).ok().filter(|_| table.len() == indices.len()).ok_or_else(|| {
        Error::Shape(format!("indices of shape {indices:?} do not suit the shape {table:?} along axis {axis}"))
    })
}

/// [`DynArray::take_along_axis`] for positions. One beyond the axis gives some element of it.
pub(in crate::kernels) fn gathered(table: &DynArray, positions: &DynArray, axis: usize) -> Result<DynArray> {
    let shape = shape_along(table.shape(), positions.shape(), axis)?;
    if element_count(&shape, table.dtype())? == 0 {
        return table.context().constant(table.dtype(), &shape, 0.into());
    }
    let steps = positions.unmasked();
    let elements = table.map_parts(&|part| in_pieces(part, &steps, axis, &shape))?;
    match positions.joint_mask()? {
        Some(mask) => elements.unmasked().with_joint_mask(both(elements.joint_mask()?, Some(mask))?),
        None => Ok(elements),
    }
}

/// Gathers from as many pieces of the axis as the GPU needs bindings for.
fn in_pieces(table: &DynArray, positions: &DynArray, axis: usize, shape: &[usize]) -> Result<DynArray> {
    let Program { inputs, nodes, functions, .. } = table.program()?;
    let is_plain = inputs.iter().all(|input| input.storage.texture().is_none())
        && !nodes.iter().any(|node| matches!(node.op, Op::Gather { .. }));
    // An expression is computed for just the elements that are taken, unless those are more than it has.
    let fuses = is_plain
        && !inputs.is_empty()
        && functions.is_empty()
        && shape.iter().product::<usize>() <= table.len()
        && inputs.len() < max_inputs(table.context(), KERNEL_BINDINGS)
        && nodes.len() <= MAX_NODES / 2;
    let table = &if fuses { table.clone() } else { table.in_memory()? };
    let (extent, inputs) = (table.shape()[axis], &table.program()?.inputs);
    let longest = match table.context().gpu() {
        Ok(gpu) if is_for_gpu(&[table, positions]) => {
            let fits = |input: &&Input| {
                (input.layout.span().len() * input.dtype.size()) as u64 + 2 * gpu.caps.alignment < gpu.caps.max_binding
            };
            let longest = |input: &Input| longest_picked_axis(gpu, input.layout.strides[axis], input.dtype.size());
            inputs.iter().filter(|input| !fits(input)).map(longest).fold(extent, usize::min)
        }
        _ => extent,
    };
    if longest == extent {
        return node(table, positions, axis, shape);
    }
    let (table, positions) = (table.in_memory()?, positions.in_memory()?);
    let longest =
        longest_picked_axis(table.context().gpu()?, table.stored()?.layout.strides[axis], table.dtype().size());
    let piece = |range: std::ops::Range<usize>| {
        let steps = (&positions - range.start as u64).cast_to(DType::U32)?;
        node(&table.slice_axis(axis as isize, Slice::from(range))?, &steps, axis, shape)
    };
    split(longest.min(extent)..extent, longest).try_fold(piece(0..longest.min(extent))?, |earlier, range| {
        positions.less(range.start as u64)?.select(earlier, piece(range)?)
    })
}

/// The table's program, with a gather in place of each load.
fn node(table: &DynArray, positions: &DynArray, axis: usize, shape: &[usize]) -> Result<DynArray> {
    let (context, own, theirs) = (table.context(), table.program()?, positions.program()?);
    let fits = own.inputs.len() + theirs.inputs.len() <= max_inputs(context, KERNEL_BINDINGS)
        && own.nodes.len() + theirs.nodes.len() <= MAX_NODES
        && theirs.functions.is_empty();
    let positions = if fits { positions.broadcast_to(shape)? } else { positions.in_memory()?.broadcast_to(shape)? };
    let mut program = Program::default();
    let steps = program.append(positions.program()?);
    program.append_over(own, &mut |program, input| {
        let picked = PickedAxis { extent: table.shape()[axis], stride: input.layout.strides[axis] };
        let mut firsts = input.layout.clone();
        firsts.narrow(axis, 0..1);
        let firsts = Input { layout: firsts.broadcast(shape).ok()?, ..input.clone() };
        Some(Node::new(program.gathering(&firsts, picked), input.dtype, &[steps]))
    });
    Ok(DynArray::new(context, table.dtype(), shape.to_vec(), Ok(program)))
}
