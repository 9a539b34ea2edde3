//! Moves parts of a module into modules of their own, which are loaded by those who need them.
//!
//! A part has the exports whose names start with its own, and the functions and constants that only such exports reach.
//! It works on the core's memory and function table, and fills in its constants and slots as it starts.
//! It may have an earlier part as its base, which starts first, and of which it then repeats nothing.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use walrus::ir::Value;
use walrus::passes::gc;
use walrus::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExportItem, Function, FunctionBuilder, FunctionId, FunctionKind,
    GlobalKind, ImportKind, ImportedFunction, Module, TableId,
};

use crate::Result;
use crate::reach::{Links, Reach};

/// In instructions. A shorter function is copied, which spares the core an export.
const LEAST_SHARED: u64 = 150;
/// The same for the functions of a base.
const LEAST_SHARED_BY_BASE: u64 = 30;

pub struct Part<'a> {
    pub name: &'a str,
    pub base: Option<&'a str>,
}

/// The core, and for each part a module that imports from its exports as `core`, and from its base's as `base`. `links`
/// are those of the module from which the bindings generator has made `bytes`, whose slots and addresses it keeps.
pub fn split(bytes: &[u8], links: &Links, plan: &[Part]) -> Result<(Vec<u8>, Vec<Vec<u8>>)> {
    let is_moved = |export: &str| plan.iter().any(|part| export.starts_with(part.name));
    // Only the generator calls the functions that describe types.
    let kept = links.reach(|export| !is_moved(export) && !export.starts_with("__wbindgen_describe"));
    let emptied: HashSet<usize> = links.all_slots().filter(|slot| !kept.slots.contains(slot)).collect();
    let hollow = || -> Result<_> {
        let mut core = Module::from_buffer(bytes)?;
        empty_slots(&mut core, &emptied);
        let forwarded = forward_exports(&mut core, is_moved)?;
        Ok((core, forwarded))
    };
    // A copy tells what is left: the core must keep its imports until the parts have taken those that they call.
    let ((mut core, forwarded), (mut copy, _)) = (hollow()?, hollow()?);
    gc::run(&mut copy);
    let in_core: HashSet<usize> = copy.funcs.iter().map(|function| function.id().index()).collect();
    let constants = take_constants(&mut core, links, &kept)?;

    // The modules of different builds must not link, so one name is the build's own.
    let build = BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes);
    let mut parts: Vec<Module> = Vec::new();
    for (number, Part { name, base }) in plan.iter().enumerate() {
        let in_base = links.reach(|export| base.is_some_and(|base| export.starts_with(base)));
        let base = base.map(|base| plan[..number].iter().position(|part| part.name == base).ok_or("no such base"));
        let mut base = base.transpose()?.map(|position| &mut parts[position]);
        // It numbers its items as the core does.
        let (mut part, reach) = (Module::from_buffer(bytes)?, links.reach(|export| export.starts_with(name)));
        let mut functions: Vec<_> = slots(&mut part).map(|(slot, function)| (slot, *function)).collect();
        functions
            .retain(|(slot, _)| emptied.contains(slot) && reach.slots.contains(slot) && !in_base.slots.contains(slot));
        for (export, slot) in forwarded.iter().filter(|(export, _)| export.starts_with(name)) {
            functions.push((*slot, part.exports.get_func(export)?));
        }
        keep_only_code(&mut part);
        fill_slots(&mut part, &functions)?;
        let is_own = |address: &usize| {
            reach.addresses.contains(address)
                && ![&kept, &in_base].iter().any(|other| other.addresses.contains(address))
        };
        let own = links.constants.clone().zip(&constants).filter(|(address, _)| is_own(address));
        fill_memory(&mut part, &Vec::from_iter(own.map(|(address, &byte)| (address, byte))))?;
        let of_base = base.as_deref().map(local_functions).unwrap_or_default();
        import_from(&mut part, |index, size| match size {
            LEAST_SHARED_BY_BASE.. if of_base.contains(&index) => Some("base"),
            _ => (size >= LEAST_SHARED && in_core.contains(&index)).then_some("core"),
        });
        gc::run(&mut part);
        for (position, import) in part.imports.iter_mut().enumerate() {
            let owner = base.as_deref_mut().filter(|_| import.module == "base").unwrap_or(&mut core);
            let item = counterpart(owner, &import.kind).ok_or("the core lacks an item")?;
            import.name = match position {
                0 => export(owner, item, format!("${number}${build:x}")),
                _ => name_of(owner, item),
            };
        }
        parts.push(part);
    }
    gc::run(&mut core);
    Ok((core.emit_wasm(), parts.iter_mut().map(Module::emit_wasm).collect()))
}

fn export(module: &mut Module, item: ExportItem, name: String) -> String {
    module.exports.add(&name, item);
    name
}

/// Exports an item, unless that has been done for another part.
fn name_of(module: &mut Module, item: ExportItem) -> String {
    let shared = || module.exports.iter().filter(|export| export.name.starts_with('$'));
    let is_same = |other| matches!((item, other), (ExportItem::Function(a), ExportItem::Function(b)) if a == b);
    let (known, count) =
        (shared().find(|export| is_same(export.item)).map(|export| export.name.clone()), shared().count());
    known.unwrap_or_else(|| export(module, item, format!("${count}")))
}

fn local_functions(module: &Module) -> HashSet<usize> {
    module.funcs.iter_local().map(|(id, _)| id.index()).collect()
}

fn instructions(function: &Function) -> Option<u64> {
    match &function.kind {
        FunctionKind::Local(local) => Some(local.size()),
        _ => None,
    }
}

fn table_of(module: &Module) -> Result<TableId> {
    Ok(module.tables.main_function_table()?.ok_or("no table")?)
}

fn offset(position: usize) -> ConstExpr {
    ConstExpr::Value(Value::I32(position as i32))
}

fn slots(module: &mut Module) -> impl Iterator<Item = (usize, &mut FunctionId)> {
    let segments = module.elements.iter_mut().filter_map(|element| match (&element.kind, &mut element.items) {
        (ElementKind::Active { offset: ConstExpr::Value(Value::I32(first)), .. }, ElementItems::Functions(items)) => {
            Some((*first as usize..).zip(items))
        }
        _ => None,
    });
    segments.flatten()
}

fn empty_slots(core: &mut Module, emptied: &HashSet<usize>) {
    let mut trap = FunctionBuilder::new(&mut core.types, &[], &[]);
    trap.func_body().unreachable();
    let trap = trap.finish(Vec::new(), &mut core.funcs);
    slots(core).filter(|(slot, _)| emptied.contains(slot)).for_each(|(_, function)| *function = trap);
}

/// Makes each export that moves call a new slot, and gives its name with that slot.
fn forward_exports(core: &mut Module, is_moved: impl Fn(&str) -> bool) -> Result<Vec<(String, usize)>> {
    let (table, mut forwarded) = (table_of(core)?, Vec::new());
    for export in core.exports.iter_mut().filter(|export| is_moved(&export.name)) {
        let ExportItem::Function(function) = &mut export.item else { continue };
        let (ty, limits) = (core.funcs.get(*function).ty(), core.tables.get_mut(table));
        let slot = limits.initial;
        (limits.initial, limits.maximum) = (slot + 1, None);
        let signature = core.types.get(ty).clone();
        let arguments: Vec<_> = signature.params().iter().map(|&kind| core.locals.add(kind)).collect();
        let mut forward = FunctionBuilder::new(&mut core.types, signature.params(), signature.results());
        let mut body = forward.func_body();
        arguments.iter().for_each(|&argument| _ = body.local_get(argument));
        body.i32_const(slot as i32).call_indirect(ty, table);
        *function = forward.finish(arguments, &mut core.funcs);
        forwarded.push((export.name.clone(), slot as usize));
    }
    Ok(forwarded)
}

/// Gives all constants, and zeroes those that the core does not read.
fn take_constants(core: &mut Module, links: &Links, kept: &Reach) -> Result<Vec<u8>> {
    let starts_them = |kind: &DataKind| {
        matches!(kind, DataKind::Active { offset: ConstExpr::Value(Value::I32(start)), .. }
            if *start as usize == links.constants.start)
    };
    let segment = core.data.iter().find(|data| starts_them(&data.kind)).ok_or("the constants have moved")?.id();
    let bytes = &mut core.data.get_mut(segment).value;
    let is_kept = |address| kept.addresses.contains(&address);
    let left = links.constants.clone().zip(&*bytes).map(|(address, &byte)| if is_kept(address) { byte } else { 0 });
    let left = left.collect();
    Ok(std::mem::replace(bytes, left))
}

/// The runs of values at consecutive positions, each with its first position.
fn runs<T: Copy>(placed: &[(usize, T)]) -> impl Iterator<Item = (ConstExpr, Vec<T>)> {
    let runs = placed.chunk_by(|(position, _), (next, _)| position + 1 == *next);
    runs.map(|run| (offset(run[0].0), run.iter().map(|&(_, value)| value).collect()))
}

fn fill_slots(part: &mut Module, functions: &[(usize, FunctionId)]) -> Result<()> {
    let table = table_of(part)?;
    part.tables.get_mut(table).maximum = None;
    for (offset, run) in runs(functions) {
        part.elements.add(ElementKind::Active { table, offset }, ElementItems::Functions(run));
    }
    Ok(())
}

fn fill_memory(part: &mut Module, bytes: &[(usize, u8)]) -> Result<()> {
    let memory = part.get_memory_id()?;
    for (offset, run) in runs(bytes) {
        let segment = part.data.add(DataKind::Active { memory, offset }, run);
        part.memories.get_mut(memory).data_segments.insert(segment);
    }
    Ok(())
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

/// Turns all state and imports into imports without names, and so each function for whose index and size `owner` names
/// a module.
fn import_from(part: &mut Module, owner: impl Fn(usize, u64) -> Option<&'static str>) {
    for function in part.funcs.iter_mut() {
        if let Some(module) = instructions(function).map_or(Some("core"), |size| owner(function.id().index(), size)) {
            let import = part.imports.add(module, "", function.id());
            function.kind = FunctionKind::Import(ImportedFunction { import, ty: function.ty() });
        }
    }
    for memory in part.memories.iter_mut() {
        memory.import = Some(part.imports.add("core", "", memory.id()));
    }
    for table in part.tables.iter_mut() {
        table.import = Some(part.imports.add("core", "", table.id()));
    }
    for id in part.globals.iter().map(|global| global.id()).collect::<Vec<_>>() {
        part.globals.get_mut(id).kind = GlobalKind::Import(part.imports.add("core", "", id));
    }
}

/// The item of the core, or of a base, for an import of a part.
fn counterpart(owner: &Module, import: &ImportKind) -> Option<ExportItem> {
    macro_rules! find {
        ($items:ident, $id:expr) => {
            owner.$items.iter().map(|item| item.id()).find(|id| id.index() == $id.index()).map(ExportItem::from)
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
