//! Usage: `treefold-bindgen MODULE.wasm FOLDER NAME [--short-panics] [--split SECOND.wasm]`

mod panics;
mod split;

use std::error::Error;
use std::fs;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: treefold-bindgen MODULE.wasm FOLDER NAME [--short-panics] [--split SECOND.wasm]";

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
    if flags.iter().any(|flag| flag == "--short-panics") {
        panics::shorten(output.wasm_mut())?;
    }
    output.emit(folder)?;
    if let Some(at) = flags.iter().position(|flag| flag == "--split") {
        let first = format!("{folder}/{name}_bg.wasm");
        let (core, rest) = split::split(&fs::read(&first)?)?;
        fs::write(first, core)?;
        fs::write(flags.get(at + 1).ok_or(USAGE)?, rest)?;
    }
    Ok(())
}

/// A function's name, without the hashes in brackets that some releases of Rust put after each crate.
fn path_of(function: &walrus::Function) -> String {
    function.name.as_deref().unwrap_or_default().split(['[', ']']).step_by(2).collect()
}
