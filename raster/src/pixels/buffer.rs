use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// Reusable bytes, aligned for any sample type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    /// Sets the length. The contents are kept if it shrinks, and are arbitrary if it grows.
    pub fn resize(&mut self, len: usize) {
        let words = len.div_ceil(size_of::<u64>());
        if words > self.words.len() {
            // Zeroed memory costs nothing until it is written, so a damaged block of a huge size fails quickly.
            self.words = Vec::new();
            self.words = vec![0; words];
        }
        self.len = len;
    }

    /// Sets the length to `count` values and lends them for overwriting.
    pub fn resized<T: Pod>(&mut self, count: usize) -> &mut [T] {
        self.resize(count * size_of::<T>());
        bytemuck::cast_slice_mut(self)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

/// Evaluates `$body` with `$word` naming the unsigned integer of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $word:ident => $body:expr) => {
        match $size {
            1 => with_word!(@as u8, $word, $body),
            2 => with_word!(@as u16, $word, $body),
            4 => with_word!(@as u32, $word, $body),
            _ => with_word!(@as u64, $word, $body),
        }
    };
    (@as $ty:ty, $word:ident, $body:expr) => {{
        type $word = $ty;
        $body
    }};
}
pub(crate) use with_word;

/// Runs `work` compiled for the widest vector instructions of this processor. It must inline all that it calls.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    // WebAssembly's vectors are chosen when it is compiled, so a dispatch would only multiply the code.
    if cfg!(target_arch = "wasm32") { work() } else { pulp::Arch::new().dispatch(work) }
}
