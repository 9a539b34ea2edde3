//! Products on the GPU: cutting them into panels that each fit their bindings.

#[cfg(feature = "cooperative-matrix")]
mod cooperative;
mod dispatch;
#[cfg(any(test, feature = "cooperative-matrix"))]
mod known_answer;
mod operands;
mod plan;
mod shader;
#[cfg(test)]
mod tests;

use self::plan::{Plan, partial_bytes, partial_pitch};
use super::product::{BATCH, COLUMNS, DEPTH, Matrices, Product, ROWS, Types};
use super::tuning::Tuning;
use crate::gpu::{Buffer, Gpu};
use crate::{DType, Error, Result};

/// Indices within a panel then stay far from overflow.
const MAX_OUTPUTS: usize = 1 << 28;
/// Long axes are cut at multiples of this, which leaves whole tiles, and short ones at whole quads.
const CUT_ALIGNMENT: usize = 128;

/// Why the GPU cannot multiply these types, if it cannot.
pub(super) fn supports(gpu: &Gpu, types: Types) -> Result<()> {
    let able = match types.factors {
        DType::F64 => gpu.caps.f64,
        DType::I64 | DType::U64 => gpu.caps.int64,
        _ => true,
    };
    let lacking = || format!("this GPU has no {} arithmetic for a matrix product; use `Device::Auto`", types.factors);
    if able { Ok(()) } else { Err(Error::Unsupported(lacking())) }
}

/// What the panels of one product share.
pub(super) struct Job<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) tuning: Tuning,
    /// The caller's A and B.
    pub(super) factors: [&'a Buffer; 2],
}

impl Job<'_> {
    /// Halves `product`, which has outputs, until each piece is within the limits.
    pub(super) fn run(&self, product: Product, output: &Buffer) -> Result<()> {
        let product = product.normalised();
        let plan = Plan::new(self.gpu, &self.tuning, &product);
        let Some(mut axis) = self.axis_to_cut(&product, &plan) else {
            return self.run_panel(&product, &plan, output);
        };
        // Sums must not be rounded to a narrow output on the way.
        if axis == DEPTH && product.types != product.types.unrounded() {
            if partial_bytes(&product) <= self.gpu.caps.max_binding {
                return self.through_partials(&product, 1, output, |sums, partials| self.run(sums, partials));
            }
            axis = longest_output_axis(&product);
        }
        let extent = product.extents[axis];
        let alignment = [CUT_ALIGNMENT, 4].into_iter().find(|&alignment| extent > alignment).unwrap_or(1);
        let middle = (extent / 2).next_multiple_of(alignment);
        self.run(product.narrowed(axis, 0..middle), output)?;
        self.run(product.narrowed(axis, middle..extent), output)
    }

    fn run_panel(&self, product: &Product, plan: &Plan, output: &Buffer) -> Result<()> {
        match plan.splits {
            1 => self.multiply(product, plan, output),
            0 => self.finish(product, &self.gpu.allocate(32)?, 0, output),
            splits => {
                self.through_partials(product, splits, output, |sums, partials| self.multiply(&sums, plan, partials))
            }
        }
    }

    /// Lets `compute` write `splits` partial products for each matrix, and finishes the output from them.
    fn through_partials(
        &self,
        product: &Product,
        splits: usize,
        output: &Buffer,
        compute: impl FnOnce(Product, &Buffer) -> Result<()>,
    ) -> Result<()> {
        let partials = self.gpu.allocate(splits as u64 * partial_bytes(product))?;
        compute(product.sums_into(Matrices::dense(product.extents[ROWS], partial_pitch(product))), &partials)?;
        self.finish(product, &partials, splits, output)
    }

    fn axis_to_cut(&self, product: &Product, plan: &Plan) -> Option<usize> {
        let (caps, Product { extents, types, .. }) = (&self.gpu.caps, product);
        let operands = [(product.c, types.output), (product.a, types.factors), (product.b, types.factors)];
        let bound = if extents[DEPTH] == 0 { &operands[..1] } else { &operands[..] };
        for (matrices, dtype) in bound {
            let bytes = operands::byte_range(self.gpu, matrices.span(extents), *dtype);
            if bytes.end - bytes.start > caps.max_binding {
                return Some(matrices.widest_axis(extents));
            }
        }
        if product.outputs() > MAX_OUTPUTS {
            return Some(longest_output_axis(product));
        }
        plan.is_too_deep().then_some(DEPTH)
    }
}

/// Matrices of a batch share nothing, so they are parted first.
fn longest_output_axis(product: &Product) -> usize {
    match product.extents {
        [batch, ..] if batch > 1 => BATCH,
        [_, rows, columns, _] if rows >= columns => ROWS,
        _ => COLUMNS,
    }
}
