//! The reductions along axes that can be named at run time.

use super::Along;
use crate::names::names;
use crate::{DynArray, Result};

/// A reduction along axes, chosen at run time. [`Along`] also has a method for each.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let x = ctx.array(&[1.0f32, 3.0, 10.0, 30.0])?.reshape([2, 2])?;
/// let variances = x.along([1]).apply("variance".parse()?, 1.0)?;
/// assert_eq!(variances.typed::<f32>()?.to_vec().wait()?, [2.0, 200.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AxisOp {
    /// [`Along::sum`]
    Sum,
    /// [`Along::product`]
    Product,
    /// [`Along::min`]
    Min,
    /// [`Along::max`]
    Max,
    /// [`Along::argmin`]
    ArgMin,
    /// [`Along::argmax`]
    ArgMax,
    /// [`Along::all`]
    All,
    /// [`Along::any`]
    Any,
    /// [`Along::mean`]
    Mean,
    /// [`Along::variance`]; the parameter is `ddof`.
    Variance,
    /// [`Along::std`]; the parameter is `ddof`.
    Std,
    /// [`Along::norm`]; the parameter is `p`.
    Norm,
}

names!(AxisOp, Argument, "reduction" {
    Sum = "sum",
    Product = "product",
    Min = "min",
    Max = "max",
    ArgMin = "argmin",
    ArgMax = "argmax",
    All = "all",
    Any = "any",
    Mean = "mean",
    Variance = "variance",
    Std = "std",
    Norm = "norm",
});

impl<A: AsRef<DynArray>> Along<A> {
    /// The reduction that `op` names. `parameter` is the `ddof` of a variance or std and the `p` of a norm; the others
    /// ignore it.
    pub fn apply(&self, op: AxisOp, parameter: f64) -> Result<DynArray> {
        let along = self.with(self.array.as_ref().clone());
        match op {
            AxisOp::Sum => along.sum(),
            AxisOp::Product => along.product(),
            AxisOp::Min => along.min(),
            AxisOp::Max => along.max(),
            AxisOp::ArgMin => along.argmin(),
            AxisOp::ArgMax => along.argmax(),
            AxisOp::All => along.all(),
            AxisOp::Any => along.any(),
            AxisOp::Mean => along.mean(),
            AxisOp::Variance => along.variance(ddof(parameter)?),
            AxisOp::Std => along.std(ddof(parameter)?),
            AxisOp::Norm => along.norm(parameter),
        }
    }
}

fn ddof(parameter: f64) -> Result<u64> {
    match parameter as u64 {
        whole if whole as f64 == parameter => Ok(whole),
        _ => Err(super::wrong_ddof(parameter.into())),
    }
}
