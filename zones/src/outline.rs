use std::ops::Range;

use crate::geometry::{Bounds, Point};

/// How many edges share an entry in the index by row.
const GROUP: usize = 32;

/// A straight line that is not horizontal, in pixel positions, from its lower row to its higher.
///
/// The fixed direction gives two zones the same bits for the side that they share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub top: Point,
    pub bottom: Point,
}

impl Line {
    pub fn between(a: Point, b: Point) -> Option<Self> {
        (a[1] != b[1]).then(|| if a[1] < b[1] { Self { top: a, bottom: b } } else { Self { top: b, bottom: a } })
    }

    /// Exact at both ends, and measured from the nearer one, as the other may be very far off.
    pub fn x_at(&self, y: f64) -> f64 {
        let (near, far) =
            if y - self.top[1] <= self.bottom[1] - y { (self.top, self.bottom) } else { (self.bottom, self.top) };
        near[0] + (y - near[1]) * (far[0] - near[0]) / (far[1] - near[1])
    }
}

/// A piece of a zone's boundary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub line: Line,
    /// Whether the zone lies on the side of the higher columns.
    pub enters: bool,
}

/// The boundary of one zone on a pixel grid. Its size follows the number of vertices, not the area.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// By their top.
    edges: Vec<Edge>,
    /// The greatest bottom in each group of edges.
    group_bottoms: Vec<f64>,
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Outline {
    pub(crate) fn new(mut edges: Vec<Edge>, [width, height]: [usize; 2]) -> Self {
        edges.retain(|edge| edge.line.bottom[1] > 0.0 && edge.line.top[1] < height as f64);
        let Bounds { min, max } = Bounds::of(edges.iter().flat_map(|edge| [edge.line.top, edge.line.bottom]));
        let pixels = |axis: usize, len: usize| min[axis] as usize..(max[axis].ceil() as usize).min(len);
        let (columns, rows) = (pixels(0, width), pixels(1, height));
        if columns.is_empty() || rows.is_empty() {
            return Self::default();
        }
        edges.sort_unstable_by(|a, b| a.line.top[1].total_cmp(&b.line.top[1]));
        edges.shrink_to_fit();
        let bottom = |group: &[Edge]| group.iter().map(|edge| edge.line.bottom[1]).fold(0.0, f64::max);
        Self { group_bottoms: edges.chunks(GROUP).map(bottom).collect(), edges, columns, rows }
    }

    /// The columns of the grid outside which the zone covers nothing.
    pub fn columns(&self) -> Range<usize> {
        self.columns.clone()
    }

    /// The rows of the grid outside which the zone covers nothing.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Whether the zone has no area, or its bounding box misses the grid.
    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    pub(crate) fn edges_between(&self, top: f64, bottom: f64) -> impl Iterator<Item = &Edge> {
        let started = self.edges.partition_point(|edge| edge.line.top[1] < bottom);
        self.edges[..started]
            .chunks(GROUP)
            .zip(&self.group_bottoms)
            .filter(move |(_, group_bottom)| **group_bottom > top)
            .flat_map(|(group, _)| group)
            .filter(move |edge| edge.line.bottom[1] > top)
    }
}
