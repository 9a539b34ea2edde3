// The plainest kernels that read, or copy, a buffer. WG_SIZE, STEPS and COPY come before this text.

@group(0) @binding(0) var<storage> input: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read_write> output: array<vec4<f32>>;

@compute @workgroup_size(WG_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let first = workgroup.x * STEPS * WG_SIZE + invocation;
    var sum = vec4(0.0);
    for (var index = first; index < first + STEPS * WG_SIZE; index += WG_SIZE) {
        if COPY {
            output[index] = input[index];
        } else {
            sum += input[index];
        }
    }
    if !COPY {
        output[workgroup.x * WG_SIZE + invocation] = sum;
    }
}
