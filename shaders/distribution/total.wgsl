// The double nearest to a total of weights, from the sums of their limbs.

// Words from the highest down, and the exponent of the second.
struct Leading {
    top: vec2<u32>,
    rest: vec3<u32>,
    exponent: i32,
}

fn without_leading_zero(x: Leading) -> Leading {
    if x.top.y != 0u {
        return x;
    }
    return Leading(vec2(x.rest.x, x.top.x), vec3(x.rest.yz, 0u), x.exponent - 32);
}

fn total_of(s0: vec2<u32>, s1: vec2<u32>, s2: vec2<u32>, s3: vec2<u32>, greatest: vec2<u32>) -> vec2<u32> {
    let t1 = sum_of_words(s1, vec2(s0.y, 0u));
    let t2 = sum_of_words(s2, vec2(t1.y, 0u));
    let unit = i32(max(greatest.y >> 20u, 1u)) - 1075 - 75;
    let whole = Leading(sum_of_words(s3, vec2(t2.y, 0u)), vec3(t2.x, t1.x, s0.x), unit + 96);
    let x = without_leading_zero(without_leading_zero(without_leading_zero(whole)));
    let zeros = min(countLeadingZeros(x.top.y), 31u);
    let next = shifted_left(vec2(x.rest.x, 0u), zeros);
    let significand = shifted_left(x.top, zeros) | vec2(next.y | min(next.x | x.rest.y | x.rest.z, 1u), 0u);
    return nearest_double(Scaled(significand, x.exponent - i32(zeros)), 0u);
}

fn visit(at: u32, live: vec4<bool>, s0: Quad64, s1: Quad64, s2: Quad64, s3: Quad64, greatest: Quad64) {
    var result = Quad64();
    for (var lane = 0u; lane < 4u; lane++) {
        let total =
            total_of(lane_of(s0, lane), lane_of(s1, lane), lane_of(s2, lane), lane_of(s3, lane), lane_of(greatest, lane));
        result = with_lane(result, lane, total);
    }
    store(live, result);
}
