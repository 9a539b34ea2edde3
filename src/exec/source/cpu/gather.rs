//! Collecting a view's elements in row-major order, at the speed of memory whatever its strides.

use std::ops::Range;

use super::{BLOCK, scratch_bytes};
use crate::array::{Layout, PickedAxis};
use crate::cpu::{hot, simd};

/// Rows that are read together when the rows of a view lie across memory: two cache lines of `f32`.
const BAND_ROWS: usize = 32;
/// A wider band would not stay in any cache.
const MAX_BAND_BYTES: usize = 8 << 20;
/// Rows shorter than this are copied column by column.
const SHORT_ROW: usize = 16;
/// Of a square that is transposed in registers.
const SIDE: usize = 16;

/// One input.
pub(super) struct Gather<'a> {
    bytes: &'a [u8],
    size: usize,
    layout: Layout,
    /// Where going along each row in turn is slow: the positions of the rows, and of the elements within one.
    banded: Option<(Layout, Layout)>,
}

/// Some whole rows of an input, for one reader.
#[derive(Clone, Default)]
pub(super) struct Band {
    indices: Range<usize>,
    words: Vec<u64>,
}

/// Bytes, the position of a first element in them, and the steps from it to the next row and the next column.
type Matrix<B> = (B, usize, [isize; 2]);

impl<'a> Gather<'a> {
    pub(super) fn new(bytes: &'a [u8], size: usize, layout: &Layout) -> Gather<'a> {
        let mut layouts = [layout.clone()];
        Layout::collapse(&mut layouts);
        let [layout] = layouts;
        let last = layout.shape.len() - 1;
        let row_axis = layout.crossing_axis().or(last.checked_sub(1).filter(|_| layout.shape[last] < SHORT_ROW));
        let banded = row_axis.map(|axis| {
            let rows = Layout::from_axes(layout.axes().take(axis + 1), layout.offset);
            (rows, Layout::from_axes(layout.axes().skip(axis + 1), 0))
        });
        let banded = banded.filter(|(_, row)| (1..=MAX_BAND_BYTES / BAND_ROWS / size).contains(&row.len()));
        Gather { bytes, size, layout, banded }
    }

    pub(super) fn grain(&self) -> usize {
        self.banded.as_ref().map_or(1, |(_, row)| row.len() * BAND_ROWS)
    }

    /// The storage itself, if it holds these elements in order and aligned.
    pub(super) fn borrow(&self, indices: &Range<usize>) -> Option<&'a [u8]> {
        let start = match self.layout.axes().next_back()? {
            (_, 1) if self.layout.shape.len() == 1 => self.layout.offset + indices.start,
            (extent, 1) if indices.start % extent + indices.len() <= extent => self.layout.position(indices.start),
            _ => return None,
        };
        let aligned = self.bytes.as_ptr().addr() & (self.size - 1) == 0;
        aligned.then(|| &self.bytes[start * self.size..][..indices.len() * self.size])
    }

    /// Copies these elements to `out`. The reader will go on to `end`, so `band` may read that far ahead.
    pub(super) fn copy(&self, indices: &Range<usize>, end: usize, band: &mut Band, out: &mut [u8]) {
        let holds = band.indices.start <= indices.start && indices.end <= band.indices.end;
        match &self.banded {
            _ if holds => {}
            Some((rows, row)) if end - indices.start >= 2 * row.len() => {
                self.refill(band, rows, row, indices.start..end)
            }
            _ => {
                return self.layout.runs(indices.clone(), |index, start, stride, count| {
                    copy_strided(self.size, count, (self.bytes, start, stride), (out, index - indices.start, 1));
                });
            }
        }
        let start = (indices.start - band.indices.start) * self.size;
        out.copy_from_slice(&bytemuck::cast_slice(&band.words)[start..][..out.len()]);
    }

    /// Copies to `out` the elements that lie some `steps` of an axis from these. A step is a `u32` or a `u64`.
    pub(super) fn pick(&self, indices: &Range<usize>, axis: PickedAxis, steps: &[u8], out: &mut [u8]) {
        let mut all = [0; BLOCK];
        let (offsets, last) = (&mut all[..indices.len()], axis.extent - 1);
        let offset = |steps: usize| (steps.min(last) as isize).wrapping_mul(axis.stride);
        match steps.len() == 4 * offsets.len() {
            true => simd(
                #[inline(always)]
                || {
                    offsets
                        .iter_mut()
                        .zip(bytemuck::cast_slice::<_, u32>(steps))
                        .for_each(|(to, &at)| *to = offset(at as usize))
                },
            ),
            false => offsets
                .iter_mut()
                .zip(bytemuck::cast_slice::<_, u64>(steps))
                .for_each(|(to, &at)| *to = offset(at as usize)),
        }
        self.layout.runs(indices.clone(), |index, start, stride, count| {
            let at = index - indices.start;
            let (offsets, out) = (&offsets[at..at + count], &mut out[at * self.size..]);
            match self.size {
                1 => pick_run::<1>((self.bytes, start, stride), offsets, out),
                2 => pick_run::<2>((self.bytes, start, stride), offsets, out),
                4 => pick_run::<4>((self.bytes, start, stride), offsets, out),
                _ => pick_run::<8>((self.bytes, start, stride), offsets, out),
            }
        });
    }

    /// Reads the rows in which `wanted` starts: at least a block of it, or all.
    fn refill(&self, band: &mut Band, rows: &Layout, row: &Layout, wanted: Range<usize>) {
        let width = row.len();
        let first = wanted.start / width;
        let count = ((4 * BLOCK).div_ceil(width) + 1).next_multiple_of(BAND_ROWS);
        let last = (first + count).min(wanted.end.div_ceil(width));
        band.indices = first * width..last * width;
        let out = scratch_bytes(&mut band.words, band.indices.len() * self.size);
        rows.runs(first..last, |index, row_start, row_stride, height| {
            row.runs(0..width, |column, within, stride, count| {
                let from = (self.bytes, row_start.wrapping_add(within), [row_stride, stride]);
                let to = (&mut *out, (index - first) * width + column, [width as isize, 1]);
                match self.size {
                    1 => copy_matrix::<1>([height, count], from, to),
                    2 => copy_matrix::<2>([height, count], from, to),
                    4 => copy_matrix::<4>([height, count], from, to),
                    _ => copy_matrix::<8>([height, count], from, to),
                }
            });
        });
    }
}

/// The elements at some offsets from those of a run.
fn pick_run<const SIZE: usize>((bytes, start, stride): (&[u8], usize, isize), offsets: &[isize], out: &mut [u8]) {
    let (from, to) = (bytes.as_chunks::<SIZE>().0, out.as_chunks_mut::<SIZE>().0);
    // Taking whole rows gives runs of one offset.
    if offsets.len() >= SHORT_ROW && offsets[1..] == offsets[..offsets.len() - 1] {
        return copy_run(offsets.len(), (from, start.wrapping_add_signed(offsets[0]), stride), (to, 0, 1));
    }
    hot(|| {
        let mut position = start;
        for (to, &offset) in to.iter_mut().zip(offsets) {
            *to = from[position.wrapping_add_signed(offset)];
            position = position.wrapping_add_signed(stride);
        }
    });
}

/// Goes down the columns. Squares that lie transposed pass through registers, since rows whose stride is a power of
/// two would evict each other from the cache.
fn copy_matrix<const SIZE: usize>([height, width]: [usize; 2], from: Matrix<&[u8]>, to: Matrix<&mut [u8]>) {
    let at = |start: usize, strides: [isize; 2], row: usize, column: usize| {
        start.wrapping_add_signed(row as isize * strides[0] + column as isize * strides[1])
    };
    let (source, target) = (from.0.as_chunks::<SIZE>().0, to.0.as_chunks_mut::<SIZE>().0);
    let (squared_rows, squared_columns) =
        if from.2[0] == 1 { (height / SIDE * SIDE, width / SIDE * SIDE) } else { (0, 0) };
    for left in (0..squared_columns).step_by(SIDE) {
        for top in (0..squared_rows).step_by(SIDE) {
            let (from_start, to_start) = (at(from.1, from.2, top, left), at(to.1, to.2, top, left));
            hot(
                #[inline(always)]
                || turn_square((source, from_start, from.2[1]), (target, to_start, to.2[0])),
            );
        }
    }
    for column in 0..width {
        let top = if column < squared_columns { squared_rows } else { 0 };
        if top < height {
            let (from_start, to_start) = (at(from.1, from.2, top, column), at(to.1, to.2, top, column));
            copy_run(height - top, (source, from_start, from.2[0]), (target, to_start, to.2[0]));
        }
    }
}

/// Each side is its elements, the position of the square's first, and the step from one line of it to the next.
#[inline(always)]
fn turn_square<const SIZE: usize>(from: (&[[u8; SIZE]], usize, isize), to: (&mut [[u8; SIZE]], usize, isize)) {
    let mut square = [[[0; SIZE]; SIDE]; SIDE];
    for (column, values) in square.iter_mut().enumerate() {
        values.copy_from_slice(&from.0[from.1.wrapping_add_signed(column as isize * from.2)..][..SIDE]);
    }
    for row in 0..SIDE {
        let values = &mut to.0[to.1.wrapping_add_signed(row as isize * to.2)..][..SIDE];
        values.iter_mut().zip(&square).for_each(|(value, column)| *value = column[row]);
    }
}

fn copy_run<T: Copy>(count: usize, from: (&[T], usize, isize), to: (&mut [T], usize, isize)) {
    hot(move || match (from.2, to.2) {
        (1, 1) => to.0[to.1..][..count].copy_from_slice(&from.0[from.1..][..count]),
        (0, 1) => to.0[to.1..][..count].fill(from.0[from.1]),
        (-1, 1) => {
            let values = from.0[from.1 + 1 - count..=from.1].iter().rev();
            to.0[to.1..][..count].iter_mut().zip(values).for_each(|(target, value)| *target = *value);
        }
        _ => (0..count as isize).for_each(|step| {
            to.0[to.1.wrapping_add_signed(step * to.2)] = from.0[from.1.wrapping_add_signed(step * from.2)];
        }),
    })
}

/// Copies `count` elements of `size` bytes. Each side is its bytes, its first element's position and its stride.
pub(crate) fn copy_strided(size: usize, count: usize, from: (&[u8], usize, isize), to: (&mut [u8], usize, isize)) {
    fn copy<const SIZE: usize>(count: usize, from: (&[u8], usize, isize), to: (&mut [u8], usize, isize)) {
        copy_run(count, (from.0.as_chunks::<SIZE>().0, from.1, from.2), (to.0.as_chunks_mut::<SIZE>().0, to.1, to.2));
    }
    match size {
        1 => copy::<1>(count, from, to),
        2 => copy::<2>(count, from, to),
        4 => copy::<4>(count, from, to),
        _ => copy::<8>(count, from, to),
    }
}
