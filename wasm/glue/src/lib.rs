//! The WebAssembly half of the npm package, on treefold's untyped API.
//!
//! The TypeScript half checks the types of all arguments, so the glue only converts them. Operations go by name, which
//! keeps both the module and its generated bindings small.

mod algorithms;
mod array;
mod context;
mod convert;
mod diagnostics;
mod interop;
mod job;
mod linear;
mod order;
mod records;
mod reduce;
mod sparse;
mod stream;
mod substitutes;
mod view;
mod wgsl;
mod windows;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    // Without this a panic is a bare "unreachable executed". Only a build for development knows its place.
    std::panic::set_hook(Box::new(|panic| match cfg!(debug_assertions) {
        true => convert::report_panic(&panic.to_string()),
        false => convert::report_panic(panic.payload_as_str().unwrap_or_default()),
    }));
}

/// A build for release calls this in place of Rust's own panic, whose arguments take room at every slicing.
#[wasm_bindgen(js_name = outOfBounds)]
pub fn out_of_bounds() {
    convert::report_panic("a range is out of bounds");
}
