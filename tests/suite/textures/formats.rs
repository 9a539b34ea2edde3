//! The formats as WebGPU defines them, on the host and in `f64`.

use treefold::wgpu::TextureFormat::{self, *};
use treefold::{DType, f16};

use self::Kind::*;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Uint,
    Sint,
    Unorm,
    Snorm,
    Srgb,
    Float,
}

/// A format, and the bits of each of its channels.
#[derive(Debug, Clone, Copy)]
pub struct Format(pub TextureFormat, pub Kind, pub &'static [u32]);

pub const RGBA8_UNORM: Format = Format(Rgba8Unorm, Unorm, &[8; 4]);

pub const FORMATS: &[Format] = &[
    Format(R8Unorm, Unorm, &[8]),
    Format(R8Snorm, Snorm, &[8]),
    Format(R8Uint, Uint, &[8]),
    Format(R8Sint, Sint, &[8]),
    Format(Rg8Unorm, Unorm, &[8; 2]),
    Format(Rg8Snorm, Snorm, &[8; 2]),
    Format(Rg8Uint, Uint, &[8; 2]),
    Format(Rg8Sint, Sint, &[8; 2]),
    RGBA8_UNORM,
    Format(Rgba8UnormSrgb, Srgb, &[8; 4]),
    Format(Rgba8Snorm, Snorm, &[8; 4]),
    Format(Rgba8Uint, Uint, &[8; 4]),
    Format(Rgba8Sint, Sint, &[8; 4]),
    Format(Bgra8Unorm, Unorm, &[8; 4]),
    Format(Bgra8UnormSrgb, Srgb, &[8; 4]),
    Format(Rgb10a2Unorm, Unorm, &[10, 10, 10, 2]),
    Format(Rgb10a2Uint, Uint, &[10, 10, 10, 2]),
    Format(R16Unorm, Unorm, &[16]),
    Format(R16Snorm, Snorm, &[16]),
    Format(R16Uint, Uint, &[16]),
    Format(R16Sint, Sint, &[16]),
    Format(R16Float, Float, &[16]),
    Format(Rg16Unorm, Unorm, &[16; 2]),
    Format(Rg16Snorm, Snorm, &[16; 2]),
    Format(Rg16Uint, Uint, &[16; 2]),
    Format(Rg16Sint, Sint, &[16; 2]),
    Format(Rg16Float, Float, &[16; 2]),
    Format(Rgba16Unorm, Unorm, &[16; 4]),
    Format(Rgba16Snorm, Snorm, &[16; 4]),
    Format(Rgba16Uint, Uint, &[16; 4]),
    Format(Rgba16Sint, Sint, &[16; 4]),
    Format(Rgba16Float, Float, &[16; 4]),
    Format(R32Uint, Uint, &[32]),
    Format(R32Sint, Sint, &[32]),
    Format(R32Float, Float, &[32]),
    Format(Rg32Uint, Uint, &[32; 2]),
    Format(Rg32Sint, Sint, &[32; 2]),
    Format(Rg32Float, Float, &[32; 2]),
    Format(Rgba32Uint, Uint, &[32; 4]),
    Format(Rgba32Sint, Sint, &[32; 4]),
    Format(Rgba32Float, Float, &[32; 4]),
];

impl Format {
    pub fn is_normalised(self) -> bool {
        matches!(self.1, Unorm | Snorm | Srgb)
    }

    /// The narrowest integer type that holds a channel.
    pub fn integer_type(self) -> DType {
        let sign = if matches!(self.1, Sint | Snorm) { "" } else { "u" };
        format!("{sign}int{}", self.2[0].next_power_of_two()).parse().unwrap()
    }

    /// The least and the greatest integer that the channel of this element stores.
    pub fn range(self, element: usize) -> (f64, f64) {
        let count = f64::from(self.2[element % self.2.len()]).exp2();
        if matches!(self.1, Sint | Snorm) { (-count / 2.0, count / 2.0 - 1.0) } else { (0.0, count - 1.0) }
    }

    /// The stored number of each channel, red first: an integer, or the value of a float.
    pub fn stored(self, bytes: &[u8]) -> Vec<f64> {
        let mut numbers = Vec::new();
        for texel in bytes.chunks(self.2.iter().sum::<u32>() as usize / 8) {
            let mut rest = texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            for &bits in self.2 {
                let field = (rest & ((1 << bits) - 1)) as u32;
                rest >>= bits;
                numbers.push(match (self.1, bits) {
                    (Float, 16) => f16::from_bits(field as u16).into(),
                    (Float, _) => f32::from_bits(field).into(),
                    (Sint | Snorm, _) => ((field << (32 - bits)).cast_signed() >> (32 - bits)).into(),
                    _ => field.into(),
                });
            }
        }
        if matches!(self.0, Bgra8Unorm | Bgra8UnormSrgb) {
            numbers.chunks_mut(4).for_each(|texel| texel.swap(0, 2));
        }
        numbers
    }

    /// What a shader sees of the stored number of an element.
    pub fn decoded(self, element: usize, stored: f64) -> f64 {
        let unit = (stored / self.range(element).1).max(-1.0);
        match self.1 {
            Uint | Sint | Float => stored,
            Srgb if element % 4 < 3 && unit <= 0.04045 => unit / 12.92,
            Srgb if element % 4 < 3 => ((unit + 0.055) / 1.055).powf(2.4),
            _ => unit,
        }
    }

    /// What is stored for a value, before a normalised format rounds it.
    pub fn encoded(self, element: usize, value: f64) -> f64 {
        let (least, greatest) = self.range(element);
        let unit = if value.is_nan() { 0.0 } else { value.clamp(least.max(-1.0), 1.0) };
        match self.1 {
            Float if self.2[0] == 16 => f16::from_f64(value).into(),
            Float => value,
            Uint | Sint => value.clamp(least, greatest),
            Srgb if element % 4 < 3 && unit <= 0.0031308 => unit * 12.92 * greatest,
            Srgb if element % 4 < 3 => (1.055 * unit.powf(1.0 / 2.4) - 0.055) * greatest,
            _ => unit * greatest,
        }
    }
}

/// Whether two numbers are the same, but that a GPU may flush an `f32` that is subnormal.
pub fn is_same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan()) || (a == 0.0 && b.abs() < f32::MIN_POSITIVE.into())
}
