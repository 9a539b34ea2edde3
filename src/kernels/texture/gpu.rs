//! The kernel that writes a source to a texture.

use crate::array::Layout;
use crate::exec::{Source, SourceKey, Sweep, Window, WindowPlan, declare_lane, write_sweep};
use crate::gpu::{Binding, Buffer, Destination, Encoding, Gpu, Kernel, Route, Shader, TextureKey, include_wgsl};
use crate::{DType, DynArray, Result, s};

/// Roughly what encoding and placing an element take.
const OPERATIONS: u64 = 16;
/// Larger textures are written in bands of rows, so that scratch memory stays small.
const BAND_BYTES: u64 = 64 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
struct WriteTexels {
    source: SourceKey,
    sweep: Sweep,
    texture: TextureKey,
    to_storage: bool,
}

impl Kernel for WriteTexels {
    const NAME: &'static str = "write_texels";

    fn shader(&self) -> Shader {
        let (mut shader, format) = (Shader::default(), self.texture.format);
        declare_lane(&mut shader, self.source.dtype(0).lane());
        self.sweep.declare(&mut shader, &self.source);
        shader.flag("IS_NORMALISED", format.is_normalised()).flag("HAS_TEN_BITS", format.bits == 10);
        shader.flag("IS_SNORM", format.encoding == Encoding::Snorm).flag("IS_SRGB", format.encoding == Encoding::Srgb);
        shader.line(format_args!("const LEVELS = {};", format.levels()));
        shader.include(include_wgsl!("lib/texture")).include(include_wgsl!("texture/write"));
        if !self.to_storage {
            shader.flag("IS_BGRA", format.is_bgra).include(include_wgsl!("texture/to_buffer"));
            return shader;
        }
        self.texture.declare_storage(&mut shader, 1, "texels");
        shader.line(format_args!("alias Texel = vec4<{}>;", format.sampled_type()));
        let at = self.texture.coordinates("params.layer");
        shader.line(format_args!(
            "fn store_texel(x: u32, y: u32, texel: Texel) {{ textureStore(texels, {at}, texel); }}"
        ));
        shader.constant("CHANNELS", format.channels as u32).include(include_wgsl!("texture/to_storage"));
        shader
    }
}

/// `array` has the destination's shape, and inputs that are ready for the GPU.
pub(super) fn write(gpu: &Gpu, destination: &Destination, array: &DynArray) -> Result<()> {
    let ([height, width, channels], format) = (destination.shape, destination.key.format);
    // No element is wider than 4 bytes, so a buffer also holds a copy of a band.
    let row_bytes = destination.pitch().max(4 * width * channels) as u64;
    let band_rows = ((BAND_BYTES.min(gpu.caps.max_buffer) / row_bytes) as usize).clamp(1, height);
    let scratch = match destination.route {
        Route::Storage(_) => None,
        Route::Copy => Some(gpu.allocate((band_rows * destination.pitch()) as u64)?),
    };
    // The four channels of a packed texel travel as its four bytes.
    let stored = if format.bits == 10 { DType::U8 } else { format.stored_type() };
    let sweep = write_sweep(gpu);
    for top in (0..height).step_by(band_rows) {
        let rows = top..height.min(top + band_rows);
        let band = array.slice(s![rows.clone()])?;
        let mut padded = Layout::row_major(band.shape());
        padded.strides[0] = (destination.pitch() / stored.size()) as isize;
        let sink = scratch.as_ref().map(|buffer| (buffer, &padded));

        for window in windows_of_texels(gpu, sweep, band, stored, sink)? {
            let (workgroups, steps) = sweep.grid(&window, gpu.caps.workgroups);
            let first_texel = top * width + window.indices.offset / channels;
            let mut own = vec![Binding::uniform(&[steps, first_texel as u32, width as u32, destination.layer()])];
            if let Route::Storage(texture) = &destination.route {
                own.push(texture.binding());
            }
            let (launch, to_storage) = (window.launch(workgroups, own), scratch.is_none());
            gpu.dispatch(&WriteTexels { source: window.key, sweep, texture: destination.key, to_storage }, launch)?;
        }
        scratch.iter().try_for_each(|buffer| destination.copy_rows(gpu, buffer, rows.clone()))?;
    }
    Ok(())
}

/// Windows that are each a run of whole texels. A band that would be cut otherwise, such as planes that lie farther apart
/// than a binding reaches, is copied first.
fn windows_of_texels(
    gpu: &Gpu,
    sweep: Sweep,
    band: DynArray,
    stored: DType,
    sink: Option<(&Buffer, &Layout)>,
) -> Result<Vec<Window>> {
    let (plan, channels) = (WindowPlan { sink, ..sweep.plan(gpu.caps.workgroups, OPERATIONS) }, band.shape()[2]);
    let windows_of = |array: &DynArray| Source::new(&[array], None)?.stored_as(stored).windows(gpu, &plan);
    let is_run = |Window { indices, .. }: &Window| {
        indices.is_row_major() && indices.offset.is_multiple_of(channels) && indices.len().is_multiple_of(channels)
    };
    let windows = windows_of(&band)?;
    if windows.iter().all(is_run) { Ok(windows) } else { windows_of(&band.copy()?) }
}
