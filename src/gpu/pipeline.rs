//! The pipeline cache.

use std::any::Any;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};

use super::error_status::ErrorStatus;
use super::{Gpu, Shader, count};
use crate::Error;
use crate::task::lock;

/// Beyond this many pipelines, the least recently used one goes.
const CAPACITY: usize = 512;

/// The key of a pipeline: all that its shader's text depends on. Sizes and scalars travel in uniforms instead.
pub(crate) trait Kernel: Any + Clone + Hash + Eq + Send {
    /// Names the pipeline in traces and errors.
    const NAME: &'static str;
    /// Whether no data and no size can take an index out of bounds. Only such a kernel loses its bounds checks in
    /// release builds, and it says why where it sets this. With a user's code in its shader it keeps every check.
    const STAYS_IN_BOUNDS: bool = false;

    fn shader(&self) -> Shader;
}

pub(super) struct Pipeline {
    pub(super) name: &'static str,
    pub(super) raw: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) binding_numbers: Vec<u32>,
    pub(super) status: ErrorStatus,
}

/// Filled by the first thread that needs it, while others that need the same one wait.
type CompiledOnce = Arc<OnceLock<Arc<Pipeline>>>;

struct Entry {
    key: Box<dyn Any + Send>,
    compiled: CompiledOnce,
    last_use: u64,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By the key's hash. A key that collides with another replaces it.
    by_hash: HashMap<u64, Entry>,
    clock: u64,
    /// What a test does to each shader's text before the driver gets it.
    #[cfg(test)]
    rewrite: Option<fn(String) -> String>,
}

impl Cache {
    fn entry(
        &self,
        hash: u64,
        is_key: &dyn Fn(&dyn Any) -> bool,
        key: &dyn Fn() -> Box<dyn Any + Send>,
    ) -> CompiledOnce {
        let entries = &mut *lock(&self.0);
        entries.clock += 1;
        let usable = |entry: &&mut Entry| {
            is_key(&*entry.key) && entry.compiled.get().is_none_or(|pipeline| pipeline.status.known().is_ok())
        };
        if let Some(entry) = entries.by_hash.get_mut(&hash).filter(usable) {
            entry.last_use = entries.clock;
            return entry.compiled.clone();
        }
        if entries.by_hash.len() >= CAPACITY {
            let oldest = entries.by_hash.values().map(|entry| entry.last_use).min();
            entries.by_hash.retain(|_, entry| Some(entry.last_use) != oldest);
        }
        let compiled = CompiledOnce::default();
        entries.by_hash.insert(hash, Entry { key: key(), compiled: compiled.clone(), last_use: entries.clock });
        compiled
    }
}

impl Gpu {
    pub(super) fn pipeline<K: Kernel>(&self, key: &K) -> Arc<Pipeline> {
        let mut hasher = DefaultHasher::new();
        (K::NAME, key).hash(&mut hasher);
        let is_key = |other: &dyn Any| other.downcast_ref() == Some(key);
        let compiled = self.pipelines.entry(hasher.finish(), &is_key, &|| Box::new(key.clone()));
        self.filled(&compiled, K::NAME, &|| key.shader(), K::STAYS_IN_BOUNDS)
    }

    /// Apart from [`Gpu::pipeline`], so that it is not compiled again for each kernel.
    fn filled(
        &self,
        compiled: &CompiledOnce,
        name: &'static str,
        shader: &dyn Fn() -> Shader,
        in_bounds: bool,
    ) -> Arc<Pipeline> {
        let mut counter = &self.counters.pipeline_hits;
        let pipeline = compiled.get_or_init(|| {
            counter = &self.counters.pipeline_misses;
            Arc::new(self.compile(name, &shader(), in_bounds))
        });
        count(counter, 1);
        pipeline.clone()
    }

    /// Pipelines in the cache.
    pub(crate) fn pipelines_cached(&self) -> usize {
        lock(&self.pipelines.0).by_hash.len()
    }

    fn compile(&self, name: &'static str, shader: &Shader, in_bounds: bool) -> Pipeline {
        let _span = tracing::debug_span!("compile", kernel = name).entered();
        #[cfg(not(target_arch = "wasm32"))]
        dump(name, shader);
        let bindings = shader.bindings();
        let entry = |&(binding, ty): &(u32, wgpu::BindingType)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        let entries: Vec<_> = bindings.iter().map(entry).collect();
        let label = Some(name);
        // `Device::Auto` gives up a GPU for a fault of the driver's, which a user's text must not bring about.
        let blame = if shader.is_trusted() { Error::Driver } else { Error::Wgsl };
        let ((raw, layout), status) =
            self.error_scopes.watch_blaming(blame, &self.device, ErrorStatus::default(), Vec::new(), || {
                let layout =
                    self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
                let layouts =
                    wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
                let raw = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout: Some(&self.device.create_pipeline_layout(&layouts)),
                    module: &self.module(name, shader, in_bounds),
                    entry_point: Some("main"),
                    // Our kernels initialise the workgroup memory that they read.
                    compilation_options: wgpu::PipelineCompilationOptions {
                        zero_initialize_workgroup_memory: !shader.is_trusted(),
                        ..Default::default()
                    },
                    #[cfg(not(target_arch = "wasm32"))]
                    cache: self.disk_cache.as_ref().map(|cache| &cache.raw),
                    #[cfg(target_arch = "wasm32")]
                    cache: None,
                });
                (raw, layout)
            });
        Pipeline { name, raw, layout, binding_numbers: bindings.iter().map(|binding| binding.0).collect(), status }
    }

    #[allow(unsafe_code)]
    fn module(&self, name: &str, shader: &Shader, in_bounds: bool) -> wgpu::ShaderModule {
        let text = shader.text(self.info.backend() == wgpu::Backend::BrowserWebGpu.to_str());
        #[cfg(test)]
        let text = lock(&self.pipelines.0).rewrite.unwrap_or(std::convert::identity)(text);
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: Some(name), source: wgpu::ShaderSource::Wgsl(text.into()) };
        // SAFETY: only the crate's own text goes without a check, and its loops are bounded by parameters. It keeps its
        // bounds checks unless its kernel vouches for every index.
        unsafe { self.device.create_shader_module_trusted(descriptor, self.checks(shader, in_bounds)) }
    }

    fn checks(&self, shader: &Shader, in_bounds: bool) -> wgpu::ShaderRuntimeChecks {
        let all = self.options.shader_checks || !shader.is_trusted();
        wgpu::ShaderRuntimeChecks {
            bounds_checks: all || !in_bounds,
            force_loop_bounding: all,
            ..wgpu::ShaderRuntimeChecks::checked()
        }
    }
}

#[cfg(test)]
impl Gpu {
    /// From now on every shader is compiled anew, from what `rewrite` makes of its text.
    pub(crate) fn rewrite_shaders(&self, rewrite: fn(String) -> String) {
        *lock(&self.pipelines.0) = Entries { rewrite: Some(rewrite), ..Entries::default() };
    }

    /// From now on every kernel fails to compile, as on a driver that rejects our shaders.
    pub(crate) fn refuse_compiles(&self) {
        self.rewrite_shaders(|text| text + "const_assert false;");
    }
}

/// Writes the shader to the folder that `TREEFOLD_DUMP_SHADERS` names, in the dialects of naga and of browsers.
#[cfg(not(target_arch = "wasm32"))]
fn dump(name: &str, shader: &Shader) {
    let Some(folder) = std::env::var_os("TREEFOLD_DUMP_SHADERS").map(std::path::PathBuf::from) else { return };
    let id = crate::numeric::checksum(shader.text(false).as_bytes());
    for (extension, browser) in [("wgsl", false), ("web.wgsl", true)] {
        let path = folder.join(format!("{name}-{id:016x}.{extension}"));
        if let Err(error) = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, shader.text(browser)))
        {
            tracing::warn!(path = %path.display(), %error, "cannot dump a shader");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::gpu::{Shader, UserText};
    use crate::{Context, Device, Error, Wait};

    #[test]
    fn a_users_code_brings_back_every_check() {
        let context = Context::new(Device::Gpu).shader_checks(false).wait().expect("the tests need a GPU adapter");
        let checks = |shader: &Shader| {
            let checks = context.gpu().unwrap().checks(shader, true);
            [checks.bounds_checks, checks.force_loop_bounding]
        };
        let mut shader = Shader::default();
        assert_eq!(checks(&shader), [false; 2]);
        shader.include_users(&UserText::read("fn f() {}", None).wait().unwrap().code(String::new()));
        assert_eq!(checks(&shader), [true; 2]);
    }

    #[test]
    fn a_refused_compile_is_the_drivers_error() {
        let context = Context::new(Device::Gpu).wait().expect("the tests need a GPU adapter");
        let values = context.array(&[1u32, 2, 3]).unwrap();
        assert_eq!(values.max().wait(), Ok(3));
        context.gpu().unwrap().refuse_compiles();
        assert!(matches!(values.max().wait(), Err(Error::Driver(_))));
        let function = context.wgsl_function("fn f(x: u32) -> u32 { return x; }", "f").wait().unwrap();
        assert!(matches!(function.apply(&values).unwrap().max().wait(), Err(Error::Wgsl(_))));
    }
}
