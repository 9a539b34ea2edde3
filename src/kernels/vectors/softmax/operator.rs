//! The sum of a line's exponentials, held relative to its greatest element.

use crate::DynArray;
use crate::gpu::include_wgsl;
use crate::kernels::reduce::cpu::{Monoid, State, Wanted};
use crate::kernels::reduce::gpu::{Field, Text};
use crate::kernels::reduce::{Operator, Options, Reduction};

static TEXT: Text = Text {
    files: &[include_wgsl!("vectors/softmax")],
    fields: &[("level", Field::Real), ("sum", Field::Real)],
    operations: 20,
    ..Text::USUAL
};

pub(super) fn exponentials(floats: &DynArray) -> Operator {
    Reduction::picking(floats.clone(), &TEXT, Exponentials.twin(), Options::default()).operator
}

/// Its state is the greatest element and the sum, which is NaN after +∞ or a NaN. It finishes as their log-sum-exp.
pub(super) struct Exponentials;

impl Monoid<2> for Exponentials {
    const IDENTITY: [u64; 2] = [f64::MIN.to_bits(), 0];

    fn lift(&self, value: u64, _: u64) -> [u64; 2] {
        let greatest = f64::from_bits(value).max(f64::MIN);
        [greatest, (f64::from_bits(value) - greatest).exp()].map(f64::to_bits)
    }

    fn merge(&self, a: [u64; 2], b: [u64; 2]) -> [u64; 2] {
        let (a, b) = (a.map(f64::from_bits), b.map(f64::from_bits));
        let (low, high) = if a[0] < b[0] { (a, b) } else { (b, a) };
        [high[0], high[1] + low[1] * (low[0] - high[0]).exp()].map(f64::to_bits)
    }

    fn finish(&self, state: [u64; 2], _: Wanted) -> u64 {
        (f64::from_bits(state[0]) + f64::from_bits(state[1]).ln()).to_bits()
    }

    fn from_gpu(&self, &[level, sum, ..]: &State) -> [u64; 2] {
        [(4.0 * f64::from_bits(level)).to_bits(), sum]
    }
}
