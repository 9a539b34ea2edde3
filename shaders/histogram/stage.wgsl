// The entry point of a stage: a small kernel before or after a counting pass. The stage's own file gives `run`.

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    parameters = uniforms;
    run(workgroup.y * parameters.workgroups + workgroup.x, invocation);
}
