// The two ranks of a quantile as the halves of a word, or the weight of the second if `third` is 1.

fn visit(at: u32, live: vec4<bool>, count: Quad64, probability: Quad64, offset: Quad64) {
    var result = Quad64();
    for (var lane = 0u; lane < 4u; lane++) {
        let method = vec2(params.first, params.second);
        let found = position_of(count.lo[lane], lane_of(probability, lane), lane_of(offset, lane), method);
        result = with_lane(result, lane, select(vec2(found.lower, found.upper), found.weight, params.third == 1u));
    }
    store(live, result);
}
