//! Takes the places of panics out of a module, as only nightly Rust can by itself. Every check and message stays, but
//! for the numbers of a range that is out of bounds.
//!
//! The functions that panic stop reading those arguments, and wasm-opt then removes them from every call.

use walrus::ir::{Const, LocalSet, Value};
use walrus::{ConstExpr, DataKind, Module};

use crate::{Result, local_function};

/// Every panic comes by this function, whose last argument is its place.
const PANIC: &str = "core::panicking::panic_fmt";
/// That of a single index keeps its numbers: without them wasm-opt joins the checks in a loop, which is then slower.
pub const OUT_OF_BOUNDS: [&str; 2] = ["core::slice::index::slice_index_fail", "core::str::slice_error_fail"];
/// Its panic would print the name of any format, and concerns only those that no browser has.
pub const UNKNOWN_FORMAT: &str = "wgpu::backend::webgpu::map_texture_format";
/// A `Location`: the address and the length of a file's name, a line and a column.
const LOCATION_BYTES: usize = 16;

pub fn shorten(module: &mut Module) -> Result<()> {
    let panic = local_function(module, PANIC)?;
    let local = *panic.args.last().ok_or("a panic has no place")?;
    panic.builder_mut().func_body().instr_at(0, Const { value: Value::I32(0) }).instr_at(1, LocalSet { local });

    let report = module.exports.get_func("outOfBounds")?;
    for path in OUT_OF_BOUNDS {
        let mut body = local_function(module, path)?.builder_mut().func_body();
        body.instrs_mut().clear();
        body.call(report).unreachable();
    }

    for id in Vec::from_iter(module.data.iter().map(|data| data.id())) {
        let data = module.data.get_mut(id);
        if let DataKind::Active { offset: ConstExpr::Value(Value::I32(start)), .. } = data.kind {
            clear_locations(&mut data.value, start as usize);
        }
    }
    Ok(())
}

/// Zeroes the locations in a segment that lies at `start`, and then the names that they gave.
fn clear_locations(bytes: &mut [u8], start: usize) {
    let mut unread = Vec::new();
    for at in (0..bytes.len().saturating_sub(LOCATION_BYTES - 1)).step_by(4) {
        let words = bytes[at..][..LOCATION_BYTES].as_chunks().0;
        let [address, length, line, column] = [0, 1, 2, 3].map(|word| u32::from_le_bytes(words[word]) as usize);
        let Some(name) = address.checked_sub(start).map(|first| first..first + length + 1) else { continue };
        let is_place = (1..1 << 16).contains(&line) && (1..1 << 10).contains(&column);
        if is_place && bytes.get(name.clone()).is_some_and(|name| name.ends_with(b".rs\0")) {
            unread.extend([at..at + LOCATION_BYTES, name]);
        }
    }
    unread.into_iter().for_each(|range| bytes[range].fill(0));
}
