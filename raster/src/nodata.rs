//! Which stored values a nodata tag stands for.

use treefold::{DType, Scalar};

use crate::sample::{Sample, with_sample};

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
        "1.#QNAN" | "-1.#QNAN" | "1.#SNAN" | "1.#IND" | "-1.#IND" => f64::NAN,
        other => other.replace(',', ".").parse().ok()?,
    };
    Some(Scalar::Float(value))
}

/// A nodata tag, applied to one sample type.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Nodata {
    /// The least and the greatest value that match.
    pub range: Option<[Scalar; 2]>,
    /// One sample of the tag's value, which fills sparse blocks. Zero without a tag.
    pub fill: [u8; 8],
    /// f32 values that match the tag too, but lie apart from `range`.
    stray: Option<[f32; 2]>,
}

impl Nodata {
    /// `None` if `dtype` cannot hold `tag`.
    pub fn new(tag: Scalar, dtype: DType) -> Option<Self> {
        let mut nodata = Self::default();
        let held = with_sample!(dtype, T => {
            let value = T::holding(tag)?;
            nodata.fill[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
            value.to_scalar()
        });
        nodata.range = match held {
            Scalar::Float(value) if value.is_nan() => None,
            Scalar::Float(0.0) => Some([-0.0, 0.0].map(Scalar::Float)),
            Scalar::Float(value) if dtype == DType::F32 && value.is_finite() => {
                let (near, stray) = tolerated(value as f32);
                nodata.stray = stray;
                Some(near.map(Scalar::from))
            }
            exact => Some([exact; 2]),
        };
        Some(nodata)
    }

    /// Rewrites the stray matches as the tag's value, so that one range describes them all.
    pub fn gather_strays(&self, samples: &mut [u8]) {
        let Some([low, high]) = self.stray else { return };
        let tag: f32 = bytemuck::pod_read_unaligned(&self.fill[..4]);
        for value in bytemuck::cast_slice_mut::<u8, f32>(samples) {
            *value = if (low..=high).contains(value) { tag } else { *value };
        }
    }
}

/// GDAL's test for f32, evaluated in f32.
fn matches(value: f32, tag: f32) -> bool {
    value == tag || (value - tag).abs() < 2.0 * f32::EPSILON * (value + tag).abs()
}

/// The values that match a finite, non-zero tag: a few steps around it, and all those whose sum with it overflows.
/// The second range is given where it does not touch the first.
fn tolerated(tag: f32) -> ([f32; 2], Option<[f32; 2]>) {
    if tag < 0.0 {
        let mirror = |[low, high]: [f32; 2]| [-high, -low];
        let (near, stray) = tolerated(-tag);
        return (mirror(near), stray.map(mirror));
    }
    let reach = |step: fn(f32) -> f32| {
        let steps = std::iter::successors(Some(tag), |&value| Some(step(value)));
        steps.take(16).take_while(|&value| matches(value, tag)).last().unwrap_or(tag)
    };
    let [low, high] = [reach(f32::next_down), reach(f32::next_up)];
    if (f32::MAX + tag).is_finite() {
        return ([low, high], None);
    }
    // Positive floats are ordered as their bits are.
    let (mut finite, mut overflowing) = (0, f32::MAX.to_bits());
    while overflowing - finite > 1 {
        let middle = finite.midpoint(overflowing);
        if (f32::from_bits(middle) + tag).is_finite() { finite = middle } else { overflowing = middle }
    }
    let first = f32::from_bits(overflowing);
    if first <= high.next_up() { ([low.min(first), f32::MAX], None) } else { ([low, high], Some([first, f32::MAX])) }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn ranges_hold_exactly_what_the_formula_matches() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut any = move || f32::from_bits(rng.random());
        let known = [-9999.0, 1.0, 1e-44, f32::MIN, -3.4e38, 9.96921e36, 1.7014117e38, 1.7014118e38, 1.02e31];
        let tags: Vec<f32> = known.into_iter().chain((0..3000).map(|_| any())).filter(|tag| tag.is_finite()).collect();
        for tag in tags {
            let (near, stray) = tolerated(tag);
            let ranges: Vec<_> = [near].into_iter().chain(stray).collect();
            let edges = ranges.iter().flatten().flat_map(|&edge| [edge.next_down(), edge, edge.next_up()]);
            for value in edges.chain((0..100).map(|_| any())) {
                let inside = ranges.iter().any(|&[low, high]| (low..=high).contains(&value));
                assert_eq!(inside, matches(value, tag), "{value:e} against the tag {tag:e}");
            }
        }
    }
}
