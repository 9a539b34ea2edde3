//! Texts that are refused, and where the error points.

use super::*;

fn message<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    match outcome {
        Err(Error::Wgsl(message)) => message,
        other => panic!("{other:?}"),
    }
}

fn of_function(text: &str) -> String {
    message(cpu().wgsl_function(text, "f").wait())
}

#[test]
fn an_error_shows_the_users_line() {
    let text = "// größer\nfn f(x: f32) -> f32 {\n\tlet ä = x; return ä * gian;\n}";
    let (message, shown) = (of_function(text), "\n\tlet ä = x; return ä * gian;\n\t                      ^");
    assert!(message.starts_with("line 3, column 24: no definition in scope for identifier: `gian`"), "{message}");
    assert!(message.ends_with(shown), "{message}");
}

#[test]
fn each_mistake_has_its_place() {
    let f = "fn f(x: f32) -> f32 { return x; }\n";
    for (text, place, cause) in [
        ("fn f(x: f32) -> f32 {\n  return x\n}".into(), "3, column 1", "expected `;`"),
        ("fn f(x: f32) -> u32 {\n  return x;\n}".into(), "2, column 10", "has type `f32` (line 1, column 6)"),
        ("fn f(x: f32) -> f32 {\n  return x * 2u;\n}".into(), "2, column", "u32"),
        (format!("{f}fn g(x: f32) -> f32 {{\n  if x > 0.0 {{ return x; }}\n}}"), "2, column", "return"),
        ("fn f(x: f32) -> f32 {\n  return f(x);\n}".into(), "2, column 10", "recursive"),
        ("fn f(x: f32) -> f32 {\n  return dpdx(x);\n}".into(), "2, column 10", "cannot use `dpdx`"),
        ("fn f(x: f32) -> f32 { workgroupBarrier(); return x; }".into(), "1, column 23", "`workgroupBarrier`"),
        ("fn f(x: f32) -> f32 { discard; return x; }".into(), "1, column 23", "`discard`"),
        (format!("{f}@group(0) @binding(0) var<storage> a: array<f32>;"), "2, column 1", "a binding"),
        (format!("{f} var<private> count: u32;"), "2, column 2", "a variable at module scope"),
        (format!("{f}@id(0) override gain = 1.0;"), "2, column 1", "an override"),
        (format!("{f}@workgroup_size(1) @compute fn main() {{}}"), "2, column 1", "an entry point"),
        (format!("enable f16;\n{f}"), "1, column 1", "a directive"),
        ("\nfn f(x: vec3f) -> f32 { return x.x; }".into(), "2, column 4", "but it is `fn(vec3<f32>) -> f32`"),
        ("fn f() -> f32 { return 1.0; }".into(), "1, column 4", "`f` must take 1 to 6 of"),
        ("fn f(x: f32) {}".into(), "1, column 4", "but it is `fn(f32)`"),
        ("fn f(a: u32, b: u32, c: u32, d: u32, e: u32, g: u32, h: u32) -> u32 { return a; }".into(), "1,", "1 to 6"),
    ] {
        let message = of_function(&text);
        assert!(message.starts_with(&format!("line {place}")) && message.contains(cause), "{text}\n{message}");
    }
    for text in ["", "const f = 1;", "// fn f(x: f32) -> f32 { return x; }"] {
        assert_eq!(of_function(text), "the text declares no function `f`");
    }
}

#[test]
fn the_four_functions_of_a_reduction_must_agree() {
    for (old, new, expected) in [
        ("finish", "finalise", "the text declares no function `finish`"),
        ("identity()", "identity(x: u32)", "line 2, column 8: `identity` must take nothing"),
        ("() -> u32 { return 0u", "() -> array<u32, 11> { return array<u32, 11>()", "a state of 1 to 10 scalars"),
        ("(x: u32) -> u32 { return x", "(x: i32) -> i32 { return x", "line 3, column 8: `lift` must take one"),
        ("b: u32)", "b: u32, c: u32)", "line 4, column 8: `merge` must be `fn(u32, u32) -> u32`"),
        ("u32 { return ~all", "vec3u { return vec3(all)", "line 5, column 8: `finish` must take `u32` and return"),
    ] {
        let message = message(cpu().wgsl_reduction(&XOR.replace(old, new)).wait());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn no_part_of_a_text_is_accepted_or_panics() {
    let text = "struct S { @size(16) a: array<vec2<f32>, 2u>, } /* é */ @must_use fn f(x: f32) -> f32 { return x; }";
    function(text, "f");
    for (end, _) in text.char_indices() {
        of_function(&text[..end]);
    }
}
