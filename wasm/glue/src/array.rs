//! Arrays: element-wise operations, reading and writing.

use js_sys::{Array, Promise, Uint8Array};
use treefold::{BinaryOp, DynArray, Error, UnaryOp};
use wasm_bindgen::prelude::*;

use crate::convert::{Result, from_scalar, operand, take_array};
use crate::promise::{promise, promise_of};

/// Bytes that pass through wasm memory at a time on their way out.
const PIECE_BYTES: usize = 16 << 20;

#[wasm_bindgen]
pub struct ArrayHandle(pub(crate) DynArray);

#[wasm_bindgen]
impl ArrayHandle {
    /// Another handle, for a call that takes its operands for good.
    pub fn share(&self) -> ArrayHandle {
        ArrayHandle(self.0.clone())
    }

    pub fn dtype(&self) -> String {
        self.0.dtype().name().into()
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.shape().to_vec()
    }

    #[wasm_bindgen(js_name = isOnGpu)]
    pub fn is_on_gpu(&self) -> bool {
        self.0.is_on_gpu()
    }

    pub fn unary(&self, name: &str) -> Result<ArrayHandle> {
        let array = match name {
            "eval" => self.0.eval(),
            "contiguous" => self.0.contiguous(),
            _ => name.parse::<UnaryOp>()?.apply(&self.0),
        };
        Ok(ArrayHandle(array?))
    }

    pub fn binary(name: &str, left: &JsValue, right: &JsValue) -> Result<ArrayHandle> {
        Ok(ArrayHandle(name.parse::<BinaryOp>()?.apply(operand(left), operand(right))?))
    }

    pub fn log(&self, base: &JsValue) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.0.log(operand(base))?))
    }

    pub fn clamp(&self, low: &JsValue, high: &JsValue) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.0.clamp(operand(low), operand(high))?))
    }

    pub fn select(&self, chosen: &JsValue, otherwise: &JsValue) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.0.select(operand(chosen), operand(otherwise))?))
    }

    pub fn cast(&self, dtype: &str) -> Result<ArrayHandle> {
        Ok(ArrayHandle(self.0.cast_to(dtype.parse()?)?))
    }

    pub fn join(arrays: &Array, axis: isize, on_new_axis: bool) -> Result<ArrayHandle> {
        let arrays: Vec<DynArray> = arrays.iter().filter_map(|array| take_array(&array)).collect();
        let arrays: Vec<&DynArray> = arrays.iter().collect();
        Ok(ArrayHandle(if on_new_axis { DynArray::stack(&arrays, axis) } else { DynArray::concat(&arrays, axis) }?))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<number | bigint>")]
    pub fn get(&self, index: &[isize]) -> Promise {
        promise_of(self.0.get(index), from_scalar)
    }

    pub fn upload(&self) -> Promise {
        let array = self.0.clone();
        promise_of(async move { array.upload().await }, |()| JsValue::UNDEFINED)
    }

    /// Fills `out`, which has the array's length in bytes.
    pub fn read(&self, out: Uint8Array) -> Result<Promise> {
        let elements = self.0.contiguous()?.reshape([self.0.len()])?;
        Ok(promise(async move {
            let (len, size) = (elements.len(), elements.dtype().size());
            for start in (0..len).step_by(PIECE_BYTES / size) {
                let end = len.min(start + PIECE_BYTES / size);
                let bytes = elements.slice_axis(0, start..end)?.to_bytes().await?;
                // Its buffer may have been transferred meanwhile.
                if out.length() as usize != len * size {
                    return Err(Error::Argument("the typed array changed its length while it was filled".into()).into());
                }
                out.subarray((start * size) as u32, (end * size) as u32).copy_from(&bytes);
            }
            Ok(JsValue::UNDEFINED)
        }))
    }

    #[wasm_bindgen(js_name = gpuBuffer, unchecked_return_type = "GPUBuffer")]
    pub fn gpu_buffer(&self) -> Result<JsValue> {
        Ok(self.0.to_wgpu()?.as_webgpu().cloned().into())
    }
}
