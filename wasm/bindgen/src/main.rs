//! Usage: `treefold-bindgen MODULE.wasm FOLDER NAME [--small] [--part PART[:BASE]]...`

mod copies;
mod panics;
mod reach;
mod split;
mod substitutes;

use std::error::Error;
use std::fs;

use walrus::{FunctionKind, LocalFunction, Module};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: treefold-bindgen MODULE.wasm FOLDER NAME [--small] [--part PART[:BASE]]...";

/// The end of the path of each `dyn` method that only one part calls, though the core makes the objects that have it.
const CLAIMS: [(&str, &str); 3] = [
    ("::Twin>::scan", "algorithms"),
    ("::TakesInOrder>::add", "algorithms"),
    ("::TakesInOrder>::add_bytes", "algorithms"),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder, name, flags @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let mut output = wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate_output()?;
    // The linker's own sections describe the module as it was.
    let customs = &mut output.wasm_mut().customs;
    let is_stale = |name: &str| name == "linking" || name.starts_with("reloc.");
    for id in Vec::from_iter(customs.iter().filter(|(_, section)| is_stale(section.name())).map(|(id, _)| id)) {
        customs.delete(id);
    }
    let parts = Vec::from_iter(flags.windows(2).filter(|pair| pair[0] == "--part").map(|pair| part(&pair[1])));
    let is_core = !parts.is_empty();
    let is_small = flags.iter().any(|flag| flag == "--small");
    if is_small {
        copies::share(output.wasm_mut())?;
        panics::shorten(output.wasm_mut())?;
        substitutes::apply(output.wasm_mut(), is_core)?;
    }
    output.emit(folder)?;
    if is_core {
        let (linked, whole) = (fs::read(module)?, format!("{folder}/{name}_bg.wasm"));
        let mut links = reach::Links::read(&linked)?;
        CLAIMS.iter().try_for_each(|(path, part)| links.claim(path, part))?;
        if is_small {
            panics::OUT_OF_BOUNDS.iter().try_for_each(|path| links.replace(path, None))?;
            links.ignore_slots_of(panics::UNKNOWN_FORMAT);
            substitutes::all(is_core).try_for_each(|(large, small, _)| links.replace(large, Some(small)))?;
        }
        let (core, modules) = split::split(&fs::read(&whole)?, &links, &parts)?;
        fs::write(whole, core)?;
        for (part, bytes) in parts.iter().zip(modules) {
            fs::write(format!("{folder}/{}.wasm", part.name), bytes)?;
        }
    }
    Ok(())
}

fn part(text: &str) -> split::Part<'_> {
    let (name, base) = text.split_once(':').map_or((text, None), |(name, base)| (name, Some(base)));
    split::Part { name, base }
}

fn local_function<'a>(module: &'a mut Module, path: &str) -> Result<&'a mut LocalFunction> {
    match module.funcs.iter_mut().find(|function| path_of(function).ends_with(path)).map(|function| &mut function.kind)
    {
        Some(FunctionKind::Local(function)) => Ok(function),
        _ => Err(format!("the module has no {path}").into()),
    }
}

/// A function's name, without the hashes in brackets that some releases of Rust put after each crate.
fn path_of(function: &walrus::Function) -> String {
    function.name.as_deref().unwrap_or_default().split(['[', ']']).step_by(2).collect()
}
