//! Operators that a user writes in WGSL. Like the exports of `interop.rs`, these go to `interop.wasm`.

use js_sys::Array;
use treefold::{WgslFunction, WgslReduction};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::ContextHandle;
use crate::convert::{Options, Result, operand};
use crate::job::{Job, job_of};
use crate::reduce::deliver;

#[wasm_bindgen]
pub struct WgslFunctionHandle(WgslFunction);

#[wasm_bindgen]
pub struct WgslReductionHandle(pub(crate) WgslReduction);

#[wasm_bindgen(js_name = interopWgslFunction)]
pub fn function(context: &ContextHandle, text: &str, name: &str) -> Job {
    job_of(context.0.wgsl_function(text, name), |function| WgslFunctionHandle(function).into())
}

#[wasm_bindgen(js_name = interopWgslReduction)]
pub fn reduction(context: &ContextHandle, text: &str) -> Job {
    job_of(context.0.wgsl_reduction(text), |reduction| WgslReductionHandle(reduction).into())
}

#[wasm_bindgen(js_name = interopApply)]
pub fn apply(function: &WgslFunctionHandle, operands: &Array) -> Result<ArrayHandle> {
    Ok(ArrayHandle(function.0.apply(Vec::from_iter(operands.iter().map(|each| operand(&each))))?))
}

#[wasm_bindgen(js_name = interopReduceWith)]
pub fn reduce_with(array: &ArrayHandle, reduction: &WgslReductionHandle, options: &Options) -> Result<JsValue> {
    deliver(array.0.reduce_with(&reduction.0), options, |value| value.to_f64().into())
}

#[wasm_bindgen(js_name = interopReduceAlongWith)]
pub fn reduce_along(array: &ArrayHandle, reduction: &WgslReductionHandle, options: &Options) -> Result<ArrayHandle> {
    Ok(ArrayHandle(array.along(options)?.reduce_with(&reduction.0)?))
}
