//! The stored form of a [`Summary`], described in docs/accuracy.md.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{DType, Exact, KeyRange, Scalar, Summary};
use crate::{Error, Result};

const VERSION: u32 = 1;

/// Numbers that may need more than 53 bits are text, which every JSON reader passes on unchanged.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Summary")]
struct Record {
    version: u32,
    dtype: String,
    count: u64,
    nodata_count: u64,
    nan_count: u64,
    min: Option<String>,
    max: Option<String>,
    sum: String,
    sum_of_squares: String,
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = Record {
            version: VERSION,
            dtype: self.dtype.name().into(),
            count: self.count,
            nodata_count: self.nodata_count,
            nan_count: self.nan_count,
            min: self.min().map(|value| value.to_string()),
            max: self.max().map(|value| value.to_string()),
            sum: self.sum.to_string(),
            sum_of_squares: self.squares.to_string(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Summary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Summary, D::Error> {
        Record::deserialize(deserializer)?.into_summary().map_err(serde::de::Error::custom)
    }
}

impl Record {
    fn into_summary(self) -> Result<Summary> {
        if self.version != VERSION {
            let found = self.version;
            return Err(Error::Format(format!("summary format {found} is unknown; this release reads {VERSION}")));
        }
        let damaged = |what: &str| Error::Format(format!("the summary's {what}"));
        let dtype: DType = self.dtype.parse()?;
        let key = |text: &str| parse_key(text, dtype).ok_or_else(|| damaged("min or max is not a value of its type"));
        let extremes = match (&self.min, &self.max, self.count) {
            (None, None, 0) => None,
            (Some(min), Some(max), 1..) => Some(KeyRange { first: key(min)?, last: key(max)? }),
            _ => return Err(damaged("min and max do not agree with its count")),
        };
        let exact = |text: &str| Exact::parse(text).ok_or_else(|| damaged("sums are not hexadecimal floats in range"));
        let summary = Summary {
            dtype,
            count: self.count,
            nodata_count: self.nodata_count,
            nan_count: self.nan_count,
            extremes,
            sum: exact(&self.sum)?,
            squares: exact(&self.sum_of_squares)?,
        };
        let mean_in_range = match (summary.min(), summary.mean(), summary.max()) {
            (Some(min), Some(mean), Some(max)) => mean.is_nan() || (min.to_f64()..=max.to_f64()).contains(&mean),
            _ => summary.squares == Exact::default(),
        };
        let ordered = extremes.is_none_or(|keys| keys.first <= keys.last);
        let whole = dtype.is_float() || summary.integer_sum().is_some();
        if !(mean_in_range && ordered && whole) || summary.scatter().is_negative() {
            return Err(damaged("sums and extremes contradict each other"));
        }
        Ok(summary.canonical())
    }
}

fn parse_key(text: &str, dtype: DType) -> Option<u64> {
    let value = match dtype {
        _ if dtype.is_float() => Scalar::Float(super::parse_f64(text)?),
        _ if dtype.is_signed_integer() => Scalar::Int(text.parse().ok()?),
        _ => Scalar::UInt(text.parse().ok()?),
    };
    let held = value.cast_to(dtype);
    (held.to_integer() == value.to_integer() && held.to_f64() == value.to_f64()).then(|| dtype.lane().key(value))
}
