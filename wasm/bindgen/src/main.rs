//! Usage: `treefold-bindgen MODULE.wasm FOLDER NAME [SECOND.wasm]`
//!
//! With the last argument, the tuner and the self-test go to that file.

mod split;

use std::error::Error;
use std::fs;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder, name, second @ ..] = &arguments[..] else {
        return Err("usage: treefold-bindgen MODULE.wasm FOLDER NAME [SECOND.wasm]".into());
    };
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate(folder)?;
    if let [second] = second {
        let first = format!("{folder}/{name}_bg.wasm");
        let (core, rest) = split::split(&fs::read(&first)?)?;
        fs::write(first, core)?;
        fs::write(second, rest)?;
    }
    Ok(())
}
