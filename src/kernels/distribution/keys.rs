//! The ordered keys of an array's values, for results that grow on the host.

use std::ops::Range;

use crate::context::Side;
use crate::cpu::TOUCH;
use crate::exec::{ALL_LIVE, Reader, Source};
use crate::kernels::Sample;
use crate::kernels::histogram::NO_KEYS;
use crate::numeric::{KeyRange, Lane, Number, with_number};
use crate::{DType, Result};

/// A source that the CPU can read. An expression that belongs on the GPU is computed there, and read back.
pub(super) async fn on_host(sample: &Sample, call: &'static str) -> Result<Source> {
    let is_stored = sample.parts().iter().all(|part| part.program().is_ok_and(|program| program.as_load().is_some()));
    let source = sample.source()?;
    if !is_stored && source.place(call, TOUCH).await? == Side::Cpu {
        return Ok(source);
    }
    let parts = sample.parts().into_iter().map(|part| part.in_memory()).collect::<Result<Vec<_>>>()?;
    for part in &parts {
        for input in &part.program()?.inputs {
            input.storage.make_ready(part.context(), Side::Cpu).await?;
        }
    }
    Source::new(&[&parts[0]], parts.get(1))
}

/// The elements of a reader's block.
#[derive(Default)]
pub(super) struct Keys {
    keys: Vec<u64>,
    /// Whether each has a value that is no NaN.
    counts: Vec<bool>,
}

impl Keys {
    pub(super) fn load(&mut self, reader: &Reader<'_>, dtype: DType, nodata: Option<KeyRange>) {
        with_number!(dtype, T => self.load_numbers::<T>(reader.values(0), reader.mask(), nodata.unwrap_or(NO_KEYS)));
    }

    fn load_numbers<T: Number>(&mut self, values: &[T], mask: Option<&[u8]>, nodata: KeyRange) {
        let lane = T::DTYPE.lane();
        let bits = |value: T| match lane {
            Lane::F32 => (value.to_f64() as f32).to_bits().into(),
            Lane::F64 => value.to_f64().to_bits(),
            _ => value.to_i128() as u64 & lane.all_ones(),
        };
        self.keys.clear();
        self.keys.extend(values.iter().map(|&value| lane.key_of_bits(bits(value))));
        let elements = values.iter().zip(&self.keys).zip(mask.unwrap_or(&ALL_LIVE));
        self.counts.clear();
        self.counts.extend(elements.map(|((value, &key), &live)| {
            (live != 0) & !value.is_nan() & ((key < nodata.first) | (key > nodata.last))
        }));
    }

    /// The places in the block and the keys of those that count.
    pub(super) fn within(&self, range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        let elements = range.clone().zip(&self.keys[range.clone()]).zip(&self.counts[range]);
        elements.filter(|(_, counts)| **counts).map(|((at, &key), _)| (at, key))
    }
}
