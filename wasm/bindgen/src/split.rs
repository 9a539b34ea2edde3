//! Moves the tuner and the self-test out of a module, into one that is loaded when they are first called.
//!
//! Rust reaches a boxed future only through the function table. So the core leaves the slots of theirs empty, and loses
//! all that only they call. The second module works on the core's memory, and fills those slots as it starts.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use walrus::ir::Value;
use walrus::passes::gc;
use walrus::{
    ConstExpr, ElementItems, ElementKind, ExportItem, Function, FunctionBuilder, FunctionId, FunctionKind, GlobalKind,
    ImportKind, ImportedFunction, Module,
};

use crate::{Result, path_of};

/// The Rust modules that nothing else calls.
const ON_DEMAND: [&str; 3] = ["treefold::selftest::", "treefold::tune::", "treefold_wasm::diagnostics::"];
/// In instructions. The compiler merges equal functions under one name, so a short one may serve other modules too.
const LEAST_MOVED: u64 = 100;
/// In instructions. A shorter function is copied, which spares the core an export.
const LEAST_SHARED: u64 = 150;

/// The core, and the module that imports from its exports as `core`.
pub fn split(bytes: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
    // Both number their items alike.
    let (mut core, mut rest) = (Module::from_buffer(bytes)?, Module::from_buffer(bytes)?);
    let (table, moved) = (rest.tables.main_function_table()?.ok_or("no table")?, empty_slots(&mut core)?);
    let in_core = functions_left(bytes)?;

    keep_only_code(&mut rest);
    for (slot, function) in moved {
        let function =
            rest.funcs.iter().find(|other| other.id().index() == function.index()).ok_or("no function")?.id();
        let kind = ElementKind::Active { table, offset: ConstExpr::Value(Value::I32(slot)) };
        rest.elements.add(kind, ElementItems::Functions(vec![function]));
    }
    import_from(&in_core, &mut rest);
    gc::run(&mut rest);

    // The modules of different builds must not link, so one name is the build's own.
    let build = BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes);
    for (position, import) in rest.imports.iter_mut().enumerate() {
        import.name = if position == 0 { format!("${build:x}") } else { format!("${position}") };
        let item = counterpart(&core, &import.kind).ok_or("the core lacks an item")?;
        core.exports.add(&import.name, item);
    }
    gc::run(&mut core);
    Ok((core.emit_wasm(), rest.emit_wasm()))
}

fn instructions(function: &Function) -> Option<u64> {
    match &function.kind {
        FunctionKind::Local(local) => Some(local.size()),
        _ => None,
    }
}

/// Takes the functions that load on demand out of the table, and gives each with its slot.
fn empty_slots(core: &mut Module) -> Result<Vec<(i32, FunctionId)>> {
    let mut trap = FunctionBuilder::new(&mut core.types, &[], &[]);
    trap.func_body().unreachable();
    let trap = trap.finish(Vec::new(), &mut core.funcs);
    let mut moved = Vec::new();
    for element in core.elements.iter_mut() {
        let (ElementKind::Active { offset: ConstExpr::Value(Value::I32(first)), .. }, ElementItems::Functions(items)) =
            (&element.kind, &mut element.items)
        else {
            continue;
        };
        for (slot, item) in (*first..).zip(items) {
            let function = core.funcs.get(*item);
            let is_named = ON_DEMAND.iter().any(|path| path_of(function).contains(path));
            if is_named && instructions(function) >= Some(LEAST_MOVED) {
                moved.push((slot, std::mem::replace(item, trap)));
            }
        }
    }
    if moved.is_empty() { Err(format!("no function is named after {ON_DEMAND:?}").into()) } else { Ok(moved) }
}

/// The indices of the functions that the core still needs. It asks a copy: the core itself must keep its imports from
/// JavaScript until the other module has taken those that it calls.
fn functions_left(bytes: &[u8]) -> Result<HashSet<usize>> {
    let mut core = Module::from_buffer(bytes)?;
    empty_slots(&mut core)?;
    gc::run(&mut core);
    Ok(core.funcs.iter().map(|function| function.id().index()).collect())
}

fn keep_only_code(module: &mut Module) {
    macro_rules! clear {
        ($($items:ident),*) => {$(
            for id in module.$items.iter().map(|item| item.id()).collect::<Vec<_>>() {
                module.$items.delete(id);
            }
        )*};
    }
    clear!(imports, exports, data, elements);
    module.start = None;
    module.memories.iter_mut().for_each(|memory| memory.data_segments.clear());
    module.tables.iter_mut().for_each(|table| table.elem_segments.clear());
}

/// Turns all state, and the functions that the core shares, into imports without names.
fn import_from(in_core: &HashSet<usize>, rest: &mut Module) {
    for function in rest.funcs.iter_mut() {
        let is_shared = |size| size >= LEAST_SHARED && in_core.contains(&function.id().index());
        if instructions(function).is_none_or(is_shared) {
            let import = rest.imports.add("core", "", function.id());
            function.kind = FunctionKind::Import(ImportedFunction { import, ty: function.ty() });
        }
    }
    for memory in rest.memories.iter_mut() {
        memory.import = Some(rest.imports.add("core", "", memory.id()));
    }
    for table in rest.tables.iter_mut() {
        table.import = Some(rest.imports.add("core", "", table.id()));
    }
    for id in rest.globals.iter().map(|global| global.id()).collect::<Vec<_>>() {
        rest.globals.get_mut(id).kind = GlobalKind::Import(rest.imports.add("core", "", id));
    }
}

/// The core's item for an import of the other module.
fn counterpart(core: &Module, import: &ImportKind) -> Option<ExportItem> {
    macro_rules! find {
        ($items:ident, $id:expr) => {
            core.$items.iter().map(|item| item.id()).find(|id| id.index() == $id.index()).map(ExportItem::from)
        };
    }
    match import {
        ImportKind::Function(id) => find!(funcs, id),
        ImportKind::Table(id) => find!(tables, id),
        ImportKind::Memory(id) => find!(memories, id),
        ImportKind::Global(id) => find!(globals, id),
        ImportKind::Tag(_) => None,
    }
}
