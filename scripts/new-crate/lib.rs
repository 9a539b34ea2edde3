//! The browser's half of the crate that `scripts/check-packages` makes.
#![cfg(target_arch = "wasm32")]

use treefold::{Context, Device};
use wasm_bindgen::prelude::*;

/// The sum of the values, by WebGPU.
#[wasm_bindgen]
pub async fn sum(values: Vec<f32>) -> Result<f64, JsError> {
    let ctx = Context::new(Device::Gpu).await?;
    Ok(ctx.array(values)?.sum().exact().await?)
}
