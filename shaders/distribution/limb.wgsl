// Limb number `first` of the integer that `fixed` in weights.rs gives.

fn limb_of(weight: vec2<u32>, greatest: vec2<u32>) -> u32 {
    let field = weight.y >> 20u;
    let places = 75 - (i32(max(greatest.y >> 20u, 1u)) - i32(max(field, 1u)));
    let significand = shifted_sticky(vec2(weight.x, (weight.y & 0xfffffu) | (min(field, 1u) << 20u)), max(-places, 0));
    let above = 32 * i32(params.first) - max(places, 0);
    let bits = select(shifted_right(significand, u32(above) % 64u).x, significand.x << (u32(-above) % 32u), above < 0);
    return select(0u, bits, above > -32 && above < 64);
}

fn visit(at: u32, live: vec4<bool>, weight: Quad64, greatest: Quad64) {
    var result = Quad64();
    for (var lane = 0u; lane < 4u; lane++) {
        result = with_lane(result, lane, vec2(limb_of(lane_of(weight, lane), lane_of(greatest, lane)), 0u));
    }
    store(live, result);
}
