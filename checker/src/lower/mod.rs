//! From WGSL to code: the module, its variables, and the inlining of its functions.

mod builder;
mod collective;
mod expression;
mod place;
mod statement;
mod texture;

use std::collections::BTreeSet;
use std::ops::Range;

use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};
use naga::{
    AddressSpace, Binding, Expression, Function, Handle, ImageClass, Module, Scalar, StorageAccess, Type, TypeInner,
};

use self::builder::Builder;
use self::place::Place;
use crate::code::{Declaration, Input, Label, Program, Register};
use crate::finding::{Fault, Finding, Result};

#[derive(Clone)]
enum Value {
    /// The scalars of a value of any type, in the order of their addresses.
    Scalars(Vec<Register>),
    Pointer(Place),
}

impl Value {
    /// Where a pointer points, or where a texture lies.
    fn into_place(self) -> Result<Place> {
        match self {
            Value::Pointer(place) => Ok(place),
            Value::Scalars(_) => Err(Finding::unsupported("a value as a pointer")),
        }
    }
}

struct Lowering<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    code: Builder,
    globals: Vec<Place>,
    inlined: BTreeSet<String>,
}

/// One inlined call.
struct Call<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    arguments: Vec<Value>,
    locals: Vec<Place>,
    values: Vec<Option<Value>>,
    /// The blocks that `return`, `break` and `continue` leave.
    body: Label,
    breaks: Vec<Label>,
    continues: Vec<Label>,
    /// The variable for the result, and the result itself where every invocation returns in one place.
    returned: Range<Register>,
    result: Option<Vec<Register>>,
}

impl Program {
    /// Prepares the shader's first entry point.
    pub fn new(text: &str) -> Result<Program> {
        let invalid = |message| Finding::new(Fault::Invalid, message);
        let module = naga::front::wgsl::parse_str(text).map_err(|error| invalid(error.emit_to_string(text)))?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).map_err(|error| invalid(error.emit_to_string(text)))?;
        let entry = module.entry_points.first().ok_or_else(|| invalid("there is no entry point".into()))?;

        let mut lowering = Lowering {
            module: &module,
            info: &info,
            code: Builder::default(),
            globals: Vec::new(),
            inlined: BTreeSet::new(),
        };
        let memories = lowering.declare_globals()?;
        let arguments = entry
            .function
            .arguments
            .iter()
            .map(|argument| lowering.built_in(argument.binding.as_ref(), argument.ty).map(Value::Scalars));
        let arguments = arguments.collect::<Result<_>>()?;
        let lowered = lowering.inline(&entry.function, info.get_entry_point(0), arguments);
        lowered.map_err(|finding| finding.at(text, lowering.code.span))?;
        let (workgroup_size, functions) = (entry.workgroup_size, lowering.inlined);
        let (code, registers, inputs) = lowering.code.finish();
        Ok(Program { text: text.into(), code, registers, inputs, memories, workgroup_size, functions })
    }
}

impl<'a> Lowering<'a> {
    fn inner(&self, ty: Handle<Type>) -> &'a TypeInner {
        &self.module.types[ty].inner
    }

    fn type_of(&self, call: &Call<'a>, expression: Handle<Expression>) -> &'a TypeInner {
        call.info[expression].ty.inner_with(&self.module.types)
    }

    /// The scalar type of a scalar or a vector.
    fn scalar_of(&self, call: &Call<'a>, expression: Handle<Expression>) -> Result<Scalar> {
        match *self.type_of(call, expression) {
            TypeInner::Scalar(scalar) | TypeInner::Vector { scalar, .. } => Ok(scalar),
            ref other => Err(Finding::unsupported(other)),
        }
    }

    fn declare_globals(&mut self) -> Result<Vec<Declaration>> {
        let globals = &self.module.global_variables;
        let mut memories = Vec::new();
        for (_, global) in globals.iter() {
            let ty = self.inner(global.ty);
            let (space, grain) = match *ty {
                TypeInner::Image { class: ImageClass::Storage { access, .. }, .. } => {
                    (AddressSpace::Storage { access }, 4)
                }
                TypeInner::Image { .. } => (AddressSpace::Storage { access: StorageAccess::LOAD }, 4),
                _ => (global.space, self.scalars_in(ty).iter().map(|&(_, bytes)| bytes).min().unwrap_or(4)),
            };
            let place = match space {
                AddressSpace::Private => {
                    let initial = global.init.map_or_else(|| Ok(None), |init| self.constant(init).map(Some))?;
                    self.new_variable(ty, initial)
                }
                AddressSpace::WorkGroup | AddressSpace::Uniform | AddressSpace::Storage { .. } => {
                    let bindings = globals.iter().filter_map(|(_, other)| other.binding);
                    memories.push(Declaration {
                        name: global.name.clone().unwrap_or_default(),
                        space,
                        binding: global.binding.map(|own| bindings.filter(|other| *other < own).count()),
                        bytes: ty.size(self.module.to_ctx()) as usize,
                        grain,
                        exemptions: Vec::new(),
                    });
                    self.in_memory(memories.len() - 1)
                }
                other => return Err(Finding::unsupported(other)),
            };
            self.globals.push(place);
        }
        Ok(memories)
    }

    fn built_in(&mut self, binding: Option<&Binding>, ty: Handle<Type>) -> Result<Vec<Register>> {
        match (binding, self.inner(ty)) {
            (Some(&Binding::BuiltIn(name)), ty) => {
                Ok((0..self.scalars_in(ty).len()).map(|axis| self.code.input(Input::BuiltIn { name, axis })).collect())
            }
            (None, TypeInner::Struct { members, .. }) => {
                let parts = members.iter().map(|member| self.built_in(member.binding.as_ref(), member.ty));
                Ok(parts.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => Err(Finding::unsupported(binding)),
        }
    }

    /// Writes the function's code here, and gives its result.
    fn inline(&mut self, function: &'a Function, info: &'a FunctionInfo, arguments: Vec<Value>) -> Result<Value> {
        self.inlined.extend(function.name.clone());
        let result_len = function.result.as_ref().map_or(0, |result| self.scalars_in(self.inner(result.ty)).len());
        let mut call = Call {
            function,
            info,
            arguments,
            locals: Vec::new(),
            values: vec![None; function.expressions.len()],
            body: self.code.enter(),
            breaks: Vec::new(),
            continues: Vec::new(),
            returned: self.code.variable(result_len),
            result: None,
        };
        for (_, local) in function.local_variables.iter() {
            let initial = local.init.map(|init| self.scalars(&mut call, init)).transpose()?;
            call.locals.push(self.new_variable(self.inner(local.ty), initial));
        }
        self.block(&mut call, &function.body)?;
        self.code.exit();
        Ok(Value::Scalars(call.result.unwrap_or_else(|| call.returned.map(|from| self.code.load(from)).collect())))
    }
}
