//! Gives each short length of copy one function.
//!
//! Rust moves values all the time. Loads and stores in place take room, and their offsets hardly compress, so
//! `rustc-wrapper` has LLVM write `memory.copy` for them. Engines leave WebAssembly for that, which is slow.

use std::collections::BTreeMap;

use walrus::ir::{
    Call, Const, ExtendedLoad, Instr, InstrSeq, Load, LoadKind, MemArg, Store, StoreKind, Value, VisitorMut,
    dfs_pre_order_mut,
};
use walrus::{FunctionBuilder, FunctionId, FunctionKind, MemoryId, Module, ValType};

use crate::{Result, path_of};

const LONGEST: i32 = 64;
/// The functions that are compiled for speed.
const HOT: &str = "treefold::cpu::hot";

pub fn share(module: &mut Module) -> Result<()> {
    let memory = module.get_memory_id()?;
    let copiers = BTreeMap::from_iter((2..=LONGEST).map(|length| (length, copier(module, memory, length))));
    for function in module.funcs.iter_mut() {
        let is_hot = path_of(function).starts_with(HOT);
        if let FunctionKind::Local(function) = &mut function.kind {
            let entry = function.entry_block();
            dfs_pre_order_mut(&mut Rewriter { copiers: &copiers, memory, is_hot }, function, entry);
        }
    }
    Ok(())
}

fn at(offset: i32) -> MemArg {
    MemArg { align: 1, offset: offset as u64 }
}

/// The widest access within a length.
fn access(length: i32) -> (i32, LoadKind, StoreKind) {
    let atomic = false;
    match length {
        16.. => (16, LoadKind::V128, StoreKind::V128),
        8.. => (8, LoadKind::I64 { atomic }, StoreKind::I64 { atomic }),
        4.. => (4, LoadKind::I32 { atomic }, StoreKind::I32 { atomic }),
        _ => (1, LoadKind::I32_8 { kind: ExtendedLoad::ZeroExtend }, StoreKind::I32_8 { atomic }),
    }
}

/// It loads everything before it stores anything, since the two ranges may overlap.
fn copier(module: &mut Module, memory: MemoryId, length: i32) -> FunctionId {
    let (width, load, store) = access(length);
    let offsets = Vec::from_iter((0..length).step_by(width as usize).map(|offset| offset.min(length - width)));
    let [to, from] = [(); 2].map(|()| module.locals.add(ValType::I32));
    let mut function = FunctionBuilder::new(&mut module.types, &[ValType::I32; 2], &[]);
    let mut body = function.func_body();
    offsets.iter().for_each(|&offset| _ = body.local_get(to).local_get(from).load(memory, load, at(offset)));
    offsets.iter().rev().for_each(|&offset| _ = body.store(memory, store, at(offset)));
    function.finish(vec![to, from], &mut module.funcs)
}

struct Rewriter<'a> {
    copiers: &'a BTreeMap<i32, FunctionId>,
    memory: MemoryId,
    is_hot: bool,
}

impl VisitorMut for Rewriter<'_> {
    fn start_instr_seq_mut(&mut self, sequence: &mut InstrSeq) {
        for position in (1..sequence.len()).rev() {
            let [(Instr::Const(Const { value: Value::I32(length) }), _), (Instr::MemoryCopy(_), place), ..] =
                sequence[position - 1..]
            else {
                continue;
            };
            let Some(&func) = self.copiers.get(&length) else { continue };
            let (memory, (width, load, store)) = (self.memory, access(length));
            let replacement: Vec<Instr> = match self.is_hot && width == length {
                true => vec![
                    Load { memory, kind: load, arg: at(0) }.into(),
                    Store { memory, kind: store, arg: at(0) }.into(),
                ],
                false => vec![Call { func }.into()],
            };
            sequence.splice(position - 1..=position, replacement.into_iter().map(|instruction| (instruction, place)));
        }
    }
}
