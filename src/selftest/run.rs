//! One pass of the self-test: making inputs, and comparing results.

use super::{FAMILIES, SelfTestCheck, SelfTestReport};
use crate::numeric::checksum;
use crate::{Context, DType, DynArray, Error, Result, Scalar};

pub(super) struct Run {
    pub(super) ctx: Context,
    /// This is the second pass, with small limits and no optional features.
    plain: bool,
    family: &'static str,
    checks: Vec<SelfTestCheck>,
    exact_bits: Vec<u8>,
}

impl Run {
    pub(super) async fn all(ctx: Context, plain: bool) -> SelfTestReport {
        let mut run = Run { ctx, plain, family: "", checks: Vec::new(), exact_bits: Vec::new() };
        for (name, family) in FAMILIES {
            run.family = name;
            if let Err(error) = family(&mut run).await {
                run.record("setting up", Some(error.to_string()));
            }
        }
        SelfTestReport { checks: run.checks, digest: checksum(&run.exact_bits) }
    }

    /// The types to try. The second pass is about code paths, so it takes only the first.
    pub(super) fn types<'a>(&self, dtypes: &'a [DType]) -> &'a [DType] {
        if self.plain { &dtypes[..1] } else { dtypes }
    }

    /// An array of `values`, converted as [`Scalar::cast`] does.
    pub(super) fn array(&self, dtype: DType, shape: &[usize], values: &[f64]) -> Result<DynArray> {
        let bytes: Vec<u8> = values.iter().flat_map(|&value| Scalar::Float(value).stored_bytes(dtype)).collect();
        self.ctx.array_from_bytes(dtype, shape, &bytes)
    }

    /// Expects the very bits of `expected`, any NaN for a NaN, and adds the result to the digest.
    pub(super) fn exact(&mut self, name: &str, actual: Result<Vec<f64>>, expected: &[f64]) {
        let bits = |value: f64| if value.is_nan() { u64::MAX } else { value.to_bits() };
        self.exact_bits.extend(actual.iter().flatten().flat_map(|&value| bits(value).to_le_bytes()));
        self.compare(name, actual, expected, &|actual, expected| bits(actual) == bits(expected));
    }

    /// Expects `expected` within `tolerance` of its magnitude, or of 1 if that is more. It is left out of the digest,
    /// and left out altogether if the device lacks the type.
    pub(super) fn close(&mut self, name: &str, actual: Result<Vec<f64>>, expected: &[f64], tolerance: f64) {
        let agrees = |actual: f64, expected: f64| {
            actual == expected
                || (actual.is_nan() && expected.is_nan())
                || (expected.is_finite() && (actual - expected).abs() <= tolerance * expected.abs().max(1.0))
        };
        if !matches!(actual, Err(Error::Unsupported(_))) {
            self.compare(name, actual, expected, &agrees);
        }
    }

    fn compare(&mut self, name: &str, actual: Result<Vec<f64>>, expected: &[f64], agrees: &dyn Fn(f64, f64) -> bool) {
        let failure = match actual {
            Err(error) => Some(error.to_string()),
            Ok(actual) if actual.len() != expected.len() => {
                Some(format!("{} values, not {}", actual.len(), expected.len()))
            }
            Ok(actual) => (0..actual.len())
                .find(|&at| !agrees(actual[at], expected[at]))
                .map(|at| format!("value {at} is {:?}, not {:?}", actual[at], expected[at])),
        };
        self.record(name, failure);
    }

    fn record(&mut self, name: &str, failure: Option<String>) {
        let name = if self.plain { format!("{name}, on the portable path") } else { name.into() };
        self.checks.push(SelfTestCheck { family: self.family, name, failure });
    }
}

/// The elements of a result, in row-major order.
pub(super) async fn values_of(array: Result<DynArray>) -> Result<Vec<f64>> {
    let array = array?;
    let (dtype, bytes) = (array.dtype(), array.to_bytes().await?);
    Ok(bytes.chunks(dtype.size()).map(|bytes| Scalar::from_stored_bytes(bytes, dtype).to_f64()).collect())
}

/// Integers from `low` to `high` in an order that depends on `seed` alone.
pub(super) fn integers(len: usize, low: i32, high: i32, seed: u32) -> Vec<f64> {
    let mut state = u64::from(seed);
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        f64::from(low + ((state >> 33) % (high - low + 1) as u64) as i32)
    };
    (0..len).map(|_| next()).collect()
}
