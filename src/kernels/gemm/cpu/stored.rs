//! A product of stored factors as plain numbers, which cost nothing to copy and to cut.

use std::ops::Range;

use crate::array::Layout;
use crate::exec::Region;
use crate::kernels::gemm::product::{AXES, BATCH, COLUMNS, DEPTH, Product, ROWS, start_of_round};
use crate::{DType, Scalar};

/// Where the elements of one operand lie. The stride is 0 along the axis that it lacks.
#[derive(Debug, Clone, Copy)]
pub(super) struct Matrices {
    pub(super) offset: usize,
    pub(super) strides: [isize; 4],
}

impl Matrices {
    /// One round of a layout that starts with these three axes of the product.
    fn new(layout: &Layout, axes: [usize; 3], round: usize) -> Matrices {
        let mut strides = [0; 4];
        axes.into_iter().zip(&layout.strides).for_each(|(axis, &stride)| strides[axis] = stride);
        Matrices { offset: start_of_round(layout, round), strides }
    }

    /// The position of the element `steps` along an axis from the first.
    #[inline(always)]
    pub(super) fn step(&self, axis: usize, steps: usize) -> usize {
        self.offset.wrapping_add_signed(steps as isize * self.strides[axis])
    }

    #[inline(always)]
    pub(super) fn position(&self, index: [usize; 4]) -> usize {
        let distance = (0..4).map(|axis| index[axis] as isize * self.strides[axis]).sum();
        self.offset.wrapping_add_signed(distance)
    }

    /// The distance between the first and the last element along an axis.
    fn reach(&self, extents: &[usize; 4], axis: usize) -> usize {
        extents[axis].saturating_sub(1) * self.strides[axis].unsigned_abs()
    }

    /// The axis along which the elements lie farthest apart.
    pub(super) fn widest_axis(&self, extents: &[usize; 4]) -> usize {
        (0..4).max_by_key(|&axis| self.reach(extents, axis)).unwrap_or(BATCH)
    }

    /// From the lowest position of an element to just past the highest.
    #[cfg(all(feature = "cpu-gemm", not(target_arch = "wasm32")))]
    pub(super) fn span(&self, extents: &[usize; 4]) -> Range<usize> {
        (0..4).fold(self.offset..self.offset + 1, |span, axis| match self.strides[axis] < 0 {
            true => span.start - self.reach(extents, axis)..span.end,
            false => span.start..span.end + self.reach(extents, axis),
        })
    }
}

/// C = alpha × A × B + beta × C, for each matrix of a batch.
#[derive(Debug, Clone, Copy)]
pub(super) struct StoredProduct {
    pub(super) extents: [usize; 4],
    pub(super) a: Matrices,
    pub(super) b: Matrices,
    pub(super) c: Matrices,
    /// That of all three.
    pub(super) dtype: DType,
    pub(super) alpha: Scalar,
    pub(super) beta: Scalar,
}

impl StoredProduct {
    /// One round of a product whose factors only load.
    pub(super) fn new(product: &Product, round: usize, [alpha, beta]: [Scalar; 2]) -> StoredProduct {
        let [a, b] = [0, 1].map(|factor| Matrices::new(&product.factors[factor].inputs[0].layout, AXES[factor], round));
        let c = Matrices::new(&product.sink.view, AXES[2], round);
        StoredProduct { extents: product.extents, a, b, c, dtype: product.types().sums(), alpha, beta }
    }

    pub(super) fn reads_output(&self) -> bool {
        self.beta.to_f64() != 0.0
    }

    /// The plain sums A × B, in row-major order in memory of their own.
    pub(super) fn sums(self) -> StoredProduct {
        let (rows, columns) = (self.extents[ROWS] as isize, self.extents[COLUMNS] as isize);
        let c = Matrices { offset: 0, strides: [rows * columns, columns, 1, 0] };
        StoredProduct { c, alpha: Scalar::Int(1), beta: Scalar::Int(0), ..self }
    }

    /// The part within a range of one axis. A later range of depths adds to what the earlier ones left.
    pub(super) fn narrowed(mut self, axis: usize, range: Range<usize>) -> StoredProduct {
        for operand in [&mut self.a, &mut self.b, &mut self.c] {
            operand.offset = operand.step(axis, range.start);
        }
        if axis == DEPTH && range.start > 0 {
            self.beta = Scalar::Int(1);
        }
        self.extents[axis] = range.len();
        self
    }

    pub(super) fn within(self, region: &Region) -> StoredProduct {
        region.0.iter().enumerate().fold(self, |part, (axis, range)| part.narrowed(axis, range.clone()))
    }
}
