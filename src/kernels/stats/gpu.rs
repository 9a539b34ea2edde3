//! The exact kernels on the GPU.

use std::ops::Range;

use super::tally::{Tally, Terms, Totals};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader};
use crate::kernels::{Fold, Sweep};
use crate::numeric::{Accumulator, KeyRange, Lane};
use crate::source::{Source, SourceKey, declare_lane};
use crate::{DType, Result};

/// Each has 16 bytes of extremes in the result, so this bounds the read-back.
const MAX_WORKGROUPS: u32 = 2048;

const VALID_SLOT: usize = 0;
const NAN_SLOT: usize = 1;
/// For +inf, and the next for -inf.
const INFINITY_SLOT: usize = 2;

/// Where a type's sums lie among the 64-bit counters of `shaders/lib/counters.wgsl`.
struct Slots {
    sum: Range<usize>,
    products: Range<usize>,
    /// The exponent of the type's least positive value, which is the unit of the sum's first digit.
    unit: i32,
}

impl Slots {
    fn of(lane: Lane) -> Slots {
        let (places, unit) = match lane {
            Lane::F32 => (254, -149),
            Lane::F64 => (2046, -1074),
            _ => (0, 0),
        };
        // Above the highest column come the three digits of a deposit, and one for their carries.
        let sum = INFINITY_SLOT + 2..INFINITY_SLOT + 2 + (places + 52) / 32 + 4;
        Slots { products: sum.end..sum.end + (2 * places + 130) / 32 + 4, sum, unit }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ExactKernel {
    source: SourceKey,
    terms: Terms,
    sweep: Sweep,
}

impl Kernel for ExactKernel {
    const NAME: &'static str = "exact";

    fn shader(&self) -> Shader {
        let dtype = self.source.dtype(0);
        let slots = Slots::of(dtype.lane());
        // A float's significand, shifted anywhere in the window.
        let bits = match dtype.lane() {
            Lane::F32 => 24 + 25,
            Lane::F64 => 53 + 25,
            _ => 8 * dtype.size() as u32,
        };
        let mut shader = Shader::default();
        declare_lane(&mut shader, dtype.lane());
        self.source.write(&mut shader);
        self.sweep.declare(&mut shader);
        shader
            .constant("LIMBS", bits.div_ceil(13))
            .constant("VALID_SLOT", VALID_SLOT as u32)
            .constant("NAN_SLOT", NAN_SLOT as u32)
            .constant("INFINITY_SLOT", INFINITY_SLOT as u32)
            .constant("SUM_SLOT", slots.sum.start as u32)
            .constant("PRODUCT_SLOT", slots.products.start as u32)
            .constant("SLOTS", slots.products.end as u32)
            .flag("SUMS", self.terms.has_sums())
            .flag("PRODUCTS", self.terms.has_products())
            .flag("PAIRED", self.terms == Terms::Products)
            .flag("MAGNITUDES", self.terms == Terms::Magnitudes)
            .include(include_str!("../../../shaders/lib/wide.wgsl"))
            .include(include_str!("../../../shaders/lib/counters.wgsl"))
            .include(include_str!("../../../shaders/lib/exact.wgsl"));
        let exact_sum = include_str!("../../../shaders/exact_sum.wgsl");
        match self.terms {
            Terms::Stats => shader.include(include_str!("../../../shaders/stats.wgsl")),
            Terms::Products => shader
                .include(exact_sum)
                .line("fn visit(at: u32, live: vec4<bool>, a: Quad, b: Quad) { visit_two(live, a, b); }"),
            _ => shader.include(exact_sum).line("fn visit(at: u32, live: vec4<bool>, q: Quad) { visit_one(live, q); }"),
        };
        shader
    }
}

/// Totals in GPU memory, which any number of dispatches add to.
pub(super) struct DeviceTotals {
    buffer: Buffer,
    lane: Lane,
    terms: Terms,
    /// The most that a dispatch has had.
    workgroups: u32,
}

impl DeviceTotals {
    pub(super) fn new(gpu: &Gpu, dtype: DType, terms: Terms) -> Result<DeviceTotals> {
        let extremes = if terms == Terms::Stats { gpu.caps.workgroups.min(MAX_WORKGROUPS) } else { 0 };
        let buffer = gpu.zeroed(8 * Slots::of(dtype.lane()).products.end as u64 + 16 * u64::from(extremes))?;
        Ok(DeviceTotals { buffer, lane: dtype.lane(), terms, workgroups: 0 })
    }

    pub(super) fn add(&mut self, gpu: &Gpu, source: &Source, nodata: Option<KeyRange>) -> Result<()> {
        let sweep = super::tuning::SWEEP.get(gpu);
        let max_workgroups = gpu.caps.workgroups.min(MAX_WORKGROUPS);
        let KeyRange { first, last } = nodata.unwrap_or(KeyRange { first: 1, last: 0 });
        for window in source.windows(gpu, &sweep.plan(max_workgroups, Tally::OPERATIONS))? {
            let (workgroups, steps) = sweep.grid(&window, max_workgroups);
            let params = match self.terms {
                Terms::Stats => Binding::uniform(&[first, last, steps.into()]),
                _ => Binding::uniform(&[steps]),
            };
            let launch = window.launch(workgroups, [params, self.buffer.write()]);
            gpu.dispatch(&ExactKernel { source: window.key, terms: self.terms, sweep }, launch)?;
            self.workgroups = self.workgroups.max(workgroups);
        }
        Ok(())
    }

    pub(super) async fn read(self, gpu: &Gpu) -> Result<Totals> {
        let slots = Slots::of(self.lane);
        let extremes = if self.terms == Terms::Stats { 2 * self.workgroups as usize } else { 0 };
        let words = gpu.read::<u64>(&self.buffer, slots.products.end + extremes).await?;
        let digits = |slots: Range<usize>, unit: i32| {
            let mut total = Accumulator::default();
            for (digit, &counter) in (0..).zip(&words[slots]).filter(|&(_, &counter)| counter != 0) {
                total.add(counter.cast_signed().into(), unit + 32 * digit);
            }
            total
        };
        let keys = words[slots.products.end..].as_chunks().0.iter();
        let keys = keys.map(|&[least, last]| KeyRange { first: least ^ self.lane.all_ones(), last });
        Ok(Totals {
            valid: words[VALID_SLOT],
            nans: words[NAN_SLOT],
            infinities: [words[INFINITY_SLOT] > 0, words[INFINITY_SLOT + 1] > 0],
            extremes: keys.reduce(KeyRange::union).filter(|_| words[VALID_SLOT] > 0),
            sum: digits(slots.sum, slots.unit),
            products: digits(slots.products, 2 * slots.unit),
        })
    }
}
