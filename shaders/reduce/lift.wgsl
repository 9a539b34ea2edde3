// Our operators lift any bits without harm, so they choose afterwards. A user's has a `lift_where` of its own.

fn lift_where(value: Quad, row: vec4<u32>, live: vec4<bool>) -> State {
    return choose_state(identity(), lift(value, row), live);
}
