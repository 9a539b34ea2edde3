//! The pixels of a box on the map.

use std::ops::Range;

use crate::{Crs, Grid, Transform, Window};

/// How far, in pixels, the two ends of a grid of longitudes may be from meeting. Pixel sizes are often cut short,
/// as in 0.0083333.
const SEAM_TOLERANCE: f64 = 0.25;

/// The pixels that a box keeps: a window, or where longitudes wrap, several of the same rows that lie side by side.
#[derive(Clone, Debug)]
pub(crate) struct Crop(Vec<CropPart>);

#[derive(Clone, Copy, Debug)]
struct CropPart {
    window: Window,
    /// The whole turns, in map units, by which the box takes it to lie further east.
    east: f64,
    /// The same in columns.
    columns: f64,
}

impl Crop {
    pub fn of(window: Window) -> Self {
        Self(vec![CropPart { window, east: 0.0, columns: 0.0 }])
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|part| part.window.is_empty())
    }

    pub fn windows(&self) -> impl Iterator<Item = Window> + Clone {
        self.0.iter().map(|part| part.window)
    }

    /// The first window, widened by the others.
    pub fn unrolled(&self) -> Window {
        Window { width: self.windows().map(|window| window.width).sum(), ..self.0[0].window }
    }

    /// Whether each window starts on the map where the one before it ends.
    pub fn is_continuous(&self) -> bool {
        self.0.windows(2).all(|pair| {
            let (end, start) =
                (pair[0].window.right() as f64 + pair[0].columns, pair[1].window.x as f64 + pair[1].columns);
            (end - start).abs() <= SEAM_TOLERANCE
        })
    }

    /// The pixels of both, in our order.
    pub fn intersection(&self, other: &Self) -> Self {
        let mut theirs: Vec<_> = other.windows().collect();
        theirs.sort_by_key(|window| window.x);
        let parts = self.0.iter().flat_map(|part| {
            theirs.iter().map(move |window| CropPart { window: part.window.intersection(window), ..*part })
        });
        Self(parts.filter(|part| !part.window.is_empty()).collect())
    }

    /// The same area on a grid that has so many pixels, across and down, for each of ours.
    pub fn scaled(&self, factors: [usize; 2]) -> Self {
        let scale = |part: &CropPart| CropPart {
            window: part.window.scaled(factors),
            columns: part.columns * factors[0] as f64,
            ..*part
        };
        Self(self.0.iter().map(scale).collect())
    }

    /// The grid of the windows side by side.
    pub fn grid_on(&self, whole: &Grid) -> Grid {
        let mut grid = whole.crop(self.unrolled());
        if let Some(transform) = &mut grid.transform {
            let mut coefficients = transform.to_gdal();
            coefficients[0] += self.0[0].east;
            *transform = Transform::from_gdal(coefficients);
        }
        grid
    }
}

impl Grid {
    /// The pixels whose centres lie in `[left, bottom, right, top]`, or what keeps the box from being cut. A centre
    /// on the edge counts on the side of the first row and column only, so that adjacent boxes share no pixel.
    pub(crate) fn crop_of(&self, bounds: [f64; 4]) -> Result<Crop, &'static str> {
        let ([left, bottom, right, top], place) = (bounds, self.placement());
        if bounds.iter().any(|edge| edge.is_nan()) {
            return Err("is not made of numbers for");
        }
        if place.is_rotated() {
            return Err("cannot be cut from the rotated grid");
        }
        // Where y grows with the rows, the top of the picture has the lesser one.
        if bottom > top && place.to_gdal()[5] < 0.0 {
            return Err("has its bottom above its top on the north-up grid");
        }
        let rows = centres_between([bottom, top].map(|y| place.locate(0.0, y)[1]), self.height);
        match self.full_turn().filter(|_| left.is_finite() && right.is_finite()) {
            Some(turn) => Ok(self.wrapped([left, right], turn, rows)),
            None if left > right => Err("has its left beyond its right, but x is no longitude on the grid"),
            None => {
                let columns = centres_between([left, right].map(|x| place.locate(x, 0.0)[0]), self.width);
                Ok(Crop::of(window(columns, &rows)))
            }
        }
    }

    /// The columns from `left` eastward to `right`.
    fn wrapped(&self, [left, right]: [f64; 2], turn: f64, rows: Range<usize>) -> Crop {
        let [origin, step, ..] = self.placement().to_gdal();
        let right = if left > right { right + turn * ((left - right) / turn).ceil() } else { right };
        let distinct = self.one_turn(turn);
        let columns = |east: f64| {
            let Range { start, end } = centres_between([left, right].map(|x| (x - east - origin) / step), distinct.end);
            start.max(distinct.start)..end.max(distinct.start)
        };
        let all = Crop::of(window(distinct.clone(), &rows));
        if columns(0.0) == distinct {
            return all;
        }
        // Turns are counted in the direction of the columns, from the edge that these start at.
        let (start, turn) = if step > 0.0 { (left, turn) } else { (right, -turn) };
        let east = turn * ((start - origin - distinct.start as f64 * step) / turn).floor();
        let first = columns(east);
        let second = distinct.start..columns(east + turn).end.min(first.start);
        let part = |columns, east| CropPart { window: window(columns, &rows), east, columns: east / step };
        let crop = Crop(vec![part(first, east), part(second, east + turn)]).intersection(&all);
        // A grid that lies wholly in the box need not be cut apart.
        if !crop.is_continuous() && crop.unrolled().width == distinct.len() { all } else { crop }
    }

    /// The columns that hold each longitude once. Of a grid that repeats some they are those that zones use: from the
    /// pixel at -180° if it has all from there to 180°, as the rest may be padding, and else from its western edge.
    fn one_turn(&self, turn: f64) -> Range<usize> {
        let [origin, step, ..] = self.placement().to_gdal();
        let len = self.width.min((turn / step.abs()).round() as usize);
        let west = origin.min(origin + self.width as f64 * step);
        let padding = (((-turn / 2.0 - west) / step.abs() + 1e-6) as usize).min(self.width - len);
        let start = if step > 0.0 { padding } else { self.width - len - padding };
        start..start + len
    }

    /// The columns after which longitudes repeat, if the grid goes round the world in a whole number of them.
    pub(crate) fn period(&self) -> Option<usize> {
        let transform = self.transform.filter(|transform| !transform.is_rotated())?;
        let period = self.full_turn()? / transform.to_gdal()[1].abs();
        let whole = period.round();
        ((period - whole).abs() <= SEAM_TOLERANCE && whole <= self.width as f64).then_some(whole as usize)
    }

    /// The span of all longitudes, if that is what x is: by the CRS, or without one, because the grid goes once round
    /// the Earth in degrees.
    pub(super) fn full_turn(&self) -> Option<f64> {
        let (transform, turn) = (self.transform?, self.crs.as_ref().map_or(Some(360.0), Crs::full_turn)?);
        let period = turn / transform.to_gdal()[1].abs();
        let goes_round = !transform.is_rotated() && (-0.5..1.5).contains(&(self.width as f64 - period));
        let is_global = goes_round && self.stays_within([turn, f64::INFINITY]);
        // Metres are sometimes labelled as degrees.
        let has_latitudes = self.stays_within([f64::INFINITY, turn / 4.0]);
        (has_latitudes && period >= 1.0 && (self.crs.is_some() || is_global)).then_some(turn)
    }

    /// Whether x and y pass these magnitudes by a pixel at most.
    pub(super) fn stays_within(&self, [most_x, most_y]: [f64; 2]) -> bool {
        let (place, width, height) = (self.placement(), self.width as f64, self.height as f64);
        let [_, a, b, _, c, d] = place.to_gdal().map(f64::abs);
        let corners = [[0.0, 0.0], [width, 0.0], [0.0, height], [width, height]].map(|[x, y]| place.apply(x, y));
        corners.iter().all(|[x, y]| x.abs() <= most_x + a + b && y.abs() <= most_y + c + d)
    }
}

/// The pixels, of `len`, whose centres lie between two positions.
fn centres_between([a, b]: [f64; 2], len: usize) -> Range<usize> {
    let [start, end] = [a.min(b), a.max(b)].map(|edge| ((edge - 0.5).ceil() as usize).min(len));
    start..end
}

fn window(columns: Range<usize>, rows: &Range<usize>) -> Window {
    Window { x: columns.start, y: rows.start, width: columns.len(), height: rows.len() }
}
