//! Work that stays on the device, which may be the page's own.
//!
//! The build moves all that only these exports reach to `interop.wasm`.
//!
//! wgpu can wrap a texture of the page's, but no device, buffer or encoder. So it is asked for a new one, while the
//! method that it would call gives the page's.

use js_sys::{Array, Function};
use treefold::{Error, Recording, Texels, wgpu};
use wasm_bindgen::prelude::*;

use crate::array::ArrayHandle;
use crate::context::{ContextHandle, request};
use crate::convert::{Options, Result, filtered};
use crate::job::{Job, job};
use crate::order::method;
use crate::records::load;

#[wasm_bindgen(raw_module = "../host.js")]
extern "C" {
    /// Makes the next call of the method give `value`.
    #[wasm_bindgen(js_name = answerOnce)]
    fn answer_once(target: &JsValue, method: &str, value: &JsValue);
}

/// From now on exact results stay on the device.
#[wasm_bindgen(js_name = interopLink)]
pub fn link() {
    treefold::link_exact_arrays();
}

/// The caller has put the page's device behind `navigator.gpu`, which wgpu reads at once.
#[wasm_bindgen(js_name = interopOpen)]
pub fn open(options: &Options) -> Result<Job> {
    let (request, instance) =
        (request(options)?, wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle()));
    Ok(job(async move {
        let refused = || Error::NoAdapter("wgpu did not take the device".into());
        let adapter = instance.request_adapter(&Default::default()).await.map_err(|_| refused())?;
        let (device, queue) = adapter.request_device(&Default::default()).await.map_err(|_| refused())?;
        Ok(ContextHandle(request.wgpu_device(device, queue).await?).into())
    }))
}

fn device_of(context: &treefold::Context) -> Result<&wgpu::Device> {
    Ok(context.wgpu_device().ok_or_else(|| Error::NoAdapter("this context runs on the CPU".into()))?.0)
}

/// The device, whose `method` will give `value`.
fn giving<'a>(context: &'a treefold::Context, method: &str, value: &JsValue) -> Result<&'a wgpu::Device> {
    let device = device_of(context)?;
    answer_once(&device.as_webgpu().cloned().into(), method, value);
    Ok(device)
}

fn whole(object: &Options, name: &str) -> u32 {
    object.number(name).unwrap_or(0.0) as u32
}

fn buffer_usage(bits: u32) -> wgpu::BufferUsages {
    wgpu::BufferUsages {
        buffer_usages_webgpu: wgpu_types::BufferUsagesWebGPU::from_bits_truncate(bits),
        ..wgpu::BufferUsages::empty()
    }
}

#[wasm_bindgen(js_name = interopOnBuffer)]
pub fn on_buffer(
    context: &ContextHandle,
    dtype: &str,
    shape: &[usize],
    buffer: &Options,
    offset: f64,
) -> Result<ArrayHandle> {
    let (size, usage) = (buffer.number("size").unwrap_or(0.0) as u64, buffer_usage(whole(buffer, "usage")));
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    let buffer = giving(&context.0, "createBuffer", buffer)?.create_buffer(&descriptor);
    Ok(ArrayHandle(context.0.array_from_wgpu_at(dtype.parse()?, shape, buffer, offset as u64)?))
}

#[wasm_bindgen(js_name = interopToBuffer, unchecked_return_type = "GPUBuffer")]
pub fn to_buffer(array: &ArrayHandle, usage: u32) -> Result<JsValue> {
    Ok(array.0.to_wgpu_with(buffer_usage(usage))?.as_webgpu().cloned().into())
}

fn texels(context: &treefold::Context, texture: &Options, options: &Options) -> Result<Texels> {
    let property = |name| texture.get(name).unwrap_or_default();
    let unknown = |_| Error::Unsupported(format!("textures of {}", texture.text("format").unwrap_or_default()));
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: whole(texture, "width"),
            height: whole(texture, "height"),
            depth_or_array_layers: whole(texture, "depthOrArrayLayers"),
        },
        mip_level_count: whole(texture, "mipLevelCount"),
        sample_count: whole(texture, "sampleCount"),
        dimension: load(property("dimension"))?,
        format: load(property("format")).map_err(unknown)?,
        usage: wgpu::TextureUsages::from_bits_truncate(whole(texture, "usage")),
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let handle = JsValue::from(texture).unchecked_into();
    let texture = device_of(context)?.create_texture_from_webgpu_handle(handle, &descriptor, None);
    let texels = Texels::of(&texture).mip_level(whole(options, "mipLevel")).layer(whole(options, "layer"));
    Ok(if options.flag("stored") { texels.stored() } else { texels })
}

#[wasm_bindgen(js_name = interopFromTexture)]
pub fn from_texture(context: &ContextHandle, texture: &Options, options: &Options) -> Result<ArrayHandle> {
    Ok(ArrayHandle(context.0.array_from_texture(texels(&context.0, texture, options)?)?))
}

#[wasm_bindgen(js_name = interopToTexture)]
pub fn to_texture(array: &ArrayHandle, texture: &Options, options: &Options) -> Result<()> {
    Ok(array.0.write_to_texture(texels(array.0.context(), texture, options)?)?)
}

#[wasm_bindgen(js_name = interopQuantiles)]
pub fn quantiles(array: &ArrayHandle, probabilities: &[f64], options: &Options) -> Result<ArrayHandle> {
    Ok(ArrayHandle(filtered!(array.0.quantiles(probabilities).method(method(options)?), options).to_array()?))
}

#[wasm_bindgen(js_name = interopMedian)]
pub fn median(array: &ArrayHandle, options: &Options) -> Result<ArrayHandle> {
    Ok(ArrayHandle(filtered!(array.0.median(), options).to_array()?))
}

/// The counts, and then the edges if they are wanted.
#[wasm_bindgen(js_name = interopHistogram, unchecked_return_type = "ArrayHandle[]")]
pub fn histogram(array: &ArrayHandle, options: &Options, with_edges: bool) -> Result<Array> {
    let (request, handle) = (array.histogram_request(options), |array| JsValue::from(ArrayHandle(array)));
    if !with_edges {
        return Ok(Array::of1(&handle(request.to_array()?.into_dyn())));
    }
    let (counts, edges) = request.to_arrays()?;
    Ok(Array::of2(&handle(counts.into_dyn()), &handle(edges.into_dyn())))
}

/// Along the `axes` or by the `segments` of the options, if they name any.
#[wasm_bindgen(js_name = interopStats)]
pub fn stats(array: &ArrayHandle, options: &Options, dtype: &str, ddof: u32) -> Result<ArrayHandle> {
    let (dtype, ddof) = (dtype.parse()?, ddof.into());
    Ok(ArrayHandle(match options.get("axes").or_else(|| options.get("segments")) {
        Some(_) => array.along(options)?.stats().to_array_as(dtype, ddof)?,
        None => filtered!(array.0.stats(), options).to_array_as(dtype, ddof)?,
    }))
}

#[wasm_bindgen(js_name = interopMakeOutput)]
pub fn make_output(array: &mut ArrayHandle) -> Result<()> {
    Ok(array.0.make_output()?)
}

#[wasm_bindgen]
pub struct RecordingHandle(Recording, treefold::Context);

/// `calls` says whether it succeeded, and keeps any exception of its own for the caller. It may free the context.
#[wasm_bindgen(js_name = interopRecord)]
pub fn record(ContextHandle(context): ContextHandle, calls: &Function) -> Result<RecordingHandle> {
    let recording = context.record(|| match calls.call0(&JsValue::UNDEFINED).is_ok_and(|done| done.is_truthy()) {
        true => Ok(()),
        false => Err(Error::Argument("the calls failed".into())),
    })?;
    Ok(RecordingHandle(recording, context))
}

#[wasm_bindgen(js_name = interopRun)]
pub fn run(recording: &RecordingHandle) -> Result<()> {
    Ok(recording.0.run()?)
}

#[wasm_bindgen(js_name = interopEncode)]
pub fn encode(RecordingHandle(recording, context): &RecordingHandle, encoder: &JsValue) -> Result<()> {
    let mut encoder = giving(context, "createCommandEncoder", encoder)?.create_command_encoder(&Default::default());
    Ok(recording.encode(&mut encoder)?)
}
