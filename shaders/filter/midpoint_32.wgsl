// The mean of two f32s, or of two integers of up to 16 bits as an f32.

fn as_f32(q: Quad) -> Quad {
    return select(bitcast<Quad>(vec4<f32>(bitcast<vec4<i32>>(q))), q, FLOAT);
}

fn middle(lower: Quad, upper: Quad) -> Quad {
    let mean = bitcast<vec4<f32>>(as_f32(lower)) * 0.5 + bitcast<vec4<f32>>(as_f32(upper)) * 0.5;
    return select(bitcast<Quad>(mean), as_f32(upper), lower == upper);
}
