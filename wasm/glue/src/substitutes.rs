//! Small functions that a build for release calls in place of large ones of Rust's. See `bindgen/src/substitutes.rs`.

use std::fmt::Formatter;
use std::hint::black_box;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = String)]
    fn to_text(value: f64) -> String;
}

/// Writes a number as JavaScript does, but with the sign of a zero, and gives whether that failed.
#[unsafe(no_mangle)]
extern "C" fn write_float(formatter: &mut Formatter, value: f64) -> bool {
    let text = if value == 0.0 && value.is_sign_negative() { "-0".into() } else { to_text(value) };
    formatter.write_str(&text).is_err()
}

/// The compiler would turn a power of a constant 2 back into `exp2`.
#[unsafe(no_mangle)]
extern "C" fn power_of_two(exponent: f64) -> f64 {
    black_box(2f64).powf(exponent)
}

macro_rules! of_the_host {
    ($($name:ident = $function:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(x: f64) -> f64 {
            js_sys::Math::$function(x)
        }
    )*};
}

of_the_host!(host_sin = sin, host_cos = cos, host_tan = tan, host_asin = asin, host_acos = acos, host_atan = atan);
of_the_host!(host_exp = exp, host_expm1 = expm1, host_log = log, host_log1p = log1p);
of_the_host!(host_log2 = log2, host_log10 = log10);

#[unsafe(no_mangle)]
extern "C" fn host_atan2(y: f64, x: f64) -> f64 {
    js_sys::Math::atan2(y, x)
}

#[wasm_bindgen(raw_module = "../host.js")]
extern "C" {
    fn remainder(x: f64, y: f64) -> f64;
}

#[unsafe(no_mangle)]
extern "C" fn host_fmod(x: f64, y: f64) -> f64 {
    remainder(x, y)
}
