//! The stored form of [`Frequencies`], described in docs/histograms.md.

use std::fmt::Write;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Entry, Frequencies, WHOLE};
use crate::kernels::histogram::format::check_version;
use crate::{DType, Error, Result};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Frequencies")]
struct Record {
    version: u32,
    dtype: String,
    /// A word for each value in ascending order: how far its key lies past the last, and `:` and its weight unless that
    /// is one whole. Both are hexadecimal.
    values: String,
}

impl Serialize for Frequencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut values, mut last) = (String::new(), 0);
        for entry in self.in_order().distinct() {
            let (space, step) = (if values.is_empty() { "" } else { " " }, entry.key - last);
            let written = match entry.weight() {
                WHOLE => write!(values, "{space}{step:x}"),
                weight => write!(values, "{space}{step:x}:{weight:x}"),
            };
            written.map_err(serde::ser::Error::custom)?;
            last = entry.key;
        }
        Record { version: VERSION, dtype: self.dtype.name().into(), values }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Frequencies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Frequencies, D::Error> {
        Record::deserialize(deserializer)?.read().map_err(serde::de::Error::custom)
    }
}

impl Record {
    fn read(&self) -> Result<Frequencies> {
        check_version("frequencies", self.version, VERSION)?;
        let damaged = || Error::Format("the frequencies are not ascending values of their type, with weights".into());
        parse(&self.values, self.dtype.parse()?).ok_or_else(damaged)
    }
}

fn parse(words: &str, dtype: DType) -> Option<Frequencies> {
    let (lane, canonical) = (dtype.lane(), Frequencies::with_one_zero(dtype));
    let (mut read, mut key, mut total) = (Frequencies::empty(dtype), 0u64, 0u128);
    for word in words.split_ascii_whitespace() {
        let (step, weight) = match word.split_once(':') {
            Some((step, weight)) => (step, u128::from_str_radix(weight, 16).ok().filter(|&weight| weight > 0)?),
            None => (word, WHOLE),
        };
        key = key.checked_add(u64::from_str_radix(step, 16).ok().filter(|&step| step > 0 || read.is_empty())?)?;
        total = total.checked_add(weight)?;
        let value = lane.value(key);
        if value.to_f64().is_nan() || canonical(lane.key(value.cast_to(dtype))) != key {
            return None;
        }
        if weight == WHOLE { read.whole.push(key) } else { read.push_entries([Entry::new(key, weight)]) }
    }
    Some(read)
}
