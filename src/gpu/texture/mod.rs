//! The caller's textures, as shaders declare and bind them.

mod format;
#[cfg(feature = "wgpu-31")]
mod texels;

pub(crate) use format::{Encoding, Format};
#[cfg(feature = "wgpu-31")]
pub use texels::Texels;
#[cfg(feature = "wgpu-31")]
pub(crate) use texels::{Destination, Route};
use wgpu::TextureViewDimension as Dimension;

use super::{Binding, Shader};
use crate::DType;

/// All that a shader's text needs to know of a texture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TextureKey {
    pub(crate) format: Format,
    /// Whether the array holds the levels of a normalised format, and not the values that they stand for.
    pub(crate) as_levels: bool,
    raw_format: wgpu::TextureFormat,
    dimension: Dimension,
}

impl TextureKey {
    /// The type of the array's elements.
    pub(crate) fn dtype(self) -> DType {
        let is_integer = self.as_levels || matches!(self.format.encoding, Encoding::Uint | Encoding::Sint);
        if is_integer { self.format.stored_type() } else { DType::F32 }
    }

    /// The arguments of `textureLoad` or `textureStore` for the texel at `x` and `y` of a layer.
    pub(crate) fn coordinates(self, layer: &str) -> String {
        match self.dimension {
            Dimension::D1 => "x".into(),
            Dimension::D2 => "vec2(x, y)".into(),
            Dimension::D3 => format!("vec3(x, y, {layer})"),
            _ => format!("vec2(x, y), {layer}"),
        }
    }

    fn dimension_name(self) -> &'static str {
        match self.dimension {
            Dimension::D1 => "1d",
            Dimension::D2 => "2d",
            Dimension::D3 => "3d",
            _ => "2d_array",
        }
    }

    /// Declares a texture to load from. A depth counts as a float, since OpenGL cannot load from a `texture_depth_2d`.
    pub(crate) fn declare_sampled(self, shader: &mut Shader, binding: usize, name: &str) {
        let sample_type = match self.format.encoding {
            Encoding::Uint => wgpu::TextureSampleType::Uint,
            Encoding::Sint => wgpu::TextureSampleType::Sint,
            _ => wgpu::TextureSampleType::Float { filterable: false },
        };
        let kind = wgpu::BindingType::Texture { sample_type, view_dimension: self.dimension, multisampled: false };
        let (dimension, channel) = (self.dimension_name(), self.format.sampled_type());
        shader.texture(binding, kind, format_args!("{name}: texture_{dimension}<{channel}>"));
    }

    /// Declares a texture to store to.
    pub(crate) fn declare_storage(self, shader: &mut Shader, binding: usize, name: &str) {
        let access = wgpu::StorageTextureAccess::WriteOnly;
        let kind =
            wgpu::BindingType::StorageTexture { access, format: self.raw_format, view_dimension: self.dimension };
        let (dimension, format) = (self.dimension_name(), self.format.storage_name());
        shader.texture(binding, kind, format_args!("{name}: texture_storage_{dimension}<{format}, write>"));
    }
}

/// One layer of one mip level of the caller's texture. Its elements lie as in an array `[height, width, channels]`.
///
/// Shaders pick the level and the layer: OpenGL has no views of layers, and keeps one range of levels for a texture.
pub(crate) struct Texture {
    view: wgpu::TextureView,
    pub(crate) key: TextureKey,
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) mip_level: u32,
    pub(crate) layer: u32,
}

impl Texture {
    pub(crate) fn binding(&self) -> Binding {
        Binding::Texture(self.view.clone())
    }
}
