//! Plane geometry that the readers and the placement share.

pub(crate) type Point = [f64; 2];
/// A closed line. Its first point may be repeated at the end, or not.
pub(crate) type Ring = Vec<Point>;
/// A shell and its holes, in any winding.
pub(crate) type Polygon = Vec<Ring>;

/// The sides of a ring, the closing one included.
pub(crate) fn sides(ring: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

/// The area, positive if the ring turns from the x axis towards the y axis.
pub(crate) fn signed_area(ring: &[Point]) -> f64 {
    let Some(&[x0, y0]) = ring.first() else { return 0.0 };
    sides(ring).map(|(a, b)| (a[0] - x0) * (b[1] - y0) - (b[0] - x0) * (a[1] - y0)).sum::<f64>() / 2.0
}

pub(crate) fn ring_contains(ring: &[Point], [x, y]: Point) -> bool {
    let crosses_to_the_right =
        |(a, b): &(Point, Point)| (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
    sides(ring).filter(crosses_to_the_right).count() % 2 == 1
}

pub(crate) fn points(polygons: &[Polygon]) -> impl Iterator<Item = Point> {
    polygons.iter().flatten().flatten().copied()
}

pub(crate) fn map_points(polygon: &Polygon, map: impl Fn(Point) -> Point) -> Polygon {
    polygon.iter().map(|ring| ring.iter().copied().map(&map).collect()).collect()
}

/// A rectangle along the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: [f64::INFINITY; 2], max: [f64::NEG_INFINITY; 2] };

    pub fn of(points: impl IntoIterator<Item = Point>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::including)
    }

    pub fn including(self, [x, y]: Point) -> Self {
        Self { min: [self.min[0].min(x), self.min[1].min(y)], max: [self.max[0].max(x), self.max[1].max(y)] }
    }

    pub fn is_empty(&self) -> bool {
        self.min[0] > self.max[0]
    }

    pub fn center(&self) -> Point {
        [0, 1].map(|axis| self.min[axis].midpoint(self.max[axis]))
    }

    pub fn contains(&self, other: &Self) -> bool {
        (0..2).all(|axis| self.min[axis] <= other.min[axis] && other.max[axis] <= self.max[axis])
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (0..2).all(|axis| self.min[axis] < other.max[axis] && other.min[axis] < self.max[axis])
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let min = [0, 1].map(|axis| self.min[axis].max(other.min[axis]));
        self.overlaps(other).then(|| Self { min, max: [0, 1].map(|axis| self.max[axis].min(other.max[axis])) })
    }

    pub fn moved_east(mut self, distance: f64) -> Self {
        self.min[0] += distance;
        self.max[0] += distance;
        self
    }

    /// The part of a ring inside the rectangle (Sutherland-Hodgman). Separate pieces stay joined along its sides.
    pub fn clip(&self, ring: &[Point]) -> Ring {
        let mut ring = ring.to_vec();
        for axis in 0..2 {
            ring = cut(&ring, axis, self.min[axis], |value, limit| value >= limit);
            ring = cut(&ring, axis, self.max[axis], |value, limit| value <= limit);
        }
        ring
    }
}

fn cut(ring: &[Point], axis: usize, limit: f64, keeps: impl Fn(f64, f64) -> bool) -> Ring {
    let mut kept = Vec::new();
    for (a, b) in sides(ring) {
        if keeps(a[axis], limit) {
            kept.push(a);
        }
        if keeps(a[axis], limit) != keeps(b[axis], limit) {
            // From the lower end, so that neighbours cut their shared side at the same point.
            let (low, high) = if a[axis] < b[axis] { (a, b) } else { (b, a) };
            let along = (limit - low[axis]) / (high[axis] - low[axis]);
            let mut crossing = [limit; 2];
            crossing[1 - axis] = low[1 - axis] + along * (high[1 - axis] - low[1 - axis]);
            kept.push(crossing);
        }
    }
    kept
}
