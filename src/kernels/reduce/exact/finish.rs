//! Rounding exact totals on the GPU, of a whole source or of its segments.

use std::ops::Range;

use super::gpu::{DeviceTotals, Digits, INFINITY_AT, NAN_AT, VALID_AT, run_kernel};
use super::{Figures, Terms};
use crate::cpu::split;
use crate::exec::{Source, declare_lane, declare_sink};
use crate::gpu::{Binding, Buffer, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::reduce::Segments;
use crate::kernels::reduce::gpu::bound_bytes;
use crate::kernels::reduce::gpu::walk::Walked;
use crate::numeric::{KeyRange, Lane, Statistic};
use crate::{DType, Result};

const WORKGROUP_SIZE: usize = 64;
/// Segments are rounded in batches, whose totals and scratch memory each take up to so much.
const BATCH_BYTES: u64 = 16 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Finishing {
    Join,
    Round { lane: Lane, output_size: usize },
}

impl Kernel for Finishing {
    const NAME: &'static str = "exact_finish";

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        for (name, value) in [
            ("WG_SIZE", WORKGROUP_SIZE),
            ("VALID_AT", VALID_AT),
            ("NAN_AT", NAN_AT),
            ("INFINITY_AT", INFINITY_AT),
            ("WEIGHT_AT", INFINITY_AT + 2),
        ] {
            shader.constant(name, value as u32);
        }
        shader.include(include_wgsl!("lib/quad")).include(include_wgsl!("lib/wide"));
        shader.include(include_wgsl!("lib/double"));
        let &Finishing::Round { lane, output_size } = self else {
            shader.include(include_wgsl!("reduce/exact/join"));
            return shader;
        };
        declare_lane(&mut shader, lane);
        declare_sink(&mut shader, 1, output_size, false);
        shader
            .include(include_wgsl!("lib/double_convert"))
            .include(include_wgsl!("reduce/exact/numbers"))
            .include(include_wgsl!("reduce/exact/finish"))
            .line(match output_size {
                8 => "fn output_of(bits: Quad64) -> Quad64 { return bits; }",
                _ => "fn output_of(bits: Quad64) -> vec4<u32> { return bits.lo; }",
            });
        shader
    }
}

/// The limbs that a variance needs: its three sums, its dividend, and then in weights its freedom (1), its divisor (2) and
/// the remainder (2). Each sum has `spread` more limbs than those of one piece.
fn room(lane: Lane, spread: usize) -> usize {
    let Digits { weight, sums: [sum, _], products: [squares, _], .. } = Digits::of(lane, Terms::Stats, true);
    let [weight, sum, squares] = [weight, sum, squares].map(|digits| digits.len() + spread + 3);
    (weight + sum + squares) + (2 * sum).max(weight + squares) + 5 * weight + 16
}

/// Where the results of a call go, from some result on.
#[derive(Clone, Copy)]
pub(super) struct Rounding<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) figures: Figures,
    pub(super) terms: Terms,
    pub(super) nodata: Option<KeyRange>,
    pub(super) out: &'a Buffer,
    pub(super) first: usize,
}

impl Rounding<'_> {
    pub(super) fn of_whole(&self, source: &Source) -> Result<()> {
        let mut totals = DeviceTotals::new(self.gpu, source.dtype(0), self.terms)?;
        totals.add(self.gpu, source, self.nodata)?;
        self.round(&totals.buffer, &totals.digits, 0..0, totals.workgroups, 0..1)
    }

    pub(super) fn of_segments(&self, source: &Source, segments: &Segments) -> Result<()> {
        let (gpu, bases) = (self.gpu, segments.bases());
        let digits = Digits::of(source.dtype(0).lane(), self.terms, true);
        let kernel = run_kernel(gpu, &digits, self.terms, self.nodata);
        let bytes = 8 * (digits.len() + 5 * bases.len() + 2);
        let statistics = self.figures.statistics.len();
        let largest = bytes.max(4 * statistics * room(digits.lane, bases.len()));
        let by_memory = gpu.caps.max_binding.min(BATCH_BYTES) as usize / largest;
        for batch in split(0..segments.len(), by_memory.min(gpu.caps.workgroups as usize * WORKGROUP_SIZE / statistics))
        {
            let totals = gpu.zeroed((batch.len() * bytes) as u64)?;
            for walked in kernel.dispatches(gpu, source, segments.runs_of(batch.clone()))? {
                let Walked { plan, results, table } = walked?;
                let (pieces, [a, b], [c, d]) = (plan.pieces.len(), &digits.sums, &digits.products);
                let compared = if self.figures.statistics.contains(&Statistic::Min) { pieces } else { 0 };
                let shape = [digits.len(), bases.len(), bases.start as usize, batch.start, compared];
                let params = Vec::from_iter([a.start, b.start, c.start, d.start].iter().chain(&shape).map(word));
                let bindings = vec![Binding::uniform(&params), totals.write(), results.read(), table.read()];
                let work = (32 * pieces * digits.len()) as u64;
                gpu.dispatch(&Finishing::Join, Launch { bindings, workgroups: [pieces as u32, 1, 1], work })?;
            }
            self.round(&totals, &digits, bases.clone(), 1, batch)?;
        }
        Ok(())
    }

    /// Records some `results` from their totals, which have so many sets of `extremes`. Their weights are in units of
    /// `2^(32 × bases.start)`, and their numbers are longer than `digits` says by the length of `bases`.
    fn round(
        &self,
        totals: &Buffer,
        digits: &Digits,
        bases: Range<i32>,
        extremes: u32,
        results: Range<usize>,
    ) -> Result<()> {
        let Figures { statistics, ddof, skip_nan, dtype } = self.figures;
        let (spread, shift) = (bases.len(), bases.start as usize);
        let start =
            |place: usize, number: &Range<usize>| if number.is_empty() { 0 } else { number.start + place * spread };
        let signed = |place, [plus, minus]: &[Range<usize>; 2]| {
            [start(place, plus), start(place + 1, minus), plus.len() + spread, shift]
        };
        let weight = if digits.weight.is_empty() { VALID_AT..VALID_AT + 1 } else { digits.weight.clone() };
        let (weight, squares) = (signed(0, &[weight, 0..0]), signed(3, &digits.products));
        let (sum, unit) = match self.terms {
            Terms::Products => (squares, 2 * digits.unit),
            _ => (signed(1, &digits.sums), digits.unit),
        };
        let format = match dtype {
            DType::F16 => [10, 15],
            DType::BF16 => [7, 127],
            DType::F32 => [23, 127],
            _ => [52, 1023],
        };
        let outputs = (self.first + results.start) * statistics.len()..(self.first + results.end) * statistics.len();
        let (bytes, first_output) = bound_bytes(self.gpu, self.out, outputs.clone(), dtype.size());
        let params: [&[usize]; 7] = [
            &weight,
            &sum,
            &squares,
            &[ddof as usize, (ddof >> 32) as usize],
            &format,
            &[unit as usize, digits.spacing, digits.len() + 5 * spread, extremes as usize],
            &[statistics[0] as usize, statistics.len(), skip_nan.into(), first_output, outputs.len()],
        ];
        let params = Binding::uniform(&Vec::from_iter(params.into_iter().flatten().map(word)));
        let limbs = (outputs.len() * room(digits.lane, spread)) as u64;
        let scratch = self.gpu.allocate(4 * limbs)?;
        let launch = Launch {
            bindings: vec![params, self.out.write_range(bytes), totals.read(), scratch.write()],
            workgroups: [outputs.len().div_ceil(WORKGROUP_SIZE) as u32, 1, 1],
            work: 128 * limbs,
        };
        self.gpu.dispatch(&Finishing::Round { lane: digits.lane, output_size: dtype.size() }, launch)
    }
}

/// A negative number stays in two's complement.
fn word(value: &usize) -> u32 {
    *value as u32
}
