//! What a compiler says of a user's text. It gets the text alone and unchanged, so its places and names are the user's.

use crate::gpu::Gpu;

/// Its offset in bytes, and naga's message.
#[cfg(not(target_arch = "wasm32"))]
pub(super) async fn first_mistake(source: &str, _: Option<&Gpu>) -> Option<(usize, String)> {
    use std::error::Error;

    use wgpu::naga::Span;
    use wgpu::naga::front::wgsl;
    use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

    let module = match wgsl::parse_str(source) {
        Ok(module) => module,
        Err(error) => {
            // Of several labels, the earlier ones are where the values that the mistake involves come from.
            let start = |span: Span| span.to_range().map_or(0, |range| range.start);
            let offset = error.labels().map(|(span, _)| start(span)).max().unwrap_or(0);
            let mut message = error.message().to_owned();
            for (span, label) in error.labels().filter(|(_, label)| !error.message().contains(label)) {
                message += &format!("; {label}");
                if span.is_defined() && start(span) != offset {
                    let (line, column) = super::place(source, start(span));
                    message += &format!(" (line {line}, column {column})");
                }
            }
            return Some((offset, error.notes().fold(message, |message, note| message + "; " + note)));
        }
    };
    let error = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module).err()?;
    let narrowest = error.spans().filter_map(|(span, _)| span.to_range()).min_by_key(ExactSizeIterator::len);
    let causes = std::iter::successors(Some(error.as_inner() as &dyn Error), |&cause| cause.source());
    Some((narrowest.map_or(0, |range| range.start), Vec::from_iter(causes.map(ToString::to_string)).join(": ")))
}

/// Its offset in bytes, and the browser's message. Without a GPU the text is never compiled.
#[cfg(target_arch = "wasm32")]
pub(super) async fn first_mistake(source: &str, gpu: Option<&Gpu>) -> Option<(usize, String)> {
    let (gpu, source) = (gpu?, wgpu::ShaderSource::Wgsl(source.into()));
    // The scope keeps the mistake from the device's own handler.
    let (module, _) = gpu.error_scopes.watch(&gpu.device, Default::default(), Vec::new(), || {
        gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    });
    let mut messages = module.get_compilation_info().await.messages.into_iter();
    let error = messages.find(|message| message.message_type == wgpu::CompilationMessageType::Error)?;
    Some((error.location.map_or(0, |location| location.offset as usize), error.message))
}
