//! Where a program runs: areas of grids of several resolutions, and moving arrays between them.

use std::ops::Range;

use treefold::{Context, DynArray, Edge, Element, Result, Slice};

use crate::geo::area::Area;
use crate::geo::ground::Ground;

/// An area of the grid of which each pixel spans so many of the finest, across and down.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub area: Area,
    pub pixel: [usize; 2],
}

/// The pixels of an input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolution {
    /// Those of the finest grid, across and down, in one of its own.
    pub pixel: [usize; 2],
    /// Its width and height.
    pub size: [usize; 2],
}

/// What a program runs on.
pub(crate) struct Site<'a> {
    pub context: &'a Context,
    /// That of the finest grid, if the program is spatial.
    pub ground: Option<&'a Ground>,
    /// For each input.
    pub resolutions: &'a [Resolution],
    /// The pixels of the finest grid in one of the values.
    pub pixel: [usize; 2],
    /// Gives a frame of an input, as a masked array.
    pub read: &'a dyn Fn(usize, &Frame) -> Result<DynArray>,
}

impl Site<'_> {
    pub(super) fn ground(&self) -> &Ground {
        self.ground.expect("a spatial program gets the ground")
    }

    /// Arrays of a function of the centres of a frame's pixels. They are one column wide, or one row high, unless it
    /// `varies` across, or down.
    pub(super) fn tabulate<T: Element, const N: usize>(
        &self,
        frame: &Frame,
        varies: [bool; 2],
        function: impl Fn([f64; 2]) -> [T; N],
    ) -> Result<[DynArray; N]> {
        let centres = |axis: usize, range: &Range<i64>| -> Vec<f64> {
            let range = if varies[axis] { range.clone() } else { 0..1 };
            range.map(|index| (index as f64 + 0.5) * frame.pixel[axis] as f64).collect()
        };
        let (columns, rows) = (centres(0, &frame.area.columns), centres(1, &frame.area.rows));
        let mut tables = [(); N].map(|()| Vec::with_capacity(rows.len() * columns.len()));
        for position in rows.iter().flat_map(|&row| columns.iter().map(move |&column| [column, row])) {
            tables.iter_mut().zip(function(position)).for_each(|(table, value)| table.push(value));
        }
        let array = |table| self.context.array(table)?.into_dyn().reshape([rows.len(), columns.len()]);
        let arrays = tables.into_iter().map(array).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| arrays[index].clone()))
    }
}

impl Frame {
    /// The pixels that cover it on a grid whose own are a multiple of ours.
    pub(super) fn on(&self, pixel: [usize; 2]) -> Self {
        Self { area: self.area.scaled(self.pixel).covered_by(pixel), pixel }
    }

    /// Our pixels from the `values` of a frame that covers us, by repeating each.
    pub(super) fn repeating(&self, values: DynArray, coarse: &Self) -> Result<DynArray> {
        if coarse.pixel == self.pixel {
            return Ok(values);
        }
        let factors = [0, 1].map(|axis| coarse.pixel[axis] / self.pixel[axis]);
        let ([rows, columns], wanted) = (coarse.area.shape(), self.area.within(&coarse.area.scaled(factors)));
        let [(down, wanted_rows), (across, wanted_columns)] = [0, 1].map(|axis| {
            // A pixel that is larger than the frame is repeated only as often as the frame could show it.
            let (factor, len) = (factors[1 - axis], wanted[axis].len());
            let start = wanted[axis].start.saturating_sub(factor.saturating_sub(len));
            (factor.min(len), start..start + len)
        });
        let wide = values.unsqueeze(2)?.broadcast_to([rows, columns, across])?.reshape([rows, columns * across])?;
        let (width, wide) = (wanted_columns.len(), part_of(&wide, [0..rows, wanted_columns])?);
        let tall = wide.unsqueeze(1)?.broadcast_to([rows, down, width])?.reshape([rows * down, width])?;
        part_of(&tall, [wanted_rows, 0..width])
    }
}

/// A view of some rows and columns.
pub(crate) fn part_of(array: &DynArray, ranges: [Range<usize>; 2]) -> Result<DynArray> {
    array.slice(ranges.map(|range| Slice::range(Some(range.start as isize), Some(range.end as isize), 1)))
}

/// The `values` of the area `inner`, with none in the rest of `outer`.
pub(super) fn padded(values: DynArray, inner: &Area, outer: &Area) -> Result<DynArray> {
    if inner == outer {
        return Ok(values);
    }
    let ([rows, columns], [height, width]) = (inner.within(outer), outer.shape());
    let widths = [[rows.start, height - rows.end], [columns.start, width - columns.end]];
    values.unmasked().pad(&widths, Edge::Constant)?.with_mask(values.has_value()?.pad(&widths, Edge::Constant)?)
}
