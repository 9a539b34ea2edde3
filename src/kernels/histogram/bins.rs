//! Bins: their edges as NumPy computes them, and the keys at which those edges fall.

use super::estimate::Estimate;
use super::rule::Rule;
use crate::numeric::Lane;
use crate::{DType, Error, Result, Scalar, Summary};

/// The first keys of this many bins still fit one binding of any device.
pub(super) const MAX_BINS: usize = 1 << 23;
/// Beyond this an `f64` cannot hold the edge between two integers.
const MAX_INTEGER: i64 = (1 << 52) - 1;

/// The bins of a histogram, at most 2^23. Each holds its lower edge, and the last its upper edge too.
///
/// A `usize` converts to [`Bins::even`]. Arguments are checked when the bins are used.
#[derive(Debug, Clone, PartialEq)]
pub struct Bins(Spacing);

#[derive(Debug, Clone, PartialEq)]
enum Spacing {
    Even {
        count: usize,
        range: Option<(f64, f64)>,
    },
    Edges(Vec<f64>),
    Integers {
        first: i64,
        last: i64,
    },
    /// The integers from 0 to the greatest value.
    Naturals,
}

impl Bins {
    /// `count` bins of one width, from the least value to the greatest. Finding those takes a pass of its own.
    pub fn even(count: usize) -> Bins {
        Bins(Spacing::Even { count, range: None })
    }

    /// `count` bins of one width from `low` to `high`, with the edges of `numpy.histogram` to the last bit. As there,
    /// a range of one value is widened by 0.5 on each side.
    pub fn even_in(count: usize, low: f64, high: f64) -> Bins {
        Bins(Spacing::Even { count, range: Some((low, high)) })
    }

    /// The bins between these edges, which do not decrease. They may be infinite.
    pub fn edges(edges: impl Into<Vec<f64>>) -> Bins {
        Bins(Spacing::Edges(edges.into()))
    }

    /// A bin for each integer from `first` to `last`, with its edges 0.5 below and above it.
    pub fn integers(first: i64, last: i64) -> Bins {
        Bins(Spacing::Integers { first, last })
    }

    pub(super) fn naturals() -> Bins {
        Bins(Spacing::Naturals)
    }

    /// Whether the bins take their range from the data, and so need [`Bins::fit`] before a stream can use them.
    pub fn needs_range(&self) -> bool {
        matches!(self.0, Spacing::Even { range: None, .. } | Spacing::Naturals)
    }

    /// Gives bins that lack a range that of the summarised values, or 0 to 1 if there are none. Others stay as they are.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if a range is needed and a value is infinite.
    pub fn fit(&self, summary: &Summary) -> Result<Bins> {
        let extremes = summary.min().zip(summary.max());
        match self.0 {
            Spacing::Even { count, range: None } => {
                let (low, high) = extremes.map_or((0.0, 1.0), |(min, max)| (min.to_f64(), max.to_f64()));
                if low.is_infinite() || high.is_infinite() {
                    let (low, high) = (Scalar::Float(low), Scalar::Float(high));
                    return Err(Error::Argument(format!(
                        "the values run from {low} to {high}; give the bins a finite range"
                    )));
                }
                Ok(Bins::even_in(count, low, high))
            }
            Spacing::Naturals => {
                match extremes.map_or(Some((0, 0)), |(min, max)| min.to_integer().zip(max.to_integer())) {
                    Some((0.., max)) if max < MAX_BINS as i128 => Ok(Bins::integers(0, max as i64)),
                    Some((min, max)) => Err(Error::Argument(format!(
                        "bincount takes values from 0 to {}, and these run from {min} to {max}",
                        MAX_BINS - 1
                    ))),
                    None => Err(not_integers(summary.dtype())),
                }
            }
            _ => Ok(self.clone()),
        }
    }

    /// Finds what can be wrong before the data is read.
    pub(super) fn check(&self, dtype: DType) -> Result<()> {
        match self.0 {
            Spacing::Even { count, .. } => check_count(count as i128),
            Spacing::Naturals if dtype.is_float() => Err(not_integers(dtype)),
            _ => Ok(()),
        }
    }

    /// The number of bins that take their range from the data, for a result whose length is fixed before that is read.
    pub(super) fn count_without_range(&self) -> Result<Option<usize>> {
        match self.0 {
            Spacing::Even { count, range: None } => Ok(Some(count)),
            Spacing::Naturals => Err(Error::Argument(
                "the length of a bincount depends on its values, so it cannot stay on the device; \
                 use a histogram with `Bins::integers(0, last)`"
                    .into(),
            )),
            _ => Ok(None),
        }
    }

    pub(crate) fn into_edges(self) -> Result<Vec<f64>> {
        match self.0 {
            Spacing::Even { count, range: Some((low, high)) } => even_edges(count, low, high),
            Spacing::Edges(edges) => check_edges(&edges).map(|()| edges),
            Spacing::Integers { first, last } => {
                check_count(i128::from(last) - i128::from(first) + 1)?;
                if first < -MAX_INTEGER || last > MAX_INTEGER {
                    return Err(Error::Argument(format!(
                        "the integers {first} to {last} are not all within ±{MAX_INTEGER}"
                    )));
                }
                Ok((first..=last + 1).map(|value| value as f64 - 0.5).collect())
            }
            _ => Err(Error::Argument("a stream's bins need a range: use `Bins::even_in` or `Bins::fit`".into())),
        }
    }
}

impl From<usize> for Bins {
    fn from(count: usize) -> Bins {
        Bins::even(count)
    }
}

impl From<&Bins> for Bins {
    fn from(bins: &Bins) -> Bins {
        bins.clone()
    }
}

fn not_integers(dtype: DType) -> Error {
    Error::Type(format!("bincount takes integers, not {dtype}"))
}

fn check_count(count: i128) -> Result<()> {
    match (1..=MAX_BINS as i128).contains(&count) {
        true => Ok(()),
        false => Err(Error::Argument(format!("a histogram has 1 to {MAX_BINS} bins, not {count}"))),
    }
}

pub(super) fn check_edges(edges: &[f64]) -> Result<()> {
    check_count(edges.len().saturating_sub(1) as i128)?;
    match edges.windows(2).position(|pair| pair[0].partial_cmp(&pair[1]).is_none_or(|order| order.is_gt())) {
        None => Ok(()),
        Some(at) => {
            let (edge, next) = (Scalar::Float(edges[at]), Scalar::Float(edges[at + 1]));
            Err(Error::Argument(format!("edges must ascend, but edge {at} is {edge} and the next is {next}")))
        }
    }
}

/// The operations are those of `numpy.linspace`, in its order.
pub(super) fn even_edges(count: usize, low: f64, high: f64) -> Result<Vec<f64>> {
    check_count(count as i128)?;
    if !(low.is_finite() && high.is_finite() && low <= high) {
        let (low, high) = (Scalar::Float(low), Scalar::Float(high));
        return Err(Error::Argument(format!("the range {low} to {high} is not finite and ascending")));
    }
    let (low, high) = if low == high { (low - 0.5, high + 0.5) } else { (low, high) };
    let (span, bins) = (high - low, count as f64);
    let edge = |index: f64| match span / bins {
        0.0 => index / bins * span + low,
        // NumPy has no answer here.
        f64::INFINITY => 2.0 * (index * ((high / 2.0 - low / 2.0) / bins) + low / 2.0),
        step => index * step + low,
    };
    Ok((0..count).map(|index| edge(index as f64).min(high)).chain([high]).collect())
}

/// Cell 0 has the values below the edges, cell `i + 1` those of bin `i`, and the next those above. Cells that no key
/// can reach are left off the end.
pub(crate) fn rule_for(edges: &[f64], lane: Lane) -> Rule {
    let bins = edges.len() - 1;
    let above = (edges[bins] < f64::INFINITY).then(|| edges[bins].next_up());
    let later_starts = edges[..bins].iter().copied().chain(above).map_while(|edge| first_key_from(edge, lane));
    let starts: Vec<u64> = [0].into_iter().chain(later_starts).collect();
    let estimate = Estimate::fit(lane, &starts, (edges[bins] - edges[0]) / bins as f64);
    Rule::Edges { starts, estimate }
}

/// The least key whose value, as an `f64`, is at least `edge`.
fn first_key_from(edge: f64, lane: Lane) -> Option<u64> {
    let reaches = |key: u64| lane.value(key).to_f64() >= edge;
    if lane.is_float() {
        let nearest = lane.key(edge.into());
        let key = if reaches(nearest) { nearest } else { nearest + 1 };
        // Both zeros reach the same edges.
        return Some(key - u64::from(key == lane.key(0.0.into())));
    }
    let least = lane.value(0).to_integer()?;
    let key_of = |value: i128| value.saturating_sub(least).clamp(0, lane.all_ones().into()) as u64;
    // A large integer may round up to the edge, from as far as the float before it.
    let (mut low, mut high) = (key_of(edge.next_down().floor() as i128), key_of(edge.ceil() as i128));
    while low < high {
        let middle = low + (high - low) / 2;
        if reaches(middle) { high = middle } else { low = middle + 1 }
    }
    reaches(low).then_some(low)
}
