// The correctly rounded product of finite doubles.

fn visit(at: u32, live: vec4<bool>, a: Quad64, b: Quad64) {
    var result = Quad64();
    for (var lane = 0u; lane < 4u; lane++) {
        result = with_lane(result, lane, double_multiply(lane_of(a, lane), lane_of(b, lane)));
    }
    store(live, result);
}
