//! Usage: `treefold-api-listing CRATE.json`

use std::collections::BTreeSet;
use std::error::Error;

/// Auto traits that the compiler is free to change, or that no caller can name.
const UNPROMISED: [&str; 5] = ["Freeze", "UnsafeUnpin", "UnwindSafe", "RefUnwindSafe", "StructuralPartialEq"];

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: treefold-api-listing CRATE.json")?;
    let api = public_api::Builder::from_rustdoc_json(path).omit_blanket_impls(true).build()?;
    // In the order of their text, which moving a method to another `impl` does not change.
    let lines: BTreeSet<String> = api.items().map(ToString::to_string).collect();
    for line in lines {
        if !UNPROMISED.iter().any(|name| line.contains(&format!("::{name} for "))) {
            println!("{line}");
        }
    }
    Ok(())
}
