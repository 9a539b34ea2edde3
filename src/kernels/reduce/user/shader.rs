//! The four functions that the skeletons call, on quads of words, written around a user's four on scalars.

use std::sync::{Arc, Mutex};

use super::WgslReduction;
use crate::gpu::{Type, UserText, from_word, to_word};
use crate::kernels::reduce::gpu::{Field, Text};
use crate::task::lock;
use crate::{DType, Result};

const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// A state of the CPU has room for as many.
const MAX_WORDS: usize = 10;
/// The skeletons see a state as plain words.
const WORDS: [&str; MAX_WORDS] = ["w0", "w1", "w2", "w3", "w4", "w5", "w6", "w7", "w8", "w9"];

pub(super) fn reduction(text: &UserText<'_>) -> Result<WgslReduction> {
    let [identity, lift, merge, finish] = ["identity", "lift", "merge", "finish"].map(|name| text.signature(name));
    let (identity, lift, merge, finish) = (identity?, lift?, merge?, finish?);
    let (state, scalars) = (&identity.result, "`f32`, `i32`, `u32` or `bool`");
    let (name, words) = (&state.name, state.scalars.len());
    let are_states = |types: &[Type], count| types.len() == count && types.iter().all(|each| each == state);
    if !identity.parameters.is_empty() || !(1..=MAX_WORDS).contains(&words) {
        let must = format_args!(
            "take nothing and return a state of 1 to {MAX_WORDS} scalars of {scalars}, in vectors, structs and arrays of a literal length"
        );
        return Err(identity.refusal(must));
    }
    let element = if let [element] = &lift.parameters[..] { element.as_scalar() } else { None };
    let Some(element) = element.filter(|_| lift.result == *state) else {
        return Err(lift.refusal(format_args!("take one {scalars} and return `{name}`")));
    };
    if !are_states(&merge.parameters, 2) || merge.result != *state {
        return Err(merge.refusal(format_args!("be `fn({name}, {name}) -> {name}`")));
    }
    let result = &finish.result;
    let is_vector = ["vec2<", "vec4<"].iter().any(|start| result.name.starts_with(start)) && !result.scalars.is_empty();
    if !are_states(&finish.parameters, 1) || !(is_vector || result.as_scalar().is_some()) {
        return Err(finish.refusal(format_args!("take `{name}` and return {scalars}, or a `vec2` or `vec4` of them")));
    }
    Ok(WgslReduction {
        text: text_of(words, result.scalars.len(), lift.cost() + merge.cost()),
        code: Arc::new(text.code(glue(text, element, state, result))),
        twin: None,
        element,
        result: result.scalars[0].1,
    })
}

/// All that the engine plans by. There are few of these, and each is made once.
fn text_of(words: usize, outputs: usize, cost: u64) -> &'static Text {
    static MADE: Mutex<Vec<&Text>> = Mutex::new(Vec::new());
    let (operations, mut made) = (cost.max(4).next_power_of_two(), lock(&MADE));
    let is_it = |text: &&&Text| (text.fields.len(), text.outputs, text.operations) == (words, outputs, operations);
    made.iter().find(is_it).copied().unwrap_or_else(|| {
        let fields = Vec::from_iter(WORDS[..words].iter().map(|&word| (word, Field::Unsigned))).leak();
        let text = &*Box::leak(Box::new(Text { fields, outputs, operations, ..Text::USUAL }));
        made.push(text);
        text
    })
}

/// What each lane gives, as a list of arguments.
fn of_lanes(expression: impl Fn(&str) -> String) -> String {
    LANES.map(expression).join(", ")
}

fn glue(text: &UserText<'_>, element: DType, state: &Type, result: &Type) -> String {
    let [identity, lift, merge, finish, own] =
        ["identity", "lift", "merge", "finish", &state.name].map(|name| text.in_kernel(name));
    let mut glue = String::new();
    let mut function = |signature: &str, body: &str, value: &str| {
        glue += &format!("fn {signature} {{\n{body}    return {value};\n}}\n");
    };
    let mut lifts = String::new();
    for lane in LANES {
        let mut body = format!("    var own: {own};\n");
        for ((path, dtype), word) in state.scalars.iter().zip(WORDS) {
            body += &format!("    own{path} = {};\n", from_word(*dtype, format!("state.{word}.{lane}")));
        }
        function(&format!("slot_{lane}(state: State) -> {own}"), &body, "own");
        // What is no element never reaches the user, whose loops it might not let end.
        let value = from_word(element, format!("value.{lane}"));
        lifts += &format!("    var {lane} = {identity}();\n    if live.{lane} {{ {lane} = {lift}({value}); }}\n");
    }
    let quad = |(path, dtype): &(String, DType), of_lane: &dyn Fn(&str) -> String| {
        format!("vec4({})", of_lanes(|lane| to_word(*dtype, of_lane(lane) + path)))
    };
    let words = Vec::from_iter(state.scalars.iter().map(|scalar| quad(scalar, &|lane| lane.into()))).join(", ");
    let slots = of_lanes(|lane| format!("{lane}: {own}"));
    function(&format!("of_slots({slots}) -> State"), "", &format!("State({words})"));

    function("identity() -> State", &format!("    let own = {identity}();\n"), "of_slots(own, own, own, own)");
    function("lift_where(value: vec4<u32>, row: vec4<u32>, live: vec4<bool>) -> State", &lifts, "of_slots(x, y, z, w)");
    let merged = of_lanes(|lane| format!("{merge}(slot_{lane}(a), slot_{lane}(b))"));
    function("merge(a: State, b: State) -> State", "", &format!("of_slots({merged})"));
    for (scalar, suffix) in result.scalars.iter().zip(["", "_2", "_3", "_4"]) {
        let finished = quad(scalar, &|lane| format!("{finish}(slot_{lane}(state))"));
        function(&format!("finish{suffix}(state: State) -> vec4<u32>"), "", &finished);
    }
    glue
}
