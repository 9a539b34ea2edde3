//! The share of each pixel that a zone covers.
//!
//! Every edge leaves, in each pixel that it crosses, the signed area to its right, and a signed height that carries to
//! all later pixels of the row. Both are integers, so they add up exactly: a pixel inside is 1, a pixel outside is 0,
//! and no fraction depends on the window that it is asked for in. The work follows the perimeter, not the area.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::Error;
use crate::outline::{Edge, Outline};

/// A whole pixel.
const ONE: i64 = 1 << 52;

/// Which pixels belong to a zone, and how much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelRule {
    /// Each pixel, by the fraction of its area that is covered.
    #[default]
    Fraction,
    /// The pixels whose centres are inside. A centre on a boundary goes to the zone after it, by column and then row.
    Center,
    /// The pixels of which any area is covered.
    Touched,
}

impl PixelRule {
    /// Every rule.
    pub const ALL: &'static [Self] = &[Self::Fraction, Self::Center, Self::Touched];

    /// `fraction`, `center` or `touched`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fraction => "fraction",
            Self::Center => "center",
            Self::Touched => "touched",
        }
    }
}

impl fmt::Display for PixelRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for PixelRule {
    type Err = Error;

    /// Reads a [name](Self::name) in any letter case, or `centre`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.to_ascii_lowercase().replace("centre", "center");
        let rule = Self::ALL.iter().copied().find(|rule| rule.name() == name);
        rule.ok_or_else(|| Error::Invalid(format!("the pixel rule {text:?} is not one of fraction, center, touched")))
    }
}

/// Adjacent pixels of a row that are covered alike.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Span {
    /// The row of the grid.
    pub row: usize,
    /// The columns of the grid.
    pub columns: Range<usize>,
    /// The share of each pixel, above 0 and at most 1.
    pub fraction: f64,
}

/// What one edge adds to one pixel.
#[derive(Clone, Copy, Debug)]
struct Cell {
    column: usize,
    /// For this pixel.
    area: i64,
    /// For each later pixel of the row.
    carry: i64,
}

/// Turns outlines into spans. It keeps its buffers, so use one for many zones.
#[derive(Debug)]
pub struct Rasterizer {
    rule: PixelRule,
    /// The cells of each row of the window.
    cells: Vec<Vec<Cell>>,
    spans: Vec<Span>,
}

impl Rasterizer {
    /// A rasterizer that applies `rule`.
    pub fn new(rule: PixelRule) -> Self {
        Self { rule, cells: Vec::new(), spans: Vec::new() }
    }

    /// The covered pixels within a window of the grid, row by row.
    pub fn cover(&mut self, outline: &Outline, columns: Range<usize>, rows: Range<usize>) -> &[Span] {
        let common = |a: Range<usize>, b: Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        let (columns, rows) = (common(columns, outline.columns()), common(rows, outline.rows()));
        self.spans.clear();
        if columns.is_empty() || rows.is_empty() {
            return &self.spans;
        }
        if self.cells.len() < rows.len() {
            self.cells.resize_with(rows.len(), Vec::new);
        }
        for edge in outline.edges_between(rows.start as f64, rows.end as f64) {
            let line = edge.line;
            if line.top[0].min(line.bottom[0]) >= columns.end as f64 {
                continue;
            }
            for row in common(line.top[1] as usize..line.bottom[1].ceil() as usize, rows.clone()) {
                let cells = &mut self.cells[row - rows.start];
                match self.rule {
                    PixelRule::Center => cross_centers(edge, row, &columns, cells),
                    PixelRule::Fraction | PixelRule::Touched => cross_row(edge, row, &columns, cells),
                }
            }
        }
        for (row, cells) in rows.zip(&mut self.cells) {
            add_up(cells, columns.end, |columns, area| extend(&mut self.spans, row, columns, area, self.rule));
            cells.clear();
        }
        &self.spans
    }
}

fn cross_centers(edge: &Edge, row: usize, columns: &Range<usize>, cells: &mut Vec<Cell>) {
    let y = row as f64 + 0.5;
    if edge.line.top[1] <= y && y < edge.line.bottom[1] {
        let column = ((edge.line.x_at(y) - 0.5).ceil() as usize).max(columns.start);
        if column < columns.end {
            let whole = if edge.enters { ONE } else { -ONE };
            cells.push(Cell { column, area: whole, carry: whole });
        }
    }
}

fn cross_row(edge: &Edge, row: usize, columns: &Range<usize>, cells: &mut Vec<Cell>) {
    let row = row as f64;
    // The ends of the edge within this row: x, and the depth below the row's top in units of ONE.
    let ends = [edge.line.top[1].max(row), edge.line.bottom[1].min(row + 1.0)];
    let [upper, lower] = ends.map(|y| (edge.line.x_at(y), ((y - row) * ONE as f64) as i64));
    let ((left, left_depth), (right, right_depth)) = if upper.0 <= lower.0 { (upper, lower) } else { (lower, upper) };
    let height = (right_depth - left_depth).abs();
    let sign = if edge.enters { 1 } else { -1 };
    // How much of that height lies to the left of x.
    let height_before = |x: f64| match x {
        _ if x >= right => height,
        _ if x <= left => 0,
        _ => ((x - left) / (right - left) * height as f64) as i64,
    };

    let first = (left as usize).max(columns.start);
    let mut passed = 0;
    if left < columns.start as f64 {
        passed = height_before(columns.start as f64);
        cells.push(Cell { column: columns.start, area: sign * passed, carry: sign * passed });
    }
    for column in first..columns.end {
        if passed == height {
            break;
        }
        let x = column as f64;
        let within = height_before(x + 1.0) - passed;
        let mean_offset = ((left - x).max(0.0) + (right - x).min(1.0)) / 2.0;
        let area = within - (within as f64 * mean_offset + 0.5) as i64;
        cells.push(Cell { column, area: sign * area, carry: sign * within });
        passed += within;
    }
}

/// Calls `emit` with each stretch of a row, and the area of each of its pixels.
fn add_up(cells: &mut [Cell], end: usize, mut emit: impl FnMut(Range<usize>, i64)) {
    cells.sort_unstable_by_key(|cell| cell.column);
    let (mut carry, mut next) = (0i64, end);
    for pixel in cells.chunk_by(|a, b| a.column == b.column) {
        let column = pixel[0].column;
        emit(next..column, carry);
        // Thousands of edges in one pixel may overflow on the way to a total that fits.
        emit(column..column + 1, pixel.iter().fold(carry, |area, cell| area.wrapping_add(cell.area)));
        carry = pixel.iter().fold(carry, |carry, cell| carry.wrapping_add(cell.carry));
        next = column + 1;
    }
    emit(next..end, carry);
}

fn extend(spans: &mut Vec<Span>, row: usize, columns: Range<usize>, area: i64, rule: PixelRule) {
    if area <= 0 || columns.is_empty() {
        return;
    }
    let fraction = if rule == PixelRule::Touched { 1.0 } else { area.min(ONE) as f64 / ONE as f64 };
    match spans.last_mut() {
        Some(last) if last.row == row && last.columns.end == columns.start && last.fraction == fraction => {
            last.columns.end = columns.end;
        }
        _ => spans.push(Span { row, columns, fraction }),
    }
}
