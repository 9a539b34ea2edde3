//! Which stored values a nodata tag stands for.

use std::ops::{Add, Mul, Range, Sub};

use treefold::{DType, Scalar};

use crate::Plane;
use crate::pixels::sample::{Sample, with_sample};

/// Reads a number as GDAL writes nodata tags, keeping all digits of a 64-bit integer. `nan` and `inf` are numbers.
///
/// ```
/// assert_eq!(treefold_raster::parse_nodata("-9999"), Some(treefold::Scalar::Int(-9999)));
/// ```
pub fn parse_nodata(text: &str) -> Option<Scalar> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    if let Ok(value) = text.parse() {
        return Some(Scalar::Int(value));
    }
    if let Ok(value) = text.parse() {
        return Some(Scalar::UInt(value));
    }
    // Old Windows builds of GDAL wrote the C runtime's spellings, and the locale's decimal comma.
    let value = match text.to_ascii_uppercase().as_str() {
        "1.#INF" => f64::INFINITY,
        "-1.#INF" => f64::NEG_INFINITY,
        "1.#QNAN" | "-1.#QNAN" | "1.#SNAN" | "1.#IND" | "-1.#IND" | "-NAN(IND)" => f64::NAN,
        other => other.replace(',', ".").parse().ok()?,
    };
    Some(Scalar::Float(value))
}

/// A nodata tag, applied to one sample type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Nodata {
    /// The least and the greatest value that match.
    pub range: Option<[Scalar; 2]>,
    /// One sample of the tag's value, which fills sparse blocks. Zero without a tag.
    pub fill: [u8; 8],
    /// Floats that match the tag too, but lie apart from `range`.
    pub stray: Option<[Scalar; 2]>,
}

impl Nodata {
    /// `None` if `dtype` cannot hold `tag`.
    pub fn new(tag: Scalar, dtype: DType) -> Option<Self> {
        let exact = Self::exact(tag, dtype)?;
        let value = exact.range.map(|[value, _]| value.to_f64()).filter(|value| value.is_finite() && *value != 0.0);
        let (near, stray) = match (value, dtype) {
            (Some(value), DType::F32) => tolerated::<f32>(value),
            (Some(value), DType::F64) => tolerated::<f64>(value),
            _ => return Some(exact),
        };
        let scalars = |range: [f64; 2]| range.map(Scalar::Float);
        Some(Self { range: Some(scalars(near)), stray: stray.map(scalars), ..exact })
    }

    /// As [`Self::new`], with no tolerance.
    pub fn exact(tag: Scalar, dtype: DType) -> Option<Self> {
        let mut nodata = Self::default();
        let held = with_sample!(dtype, T => {
            let value = T::holding(tag)?;
            nodata.fill[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
            value.to_scalar()
        });
        nodata.range = match held {
            Scalar::Float(value) if value.is_nan() => None,
            Scalar::Float(0.0) => Some([-0.0, 0.0].map(Scalar::Float)),
            value => Some([value; 2]),
        };
        Some(nodata)
    }

    /// Rewrites the stray matches as the tag's value, so that one range describes them all.
    pub fn gather_strays(&self, plane: &mut Plane) {
        let Some(stray) = self.stray else { return };
        with_sample!(plane.dtype, T => {
            let [Some(low), Some(high)] = stray.map(T::holding) else { return };
            let tag: T = bytemuck::pod_read_unaligned(&self.fill[..size_of::<T>()]);
            for value in bytemuck::cast_slice_mut::<u8, T>(plane.samples_mut()) {
                *value = if (low..=high).contains(value) { tag } else { *value };
            }
        })
    }
}

/// A type whose values GDAL compares with a tolerance. That of f32 serves f64 too, whose tag often came from an f32.
trait Float: Sample + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    const GREATEST: Self;
    const TOLERANCE: Self;

    fn nearest(value: f64) -> Self;
    fn magnitude(self) -> Self;
    /// The bits, which order positive floats as their values do.
    fn rank(self) -> u64;
    fn of_rank(rank: u64) -> Self;

    fn matches(self, tag: Self) -> bool {
        self == tag || (self - tag).magnitude() < Self::TOLERANCE * (self + tag).magnitude()
    }
}

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Float for $ty {
            const GREATEST: Self = Self::MAX;
            const TOLERANCE: Self = 2.0 * f32::EPSILON as Self;

            fn nearest(value: f64) -> Self {
                value as Self
            }

            fn magnitude(self) -> Self {
                self.abs()
            }

            fn rank(self) -> u64 {
                self.to_bits().into()
            }

            fn of_rank(rank: u64) -> Self {
                Self::from_bits(rank as _)
            }
        }
    )*};
}
floats!(f32, f64);

/// The values that match a finite, non-zero tag: those close to it, and all those whose sum with it overflows.
/// The second range is given where it does not touch the first.
fn tolerated<T: Float>(tag: f64) -> ([f64; 2], Option<[f64; 2]>) {
    if tag < 0.0 {
        let mirror = |[low, high]: [f64; 2]| [-high, -low];
        let (near, stray) = tolerated::<T>(-tag);
        return (mirror(near), stray.map(mirror));
    }
    let (tag, end) = (T::nearest(tag), T::GREATEST.rank() + 1);
    let overflow = first_rank(0..end, |value: T| (value + tag).as_f64().is_infinite());
    let low = first_rank(0..tag.rank(), |value: T| value.matches(tag));
    let past = first_rank(tag.rank()..overflow, |value: T| !value.matches(tag));
    let values = |ranks: Range<u64>| [ranks.start, ranks.end - 1].map(|rank| T::of_rank(rank).as_f64());
    if past >= overflow {
        return (values(low..end), None);
    }
    (values(low..past), (overflow < end).then(|| values(overflow..end)))
}

/// The rank from which on `holds` is true, or the end of `ranks`.
fn first_rank<T: Float>(mut ranks: Range<u64>, holds: impl Fn(T) -> bool) -> u64 {
    while !ranks.is_empty() {
        let middle = ranks.start.midpoint(ranks.end);
        if holds(T::of_rank(middle)) { ranks.end = middle } else { ranks.start = middle + 1 }
    }
    ranks.end
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn check<T: Float>(known: &[f64]) {
        let mut rng = StdRng::seed_from_u64(1);
        let mut any = move || T::of_rank(rng.random());
        let tags: Vec<_> = known.iter().map(|&tag| T::nearest(tag)).chain((0..3000).map(|_| any())).collect();
        for tag in tags.into_iter().filter(|tag| tag.as_f64().is_finite()) {
            let (near, stray) = tolerated::<T>(tag.as_f64());
            let ranges: Vec<_> = [near].into_iter().chain(stray).collect();
            let edges = ranges.iter().flatten().map(|&edge| T::nearest(edge).rank());
            let edges = edges.flat_map(|rank| [rank - 1, rank, rank + 1].map(T::of_rank));
            for value in edges.chain((0..100).map(|_| any())) {
                let inside = ranges.iter().any(|&[low, high]| (low..=high).contains(&value.as_f64()));
                assert_eq!(inside, value.matches(tag), "{:e} against the tag {:e}", value.as_f64(), tag.as_f64());
            }
        }
    }

    #[test]
    fn ranges_hold_exactly_what_the_formula_matches() {
        let known = [-9999.0, 1.0, 1e-44, f32::MIN.into(), -3.4e38, 9.96921e36, 1.7014117e38, 1.7014118e38, 1.02e31];
        check::<f32>(&known);
        check::<f64>(&[&known[..], &[f64::MIN, -1.79e308, 1e300, 8.98846567431158e307, 5e-324]].concat());
    }
}
