//! Usage: `treefold-shader-check FOLDER`. Validates the folder's WGSL in naga's dialect, and translates it.

use std::collections::HashSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use naga::Module;
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use rayon::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

struct Language {
    name: &'static str,
    /// A shader that needs more is never compiled for this language.
    capabilities: fn() -> Capabilities,
    translate: fn(&Module, &ModuleInfo) -> Outcome<()>,
}

const LANGUAGES: [Language; 3] = [
    Language { name: "SPIR-V", capabilities: spv::supported_capabilities, translate: to_spirv },
    Language { name: "MSL", capabilities: msl::supported_capabilities, translate: to_msl },
    Language { name: "HLSL", capabilities: hlsl_capabilities, translate: to_hlsl },
];

/// The crate uses `f64` on Vulkan alone, because naga cannot make one from its bits in HLSL.
fn hlsl_capabilities() -> Capabilities {
    hlsl::supported_capabilities() - Capabilities::FLOAT64
}

fn to_spirv(module: &Module, info: &ModuleInfo) -> Outcome<()> {
    spv::write_vec(module, info, &spv::Options { lang_version: (1, 6), ..Default::default() }, None)?;
    Ok(())
}

fn to_msl(module: &Module, info: &ModuleInfo) -> Outcome<()> {
    let options = msl::Options { lang_version: (3, 1), ..Default::default() };
    let (_, translation) = msl::write_string(module, info, &options, &Default::default())?;
    translation.entry_point_names.into_iter().try_for_each(|name| Ok(name.map(drop)?))
}

fn to_hlsl(module: &Module, info: &ModuleInfo) -> Outcome<()> {
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_2, ..Default::default() };
    let mut text = String::new();
    let reflection = hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None)?;
    // naga can write a helper twice, which Microsoft's compilers refuse.
    let mut helpers = HashSet::new();
    let is_helper = |line: &&str| line.ends_with('{') && (line.contains(" ZeroValue") || line.contains(" Construct"));
    let mut definitions = text.lines().filter(|line| !line.starts_with(' ')).filter(is_helper);
    if let Some(twice) = definitions.find(|line| !helpers.insert(*line)) {
        return Err(format!("defined twice: {twice}").into());
    }
    reflection.entry_point_names.into_iter().try_for_each(|name| Ok(name.map(drop)?))
}

/// For each language, whether the shader is meant for it.
fn check(path: &Path) -> Outcome<Vec<bool>> {
    let text = std::fs::read_to_string(path)?;
    let module = naga::front::wgsl::parse_str(&text).map_err(|error| error.emit_to_string(&text))?;
    let validate = |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let portable = LANGUAGES.iter().fold(Capabilities::all(), |common, language| common & (language.capabilities)());
    let (info, is_portable) = match validate(portable) {
        Ok(info) => (info, true),
        Err(_) => (validate(Capabilities::all()).map_err(|error| error.emit_to_string(&text))?, false),
    };
    let translate = |language: &Language| {
        let is_meant = is_portable || validate((language.capabilities)()).is_ok();
        if is_meant {
            (language.translate)(&module, &info).map_err(|error| format!("{}: {error}", language.name))?;
        }
        Ok(is_meant)
    };
    LANGUAGES.iter().map(translate).collect()
}

fn shaders_in(folder: &Path) -> Outcome<Vec<PathBuf>> {
    let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
    paths.retain(|path| path.to_str().is_some_and(|name| name.ends_with(".wgsl") && !name.ends_with(".web.wgsl")));
    Ok(paths)
}

fn main() -> Outcome<ExitCode> {
    let folder = std::env::args_os().nth(1).ok_or("usage: treefold-shader-check FOLDER")?;
    let paths = shaders_in(folder.as_ref())?;
    let report = |path: &PathBuf| check(path).inspect_err(|error| eprintln!("{}: {error}", path.display())).ok();
    let passed: Vec<_> = paths.par_iter().filter_map(report).collect();
    println!("naga: {} of {} shaders pass", passed.len(), paths.len());
    for (position, language) in LANGUAGES.iter().enumerate() {
        println!("{}: {} translated", language.name, passed.iter().filter(|meant| meant[position]).count());
    }
    Ok(if passed.len() == paths.len() && !paths.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
