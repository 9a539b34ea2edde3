//! Finding a cell among even edges with one multiply-add, and the proof that it is exact.

use crate::numeric::{KeyRange, Lane};

/// Integers below `1 << EXACT_BITS` are exact in an `f32`.
const EXACT_BITS: u32 = 24;
/// Below this many cells an `f32` holds the middle of each.
const MAX_CELLS: usize = 1 << 23;
/// A conversion, a product and a sum, each rounded in either direction, err by less than this share of their terms.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

/// What the multiply-add starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coordinate {
    /// The float itself, as an `f32`.
    Value,
    /// The key's distance from the first key, shifted right. It is linear for integers, and for floats within one
    /// power of two, where it also resolves narrow bins far from zero.
    Key { shift: u32 },
}

/// Let `position` be `coordinate × scale + offset` for a key clamped to `keys`, itself clamped to the middles of the
/// outer cells. The key's cell is the floor of that; or, only if its fraction is below `margin`, perhaps the one before.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub(super) coordinate: Coordinate,
    pub(super) keys: KeyRange,
    pub(super) scale: f32,
    pub(super) offset: f32,
    pub(super) margin: f32,
}

impl Estimate {
    /// An estimate for the cells with these first keys, if their edges are close enough to lying `width` apart.
    pub(super) fn fit(lane: Lane, starts: &[u64], width: f64) -> Option<Estimate> {
        let edges = starts.get(1..).filter(|_| starts.len() < MAX_CELLS)?;
        let keys = KeyRange { first: edges.first()?.saturating_sub(1), last: *edges.last()? };
        if edges.windows(2).all(|pair| pair[1] - pair[0] == 1) {
            // A cell for each key: the arithmetic is exact.
            let offset = if edges[0] == 0 { 1.5 } else { 0.5 };
            return Some(Estimate { coordinate: Coordinate::Key { shift: 0 }, keys, scale: 1.0, offset, margin: 0.0 });
        }
        let value = |key: u64| lane.value(key).to_f64();
        let shift = (u64::BITS - (keys.last - keys.first).leading_zeros()).saturating_sub(EXACT_BITS);
        let key_step = if lane.is_float() { value(edges[0]) - value(keys.first) } else { 1.0 };
        let distance = |key: u64| ((key - keys.first) >> shift) as f64;
        let scale = key_step * (1u64 << shift) as f64 / width;
        let by_key = Estimate::prove(Coordinate::Key { shift }, keys, edges, scale as f32, &distance);
        let by_value = || Estimate::prove(Coordinate::Value, keys, edges, width.recip() as f32, &value);
        lane.is_float().then(by_value).flatten().or(by_key)
    }

    /// Measures how far the positions of the keys on either side of each edge lie from it. Positions grow with keys,
    /// so that bounds the error for every key.
    fn prove(
        coordinate: Coordinate,
        keys: KeyRange,
        edges: &[u64],
        scale: f32,
        coordinate_of: &dyn Fn(u64) -> f64,
    ) -> Option<Estimate> {
        let (first, last) = (coordinate_of(keys.first), coordinate_of(keys.last));
        let reach = first.abs().max(last.abs());
        if !(scale.is_normal() && scale > 0.0 && first <= last && reach <= f64::from(f32::MAX)) {
            return None;
        }
        let (mut lowest_inside, mut highest_outside) = (f64::INFINITY, f64::NEG_INFINITY);
        for (cell, &start) in (1u32..).zip(edges) {
            let lead = |key: u64| coordinate_of(key) * f64::from(scale) - f64::from(cell);
            lowest_inside = lowest_inside.min(lead(start));
            highest_outside = start.checked_sub(1).map_or(highest_outside, |key| highest_outside.max(lead(key)));
        }
        // A device may also take a subnormal coordinate for 0.
        let flushed = 2.0 * f64::from(f32::MIN_POSITIVE) * f64::from(scale);
        let error = ROUNDING * (reach * f64::from(scale) + lowest_inside.abs() + 1.0) + flushed;
        let margin = highest_outside - lowest_inside + 2.0 * error;
        let offset = (error - lowest_inside) as f32;
        (margin < 0.5 && error < 0.5).then_some(Estimate {
            coordinate,
            keys,
            scale,
            offset,
            margin: margin.max(0.0) as f32,
        })
    }
}
