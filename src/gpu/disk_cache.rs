//! The driver's compiled pipelines, kept on disk between runs. Only Vulkan offers them.
//!
//! A file is [`MAGIC`], a little-endian 64-bit checksum, and wgpu's data, which names its adapter and driver.

use std::path::{Path, PathBuf};

use super::Gpu;
use crate::Result;
use crate::numeric::checksum;

/// Ends with the format's version.
const MAGIC: &[u8] = b"treefold pipelines 1\n";

pub(super) struct DiskCache {
    pub(super) raw: wgpu::PipelineCache,
    path: PathBuf,
}

fn payload(file: &[u8]) -> Option<&[u8]> {
    let (stored, data) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
    (u64::from_le_bytes(*stored) == checksum(data)).then_some(data)
}

impl DiskCache {
    #[allow(unsafe_code)]
    pub(super) fn open(device: &wgpu::Device, folder: &Path) -> Option<DiskCache> {
        if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            tracing::warn!("pipelines are not kept on disk, since the device lacks the feature PIPELINE_CACHE");
            return None;
        }
        let path = folder.join(wgpu::util::pipeline_cache_key(&device.adapter_info())?);
        let file = std::fs::read(&path).ok();
        let data = file.as_deref().and_then(payload);
        if file.is_some() && data.is_none() {
            tracing::warn!(path = %path.display(), "ignoring a damaged pipeline cache");
        }
        let descriptor = wgpu::PipelineCacheDescriptor { label: Some("treefold"), data, fallback: true };
        // SAFETY: the checksum shows that `data` is what `get_data` returned, and wgpu discards another driver's.
        Some(DiskCache { raw: unsafe { device.create_pipeline_cache(&descriptor) }, path })
    }
}

impl Gpu {
    pub(crate) fn save_pipelines(&self) -> Result<()> {
        let Some(cache) = &self.disk_cache else { return Ok(()) };
        let Some(data) = cache.raw.get_data() else { return Ok(()) };
        crate::files::replace(&cache.path, &[MAGIC, &checksum(&data).to_le_bytes(), &data].concat())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if *self.counters.pipeline_misses.get_mut() > 0
            && let Err(error) = self.save_pipelines()
        {
            tracing::warn!(%error, "cannot save the pipeline cache");
        }
    }
}
