// Stores each value at its position along an axis of the sink, if that is in the bound part. No two positions are equal.

struct Params {
    steps: u32,
    first: u32,
    extent: u32,
    stride: u32,
}

fn visit(at: u32, live: vec4<bool>, value: Quad, position: vec4<u32>) {
    let steps = position - params.first;
    op_sink_at += steps * params.stride;
    store(live & (steps < vec4(params.extent)), value);
}
