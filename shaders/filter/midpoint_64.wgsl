// The mean of two f64s, on a device with or without them.

fn middle(lower: Quad, upper: Quad) -> Quad {
    var means = upper;
    for (var lane = 0u; lane < 4u; lane++) {
        let a = vec2(lower.lo[lane], lower.hi[lane]);
        let b = vec2(upper.lo[lane], upper.hi[lane]);
        if any(a != b) {
            let mean = double_add(double_multiply(a, DOUBLE_HALF), double_multiply(b, DOUBLE_HALF));
            means = choose(means, splat(mean), LANES == vec4(lane));
        }
    }
    return means;
}
