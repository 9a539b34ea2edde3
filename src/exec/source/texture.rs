//! The loads of an input that lies in a texture.
//!
//! Its layout gives positions as any other's does, and a position stands for a texel and a channel. A quad takes one load
//! for each of its texels, and inputs that are different channels of the same texels share those loads.

use super::wgsl::{Access, Bound};
use crate::array::Layout;
use crate::gpu::{Encoding, Shader, Texture, TextureKey, include_wgsl};

/// How a shader reads a texture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TexelLoads {
    key: TextureKey,
    /// The channel of all its elements, if they have one.
    channel: Option<u8>,
    /// The input whose loads give its texels: itself, or an earlier one.
    loader: usize,
}

impl TexelLoads {
    /// `earlier` are the inputs before this one.
    pub(super) fn new<'a>(
        texture: &Texture,
        layout: &Layout,
        access: Access,
        earlier: impl Iterator<Item = (Option<&'a Texture>, &'a Layout, Access)>,
    ) -> TexelLoads {
        let channels = texture.key.format.channels;
        let keeps_channel = layout.axes().all(|(extent, stride)| extent == 1 || stride % channels as isize == 0);
        let has_other_texels = |(other, other_layout, other_access): &(Option<&Texture>, &Layout, Access)| {
            !(keeps_channel && other.is_some_and(|other| std::ptr::eq(other, texture)))
                || (*other_access, &other_layout.strides) != (access, &layout.strides)
                || other_layout.offset / channels != layout.offset / channels
        };
        let channel = keeps_channel.then_some((layout.offset % channels) as u8);
        TexelLoads { key: texture.key, channel, loader: earlier.take_while(has_other_texels).count() }
    }

    /// Its fields of the `Source` struct.
    pub(super) fn fields(index: usize) -> String {
        format!("width{index}: u32, last{index}: u32, level{index}: u32, layer{index}: u32, ")
    }

    /// The values of those.
    pub(super) fn words(texture: &Texture) -> [u32; 4] {
        [texture.width, texture.width * texture.height - 1, texture.mip_level, texture.layer]
    }

    /// Declares the binding, and a function that gives the bits of a texel's channels as their lane holds them.
    pub(super) fn declare(self, shader: &mut Shader, prefix: &str, index: usize, binding: usize) {
        let (name, format) = (format!("{prefix}input{index}"), self.key.format);
        self.key.declare_sampled(shader, binding, &name);
        let at = self.key.coordinates(&format!("{prefix}source.layer{index}"));
        let mut texel = format!("textureLoad({name}, {at}, {prefix}source.level{index})");
        if self.key.as_levels {
            let curve = if format.encoding == Encoding::Srgb { "srgb_encoded" } else { "" };
            texel = format!("vec4<u32>(round({curve}({texel}) * {}))", format.levels());
        }
        shader.include(include_wgsl!("lib/texture"));
        shader.line(format_args!(
            "fn {name}_texel(x: u32, y: u32) -> vec4<u32> {{ return bitcast<vec4<u32>>({texel}); }}"
        ));
    }

    /// Writes the loads for the positions `at{index}`, and gives the quad.
    pub(super) fn write(self, shader: &mut Shader, prefix: &str, index: usize, bound: Bound) -> String {
        let (channels, loader) = (self.key.format.channels, self.loader);
        let is_one = matches!(bound.access, Access::Single | Access::Repeated);
        // The lanes that start a texel are this far apart.
        let (positions, apart) = match bound.moves_quads() {
            true => (format!("(at{index} & ~3u) + LANES"), if channels == 3 { 1 } else { channels }),
            false => (format!("at{index}"), if is_one { 4 } else { 1 }),
        };
        shader.line(format_args!("    let positions{index} = vec4<u32>({positions});"));
        if loader == index {
            // The last quad may reach past the last texel.
            shader.line(format_args!(
                "    let places{index} = locate_texels(min(positions{index} / {channels}u, vec4({prefix}source.last{index})), {prefix}source.width{index});"
            ));
            for lane in (0..4).step_by(apart) {
                shader.line(format_args!(
                    "    let texel{index}_{lane} = {prefix}input{index}_texel(places{index}.x[{lane}], places{index}.y[{lane}]);"
                ));
            }
        }
        let element = |lane: usize| {
            let channel = match self.channel {
                Some(channel) => channel.to_string(),
                None if apart > 1 && !is_one => (lane % apart).to_string(),
                None => format!("positions{index}[{lane}] % {channels}u"),
            };
            format!("texel{loader}_{}[{channel}]", lane / apart * apart)
        };
        format!("vec4({})", [0, 1, 2, 3].map(element).join(", "))
    }
}
