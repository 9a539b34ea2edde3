//! Matrix products, BLAS's vector operations and row normalisation.

use js_sys::Array;
use treefold::{DynArray, MatMulOperand};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::ContextHandle;
use crate::convert::{Options, Result, operand, set, switch, unknown};

/// Says where the matrices lie in `handle`.
pub fn placed<P>(handle: P, placement: &Options) -> MatMulOperand<P> {
    set!(
        switch!(MatMulOperand::new(handle), placement, "transposed" => transposed, "columnMajor" => column_major),
        placement.count("offset") => offset,
        placement.count("ld") => ld,
        placement.count("stride") => stride,
    )
}

pub fn required(options: &Options, name: &str) -> Result<DynArray> {
    options.array(name).ok_or_else(|| unknown(name))
}

/// A factor of a product, from its `array` and placement.
pub fn factor(options: &Options) -> Result<MatMulOperand<DynArray>> {
    Ok(placed(required(options, "array")?, options))
}

/// Applies the options `bias` and `activation` to a product.
macro_rules! with_steps {
    ($product:expr, $options:expr) => {{
        let product = set!($product, $options.get("bias").as_ref().map(operand) => bias);
        match $options.text("activation").as_deref() {
            Some("relu") => product.relu(),
            Some(name) => product.then(name.parse()?),
            None => product,
        }
    }};
}

#[wasm_bindgen]
impl ArrayHandle {
    pub fn matmul(&self, other: &ArrayHandle, options: &Options) -> Result<ArrayHandle> {
        let product = set!(self.0.matmul_with(&other.0), options.parsed("dtype")? => output);
        Ok(ArrayHandle(with_steps!(product, options).run()?))
    }

    pub fn normalize(&self, name: &str, options: &Options) -> Result<ArrayHandle> {
        let request = match name {
            "l2" => self.0.l2_normalize(),
            "rms" => self.0.rms_norm(),
            "layer" => self.0.layer_norm(),
            _ => return Err(unknown(name)),
        };
        let request = set!(
            request,
            options.number("epsilon") => epsilon,
            options.array("weight").as_ref() => weight,
            options.array("bias").as_ref() => bias,
        );
        Ok(ArrayHandle(request.run()?))
    }
}

#[wasm_bindgen]
impl ContextHandle {
    /// `c` has the placement and the `steps` of the output.
    pub fn gemm(
        &self,
        a: &Options,
        b: &Options,
        output: &mut ArrayHandle,
        c: &Options,
        options: &Options,
    ) -> Result<()> {
        let mut gemm = set!(
            with_steps!(self.0.gemm(factor(a)?, factor(b)?), options),
            options.count("batch") => batch,
            options.scalar("alpha") => alpha,
            options.scalar("beta") => beta,
        );
        if let Some(&[m, n, k]) = options.numbers("shape").as_deref() {
            gemm = gemm.shape(m as usize, n as usize, k as usize);
        }
        Ok(gemm.run(placed(output.view_mut(&c.list("steps").unwrap_or_default())?, c))?)
    }

    /// An operation that writes one array.
    pub fn update(&self, name: &str, inputs: &Options, output: &mut ArrayHandle, steps: &Array) -> Result<()> {
        let alpha = operand(&inputs.get("alpha").unwrap_or_default());
        let outcome = match name {
            "scal" => self.0.scal(alpha, output.view_mut(steps)?),
            "axpy" => self.0.axpy(alpha, &required(inputs, "x")?, output.view_mut(steps)?),
            "copy" => self.0.copy(&required(inputs, "x")?, output.view_mut(steps)?),
            "ger" => self.0.ger(alpha, &required(inputs, "x")?, &required(inputs, "y")?, output.view_mut(steps)?),
            _ => return Err(unknown(name)),
        };
        Ok(outcome?)
    }

    /// Rotates two arrays by the cosine and sine in `rotation`, or swaps them if it is empty.
    pub fn exchange(
        &self,
        x: &mut ArrayHandle,
        x_steps: &Array,
        y: &mut ArrayHandle,
        y_steps: &Array,
        rotation: Vec<JsValue>,
    ) -> Result<()> {
        let (x, y) = (x.view_mut(x_steps)?, y.view_mut(y_steps)?);
        match &rotation[..] {
            [cosine, sine] => Ok(self.0.rot(x, y, operand(cosine), operand(sine))?),
            _ => Ok(self.0.swap(x, y)?),
        }
    }
}
