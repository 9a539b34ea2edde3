//! Arrays: element-wise operations, reading and writing.

use js_sys::{Array, Uint8Array};
use treefold::{BinaryOp, DynArray, Error, UnaryOp};
use wasm_bindgen::prelude::*;

use crate::convert::{Result, from_scalar, operand, scalar, take_array, unknown};
use crate::job::{Job, job, job_of};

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

    #[wasm_bindgen(js_name = isMasked)]
    pub fn is_masked(&self) -> bool {
        self.0.is_masked()
    }

    /// An array made of this one and of up to two arguments, by a method or an element-wise function.
    pub fn derive(&self, name: &str, first: &JsValue, second: &JsValue) -> Result<ArrayHandle> {
        let (array, dtype) = (&self.0, || first.as_string().unwrap_or_default().parse());
        let derived = match name {
            "clone" => Ok(array.separable_clone()),
            "eval" => array.eval(),
            "contiguous" => array.contiguous(),
            "copy" => array.copy(),
            "bitcast" => array.bitcast_to(dtype()?),
            "cast" => array.cast_to(dtype()?),
            "logToBase" => array.log(operand(first)),
            "clamp" => array.clamp(operand(first), operand(second)),
            "select" => array.select(operand(first), operand(second)),
            "withNodata" => array.with_nodata(scalar(first)),
            "withNodataRange" => array.with_nodata_range(scalar(first), scalar(second)),
            "withMask" => array.with_mask(take_array(first).ok_or_else(|| unknown("mask"))?),
            "hasValue" => array.has_value().map(DynArray::from),
            "filled" => array.filled(operand(first)),
            "unmasked" => Ok(array.unmasked()),
            _ => name.parse::<UnaryOp>()?.apply(array),
        };
        Ok(ArrayHandle(derived?))
    }

    pub fn binary(name: &str, left: &JsValue, right: &JsValue) -> Result<ArrayHandle> {
        Ok(ArrayHandle(name.parse::<BinaryOp>()?.apply(operand(left), operand(right))?))
    }

    pub fn join(arrays: &Array, axis: isize, on_new_axis: bool) -> Result<ArrayHandle> {
        let arrays: Vec<DynArray> = arrays.iter().filter_map(|array| take_array(&array)).collect();
        let arrays: Vec<&DynArray> = arrays.iter().collect();
        Ok(ArrayHandle(if on_new_axis { DynArray::stack(&arrays, axis) } else { DynArray::concat(&arrays, axis) }?))
    }

    pub fn get(&self, index: &[isize]) -> Job {
        job_of(self.0.get(index), from_scalar)
    }

    pub fn upload(&self) -> Job {
        let array = self.0.clone();
        job_of(async move { array.upload().await }, |()| JsValue::UNDEFINED)
    }

    pub fn ready(&self) -> Job {
        job_of(self.0.ready(), |()| JsValue::UNDEFINED)
    }

    /// Fills `out`, which has the array's length in bytes.
    pub fn read(&self, out: Uint8Array) -> Result<Job> {
        // `eval` fixes what a live array holds now, where the pieces are read later.
        let elements = self.0.eval()?.contiguous()?.reshape([self.0.len()])?;
        Ok(job(async move {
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
