//! A checked product as plain numbers: what the GPU kernels and the CPU twins both start from.

use std::ops::Range;

use crate::array::Layout;
use crate::{DType, Error, Result, Scalar};

/// The four axes of a product. `DEPTH` is the one that is summed over, BLAS's k.
pub(super) const BATCH: usize = 0;
pub(super) const ROWS: usize = 1;
pub(super) const COLUMNS: usize = 2;
pub(super) const DEPTH: usize = 3;

/// Where the elements of one operand lie. The stride is 0 along the axis that it lacks.
#[derive(Debug, Clone, Copy)]
pub(super) struct Matrices {
    pub(super) offset: usize,
    pub(super) strides: [isize; 4],
}

impl Matrices {
    /// `layout` has the three `axes` of the product.
    fn new(layout: &Layout, axes: [usize; 3]) -> Matrices {
        let mut strides = [0; 4];
        for (axis, (extent, stride)) in axes.into_iter().zip(layout.axes()) {
            strides[axis] = if extent > 1 { stride } else { 0 };
        }
        Matrices { offset: layout.offset, strides }
    }

    /// Row-major outputs, `pitch` elements from row to row.
    pub(super) fn dense(rows: usize, pitch: usize) -> Matrices {
        Matrices { offset: 0, strides: [(rows * pitch) as isize, pitch as isize, 1, 0] }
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
    pub(super) fn reach(&self, extents: &[usize; 4], axis: usize) -> usize {
        extents[axis].saturating_sub(1) * self.strides[axis].unsigned_abs()
    }

    /// The axis along which the elements lie farthest apart.
    pub(super) fn widest_axis(&self, extents: &[usize; 4]) -> usize {
        (0..4).max_by_key(|&axis| self.reach(extents, axis)).unwrap_or(BATCH)
    }

    /// From the lowest position of an element to just past the highest.
    pub(super) fn span(&self, extents: &[usize; 4]) -> Range<usize> {
        (0..4).fold(self.offset..self.offset + 1, |span, axis| match self.strides[axis] < 0 {
            true => span.start - self.reach(extents, axis)..span.end,
            false => span.start..span.end + self.reach(extents, axis),
        })
    }
}

/// The element types of a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Types {
    pub(super) factors: DType,
    pub(super) output: DType,
}

impl Types {
    pub(super) fn checked(a: DType, b: DType, output: DType) -> Result<Types> {
        if a != b {
            return Err(Error::Type(format!("the factors hold {a} and {b}; cast them to one type")));
        }
        if !a.is_float() && a.size() < 4 {
            return Err(Error::Type(format!("a product of {a} would overflow; cast the factors to 32 bits or more")));
        }
        let types = Types { factors: a, output };
        if output != a && output != types.sums() {
            return Err(Error::Type(format!("a product of {a} cannot go to an output of {output}")));
        }
        Ok(types)
    }

    /// The type in which products are added up.
    pub(super) fn sums(self) -> DType {
        if self.factors.size() == 2 { DType::F32 } else { self.factors }
    }

    /// The same factors with an output that can hold unfinished sums.
    pub(super) fn unrounded(self) -> Types {
        Types { output: self.sums(), ..self }
    }

    /// `alpha` or `beta` in the type of the sums. Integers wrap, as their products do.
    fn coefficient(self, name: &str, value: Scalar) -> Result<Scalar> {
        match value {
            Scalar::Float(number) if !self.factors.is_float() => match number as i64 {
                whole if whole as f64 == number => Ok(Scalar::Int(whole).cast_to(self.sums())),
                _ => Err(Error::Argument(format!(
                    "{name} is {value}, and a product of {} needs an integer",
                    self.factors
                ))),
            },
            _ => Ok(value.cast_to(self.sums())),
        }
    }
}

/// C = alpha × A × B + beta × C, for each matrix of a batch.
#[derive(Debug, Clone, Copy)]
pub(super) struct Product {
    pub(super) extents: [usize; 4],
    pub(super) a: Matrices,
    pub(super) b: Matrices,
    pub(super) c: Matrices,
    /// Whether `a` lies in the memory of the caller's B, and `b` in that of A.
    swapped: bool,
    pub(super) types: Types,
    pub(super) alpha: Scalar,
    pub(super) beta: Scalar,
}

impl Product {
    /// C = A × B. Each layout has the axes batch, rows and columns, and their extents agree.
    pub(super) fn new(types: Types, a: &Layout, b: &Layout, c: &Layout) -> Product {
        Product {
            extents: [c.shape[0], c.shape[1], c.shape[2], a.shape[2]],
            a: Matrices::new(a, [BATCH, ROWS, DEPTH]),
            b: Matrices::new(b, [BATCH, DEPTH, COLUMNS]),
            c: Matrices::new(c, [BATCH, ROWS, COLUMNS]),
            swapped: false,
            types,
            alpha: Scalar::Int(1),
            beta: Scalar::Int(0),
        }
    }

    pub(super) fn scaled(mut self, alpha: Scalar, beta: Scalar) -> Result<Product> {
        self.alpha = self.types.coefficient("alpha", alpha)?;
        self.beta = self.types.coefficient("beta", beta)?;
        // As in BLAS, the factors are then not read, and an infinite alpha has nothing to multiply.
        if self.alpha.to_f64() == 0.0 || self.extents[DEPTH] == 0 {
            (self.extents[DEPTH], self.alpha) = (0, Scalar::Int(0));
        }
        Ok(self)
    }

    pub(super) fn outputs(&self) -> usize {
        self.extents[..DEPTH].iter().product()
    }

    pub(super) fn operations(&self) -> u64 {
        (self.outputs() as u64).saturating_mul(self.extents[DEPTH] as u64).saturating_mul(2)
    }

    pub(super) fn reads_output(&self) -> bool {
        self.beta.to_f64() != 0.0
    }

    /// The memory of `a` and of `b`, from that of the caller's A and B.
    pub(super) fn factors<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.swapped { [b, a] } else { [a, b] }
    }

    /// The plain sums A × B, written to `c` in their own type.
    pub(super) fn sums_into(&self, c: Matrices) -> Product {
        Product { c, types: self.types.unrounded(), alpha: Scalar::Int(1), beta: Scalar::Int(0), ..*self }
    }

    /// The part within a range of one axis. A later range of depths adds to what the earlier ones left.
    #[inline(always)]
    pub(super) fn narrowed(mut self, axis: usize, range: Range<usize>) -> Product {
        for operand in [&mut self.a, &mut self.b, &mut self.c] {
            operand.offset = operand.step(axis, range.start);
        }
        if axis == DEPTH && range.start > 0 {
            self.beta = Scalar::Int(1);
        }
        self.extents[axis] = range.len();
        self
    }

    /// The same product in the form that kernels expect: C ascends in memory, by the least from column to column,
    /// and a vector is a row. Matrices of a batch that share a factor become one where their layout allows.
    pub(super) fn normalised(mut self) -> Product {
        for axis in [BATCH, ROWS, COLUMNS] {
            if self.c.strides[axis] < 0 {
                self.flip(axis);
            }
        }
        self.absorb_batch(ROWS);
        self.absorb_batch(COLUMNS);
        let [_, rows, columns, _] = self.extents;
        if rows > 1 && (columns == 1 || self.c.strides[ROWS] < self.c.strides[COLUMNS]) {
            self.transpose();
        }
        self
    }

    fn flip(&mut self, axis: usize) {
        for operand in [&mut self.a, &mut self.b, &mut self.c] {
            operand.offset = operand.step(axis, self.extents[axis] - 1);
            operand.strides[axis] = -operand.strides[axis];
        }
    }

    /// Makes the batch a continuation of `axis`, if it is one in every operand.
    fn absorb_batch(&mut self, axis: usize) {
        let extent = self.extents[axis];
        let shared = if axis == ROWS { self.b } else { self.a };
        let continues =
            |operand: &Matrices| operand.strides[axis].checked_mul(extent as isize) == Some(operand.strides[BATCH]);
        let fits =
            if extent == 1 { shared.strides[BATCH] == 0 } else { [self.a, self.b, self.c].iter().all(continues) };
        if self.extents[BATCH] == 1 || !fits {
            return;
        }
        if extent == 1 {
            [&mut self.a, &mut self.b, &mut self.c]
                .into_iter()
                .for_each(|operand| operand.strides[axis] = operand.strides[BATCH]);
        }
        self.extents[axis] *= std::mem::replace(&mut self.extents[BATCH], 1);
    }

    /// Cᵀ = Bᵀ × Aᵀ.
    fn transpose(&mut self) {
        std::mem::swap(&mut self.a, &mut self.b);
        [&mut self.a, &mut self.b, &mut self.c].into_iter().for_each(|operand| operand.strides.swap(ROWS, COLUMNS));
        self.extents.swap(ROWS, COLUMNS);
        self.swapped ^= true;
    }
}
