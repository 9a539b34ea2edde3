//! Arrays on textures, and writes to textures.

mod formats;
mod reading;
mod refusals;
mod writing;

use std::sync::LazyLock;

use rand::Rng;
use treefold::wgpu::{self, Features, TextureDimension, TextureFormat, TextureUsages as Usage};
use treefold::{Context, Device, DynArray, Result, Wait};

use crate::support::{request, rng};

const READ: Usage = Usage::TEXTURE_BINDING.union(Usage::COPY_DST);
const COPIED: Usage = READ.union(Usage::COPY_SRC);
const STORED: Usage = COPIED.union(Usage::STORAGE_BINDING);

/// A context on a device with the optional formats.
fn all_formats() -> &'static Context {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = instance.request_adapter(&Default::default()).wait().expect("the tests need a GPU adapter");
        let required_features = Features::TEXTURE_FORMAT_16BIT_NORM | Features::TEXTURE_COMPRESSION_BC;
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = adapter.request_device(&descriptor).wait().unwrap();
        request(Device::Gpu).wgpu_device(device, queue).wait().unwrap()
    });
    &CONTEXT
}

/// A 2-D texture of one layer and one mip level.
fn plain(format: TextureFormat, [height, width]: [u32; 2], usage: Usage) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A texture of each dimension, with mip levels and layers where it can have them.
fn layered(format: TextureFormat, usage: Usage) -> [wgpu::TextureDescriptor<'static>; 3] {
    let size = wgpu::Extent3d { width: 29, height: 13, depth_or_array_layers: 6 };
    let array = wgpu::TextureDescriptor { size, mip_level_count: 3, ..plain(format, [1, 1], usage) };
    let line = wgpu::TextureDescriptor { dimension: TextureDimension::D1, ..plain(format, [1, 77], usage) };
    [array.clone(), wgpu::TextureDescriptor { dimension: TextureDimension::D3, ..array }, line]
}

/// A texture, and the device that it belongs to.
struct Image {
    texture: wgpu::Texture,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Image {
    fn new(ctx: &Context, descriptor: &wgpu::TextureDescriptor<'_>) -> Image {
        let (device, queue) = ctx.wgpu_device().unwrap();
        Image { texture: device.create_texture(descriptor), device: device.clone(), queue: queue.clone() }
    }

    /// Also gives the bytes of each mip level.
    fn random(ctx: &Context, descriptor: &wgpu::TextureDescriptor<'_>, seed: u64) -> (Image, Vec<Vec<u8>>) {
        let (image, mut rng) = (Image::new(ctx, descriptor), rng(seed));
        let fill = |level| {
            let (size, row) = image.level(level);
            let mut bytes = vec![0; (row * size.height * size.depth_or_array_layers) as usize];
            rng.fill(&mut bytes[..]);
            image.upload(level, &bytes);
            bytes
        };
        let levels = (0..descriptor.mip_level_count).map(fill).collect();
        (image, levels)
    }

    /// The size of a mip level, and the bytes in a row of it.
    fn level(&self, level: u32) -> (wgpu::Extent3d, u32) {
        let (size, format) =
            (self.texture.size().mip_level_size(level, self.texture.dimension()), self.texture.format());
        (size, size.width / format.block_dimensions().0 * format.block_copy_size(None).unwrap())
    }

    fn upload(&self, mip_level: u32, bytes: &[u8]) {
        let (size, row) = self.level(mip_level);
        let layout =
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(row), rows_per_image: Some(size.height) };
        let level = wgpu::TexelCopyTextureInfo { mip_level, ..self.texture.as_image_copy() };
        self.queue.write_texture(level, bytes, layout, size);
    }

    /// The bytes of a mip level, by wgpu alone.
    fn download(&self, mip_level: u32) -> Vec<u8> {
        let (size, row) = self.level(mip_level);
        let pitch = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (pitch * size.height * size.depth_or_array_layers).into(),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout =
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image: Some(size.height) };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let level = wgpu::TexelCopyTextureInfo { mip_level, ..self.texture.as_image_copy() };
        encoder.copy_texture_to_buffer(level, wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, size);
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = std::sync::mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |outcome| sender.send(outcome).unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped.recv().unwrap().unwrap();
        let padded = buffer.get_mapped_range(..).unwrap();
        padded.chunks(pitch as usize).flat_map(|padded| &padded[..row as usize]).copied().collect()
    }
}

/// The elements, converted on the host.
fn values(array: &DynArray) -> Result<Vec<f64>> {
    let on_host = crate::support::cpu().array_from_bytes(array.dtype(), array.shape(), &array.to_bytes().wait()?)?;
    on_host.cast::<f64>()?.to_vec().wait()
}
