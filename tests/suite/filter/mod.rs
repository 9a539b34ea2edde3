//! Filters, against loops over each window.

mod correlating;
mod focal;
mod fusing;
mod padding;
mod refusals;

use rand::Rng;
use treefold::{Context, DType, DynArray, Edge, Filter, Result, Wait};

use crate::support::rng;

/// What lies beyond a grid.
#[derive(Debug, Clone, Copy)]
enum Beyond {
    Edge(Edge),
    Value(f64),
    Nothing,
}

const EDGES: [Beyond; 5] = [
    Beyond::Value(3.0),
    Beyond::Edge(Edge::Clamp),
    Beyond::Edge(Edge::Reflect),
    Beyond::Edge(Edge::Mirror),
    Beyond::Edge(Edge::Wrap),
];
const REFLECT: Beyond = Beyond::Edge(Edge::Reflect);

impl Beyond {
    fn of(self, filter: Filter) -> Filter {
        match self {
            Beyond::Edge(edge) => filter.edge(edge),
            Beyond::Value(value) => filter.constant(value),
            Beyond::Nothing => filter.skip_outside(),
        }
    }

    /// The index that stands for `index`, found by bouncing between the ends.
    fn index(self, mut index: isize, len: usize) -> Option<usize> {
        let last = len as isize - 1;
        while !(0..=last).contains(&index) {
            index = match self {
                Beyond::Edge(Edge::Clamp) => index.clamp(0, last),
                Beyond::Edge(Edge::Mirror) if last == 0 => 0,
                Beyond::Edge(Edge::Mirror) => {
                    if index < 0 {
                        -index
                    } else {
                        2 * last - index
                    }
                }
                Beyond::Edge(Edge::Reflect) => {
                    if index < 0 {
                        -1 - index
                    } else {
                        2 * last + 1 - index
                    }
                }
                Beyond::Edge(Edge::Wrap) => index - index.signum() * len as isize,
                _ => return None,
            };
        }
        Some(index as usize)
    }
}

/// Planes, rows and columns, with `None` for what is missing.
#[derive(Debug, Clone)]
struct Grid {
    shape: [usize; 3],
    values: Vec<Option<f64>>,
}

impl Grid {
    /// Whole numbers, so that sums are exact in any order.
    fn random(shape: [usize; 3], range: std::ops::Range<i32>) -> Grid {
        let mut rng = rng(shape.iter().sum::<usize>() as u64);
        Grid {
            shape,
            values: (0..shape.iter().product()).map(|_| Some(rng.random_range(range.clone()).into())).collect(),
        }
    }

    /// Scattered elements of the upper half go, and all of a patch.
    fn with_gaps(mut self, gap: Option<f64>) -> Grid {
        let (mut rng, [_, rows, columns]) = (rng(7), self.shape);
        for (at, value) in self.values.iter_mut().enumerate() {
            let (row, column) = (at / columns % rows, at % columns);
            if (row <= rows / 2 && rng.random_bool(0.2)) || ((2..11).contains(&row) && (5..16).contains(&column)) {
                *value = gap;
            }
        }
        self
    }

    /// What is missing holds a value that would show.
    fn array(&self, ctx: &Context, dtype: DType) -> DynArray {
        let values = ctx.array(Vec::from_iter(self.values.iter().map(|value| value.unwrap_or(101.0)))).unwrap();
        let values = values.cast_to(dtype).unwrap().reshape(self.shape).unwrap().eval().unwrap();
        if self.values.iter().all(Option::is_some) {
            return values;
        }
        let mask = ctx.array(Vec::from_iter(self.values.iter().map(Option::is_some))).unwrap();
        values.with_mask(mask.reshape(self.shape).unwrap()).unwrap()
    }

    /// `result` gets each element and its window, in row-major order, whose `centre` it is.
    fn filtered(
        &self,
        (size, centre): ([usize; 2], [usize; 2]),
        beyond: Beyond,
        result: impl Fn(Option<f64>, &[Option<f64>]) -> Option<f64>,
    ) -> Vec<Option<f64>> {
        let [_, rows, columns] = self.shape;
        let outside = match beyond {
            Beyond::Value(value) => Some(value),
            Beyond::Edge(_) => Some(0.0),
            Beyond::Nothing => None,
        };
        let indices = |side: usize, len: usize| {
            Vec::from_iter((0..len + size[side]).map(|at| beyond.index(at as isize - centre[side] as isize, len)))
        };
        let (down, across, mut window) = (indices(0, rows), indices(1, columns), Vec::new());
        let each = self.values.iter().enumerate().map(|(at, &own)| {
            let plane = &self.values[at - at % (rows * columns)..];
            window.clear();
            for row in &down[at / columns % rows..][..size[0]] {
                let element =
                    |column: &Option<usize>| row.zip(*column).map_or(outside, |(y, x)| plane[y * columns + x]);
                window.extend(across[at % columns..][..size[1]].iter().map(element));
            }
            result(own, &window)
        });
        each.collect()
    }

    /// A statistic of the values in each window whose centre has one.
    fn focal(&self, size: [usize; 2], beyond: Beyond, statistic: impl Fn(Vec<f64>) -> f64) -> Vec<Option<f64>> {
        let result = |own: Option<f64>, window: &[Option<f64>]| {
            own.map(|_| statistic(window.iter().flatten().copied().collect()))
        };
        self.filtered(centred(size), beyond, result)
    }
}

fn centred(size: [usize; 2]) -> ([usize; 2], [usize; 2]) {
    (size, size.map(|side| side / 2))
}

fn read(array: &DynArray) -> Vec<Option<f64>> {
    let has_value = array.has_value().unwrap().to_vec().wait().unwrap();
    let values = array.unmasked().cast::<f64>().unwrap().to_vec().wait().unwrap();
    values.into_iter().zip(has_value).map(|(value, has_value)| has_value.then_some(value)).collect()
}

/// `tolerance` is relative, or absolute below 1.
#[track_caller]
fn assert_close(actual: Result<DynArray>, expected: &[Option<f64>], tolerance: f64, case: impl std::fmt::Debug) {
    let array = actual.unwrap_or_else(|error| panic!("{case:?}: {error}"));
    let (actual, context) = (read(&array), array.context());
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    let agrees = |at: &usize| match (actual[*at], expected[*at]) {
        (Some(a), Some(b)) => {
            a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0))
        }
        (a, b) => a == b,
    };
    if let Some(at) = (0..actual.len()).find(|at| !agrees(at)) {
        panic!("{case:?} on {context:?}: element {at} of {array:?} is {:?}, not {:?}", actual[at], expected[at]);
    }
}

fn sum(values: Vec<f64>) -> f64 {
    values.iter().sum()
}

fn mean(values: Vec<f64>) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
