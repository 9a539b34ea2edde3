//! The pixels of a box on the map.

use crate::{Grid, Window};

impl Grid {
    /// The pixels whose centres lie in `[left, bottom, right, top]`, on a grid that is not rotated. A centre on
    /// the edge counts on the side of the first row and column only, so that adjacent boxes share no pixel.
    pub(crate) fn window_of(&self, [left, bottom, right, top]: [f64; 4]) -> Window {
        let (a, b) = (self.placement().locate(left, bottom), self.placement().locate(right, top));
        let span = |a: f64, b: f64, len: usize| {
            let [start, end] = [a.min(b), a.max(b)].map(|edge| ((edge - 0.5).ceil() as usize).min(len));
            (start, end - start)
        };
        let ((x, width), (y, height)) = (span(a[0], b[0], self.width), span(a[1], b[1], self.height));
        Window { x, y, width, height }
    }
}
