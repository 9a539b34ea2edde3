//! Choosing a part of the caller's texture, and checking that it can be read or written.

use wgpu::{TextureUsages, TextureViewDimension as Dimension};

use super::format::aspect;
use super::{Encoding, Format, Texture, TextureKey};
use crate::gpu::error_status::ErrorStatus;
use crate::gpu::{Buffer, Gpu};
use crate::{Error, Result};

/// One layer of one mip level of a texture: the first of each, unless a method says otherwise.
///
/// [`Context::array_from_texture`](crate::Context::array_from_texture) and
/// [`DynArray::write_to_texture`](crate::DynArray::write_to_texture) take this, or a `&wgpu::Texture` as it is.
#[derive(Debug, Clone)]
pub struct Texels {
    texture: wgpu::Texture,
    mip_level: u32,
    layer: u32,
    stored: bool,
}

impl From<&wgpu::Texture> for Texels {
    fn from(texture: &wgpu::Texture) -> Texels {
        Texels::of(texture)
    }
}

impl Texels {
    /// The first layer of the texture's largest mip level.
    pub fn of(texture: &wgpu::Texture) -> Texels {
        Texels { texture: texture.clone(), mip_level: 0, layer: 0, stored: false }
    }

    /// Picks a mip level.
    #[must_use]
    pub fn mip_level(self, mip_level: u32) -> Texels {
        Texels { mip_level, ..self }
    }

    /// Picks a layer of an array, a face of a cube, or a slice of a 3-D texture.
    #[must_use]
    pub fn layer(self, layer: u32) -> Texels {
        Texels { layer, ..self }
    }

    /// Makes the elements the integers that a normalised format stores, such as the bytes of `Rgba8UnormSrgb`, and not
    /// the linear values that a shader sees. Integer and float formats are the same either way.
    #[must_use]
    pub fn stored(self) -> Texels {
        Texels { stored: true, ..self }
    }

    /// The key, and the size of the mip level.
    fn check(&self) -> Result<(TextureKey, wgpu::Extent3d)> {
        let Texels { ref texture, mip_level, layer, stored } = *self;
        let refuse = |why: String| Err(Error::Argument(why));
        if texture.sample_count() > 1 {
            return refuse(format!("the texture has {} samples a texel; resolve it first", texture.sample_count()));
        }
        if mip_level >= texture.mip_level_count() {
            return refuse(format!("there is no mip level {mip_level} in a texture of {}", texture.mip_level_count()));
        }
        let size = texture.size().mip_level_size(mip_level, texture.dimension());
        if layer >= size.depth_or_array_layers {
            return refuse(format!("there is no layer {layer} in a mip level of {}", size.depth_or_array_layers));
        }
        let format = Format::of(texture.format())?;
        if stored && format.bits == 0 {
            return refuse("a shader cannot tell what a compressed, packed or 24-bit format stores".into());
        }
        // Shaders count elements in 32 bits, and `locate_texels` has the digits for so many rows.
        if u64::from(size.width) * u64::from(size.height) * format.channels as u64 >= 1 << 32 || size.height > 1 << 18 {
            return Err(Error::TooLarge(format!("a texture of {} by {} is no array", size.width, size.height)));
        }
        let dimension = texture.texture_binding_view_dimension().unwrap_or(match texture.dimension() {
            wgpu::TextureDimension::D1 => Dimension::D1,
            wgpu::TextureDimension::D2 if size.depth_or_array_layers == 1 => Dimension::D2,
            wgpu::TextureDimension::D2 => Dimension::D2Array,
            wgpu::TextureDimension::D3 => Dimension::D3,
        });
        let as_levels = stored && format.is_normalised();
        Ok((TextureKey { format, as_levels, raw_format: texture.format(), dimension }, size))
    }
}

/// How elements reach a texture.
pub(crate) enum Route {
    /// A shader stores them in this view of the mip level.
    Storage(Texture),
    /// A shader encodes them in a buffer, which is then copied.
    Copy,
}

/// A part of a texture that can be written.
pub(crate) struct Destination {
    texels: Texels,
    pub(crate) key: TextureKey,
    /// Height, width and channels.
    pub(crate) shape: [usize; 3],
    pub(crate) route: Route,
}

impl Destination {
    /// Whether any part of the same texture is bound to read `source`.
    pub(crate) fn overlaps(&self, source: &Texture) -> bool {
        *source.view.texture() == self.texels.texture
    }

    pub(crate) fn layer(&self) -> u32 {
        self.texels.layer
    }

    /// The bytes from one row to the next, in a buffer that is copied to it.
    pub(crate) fn pitch(&self) -> usize {
        let texel = self.texels.texture.format().block_copy_size(None).unwrap_or(0);
        (self.shape[1] * texel as usize).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize)
    }

    /// Records a copy of the buffer's first rows to these.
    pub(crate) fn copy_rows(&self, gpu: &Gpu, buffer: &Buffer, rows: std::ops::Range<usize>) -> Result<()> {
        let Texels { ref texture, mip_level, layer, .. } = self.texels;
        let layout =
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(self.pitch() as u32), rows_per_image: None };
        let origin = wgpu::Origin3d { x: 0, y: rows.start as u32, z: layer };
        let extent =
            wgpu::Extent3d { width: self.shape[1] as u32, height: rows.len() as u32, depth_or_array_layers: 1 };
        gpu.copy_to_texture(buffer, layout, texture, mip_level, origin, extent)
    }
}

impl Gpu {
    pub(crate) fn texture_to_read(&self, texels: &Texels) -> Result<Texture> {
        let (key, size) = texels.check()?;
        if !texels.texture.usage().contains(TextureUsages::TEXTURE_BINDING) {
            return Err(Error::Argument("to be read, a texture needs TEXTURE_BINDING usage".into()));
        }
        if !self.can_bind(key) {
            let dimension = key.dimension;
            return Err(Error::Unsupported(format!("this device cannot load from a texture bound as {dimension:?}")));
        }
        if key.as_levels && key.format.encoding == Encoding::Snorm {
            return Err(Error::Argument("a shader cannot tell the two least levels of a snorm format apart".into()));
        }
        self.view(texels, key, size, TextureUsages::TEXTURE_BINDING)
    }

    pub(crate) fn texture_to_write(&self, texels: Texels) -> Result<Destination> {
        let (key, size) = texels.check()?;
        let usage = texels.texture.usage();
        if key.format.bits == 0 || key.raw_format.is_depth_stencil_format() {
            return Err(Error::Unsupported(format!("a texture of {:?} cannot be written", key.raw_format)));
        }
        // OpenGL binds only the first slice of a 3-D storage texture.
        let is_one_slice = key.dimension == Dimension::D3 && self.is_opengl();
        let can_store = key.format.encoding != Encoding::Srgb && self.can_bind(key) && !is_one_slice;
        let route = if can_store && usage.contains(TextureUsages::STORAGE_BINDING) {
            Route::Storage(self.view(&texels, key, size, TextureUsages::STORAGE_BINDING)?)
        } else if usage.contains(TextureUsages::COPY_DST) {
            Route::Copy
        } else {
            let needed = if can_store { "STORAGE_BINDING or COPY_DST" } else { "COPY_DST" };
            return Err(Error::Argument(format!("to be written, this texture needs {needed} usage")));
        };
        Ok(Destination { texels, key, shape: [size.height as usize, size.width as usize, key.format.channels], route })
    }

    fn is_opengl(&self) -> bool {
        self.info.backend() == wgpu::Backend::Gl.to_str()
    }

    /// A cube has no loads or stores. On OpenGL, wgpu binds a 1-D texture where a shader finds only zeros.
    fn can_bind(&self, key: TextureKey) -> bool {
        match key.dimension {
            Dimension::Cube | Dimension::CubeArray => false,
            Dimension::D1 => !self.is_opengl(),
            _ => true,
        }
    }

    /// A view of all layers: of all mip levels to load from, or of the chosen one to store to.
    fn view(&self, texels: &Texels, key: TextureKey, size: wgpu::Extent3d, usage: TextureUsages) -> Result<Texture> {
        let Texels { ref texture, mip_level, layer, .. } = *texels;
        let stores = usage == TextureUsages::STORAGE_BINDING;
        let descriptor = wgpu::TextureViewDescriptor {
            dimension: Some(key.dimension),
            usage: Some(usage),
            aspect: aspect(key.raw_format),
            base_mip_level: if stores { mip_level } else { 0 },
            mip_level_count: stores.then_some(1),
            ..Default::default()
        };
        let (view, status) = self
            .error_scopes
            .watch(&self.device, ErrorStatus::default(), Vec::new(), || texture.create_view(&descriptor));
        status.known()?;
        Ok(Texture { view, key, width: size.width, height: size.height, mip_level, layer })
    }
}
