// Stores four consecutive 64-bit elements from an aligned position.
fn put(at: u32, live: vec4<bool>, value: Quad64) {
    put_pair(at / 2u, live.xy, vec4(value.lo.x, value.hi.x, value.lo.y, value.hi.y));
    put_pair(at / 2u + 1u, live.zw, vec4(value.lo.z, value.hi.z, value.lo.w, value.hi.w));
}

fn put_pair(at: u32, live: vec2<bool>, words: vec4<u32>) {
    if live.y {
        output[at] = words;
    } else if live.x {
        output[at] = vec4(words.xy, output[at].zw);
    }
}

// What `put` would replace.
fn fetch_output(at: u32) -> Quad64 {
    return join_64(output[at / 2u], output[min(at / 2u + 1u, arrayLength(&output) - 1u)]);
}
