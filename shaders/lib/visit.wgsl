// The skeleton of a kernel that visits each element of a source once. Its file gives `visit`, and `Params` with `steps`.

@group(0) @binding(0) var<uniform> params: Params;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    sweep(workgroup.x, invocation, params.steps);
}
