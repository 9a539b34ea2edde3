//! The exact kernels on the GPU.

use std::ops::Range;

use super::tally::{Tally, Terms, Totals};
use crate::exec::{Source, SourceKey, Sweep, declare_lane};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Shader, include_wgsl};
use crate::numeric::{Accumulator, KeyRange, Lane};
use crate::{DType, Result};

/// Each has 16 bytes of extremes in the result, so this bounds the read-back.
const MAX_WORKGROUPS: u32 = 2048;

const VALID_SLOT: usize = 0;
const NAN_SLOT: usize = 1;
/// For +inf, and the next for -inf.
const INFINITY_SLOT: usize = 2;

/// A workgroup has fewer than 2^24 elements: at most 1,024 invocations, 512 steps and 16 elements a step.
const WORKGROUP_BITS: usize = 24;

/// Where a type's sums lie among the counters of `shaders/lib/counters.wgsl`: those of positive terms, then of negative.
struct Slots {
    sums: [Range<usize>; 2],
    products: [Range<usize>; 2],
    /// Bits from one digit to the next. Closer digits spare atomics, and take more workgroup memory.
    spacing: usize,
    /// The exponent of the type's least positive value, which is the unit of the sum's first digit.
    unit: i32,
}

impl Slots {
    fn of(lane: Lane, terms: Terms) -> Slots {
        let (bits, spacing, unit) = match lane {
            Lane::F32 => (253 + 24, 4, -149),
            Lane::F64 => (2045 + 53, 16, -1074),
            _ => (64, 32, 0),
        };
        let mut end = INFINITY_SLOT + 2;
        let mut number = |bits: usize, is_needed: bool| {
            let start = end;
            end += if is_needed { (bits + WORKGROUP_BITS).div_ceil(spacing) } else { 0 };
            start..end
        };
        let sums = [number(bits, terms.has_sums()), number(bits, terms.has_sums())];
        let products = [number(2 * bits, terms.has_products()), number(2 * bits, terms == Terms::Products)];
        Slots { sums, products, spacing, unit }
    }

    fn len(&self) -> usize {
        self.products[1].end
    }

    /// The positive number less the negative one.
    fn total(&self, counters: &[u64], numbers: &[Range<usize>; 2], unit: i32) -> Accumulator {
        let mut total = Accumulator::default();
        for (slots, sign) in numbers.iter().zip([1, -1]) {
            for (digit, &counter) in counters[slots.clone()].iter().enumerate().filter(|&(_, &counter)| counter != 0) {
                total.add(sign * i128::from(counter), unit + (self.spacing * digit) as i32);
            }
        }
        total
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
    // Loads follow a window's layouts. A value picks counters by its exponent alone, and every exponent has them.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let dtype = self.source.dtype(0);
        let slots = Slots::of(dtype.lane(), self.terms);
        // A float's significand, shifted anywhere in the window.
        let bits = match dtype.lane() {
            Lane::F32 => 24 + 25,
            Lane::F64 => 53 + 25,
            _ => 8 * dtype.size() as u32,
        };
        let mut shader = Shader::default();
        declare_lane(&mut shader, dtype.lane());
        self.sweep.declare(&mut shader, &self.source);
        shader
            .constant("LIMBS", bits.div_ceil(13))
            .constant("VALID_SLOT", VALID_SLOT as u32)
            .constant("NAN_SLOT", NAN_SLOT as u32)
            .constant("INFINITY_SLOT", INFINITY_SLOT as u32)
            .constant("SUM_SLOT", slots.sums[0].start as u32)
            .constant("NEGATIVE_SUM_SLOT", slots.sums[1].start as u32)
            .constant("PRODUCT_SLOT", slots.products[0].start as u32)
            .constant("NEGATIVE_PRODUCT_SLOT", slots.products[1].start as u32)
            .constant("SLOTS", slots.len() as u32)
            .constant("SPACING", slots.spacing as u32)
            .flag("SUMS", self.terms.has_sums())
            .flag("PRODUCTS", self.terms.has_products())
            .flag("PAIRED", self.terms == Terms::Products)
            .flag("MAGNITUDES", self.terms == Terms::Magnitudes)
            .include(include_wgsl!("lib/wide"))
            .include(include_wgsl!("lib/counters"))
            .include(include_wgsl!("lib/exact"));
        let exact_sum = include_wgsl!("exact_sum");
        match self.terms {
            Terms::Stats => shader.include(include_wgsl!("stats")),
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
        let buffer = gpu.zeroed(8 * Slots::of(dtype.lane(), terms).len() as u64 + 16 * u64::from(extremes))?;
        Ok(DeviceTotals { buffer, lane: dtype.lane(), terms, workgroups: 0 })
    }

    pub(super) fn add(&mut self, gpu: &Gpu, source: &Source, nodata: Option<KeyRange>) -> Result<()> {
        let sweep = super::tuning::SWEEP.get(gpu);
        let max_workgroups = gpu.caps.workgroups.min(MAX_WORKGROUPS);
        let KeyRange { first, last } = nodata.unwrap_or(KeyRange { first: 1, last: 0 });
        let slots = Slots::of(self.lane, self.terms).len() as u32;
        for window in
            source.windows(gpu, &sweep.plan(max_workgroups, Tally::OPERATIONS * source.dtype(0).size() as u64))?
        {
            let (workgroups, steps) = sweep.grid(&window, max_workgroups);
            let params = match self.terms {
                Terms::Stats => Binding::uniform(&[first, last, u64::from(slots) << 32 | u64::from(steps)]),
                _ => Binding::uniform(&[steps, slots]),
            };
            let launch = window.launch(workgroups, [params, self.buffer.write()]);
            gpu.dispatch(&ExactKernel { source: window.key, terms: self.terms, sweep }, launch)?;
            self.workgroups = self.workgroups.max(workgroups);
        }
        Ok(())
    }

    pub(super) async fn read(self, gpu: &Gpu) -> Result<Totals> {
        let slots = Slots::of(self.lane, self.terms);
        let extremes = if self.terms == Terms::Stats { 2 * self.workgroups as usize } else { 0 };
        let words = gpu.read::<u64>(&self.buffer, slots.len() + extremes).await?;
        let keys = words[slots.len()..].as_chunks().0.iter();
        let keys = keys.map(|&[least, last]| KeyRange { first: least ^ self.lane.all_ones(), last });
        Ok(Totals {
            valid: words[VALID_SLOT],
            nans: words[NAN_SLOT],
            infinities: [words[INFINITY_SLOT] > 0, words[INFINITY_SLOT + 1] > 0],
            extremes: keys.reduce(KeyRange::union).filter(|_| words[VALID_SLOT] > 0),
            sum: slots.total(&words, &slots.sums, slots.unit),
            products: slots.total(&words, &slots.products, 2 * slots.unit),
        })
    }
}
