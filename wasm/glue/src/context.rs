//! Contexts, and the arrays that they make.

use js_sys::{Array, Function, Uint8Array};
use treefold::{Context, ContextRequest, CostModel, DType, Device, DeviceInfo, DynArray, Error};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::convert::{Options, Result, from_count, object, scalar, set, unknown};
use crate::job::{Job, job, job_of};

/// Under `Device::Auto`, from this size an array goes straight to the GPU: a browser's one CPU thread reads it no
/// faster than it uploads, and wasm memory never shrinks.
const UPLOAD_BYTES: u32 = 4 << 20;

#[wasm_bindgen]
pub struct ContextHandle(pub(crate) Context);

#[wasm_bindgen]
impl ContextHandle {
    pub fn open(options: &Options) -> Result<Job> {
        Ok(job_of(request(options)?, |context| ContextHandle(context).into()))
    }

    pub fn adapters() -> Job {
        job(async { Ok(Context::adapters().await.iter().map(describe).collect::<Array>().into()) })
    }

    pub fn share(&self) -> ContextHandle {
        ContextHandle(self.0.clone())
    }

    pub fn info(&self) -> JsValue {
        describe(self.0.device_info())
    }

    #[wasm_bindgen(js_name = gpuDevice, unchecked_return_type = "GPUDevice | undefined")]
    pub fn gpu_device(&self) -> JsValue {
        self.0.wgpu_device().and_then(|(device, _)| device.as_webgpu()).map_or(JsValue::UNDEFINED, JsValue::from)
    }

    pub fn counters(&self) -> JsValue {
        let counters = self.0.counters();
        object(&[
            ("gpuCalls", from_count(counters.gpu_calls)),
            ("cpuCalls", from_count(counters.cpu_calls)),
            ("pipelineHits", from_count(counters.pipeline_hits)),
            ("pipelineMisses", from_count(counters.pipeline_misses)),
            ("pipelinesCached", from_count(counters.pipelines_cached)),
            ("buffersCreated", from_count(counters.buffers_created)),
            ("bytesRequested", from_count(counters.bytes_requested)),
            ("bytesInUse", from_count(counters.bytes_in_use)),
            ("bytesPooled", from_count(counters.bytes_pooled)),
            ("bytesUploaded", from_count(counters.bytes_uploaded)),
            ("bytesDownloaded", from_count(counters.bytes_downloaded)),
            ("dispatches", from_count(counters.dispatches)),
            ("submits", from_count(counters.submits)),
            ("kernelMilliseconds", (counters.kernel_time.as_secs_f64() * 1e3).into()),
            ("wasmBytes", from_count(core::arch::wasm32::memory_size::<0>() as u64 * (64 << 10))),
        ])
    }

    pub fn flush(&self) {
        self.0.flush();
    }

    pub fn synchronize(&self) -> Job {
        job_of(self.0.synchronize(), |()| JsValue::UNDEFINED)
    }

    pub fn trim(&self) {
        self.0.trim();
    }

    pub fn destroy(&self) {
        self.0.destroy();
    }

    pub fn array(&self, dtype: &str, shape: &[usize], bytes: &Uint8Array) -> Result<ArrayHandle> {
        let (dtype, required) = (dtype.parse()?, self.0.device() == Device::Gpu);
        if required || (self.0.wgpu_device().is_some() && bytes.length() >= UPLOAD_BYTES) {
            match self.upload(dtype, shape, bytes) {
                Err(Error::TooLarge(_)) if !required => {}
                Err(error) if self.0.falls_back(&error) => {}
                outcome => return Ok(ArrayHandle(outcome?)),
            }
        }
        Ok(ArrayHandle(self.0.array_from_owner(dtype, shape, copy_in(bytes)?)?))
    }

    /// `fill` writes the elements into the GPU buffer that it is given.
    #[wasm_bindgen(js_name = arrayFromQueue)]
    pub fn array_from_queue(&self, dtype: &str, shape: &[usize], fill: &Function) -> Result<ArrayHandle> {
        let mut outcome = Ok(JsValue::UNDEFINED);
        let array = self.0.array_from_queue(dtype.parse()?, shape, |_, buffer| {
            outcome = fill.call1(&JsValue::UNDEFINED, &buffer.as_webgpu().cloned().into());
        })?;
        outcome.map_err(|_| Error::Argument("WebGPU refused the buffer".into()))?;
        Ok(ArrayHandle(array))
    }

    /// An array that is computed from a few numbers.
    pub fn make(&self, name: &str, dtype: &str, shape: &[usize], values: &Array) -> Result<ArrayHandle> {
        let (context, dtype) = (&self.0, dtype.parse()?);
        let value = |index| scalar(&values.get(index));
        let array = match name {
            "full" => context.full_dyn(dtype, shape, value(0)),
            "range" => context.range_dyn(dtype, value(0), value(1), value(2)),
            "linspace" => context.linspace_dyn(dtype, value(0).to_f64(), value(1).to_f64(), shape[0]),
            "identity" => context.identity_dyn(dtype, shape[0]),
            "uniform" => context.uniform_dyn(dtype, shape, value(0).cast()),
            "normal" => context.normal_dyn(dtype, shape, value(0).cast()),
            _ => return Err(unknown(name)),
        };
        Ok(ArrayHandle(array?))
    }
}

#[wasm_bindgen(raw_module = "../host.js")]
extern "C" {
    #[wasm_bindgen(js_name = writeBuffer)]
    fn write_buffer(queue: JsValue, buffer: JsValue, bytes: &Uint8Array);
}

impl ContextHandle {
    /// The bytes go from JavaScript to the GPU's queue, and never enter wasm memory.
    fn upload(&self, dtype: DType, shape: &[usize], bytes: &Uint8Array) -> treefold::Result<DynArray> {
        self.0.array_from_queue(dtype, shape, |queue, buffer| {
            write_buffer(queue.as_webgpu().cloned().into(), buffer.as_webgpu().cloned().into(), bytes);
        })
    }
}

pub fn request(options: &Options) -> Result<ContextRequest> {
    let request = set!(
        Context::new(options.parsed("device")?.unwrap_or_default()),
        options.parsed("limits")? => limits,
        options.parsed("deviceClass")? => device_class,
        options.get("optionalFeatures").map(|allowed| allowed.is_truthy()) => optional_features,
        options.get("costModel").map(|model| cost_model(model.unchecked_ref())) => cost_model,
        options.text("tunings") => tunings,
    );
    Ok(request.timestamps(options.flag("timestamps")).poison(options.flag("poison")))
}

/// A copy in wasm memory, or an error where that has no room.
pub fn copy_in(bytes: &Uint8Array) -> treefold::Result<Vec<u8>> {
    let len = bytes.length() as usize;
    let mut copy = bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory(format!("WebAssembly memory has no room for {len} bytes")))?;
    bytes.copy_to(&mut copy);
    Ok(copy)
}

fn describe(info: &DeviceInfo) -> JsValue {
    object(&[
        ("kind", info.kind().into()),
        ("name", info.name().into()),
        ("backend", info.backend().into()),
        ("class", info.class().name().into()),
        ("isSoftware", info.is_software().into()),
    ])
}

fn cost_model(options: &Options) -> CostModel {
    let mut model = CostModel::default();
    let figures = [
        ("compiling", &mut model.compiling),
        ("stagingRate", &mut model.staging_rate),
        ("roundTrip", &mut model.round_trip),
        ("transferRate", &mut model.transfer_rate),
        ("gpuBandwidth", &mut model.gpu_bandwidth),
        ("cpuBandwidth", &mut model.cpu_bandwidth),
        ("gpuThroughput", &mut model.gpu_throughput),
        ("cpuThroughput", &mut model.cpu_throughput),
    ];
    for (name, figure) in figures {
        *figure = options.number(name).unwrap_or(*figure);
    }
    // There is one thread, so the CPU's figures are that core's.
    if options.number("cpuBandwidth").is_some() {
        model.core_bandwidth = model.cpu_bandwidth;
    }
    if options.number("cpuThroughput").is_some() {
        model.core_throughput = model.cpu_throughput;
    }
    model
}
