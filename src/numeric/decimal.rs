//! Floats from decimal text.

/// As `str::parse`.
#[cfg(not(all(target_arch = "wasm32", feature = "webgpu")))]
pub(crate) fn parse_f64(text: &str) -> Option<f64> {
    text.parse().ok()
}

/// As `str::parse`, whose tables would be 13 KB of a page's download. JavaScript rounds as correctly.
#[cfg(all(target_arch = "wasm32", feature = "webgpu"))]
pub(crate) fn parse_f64(text: &str) -> Option<f64> {
    let is = |name: &str| text.strip_prefix(['+', '-']).unwrap_or(text).eq_ignore_ascii_case(name);
    if is("nan") {
        return Some(f64::NAN);
    }
    if is("inf") || is("infinity") {
        return Some(if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY });
    }
    // JavaScript would also take nothing at all, spaces and other bases.
    let is_decimal = !text.is_empty() && text.bytes().all(|byte| b"0123456789+-.eE".contains(&byte));
    is_decimal.then(|| js_sys::JsString::from(text).unchecked_into_f64()).filter(|value| !value.is_nan())
}
