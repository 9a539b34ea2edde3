//! A checked product: what the GPU kernels and the CPU twins both start from.

use super::sink::Sink;
use crate::array::{Layout, Program};
use crate::exec::Region;
use crate::{DType, Error, Result, Scalar};

/// The four axes of a product. `DEPTH` is the one that is summed over, BLAS's k.
pub(super) const BATCH: usize = 0;
pub(super) const ROWS: usize = 1;
pub(super) const COLUMNS: usize = 2;
pub(super) const DEPTH: usize = 3;
/// The first three axes of the layouts of A, of B and of C.
pub(super) const AXES: [[usize; 3]; 3] = [[BATCH, ROWS, DEPTH], [BATCH, COLUMNS, DEPTH], [BATCH, ROWS, COLUMNS]];
/// The side of the largest tile.
const TILE_SIDE: usize = 128;

/// The element types of a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Types {
    /// Their common type: `i32` for bytes, and `f32` for floats of two types. Each is loaded in its own.
    pub(super) factors: DType,
    pub(super) output: DType,
}

impl Types {
    /// The output has the common type of the factors unless it is given.
    pub(super) fn checked(a: DType, b: DType, output: Option<DType>) -> Result<Types> {
        let is_byte = |dtype: DType| matches!(dtype, DType::U8 | DType::I8);
        let is_narrow_float = |dtype: DType| dtype.is_float() && dtype.size() <= 4;
        let factors = match a == b {
            _ if is_byte(a) && is_byte(b) => DType::I32,
            true if a.is_float() || a.size() >= 4 => a,
            true => {
                return Err(Error::Type(format!(
                    "a product of {a} would overflow; cast the factors to 32 bits or more"
                )));
            }
            false if is_narrow_float(a) && is_narrow_float(b) => DType::F32,
            false => return Err(Error::Type(format!("the factors hold {a} and {b}; cast them to one type"))),
        };
        let output = output.unwrap_or(factors);
        if output != factors && !(is_narrow_float(output) && (is_narrow_float(a) || is_byte(a))) {
            return Err(Error::Type(format!("a product of {a} cannot go to an output of {output}")));
        }
        Ok(Types { factors, output })
    }

    /// The type in which products are added up.
    pub(super) fn sums(self) -> DType {
        if self.factors.size() == 2 { DType::F32 } else { self.factors }
    }

    /// The type in which the sink computes.
    pub(super) fn finishing(self) -> DType {
        if self.output.size() <= 4 && self.output.is_float() { DType::F32 } else { self.sums() }
    }

    /// The same factors with an output that can hold unfinished sums.
    pub(super) fn unrounded(self) -> Types {
        Types { output: self.sums(), ..self }
    }

    /// `alpha` or `beta` in the finishing type. Integers wrap, as their products do.
    pub(super) fn coefficient(self, name: &str, value: Scalar) -> Result<Scalar> {
        match value {
            Scalar::Float(number) if !self.output.is_float() => match number as i64 {
                whole if whole as f64 == number => Ok(Scalar::Int(whole).cast_to(self.sums())),
                _ => Err(Error::Argument(format!(
                    "{name} is {value}, and a product of {} needs an integer",
                    self.output
                ))),
            },
            _ => Ok(value.cast_to(self.finishing())),
        }
    }
}

/// The sums of A × B for each matrix of a batch, and where they go.
///
/// Every layout starts with its three [`AXES`]. One stride may not lead through a batch of several axes. The others
/// then follow, and each of their elements is a round: a product of its own.
#[derive(Clone)]
pub(super) struct Product {
    pub(super) extents: [usize; 4],
    pub(super) factors: [Program; 2],
    pub(super) sink: Sink,
}

impl Product {
    /// The last two axes of each layout are a matrix, and those before them broadcast to the batch of the sink. No
    /// extent is 0.
    pub(super) fn new(factors: [Program; 2], sink: Sink, depth: usize) -> Product {
        let mut batch = sink.view.shape.clone();
        let matrix = batch.split_off(batch.len() - 2);
        let mut product = Product { extents: [1, matrix[0], matrix[1], depth], factors, sink };
        let mut batches = Vec::new();
        product.each_layout(&mut |_, layout| {
            let mut strides = vec![0; batch.len()];
            for (stride, (extent, own)) in strides.iter_mut().rev().zip(layout.axes().rev().skip(2)) {
                *stride = if extent == 1 { 0 } else { own };
            }
            batches.push(Layout { shape: batch.clone(), strides, offset: 0 });
        });
        Layout::collapse(&mut batches);
        let longest = (0..batches[0].shape.len()).max_by_key(|&axis| batches[0].shape[axis]).unwrap_or(0);
        product.extents[BATCH] = batches[0].shape[longest];

        let mut batches = batches.into_iter();
        product.each_layout(&mut |axes, layout| {
            let Some(Layout { mut shape, mut strides, .. }) = batches.next() else { return };
            shape.swap(0, longest);
            strides.swap(0, longest);
            let last = layout.shape.len() - 1;
            let matrix = if axes[1] == COLUMNS { [last, last - 1] } else { [last - 1, last] };
            for (place, axis) in (1..).zip(matrix) {
                shape.insert(place, layout.shape[axis]);
                strides.insert(place, layout.strides[axis]);
            }
            // A stride that is never taken must not decide how an operand is read.
            strides.iter_mut().zip(&shape).filter(|(_, extent)| **extent == 1).for_each(|(stride, _)| *stride = 0);
            (layout.shape, layout.strides) = (shape, strides);
        });
        product
    }

    /// Visits the layout of every input and of the output, with its axes.
    fn each_layout(&mut self, visit: &mut dyn FnMut([usize; 3], &mut Layout)) {
        let [a, b] = &mut self.factors;
        for (axes, program) in AXES.into_iter().zip([a, b, &mut self.sink.program]) {
            program.inputs.iter_mut().for_each(|input| visit(axes, &mut input.layout));
        }
        visit(AXES[2], &mut self.sink.view);
    }

    /// Visits the layouts that have an axis, with its place in them.
    fn each_along(&mut self, axis: usize, visit: &dyn Fn(&mut Layout, usize)) {
        self.each_layout(&mut |axes, layout| {
            axes.iter().position(|&own| own == axis).into_iter().for_each(|place| visit(layout, place));
        });
    }

    pub(super) fn types(&self) -> Types {
        self.sink.types
    }

    pub(super) fn rounds(&self) -> usize {
        self.sink.view.shape[3..].iter().product()
    }

    /// A region of one round. A later range of depths adds to what the earlier ones left, so it needs a sink that
    /// [can do that](Sink::scale).
    pub(super) fn within(&self, round: usize, region: &Region) -> Product {
        let mut part = self.clone();
        part.each_layout(&mut |_, layout| {
            layout.offset = start_of_round(layout, round);
            layout.shape.truncate(3);
            layout.strides.truncate(3);
        });
        for (axis, range) in region.0.iter().enumerate() {
            part.each_along(axis, &|layout, place| layout.narrow(place, range.clone()));
            part.extents[axis] = range.len();
        }
        if let Some([alpha, _]) = part.sink.scale.filter(|_| region.0[DEPTH].start > 0) {
            part.sink = Sink::scaled(part.types(), part.sink.view, [alpha, Scalar::Int(1)]);
        }
        part
    }

    /// The same sums, written as they are to `view`.
    pub(super) fn sums_into(&self, view: Layout) -> Product {
        Product {
            extents: self.extents,
            factors: self.factors.clone(),
            sink: Sink::plain(self.types().unrounded(), view),
        }
    }

    /// The same product in the form that kernels expect: C ascends in memory, by the least from column to column,
    /// and a vector is a row. Matrices of a batch that share a factor become one where their layout allows.
    pub(super) fn normalised(mut self) -> Product {
        for axis in [BATCH, ROWS, COLUMNS] {
            if self.sink.view.strides[axis] < 0 {
                self.each_along(axis, &|layout, place| layout.flip(place));
            }
        }
        self.absorb_batch(ROWS);
        self.absorb_batch(COLUMNS);
        let ([_, rows, columns, _], strides) = (self.extents, &self.sink.view.strides);
        if rows > 1 && (columns == 1 || strides[ROWS] < strides[COLUMNS]) {
            self.transpose();
        }
        self
    }

    /// Makes the batch a continuation of `axis`, if it is one in every operand.
    fn absorb_batch(&mut self, axis: usize) {
        let (batch, extent) = (self.extents[BATCH], self.extents[axis]);
        let mut continues = batch > 1;
        self.each_layout(&mut |axes, layout| {
            continues &= match axes.iter().position(|&own| own == axis) {
                Some(place) => {
                    extent == 1 || layout.strides[place].checked_mul(extent as isize) == Some(layout.strides[BATCH])
                }
                None => layout.strides[BATCH] == 0,
            }
        });
        if !continues {
            return;
        }
        self.each_along(axis, &|layout, place| {
            layout.shape[place] *= batch;
            layout.strides[place] = layout.strides[if extent == 1 { BATCH } else { place }];
        });
        self.each_layout(&mut |_, layout| (layout.shape[BATCH], layout.strides[BATCH]) = (1, 0));
        (self.extents[BATCH], self.extents[axis]) = (1, batch * extent);
    }

    /// Cᵀ = Bᵀ × Aᵀ.
    fn transpose(&mut self) {
        self.factors.swap(0, 1);
        self.extents.swap(ROWS, COLUMNS);
        self.each_layout(&mut |axes, layout| {
            if axes == AXES[2] {
                layout.shape.swap(ROWS, COLUMNS);
                layout.strides.swap(ROWS, COLUMNS);
            }
        });
    }
}

/// The position of the first element of a round.
pub(super) fn start_of_round(layout: &Layout, mut round: usize) -> usize {
    (3..layout.shape.len()).fold(layout.offset, |position, axis| {
        let coordinate = round % layout.shape[axis];
        round /= layout.shape[axis];
        position.wrapping_add_signed(coordinate as isize * layout.strides[axis])
    })
}

pub(super) fn outputs(extents: &[usize; 4]) -> usize {
    extents[..DEPTH].iter().product()
}

pub(super) fn operations(outputs: usize, depth: usize) -> u64 {
    (outputs as u64).saturating_mul(depth as u64).saturating_mul(2)
}

/// Matrices of a batch share nothing, so they are parted first.
pub(super) fn longest_output_axis(extents: &[usize; 4]) -> usize {
    match *extents {
        [batch, ..] if batch > 1 => BATCH,
        [_, rows, columns, _] if rows >= columns => ROWS,
        _ => COLUMNS,
    }
}

/// For the cutter: about half of an axis, in whole tiles if it is long and in whole quads if it is short.
pub(super) fn half_of(extents: &[usize; 4], axis: usize) -> (usize, usize) {
    let alignment = [TILE_SIDE, 4].into_iter().find(|&alignment| extents[axis] > alignment).unwrap_or(1);
    (axis, (extents[axis] / 2).next_multiple_of(alignment))
}
