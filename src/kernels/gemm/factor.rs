//! Factors that are expressions: which of them a kernel may evaluate in its loads, and putting the others in memory.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::product::{AXES, Product};
use crate::array::{Host, Input, Layout, Node, Op, Program, Storage, element_count};
use crate::exec::{Target, max_inputs, write};
use crate::{Context, DType, DynArray, Result};

/// A kernel has a copy of the program for each of its loads, so this bounds the time that it takes to compile. It
/// admits a cast, a subtraction and a division of arrays, and none of the functions that only the CPU may have.
const MAX_FUSED_WEIGHT: u64 = 18;

/// The type of a factor's elements, which may be narrower than the other's.
pub(super) fn dtype_of(factor: &Program) -> DType {
    factor.nodes[factor.nodes.len() - 1].dtype
}

/// Roughly the instructions that a program adds to each element's load.
pub(super) fn weight(program: &Program) -> u64 {
    let is_wide = dtype_of(program).size() == 8;
    let conversions = |node: &Node| match node.op {
        Op::Constant(_) => 0,
        Op::Load(_) if node.dtype == DType::F16 => 8,
        _ if node.dtype == DType::F16 => 24,
        Op::Binary(_) | Op::Unary(_) | Op::Cast if node.dtype == DType::BF16 => 8,
        // A GPU that can multiply narrower types may lack 64 bits, or be slow at them.
        _ if node.dtype.size() == 8 && !is_wide => 32,
        _ => 0,
    };
    program.cost()
        + program.nodes.iter().map(conversions).sum::<u64>()
        + 2 * program.inputs.len().saturating_sub(1) as u64
}

/// The array itself if it is light enough to be evaluated in a kernel's loads, and else its evaluation.
pub(super) fn fusable(array: &DynArray) -> Result<DynArray> {
    let program = array.program()?;
    // The output takes one binding, and each factor may have half of the others.
    let fits = || program.inputs.len() <= max_inputs(array.context(), 1) / 2;
    if program.as_load().is_some() || (weight(program) <= MAX_FUSED_WEIGHT && fits()) {
        Ok(array.clone())
    } else {
        array.in_memory()
    }
}

/// The input that reaches over the most memory, and so should be read in order.
pub(super) fn main_input(program: &Program) -> Option<usize> {
    (0..program.inputs.len()).max_by_key(|&input| program.inputs[input].layout.span().len())
}

/// Whether neighbouring depths of a factor lie closer in memory than its neighbouring rows or columns.
pub(super) fn runs_in_depth(factor: &Program) -> bool {
    let strides = main_input(factor).map(|input| &factor.inputs[input].layout.strides);
    strides.is_some_and(|strides| strides[2].unsigned_abs() < strides[1].unsigned_abs())
}

/// The shape of a factor's layouts.
fn shape_of(product: &Product, factor: usize) -> Vec<usize> {
    [&AXES[factor].map(|axis| product.extents[axis]), &product.sink.view.shape[3..]].concat()
}

/// That shape without the repeats of broadcasting.
pub(super) fn distinct_shape(product: &Product, factor: usize) -> Vec<usize> {
    let mut shape = shape_of(product, factor);
    for (axis, extent) in shape.iter_mut().enumerate() {
        if product.factors[factor].inputs.iter().all(|input| input.layout.strides[axis] == 0) {
            *extent = 1;
        }
    }
    shape
}

/// A layout of the same shape with no gaps, whose axes lie in memory in the same order.
pub(super) fn dense_like(layout: &Layout) -> Layout {
    // Broadcast axes go outermost.
    let rank = |axis: usize| (layout.strides[axis].unsigned_abs().wrapping_sub(1), axis);
    let stride = |axis: usize| match layout.shape[axis] {
        1 => 0,
        _ => (0..layout.shape.len())
            .filter(|&other| rank(other) < rank(axis))
            .map(|finer| layout.shape[finer] as isize)
            .product(),
    };
    Layout { shape: layout.shape.clone(), strides: (0..layout.shape.len()).map(stride).collect(), offset: 0 }
}

/// A factor as elements of `dtype` in new memory, on the side of `beside`.
pub(super) async fn evaluated(
    beside: &Target<'_>,
    context: &Context,
    product: &Product,
    factor: usize,
    dtype: DType,
) -> Result<Program> {
    let mut program = product.factors[factor].clone();
    let (view, mut layout) = without_repeats(&mut program, distinct_shape(product, factor));
    layout.shape = shape_of(product, factor);
    let bytes = element_count(&view.shape, dtype)? * dtype.size();
    let storage = match beside {
        Target::Gpu(gpu, _) => {
            let buffer = gpu.allocate(bytes as u64)?;
            write_as(Target::Gpu(gpu, &buffer), context, view, program, dtype).await?;
            Storage::on_gpu(buffer, bytes)
        }
        Target::Cpu(cpu, _) => {
            let mut host = Host::for_output(context, bytes)?;
            write_as(Target::Cpu(cpu, host.bytes_mut().unwrap_or_default()), context, view, program, dtype).await?;
            Storage::on_host(host)
        }
    };
    Ok(Program::load(Input { storage: Arc::new(storage), layout, dtype }))
}

/// Narrows a program to its `distinct` elements. Returns the view to write them to, and where they then lie.
fn without_repeats(program: &mut Program, distinct: Vec<usize>) -> (Layout, Layout) {
    program.inputs.iter_mut().for_each(|input| input.layout.shape.clone_from(&distinct));
    let main =
        main_input(program).map_or_else(|| Layout::row_major(&distinct), |main| program.inputs[main].layout.clone());
    let (span, count) = (main.span(), distinct.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent)));
    if span.len() >= count || program.inputs.iter().any(|input| input.layout.strides != main.strides) {
        return (dense_like(&main), dense_like(&main));
    }
    // The matrices overlap, so all the memory under them has fewer elements than they do.
    let view = Layout::row_major(&[span.len()]);
    for input in &mut program.inputs {
        input.layout = Layout { offset: input.layout.span().start, ..view.clone() };
    }
    (view, Layout { offset: main.offset - span.start, ..main })
}

/// Writes the elements of a program to `view` of the target, as `dtype`.
pub(super) fn write_as<'a>(
    target: Target<'a>,
    context: &Context,
    view: Layout,
    mut program: Program,
    dtype: DType,
) -> BoxFuture<'a, Result<()>> {
    let root = program.nodes.len() - 1;
    if program.nodes[root].dtype != dtype {
        program.nodes.push(Node::new(Op::Cast, dtype, &[root]));
    }
    let array = DynArray::new(context, dtype, view.shape.clone(), Ok(program));
    Box::pin(async move {
        let mut target = target;
        write(target.reborrow(), view, &array).await
    })
}
