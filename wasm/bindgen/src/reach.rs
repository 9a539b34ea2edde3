//! What some exports of a module can reach, from the relocations that the linker has left in it.
//!
//! Calls alone do not tell: Rust reaches a `dyn` method through a constant that holds a slot of the function table.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::slice;

use rustc_demangle::demangle;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, KnownCustom, Linking, Operator, Parser, Payload,
    RelocationEntry, RelocationType, SymbolInfo, TypeRef,
};

use crate::Result;

#[derive(Default)]
pub struct Reach {
    /// Those of the function table.
    pub slots: HashSet<usize>,
    /// The address of each byte of data.
    pub addresses: HashSet<usize>,
}

/// A data segment's address, and its place in the file.
struct Segment {
    address: usize,
    bytes: Range<usize>,
}

#[derive(Default)]
pub struct Links<'a> {
    exports: Vec<(&'a str, u32)>,
    /// The place in the file of each function; that of an import is empty.
    bodies: Vec<Range<usize>>,
    segments: Vec<Segment>,
    slots: HashMap<u32, usize>,
    symbols: Vec<SymbolInfo<'a>>,
    /// By their place in the file.
    relocations: BTreeMap<usize, RelocationEntry>,
    substitutes: HashMap<u32, Vec<u32>>,
    /// The `dyn` methods that only one part calls, each with the name of that.
    claimed: HashMap<u32, &'a str>,
    /// The addresses of all that never changes.
    pub constants: Range<usize>,
}

impl<'a> Links<'a> {
    pub fn read(module: &'a [u8]) -> Result<Links<'a>> {
        let (mut links, mut sections) = (Links::default(), Vec::new());
        for payload in Parser::new(0).parse_all(module) {
            let payload = payload?;
            sections.extend(payload.as_section().map(|(_, range)| range.start));
            links.take(payload, &sections)?;
        }
        if links.relocations.is_empty() { Err("the module has no relocations".into()) } else { Ok(links) }
    }

    fn take(&mut self, payload: Payload<'a>, sections: &[usize]) -> Result<()> {
        match payload {
            Payload::ImportSection(imports) => {
                let is_function = |import: &wasmparser::Import| matches!(import.ty, TypeRef::Func(_));
                self.bodies = imports.into_imports().flatten().filter(is_function).map(|_| 0..0).collect();
            }
            Payload::ExportSection(exports) => {
                let functions = exports.into_iter().flatten().filter(|export| export.kind == ExternalKind::Func);
                self.exports = functions.map(|export| (export.name, export.index)).collect();
            }
            Payload::ElementSection(elements) => {
                for element in elements.into_iter().flatten() {
                    if let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(functions)) =
                        (element.kind, element.items)
                    {
                        self.slots.extend(functions.into_iter().flatten().zip(constant(&offset_expr)?..));
                    }
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body.range()),
            Payload::DataSection(segments) => {
                for segment in segments.into_iter().flatten() {
                    let DataKind::Active { offset_expr, .. } = &segment.kind else { return Err("passive data".into()) };
                    let bytes = segment.range.end - segment.data.len()..segment.range.end;
                    self.segments.push(Segment { address: constant(offset_expr)?, bytes });
                }
            }
            Payload::CustomSection(section) => match section.as_known() {
                KnownCustom::Linking(linking) => linking.subsections().try_for_each(|part| self.link(part?))?,
                KnownCustom::Reloc(relocations) => {
                    let start = sections[relocations.section_index() as usize];
                    let entries = relocations.entries().into_iter().collect::<wasmparser::Result<Vec<_>>>()?;
                    self.relocations.extend(entries.into_iter().map(|entry| (start + entry.offset as usize, entry)));
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn link(&mut self, subsection: Linking<'a>) -> Result<()> {
        match subsection {
            Linking::SymbolTable(symbols) => self.symbols = symbols.into_iter().collect::<wasmparser::Result<_>>()?,
            Linking::SegmentInfo(names) => {
                let position = names.into_iter().flatten().position(|segment| segment.name == ".rodata");
                let Segment { address, bytes } = &self.segments[position.ok_or("the module has no constants")?];
                self.constants = *address..address + bytes.len();
            }
            _ => {}
        }
        Ok(())
    }

    /// Notes that a function now only calls `substitute`, or else an export. Each is given by the end of its path.
    pub fn replace(&mut self, path: &str, substitute: Option<&str>) -> Result<()> {
        let [function] = self.functions(path)[..] else { return Err(format!("{path} is not one function").into()) };
        self.substitutes.insert(function, substitute.map(|path| self.functions(path)).unwrap_or_default());
        Ok(())
    }

    /// Notes that only one part calls a `dyn` method, whoever makes the objects that have it.
    pub fn claim(&mut self, path: &str, part: &'a str) -> Result<()> {
        let functions = self.functions(path);
        self.claimed.extend(functions.iter().map(|&function| (function, part)));
        if functions.is_empty() { Err(format!("the module has no {path}").into()) } else { Ok(()) }
    }

    /// Notes that the slots which a function names need not be filled.
    pub fn ignore_slots_of(&mut self, path: &str) {
        for function in self.functions(path) {
            let body = &self.bodies[function as usize];
            self.relocations.retain(|at, entry| !(body.contains(at) && entry.ty == RelocationType::TableIndexSleb));
        }
    }

    fn functions(&self, path: &str) -> Vec<u32> {
        let is_meant = |name| format!("{:#}", demangle(name)).ends_with(path);
        let found = self.symbols.iter().filter_map(|symbol| match *symbol {
            SymbolInfo::Func { index, name: Some(name), .. } if is_meant(name) => Some(index),
            _ => None,
        });
        found.collect()
    }

    pub fn all_slots(&self) -> impl Iterator<Item = usize> {
        self.slots.values().copied()
    }

    pub fn reach(&self, is_root: impl Fn(&str) -> bool) -> Reach {
        let roots = self.exports.iter().filter(|(name, _)| is_root(name));
        let mut waiting: Vec<_> = roots.map(|&(_, function)| self.bodies[function as usize].clone()).collect();
        let (mut reach, mut seen) = (Reach::default(), HashSet::new());
        for (function, _) in self.claimed.iter().filter(|(_, part)| is_root(part)) {
            reach.slots.extend(self.slots.get(function));
            waiting.push(self.bodies[*function as usize].clone());
        }
        while let Some(bytes) = waiting.pop() {
            if !seen.insert(bytes.clone()) {
                continue;
            }
            for (_, entry) in self.relocations.range(bytes) {
                // The index of a type is no symbol's.
                let symbol = (entry.ty != RelocationType::TypeIndexLeb).then(|| self.symbols[entry.index as usize]);
                match symbol {
                    Some(SymbolInfo::Func { index, .. }) => {
                        if entry.ty != RelocationType::FunctionIndexLeb {
                            if self.claimed.contains_key(&index) {
                                continue;
                            }
                            reach.slots.extend(self.slots.get(&index));
                        }
                        let called = self.substitutes.get(&index).map_or(slice::from_ref(&index), Vec::as_slice);
                        waiting.extend(called.iter().map(|&function| self.bodies[function as usize].clone()));
                    }
                    Some(SymbolInfo::Data { symbol: Some(data), .. }) => {
                        // The file has no segment for data that starts as zeros.
                        let Some(segment) = self.segments.get(data.index as usize) else { continue };
                        let from =
                            |start: usize| start + data.offset as usize..start + (data.offset + data.size) as usize;
                        reach.addresses.extend(from(segment.address));
                        waiting.push(from(segment.bytes.start));
                    }
                    _ => {}
                }
            }
        }
        reach
    }
}

fn constant(expression: &ConstExpr) -> Result<usize> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value as usize),
        _ => Err("an offset is not constant".into()),
    }
}
