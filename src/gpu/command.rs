//! What a batch or a recording holds, and how it is encoded.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use super::Buffer;
use super::error_status::ErrorStatus;
use super::pipeline::Pipeline;

/// What a dispatch puts at one `@binding`.
#[derive(Debug, Clone)]
pub(crate) enum Binding {
    Uniform(Vec<u8>),
    Storage {
        buffer: Buffer,
        bytes: Range<u64>,
        writes: bool,
    },
    /// A view of the caller's texture.
    Texture(wgpu::TextureView),
}

impl Binding {
    /// Parameters for a `var<uniform>`, in the order and with the padding of its struct.
    pub(crate) fn uniform<T: bytemuck::NoUninit>(words: &[T]) -> Binding {
        let mut bytes = bytemuck::cast_slice(words).to_vec();
        bytes.resize(bytes.len().max(1).next_multiple_of(16), 0);
        Binding::Uniform(bytes)
    }
}

/// One dispatch of a kernel.
pub(crate) struct Launch {
    /// In the order of their `@binding` numbers, all in `@group(0)`.
    pub(crate) bindings: Vec<Binding>,
    pub(crate) workgroups: [u32; 3],
    /// Roughly the operations that it takes, with `WORK_PER_BYTE` for memory. Submits are filled by it.
    pub(crate) work: u64,
}

/// What commands do with a buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Reads,
    Changes,
    /// They write whatever they read of it, so nothing that went wrong with it before matters.
    Makes,
}

/// What commands rely on.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs<'a> {
    pub(super) buffers: &'a [(Buffer, Use)],
    /// That of a pipeline, or of a recording.
    pub(super) status: Option<&'a ErrorStatus>,
    pub(super) has_texture: bool,
}

impl Needs<'_> {
    /// Whether any of it is the caller's, who may use it next, and may have mapped or destroyed it.
    pub(super) fn is_external(&self) -> bool {
        self.has_texture || self.buffers.iter().any(|(buffer, _)| buffer.is_external())
    }
}

#[derive(Clone)]
pub(super) enum Resource {
    /// Bytes of the buffer that holds the parameters of the batch or the recording.
    Parameters(Range<u64>),
    Buffer(wgpu::Buffer, Range<u64>),
    Texture(wgpu::TextureView),
}

#[derive(Clone)]
pub(super) enum Group {
    Unbound(Vec<Resource>),
    Bound(wgpu::BindGroup),
}

#[derive(Clone)]
pub(super) enum Command {
    Dispatch {
        pipeline: Arc<Pipeline>,
        group: Group,
        workgroups: [u32; 3],
    },
    Copy {
        from: wgpu::Buffer,
        bytes: Range<u64>,
        to: wgpu::Buffer,
    },
    Clear {
        buffer: wgpu::Buffer,
        size: u64,
    },
    #[cfg(feature = "wgpu-31")]
    CopyToTexture(Arc<(wgpu::TexelCopyBufferInfoBase<wgpu::Buffer>, TexturePart, wgpu::Extent3d)>),
}

#[cfg(feature = "wgpu-31")]
pub(super) type TexturePart = wgpu::TexelCopyTextureInfoBase<wgpu::Texture>;

impl Command {
    /// A copy between two different buffers of ours. Offsets and length are multiples of 4.
    pub(super) fn copy(from: &Buffer, bytes: Range<u64>, to: &Buffer) -> Command {
        Command::Copy { from: from.0.raw.clone(), bytes, to: to.0.raw.clone() }
    }

    pub(super) fn clear(buffer: &Buffer) -> Command {
        Command::Clear { buffer: buffer.0.raw.clone(), size: buffer.size() }
    }

    pub(super) fn is_dispatch(&self) -> bool {
        matches!(self, Command::Dispatch { .. })
    }

    pub(super) fn may_touch(&self, raw: &wgpu::Buffer) -> bool {
        match self {
            Command::Dispatch { group: Group::Unbound(resources), .. } => {
                resources.iter().any(|resource| matches!(resource, Resource::Buffer(buffer, _) if buffer == raw))
            }
            Command::Copy { from, to, .. } => from == raw || to == raw,
            Command::Clear { buffer, .. } => buffer == raw,
            _ => true,
        }
    }

    /// Makes the bind group of a dispatch.
    pub(super) fn bind(&mut self, device: &wgpu::Device, parameters: &wgpu::Buffer) {
        let Command::Dispatch { pipeline, group, .. } = self else { return };
        let Group::Unbound(resources) = group else { return };
        let part = |buffer, bytes: &Range<u64>| {
            let size = NonZeroU64::new(bytes.end - bytes.start);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: bytes.start, size })
        };
        let entries = pipeline.binding_numbers.iter().zip(resources.iter()).map(|(&binding, resource)| {
            let resource = match resource {
                Resource::Parameters(bytes) => part(parameters, bytes),
                Resource::Buffer(buffer, bytes) => part(buffer, bytes),
                Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
            };
            wgpu::BindGroupEntry { binding, resource }
        });
        let entries: Vec<_> = entries.collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some(pipeline.name), layout: &pipeline.layout, entries: &entries };
        *group = Group::Bound(device.create_bind_group(&descriptor));
    }

    /// Encodes a dispatch that is [bound](Command::bind).
    pub(super) fn encode_dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        if let Command::Dispatch { pipeline, group: Group::Bound(group), workgroups: [x, y, z] } = self {
            pass.set_pipeline(&pipeline.raw);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(*x, *y, *z);
        }
    }

    /// Encodes anything but a dispatch.
    pub(super) fn encode_copy(&self, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Command::Copy { from, bytes, to } => {
                encoder.copy_buffer_to_buffer(from, bytes.start, to, 0, bytes.end - bytes.start);
            }
            Command::Clear { buffer, size } => encoder.clear_buffer(buffer, 0, Some(*size)),
            #[cfg(feature = "wgpu-31")]
            Command::CopyToTexture(copy) => {
                let (from, TexturePart { texture, mip_level, origin, aspect }, extent) = &**copy;
                let from = wgpu::TexelCopyBufferInfo { buffer: &from.buffer, layout: from.layout };
                let to =
                    wgpu::TexelCopyTextureInfo { texture, mip_level: *mip_level, origin: *origin, aspect: *aspect };
                encoder.copy_buffer_to_texture(from, to, *extent);
            }
            Command::Dispatch { .. } => {}
        }
    }
}
