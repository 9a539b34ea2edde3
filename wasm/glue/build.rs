//! Asks the linker for what `bindgen` needs to split the module.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=--emit-relocs");
}
