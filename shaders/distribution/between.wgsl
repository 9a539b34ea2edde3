// A quantile from the values of its two ranks. `first` is 1 for the median.

fn visit(at: u32, live: vec4<bool>, low: Quad64, high: Quad64, weight: Quad64) {
    var result = Quad64();
    for (var lane = 0u; lane < 4u; lane++) {
        let value = between(lane_of(low, lane), lane_of(high, lane), lane_of(weight, lane), params.first == 1u);
        result = with_lane(result, lane, value);
    }
    store(live, result);
}
