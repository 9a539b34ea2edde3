//! The exact accumulator on the GPU.

use std::ops::Range;

use super::Summed;
use super::totals::{ExactSum, Terms, Totals};
use crate::exec::{Source, SourceKey, Window, WindowPlan, declare_lane};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::reduce::gpu::walk::{RunKernel, RunShape, Walk};
use crate::kernels::reduce::segments::{Capacity, Plan, WEIGHT_BITS, plans};
use crate::kernels::reduce::{Run, tuning};
use crate::numeric::{Accumulator, KeyRange, Lane};
use crate::{DType, Result};

/// Each has 16 bytes of extremes in the result, so this bounds the read-back.
const MAX_WORKGROUPS: u32 = 2048;

/// The words of the extremes come before.
pub(super) const VALID_AT: usize = 4;
pub(super) const NAN_AT: usize = 5;
/// For +inf, and the next for -inf.
pub(super) const INFINITY_AT: usize = 6;

/// A workgroup has fewer than 2^24 elements: at most 1,024 invocations, 512 steps and 16 elements a step.
const WORKGROUP_BITS: usize = 24;

/// Where the sums lie among the counters of `shaders/reduce/exact/counters.wgsl`: of positive terms, then of negative.
pub(super) struct Digits {
    pub(super) lane: Lane,
    pub(super) weight: Range<usize>,
    pub(super) sums: [Range<usize>; 2],
    pub(super) products: [Range<usize>; 2],
    /// Bits from one digit to the next. Closer digits spare atomics, and take more memory.
    pub(super) spacing: usize,
    /// The exponent of the type's least positive value, which is the unit of the sum's first digit.
    pub(super) unit: i32,
}

impl Digits {
    pub(super) fn of(lane: Lane, terms: Terms, is_weighted: bool) -> Digits {
        let (bits, spacing, unit) = match lane {
            Lane::F32 => (253 + 24, 4, -149),
            Lane::F64 => (2045 + 53, 16, -1074),
            _ => (64, 32, 0),
        };
        // The host reads the counters of every piece of a segment.
        let (spacing, weight_bits) = if is_weighted { (32, WEIGHT_BITS as usize) } else { (spacing, 0) };
        let mut end = INFINITY_AT + 2;
        let mut number = |bits: usize, is_needed: bool| {
            let start = end;
            end += if is_needed { (bits + weight_bits + WORKGROUP_BITS).div_ceil(spacing) } else { 0 };
            start..end
        };
        let weight = number(0, is_weighted);
        let sums = [number(bits, terms.has_sums()), number(bits, terms.has_sums())];
        let products = [number(2 * bits, terms.has_products()), number(2 * bits, terms == Terms::Products)];
        Digits { lane, weight, sums, products, spacing, unit }
    }

    pub(super) fn len(&self) -> usize {
        self.products[1].end
    }

    fn params(&self, nodata: Option<KeyRange>, steps: u32) -> Binding {
        // No key lies within a range that ends before it starts.
        let KeyRange { first, last } = nodata.unwrap_or(KeyRange { first: 1, last: 0 });
        Binding::uniform(&[first, last, (self.len() as u64) << 32 | u64::from(steps)])
    }

    /// The positive number less any negative one.
    fn number(&self, counters: &[u64], numbers: &[Range<usize>], unit: i32) -> Accumulator {
        let mut total = Accumulator::default();
        for (digits, sign) in numbers.iter().zip([1, -1]) {
            for (digit, &counter) in counters[digits.clone()].iter().enumerate().filter(|&(_, &counter)| counter != 0) {
                total.add(sign * i128::from(counter), unit + (self.spacing * digit) as i32);
            }
        }
        total
    }

    /// `extremes` are the least key, inverted, and the greatest, of each workgroup.
    fn totals(&self, counters: &[u64], extremes: &[[u64; 2]], elements: u64) -> Totals {
        let keys = extremes.iter().map(|&[least, last]| KeyRange { first: least ^ self.lane.all_ones(), last });
        let mut totals = Totals {
            elements,
            valid: counters[VALID_AT],
            nans: counters[NAN_AT],
            extremes: keys.reduce(KeyRange::union).filter(|_| counters[VALID_AT] > 0),
            sum: self.number(counters, &self.sums, self.unit),
            products: self.number(counters, &self.products, 2 * self.unit),
        };
        (0..2)
            .filter(|sign| counters[INFINITY_AT + sign] > 0)
            .for_each(|sign| totals.add_infinity(self.lane, sign == 1));
        totals
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ExactKernel {
    source: SourceKey,
    terms: Terms,
    walk: Walk,
}

impl Kernel for ExactKernel {
    const NAME: &'static str = "exact";
    // Loads follow a window's layouts, to which the host has cut any runs. A value picks counters by its exponent alone,
    // and every exponent has them, under any weight that a piece can have.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let (mut shader, dtype) = (Shader::default(), self.source.dtype(0));
        let digits = Digits::of(dtype.lane(), self.terms, matches!(self.walk, Walk::Runs(_)));
        // A float's significand, shifted anywhere in the window.
        let bits = match dtype.lane() {
            Lane::F32 => 24 + 25,
            Lane::F64 => 53 + 25,
            _ => 8 * dtype.size(),
        };
        declare_lane(&mut shader, dtype.lane());
        self.walk.declare(&mut shader, &self.source);
        for (name, value) in [
            ("LIMBS", bits.div_ceil(13)),
            ("VALID_AT", VALID_AT),
            ("NAN_AT", NAN_AT),
            ("INFINITY_AT", INFINITY_AT),
            ("WEIGHT_AT", digits.weight.start),
            ("SUM_AT", digits.sums[0].start),
            ("NEGATIVE_SUM_AT", digits.sums[1].start),
            ("PRODUCT_AT", digits.products[0].start),
            ("NEGATIVE_PRODUCT_AT", digits.products[1].start),
            ("COUNTERS", digits.len()),
            ("SPACING", digits.spacing),
        ] {
            shader.constant(name, value as u32);
        }
        shader
            .flag("SUMS", self.terms.has_sums())
            .flag("PRODUCTS", self.terms.has_products())
            .flag("PAIRED", self.terms == Terms::Products)
            .flag("STATS", self.terms == Terms::Stats)
            .include(include_wgsl!("lib/wide"))
            .include(include_wgsl!("reduce/exact/counters"))
            .include(include_wgsl!("reduce/exact/accumulator"))
            .include(include_wgsl!("reduce/exact/main"))
            .line(match self.terms {
                Terms::Products => "fn visit(at: u32, live: vec4<bool>, a: Quad, b: Quad) { visit_two(live, a, b); }",
                _ => "fn visit(at: u32, live: vec4<bool>, q: Quad) { visit_one(live & is_walked(at), q); }",
            });
        shader
    }
}

/// Totals in GPU memory, which any number of dispatches add to.
pub(super) struct DeviceTotals {
    pub(super) buffer: Buffer,
    pub(super) digits: Digits,
    terms: Terms,
    elements: u64,
    /// The most that a dispatch has had.
    pub(super) workgroups: u32,
}

impl DeviceTotals {
    pub(super) fn new(gpu: &Gpu, dtype: DType, terms: Terms) -> Result<DeviceTotals> {
        let digits = Digits::of(dtype.lane(), terms, false);
        let extremes = if terms == Terms::Stats { gpu.caps.workgroups.min(MAX_WORKGROUPS) } else { 0 };
        let buffer = gpu.zeroed(8 * digits.len() as u64 + 16 * u64::from(extremes))?;
        Ok(DeviceTotals { buffer, digits, terms, elements: 0, workgroups: 0 })
    }

    pub(super) fn add(&mut self, gpu: &Gpu, source: &Source, nodata: Option<KeyRange>) -> Result<()> {
        let (sweep, max_workgroups) = (tuning::EXACT.get(gpu), gpu.caps.workgroups.min(MAX_WORKGROUPS));
        let plan = sweep.plan(max_workgroups, ExactSum::OPERATIONS * source.dtype(0).size() as u64);
        for window in source.windows(gpu, &plan)? {
            let (workgroups, steps) = sweep.grid(&window, max_workgroups);
            let launch = window.launch(workgroups, [self.digits.params(nodata, steps), self.buffer.write()]);
            gpu.dispatch(&ExactKernel { source: window.key, terms: self.terms, walk: Walk::Sweep(sweep) }, launch)?;
            self.workgroups = self.workgroups.max(workgroups);
        }
        self.elements += source.len() as u64;
        Ok(())
    }

    pub(super) async fn read(self, gpu: &Gpu) -> Result<Totals> {
        let extremes = if self.terms == Terms::Stats { 2 * self.workgroups as usize } else { 0 };
        let words = gpu.read::<u64>(&self.buffer, self.digits.len() + extremes).await?;
        Ok(self.digits.totals(&words, words[self.digits.len()..].as_chunks().0, self.elements))
    }
}

/// The kernel that leaves the counters of each piece of a segment.
pub(super) fn run_kernel<'a>(gpu: &'a Gpu, digits: &Digits, terms: Terms, nodata: Option<KeyRange>) -> RunKernel<'a> {
    let (params, shape) = (digits.params(nodata, 0), RunShape::for_exact_sums(gpu, digits.lane));
    let dispatch = move |window: &Window, mut launch: Launch| {
        launch.bindings.insert(0, params.clone());
        gpu.dispatch(&ExactKernel { source: window.key.clone(), terms, walk: shape.walk() }, launch)
    };
    RunKernel {
        operations: super::RUN_OPERATIONS,
        words: digits.len(),
        shape,
        needs_few_steps: false,
        dispatch: Box::new(dispatch),
    }
}

/// A source, and how its runs are summed.
struct Walker<'a> {
    summed: &'a Summed<Source>,
    digits: Digits,
    kernel: RunKernel<'a>,
    capacity: Capacity,
    windows: Vec<Window>,
}

impl<'a> Walker<'a> {
    fn new(gpu: &'a Gpu, summed: &'a Summed<Source>) -> Result<Walker<'a>> {
        let digits = Digits::of(summed.source.dtype(0).lane(), Terms::Stats, true);
        let kernel = run_kernel(gpu, &digits, Terms::Stats, summed.nodata);
        let (capacity, windows) =
            (kernel.capacity(gpu, &summed.source), summed.source.windows(gpu, &WindowPlan::unbounded(1))?);
        Ok(Walker { summed, digits, kernel, capacity, windows })
    }

    fn shares_plans_with(&self, other: &Walker<'_>) -> bool {
        let span = |window: &Window| window.indices.span();
        (self.capacity, self.kernel.shape) == (other.capacity, other.kernel.shape)
            && self.windows.iter().map(span).eq(other.windows.iter().map(span))
    }

    /// The number of counters that a dispatch leaves for the pieces.
    fn counters(&self, plan: &Plan) -> usize {
        plan.pieces.len() * self.digits.len()
    }

    fn join_pieces(&self, plan: &Plan, words: &[u32], join: &mut super::Join<'_>) -> Result<()> {
        let (digits, mut counters) = (&self.digits, Vec::new());
        for (piece, words) in plan.pieces.iter().zip(words.chunks(digits.len())) {
            counters.clear();
            counters.extend(words.iter().copied().map(u64::from));
            let extremes = [0, 2].map(|word| counters[word + 1] << 32 | counters[word]);
            let totals = digits.totals(&counters, &[extremes], piece.elements as u64);
            let weight = digits.number(&counters, std::slice::from_ref(&digits.weight), 0);
            let sums = totals.weighted_summary(self.summed.source.dtype(0), &weight, piece.base);
            join(self.summed.number, piece.segment, sums)?;
        }
        Ok(())
    }
}

pub(super) async fn of_runs(gpu: &Gpu, all: &[Summed<Source>], runs: &[Run], join: &mut super::Join<'_>) -> Result<()> {
    let walkers = all.iter().map(|summed| Walker::new(gpu, summed)).collect::<Result<Vec<_>>>()?;
    let groups = Vec::from_iter(walkers.chunk_by(Walker::shares_plans_with));
    // One plan's dispatches run while the host makes the next plan and adds up the last.
    let mut in_flight = None;
    for alike in groups {
        for (at, window) in alike[0].windows.iter().enumerate() {
            for plan in plans(runs, window.indices.span(), alike[0].capacity) {
                let (table, mut results) = (alike[0].kernel.table(gpu, &plan)?, Vec::new());
                for walker in alike {
                    results.push(walker.kernel.launch(gpu, &walker.windows[at], &plan, &table)?);
                }
                read_plan(gpu, in_flight.replace((alike, plan, results)), join).await?;
            }
        }
    }
    read_plan(gpu, in_flight, join).await
}

/// Reads what the walkers have left of a plan.
async fn read_plan(
    gpu: &Gpu,
    dispatched: Option<(&[Walker<'_>], Plan, Vec<Buffer>)>,
    join: &mut super::Join<'_>,
) -> Result<()> {
    let Some((walkers, plan, results)) = dispatched else { return Ok(()) };
    // All reads wait together, except in a browser: its calls have one array, and the combinator takes 6 KB.
    #[cfg(not(target_arch = "wasm32"))]
    {
        let reads =
            walkers.iter().zip(&results).map(|(walker, results)| gpu.read::<u32>(results, walker.counters(&plan)));
        let words = futures_util::future::try_join_all(Vec::from_iter(reads)).await?;
        walkers.iter().zip(words).try_for_each(|(walker, words)| walker.join_pieces(&plan, &words, join))?;
    }
    #[cfg(target_arch = "wasm32")]
    for (walker, results) in walkers.iter().zip(&results) {
        let words = gpu.read::<u32>(results, walker.counters(&plan)).await?;
        walker.join_pieces(&plan, &words, join)?;
    }
    Ok(())
}
