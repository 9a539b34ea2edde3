// Stores four 8- or 16-bit elements at any positions. Other invocations may write the rest of the same words.
fn put(at: vec4<u32>, live: vec4<bool>, value: vec4<u32>) {
    if live.x { put_element(at.x, value.x); }
    if live.y { put_element(at.y, value.y); }
    if live.z { put_element(at.z, value.z); }
    if live.w { put_element(at.w, value.w); }
}

fn put_element(at: u32, value: u32) {
    let per_word = 32u / OUTPUT_BITS;
    let shift = at % per_word * OUTPUT_BITS;
    let mask = ((1u << OUTPUT_BITS) - 1u) << shift;
    atomicAnd(&output[at / per_word], ~mask);
    atomicOr(&output[at / per_word], (value << shift) & mask);
}

// What `put` would replace.
fn fetch_output(at: vec4<u32>) -> vec4<u32> {
    let word = at / (32u / OUTPUT_BITS);
    let first = vec2(atomicLoad(&output[word.x]), atomicLoad(&output[word.y]));
    let words = vec4(first, atomicLoad(&output[word.z]), atomicLoad(&output[word.w]));
    return select(pick_16(words, at), pick_8(words, at), OUTPUT_BITS == 8u);
}
