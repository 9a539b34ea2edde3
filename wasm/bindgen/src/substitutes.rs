//! Replaces large functions of Rust's standard library, which comes compiled for speed, with smaller ones that are there
//! anyway. All of them only write messages.

use walrus::Module;

use crate::{Result, local_function, path_of};

/// The end of the path of each function, and of the one that takes its calls.
pub const SUBSTITUTES: [(&str, &str); 5] = [
    // Grisu is a fast path with a table of powers, and falls back to Dragon by itself.
    (
        "core::num::flt2dec::strategy::grisu::format_shortest_opt",
        "core::num::flt2dec::strategy::dragon::format_shortest",
    ),
    // A precision, which no message asks for, would be the least number of digits.
    (
        "core::fmt::float::float_to_decimal_common_exact::<f64>",
        "core::fmt::float::float_to_decimal_common_shortest::<f64>",
    ),
    // Escaping takes tables of Unicode.
    ("<&str as core::fmt::Debug>::fmt", "<&str as core::fmt::Display>::fmt"),
    ("::StringError as core::fmt::Debug>::fmt", "::StringError as core::fmt::Display>::fmt"),
    ("<char as core::fmt::Debug>::fmt", "<char as core::fmt::Display>::fmt"),
];

pub fn apply(module: &mut Module) -> Result<()> {
    for (large, small) in SUBSTITUTES {
        let substitute = module.funcs.iter().find(|function| path_of(function).ends_with(small));
        let (substitute, ty) = substitute.map(|it| (it.id(), it.ty())).ok_or(format!("the module has no {small}"))?;
        let function = local_function(module, large)?;
        if function.ty() != ty {
            return Err(format!("{large} has another signature than {small}").into());
        }
        let (arguments, mut body) = (function.args.clone(), function.builder_mut().func_body());
        body.instrs_mut().clear();
        arguments.into_iter().for_each(|argument| _ = body.local_get(argument));
        body.call(substitute);
    }
    Ok(())
}
