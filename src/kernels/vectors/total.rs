//! The calls that reduce vectors and matrices to one number.

use crate::kernels::reduce::exact::Terms;
use crate::kernels::reduce::operators::norm::{magnitudes, norm};
use crate::kernels::reduce::operators::position::{argmax, argmin};
use crate::kernels::reduce::operators::sum::sum;
use crate::kernels::reduce::{ExactForm, Options, Reducing, Reduction, request};
use crate::names::names;
use crate::numeric::{Lane, Statistic};
use crate::{Array, DType, DynArray, Element, Error, ReductionOp, Request, Result, Scalar};

/// A norm of a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of all squares.
    Frobenius,
    /// The greatest sum of magnitudes in a column.
    One,
    /// The greatest sum of magnitudes in a row.
    Infinity,
}

names!(MatrixNorm, Argument, "matrix norm" { Frobenius = "frobenius", One = "one", Infinity = "infinity" });

macro_rules! totals {
    (other: $other:ty, sum: $sum:ty, norm: $norm:ty, index: $index:ty, $as_array:expr) => {
        /// `Σ x[i] × y[i]` over all elements of two arrays of one shape. A total of integers is exact, or an error.
        ///
        /// ```
        /// use treefold::{Context, Device, Wait};
        ///
        /// let ctx = Context::new(Device::Auto).wait()?;
        /// let x = ctx.array(&[1e8f32, 3.0, -1e8])?;
        /// assert_eq!(x.dot(&ctx.array(&[1.0, 0.5, 1.0])?).exact().wait()?, 1.5);
        /// # Ok::<(), treefold::Error>(())
        /// ```
        pub fn dot(&self, other: $other) -> $sum {
            let other = AsRef::<DynArray>::as_ref(&other).snapshot();
            request(self, 0.0, move |x, options| dot(x, &other, options), $as_array)
        }

        /// `Σ |x[i]|` over all elements. A total of integers is exact, or an error.
        pub fn asum(&self) -> $sum {
            request(self, 0.0, asum, $as_array)
        }

        /// `√(Σ x[i]²)` over all elements, free of overflow and underflow, for every type on every GPU.
        pub fn nrm2(&self) -> $norm {
            self.norm(2.0)
        }

        /// A norm of an array of two axes.
        pub fn matrix_norm(&self, norm: MatrixNorm) -> $norm {
            request(self, 0.0, move |matrix, options| norm.of(matrix, options), $as_array)
        }

        /// The row-major index, from 0, of the first element of greatest magnitude, or of the first NaN.
        pub fn iamax(&self) -> $index {
            request(self, 0.0, |x, options| argmax(&magnitudes(x)?, options), $as_array)
        }

        /// The row-major index, from 0, of the first element of least magnitude, or of the first NaN.
        pub fn iamin(&self) -> $index {
            request(self, 0.0, |x, options| argmin(&magnitudes(x)?, options), $as_array)
        }
    };
}

impl DynArray {
    totals!(
        other: impl AsRef<DynArray>,
        sum: Request<Scalar, Reducing<DynArray>>,
        norm: Request<f64, Reducing<DynArray>>,
        index: Request<u64, Reducing<DynArray>>,
        Ok
    );
}

impl<T: Element> Array<T> {
    totals!(
        other: &Array<T>,
        sum: Request<T::Wide, Reducing<Array<T::Total>>>,
        norm: Request<f64, Reducing<Array<<T::Total as Element>::Real>>>,
        index: Request<u64, Reducing<Array<i64>>>,
        DynArray::typed
    );
}

fn dot(x: &DynArray, y: &DynArray, options: Options) -> Result<Reduction> {
    x.check_context(&[y])?;
    if x.shape() != y.shape() {
        return Err(Error::Shape(format!("a dot product needs one shape, not {:?} and {:?}", x.shape(), y.shape())));
    }
    let dtype = x.dtype().promote(y.dtype());
    let arrays = vec![x.cast_to(dtype)?, y.cast_to(dtype)?];
    let products = arrays[0].cast_to(dtype.total())? * arrays[1].cast_to(dtype.total())?;
    products.check()?;
    let exact = Some(ExactForm { arrays, terms: Terms::Products, statistic: Statistic::Sum });
    Ok(Reduction { is_inexact: true, exact, ..sum(&products, options)? })
}

fn asum(x: &DynArray, options: Options) -> Result<Reduction> {
    Ok(sum(&magnitudes(x)?, options)?.giving(x.dtype().total()))
}

impl MatrixNorm {
    /// The vector norm that equals it.
    fn of(self, matrix: &DynArray, options: Options) -> Result<Reduction> {
        if matrix.ndim() != 2 {
            return Err(Error::Shape(format!("a matrix norm needs 2 axes, not the shape {:?}", matrix.shape())));
        }
        let axis = match self {
            MatrixNorm::Frobenius => return norm(matrix, Options { parameter: 2.0, ..options }),
            MatrixNorm::One => 0,
            MatrixNorm::Infinity => 1,
        };
        // Sums of narrower integers cannot wrap. Rounding keeps their order, so the greatest of exact sums is exact.
        let (addends, op) = match matrix.dtype().lane() {
            Lane::U32 | Lane::I32 => (magnitudes(matrix)?, ReductionOp::Sum),
            Lane::F32 => (
                matrix.cast_to(if options.exact && options.for_host { DType::F64 } else { DType::F32 })?,
                ReductionOp::Norm,
            ),
            _ => (matrix.clone(), ReductionOp::Norm),
        };
        let along = if options.skip_nan { addends.along([axis]).skip_nan() } else { addends.along([axis]) };
        let sums = if options.exact { along.exact() } else { along }.apply(op, 1.0)?;
        norm(&sums, Options { parameter: f64::INFINITY, ..options })
    }
}
