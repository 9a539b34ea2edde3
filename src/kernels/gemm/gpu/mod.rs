//! Products on the GPU: cutting them into panels that each fit their bindings.

#[cfg(feature = "cooperative-matrix")]
mod cooperative;
mod dispatch;
#[cfg(any(test, feature = "cooperative-matrix"))]
mod known_answer;
mod plan;
mod shader;
mod sources;
#[cfg(test)]
mod tests;

use self::plan::{Method, Plan, partial_bytes, partial_pitch};
use self::sources::sink_source;
use super::factor::{distinct_shape, dtype_of, weight};
use super::product::{AXES, BATCH, COLUMNS, DEPTH, Product, ROWS, half_of, longest_output_axis, outputs};
use super::tuning::Tuning;
use crate::array::Layout;
use crate::exec::{GpuSource, cut_at};
use crate::gpu::{Buffer, Gpu};
use crate::{DType, DynArray, Error, Result};

/// Indices within a panel then stay far from overflow.
const MAX_OUTPUTS: usize = 1 << 28;
/// The instructions that a GPU could run while a dispatch starts.
const DISPATCH: u64 = 1 << 16;

/// Why the GPU cannot run a product with these [inputs](super::job), if it cannot.
pub(super) fn supports(gpu: &Gpu, inputs: &[&DynArray]) -> Result<()> {
    let (a, bindings) = (inputs[0], inputs.iter().map(|input| Ok(input.program()?.inputs.len())));
    // An expression that was built before the device was opened knew nothing of its limits.
    if bindings.sum::<Result<usize>>()? >= gpu.caps.storage_buffers as usize {
        return Err(Error::Unsupported("the product has more inputs than this GPU has bindings".into()));
    }
    let able = match a.dtype() {
        DType::F64 => gpu.caps.f64,
        DType::I64 | DType::U64 => gpu.caps.int64,
        _ => true,
    };
    let lacking = || format!("this GPU has no {} arithmetic for a matrix product; use `Device::Auto`", a.dtype());
    if able { Ok(()) } else { Err(Error::Unsupported(lacking())) }
}

/// Whether to evaluate a factor into memory first. A kernel evaluates it once for each tile of the other factor.
pub(super) fn is_better_stored(gpu: &Gpu, product: &Product, factor: usize) -> bool {
    if product.factors[factor].as_load().is_some() {
        return false;
    }
    let tuning = Tuning::of(gpu);
    let (method, other) = (Method::choose(gpu, &tuning, product), 1 - factor);
    let count = |extents: &[usize]| extents.iter().fold(1, |count: u64, &extent| count.saturating_mul(extent as u64));
    let [batch, across, depth] = AXES[factor].map(|axis| product.extents[axis]);
    let loads = count(&[product.rounds(), batch, across, depth, method.tiles(product)[other]]);
    let (elements, weight) = (count(&distinct_shape(product, factor)), weight(&product.factors[factor]));
    let is_negligible = weight * tuning.negligible <= method.tile()[other] as u64;
    let pays =
        loads.saturating_mul(weight) > elements.saturating_mul(weight + tuning.round_trip).saturating_add(DISPATCH);
    let fits = gpu.check_size(elements.saturating_mul(dtype_of(&product.factors[factor]).size() as u64)).is_ok();
    // Beside the multiply-adds of matrix units no instruction is negligible, and only plain loads have been checked.
    fits && (method.is_cooperative() || (pays && !is_negligible))
}

/// `product` is normalised, and its inputs are ready for the GPU.
pub(super) fn multiply(gpu: &Gpu, product: &Product, output: &Buffer) -> Result<()> {
    let panels = Panels::on(gpu);
    (0..product.rounds()).try_for_each(|round| {
        let mut schedule = Schedule::default();
        panels.schedule(product, round, output, &mut schedule)?;
        panels.run(&schedule)
    })
}

/// One kernel on one panel.
enum Pass {
    Multiply { panel: Product, plan: Plan, output: Buffer },
    Finish { panel: Product, partials: Buffer, splits: usize, output: Buffer },
}

/// The passes of a round with all their memory, so that a lack of it shows before any of the output is written.
#[derive(Default)]
struct Schedule {
    passes: Vec<Pass>,
    /// Panels take turns with these: one for splits, and one for the sums of a panel that is too deep, whose own
    /// panels may have splits.
    partials: [Option<Buffer>; 2],
}

/// Runs products in panels: regions that are each within the limits of one kernel.
struct Panels<'a> {
    gpu: &'a Gpu,
    tuning: Tuning,
}

impl<'a> Panels<'a> {
    fn on(gpu: &'a Gpu) -> Panels<'a> {
        Panels { gpu, tuning: Tuning::of(gpu) }
    }

    fn schedule(&self, product: &Product, round: usize, output: &Buffer, schedule: &mut Schedule) -> Result<()> {
        let regions = cut_at(&product.extents, |region| {
            let panel = product.within(round, region);
            // What fails here fails again when the panel is bound.
            let axis = match self.axis_to_cut(&panel, output).ok()?? {
                DEPTH if panel.sink.scale.is_some() => DEPTH,
                // Any other sink needs the finished sums, so the depth is cut on their way to partial products.
                DEPTH if partial_bytes(&panel) <= self.gpu.caps.max_binding => return None,
                DEPTH => longest_output_axis(&panel.extents),
                axis => axis,
            };
            Some(half_of(&panel.extents, axis))
        });
        for region in regions {
            self.schedule_panel(product.within(round, &region), output.clone(), schedule)?;
        }
        Ok(())
    }

    fn schedule_panel(&self, panel: Product, output: Buffer, schedule: &mut Schedule) -> Result<()> {
        let is_too_deep = panel.sink.scale.is_none() && self.axis_to_cut(&panel, &output)?.is_some();
        let plan = Plan::new(self.gpu, &self.tuning, &panel);
        if plan.splits == 1 && !is_too_deep {
            schedule.passes.push(Pass::Multiply { panel, plan, output });
            return Ok(());
        }
        let splits = if is_too_deep { 1 } else { plan.splits };
        let bytes = splits as u64 * partial_bytes(&panel);
        let partials = match &mut schedule.partials[usize::from(is_too_deep)] {
            Some(partials) if partials.size() >= bytes => partials.clone(),
            held => held.insert(self.gpu.allocate(bytes)?).clone(),
        };
        let mut view = Layout::row_major(&[panel.extents[BATCH] * splits, panel.extents[ROWS], partial_pitch(&panel)]);
        view.narrow(COLUMNS, 0..panel.extents[COLUMNS]);
        let sums = panel.sums_into(view);
        match is_too_deep {
            true => self.schedule(&sums, 0, &partials, schedule)?,
            false => schedule.passes.push(Pass::Multiply { panel: sums, plan, output: partials.clone() }),
        }
        schedule.passes.push(Pass::Finish { panel, partials, splits, output });
        Ok(())
    }

    fn run(&self, schedule: &Schedule) -> Result<()> {
        schedule.passes.iter().try_for_each(|pass| match pass {
            Pass::Multiply { panel, plan, output } => self.multiply(panel, plan, output),
            Pass::Finish { panel, partials, splits, output } => self.finish(panel, partials, *splits, output),
        })
    }

    fn axis_to_cut(&self, panel: &Product, output: &Buffer) -> Result<Option<usize>> {
        if let Some(axis) = sink_source(self.gpu, &panel.sink, output)?.axis_beyond_binding() {
            return Ok(Some(axis));
        }
        for (factor, axes) in panel.factors.iter().zip(AXES) {
            if let Some(axis) = GpuSource::new(self.gpu, factor, None)?.axis_beyond_binding() {
                return Ok(Some(axes[axis]));
            }
        }
        if outputs(&panel.extents) > MAX_OUTPUTS {
            return Ok(Some(longest_output_axis(&panel.extents)));
        }
        Ok(Plan::new(self.gpu, &self.tuning, panel).is_too_deep().then_some(DEPTH))
    }
}
