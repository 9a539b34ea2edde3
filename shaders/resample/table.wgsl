// What a kernel reads at positions of its own: the weights of a resize, or the elements that are sampled.

@group(0) @binding(1) var<storage> table: array<u32>;

// Of a `Real`.
const WORDS = 1u + u32(WIDE);

fn words_at(at: vec4<u32>) -> vec4<u32> {
    return vec4(table[at.x], table[at.y], table[at.z], table[at.w]);
}

fn quad_at(at: vec4<u32>) -> Quad {
    let lo = words_at(at * WORDS);
    if WIDE {
        return from_64(Quad64(lo, words_at(at * WORDS + 1u)));
    }
    return from_64(Quad64(lo, lo));
}
