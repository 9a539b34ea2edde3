//! The WebAssembly half of the npm package, on treefold's untyped API.
//!
//! The TypeScript half checks the types of all arguments, so the glue only converts them. Operations go by name, which
//! keeps both the module and its generated bindings small.

mod array;
mod context;
mod convert;
mod diagnostics;
mod job;
mod linear;
mod order;
mod records;
mod reduce;
mod sparse;
mod stream;
mod view;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    // Without this a panic is a bare "unreachable executed".
    std::panic::set_hook(Box::new(|panic| convert::report_panic(&panic.to_string())));
}
