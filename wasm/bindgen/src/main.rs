//! Usage: `treefold-bindgen MODULE.wasm FOLDER NAME [--keep-names]`

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder, name, flags @ ..] = &arguments[..] else {
        return Err("usage: treefold-bindgen MODULE.wasm FOLDER NAME [--keep-names]".into());
    };
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(flags.is_empty())
        .remove_producers_section(true)
        .generate(folder)?;
    Ok(())
}
