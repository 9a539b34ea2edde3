//! The choice of a nodata value that no pixel has.

use std::sync::Arc;

use treefold::{DType, Scalar};

use crate::pixels::sample::{Sample, with_sample};
use crate::{Error, Job, Result, Source};

/// So many values from each end of a type's range are tried, which is all that a 16-bit type has.
const CANDIDATES: i128 = 1 << 15;

/// NaN, or the end of an integer type that is furthest from 0.
pub(super) fn usual(dtype: DType) -> Scalar {
    if dtype.is_float() { Scalar::Float(f64::NAN) } else { Candidates::of(dtype).value(0) }
}

/// Values of an integer type, best first: from its two ends in turn, starting with the usual one.
#[derive(Clone, Copy)]
struct Candidates {
    ends: [i128; 2],
}

impl Candidates {
    fn of(dtype: DType) -> Self {
        let [least, greatest] = with_sample!(dtype, T => T::ALL.map(|end| end.to_scalar().to_integer().unwrap_or(0)));
        Self { ends: if least < 0 { [least, greatest] } else { [greatest, least] } }
    }

    fn len(self) -> usize {
        ((self.ends[0] - self.ends[1]).abs() + 1).min(2 * CANDIDATES) as usize
    }

    fn value(self, index: usize) -> Scalar {
        let (end, other) = (self.ends[index % 2], self.ends[1 - index % 2]);
        let value = end + (other - end).signum() * (index / 2) as i128;
        if self.ends[0] < 0 { Scalar::Int(value as i64) } else { Scalar::UInt(value as u64) }
    }

    /// The place of a value among them. It is past the last if the value is not one.
    fn index_of(self, value: i128) -> usize {
        let [first, second] = self.ends.map(|end| (value - end).abs().min(CANDIDATES) as usize);
        (2 * first).min(2 * second + 1)
    }
}

impl Job {
    /// Reads all of `source` to find a value of the integer type `dtype` that none of its pixels would be stored as.
    /// None is needed if every pixel has a value.
    pub(super) fn free_nodata(&self, source: &Source, dtype: DType) -> Result<Option<Scalar>> {
        let (mut source, candidates) = (source.clone(), Candidates::of(dtype));
        for layer in &mut source.layers {
            layer.program = Some(Arc::new(layer.to_program().converted_to(dtype)));
        }
        let start = || Ok((vec![false; candidates.len()], false));
        let found = self.scan(&source, &source.tiling(), start, |(taken, has_gaps), _, window, reader| {
            for plane in reader.read(window)? {
                with_sample!(dtype, T => for (value, valid) in plane.values::<T>().iter().zip(plane.validity()) {
                    let index = value.to_scalar().to_integer().map(|value| candidates.index_of(value));
                    match index.and_then(|index| taken.get_mut(index)) {
                        _ if valid == 0 => *has_gaps = true,
                        Some(taken) => *taken = true,
                        None => {}
                    }
                });
            }
            Ok(())
        })?;
        match (0..candidates.len()).find(|&index| found.iter().all(|(taken, _)| !taken[index])) {
            Some(index) => Ok(Some(candidates.value(index))),
            None if found.iter().all(|(_, has_gaps)| !has_gaps) => Ok(None),
            None => Err(Error::Invalid(format!(
                "{}: its values leave none of {dtype} free for the pixels that have no value; choose a wider type, \
                 or name a nodata value to give up",
                source.name()
            ))),
        }
    }
}
