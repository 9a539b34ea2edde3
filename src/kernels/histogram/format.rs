//! The stored form of a [`Histogram`], described in docs/histograms.md.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::bins::check_edges;
use super::{Histogram, Tally};
use crate::numeric::parse_f64;
use crate::{Error, Result, Scalar};

const VERSION: u32 = 1;

pub(crate) fn check_version(what: &str, found: u32, known: u32) -> Result<()> {
    match found == known {
        true => Ok(()),
        false => Err(Error::Format(format!("{what} format {found} is unknown; this release reads {known}"))),
    }
}

/// The sum of stored counts, unless it overflows.
pub(crate) fn checked_total(counts: &[u64]) -> Option<u64> {
    counts.iter().copied().try_fold(0, u64::checked_add)
}

/// Edges are text, because JSON has no infinities and not every reader gives a number's bits back.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Histogram")]
struct Record {
    version: u32,
    edges: Vec<String>,
    counts: Vec<u64>,
    below: u64,
    above: u64,
    nodata_count: u64,
    nan_count: u64,
}

impl Serialize for Histogram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = Record {
            version: VERSION,
            edges: self.edges.iter().map(|&edge| Scalar::Float(edge).to_string()).collect(),
            counts: self.counts().to_vec(),
            below: self.below(),
            above: self.above(),
            nodata_count: self.nodata_count(),
            nan_count: self.nan_count(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Histogram {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Histogram, D::Error> {
        Record::deserialize(deserializer)?.into_histogram().map_err(serde::de::Error::custom)
    }
}

impl Record {
    fn into_histogram(self) -> Result<Histogram> {
        check_version("histogram", self.version, VERSION)?;
        let damaged = |what: &str| Error::Format(format!("the histogram's {what}"));
        let edges: Option<Vec<f64>> = self.edges.iter().map(|edge| parse_f64(edge)).collect();
        let edges = edges.filter(|edges| check_edges(edges).is_ok());
        let edges = edges.ok_or_else(|| damaged("edges are not two or more ascending numbers"))?;
        if self.counts.len() + 1 != edges.len() {
            return Err(damaged(&format!("{} edges do not enclose {} counts", edges.len(), self.counts.len())));
        }
        let counts = [&[self.below], &self.counts[..], &[self.above]].concat();
        let values = checked_total(&counts).ok_or_else(|| damaged("counts pass 2^64"))?;
        let tally = Tally { counts, keys: Vec::new(), values, nans: self.nan_count, nodata: self.nodata_count };
        Ok(Histogram { edges, tally })
    }
}
