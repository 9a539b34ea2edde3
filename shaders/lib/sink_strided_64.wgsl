// Stores four 64-bit elements at any positions.
fn put(at: vec4<u32>, live: vec4<bool>, value: Quad64) {
    if live.x { output[at.x] = vec2(value.lo.x, value.hi.x); }
    if live.y { output[at.y] = vec2(value.lo.y, value.hi.y); }
    if live.z { output[at.z] = vec2(value.lo.z, value.hi.z); }
    if live.w { output[at.w] = vec2(value.lo.w, value.hi.w); }
}

// What `put` would replace.
fn fetch_output(at: vec4<u32>) -> Quad64 {
    return join_64(vec4(output[at.x], output[at.y]), vec4(output[at.z], output[at.w]));
}
