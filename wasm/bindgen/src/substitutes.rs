//! Replaces large functions of Rust's standard library, which comes compiled for speed, with smaller ones.

use walrus::Module;

use crate::{Result, local_function, path_of};

/// The end of the path of each function, and of the one that takes its calls. All of them only write messages.
const SUBSTITUTES: [(&str, &str); 5] = [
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

/// Only for the core, which has these. Each takes the first arguments of the function that it stands for, so many.
const IN_THE_CORE: [(&str, &str, usize); 18] = [
    ("core::fmt::float::float_to_decimal_common_shortest::<f64>", "write_float", 2),
    ("core::fmt::float::float_to_exponential_common_shortest::<f64>", "write_float", 2),
    // Its table does not compress.
    ("::libm_math::exp2::exp2", "power_of_two", 1),
    // Every host has these, as accurate, and the reduction of large angles does not compress either.
    ("::libm_math::sin::sin", "host_sin", 1),
    ("::libm_math::cos::cos", "host_cos", 1),
    ("::libm_math::tan::tan", "host_tan", 1),
    ("::libm_math::asin::asin", "host_asin", 1),
    ("::libm_math::acos::acos", "host_acos", 1),
    ("::libm_math::atan::atan", "host_atan", 1),
    ("::libm_math::atan2::atan2", "host_atan2", 2),
    ("::libm_math::exp::exp", "host_exp", 1),
    ("::partial_availability::log", "host_log", 1),
    ("::libm_math::fmod::fmod", "host_fmod", 2),
    ("::libm_math::expm1::expm1", "host_expm1", 1),
    ("::libm_math::log1p::log1p", "host_log1p", 1),
    ("::libm_math::log2::log2", "host_log2", 1),
    ("::libm_math::log10::log10", "host_log10", 1),
    // Only an assertion reads the size, which every caller then computes.
    ("::__rust_dealloc", "::Dlmalloc<dlmalloc::sys::System>>::free", 1),
];

/// Each function, its substitute, and how many of its arguments that takes if not all.
pub fn all(is_core: bool) -> impl Iterator<Item = (&'static str, &'static str, Option<usize>)> {
    let own = IN_THE_CORE.into_iter().filter(move |_| is_core).map(|(large, small, taken)| (large, small, Some(taken)));
    SUBSTITUTES.into_iter().map(|(large, small)| (large, small, None)).chain(own)
}

pub fn apply(module: &mut Module, is_core: bool) -> Result<()> {
    for (large, small, taken) in all(is_core) {
        let substitute = module.funcs.iter().find(|function| path_of(function).ends_with(small));
        let (substitute, ty) = substitute.map(|it| (it.id(), it.ty())).ok_or(format!("the module has no {small}"))?;
        let own_ty = local_function(module, large)?.ty();
        let ((given, results), wanted) = (module.types.params_results(own_ty), module.types.params_results(ty));
        let taken = taken.unwrap_or(given.len());
        if (given.get(..taken), results) != (Some(wanted.0), wanted.1) {
            return Err(format!("{large} has another signature than {small}").into());
        }
        let function = local_function(module, large)?;
        let (arguments, mut body) = (function.args.clone(), function.builder_mut().func_body());
        body.instrs_mut().clear();
        arguments[..taken].iter().for_each(|&argument| _ = body.local_get(argument));
        body.call(substitute);
    }
    Ok(())
}
