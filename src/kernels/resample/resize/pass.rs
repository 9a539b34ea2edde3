//! The weights of a resize along one axis, from exact integers.

use std::ops::Range;
use std::sync::OnceLock;

use crate::cpu::{simd, split};
use crate::kernels::resample::Resampling;
use crate::kernels::resample::real::Real;
use crate::kernels::resample::stencil::Stencil;

/// This bounds the rounding of a sum and the loop of a shader, and leaves work for every thread however few the cells.
const MAX_WIDTH: usize = 256;

/// A pass over an array of the shape `[outer, len, inner]`. It gives a sum for each *run* of `width` elements.
///
/// A cell with more taps than one run takes has several, whose sums another pass adds.
pub(super) struct Pass {
    pub(super) outer: usize,
    /// With the margins.
    pub(super) len: usize,
    pub(super) inner: usize,
    /// The elements that an edge has added at each end.
    pub(super) margin: usize,
    pub(super) width: usize,
    /// In its unit an element is `2 * cells` long, so that all centres lie at whole numbers.
    stencil: Stencil,
    cells: usize,
    taps: usize,
    runs_per_cell: usize,
    /// What the weights of each cell add up to, if it has several runs. That takes as long as reading its elements, so it is
    /// left to the job.
    totals: Vec<OnceLock<f64>>,
}

/// Some consecutive runs.
pub(super) struct Table<R> {
    pub(super) firsts: Vec<usize>,
    /// `pitch` for each run, of which those past its width are 0.
    pub(super) weights: Vec<R>,
    pub(super) pitch: usize,
}

impl Pass {
    pub(super) fn new(method: Resampling, shape: &[usize], axis: usize, cells: usize, has_edge: bool) -> Pass {
        let stencil = Stencil { method, pitch: 2.0 * cells as f64, cell: 2.0 * shape[axis] as f64 };
        let margin = if has_edge && !method.is_by_area() { stencil.taps().div_ceil(2) } else { 0 };
        let len = shape[axis] + 2 * margin;
        let taps = stencil.taps().min(len);
        let runs_per_cell = taps.div_ceil(MAX_WIDTH);
        let (outer, inner) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
        let (width, totals) = (taps.div_ceil(runs_per_cell), Vec::new());
        Pass { outer, len, inner, margin, width, stencil, cells, taps, runs_per_cell, totals }
    }

    /// The same pass with room for its totals, which tables need.
    pub(super) fn for_job(&self) -> Pass {
        let has_totals = self.runs_per_cell > 1 && !self.stencil.method.is_by_area();
        Pass { totals: vec![OnceLock::new(); if has_totals { self.cells } else { 0 }], ..*self }
    }

    pub(super) fn runs(&self) -> usize {
        self.cells * self.runs_per_cell
    }

    /// Where the centre of a cell lies beyond that of the first element.
    fn centre(&self, cell: usize) -> i128 {
        (2 * cell as i128 + 1) * (self.len - 2 * self.margin) as i128
            + (2 * self.margin as i128 - 1) * self.cells as i128
    }

    /// The first of a cell's taps, all of which are on the axis.
    fn first_tap(&self, cell: usize) -> usize {
        let before = (self.centre(cell) - self.stencil.radius() as i128).div_euclid(2 * self.cells as i128);
        (before + 1).clamp(0, (self.len - self.taps) as i128) as usize
    }

    /// The weights of the elements from `first` on, before they are normalised.
    fn weigh(&self, cell: usize, first: usize, weights: &mut [f64]) {
        let distance = (2 * first as i128 * self.cells as i128 - self.centre(cell)) as i64 as f64;
        simd(
            #[inline(always)]
            || {
                weights.iter_mut().zip(0..).for_each(|(it, tap)| *it = distance + f64::from(tap) * self.stencil.pitch);
                self.stencil.weigh(weights);
            },
        );
    }

    fn total(&self, cell: usize) -> f64 {
        let (first, mut weights) = (self.first_tap(cell), [0.0; MAX_WIDTH]);
        let total_of = |taps: Range<usize>| {
            self.weigh(cell, taps.start, &mut weights[..taps.len()]);
            weights[..taps.len()].iter().sum::<f64>()
        };
        split(first..first + self.taps, MAX_WIDTH).map(total_of).sum()
    }

    /// The elements that some runs read.
    pub(super) fn span(&self, runs: &Range<usize>) -> Range<usize> {
        let [first, last] = [runs.start, runs.end - 1].map(|run| run / self.runs_per_cell);
        match first == last {
            true => self.place(runs.start).0..self.place(runs.end - 1).0 + self.width,
            false => self.first_tap(first)..self.first_tap(last) + self.taps,
        }
    }

    /// The first element of a run, and how many at its start belong to the run before it.
    fn place(&self, run: usize) -> (usize, usize) {
        let start = run % self.runs_per_cell * self.width;
        let shared = (start + self.width).saturating_sub(self.taps);
        (self.first_tap(run / self.runs_per_cell) + start - shared, shared)
    }

    pub(super) fn table<R: Real>(&self, runs: Range<usize>, pitch: usize) -> Table<R> {
        let (mut firsts, mut weights) = (Vec::with_capacity(runs.len()), vec![R::of(0.0); runs.len() * pitch]);
        let exact = &mut [0.0; MAX_WIDTH];
        for (run, weights) in runs.zip(weights.chunks_exact_mut(pitch)) {
            let (cell, (first, shared)) = (run / self.runs_per_cell, self.place(run));
            self.weigh(cell, first, &mut exact[..self.width.next_multiple_of(4)]);
            let exact = &exact[..self.width];
            let total = match self.stencil.method {
                Resampling::Sum => self.stencil.pitch,
                Resampling::Average => self.stencil.cell,
                _ if self.runs_per_cell == 1 => exact.iter().sum(),
                _ => *self.totals[cell].get_or_init(|| self.total(cell)),
            };
            weights[shared..]
                .iter_mut()
                .zip(&exact[shared..])
                .for_each(|(weight, exact)| *weight = R::of(exact / total));
            firsts.push(first);
        }
        Table { firsts, weights, pitch }
    }
}
