// Joins the States of reduce.wgsl on the device, in one workgroup, for a result that stays there.

alias State = vec4<u32>;

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> partials: array<State>;
// What earlier dispatches have joined.
@group(0) @binding(2) var<storage, read_write> running: State;
@group(0) @binding(3) var<storage, read_write> output: vec2<u32>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(local_invocation_index) invocation: u32) {
    var state = State();
    for (var index = invocation; index < count; index += WG_SIZE) {
        state = combine(state, partials[index]);
    }
    let total = combine_workgroup(state, invocation);
    if invocation == 0u {
        let joined = combine(running, total);
        running = joined;
        output = result(joined);
    }
}
