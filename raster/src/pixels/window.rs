/// A rectangle of pixels, counted from the first stored row and column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    /// The first column.
    pub x: usize,
    /// The first row.
    pub y: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Window {
    /// The number of pixels.
    pub fn len(&self) -> usize {
        self.width * self.height
    }

    /// Whether there are no pixels.
    pub fn is_empty(&self) -> bool {
        self.width == 0 || self.height == 0
    }

    pub(crate) fn right(&self) -> usize {
        self.x + self.width
    }

    pub(crate) fn bottom(&self) -> usize {
        self.y + self.height
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = self.right().min(other.right()).saturating_sub(x);
        let height = self.bottom().min(other.bottom()).saturating_sub(y);
        Self { x, y, width, height }
    }

    /// The same area on a grid that has so many pixels, across and down, for each of ours.
    #[cfg(feature = "threads")]
    pub(crate) fn scaled(&self, [across, down]: [usize; 2]) -> Self {
        Self { x: self.x * across, y: self.y * down, width: self.width * across, height: self.height * down }
    }

    /// The pixels that it touches on a grid that has one for so many of ours.
    #[cfg(feature = "threads")]
    pub(crate) fn covered_by(&self, [across, down]: [usize; 2]) -> Self {
        let (x, y) = (self.x / across, self.y / down);
        Self { x, y, width: self.right().div_ceil(across) - x, height: self.bottom().div_ceil(down) - y }
    }
}

/// A division of a raster into windows, row by row. Those at the edges may be smaller than the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    x: Axis,
    y: Axis,
}

/// `len` pixels cut every `step`, where the first cut lies `skip` pixels before the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    len: usize,
    step: usize,
    skip: usize,
}

impl Axis {
    fn count(&self) -> usize {
        (self.len + self.skip).div_ceil(self.step)
    }

    fn index_of(&self, pixel: usize) -> usize {
        (pixel + self.skip) / self.step
    }

    fn span(&self, index: usize) -> (usize, usize) {
        let edge = |index: usize| index.saturating_mul(self.step).saturating_sub(self.skip).min(self.len);
        (edge(index), edge(index + 1) - edge(index))
    }

    #[cfg(feature = "threads")]
    fn crop(&self, start: usize, len: usize) -> Self {
        Self { len, step: self.step, skip: (self.skip + start) % self.step }
    }
}

impl Tiling {
    pub(crate) fn new([width, height]: [usize; 2], [tile_width, tile_height]: [usize; 2]) -> Self {
        Self { x: Axis { len: width, step: tile_width, skip: 0 }, y: Axis { len: height, step: tile_height, skip: 0 } }
    }

    /// The number of windows across.
    pub(crate) fn columns(&self) -> usize {
        self.x.count()
    }

    /// The number of windows down.
    pub(crate) fn rows(&self) -> usize {
        self.y.count()
    }

    /// The number of windows.
    pub fn len(&self) -> usize {
        self.columns() * self.rows()
    }

    /// Whether there are no windows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The window of this number, counted row by row. It is empty if there are not so many.
    pub fn window(&self, index: usize) -> Window {
        let (x, width) = self.x.span(index % self.columns());
        let (y, height) = self.y.span(index / self.columns());
        Window { x, y, width, height }
    }

    /// All windows, row by row.
    pub fn windows(self) -> impl ExactSizeIterator<Item = Window> {
        (0..self.len()).map(move |index| self.window(index))
    }

    /// The column of windows that holds the pixel column `x`.
    pub(crate) fn column_of(&self, x: usize) -> usize {
        self.x.index_of(x)
    }

    /// The row of windows that holds the pixel row `y`.
    pub(crate) fn row_of(&self, y: usize) -> usize {
        self.y.index_of(y)
    }

    /// The numbers of the windows that a non-empty `window` touches.
    pub(crate) fn touching(&self, window: Window) -> impl Iterator<Item = usize> + use<> {
        let across = self.column_of(window.x)..=self.column_of(window.right() - 1);
        let columns = self.columns();
        (self.row_of(window.y)..=self.row_of(window.bottom() - 1))
            .flat_map(move |row| across.clone().map(move |column| row * columns + column))
    }

    /// The width and height of a whole window.
    #[cfg(feature = "threads")]
    pub(crate) fn step(&self) -> [usize; 2] {
        [self.x.step, self.y.step]
    }

    /// The pixels of all windows.
    #[cfg(feature = "threads")]
    pub(crate) fn pixels(&self) -> u64 {
        self.x.len as u64 * self.y.len as u64
    }

    /// The most pixels that a window can have.
    pub(crate) fn max_pixels(&self) -> usize {
        self.x.step.min(self.x.len).saturating_mul(self.y.step.min(self.y.len))
    }

    /// The same cuts, seen from inside `window`.
    #[cfg(feature = "threads")]
    pub(crate) fn crop(&self, window: Window) -> Self {
        Self { x: self.x.crop(window.x, window.width), y: self.y.crop(window.y, window.height) }
    }

    /// Windows joined across, then down, up to about `pixels` each.
    pub(crate) fn grouped(mut self, pixels: usize) -> Self {
        self.x.step *= (pixels / self.max_pixels()).clamp(1, self.columns());
        self.y.step *= (pixels / self.max_pixels()).clamp(1, self.rows());
        self
    }
}

#[cfg(all(test, feature = "threads"))]
mod tests {
    use super::*;

    #[test]
    fn a_cropped_tiling_covers_each_pixel_once_and_keeps_its_cuts() {
        let tiling = Tiling::new([100, 70], [16, 32]).crop(Window { x: 21, y: 30, width: 50, height: 37 });
        assert_eq!((tiling.columns(), tiling.rows()), (4, 3));
        assert_eq!(tiling.window(0), Window { x: 0, y: 0, width: 11, height: 2 });
        assert_eq!(tiling.windows().map(|window| window.len()).sum::<usize>(), 50 * 37);
        for (index, window) in tiling.windows().enumerate() {
            assert_eq!(tiling.touching(window).collect::<Vec<_>>(), [index]);
        }
    }

    #[test]
    fn small_blocks_are_grouped() {
        assert_eq!(Tiling::new([1000, 1000], [1000, 1]).grouped(50_000).step(), [1000, 50]);
        assert_eq!(Tiling::new([1000, 1000], [100, 100]).grouped(50_000).step(), [500, 100]);
        assert_eq!(Tiling::new([1000, 1000], [512, 512]).grouped(50_000).step(), [512, 512]);
    }
}
