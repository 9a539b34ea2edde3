//! What a texture's format means to a kernel.

use wgpu::{TextureAspect, TextureFormat};

use crate::{DType, Error, Result};

/// What the stored bits of a channel stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    Uint,
    Sint,
    /// Even levels from 0 to 1.
    Unorm,
    /// Even levels from -1 to 1.
    Snorm,
    /// As `Unorm`, but that red, green and blue follow the sRGB curve.
    Srgb,
    Float,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Format {
    pub(crate) encoding: Encoding,
    pub(crate) channels: usize,
    /// Those of each channel. 10 leaves alpha 2, and 0 says that only the GPU knows how a texel is stored.
    pub(crate) bits: u32,
    /// Whether blue is stored first. A shader still sees red first.
    pub(crate) is_bgra: bool,
}

impl Format {
    /// Of a combined format, that of the depth.
    pub(super) fn of(format: TextureFormat) -> Result<Format> {
        use Encoding::*;
        use TextureFormat::*;
        let (encoding, bits) = match format {
            R8Uint | Rg8Uint | Rgba8Uint | Stencil8 => (Uint, 8),
            Rgb10a2Uint => (Uint, 10),
            R16Uint | Rg16Uint | Rgba16Uint => (Uint, 16),
            R32Uint | Rg32Uint | Rgba32Uint => (Uint, 32),
            R8Sint | Rg8Sint | Rgba8Sint => (Sint, 8),
            R16Sint | Rg16Sint | Rgba16Sint => (Sint, 16),
            R32Sint | Rg32Sint | Rgba32Sint => (Sint, 32),
            R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm => (Unorm, 8),
            Rgb10a2Unorm => (Unorm, 10),
            R16Unorm | Rg16Unorm | Rgba16Unorm | Depth16Unorm => (Unorm, 16),
            R8Snorm | Rg8Snorm | Rgba8Snorm => (Snorm, 8),
            R16Snorm | Rg16Snorm | Rgba16Snorm => (Snorm, 16),
            Rgba8UnormSrgb | Bgra8UnormSrgb => (Srgb, 8),
            R16Float | Rg16Float | Rgba16Float => (Float, 16),
            R32Float | Rg32Float | Rgba32Float | Depth32Float | Depth32FloatStencil8 => (Float, 32),
            R64Uint | NV12 | P010 => {
                return Err(Error::Unsupported("textures with planes or 64-bit channels cannot be arrays".into()));
            }
            _ => (Float, 0),
        };
        let channels = format.components_with_aspect(aspect(format)).into();
        Ok(Format { encoding, channels, bits, is_bgra: matches!(format, Bgra8Unorm | Bgra8UnormSrgb) })
    }

    /// Whether a channel holds a level, which a shader sees as a float.
    pub(crate) fn is_normalised(self) -> bool {
        matches!(self.encoding, Encoding::Unorm | Encoding::Snorm | Encoding::Srgb)
    }

    /// The narrowest type that holds a stored channel.
    pub(crate) fn stored_type(self) -> DType {
        match (self.encoding, self.bits) {
            (Encoding::Float, 16) => DType::F16,
            (Encoding::Float, _) => DType::F32,
            (Encoding::Sint | Encoding::Snorm, 8) => DType::I8,
            (Encoding::Sint | Encoding::Snorm, 16) => DType::I16,
            (Encoding::Sint, _) => DType::I32,
            (_, 8) => DType::U8,
            (_, 10 | 16) => DType::U16,
            _ => DType::U32,
        }
    }

    /// The WGSL type of a channel.
    pub(crate) fn sampled_type(self) -> &'static str {
        match self.encoding {
            Encoding::Uint => "u32",
            Encoding::Sint => "i32",
            _ => "f32",
        }
    }

    /// WGSL for the greatest level of each channel, of a format of at most 16 bits.
    pub(crate) fn levels(self) -> String {
        let greatest = (1u32 << (self.bits.min(16) - u32::from(self.encoding == Encoding::Snorm))) - 1;
        format!("vec4(vec3({greatest}f), {}f)", if self.bits == 10 { 3 } else { greatest })
    }

    /// Its name in WGSL, for a format that can be a storage texture's.
    pub(super) fn storage_name(self) -> String {
        let channels = if self.is_bgra { "bgra" } else { &"rgba"[..self.channels] };
        let layout = if self.bits == 10 { "rgb10a2".into() } else { format!("{channels}{}", self.bits) };
        layout + &format!("{:?}", self.encoding).to_ascii_lowercase()
    }
}

/// The aspect that is an array's.
pub(super) fn aspect(format: TextureFormat) -> TextureAspect {
    if format.has_depth_aspect() { TextureAspect::DepthOnly } else { TextureAspect::All }
}
