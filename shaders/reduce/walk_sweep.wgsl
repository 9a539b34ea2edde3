// The walk over a whole source, which is one run of weight 1. walk_runs.wgsl has the same names.

const WEIGHTED = false;
const run = vec4(0u);

fn is_walked(at: u32) -> vec4<bool> {
    return vec4(true);
}

fn walk(workgroup: u32, invocation: u32, steps: u32) {
    sweep(workgroup, invocation, steps);
    settle();
}
