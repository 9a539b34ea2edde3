//! Arrays on the caller's textures, and writing arrays to them.

mod gpu;

use std::sync::Arc;

use crate::array::{Storage, element_count};
use crate::context::Work;
use crate::exec::choose_side;
use crate::gpu::{Destination, Encoding, Gpu};
use crate::task::block;
use crate::{Context, DynArray, Error, Result, Texels};

impl Context {
    /// An array `[height, width, channels]` on the caller's texture, or on the mip level and layer that [`Texels`] picks.
    ///
    /// Kernels load the texels themselves, as they are when the kernel runs. The texture belongs to this context's
    /// device and has `TEXTURE_BINDING` usage. Channels are in the order red, green, blue, alpha, and hold what a shader
    /// sees: integers at their own width, and anything else as `f32`, linear if it is sRGB.
    ///
    /// The array is an expression of the texture: a write gives it memory of its own, and leaves the texture alone.
    /// [`DynArray::write_to_texture`] changes a texture.
    ///
    /// # Errors
    /// A texture that lacks the usage, the mip level or the layer, is multisampled, or has planes or 64-bit channels.
    pub fn array_from_texture(&self, texels: impl Into<Texels>) -> Result<DynArray> {
        let texture = self.only_gpu("a texture")?.texture_to_read(&texels.into())?;
        let dtype = texture.key.dtype();
        let shape = [texture.height as usize, texture.width as usize, texture.key.format.channels];
        let storage = Storage::on_texture(texture, element_count(&shape, dtype)? * dtype.size());
        Ok(DynArray::from_storage(self, dtype, &shape, Arc::new(storage)))
    }
}

impl DynArray {
    /// Writes the elements to the caller's texture, or to the mip level and layer that [`Texels`] picks.
    ///
    /// The array broadcasts to `[height, width, channels]`, or is `[height, width]` for one channel. It may read the same
    /// texture. Values are clamped to the format's range and rounded to its nearest level, with 0 for a NaN; float formats
    /// round as a cast does. The texture has `STORAGE_BINDING` usage, or else `COPY_DST`, which takes a scratch buffer.
    ///
    /// # Errors
    /// Floats for a format of integers, or integers for a normalised one without [`Texels::stored`]. A texture that lacks
    /// the usage, the mip level or the layer, or is multisampled, compressed, of three channels, or of depth or stencil.
    pub fn write_to_texture(&self, texels: impl Into<Texels>) -> Result<()> {
        let gpu = self.context().only_gpu("a texture")?;
        self.write_texels(gpu, &gpu.texture_to_write(texels.into())?)
    }

    fn write_texels(&self, gpu: &Gpu, destination: &Destination) -> Result<()> {
        self.program()?;
        let is_plane = destination.shape[2] == 1 && self.shape() == &destination.shape[..2];
        let array = if is_plane { self.reshape(destination.shape)? } else { self.clone() };
        array.broadcast_to(destination.shape)?;
        let mut array = in_type_for(destination, &array)?;
        let mut textures = array.program()?.inputs.iter().filter_map(|input| input.storage.texture());
        if textures.any(|texture| destination.overlaps(texture)) {
            array = array.copy()?;
        }
        // Nothing would ever ask for a write that was put off.
        block(Box::pin(array.ready())).transpose()?;
        choose_side(self.context(), "write_to_texture", &[array.program()?], Work::default(), &|_| Ok(()))?;
        gpu::write(gpu, destination, &array.broadcast_to(destination.shape)?)
    }
}

/// The elements as `f32` for a normalised format, and else in the format's own type.
fn in_type_for(destination: &Destination, array: &DynArray) -> Result<DynArray> {
    let (key, from) = (destination.key, array.dtype());
    let to = if key.format.encoding == Encoding::Float { key.format.stored_type() } else { key.dtype() };
    let is_integer = from.is_signed_integer() || from.is_unsigned_integer();
    if from.is_float() && !to.is_float() {
        return Err(Error::Type(format!("{from} cannot be written to texels of {to} without a cast")));
    }
    if is_integer && to.is_float() && key.format.is_normalised() {
        return Err(Error::Type(format!(
            "{from} cannot be written to texels of at most 1; cast it to a float, or write levels with `Texels::stored`"
        )));
    }
    let mut array = array.clone();
    if is_integer && !to.is_float() {
        let ((least, greatest), (low, high)) = (from.integer_range(), to.integer_range());
        // The least level means -1 as the next does, and a shader cannot store it.
        let low = if key.format.encoding == Encoding::Snorm { -high } else { low };
        if least < low {
            array = array.maximum(low as i64)?;
        }
        if greatest > high {
            array = array.minimum(high as i64)?;
        }
    }
    array.cast_to(to)
}
