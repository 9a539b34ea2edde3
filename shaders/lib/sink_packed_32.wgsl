// Stores four consecutive 32-bit elements from an aligned position. Only the last quad of a view can be partly live.
fn put(at: u32, live: vec4<bool>, value: vec4<u32>) {
    if live.w {
        output[at / 4u] = value;
    } else if live.x {
        output[at / 4u] = select(output[at / 4u], value, live);
    }
}

// What `put` would replace.
fn fetch_output(at: u32) -> vec4<u32> {
    return output[at / 4u];
}
