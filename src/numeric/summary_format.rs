//! The stored forms of a [`Summary`] and a [`WeightedSummary`], described in docs/accuracy.md.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{DType, Exact, KeyRange, Scalar, Summary, WeightedSummary};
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

/// The sums in `values` are weighted.
#[derive(Serialize, Deserialize)]
#[serde(rename = "WeightedSummary")]
struct WeightedRecord {
    version: u32,
    weight: String,
    values: Record,
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Record::of(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Summary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Summary, D::Error> {
        Record::deserialize(deserializer)?.read(None).map(|read| read.values).map_err(serde::de::Error::custom)
    }
}

impl Serialize for WeightedSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        WeightedRecord { version: VERSION, weight: self.weight.to_string(), values: Record::of(&self.values) }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for WeightedSummary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<WeightedSummary, D::Error> {
        let WeightedRecord { version, weight, values } = WeightedRecord::deserialize(deserializer)?;
        let read = check_version(version).and_then(|()| values.read(Some(&weight)));
        read.map(WeightedSummary::of_values_only).map_err(serde::de::Error::custom)
    }
}

fn check_version(found: u32) -> Result<()> {
    match found {
        VERSION => Ok(()),
        _ => Err(Error::Format(format!("summary format {found} is unknown; this release reads {VERSION}"))),
    }
}

impl Record {
    fn of(summary: &Summary) -> Record {
        Record {
            version: VERSION,
            dtype: summary.dtype.name().into(),
            count: summary.count,
            nodata_count: summary.nodata_count,
            nan_count: summary.nan_count,
            min: summary.min().map(|value| value.to_string()),
            max: summary.max().map(|value| value.to_string()),
            sum: summary.sum.to_string(),
            sum_of_squares: summary.squares.to_string(),
        }
    }

    /// Without a total `weight`, each value weighs 1.
    fn read(self, weight: Option<&str>) -> Result<WeightedSummary> {
        check_version(self.version)?;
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
        let whole = weight.is_some() || dtype.is_float() || summary.integer_sum().is_some();
        let read = match weight {
            Some(weight) => WeightedSummary { values: summary, weight: exact(weight)? },
            None => summary.weighing_one(),
        };
        let agrees = match (read.min(), read.max()) {
            (Some(min), Some(max)) => {
                let is_in_range = |mean: f64| mean.is_nan() || (min.to_f64()..=max.to_f64()).contains(&mean);
                read.weight.is_positive() && read.mean().is_some_and(is_in_range)
            }
            _ => [&read.weight, &read.values.squares] == [&Exact::default(); 2],
        };
        let ordered = extremes.is_none_or(|keys| keys.first <= keys.last);
        if !(agrees && ordered && whole) || read.values.scatter(&read.weight).negated().is_positive() {
            return Err(damaged("sums and extremes contradict each other"));
        }
        Ok(WeightedSummary { values: read.values.canonical(), ..read })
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
