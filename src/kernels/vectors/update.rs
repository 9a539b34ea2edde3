//! BLAS's operations that write vectors and matrices, in place, on the element-wise kernel.

use crate::array::Value;
use crate::numeric::Lane;
use crate::{Context, DType, DynArray, DynViewMut, Error, Operand, Result};

/// An output is `&mut array` or a [mutable view](DynArray::view_mut), and is written in place unless something shares its
/// storage. The operands of a call have one shape and one type; `f16` and `bf16` are computed in `f32`.
///
/// A coefficient is a number, or an array of one element such as [`Request::to_array`](crate::Request::to_array) gives.
/// Every argument is checked before anything is written.
impl Context {
    /// `y ← alpha × x + y`. As in BLAS, an `alpha` of 0 leaves `y` as it is, whatever `x` holds.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Auto).wait()?;
    /// let x = ctx.array(&[1.0f32, 2.0])?;
    /// let mut y = ctx.full([4], 1.0f32)?;
    /// ctx.axpy(10.0, &x, y.view_mut().vector(2, 0, 2)?)?;
    /// assert_eq!(y.to_vec().wait()?, [11.0, 1.0, 21.0, 1.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn axpy<'a>(
        &self,
        alpha: impl Into<Operand>,
        x: impl AsRef<DynArray>,
        y: impl Into<DynViewMut<'a>>,
    ) -> Result<()> {
        axpy(self, alpha.into(), x.as_ref(), y.into())
    }

    /// `x ← alpha × x`
    pub fn scal<'a>(&self, alpha: impl Into<Operand>, x: impl Into<DynViewMut<'a>>) -> Result<()> {
        scal(self, alpha.into(), x.into())
    }

    /// `y ← x`, bit for bit.
    pub fn copy<'a>(&self, x: impl AsRef<DynArray>, y: impl Into<DynViewMut<'a>>) -> Result<()> {
        let (x, y) = (x.as_ref(), y.into());
        check_operand(self, x, y.shape(), &y).and_then(|()| y.assign(x))
    }

    /// Exchanges the elements of `x` and `y`, bit for bit.
    pub fn swap<'a, 'b>(&self, x: impl Into<DynViewMut<'a>>, y: impl Into<DynViewMut<'b>>) -> Result<()> {
        swap(self, x.into(), y.into())
    }

    /// The plane rotation `x, y ← c × x + s × y, c × y - s × x`.
    pub fn rot<'a, 'b>(
        &self,
        x: impl Into<DynViewMut<'a>>,
        y: impl Into<DynViewMut<'b>>,
        c: impl Into<Operand>,
        s: impl Into<Operand>,
    ) -> Result<()> {
        rot(self, x.into(), y.into(), c.into(), s.into())
    }

    /// `a ← alpha × x yᵀ + a`, for vectors of `m` and `n` elements and an `m × n` matrix. An `alpha` of 0 leaves `a`.
    pub fn ger<'a>(
        &self,
        alpha: impl Into<Operand>,
        x: impl AsRef<DynArray>,
        y: impl AsRef<DynArray>,
        a: impl Into<DynViewMut<'a>>,
    ) -> Result<()> {
        ger(self, alpha.into(), x.as_ref(), y.as_ref(), a.into())
    }
}

fn axpy(context: &Context, alpha: Operand, x: &DynArray, y: DynViewMut<'_>) -> Result<()> {
    check_operand(context, x, y.shape(), &y)?;
    let alpha = coefficient(context, "alpha", alpha, y.dtype())?;
    add_unless_zero(y, &alpha, &times(&alpha, x)?)
}

fn scal(context: &Context, alpha: Operand, x: DynViewMut<'_>) -> Result<()> {
    check_output(context, &x)?;
    let alpha = coefficient(context, "alpha", alpha, x.dtype())?;
    x.update(|old| times(&alpha, old))
}

fn swap(context: &Context, mut x: DynViewMut<'_>, mut y: DynViewMut<'_>) -> Result<()> {
    let old_x = saved(context, &mut x, &y)?;
    x.assign(y.elements()?)?;
    y.assign(old_x)
}

fn rot(context: &Context, mut x: DynViewMut<'_>, mut y: DynViewMut<'_>, c: Operand, s: Operand) -> Result<()> {
    let (c, s) = (coefficient(context, "c", c, x.dtype())?, coefficient(context, "s", s, x.dtype())?);
    let old_x = saved(context, &mut x, &y)?;
    let old_y = y.elements()?;
    x.update(|x| Ok(times(&c, x)? + times(&s, &old_y)?))?;
    drop(old_y);
    y.update(|y| Ok(times(&c, y)? - times(&s, &old_x)?))
}

fn ger(context: &Context, alpha: Operand, x: &DynArray, y: &DynArray, a: DynViewMut<'_>) -> Result<()> {
    let &[rows, columns] = a.shape() else {
        return Err(Error::Shape(format!("a rank-one update needs a matrix, not the shape {:?}", a.shape())));
    };
    check_operand(context, x, &[rows], &a)?;
    check_operand(context, y, &[columns], &a)?;
    let alpha = coefficient(context, "alpha", alpha, a.dtype())?;
    add_unless_zero(a, &alpha, &(times(&alpha, y)? * x.unsqueeze(1)?))
}

/// The type that arithmetic on these elements is done in.
fn working_type(dtype: DType) -> DType {
    if dtype.lane() == Lane::F32 { DType::F32 } else { dtype }
}

fn times(coefficient: &Operand, array: &DynArray) -> Result<DynArray> {
    crate::BinaryOp::Multiply.apply(coefficient.clone(), array.cast_to(working_type(array.dtype()))?)
}

fn add_unless_zero(output: DynViewMut<'_>, alpha: &Operand, term: &DynArray) -> Result<()> {
    match &alpha.0 {
        Value::Scalar(alpha) if alpha.to_f64() == 0.0 => Ok(()),
        Value::Scalar(_) => output.update(|old| Ok(term + old)),
        Value::Array(alpha) => output.update(|old| alpha.select(term + old, old)),
    }
}

/// A coefficient for elements of `dtype`, as a scalar or an array with no axes.
fn coefficient(context: &Context, name: &str, value: Operand, dtype: DType) -> Result<Operand> {
    if dtype == DType::Bool {
        return Err(Error::Type("this operation needs numbers, not bool".into()));
    }
    let array = match value.0 {
        Value::Scalar(value) => return working_type(dtype).admit(value).map(Operand::from),
        Value::Array(array) => array,
    };
    array.check()?;
    if !array.context().is(context) {
        return Err(Error::ContextMismatch);
    }
    if array.len() != 1 {
        return Err(Error::Shape(format!("{name} is one number, not an array of shape {:?}", array.shape())));
    }
    if !array.dtype().is_assignable_to(dtype) {
        return Err(Error::Type(format!("{name} of {} does not suit elements of {dtype}", array.dtype())));
    }
    Ok(array.reshape([])?.cast_to(working_type(dtype))?.into())
}

fn check_output(context: &Context, output: &DynViewMut<'_>) -> Result<()> {
    output.array().check()?;
    if output.array().context().is(context) { Ok(()) } else { Err(Error::ContextMismatch) }
}

/// Checks an operand that must have `shape`, and the output that it goes with.
fn check_operand(context: &Context, operand: &DynArray, shape: &[usize], output: &DynViewMut<'_>) -> Result<()> {
    check_output(context, output)?;
    operand.check()?;
    operand.check_context(&[output.array()])?;
    if operand.shape() != shape {
        let (given, written) = (operand.shape(), output.shape());
        return Err(Error::Shape(format!(
            "an output of shape {written:?} needs an operand of {shape:?}, not {given:?}"
        )));
    }
    if operand.dtype() != output.dtype() {
        return Err(Error::Type(format!("the operands hold {} and {}", operand.dtype(), output.dtype())));
    }
    Ok(())
}

/// A copy of `x`, once it is certain to go with `y`.
fn saved(context: &Context, x: &mut DynViewMut<'_>, y: &DynViewMut<'_>) -> Result<DynArray> {
    let x = x.elements()?;
    check_operand(context, &x, y.shape(), y).and_then(|()| x.copy())
}
