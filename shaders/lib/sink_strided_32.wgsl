// Stores four 32-bit elements at any positions.
fn put(at: vec4<u32>, live: vec4<bool>, value: vec4<u32>) {
    if live.x { output[at.x] = value.x; }
    if live.y { output[at.y] = value.y; }
    if live.z { output[at.z] = value.z; }
    if live.w { output[at.w] = value.w; }
}

// What `put` would replace.
fn fetch_output(at: vec4<u32>) -> vec4<u32> {
    return vec4(output[at.x], output[at.y], output[at.z], output[at.w]);
}
