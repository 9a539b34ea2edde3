// Stores four consecutive 8- or 16-bit elements from an aligned position. They fill whole words, which this invocation
// owns; in the last word of a view it keeps the lanes beyond the end.
fn put(at: u32, live: vec4<bool>, value: vec4<u32>) {
    let shifts = LANES * OUTPUT_BITS % 32u;
    let masks = select(vec4(0u), vec4((1u << OUTPUT_BITS) - 1u) << shifts, live);
    let bits = (value << shifts) & masks;
    if OUTPUT_BITS == 8u {
        put_word(at / 4u, lane_sum(masks), lane_sum(bits));
    } else {
        put_word(at / 2u, masks.x | masks.y, bits.x | bits.y);
        put_word(at / 2u + 1u, masks.z | masks.w, bits.z | bits.w);
    }
}

fn put_word(at: u32, mask: u32, bits: u32) {
    if mask == ALL_ONES {
        output[at] = bits;
    } else if mask != 0u {
        output[at] = (output[at] & ~mask) | bits;
    }
}

// What `put` would replace.
fn fetch_output(at: u32) -> vec4<u32> {
    if OUTPUT_BITS == 8u {
        return split_8(output[at / 4u]);
    }
    return split_16(vec2(output[at / 2u], output[at / 2u + 1u]));
}
