//! The definitions of the methods, summed over every element in `f64`.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use rand::Rng;
use treefold::Resampling::{self, *};
use treefold::{Context, DType, DynArray, Edge, Result};

use crate::support::rng;

pub const FILL: f64 = 3.0;
pub const EDGES: [Option<Edge>; 6] =
    [None, Some(Edge::Constant), Some(Edge::Clamp), Some(Edge::Reflect), Some(Edge::Mirror), Some(Edge::Wrap)];

/// Planes of small whole numbers, some of which may be missing.
pub struct Planes {
    pub shape: [usize; 3],
    pub values: Vec<Option<f64>>,
}

impl Planes {
    pub fn random(shape: [usize; 3], missing: f64) -> Planes {
        let mut rng = rng(shape.iter().sum::<usize>() as u64);
        let value = |_| (!rng.random_bool(missing)).then(|| f64::from(rng.random_range(1..8)));
        Planes { shape, values: (0..shape.iter().product::<usize>()).map(value).collect() }
    }

    pub fn on(&self, ctx: &Context, dtype: DType) -> Result<DynArray> {
        let values = Vec::from_iter(self.values.iter().map(|value| value.unwrap_or(99.0)));
        let array = ctx.array(values)?.cast_to(dtype)?.reshape(self.shape)?.eval()?;
        if self.values.contains(&None) { array.with_nodata(99) } else { Ok(array) }
    }

    fn at(&self, plane: usize, indices: [i64; 2], edge: Option<Edge>) -> Option<f64> {
        match [0, 1].map(|axis| folded(indices[axis], self.shape[axis + 1] as i64, edge)) {
            [Some(row), Some(column)] => self.values[(plane * self.shape[1] + row) * self.shape[2] + column],
            _ => edge.map(|_| FILL),
        }
    }

    /// `Err` where the share of the weights that has a value is too near its bound to tell.
    pub fn value(&self, plane: usize, point: [f64; 2], cell: [f64; 2], case: Case) -> Result<Option<f64>, ()> {
        let [rows, columns] = [0, 1].map(|axis| {
            let (reach, len) = (3.0 * cell[axis] + 4.0, self.shape[axis + 1] as i64);
            let indices = (point[axis] - reach) as i64..=(point[axis] + reach) as i64;
            let indices = indices.filter(|index| case.edge.is_some() || (0..len).contains(index));
            let taps = indices.map(|index| (index, weight(case.method, index as f64 - point[axis], cell[axis])));
            Vec::from_iter(taps.filter(|tap| tap.1.abs() > 1e-13))
        });
        let (mut sum, mut share, mut whole, mut votes) = (0.0, 0.0, 0.0, BTreeMap::new());
        for (row, column) in rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
            whole += row.1 * column.1;
            if let Some(value) = self.at(plane, [row.0, column.0], case.edge) {
                (sum, share) = (sum + row.1 * column.1 * value, share + row.1 * column.1);
                *votes.entry(value as i64).or_insert(0) += 1;
            }
        }
        // The quotient of a small share magnifies the rounding of its weights.
        let (least, doubt) = if matches!(case.method, Cubic | Lanczos) { (0.45, 1e-5) } else { (0.0, 1e-2) };
        Ok(match case.method {
            Nearest | Mode => votes.iter().rev().max_by_key(|vote| vote.1).map(|vote| *vote.0 as f64),
            _ if share != 0.0 && (share / whole - least).abs() < doubt => return Err(()),
            _ if share <= least * whole => None,
            Sum => Some(sum),
            _ => Some(sum / share),
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub method: Resampling,
    pub edge: Option<Edge>,
}

/// By walking back and forth, unlike the library.
fn folded(mut index: i64, len: i64, edge: Option<Edge>) -> Option<usize> {
    while !(0..len).contains(&index) {
        index = match (edge?, index < 0) {
            (Edge::Clamp, _) => index.clamp(0, len - 1),
            (Edge::Reflect, true) => -1 - index,
            (Edge::Reflect, false) => 2 * len - 1 - index,
            (Edge::Mirror, _) if len == 1 => 0,
            (Edge::Mirror, true) => -index,
            (Edge::Mirror, false) => 2 * len - 2 - index,
            (Edge::Wrap, is_before) => index + if is_before { len } else { -len },
            _ => return None,
        };
    }
    Some(index as usize)
}

fn weight(method: Resampling, distance: f64, cell: f64) -> f64 {
    let x = distance.abs() / cell.max(1.0);
    // A tie goes to the later element, whatever the rounding of a centre.
    let covers = |side: f64| f64::from(-side / 2.0 + 1e-10 < distance && distance <= side / 2.0 + 1e-10);
    match method {
        Nearest => covers(1.0),
        Mode => covers(cell.max(1.0)),
        Bilinear => (1.0 - x).max(0.0),
        Cubic if x < 1.0 => 1.5 * x.powi(3) - 2.5 * x * x + 1.0,
        Cubic if x < 2.0 => -0.5 * x.powi(3) + 2.5 * x * x - 4.0 * x + 2.0,
        Lanczos if x == 0.0 => 1.0,
        Lanczos if x < 3.0 => 3.0 * (PI * x).sin() * (PI * x / 3.0).sin() / (PI * x).powi(2),
        Cubic | Lanczos => 0.0,
        _ => ((distance + 0.5).min(cell / 2.0) - (distance - 0.5).max(-cell / 2.0)).max(0.0),
    }
}
