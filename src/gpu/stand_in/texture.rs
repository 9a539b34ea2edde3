//! Textures as the checker takes them: their extents, and then four words for each texel.
//!
//! That needs one mip level, 32-bit channels, and usage for copies both ways.

use crate::gpu::Gpu;
use crate::{Result, Wait};

const TEXEL_BYTES: usize = 16;

/// The bytes of a texel, and the layout of a copy.
fn packing(texture: &wgpu::Texture) -> (usize, wgpu::TexelCopyBufferLayout) {
    let bytes = 4 * u32::from(texture.format().components());
    assert_eq!((texture.format().block_copy_size(None), texture.mip_level_count()), (Some(bytes), 1));
    let pitch = (texture.width() * bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let rows_per_image = Some(texture.height());
    (bytes as usize, wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(pitch), rows_per_image })
}

impl Gpu {
    pub(super) fn texture_contents(&self, texture: &wgpu::Texture) -> Result<Vec<u8>> {
        let ((bytes, layout), size) = (packing(texture), texture.size());
        let pitch = layout.bytes_per_row.unwrap_or_default() as usize;
        let mut rows = vec![0; pitch * (size.height * size.depth_or_array_layers) as usize];
        let buffer = self.allocate(rows.len() as u64)?;
        self.flush();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let padded = wgpu::TexelCopyBufferInfo { buffer: &buffer.0.raw, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), padded, size);
        self.queue.submit([encoder.finish()]);
        self.read_into(&|| Ok(&buffer), 0, &mut rows).wait()?;
        let mut contents = bytemuck::cast_slice(&[size.width, size.height, size.depth_or_array_layers, 1]).to_vec();
        for texel in rows.chunks(pitch).flat_map(|row| row.chunks(bytes).take(size.width as usize)) {
            contents.extend(texel.iter().chain(&[0; TEXEL_BYTES][bytes..]));
        }
        Ok(contents)
    }

    pub(super) fn restore_texture(&self, texture: &wgpu::Texture, contents: &[u8]) {
        let (bytes, layout) = packing(texture);
        let texels: Vec<u8> = contents.chunks(TEXEL_BYTES).skip(1).flat_map(|texel| &texel[..bytes]).copied().collect();
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(texture.width() * bytes as u32), ..layout };
        self.queue.write_texture(texture.as_image_copy(), &texels, layout, texture.size());
    }
}
