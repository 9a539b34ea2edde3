// The weight of each element of the window, or else a word that is 0 for those that are no members.

@group(0) @binding(1) var<storage> weights: array<u32>;

fn weight_of(tap: u32) -> Quad {
    const MORE = u32(MULTIPLIES && WIDE);
    let at = tap << MORE;
    return splat(vec2(weights[at], weights[at + MORE]));
}
