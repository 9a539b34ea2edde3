// The reduction tree: each workgroup leaves one State for its share of the source.
//
// An operator of reduce/ gives `visit`, which folds a quad into private variables; `partial`, which turns those into a
// State; `combine`; and `result`, the bits of a State's value. The identity of every operator is the State of zeros.

alias State = vec4<u32>;

@group(0) @binding(0) var<uniform> steps: u32;
@group(0) @binding(1) var<storage, read_write> partials: array<State>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    sweep(workgroup.x, invocation, steps);
    let total = combine_workgroup(partial(), invocation);
    if invocation == 0u {
        partials[workgroup.x] = total;
    }
}
