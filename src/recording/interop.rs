//! A recording in the caller's encoder.

use super::{Output, Recording};
use crate::Result;
use crate::gpu::wgpu;

impl<T> Recording<T> {
    /// Adds the calls to the caller's encoder, which belongs to the context's device, and so runs them when that is
    /// submitted. Call treefold on what they read or write only after that submit.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.replay.encode(self.context.gpu()?, encoder)
    }
}

impl Output for wgpu::Buffer {
    fn make_output(&mut self) -> Result<()> {
        Ok(())
    }
}
